//! Blocking by id, digest and key.

use carpel::{PageOptions, ToolFormat};
use serde_json::json;

use super::{install, key, version, which};
use crate::pages::{Read, Touch};
use crate::support::{App, Calls, ID, assert_refused, script};

#[tokio::test]
async fn a_block_holds_at_once_survives_reinstalling_and_keeps_the_data() {
    for kind in 0..3 {
        let (app, owner) = (App::new().await, key());
        let package = install(&app, 1, &owner).await.unwrap().package;
        let target = &[package.id, package.digest.to_uppercase(), owner.public_key()][kind];
        let (plugin, other) = (app.plugin(ID), app.beside(|_| {}).await.plugin(ID));
        other.get("which").await;

        let block = async {
            plugin.stored("in").await;
            app.block(target, "It leaks\nyour notes").await.unwrap();
        };
        let (running, ()) = tokio::join!(plugin.call("spin", "{}"), block);
        assert_refused(running, "plugin_blocked", "It leaks your notes");
        assert_refused(other.call("which", "{}").await, "plugin_blocked", "It leaks");
        plugin.set_enabled(true).await.unwrap();
        assert_refused(plugin.call("which", "{}").await, "plugin_blocked", "It leaks");
        assert_eq!(app.tools(ToolFormat::OpenAi).await.unwrap(), "[]");
        let page = plugin.open_settings(&PageOptions::default()).await.unwrap();
        page.now().await.assert_shows("This plugin is blocked. It leaks your notes");
        assert!(app.inventory().await.unwrap()[0].problem.as_ref().unwrap().contains("It leaks"));

        plugin.remove().await.unwrap();
        assert_refused(install(&app, 1, &owner).await, "plugin_blocked", "It leaks");
        app.unblock(target).await.unwrap();
        install(&app, 1, &owner).await.unwrap();
        assert_eq!((which(&app).await, plugin.stored("in").await), (json!(1), "1".to_owned()));
    }
}

#[tokio::test]
async fn a_blocked_version_gives_way_to_another_and_never_comes_back() {
    let app = App::new().await;
    let plugin = app.add(version(1)).await;
    app.block(&plugin.info().await.unwrap().package.digest, "").await.unwrap();
    assert_eq!(plugin.info().await.unwrap().block_reason.as_deref(), Some(""));
    app.add(version(2)).await;
    assert_eq!(which(&app).await, 2);
    assert_refused(plugin.rollback().await, "plugin_blocked", "");
    plugin.purge().await.unwrap();
    assert_refused(app.try_add(version(1)).await, "plugin_blocked", "");
}

#[tokio::test]
async fn a_blocked_plugin_gets_no_event_and_a_blocked_version_goes_on_waiting() {
    let mut app = App::with(|options| options.manual_delivery = true).await;
    let hooks = json!([{ "event": "daily_cron", "handler": "which" }]);
    let plugin = app.add(version(1).with("hooks", hooks)).await;
    app.block(ID, "").await.unwrap();
    assert_eq!(app.schedules().await.unwrap().len(), 0);
    app.unblock(ID).await.unwrap();
    assert_eq!(app.schedules().await.unwrap().len(), 1);

    plugin.set_cold(true).await.unwrap();
    app.add(version(2)).await;
    app.block(&app.offer(&version(2)).await.preview().package.digest, "later").await.unwrap();
    assert_eq!(which(&app).await, 1);
    app.restart(|_| {}).await;
    assert_eq!(which(&app).await, 1);
}

#[tokio::test]
async fn a_blocked_plugins_page_neither_shows_nor_stores() {
    let app = App::new().await;
    let plugin = app.example("notes").await;
    let page = plugin.open_page(&PageOptions::default()).await.unwrap();
    app.block(plugin.id(), "It misleads").await.unwrap();
    assert_refused(
        plugin.open_page(&PageOptions::default()).await,
        "plugin_blocked",
        "It misleads",
    );
    let shown =
        page.view().await.map_or_else(|cause| cause.to_string(), |view| format!("{view:?}"));
    assert!(shown.contains("It misleads"), "{shown}");
}

#[tokio::test]
async fn a_blocked_bundled_plugin_fails_no_start_of_the_app() {
    let app = App::new().await;
    app.install_built_in(&app.offer(&version(1)).await).await.unwrap();
    app.block(ID, "faulty").await.unwrap();
    let info = app.install_built_in(&app.offer(&version(2)).await).await.unwrap();
    assert_eq!(info.block_reason.as_deref(), Some("faulty"));

    app.retire_built_in(ID).await.unwrap();
    let untried = app.install_built_in(&app.offer(&script("throw 1")).await).await.unwrap();
    assert_eq!(untried.block_reason.as_deref(), Some("faulty"));
}

#[tokio::test]
async fn a_target_that_can_name_nothing_is_refused() {
    let app = App::new().await;
    for target in ["", "two words", "ed25519:abc", "a@1.0.0"] {
        assert_refused(app.block(target, "").await, "invalid_input", "");
    }
    assert_refused(app.unblock(ID).await, "invalid_input", "not among the blocks");
    assert_eq!(app.blocks().await.unwrap(), []);
}
