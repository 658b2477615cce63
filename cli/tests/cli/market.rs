//! `market`.

use std::fs;

use serde_json::json;

use crate::support::{Home, each};

#[test]
fn a_plugin_is_listed_shown_and_installed_after_a_yes() {
    let home = Home::with(&[]);
    home.plugin(&json!({}), "");
    let plugins = json!([
        { "id": "mine", "name": "Mine\u{1b}[2J", "version": "1.0.0", "readme": "# About",
          "distribution": { "kind": "source", "path": "source" } },
        { "name": "No id" },
    ]);
    let index = home.path("index.json");
    fs::write(&index, json!({ "plugins": plugins }).to_string()).unwrap();
    let market = |words: &[&'static str]| [&["market", "--index", &index], words].concat();
    assert_eq!(home.fails(&["market", "list"]), "invalid_input");
    let listed = home.run(&market(&["list"]));
    assert_eq!(listed.out, "mine 1.0.0: Mine\u{fffd}[2J\n");
    assert!(listed.err.contains("plugins[1] is left out"), "{listed:?}");
    assert_eq!(home.ok(&market(&["list", "--updates"])), json!([]));
    assert_eq!(home.ok(&market(&["show", "mine"]))["readme"], "# About");
    assert_eq!(home.ok(&["page", "--market", &index])["title"], "Marketplace");

    assert_eq!(home.fails(&market(&["install", "mine"])), "not_approved");
    home.ok(&market(&["install", "mine", "--yes"]));
    let actions = each(&home.ok(&market(&["list", "MIN"])), "installAction");
    assert_eq!(actions, json!(["reinstall"]));

    home.ok(&["install", &home.plugin(&json!({ "version": "2.0.0" }), ""), "--yes"]);
    let install = market(&["install", "mine", "--yes"]);
    assert_eq!(home.fails(&install), "package_mismatch");
    home.plugin(&json!({}), "");
    assert_eq!(home.fails(&install), "downgrade_refused");
    home.ok(&market(&["install", "mine", "--yes", "--allow-downgrade"]));
}
