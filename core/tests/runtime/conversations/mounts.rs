//! Reloading, hot and cold plugins, and pooled ones.

use carpel::{CapabilitySource, CapabilityState, MessageEvent, MessageRole};
use serde_json::{Value, json};

use super::{AsModel, find, plugin, skill_text};
use crate::support::{App, Calls, Source, assert_refused};

#[tokio::test]
async fn reload_runs_the_edited_files_and_disposes_of_the_old_registrations() {
    let (app, folder) = (App::new().await, tempfile::tempdir().unwrap());
    let save = |source: Source| {
        let mut zip = zip::ZipArchive::new(std::io::Cursor::new(source.zip())).unwrap();
        zip.extract(folder.path()).unwrap();
    };
    let edition = |marker: &str, more: &str| {
        let code = format!("exports.mark = () => '{marker}'; {more}");
        plugin("a", &code)
            .file("skills/s/SKILL.md", skill_text("s", "Body"))
            .file("skills/s/deep/file.txt", marker)
    };
    let old = edition("old", "exports.gone = () => 1; function tick() {}")
        .with("hooks", json!([{ "event": "daily_cron", "handler": "tick" }]))
        .with("commands", json!([{ "name": "tick", "description": "Ticks" }]));
    let (installed, chat) = (app.add(old).await, app.conversation("c1"));
    assert_eq!(installed.get("mark").await, "old");
    let commands = chat.commands().await.unwrap().len();

    let marker = format!("marker-{}", fastrand::u64(..));
    save(edition(&marker, ""));
    installed.reload(folder.path()).await.unwrap();
    assert_eq!(installed.get("mark").await, *marker);
    assert_eq!(chat.read_skill("s", Some("deep/file.txt")).await.unwrap(), marker);
    assert_eq!(chat.names().await, ["mark", "read_skill"]);
    assert_eq!(chat.commands().await.unwrap().len(), commands - 1);
    assert_eq!(app.schedules().await.unwrap(), []);
    let source = async || app.inventory().await.unwrap()[0].source;
    assert_eq!(source().await, CapabilitySource::Development);

    for (edit, code, words) in [
        (edition("x", "(").with("version", "0.1.0"), "load_failed", "SyntaxError"),
        (edition("x", "").with("allowedHosts", json!(["a.test"])), "not_granted", "host:a.test"),
        (edition("x", "").with("allowedHosts", Value::Null), "not_granted", "hosts"),
        (edition("x", "").with("id", "b"), "invalid_input", "holds b"),
    ] {
        save(edit);
        assert_refused(installed.reload(folder.path()).await, code, words);
    }
    assert_eq!(installed.get("mark").await, *marker);
    installed.rollback().await.unwrap();
    assert_eq!(source().await, CapabilitySource::Installed);
}

#[tokio::test]
async fn hot_and_cold_mounts_apply_at_once_or_at_the_next_open_and_keep_config_and_data() {
    let mut app = App::new().await;
    let version = |n: u32| {
        let code = format!(
            "let calls = 0; exports.get = () => [{n}, ++calls, config.city, dataStore.get('k')];"
        );
        plugin("a", &code)
            .with("version", format!("{n}.0.0"))
            .with("config", json!([{ "name": "city", "type": "string", "label": "City" }]))
    };
    let installed = app.add(version(1)).await;
    installed.save(json!({ "city": "Oslo" })).await.unwrap();
    installed.set_data("k", "7").await.unwrap();
    app.add(version(2)).await;
    assert_eq!(installed.get("get").await, json!([2, 1, "Oslo", 7]));

    installed.set_cold(true).await.unwrap();
    app.add(version(3)).await;
    assert_eq!(installed.get("get").await, json!([2, 2, "Oslo", 7]));
    assert_eq!(installed.info().await.unwrap().waiting_version.unwrap(), "3.0.0");
    assert_eq!(app.inventory().await.unwrap()[0].state, CapabilityState::AwaitsRestart);
    app.restart(|_| {}).await;
    let installed = app.plugin("a");
    assert_eq!(installed.get("get").await, json!([3, 1, "Oslo", 7]));
    assert_eq!(app.inventory().await.unwrap()[0].state, CapabilityState::Active);

    assert_eq!(installed.rollback().await.unwrap().package.version, "3.0.0");
    installed.set_cold(false).await.unwrap();
    assert_eq!(installed.get("get").await, json!([2, 1, "Oslo", 7]));

    installed.set_cold(true).await.unwrap();
    app.add(version(4)).await;
    installed.purge().await.unwrap();
    assert_eq!(app.entries("packages").len(), 0);
}

#[tokio::test]
async fn a_pooled_plugin_is_only_in_the_conversations_that_attach_it() {
    let app = App::with(|options| options.manual_delivery = true).await;
    let source = plugin("a", "exports.one = () => 1; function hear() {}")
        .with("hooks", json!([{ "event": "message_sent", "handler": "hear" }]))
        .file("skills/s.md", skill_text("s", "Body"));
    app.add(source).await.set_pooled(true).await.unwrap();
    let [mine, other] = ["mine", "other"].map(|id| app.conversation(id));
    assert_eq!(mine.names().await, [""; 0]);
    mine.attach_plugin("a").await.unwrap();
    assert_eq!(mine.names().await, ["one", "read_skill"]);
    assert_eq!(mine.ask("one", json!({})).await, 1);
    assert_eq!(other.ask("one", json!({})).await["code"], "not_attached");
    assert_eq!(find(&other.inventory().await.unwrap(), "a").state, CapabilityState::Available);
    for (chat, hearers) in [(&mine, 1), (&other, 0)] {
        let emitted = chat.emit(MessageEvent::new(MessageRole::User, "Hi")).await;
        assert_eq!(emitted.unwrap().queued_for.len(), hearers);
    }

    mine.detach_plugin("a").await.unwrap();
    assert_eq!(mine.names().await, [""; 0]);
    assert_eq!(app.deliver_events().await.unwrap(), []);
    assert_refused(mine.attach_plugin("b").await, "plugin_not_found", "b: ");
}
