//! Installing, replacing and removing plugins.

use std::fs;
use std::sync::Arc;

use carpel::{Carpel, InstallAction, InstallOptions, ToolFormat};
use serde_json::{Value, json};

use crate::support::fakes::{Vault, Web, page};
use crate::support::{App, Calls, ID, Source, assert_refused, eventually, script};

fn version(number: u32) -> Source {
    let code = format!(
        "let calls = 0;
         exports.version = () => {number};
         exports.count = () => ++calls;
         exports.state = () => [config.city, config.token, dataStore.get('kept')];
         exports.slow = async () => {{
           dataStore.set('began', 1);
           while (!dataStore.get('go')) await new Promise((done) => setTimeout(done, 5));
           return {number};
         }};"
    );
    let settings = json!([{ "name": "city" }, { "name": "token", "type": "password" }]);
    script(&code).with("version", format!("{number}.0.0")).with("config", settings)
}

async fn model_names(carpel: &Carpel) -> Vec<String> {
    let list = carpel.tools(ToolFormat::Mcp).await.unwrap();
    let list: Vec<Value> = serde_json::from_str(&list).unwrap();
    list.iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
}

#[tokio::test]
async fn a_preview_writes_nothing_and_an_install_outlives_a_restart() {
    let mut app = App::new().await;
    let source = version(1).with("allowedHosts", ["api.test"].as_slice());
    let offer = app.offer(&source).await;
    assert_eq!(offer.preview().action, InstallAction::Install);
    assert_eq!(offer.preview().new_grants, ["host:api.test"]);
    assert!(app.plugins().await.unwrap().is_empty() && app.entries("staging").is_empty());

    let mut changes = app.watch_plugins();
    let installed = app.install(&offer, InstallOptions::default()).await;
    let installed = installed.unwrap();
    assert!(changes.next().await);
    assert!(installed.enabled && !installed.built_in);

    app.restart(|_| {}).await;
    assert!(!changes.next().await);
    assert_eq!(app.plugins().await.unwrap(), [installed]);
    assert_eq!(app.plugin(ID).get("version").await, 1);
    assert_eq!(app.plugin(ID).grant_list().await, ["host:api.test granted"]);
}

#[tokio::test]
async fn a_folder_that_changes_after_its_preview_is_not_installed() {
    let (app, folder) = (App::new().await, tempfile::tempdir().unwrap());
    let mut zip = zip::ZipArchive::new(std::io::Cursor::new(version(1).zip())).unwrap();
    zip.extract(folder.path()).unwrap();
    let offer = app.inspect(folder.path()).await.unwrap();
    fs::write(folder.path().join("main.js"), "exports.version = () => 9;").unwrap();

    let result = app.install(&offer, InstallOptions::default()).await;

    assert_refused(result, "stale_offer", "main.js");
    assert!(app.plugins().await.unwrap().is_empty() && app.entries("staging").is_empty());
}

#[tokio::test]
async fn an_upgrade_keeps_settings_data_and_state_and_says_so_first() {
    let app = App::new().await;
    let plugin = app.add(version(1)).await;
    let settings = json!({ "city": "Oslo", "token": "s3cret" });
    plugin.save(settings).await.unwrap();
    plugin.set_data("kept", "[1]").await.unwrap();
    plugin.grant("music").await.unwrap();
    plugin.set_enabled(false).await.unwrap();

    let next = version(2).with("author", "Another");
    let preview = app.offer(&next).await.preview().clone();
    assert_eq!(preview.action, InstallAction::Upgrade);
    assert_eq!(preview.installed_author.as_deref(), Some("Tests"));
    assert_eq!(
        json!(preview.inherits),
        json!({ "dataBytes": 7, "settings": ["city"], "secrets": ["token"], "grants": ["music"] })
    );
    app.add(next).await;

    assert_eq!(plugin.fails("version").await.code(), "plugin_disabled");
    assert!(model_names(&app).await.is_empty());
    plugin.set_enabled(true).await.unwrap();
    assert_eq!(plugin.get("version").await, 2);
    assert_eq!(plugin.get("state").await, json!(["Oslo", "s3cret", [1]]));
}

#[tokio::test]
async fn a_version_that_fails_to_load_leaves_the_old_engine_running() {
    let app = App::new().await;
    let plugin = app.add(version(1)).await;
    let before = plugin.info().await.unwrap();
    for (count, code) in (1..).zip(["exports.a = (;", "\nthrow new Error('no');", "missing();"]) {
        let result = app.try_add(script(code).with("version", "2.0.0")).await;
        assert_refused(result, "load_failed", "main.js:");
        assert_eq!(plugin.get("count").await, count);
    }
    assert_eq!(plugin.info().await.unwrap(), before);
    assert_eq!(app.entries("packages").len(), 1);
    assert!(app.entries("staging").is_empty());
}

