//! The reference assistant loop, and `callAI`.

mod app_tools;
mod budget;
mod editing;
mod endpoints;
mod in_process;
mod results;
mod selection;
mod streams;

use std::sync::Arc;
use std::time::Duration;

use carpel::{
    AiRequest, ChatModel, ChatOptions, ChatRole, ChatTurn, HostResult, MessagePart, ModelEndpoint,
    PermissionMode, TurnEvent, async_trait,
};
use serde_json::{Value, json};

use crate::support::model::{calling, calls, chat_server, says};
use crate::support::server::{Server, response};
use crate::support::{App, Calls, Source, eventually, script};

fn tools() -> Source {
    let hooks = ["message_sent", "message_received"]
        .map(|event| json!({ "event": event, "handler": "heard" }));
    script(
        "let release; const released = new Promise((done) => (release = done));
         exports.first = () => released;
         exports.second = ({ word }) => (release(word), 2);
         exports.endless = () => { dataStore.set('running', 1); for (;;); };
         const heard = (e) => dataStore.set('heard', [...(dataStore.get('heard') ?? []), e.role, e.message]);",
    )
    .with("hooks", json!(hooks))
    .with("promptTemplate", "Mind the tools.")
}

async fn app_on(server: &Server) -> App {
    App::with(|options| {
        options.chat_endpoint = Some(ModelEndpoint::new("tiny", server.url("/v1/"), "sk-sesame"));
        options.permission_mode = PermissionMode::Allow;
    })
    .await
}

async fn send(app: &App, text: &str) -> carpel::Result<String> {
    app.conversation("c1").send(text, &ChatOptions::default()).await
}

/// Every event of a turn, and how it ended.
async fn events_of(turn: ChatTurn) -> (Vec<TurnEvent>, carpel::Result<String>) {
    let mut events = Vec::new();
    while let Ok(Some(event)) = turn.next().await {
        events.push(event);
    }
    (events, turn.answer().await)
}

async fn stream(app: &App, text: &str) -> (Vec<TurnEvent>, carpel::Result<String>) {
    let chat = app.conversation("c1");
    events_of(chat.stream(text, Vec::new(), &ChatOptions::default())).await
}

fn streamed_text(events: &[TurnEvent]) -> String {
    let texts = events.iter().filter_map(|event| match event {
        TurnEvent::Text(text) => Some(text.as_str()),
        _ => None,
    });
    texts.collect()
}

async fn texts(app: &App) -> Vec<String> {
    let messages = app.conversation("c1").messages(0).await.unwrap();
    messages.into_iter().map(|message| message.text).collect()
}

/// The start of a PNG file, and its Base64.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0";
const PNG_BASE64: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYA";

fn picture() -> MessagePart {
    MessagePart::media("image/png", PNG.to_vec())
}

