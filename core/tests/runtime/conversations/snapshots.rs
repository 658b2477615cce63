//! Fixed tool lists, refusals, and deleting.

use carpel::{ExportOptions, PermissionMode, RestoreOptions, SkillLayer, ToolFormat};
use serde_json::json;

use super::{AsModel, add_skill, plugin};
use crate::support::App;
use crate::support::fakes::{Web, page};

#[tokio::test]
async fn tool_snapshots_stay_identical_through_installs_and_restarts_until_refreshed() {
    let mut app = App::new().await;
    let first = || plugin("a", "exports.one = () => 1;");
    app.add(first().with("promptTemplate", "Old words")).await;
    let before = app.conversation("old").context().await;

    let upgrade = plugin("a", "exports.one = () => 11; exports.more = () => 12;");
    app.add(upgrade.with("promptTemplate", "New words")).await;
    app.add(plugin("b", "exports.two = () => 2;")).await;
    add_skill(&app, SkillLayer::Global, "late", "Body").await;
    assert_eq!(app.conversation("old").context().await, before);
    app.restart(|_| {}).await;
    let old = app.conversation("old");
    assert_eq!(old.context().await, before);
    assert_eq!(old.ask("one", json!({})).await, 11);
    let unlisted = old.ask("two", json!({})).await;
    assert!(unlisted["error"].as_str().unwrap().contains("refreshes"));

    assert!(app.tools(ToolFormat::Mcp).await.unwrap().contains("\"two\""));
    let new = app.conversation("new");
    assert_eq!(new.names().await, ["one", "more", "two", "read_skill"]);
    assert!(old.refresh().await.unwrap());
    assert!(!old.refresh().await.unwrap());
    assert_eq!(old.context().await, new.context().await);
    assert_eq!(old.ask("two", json!({})).await, 2);
}

#[tokio::test]
async fn a_listed_tool_is_refused_once_it_is_revoked_disabled_dropped_or_removed() {
    let app = App::with(|options| {
        options.hosts.transport = Some(Web::always(page("hi")));
        options.permission_mode = PermissionMode::Allow;
    })
    .await;
    let source = plugin("a", "exports.get = () => fetch('https://api.test/').status;");
    let installed = app.add(source.with("allowedHosts", json!(["api.test"]))).await;
    let chat = app.conversation("c1");
    let before = chat.context().await;
    assert_eq!(chat.ask("get", json!({})).await, 200);
    let code = async || chat.ask("get", json!({})).await["code"].clone();

    installed.revoke("host:api.test").await.unwrap();
    assert_eq!(code().await, "host_not_allowed");
    installed.set_enabled(false).await.unwrap();
    assert_eq!(code().await, "plugin_disabled");
    installed.set_enabled(true).await.unwrap();
    app.add(plugin("a", "")).await;
    assert_eq!(code().await, "tool_not_found");
    installed.remove().await.unwrap();
    assert_eq!(code().await, "plugin_not_found");
    assert_eq!(chat.context().await, before);
}

#[tokio::test]
async fn a_name_that_a_purge_frees_never_reaches_another_plugin() {
    let app = App::new().await;
    let first = app.add(plugin("a", "exports.note = () => 'a';")).await;
    let chat = app.conversation("c1");
    assert_eq!(chat.names().await, ["note"]);
    first.purge().await.unwrap();
    app.add(plugin("b", "exports.note = () => 'b';")).await;
    assert_eq!(app.conversation("c2").ask("note", json!({})).await, "b");
    assert_eq!(chat.ask("note", json!({})).await["code"], "plugin_not_found");

    chat.refresh().await.unwrap();
    assert_eq!(chat.names().await, ["b_note"]);
    assert_eq!(chat.ask("b_note", json!({})).await, "b");
    assert_eq!(chat.ask("note", json!({})).await["code"], "plugin_not_found");
}

#[tokio::test]
async fn a_fixed_list_gives_up_a_name_that_the_app_has_reserved_since() {
    let mut app = App::new().await;
    app.add(plugin("a", "exports.note = () => 1;")).await;
    assert_eq!(app.conversation("c1").names().await, ["note"]);
    app.add(plugin("b", "exports.later = () => 2;")).await;
    app.restart(|options| options.reserved_tool_names = vec!["note".to_owned()]).await;
    let chat = app.conversation("c1");
    assert_eq!(chat.names().await, ["a_note"]);
    assert_eq!(chat.ask("a_note", json!({})).await, 1);
}