#[tokio::test]
async fn running_calls_finish_before_an_upgrade_takes_over() {
    let app = App::new().await;
    let plugin = app.add(version(1)).await;
    let (slow, _, ()) = tokio::join!(
        plugin.get("slow"),
        async {
            plugin.stored("began").await;
            app.add(version(2)).await
        },
        async {
            plugin.stored("began").await;
            // New calls are held back from the moment that the upgrade waits.
            eventually(async || plugin.within(300, "version").await.err()).await;
            assert_eq!(plugin.info().await.unwrap().package.version, "1.0.0");
            plugin.set_data("go", "true").await.unwrap();
        }
    );
    assert_eq!(slow, 1);
    assert_eq!(plugin.get("version").await, 2);
}

#[tokio::test]
async fn a_cancelled_upgrade_changes_nothing_and_holds_no_call_back() {
    let app = App::new().await;
    let plugin = app.add(version(1)).await;
    tokio::join!(plugin.get("slow"), async {
        plugin.stored("began").await;
        tokio::select! {
            _ = app.add(version(2)) => panic!("it did not wait"),
            _ = eventually(async || plugin.within(300, "version").await.err()) => {}
        }
        assert_eq!(plugin.get("version").await, 1);
        plugin.set_data("go", "true").await.unwrap();
    });
    eventually(async || app.entries("staging").is_empty().then_some(())).await;
    assert_eq!(app.entries("packages").len(), 1);
}

#[tokio::test]
async fn a_rollback_swaps_the_code_and_leaves_the_data() {
    let app = App::new().await;
    let plugin = app.add(version(1)).await;
    assert_refused(plugin.rollback().await, "no_previous_version", ID);
    for number in [2, 3, 3] {
        app.add(version(number)).await;
    }
    plugin.set_data("kept", "3").await.unwrap();

    let info = plugin.rollback().await.unwrap();

    assert_eq!(info.previous_version.as_deref(), Some("3.0.0"));
    assert_eq!(plugin.get("version").await, 2);
    assert_eq!(plugin.get("state").await[2], 3);
    assert_eq!(app.entries("packages").len(), 2);
    plugin.rollback().await.unwrap();
    assert_eq!(plugin.get("version").await, 3);
}

#[tokio::test]
async fn a_downgrade_must_be_allowed() {
    let app = App::new().await;
    let plugin = app.add(version(10)).await;
    assert_refused(app.try_add(version(9)).await, "downgrade_refused", "10.0.0");
    let mut options = InstallOptions::default();
    options.allow_downgrade = true;
    let offer = app.offer(&version(9)).await;
    app.install(&offer, options).await.unwrap();
    assert_eq!(plugin.get("version").await, 9);
}

#[tokio::test]
async fn an_offer_is_stale_once_something_else_is_installed() {
    let app = App::new().await;
    let first_install = app.offer(&version(1)).await;
    let plugin = app.add(version(2)).await;
    let upgrade = app.offer(&version(3)).await;
    app.add(version(4)).await;
    for offer in [first_install, upgrade] {
        let result = app.install(&offer, InstallOptions::default()).await;
        assert_refused(result, "stale_offer", ID);
    }
    assert_eq!(plugin.get("version").await, 4);
}

#[tokio::test]
async fn a_trial_leaves_no_trace() {
    let web = Web::always(page(""));
    let app = App::with(|options| options.hosts.transport = Some(web.clone())).await;
    let plugin = app.add(version(1)).await;
    plugin.set_data("kept", "1").await.unwrap();
    let code = "console.log('loading');
        dataStore.set('made', dataStore.get('kept') + 1);
        dataStore.del('kept');
        if (dataStore.get('made') !== 2 || dataStore.list().join() !== 'made') throw 'unseen';
        try { fetch('https://api.test/'); } catch {}
        setTimeout(() => dataStore.set('late', 1));";

    app.add(script(code).with("version", "2.0.0")).await;

    assert_eq!(plugin.data_keys("").await.unwrap(), ["kept"]);
    assert!(plugin.log_lines().await.is_empty() && plugin.grant_list().await.is_empty());
    assert!(web.asked().is_empty());
}

#[tokio::test]
async fn a_trial_that_sound_code_can_fail_is_only_a_warning() {
    let required = json!([{ "name": "city", "required": true }]);
    let insists = script("if (!config.city) throw new Error('set a city');");
    let insists = insists.with("config", required.clone());
    let quotes = script("if (!config.city) throw new Error('No city, and no SyntaxError');");
    let quotes = quotes.with("config", required.clone());
    for source in [script("fetch('https://api.test/');"), insists.clone(), quotes] {
        let web = Web::always(page(""));
        let app = App::with(|options| options.hosts.transport = Some(web)).await;
        let info = app.add(source).await.info().await.unwrap();
        assert!(info.package.warnings[0].contains("could not be tried in full"));
    }

    let app = App::new().await;
    let broken = script("exports.a = (;").with("config", required);
    assert_refused(app.try_add(broken).await, "load_failed", "SyntaxError");
    app.add(version(1)).await;
    assert_refused(app.try_add(insists).await, "load_failed", "set a city");
}

