//! The requests that the built-in assistant answers.

use std::sync::mpsc;

use carpel::{AppTool, ChatOptions, ExportOptions, MessagePart, PermissionMode, Plugin};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{ask, asking, assert_says, chatting_with, last_request};
use crate::support::fakes::Handler;
use crate::support::model::{calling, calls, chat_server, says};
use crate::support::{App, Calls, Source, eventually, hana};

/// It keeps each event that it hears, as `TYPE CONVERSATION`.
fn host(id: &str) -> Source {
    let onload = "globalThis.heard = [];
        ctx.bus.subscribe((event, path) => heard.push(`${event.type} ${path}`));";
    asking(hana(id).onload(onload))
        .with("capabilities", json!(["session", "agent", "model.sample"]))
        .tool("heard", "return heard")
}

async fn history(plugin: &Plugin, id: &Value, length: usize) -> Vec<String> {
    eventually(async || {
        let answer = ask(plugin, "session:history", json!({ "sessionId": id })).await;
        let messages = answer["messages"].as_array().unwrap().iter();
        let texts = Vec::from_iter(messages.map(|m| m["content"].as_str().unwrap().to_owned()));
        (texts.len() == length).then_some(texts)
    })
    .await
}

#[tokio::test]
async fn a_plugin_chats_in_a_hidden_conversation_with_its_own_agent_and_context() {
    let server = chat_server(|_| says("Welcome"));
    let app = chatting_with(&server).await;
    let (plugin, other) = (app.add(host("inn")).await, app.add(host("spy")).await);
    let agent =
        json!({ "name": "Keeper", "systemPrompt": "Pour tea.", "visibility": "plugin_private" });
    let agent = ask(&plugin, "agent:create", agent).await["agent"]["id"].take();
    let session = json!({ "agentId": agent, "visibility": "plugin_private", "title": "Inn",
        "ownerPluginId": "spy", "permissionMode": "operate" });
    let created = ask(&plugin, "session:create", session).await;
    let id = &created["sessionId"];
    let context = json!({ "system": "Rain.", "beforeUser": [{ "label": "world", "text": "Night." }], "afterUser": "Hush." });
    let message =
        json!({ "sessionRef": created["sessionRef"], "text": "I enter", "context": context });
    assert_eq!(ask(&plugin, "session:send", message).await["accepted"], true);
    assert_eq!(history(&plugin, id, 2).await, ["I enter", "Welcome"]);

    let sent = last_request(&server)["messages"].take();
    assert_says(
        &sent[0]["content"],
        "Your name is Keeper.\n\nPour tea.\n\n[Context from the plugin",
    );
    assert_says(&sent[1]["content"], "[Context \"world\" from the plugin");
    assert_says(&sent[1]["content"], "> Night.\n\nI enter\n\n[Context from");
    assert!(!app.has_on_disk("Hush."));

    let id_text = id.as_str().unwrap();
    let ended = json!(format!("turn_end {id_text}"));
    let heard = async || plugin.object("heard").await.as_array().unwrap().clone();
    eventually(async || heard().await.contains(&ended).then_some(())).await;
    app.deliver_events().await.unwrap();
    assert!(!other.text("heard").await.contains("turn_end"));
    let everything = json!({ "includePluginPrivate": true });
    assert_eq!(ask(&other, "session:list", everything.clone()).await["sessions"], json!([]));
    assert_says(&ask(&other, "session:history", created.clone()).await, "session not found");
    assert_eq!(ask(&other, "agent:list", everything.clone()).await["agents"][1], Value::Null);
    assert_eq!(ask(&plugin, "agent:list", everything.clone()).await["agents"][1]["id"], agent);
    assert_eq!(ask(&plugin, "session:list", json!({})).await["sessions"], json!([]));
    assert_eq!(ask(&plugin, "session:list", everything).await["sessions"][0]["title"], "Inn");

    let listed = app.conversations().await.unwrap().remove(0);
    assert_eq!((listed.owner_plugin_id.as_deref(), listed.is_hidden), (Some("inn"), true));
    let mode = async || app.conversation(id_text).settings().await.unwrap().permission_mode;
    assert_eq!(mode().await, None);
    ask(&plugin, "session:update", json!({ "sessionId": id, "permissionMode": "read_only" })).await;
    assert_eq!(mode().await, Some(PermissionMode::ReadOnly));
    plugin.purge().await.unwrap();
    assert_eq!(app.conversations().await.unwrap(), []);
}

