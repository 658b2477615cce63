//! `dataStore`, from the plugin's side and the app's.

use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use carpel::{Carpel, Options, Plugin};
use serde_json::{Value, json};

use crate::support::{App, Calls, ID, assert_refused, script};

const CODE: &str = "exports.set = (p) => dataStore.set(p.key, p.value);
    exports.get = (p) => dataStore.get(p.key);
    exports.del = (p) => dataStore.del(p.key);
    exports.list = (p) => dataStore.list(p.key);";

async fn on(plugin: &Plugin, tool: &str, key: &str) -> Value {
    plugin.run(tool, json!({ "key": key })).await.unwrap()
}

async fn set(plugin: &Plugin, key: &str, value: impl Into<Value>) -> carpel::Result<Value> {
    let arguments = json!({ "key": key, "value": value.into() });
    plugin.run("set", arguments).await
}

#[tokio::test]
async fn a_value_comes_back_as_it_went_in() {
    let mut app = App::new().await;
    let plugin = app.add(script(CODE)).await;
    let values = json!(["5", 5, 0.1, false, null, "", "a\0\"你😀", "{}", { "b": [1], "a": {} }]);
    let values = values.as_array().unwrap();
    for (key, value) in values.iter().enumerate() {
        let stored = set(&plugin, &key.to_string(), value.clone()).await;
        assert_eq!(stored.unwrap(), true);
    }
    app.restart(|_| {}).await;
    let plugin = app.plugin(ID);
    for (key, value) in values.iter().enumerate() {
        let key = key.to_string();
        assert_eq!(on(&plugin, "get", &key).await, *value);
        assert_eq!(plugin.stored(&key).await, value.to_string());
    }
    on(&plugin, "set", "undefined").await;
    assert_eq!(on(&plugin, "get", "undefined").await, "");
    assert_eq!(on(&plugin, "get", "absent").await, Value::Null);
}

#[tokio::test]
async fn keys_are_plain_text_and_list_in_order() {
    let app = App::new().await;
    let plugin = app.add(script(CODE)).await;
    let keys = ["'; --", "A_1", "a\0b", "a%", "a*", "a_1", "ab", "书_1"];
    for key in keys.iter().rev() {
        set(&plugin, key, 1).await.unwrap();
    }
    assert_eq!(plugin.get("list").await, json!(keys));
    for (prefix, place) in [("a\0", 2), ("a%", 3), ("a*", 4), ("a_", 5), ("书", 7)] {
        assert_eq!(on(&plugin, "list", prefix).await, json!([keys[place]]));
    }
    for (key, answer) in [("ab", true), ("ab", true), (" ", false)] {
        assert_eq!(on(&plugin, "del", key).await, answer);
    }
    assert!(plugin.data_keys("ab").await.unwrap().is_empty());
}

#[tokio::test]
async fn each_plugin_has_its_own_keys() {
    let app = App::new().await;
    let plugin = app.add(script(CODE)).await;
    let other = app.add(script(CODE).with("id", ID.to_uppercase())).await;
    set(&plugin, "k", 1).await.unwrap();
    assert_eq!(other.get("list").await, json!([]));
    set(&other, "k", 2).await.unwrap();
    on(&other, "del", "k").await;
    assert_eq!(on(&plugin, "get", "k").await, 1);
}

#[tokio::test]
async fn the_app_shares_the_store_and_can_watch_it() {
    let app = App::new().await;
    let plugin = app.add(script(CODE)).await;
    plugin.set_data("k", " {\"a\": 1} ").await.unwrap();
    assert_eq!(on(&plugin, "get", "k").await, json!({ "a": 1 }));
    assert_refused(plugin.set_data("k", "{").await, "invalid_input", "JSON");
    let absent = app.plugin("absent").set_data("k", "1").await;
    assert_refused(absent, "plugin_not_found", "absent");

    let mut changes = plugin.watch_data();
    set(&plugin, "k", 2).await.unwrap();
    assert!(changes.next().await);
    assert!(plugin.delete_data("k").await.unwrap());
    assert!(!plugin.delete_data("k").await.unwrap());
}