#[tokio::test]
async fn denials_follow_the_calling_conversation_and_tell_out_of_bounds_from_no_policy() {
    let app = App::new().await;
    let installed = app.add(plugin("a", "exports.write = () => 1;")).await;
    for (id, mode) in [("strict", PermissionMode::ReadOnly), ("asking", PermissionMode::Ask)] {
        app.conversation(id).set_permission_mode(Some(mode)).await.unwrap();
    }
    let ask = async |id: &str| app.conversation(id).ask("write", json!({})).await;
    assert_eq!(ask("usual").await, 1);
    assert_eq!(
        ask("strict").await["error"],
        "a: tool write: out of bounds: conversation \"strict\" is in read-only mode, \
         which allows only tools that change nothing"
    );
    assert_eq!(
        ask("asking").await["error"],
        "a: tool write: no policy: conversation \"asking\" is in ask mode, which allows only \
         tools that change nothing without the user's approval, and there is nobody to ask"
    );
    installed.set_pooled(true).await.unwrap();
    assert_eq!(
        ask("usual").await["error"],
        "a: tool write: out of bounds: the plugin is only for the conversations that attach it; \
         called from conversation \"usual\", in auto mode"
    );
}

#[tokio::test]
async fn deleting_a_conversation_leaves_nothing_behind_and_spares_a_shared_list() {
    let app = App::new().await;
    let source = plugin("a", "exports.one = () => 1;").with("promptTemplate", "unique-template");
    let installed = app.add(source).await;
    add_skill(&app, SkillLayer::Pool, "s", "unique-body").await;
    let [gone, twin, kept] = ["unique-id", "twin", "kept"].map(|id| app.conversation(id));
    let before = kept.context().await;
    twin.context().await;
    gone.context().await;
    gone.attach_skill("s").await.unwrap();
    gone.attach_plugin("a").await.unwrap();
    gone.inject("a", "unique-message").await.unwrap();
    gone.run_command("/help unique-argument", Default::default()).await.unwrap();
    gone.ask("one", json!({})).await;
    app.remove_skill("s", SkillLayer::Pool).await.unwrap();
    assert!(app.has_on_disk("unique-id") && app.has_on_disk("unique-body"));

    gone.delete().await.unwrap();
    twin.delete().await.unwrap();
    installed.purge().await.unwrap();
    assert_eq!(kept.context().await, before);
    kept.delete().await.unwrap();
    assert!(!app.has_on_disk("unique-"));
}

#[tokio::test]
async fn a_backup_carries_skills_mounts_and_on_request_conversations() {
    let (old, folder) = (App::new().await, tempfile::tempdir().unwrap());
    let installed = old.add(plugin("a", "exports.one = () => 1;")).await;
    installed.set_pooled(true).await.unwrap();
    installed.set_cold(true).await.unwrap();
    std::fs::write(folder.path().join("SKILL.md"), super::skill_text("s", "First")).unwrap();
    std::fs::write(folder.path().join("notes.txt"), "Notes").unwrap();
    old.add_skills(folder.path(), SkillLayer::Pool).await.unwrap();
    add_skill(&old, SkillLayer::Global, "s", "Global").await;
    let chat = old.conversation("c1");
    chat.attach_skill("s").await.unwrap();
    chat.attach_plugin("a").await.unwrap();
    chat.set_permission_mode(Some(PermissionMode::Allow)).await.unwrap();
    chat.inject("a", "Hello").await.unwrap();
    chat.run_command("/help", Default::default()).await.unwrap();

    let path = folder.path().join("backup.zip");
    for conversations in [0, 1] {
        let (new, mut options) = (App::new().await, ExportOptions::default());
        options.include_conversations = conversations == 1;
        old.export_backup(&path, options).await.unwrap();
        let backup = new.inspect_backup(&path).await.unwrap();
        assert_eq!(backup.preview().conversations, conversations);
        for _ in 0..2 {
            let restored = new.restore(&backup, RestoreOptions::default()).await.unwrap();
            assert_eq!(restored.failures, []);
        }
        assert_eq!(new.inventory().await.unwrap(), old.inventory().await.unwrap());
        assert!(new.plugin("a").info().await.unwrap().is_cold);
        let copy = new.conversation("c1");
        if conversations == 0 {
            assert_eq!(copy.messages(0).await.unwrap(), []);
            assert_eq!(copy.read_skill("s", None).await.unwrap(), "Global");
            continue;
        }
        assert_eq!(copy.messages(0).await.unwrap(), chat.messages(0).await.unwrap());
        assert_eq!(copy.context().await, chat.context().await);
        assert_eq!(copy.read_skill("s", Some("notes.txt")).await.unwrap(), "Notes");
        assert_eq!(copy.settings().await.unwrap().permission_mode, None);
    }
}

/// The bindings copy a future many times over, on threads whose stack may be 512 KiB.
#[tokio::test]
async fn a_conversations_futures_are_small_enough_for_an_apps_thread() {
    let app = App::new().await;
    let (chat, server, plugin) = (app.conversation("c"), app.mcp_server("s"), app.plugin("p"));
    let sizes = [
        size_of_val(&chat.call("", "", &Default::default())),
        size_of_val(&chat.send("", &Default::default())),
        size_of_val(&chat.run_command("", Default::default())),
        size_of_val(&chat.diagnose()),
        size_of_val(&server.connect("", Vec::new())),
        size_of_val(&server.refresh()),
        size_of_val(&plugin.prove(None)),
    ];
    assert!(sizes.iter().all(|size| *size <= 8 << 10), "{sizes:?}");
}
