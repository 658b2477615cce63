use super::*;
use crate::package::{Hook, HookEvent, PageSpec, Program};

#[test]
fn required_keys_are_checked() {
    for id in ["", "..", "a/b", "a b", "天气", &"a".repeat(129)] {
        assert_refused(with(json!({"id": id})), "invalid_manifest", "ASCII letters");
    }
    for (changes, words) in [
        (json!({"name": null}), "lacks the required key \"name\""),
        (json!({"name": " "}), "name is empty"),
        (json!({"version": null, "verison": "1"}), "is \"verison\" a misspelling"),
        (json!({"entry": "../main.js"}), "lead out"),
        (json!({"entry": "Main.js"}), "did you mean \"main.js\""),
        (json!({"customPageWebView": {"entry": "ui/../../a.html"}}), "lead out"),
        (json!({"allowedHosts": "example.com"}), "allowedHosts must be an array"),
    ] {
        assert_refused(with(changes), "invalid_manifest", words);
    }
}

#[test]
fn plain_meanings_are_accepted() {
    for entry in ["./main.js", ".\\main.js", "/main.js"] {
        let program = with(json!({"entry": entry})).unwrap().manifest.program;
        assert_eq!(program, Program::Script { entry: "main.js".into() });
    }
    let package = with_manifest(
        r#"{"id": "a", "name": "A", "version": 1.10, "entry": "main.js",
            "icon": null, "tools": null, "systemPrompt": "Greet."}"#,
    )
    .unwrap();
    assert_eq!(package.manifest.version, "1.10");
    assert_eq!(package.manifest.prompt_template.as_deref(), Some("Greet."));
    assert_warnings(&package, &["no \"description\"", "no \"author\"", "no \"icon\""]);
}

#[test]
fn unknown_keys_warn_at_every_level_that_is_read() {
    let package = with(json!({
        "allowed_hosts": [],
        "detailCard": "card",
        "tools": [{"name": "a", "description": "", "readonly": true, "parameters": [{"name": "b", "requried": true}]}],
        "config": [{"name": "c", "lable": "C", "options": [{"value": "d", "labl": "D"}]}],
        "hooks": [{"event": "daily_cron", "handler": "e", "shedule": "0 4 * * *"}],
        "ui": {},
        "hookConfigs": {"turn": {"anything": 1}},
    })).unwrap();
    assert_warnings(
        &package,
        &[
            "did you mean \"allowedHosts\"",
            "detailCard belongs to a fork",
            "did you mean \"readOnly\"",
            "tools[0].parameters[0] has the unknown key \"requried\"",
            "did you mean \"label\"",
            "config[0].options[0]",
            "did you mean \"schedule\"",
        ],
    );
    assert_eq!(package.manifest.page_hooks["turn"], json!({"anything": 1}));
}

#[test]
fn warnings_are_capped() {
    let keys: Value = (0..80).map(|number| (format!("{number}{}", "x".repeat(1000)), 0)).collect();
    let warnings = with(keys).unwrap().warnings;
    assert_eq!(warnings[50..], ["and 30 more"]);
    assert!(warnings.iter().all(|warning| warning.len() < 300));
}

#[test]
fn hooks_permissions_and_hosts_keep_what_can_work() {
    let package = with(json!({
        "hooks": [{"event": "messageSent", "handler": "a"}, {"event": "daily_cron", "handler": "b", "schedule": "0 4 * * *"}],
        "permissions": ["ai_chat", "ai_chat", "host:example.com", "localdata.read", "aichat"],
        "allowedHosts": ["https://API.example.com/v1", "api.example.com", "a b"],
    })).unwrap();
    assert_warnings(
        &package,
        &[
            "did you mean \"message_sent\"",
            "not a permission name",
            "unsupported",
            "did you mean \"ai_chat\"",
            "not a host name",
        ],
    );
    let cron = Hook {
        event: HookEvent::DailyCron,
        handler: "b".into(),
        schedule: Some("0 4 * * *".into()),
    };
    assert_eq!(package.manifest.hooks, [cron]);
    assert_eq!(package.manifest.permissions, ["ai_chat", "localdata.read", "aichat"]);
    assert_eq!(package.manifest.allowed_hosts.unwrap(), ["api.example.com"]);
    let hosts = |hosts| with(json!({"allowedHosts": hosts})).unwrap().manifest.allowed_hosts;
    assert_eq!(hosts(json!(null)), None);
    assert_eq!(hosts(json!([])), Some(vec![]));
    assert_eq!(hosts(json!(["a b"])), Some(vec![]));
}

#[test]
fn one_page_is_offered() {
    let web = json!({"entry": ".\\ui\\a.html"});
    for (changes, page, warnings) in [
        (
            json!({"ui": {"title": "T"}, "customPageWebView": web}),
            Some(PageSpec::Declarative(Box::new(crate::package::ui::Ui {
                title: Some("T".into()),
                ..Default::default()
            }))),
            &["ui comes first"][..],
        ),
        (
            json!({"customPageWebView": web}),
            Some(PageSpec::WebView { entry: "ui/a.html".into() }),
            &["not in the package"],
        ),
        (json!({"customPage": "memory_bank"}), Some(PageSpec::MemoryBank), &[]),
        (json!({"customPage": "other"}), None, &["only built-in page"]),
    ] {
        let package = with(changes).unwrap();
        assert_eq!(package.manifest.page, page);
        assert_warnings(&package, warnings);
    }
}

#[test]
fn other_formats_are_named() {
    let hana_tool = || file("tools/a.js", "export const name = 'a';");
    for (result, format) in [
        (with(json!({"entry": null, "ui": "ui.html"})), "Orange Island"),
        (
            inspect(&[file(MANIFEST_FILE, "{}"), file("main.js", "__OI_PLUGIN_CONFIG.a")]),
            "Orange Island",
        ),
        (with(json!({"manifestVersion": 2})), "HanaAgent app"),
    ] {
        assert_refused(result, "unsupported_format", format);
    }
    assert_warnings(&inspect(&plugin("", [hana_tool()])).unwrap(), &[]);
    assert_warnings(
        &with(json!({"tools": [], "manifestVersion": 1})).unwrap(),
        &["manifestVersion"],
    );
}