#[tokio::test]
async fn a_write_past_a_limit_is_refused_and_loses_nothing() {
    let mut app = App::with(|options| options.limits.data_bytes = 8 << 10).await;
    let plugin = app.add(script(CODE)).await;
    assert_refused(set(&plugin, " ", 1).await, "invalid_input", "blank");
    let long_key = "k".repeat(4097);
    assert_refused(set(&plugin, &long_key, 1).await, "limit_exceeded", "4 KiB");

    // The key and the quotes count too.
    let filling = "x".repeat((8 << 10) - 3);
    set(&plugin, "k", &*filling).await.unwrap();
    for (key, value) in [("k", filling.clone() + "x"), ("more", String::new())] {
        assert_refused(set(&plugin, key, value).await, "limit_exceeded", "8 KiB");
    }
    assert!(on(&plugin, "get", "k").await == filling);
    assert_eq!(plugin.info().await.unwrap().data_bytes, 8 << 10);

    app.restart(|options| options.limits.data_bytes = 10).await;
    let plugin = app.plugin(ID);
    set(&plugin, "k", "still over the quota").await.unwrap();
    on(&plugin, "del", "k").await;
    assert_eq!(plugin.info().await.unwrap().data_bytes, 0);
}

#[tokio::test]
async fn rows_count_with_their_overhead_and_a_purge_gives_the_space_back() {
    const QUOTA: u64 = 1 << 20;
    let code = "exports.fill = (p) => {
        for (let i = 0; ; i++) dataStore.set(String(i).padStart(p.key, 'k'), 'x'.repeat(p.value));
    };";
    for (key, value) in [(1, 0), (1000, 0), (1, 2100)] {
        let app = App::with(|options| options.limits.data_bytes = QUOTA).await;
        let empty = app.database_bytes();
        let plugin = app.add(script(code).with("id", "a".repeat(60))).await;
        let filled = plugin.run("fill", json!({ "key": key, "value": value })).await;
        assert_refused(filled, "limit_exceeded", "1 MiB");
        let taken = app.database_bytes() - empty;
        assert!((QUOTA / 2..2 * QUOTA).contains(&taken), "{key} and {value}: {taken}");
        app.plugin("a".repeat(60)).purge().await.unwrap();
        assert!(app.database_bytes() < empty + QUOTA / 20);
    }
}

/// Starts itself as a child process, which writes until it is killed.
#[tokio::test]
async fn a_kill_loses_no_write_that_has_returned() {
    const STORE: &str = "CARPEL_TEST_WRITER_STORE";
    if let Some(folder) = std::env::var_os(STORE) {
        let carpel = Carpel::open(folder, Options::default()).await.unwrap();
        let plugin = carpel.plugin(ID);
        loop {
            let key = fastrand::u64(..).to_string();
            set(&plugin, &key, key.repeat(500)).await.unwrap();
            writeln!(std::io::stdout(), "\nwrote {key}").unwrap();
        }
    }
    let mut app = App::new().await;
    app.add(script(CODE)).await;
    for writes in [1, 30, 400] {
        app.close().await.unwrap();
        let mut child = Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "data::a_kill_loses_no_write_that_has_returned"])
            .env(STORE, app.folder.path())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut written =
            lines.filter_map(|line| Some(line.unwrap().strip_prefix("wrote ")?.to_owned()));
        let keys: Vec<_> = written.by_ref().take(writes).collect();
        child.kill().unwrap();
        child.wait().unwrap();

        assert_eq!(keys.len(), writes);
        app.carpel = app.beside(|_| {}).await;
        for key in keys.into_iter().chain(written) {
            let stored = app.plugin(ID).get_data(&key).await.unwrap();
            assert!(stored == Some(json!(key.repeat(500)).to_string()), "{key}");
        }
    }
}
