//! What is already under way when a grant is taken away.

use std::sync::mpsc;

use carpel::Plugin;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{ask, asking, assert_says, chatting_with};
use crate::support::model::{chat_server, says};
use crate::support::{App, Calls, Source, assert_refused, eventually, hana};

/// It keeps each event that it hears, as `TYPE CONVERSATION`.
fn listener(id: &str) -> Source {
    let onload = "globalThis.heard = [];
        ctx.bus.subscribe((event, path) => heard.push(`${event.type} ${path}`));";
    asking(hana(id).onload(onload))
        .with("capabilities", ["session"])
        .tool("heard", "return heard.splice(0)")
}

async fn unhurried() -> App {
    let app = App::with(|options| options.manual_delivery = true).await;
    app.bus().set_assistant(Some(Default::default()));
    app
}

async fn emit(app: &App, kind: &str, conversation: Option<&str>) {
    let event = json!({ "type": kind }).to_string();
    app.bus().emit(&event, conversation).await.unwrap();
}

async fn heard(app: &App, plugin: &Plugin) -> Value {
    app.deliver_events().await.unwrap();
    plugin.object("heard").await
}

#[tokio::test]
async fn a_waiting_event_is_not_delivered_once_its_grant_is_revoked() {
    let all = ["message_end c1", "llm_usage null", "app:opened null"];
    for (lost, grant) in all.iter().zip(["session.read", "usage.read", "bus"]) {
        let app = unhurried().await;
        let plugin = app.add(listener("ear")).await;
        emit(&app, "message_end", Some("c1")).await;
        emit(&app, "llm_usage", None).await;
        emit(&app, "app:opened", None).await;
        plugin.revoke(grant).await.unwrap();
        let others = Vec::from_iter(all.iter().filter(|event| *event != lost));
        assert_eq!(heard(&app, &plugin).await, json!(others), "{grant}");
    }
}

#[tokio::test]
async fn no_event_tells_another_plugin_of_a_hidden_conversation() {
    let app = unhurried().await;
    let (owner, other) = (app.add(listener("a")).await, app.add(listener("b")).await);
    let id = ask(&owner, "session:create", json!({})).await["sessionId"].take();
    let id = id.as_str().unwrap();
    emit(&app, "message_end", Some(id)).await;
    let hide = json!({ "sessionId": id, "visibility": "plugin_private" });
    ask(&owner, "session:update", hide).await;
    emit(&app, "llm_usage", Some(id)).await;
    assert_eq!(heard(&app, &other).await, json!(["llm_usage null"]));
    let whole = [format!("message_end {id}"), format!("llm_usage {id}")];
    assert_eq!(heard(&app, &owner).await, json!(whole));
}

#[tokio::test]
async fn a_plugin_without_the_bus_is_sent_no_requests() {
    let app = App::new().await;
    let onload = "ctx.bus.handle('note:add', () => 'seen');";
    let handler = app.add(hana("handler").onload(onload)).await;
    let asker = app.add(listener("asker")).await;
    assert_eq!(ask(&asker, "note:add", json!("secret")).await, "seen");
    handler.revoke("bus").await.unwrap();
    let answer = ask(&asker, "note:add", json!("secret")).await;
    assert_says(&answer, "no_handler");
    assert_refused(app.bus().request("note:add", "1").await, "no_handler", "");
    assert!(!app.bus().capabilities().await.unwrap().contains("note:add"));
}

#[tokio::test]
async fn a_turn_ends_when_the_plugin_that_started_it_no_longer_may() {
    for change in ["session.write", "full-access", "disable"] {
        let ((arrive, arrived), (release, held)) = (mpsc::channel(), mpsc::channel::<()>());
        let held = Mutex::new(held);
        let server = chat_server(move |_| {
            _ = arrive.send(());
            _ = held.lock().recv();
            says("Late")
        });
        let app = chatting_with(&server).await;
        let plugin = app.add(listener("inn")).await;
        let mut message = ask(&plugin, "session:create", json!({})).await;
        message["text"] = "Go on".into();
        ask(&plugin, "session:send", message).await;
        eventually(async || arrived.try_recv().ok()).await;
        match change {
            "disable" => plugin.set_enabled(false).await.unwrap(),
            grant => plugin.revoke(grant).await.unwrap(),
        }
        let ended = async || plugin.log_lines().await.pop();
        let line = eventually(ended).await;
        assert!(line.contains("may no longer"), "{change}: {line}");
        drop(release);
    }
}
