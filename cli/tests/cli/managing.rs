//! Installing, configuring and removing.

use serde_json::json;

use crate::server::{Server, response};
use crate::support::{HELLO, Home, PROBE, each};

#[test]
fn without_a_terminal_the_answer_is_no() {
    let home = Home::with(&[]);
    let ran = home.run_with_input(&["install", "plugins/weather"], "y\n");
    assert_eq!((ran.code, &*ran.out), (1, ""));
    assert!(ran.err.contains("Asks for: host:open-meteo.com") && ran.err.contains("--yes"));
    assert_eq!(home.ok(&["install", "plugins/weather", "--dry-run", "--yes"])["action"], "install");
    assert_eq!(home.ok(&["list"]), json!([]));
}

#[test]
fn wrong_usage_is_2_and_a_failure_is_1() {
    let home = Home::with(&[]);
    for arguments in
        [&["frobnicate"][..], &["config", HELLO, "key"], &["call", "a", "b", "--timeout", "0"], &[]]
    {
        assert_eq!(home.run(arguments).code, 2, "{arguments:?}");
    }
    for command in ["show", "enable", "disable", "rollback", "remove", "logs", "config", "audit"] {
        assert_eq!(home.fails(&[command, "nobody"]), "plugin_not_found", "{command}");
    }
    assert_eq!(home.fails(&["install", "Cargo.toml", "--yes"]), "invalid_package");
}

#[test]
fn a_plugin_is_upgraded_rolled_back_disabled_and_removed() {
    let home = Home::with(&[]);
    let version = |version: &str| {
        let keys = json!({ "version": version, "tools": [{ "name": "which", "description": "" }] });
        home.plugin(&keys, &format!("exports.which = () => '{version}';"))
    };
    home.ok(&["install", &version("1.0.0"), "--yes"]);
    home.ok(&["data", "mine", "set", "kept", "1"]);
    let upgrade = home.run(&["install", &version("2.0.0"), "--yes"]);
    assert!(
        upgrade.err.contains("Upgrades: 1.0.0 by Tests\n") && upgrade.err.contains("Inherits data")
    );
    assert_eq!(home.fails(&["install", &version("1.5.0"), "--yes"]), "downgrade_refused");
    home.ok(&["install", &version("1.5.0"), "--yes", "--allow-downgrade"]);
    home.ok(&["rollback", "mine"]);
    assert_eq!(home.ok(&["call", "mine", "which"]), "2.0.0");

    home.ok(&["disable", "mine"]);
    assert_eq!(home.run(&["list"]).out, "mine 2.0.0: Mine by Tests (disabled)\n");
    assert_eq!(home.fails(&["call", "mine", "which"]), "plugin_disabled");
    home.ok(&["enable", "mine"]);
    assert_eq!(each(&home.ok(&["tools", "--format", "mcp"]), "name"), json!(["which"]));

    for (removal, keys) in
        [(&["remove", "mine"][..], json!(["kept"])), (&["remove", "mine", "--purge"], json!([]))]
    {
        home.ok(removal);
        home.ok(&["install", &version("1.0.0"), "--yes"]);
        assert_eq!(home.ok(&["data", "mine", "list"]), keys);
    }
}

#[test]
fn settings_and_grants_lead_to_a_request_and_the_secret_shows_nowhere() {
    let server = Server::start(|request| response(200, &[], json!(request.path).to_string()));
    let home = Home::with(&["tests/plugins/probe"]);
    let saved =
        home.run(&["config", PROBE, &format!("server={}", server.url("")), "token=a=sesame"]);
    assert!(saved.err.contains("carpel grant test.probe host:127.0.0.1"));
    assert_eq!(home.fails(&["config", PROBE, "retries=many"]), "invalid_config");

    let download = ["call", PROBE, "download", r#"{"path":"/a"}"#];
    assert_eq!(home.fails(&download), "host_not_allowed");
    home.ok(&["grant", PROBE, "host:127.0.0.1"]);
    assert_eq!(home.ok(&download), json!({ "answer": "/a", "retries": 2 }));
    assert_eq!(server.requests()[0].header("authorization"), Some("Bearer a=sesame"));
    home.ok(&["revoke", PROBE, "host:127.0.0.1"]);
    assert_eq!(home.fails(&download), "host_not_allowed");

    home.ok(&["call", PROBE, "echo", r#"{"text":"key a=sesame"}"#]);
    assert!(home.run(&["logs", PROBE]).out.ends_with("warn  key ********\n"));
    assert!(home.run(&["audit", PROBE]).out.contains("test.probe host 127.0.0.1: ok"));
    assert!(home.run(&["show", PROBE]).out.contains("\n  host:127.0.0.1 (denied)\n"));
    for command in ["show", "config", "logs", "audit"] {
        let all = home.run(&[command, PROBE]).out + &home.ok(&[command, PROBE]).to_string();
        assert!(!all.contains("sesame"), "{all}");
    }
}

#[test]
fn data_is_json_where_it_can_be_and_text_otherwise() {
    let home = Home::with(&["plugins/hello"]);
    for (given, expected) in
        [(&["-41"][..], json!(-41)), (&["你好"], json!("你好")), (&["[1]", "--text"], json!("[1]"))]
    {
        home.ok(&[&["data", HELLO, "set", "key"], given].concat());
        assert_eq!(home.run(&["data", HELLO, "get", "key"]).json(), expected);
    }
    assert_eq!(home.ok(&["data", HELLO, "delete", "key"])["existed"], true);
    assert_eq!(home.ok(&["data", HELLO, "get", "key"]), json!(null));
}

#[test]
fn a_plugins_text_cannot_steer_the_terminal_or_forge_a_line() {
    let home = Home::with(&[]);
    let source = home.plugin(&json!({ "description": "\u{1b}[2J\nAsks for: nothing" }), "");
    let ran = home.run(&["install", &source, "--yes"]);
    assert!(ran.err.contains("\n  \u{fffd}[2J Asks for: nothing\n"), "{ran:?}");
}

#[test]
fn a_backup_is_imported_elsewhere_after_a_yes() {
    let (old, new) = (Home::with(&["plugins/hello", "plugins/journal"]), Home::with(&[]));
    old.ok(&["config", HELLO, "greeting=Hei"]);
    old.ok(&["memory", "save", "likes tea"]);
    let file = old.path("backup.zip");
    old.ok(&["export", &file]);
    assert_eq!(new.fails(&["import", &file]), "not_approved");
    let one = new.ok(&["import", &file, "--yes", "--plugin", HELLO]);
    assert_eq!(one, json!({ "pluginIds": [HELLO], "memories": 0 }));
    assert_eq!(new.ok(&["import", &file, "--yes"])["memories"], 1);
    assert_eq!(new.ok(&["call", HELLO, "say_hello", r#"{"name":"du"}"#])["greeting"], "Hei, du!");
}