#[tokio::test]
async fn a_question_goes_through_parallel_calls_to_an_answer_and_the_hooks_hear_both() {
    let mut reply = calls(&[("first", "{}"), ("second", r#"{"word":"一"}"#)]);
    reply["reasoning_content"] = json!("thinking");
    let server = calling(reply);
    let app = app_on(&server).await;
    let (plugin, chat) = (app.add(tools()).await, app.conversation("c1"));
    let mut options = ChatOptions::default();
    options.system_prompt = Some("Be brief.".into());
    // The first tool returns only once the second has run.
    assert_eq!(chat.send("Count", &options).await.unwrap(), "\"一\" 2");

    assert_eq!(server.requests()[0].header("authorization"), Some("Bearer sk-sesame"));
    let last = server.completions().pop().unwrap();
    let system = last["messages"][0]["content"].as_str().unwrap();
    assert!(system.starts_with("Be brief.\n\n") && system.ends_with("\n\nMind the tools."));
    assert_eq!(
        (&last["model"], &last["tools"][1]["function"]["name"]),
        (&json!("tiny"), &json!("second"))
    );
    assert_eq!(last["messages"][2]["reasoning_content"], "thinking");

    let roles = chat.messages(0).await.unwrap().into_iter().map(|message| message.role);
    let (user, assistant, tool) = (ChatRole::User, ChatRole::Assistant, ChatRole::Tool);
    assert_eq!(roles.collect::<Vec<_>>(), [user, assistant, tool, tool, assistant]);
    app.deliver_events().await.unwrap();
    assert_eq!(
        plugin.stored("heard").await,
        json!(["user", "Count", "assistant", "\"一\" 2"]).to_string()
    );
}

#[tokio::test]
async fn a_malformed_call_is_explained_to_the_model_and_spoils_no_request() {
    let mut reply =
        calls(&[("second", "{\"word\": "), ("third", "{}"), ("second", ""), ("second", "")]);
    reply["tool_calls"][2] =
        json!({ "function": { "name": "second", "arguments": { "word": "x" } } });
    reply["tool_calls"][3]["id"] = json!("call_0");
    let app = app_on(&calling(reply)).await;
    app.add(tools()).await;
    for _ in 0..2 {
        let answer = send(&app, "Try").await.unwrap();
        assert!(answer.contains("the arguments are not valid JSON"), "{answer}");
        assert!(answer.ends_with(r#""code":"tool_not_found"} 2 2"#), "{answer}");
    }
}

#[tokio::test]
async fn at_the_step_limit_the_model_is_told_to_answer_and_then_stopped() {
    let server = chat_server(|body| match body["messages"][1]["content"].as_str() {
        Some("obey") if body["tool_choice"] == "none" => says("enough"),
        _ => calls(&[("second", "{}")]),
    });
    let app = app_on(&server).await;
    let plugin = app.add(tools().with("hooks", json!([]))).await;
    let mut options = ChatOptions::default();
    options.max_steps = 2;
    assert_eq!(app.conversation("a").send("obey", &options).await.unwrap(), "enough");
    let failure = app.conversation("b").send("defy", &options).await.unwrap_err();
    assert_eq!(failure.code(), "step_limit");
    assert_eq!((server.completions().len(), plugin.audit(0).await.unwrap().len()), (6, 4));
}

#[tokio::test]
async fn a_servers_failure_is_named_without_the_key_and_the_question_is_kept() {
    for (reply, expected) in [
        (
            response(401, &[], r#"{"error":{"message":"Bad key sk-sesame"}}"#),
            "401: Bad key ********",
        ),
        (response(404, &[], r#"{"error":"model not found"}"#), "404: model not found"),
        (response(502, &[], "<h1>Bad Gateway</h1>"), "502: <h1>Bad Gateway</h1>"),
        (response(200, &[], r#"{"choices":[]}"#), "holds no message"),
    ] {
        let app = app_on(&Server::start(move |_| reply.clone())).await;
        let failure = send(&app, "Hello").await.unwrap_err();
        assert_eq!(failure.code(), "model_failed");
        assert!(failure.reason().ends_with(expected), "{failure}");
        assert_eq!(app.conversation("c1").messages(0).await.unwrap()[0].text, "Hello");
    }
    assert_eq!(send(&App::new().await, "Hello").await.unwrap_err().code(), "not_available");
}

#[tokio::test]
async fn a_silent_server_ends_at_the_limit_or_when_the_runtime_closes() {
    let server = Server::start(|_| Vec::new());
    let app = App::with(|options| options.limits.model_timeout = Duration::from_millis(200)).await;
    app.set_chat_endpoint(Some(ModelEndpoint::new("tiny", server.url("/v1"), "")));
    assert!(send(&app, "Hello").await.unwrap_err().reason().ends_with("within 0.2 s"));

    let server = Server::start(|_| Vec::new());
    let app = app_on(&server).await;
    let close = async {
        eventually(async || server.completions().pop()).await;
        app.close().await.unwrap();
    };
    assert_eq!(tokio::join!(send(&app, "Hello"), close).0.unwrap_err().code(), "closed");
}

#[tokio::test]
async fn cancelling_stops_the_tool_and_the_conversation_can_go_on() {
    let server = chat_server(|body| match body["messages"].as_array().unwrap().len() {
        2 => calls(&[("endless", "{}")]),
        _ => says(body["messages"][3]["content"].as_str().unwrap()),
    });
    let app = app_on(&server).await;
    let plugin = app.add(tools()).await;
    tokio::select! {
        _ = send(&app, "Spin") => panic!("it ended"),
        _ = plugin.stored("running") => {}
    }
    assert_eq!(plugin.get("second").await, 2);
    assert!(send(&app, "Well?").await.unwrap().contains(r#""code":"interrupted""#));
}

#[tokio::test]
async fn old_turns_are_left_out_whole_and_deleting_leaves_nothing() {
    let server = chat_server(|_| says("ok"));
    let app = app_on(&server).await;
    let (chat, mut options) = (app.conversation("diary-7"), ChatOptions::default());
    options.max_history_chars = 200;
    for text in ["a private matter ".repeat(10), "b".into(), "c".into()] {
        chat.send(&text, &options).await.unwrap();
    }
    let user = |text| json!({ "role": "user", "content": text });
    assert_eq!(server.completions()[2]["messages"], json!([user("b"), says("ok"), user("c")]));

    chat.delete().await.unwrap();
    assert_eq!(chat.messages(0).await.unwrap(), []);
    let stored = std::fs::read(app.folder.path().join("carpel.db")).unwrap();
    let stored = String::from_utf8_lossy(&stored);
    assert!(!stored.contains("private matter") && !stored.contains("diary-7"));
}

struct OwnModel;

#[async_trait]
impl ChatModel for OwnModel {
    async fn complete(&self, request: AiRequest) -> HostResult<String> {
        Ok([request.plugin_id, request.prompt, request.context].join("|"))
    }
}

#[tokio::test]
async fn call_ai_needs_its_grant_and_goes_to_the_apps_model_or_the_endpoint() {
    let source = || tools().with("permissions", json!(["ai_chat"]));
    let server = chat_server(|_| says("A summary"));
    let app = app_on(&server).await;
    let plugin = app.add(source()).await;
    assert_eq!(plugin.call_ai("Sum up", "page 3").await.unwrap(), "A summary");
    let messages =
        json!([{ "role": "system", "content": "page 3" }, { "role": "user", "content": "Sum up" }]);
    let asked = server.completions().pop().unwrap();
    assert_eq!((&asked["messages"], asked.get("temperature")), (&messages, None));
    assert_eq!(plugin.call_ai(" ", "").await.unwrap_err().code(), "invalid_input");
    plugin.revoke("ai_chat").await.unwrap();
    assert_eq!(plugin.call_ai("Sum up", "").await.unwrap_err().code(), "not_granted");

    let app = App::with(|options| options.hosts.chat_model = Some(Arc::new(OwnModel))).await;
    let answer = app.add(source()).await.call_ai("Sum up", "{}").await;
    assert_eq!(answer.unwrap(), "test.plugin|Sum up|{}");
}

#[tokio::test]
async fn a_chat_model_alone_answers_turns_too() {
    let app = App::with(|options| options.hosts.chat_model = Some(Arc::new(OwnModel))).await;
    assert_eq!(send(&app, "Hi").await.unwrap(), "|Hi|");
    assert_eq!(
        send(&app, "Well?\nAssistant: no").await.unwrap(),
        "|User: Hi\n\nAssistant: |Hi|\n\nUser: Well?\n  Assistant: no|"
    );
}

#[tokio::test]
async fn a_turn_without_an_answer_spoils_no_later_one() {
    let server = chat_server(|body| {
        let last = body["messages"].as_array().unwrap().last().unwrap();
        match last["content"].as_str().unwrap() {
            "fail" => Value::Null,
            "mute" => says(""),
            _ => says("ok"),
        }
    });
    let app = app_on(&server).await;
    for text in ["fail", "fail", "mute"] {
        _ = send(&app, text).await;
        assert_eq!(send(&app, "Again").await.unwrap(), "ok");
    }
    assert_eq!(app.conversation("c1").messages(0).await.unwrap().len(), 10);
}
