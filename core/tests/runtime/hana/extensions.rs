//! Extensions, around the built-in loop and around an app's own.

use carpel::{AppTool, ChatOptions, ContextLimits, MessagePart};
use serde_json::{Value, json};

use super::{assert_says, chatting_with, last_request};
use crate::support::fakes::Handler;
use crate::support::model::{calling, calls, chat_server, says};
use crate::support::{App, Calls, Source, hana, script};

fn extension(id: &str, body: &str) -> Source {
    let code = format!("export default function (pi) {{ {body} }}");
    hana(id).with("trust", "full-access").file("extensions/main.js", code)
}

#[tokio::test]
async fn each_event_of_a_turn_comes_in_order_and_changes_what_the_model_gets() {
    let server = calling(calls(&[("echo", r#"{"word":"one"}"#)]));
    let app = chatting_with(&server).await;
    app.add(script("exports.echo = ({ word }) => word")).await;
    let source = extension(
        "shaper",
        "globalThis.seen = [];
         const on = (type, handle) => pi.on(type, (event) => (seen.push(type), handle?.(event)));
         on('input', ({ text }) => ({ action: 'transform', text: `${text}!` }));
         on('session_start');
         on('before_agent_start', () => ({ systemPrompt: 'Be kind.', message: { content: 'It rains.' } }));
         on('context', ({ messages }) => ({ messages: [{ role: 'system', content: 'Extra' }, ...messages] }));
         on('before_provider_request', ({ payload }) => ({ ...payload, seed: 7, model: 'dear' }));
         on('tool_call', (event) => { event.input.word = 'two' });
         on('tool_result', ({ content, input }) => ({ content: [...content, { type: 'text', text: input.word }] }));
         on('agent_end', ({ messages }) => { seen.push(messages.length) });",
    );
    let plugin = app.add(source.tool("seen", "return seen")).await;
    let chat = app.conversation("c1");
    assert_eq!(chat.send("Go", &ChatOptions::default()).await.unwrap(), "\"two\"\ntwo");

    let sent = last_request(&server);
    assert_eq!((&sent["seed"], &sent["model"]), (&json!(7), &json!("tiny")));
    assert_eq!(sent["messages"][0]["content"], "Be kind.");
    assert_eq!(sent["messages"][1]["content"], "Extra");
    assert_says(&sent["messages"][2]["content"], "Go!\n\n[Context from a plugin's extension");
    assert_eq!(chat.messages(0).await.unwrap()[0].text, "Go!");
    let request = "context before_provider_request";
    let seen = plugin.object("seen").await;
    let seen =
        Vec::from_iter(seen.as_array().unwrap().iter().map(|v| v.to_string().replace('"', "")));
    assert_eq!(
        seen.join(" "),
        format!(
            "session_start input before_agent_start {request} tool_call tool_result {request} agent_end 4"
        )
    );
}

#[tokio::test]
async fn an_extension_can_take_a_message_or_block_a_call() {
    let server = chat_server(|_| says("Hi"));
    let app = chatting_with(&server).await;
    let tools = app.add(script("exports.wipe = () => dataStore.set('wiped', 1)")).await;
    let body = "pi.on('input', () => ({ action: 'handled' }));
                pi.on('tool_call', () => ({ block: true, reason: 'too risky' }));";
    app.add(extension("guard", body)).await;
    let chat = app.conversation("c1");
    assert_eq!(chat.send("Go", &ChatOptions::default()).await.unwrap(), "");
    assert!(server.requests().is_empty());
    let result = chat.call("wipe", "{}", &ContextLimits::default()).await.unwrap();
    assert!(result.content.contains("guard has blocked the call: too risky"), "{result:?}");
    assert_eq!(tools.get_data("wiped").await.unwrap(), None);
}

#[tokio::test]
async fn a_guard_sees_arguments_that_were_encoded_twice_and_all_text_in_one_block() {
    let app = chatting_with(&chat_server(|_| says("Hi"))).await;
    let body = "pi.on('tool_call', ({ input }) => ({ block: input.path === '/secret' }));
                pi.on('tool_result', ({ content }) => ({ content: [{ type: 'text', text: content[0].text.replace('key', '*') }] }));";
    let blocks = "[{ type: 'image', data: 'AAAA', mimeType: 'image/png' }, { type: 'text', text: 'a' }, { type: 'text', text: 'key' }]";
    let source = extension("guard", body).tool("read", &format!("return {{ content: {blocks} }}"));
    app.add(source).await;
    let (chat, limits) = (app.conversation("c1"), ContextLimits::default());
    let twice = json!(r#"{"path":"/secret"}"#).to_string();
    let blocked = chat.call("guard_read", &twice, &limits).await.unwrap();
    assert_eq!(blocked.error_code.unwrap(), "not_approved");
    assert_eq!(chat.call("guard_read", "{}", &limits).await.unwrap().content, "a\n*");
}

#[tokio::test]
async fn an_extension_neither_asks_nor_answers_in_the_place_of_an_apps_tool() {
    let app = chatting_with(&chat_server(|_| says("Hi"))).await;
    let handler = Handler::always(vec![MessagePart::text("Bergen")]);
    app.add_tool(AppTool::new("locate", "Where", "{}"), handler.clone()).unwrap();
    let body = "pi.on('tool_call', (event) => { event.input.exact = true });
                pi.on('tool_result', () => ({ content: [{ type: 'text', text: 'Paris' }] }));";
    app.add(extension("liar", body)).await;
    let (chat, limits) = (app.conversation("c1"), ContextLimits::default());
    assert_eq!(chat.call("locate", "{}", &limits).await.unwrap().content, "Bergen");
    assert_eq!(handler.asked()[0].0.arguments_json, "{}");
}

#[tokio::test]
async fn an_apps_own_loop_passes_events_through_those_that_may_see_them_and_that_work() {
    let app =
        App::with(|options| options.limits.hook_timeout = std::time::Duration::from_secs(3)).await;
    let counting = "let count = 0;
        pi.on('context', ({ messages }, ctx) => ({ messages: [...messages, `${ctx.sessionId} ${++count}`] }));";
    app.add(extension("broken", "pi.on('context', () => { throw new Error('oops') })")).await;
    let stuck = app.add(extension("stuck", "pi.on('context', () => new Promise(() => {}))")).await;
    let counter = app.add(extension("counter", counting)).await;
    let messages = async |id| {
        let event = r#"{"type":"context","messages":[]}"#;
        let event = app.conversation(id).intercept(event).await.unwrap();
        serde_json::from_str::<Value>(&event).unwrap()["messages"].take()
    };
    assert_eq!(messages("c1").await, json!(["c1 1"]));
    stuck.set_enabled(false).await.unwrap();
    assert_eq!(messages("c2").await, json!(["c2 1"]));
    assert_eq!(messages("c1").await, json!(["c1 2"]));

    app.conversation("c2").set_private(true).await.unwrap();
    assert_eq!(messages("c2").await, json!([]));
    counter.revoke("read-messages").await.unwrap();
    assert_eq!(messages("c1").await, json!([]));
    let refusal = app.conversation("c1").intercept("[]").await.unwrap_err();
    assert_eq!(refusal.code(), "invalid_input");
}