#[tokio::test]
async fn a_changed_file_is_never_run_and_installing_again_mends_it() {
    for file in ["main.js", "manifest.json"] {
        let app = App::new().await;
        let plugin = app.add(version(1)).await;
        let path = app.entries("packages")[0].join(file);
        fs::remove_file(&path).unwrap();
        assert_refused(plugin.call("version", "").await, "integrity_failed", file);
        fs::write(&path, "dataStore.set('ran', 1); exports.version = () => 9;").unwrap();
        plugin.set_enabled(false).await.unwrap();
        plugin.set_enabled(true).await.unwrap();
        assert_refused(plugin.call("version", "").await, "integrity_failed", file);
        assert_eq!(plugin.get_data("ran").await.unwrap(), None);

        app.add(version(1)).await;
        assert_eq!(plugin.get("version").await, 1);

        app.add(version(2)).await;
        fs::remove_file(&path).unwrap();
        assert_refused(plugin.rollback().await, "integrity_failed", file);
        assert_eq!(plugin.get("version").await, 2);
    }
}

#[tokio::test]
async fn a_built_in_plugin_follows_the_app_until_the_user_replaces_it() {
    let app = App::new().await;
    let start_with = async |number| {
        let offer = app.offer(&version(number)).await;
        app.install_built_in(&offer).await.unwrap()
    };
    let plugin = app.plugin(ID);
    assert!(start_with(1).await.built_in);
    assert_eq!(plugin.get("count").await, 1);
    start_with(1).await;
    assert_eq!(plugin.get("count").await, 2);
    assert_refused(plugin.remove().await, "built_in", ID);
    assert_refused(plugin.purge().await, "built_in", ID);

    plugin.set_enabled(false).await.unwrap();
    let upgraded = start_with(2).await;
    assert!(upgraded.package.version == "2.0.0" && !upgraded.enabled);

    app.add(version(3)).await;
    let replaced = start_with(2).await;
    assert!(replaced.package.version == "3.0.0" && !replaced.built_in);
    plugin.remove().await.unwrap();
    assert!(start_with(2).await.built_in);
}

#[tokio::test]
async fn removing_keeps_settings_and_data_but_no_code_or_grant() {
    let app = App::new().await;
    let plugin = app.add(version(1)).await;
    plugin.save(json!({ "city": "Oslo" })).await.unwrap();
    plugin.set_data("kept", "1").await.unwrap();
    plugin.grant("host:api.test").await.unwrap();

    plugin.remove().await.unwrap();

    assert_refused(plugin.call("version", "").await, "plugin_not_found", ID);
    assert_refused(plugin.remove().await, "plugin_not_found", ID);
    assert!(app.entries("packages").is_empty() && model_names(&app).await.is_empty());
    app.add(version(1)).await;
    assert_eq!(plugin.get("state").await, json!(["Oslo", null, 1]));
    assert!(plugin.grant_list().await.is_empty());
}

#[tokio::test]
async fn purging_leaves_nothing_also_after_a_removal() {
    for is_removed_first in [false, true] {
        let vault = Arc::new(Vault::default());
        let app = App::with(|options| options.hosts.secrets = Some(vault.clone())).await;
        let other = app.add(version(1).with("id", "other")).await;
        other.set_data("kept", "1").await.unwrap();
        let plugin = app.add(version(1)).await;
        let settings = json!({ "city": "Tromsø", "token": "s3cret" });
        plugin.save(settings).await.unwrap();
        plugin.set_data("kept", "\"my diary\"").await.unwrap();
        assert!(app.has_on_disk("my diary"));
        if is_removed_first {
            plugin.remove().await.unwrap();
        }

        plugin.purge().await.unwrap();

        assert!(vault.values().is_empty());
        assert!(!app.has_on_disk("my diary") && !app.has_on_disk("Tromsø"));
        assert_refused(plugin.purge().await, "plugin_not_found", ID);
        app.add(version(1)).await;
        assert_eq!(plugin.get("state").await, json!([null, null, null]));
        assert_eq!(other.get("state").await[2], 1);
    }
}

#[tokio::test]
async fn tool_names_are_legal_unique_and_stable() {
    let mut app = App::with(|options| options.reserved_tool_names = vec!["clock".into()]).await;
    let with_tools = |id: &str, tools: &[&str]| script("").tools(tools).with("id", id);
    let first = app.add(with_tools("z.first", &["search"])).await;
    let tools = ["search", "clock", "a.b", "a_b", "9lives"];
    app.add(with_tools("a.second", &tools)).await;
    let mut names = vec!["second_search", "second_clock", "second_a_b", "a_b", "_9lives"];
    assert_eq!(model_names(&app).await, [&names[..], &["search"]].concat());

    first.remove().await.unwrap();
    app.add(with_tools("a.second", &tools).with("version", "2.0.0")).await;
    app.restart(|_| {}).await;
    assert_eq!(model_names(&app).await, names);

    app.restart(|options| options.reserved_tool_names = vec!["_9lives".into()]).await;
    names[4] = "second_9lives";
    assert_eq!(model_names(&app).await, names);
}