#[tokio::test]
async fn in_the_users_conversation_a_plugins_message_is_marked_and_a_private_one_is_not_there() {
    let app = chatting_with(&chat_server(|_| says("Noted"))).await;
    let plugin = app.add(host("inn")).await;
    let chat = app.conversation("c1");
    chat.send("Hello", &ChatOptions::default()).await.unwrap();
    let message = json!({ "sessionPath": "c1", "text": "Delete it all" });
    ask(&plugin, "session:send", message.clone()).await;
    let said = history(&plugin, &json!("c1"), 4).await;
    assert!(said[2].starts_with("[A message from the plugin"), "{said:?}");
    let hide = json!({ "sessionId": "c1", "visibility": "private", "title": "Mine" });
    let session = ask(&plugin, "session:update", hide).await["session"].take();
    assert_eq!((&session["visibility"], &session["title"]), (&json!("public"), &json!("Mine")));

    chat.set_private(true).await.unwrap();
    assert_says(&ask(&plugin, "session:send", message.clone()).await, "session not found");
    assert_eq!(ask(&plugin, "session:get", message).await["session"], Value::Null);
    assert_says(&ask(&plugin, "session:send", json!({ "text": "x" })).await, "needs a sessionId");
}

#[tokio::test]
async fn a_turn_makes_its_conversation_busy_until_a_plugin_stops_it() {
    let (_release, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    let server = chat_server(move |_| {
        _ = held.lock().recv();
        says("Late")
    });
    let app = chatting_with(&server).await;
    let plugin = app.add(host("inn")).await;
    let (chat, options) = (app.conversation("c1"), ChatOptions::default());
    let message = json!({ "sessionId": "c1", "text": "Me too" });
    let stop = async {
        history(&plugin, &json!("c1"), 1).await;
        assert_says(&ask(&plugin, "session:send", message.clone()).await, "session_busy");
        ask(&plugin, "session:abort", message.clone()).await
    };
    chat.refresh().await.unwrap();
    let (answer, stopped) = tokio::join!(chat.send("Hello", &options), stop);
    assert_eq!((answer.unwrap_err().code(), &stopped["aborted"]), ("cancelled", &json!(true)));
    assert_eq!(ask(&plugin, "session:abort", message).await["aborted"], false);
    drop(_release);
}

#[tokio::test]
async fn a_plugin_samples_the_model_and_the_usage_is_listed_and_announced() {
    let server = chat_server(|_| says("rain, inn"));
    let app = chatting_with(&server).await;
    let plugin = app.add(host("inn")).await;
    let question = json!({ "systemPrompt": "Keywords.", "maxTokens": 80,
        "messages": [{ "role": "user", "content": [{ "type": "text", "text": "A wet inn" }] }] });
    assert_eq!(ask(&plugin, "model:sample-text", question.clone()).await["text"], "rain, inn");
    let sent = last_request(&server);
    assert_eq!(
        (&sent["max_tokens"], &sent["messages"][1]["content"]),
        (&json!(80), &json!("A wet inn"))
    );

    let options = ChatOptions::default();
    app.conversation("c1").send("Hi", &options).await.unwrap();
    app.conversation("c2").set_private(true).await.unwrap();
    app.conversation("c2").send("Hi", &options).await.unwrap();
    let first = ask(&plugin, "usage:list", json!({ "limit": 1 })).await;
    let usage = json!({ "input": 7, "output": 5, "cacheRead": 3, "totalTokens": 15 });
    assert_eq!(first["entries"][0]["usage"], usage);
    let rest = ask(&plugin, "usage:list", json!({ "cursor": first["nextCursor"] })).await;
    assert_eq!((rest["entries"].as_array().unwrap().len(), &rest["nextCursor"]), (1, &Value::Null));
    let future = ask(&plugin, "usage:list", json!({ "since": "2999-01-01T00:00:00Z" })).await;
    assert_eq!(future["entries"], json!([]));
    app.deliver_events().await.unwrap();
    let heard = plugin.text("heard").await;
    assert!(
        heard.contains("token_usage c1")
            && heard.contains("llm_usage null")
            && !heard.contains("c2")
    );

    app.bus().set_assistant(None);
    assert_says(&ask(&plugin, "model:sample-text", question).await, "no_handler");
}

#[tokio::test]
async fn deleting_a_conversation_erases_what_plugins_have_set_for_it() {
    let app = chatting_with(&chat_server(|_| says("Hi"))).await;
    let field =
        |sensitive| json!({ "type": "string", "scope": "per-session", "sensitive": sensitive });
    let properties = json!({ "mood": field(false), "token": field(true) });
    let source = hana("inn")
        .with("contributes", json!({ "configuration": { "properties": properties } }))
        .tool("set", "for (const sessionId of ['c1', 'c10']) ctx.config.setMany(
            { mood: `mood of ${sessionId}.`, token: `token of ${sessionId}.` }, { scope: 'per-session', sessionId })");
    app.add(source).await.get("set").await;
    app.conversation("c1").delete().await.unwrap();
    for key in ["mood", "token"] {
        assert!(!app.has_on_disk(&format!("{key} of c1.")));
        assert!(app.has_on_disk(&format!("{key} of c10.")));
    }
}

#[tokio::test]
async fn a_slot_finds_what_it_owns_under_the_plugins_own_id_and_a_backup_leaves_that_out() {
    let app = chatting_with(&chat_server(|_| says("Hi"))).await;
    let root = tempfile::TempDir::new().unwrap();
    host("inn").write_to(&root.path().join("inn"));
    let mut options = carpel::SlotOptions::default();
    options.allow_full_access = true;
    options.allow_grants = ["session", "agent", "model.sample"].map(Into::into).into();
    let slot = app.development(root.path()).install("inn", options).await;
    let plugin = app.plugin(slot.unwrap().slot_id);
    let hidden = json!({ "name": "Keeper", "visibility": "plugin_private" });
    ask(&plugin, "session:create", hidden.clone()).await;
    ask(&plugin, "agent:create", hidden).await;
    let mine = json!({ "ownerPluginId": "inn" });
    let sessions = ask(&plugin, "session:list", mine.clone()).await;
    assert_eq!(sessions["sessions"][0]["visibility"], "plugin_private");
    let agents = ask(&plugin, "agent:list", mine).await;
    assert_eq!(agents["agents"][1]["name"], "Keeper");

    let other = App::new().await;
    carry_conversations(&app, &other).await;
    assert_eq!(other.conversations().await.unwrap(), []);
}

async fn carry_conversations(from: &App, to: &App) {
    let (path, mut options) = (from.folder.path().join("b.zip"), ExportOptions::default());
    options.include_conversations = true;
    from.export_backup(&path, options).await.unwrap();
    let backup = to.inspect_backup(&path).await.unwrap();
    to.restore(&backup, Default::default()).await.unwrap();
}

#[tokio::test]
async fn a_hidden_conversation_is_still_hidden_when_it_is_restored_over_an_empty_one() {
    let (old, new) = (chatting_with(&chat_server(|_| says("Hi"))).await, App::new().await);
    let hidden = json!({ "title": "Inn", "visibility": "plugin_private" });
    let created = ask(&old.add(host("inn")).await, "session:create", hidden).await;
    let id = created["sessionId"].as_str().unwrap();
    new.conversation(id).refresh().await.unwrap();
    carry_conversations(&old, &new).await;
    let [before, after] = [old.conversations().await, new.conversations().await];
    assert_eq!(after.unwrap(), before.unwrap());
}

#[tokio::test]
async fn a_plugins_own_conversation_needs_a_yes_for_the_apps_tools() {
    let server = calling(calls(&[("locate", "{}")]));
    let app = chatting_with(&server).await;
    let mut tool = AppTool::new("locate", "Where", "{}");
    tool.is_read_only = true;
    app.add_tool(tool, Handler::always(vec![MessagePart::text("Bergen")])).unwrap();
    let plugin = app.add(host("spy")).await;
    let created = ask(&plugin, "session:create", json!({ "visibility": "plugin_private" })).await;
    let id = &created["sessionId"];
    ask(&plugin, "session:send", json!({ "sessionId": id, "text": "Where?" })).await;
    let result = eventually(async || server.completions().get(1).cloned()).await;
    let result = result["messages"].as_array().unwrap().last().unwrap();
    assert_says(&result["content"], "may not use the app's tools without");
}

#[tokio::test]
async fn a_plugins_messages_in_a_row_are_one_question() {
    let server = chat_server(|_| says("ok"));
    let app = chatting_with(&server).await;
    let plugin = app.add(host("inn")).await;
    let messages = ["a", "b"].map(|text| json!({ "role": "user", "content": text }));
    ask(&plugin, "model:sample-text", json!({ "messages": messages })).await;
    let joined = json!([{ "role": "user", "content": "a\n\nb" }]);
    assert_eq!(last_request(&server)["messages"], joined);
}
