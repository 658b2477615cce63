//! What tools, models, MCP servers and histories can make the process hold, in their worst shapes.
//! At full size the limits are the defaults.

use carpel::{
    ChatOptions, ChatRole, CommandOutput, ContextLimits, Conversation, MessagePart, ModelEndpoint,
    ModelMessage, PermissionMode, Result, ToolFormat, ToolResult,
};
use serde_json::{Value, json};

use crate::counters::peak_bytes;
use crate::plan::sized;
use crate::process::{alone, block_on};
use crate::support::model::{calls, completion, says};
use crate::support::server::{Server, response};
use crate::support::{App, Calls, ID, assert_refused, hana, script};

/// `value_bytes` and `response_bytes`.
fn limit() -> usize {
    sized(1, 16) << 20
}

/// A list of this item that nearly fills the limit.
fn list_of(item: &str) -> String {
    format!("[{}{item}]", format!("{item},").repeat((limit() - 1000) / (item.len() + 1)))
}

/// An object of so many members that it nearly fills this size.
fn map_of(bytes: usize) -> String {
    let members = (0..(bytes - 1000) / 11).map(|n| format!(r#""{n:06x}":0"#));
    format!("{{{}}}", Vec::from_iter(members).join(","))
}

/// Runs the work, which may add 14 times the limit to the heap: 224 MiB with the defaults.
fn bounded<T: Send>(what: &str, work: impl Future<Output = T> + Send) -> T {
    let on_a_thread = || std::thread::scope(|scope| scope.spawn(|| block_on(work)).join());
    let (result, peak) = peak_bytes(on_a_thread);
    let times = peak as f64 / limit() as f64;
    println!("  {what}: {times:.1} times the limit");
    assert!(times <= 14.0, "{what} took {times:.1} times the limit");
    result.unwrap()
}

async fn app_on(model: Option<&Server>) -> App {
    App::with(|options| {
        options.limits.value_bytes = limit() as u64;
        options.limits.response_bytes = limit() as u64;
        options.permission_mode = PermissionMode::Allow;
        options.chat_endpoint = model.map(|it| ModelEndpoint::new("tiny", it.url("/v1"), ""));
    })
    .await
}

/// A model that gives these responses in turn, and then a word.
fn model_giving(responses: Vec<Vec<u8>>) -> Server {
    let responses = parking_lot::Mutex::new(responses.into_iter());
    Server::start(move |request| match &*request.method {
        "GET" => response(404, &[], ""),
        _ => responses.lock().next().unwrap_or_else(|| completion(says("ok"))),
    })
}

async fn call(chat: &Conversation, name: &str, arguments: &str) -> Result<ToolResult> {
    chat.call(name, arguments, &ContextLimits::default()).await
}

async fn send(chat: &Conversation) -> Result<String> {
    chat.send("Go", &ChatOptions::default()).await
}

#[test]
fn a_result_of_many_values() {
    alone(&[], async {
        let app = app_on(None).await;
        let many = |item: &str| format!("Array({}).fill({item})", limit() / 8);
        let card = "card: { title: 'Kept' }";
        let source = hana("p")
            .tool(
                "details",
                &format!("return {{ content: 'ok', details: {{ {card}, n: {} }} }}", many("[]")),
            )
            .tool("blocks", &format!("return {{ content: {} }}", many("{}")));
        app.add(source).await;
        let files = format!("'data:;base64,AA '.repeat({})", limit() / 17);
        let code = format!("exports.files = () => {files}; exports.lists = () => {};", many("[]"));
        let commands = json!([{ "name": "lists", "description": "Lists", "handler": "lists" }]);
        app.add(script(&code).with("commands", commands)).await;
        let chat = app.conversation("c");

        let result = bounded("details", call(&chat, "p_details", "{}")).unwrap();
        assert_eq!((&*result.content, result.card.unwrap().title), ("ok", Some("Kept".into())));
        let result = bounded("blocks", call(&chat, "p_blocks", "{}")).unwrap();
        assert!(result.content.contains("too many values"), "{}", result.content);
        let result = bounded("tiny files", call(&chat, "files", "{}")).unwrap();
        assert_eq!(result.parts.len(), 1001);
        let results = [call(&chat, "lists", "{}").await.unwrap()];
        let sent = bounded("for Gemini", async { ToolFormat::Gemini.result_messages(&results) });
        assert!(sent.contains(r#""output":[[],[]"#));
        let card = bounded("a command", chat.run_command("/lists", CommandOutput::KeptOut));
        assert_eq!(card.unwrap().output, results[0].content);
    });
}

#[test]
fn an_extension_neither_builds_nor_misses_too_many_values() {
    alone(&[], async {
        let app = app_on(None).await;
        app.add(script("exports.echo = () => 'ran'")).await;
        let arguments = format!(r#"{{"n":{}}}"#, list_of("[]"));
        let code = format!(
            "export default (pi) => {{
                pi.on('tool_call', () => {{}});
                pi.on('tool_result', () => ({{ details: Array({}).fill([]) }}));
            }}",
            limit() / 8
        );
        app.add(hana("e").with("trust", "full-access").file("extensions/main.js", code)).await;
        let chat = app.conversation("d");
        let result = bounded("watched arguments", call(&chat, "echo", &arguments)).unwrap();
        assert_eq!(result.error_code.as_deref(), Some("limit_exceeded"));
        assert_eq!(
            bounded("a changed result", call(&chat, "echo", "{}")).unwrap().content,
            "\"ran\""
        );
    });
}

#[tokio::test]
async fn arguments_of_too_many_members_are_refused_however_they_are_wrapped() {
    let app = App::new().await;
    let parameters = json!([{ "name": "map", "type": "object", "description": "A map" }]);
    let tools = json!([{ "name": "take", "description": "Takes", "parameters": parameters }]);
    let plugin = app.add(script("exports.take = () => 1").with("tools", tools)).await;
    let map = map_of(2_300_000);
    for arguments in [map.clone(), json!(map).to_string(), json!({ "map": map }).to_string()] {
        let refusal = plugin.call("take", &arguments).await.unwrap_err();
        assert!(refusal.reason().contains("more members than the limit"), "{refusal}");
    }
}

#[test]
fn the_results_of_one_reply() {
    alone(&[], async {
        let model = model_giving(vec![completion(calls(&[("page", "{}"); 8]))]);
        let app = app_on(Some(&model)).await;
        app.add(script(&format!("exports.page = () => '.'.repeat({})", limit() * 3 / 5))).await;
        let chat = app.conversation("c");
        assert_eq!(bounded("eight results", send(&chat)).unwrap(), "ok");
        let messages = chat.messages(0).await.unwrap();
        let refused =
            messages.iter().filter(|it| it.text.contains("together larger than the limit"));
        assert_eq!(refused.count(), 7);
    });
}

#[test]
fn results_that_are_cut_take_only_the_room_of_what_is_kept() {
    alone(&[], async {
        let model = model_giving(vec![completion(calls(&[("page", "{}"); 8]))]);
        let app = app_on(Some(&model)).await;
        app.add(script(&format!("exports.page = () => '.'.repeat({})", limit() - 1000))).await;
        let (chat, mut options) = (app.conversation("c"), ChatOptions::default());
        options.context.max_result_chars = Some(1500);
        assert_eq!(bounded("eight cut results", chat.send("Go", &options)).unwrap(), "ok");
        let messages = chat.messages(0).await.unwrap();
        assert_eq!(messages.iter().filter(|it| it.text.contains("[cut from")).count(), 8);
    });
}

#[tokio::test]
async fn a_turn_sends_at_most_a_million_tokens_of_results_and_stores_them_whole() {
    let model = model_giving(vec![completion(calls(&[("digits", "{}")])); 4]);
    let app = App::with(|options| {
        options.permission_mode = PermissionMode::Allow;
        options.chat_endpoint = Some(ModelEndpoint::new("tiny", model.url("/v1"), ""));
    })
    .await;
    app.add(script("exports.digits = () => ' 1'.repeat(3e5)")).await;
    let chat = app.conversation("c");
    send(&chat).await.unwrap();
    let last = model.completions().pop().unwrap().to_string();
    assert!(last.len() < 1_100_000, "{}", last.len());
    assert_eq!(last.matches("[cut from 600002 characters]").count(), 4);
    let messages = chat.messages(0).await.unwrap();
    assert!(messages.iter().all(|it| it.role != ChatRole::Tool || it.text.len() == 600_002));
}

#[test]
fn a_models_reply() {
    alone(&[], async {
        let whole = |choice: String| response(200, &[], format!(r#"{{"choices":[{{{choice}}}]}}"#));
        let saying = |text: String| whole(format!(r#""message":{}"#, says(&text)));
        let streaming = |delta: &dyn Fn(usize) -> String| {
            let event = |n| format!("data: {{\"choices\":[{{\"delta\":{}}}]}}\n\n", delta(n));
            let body = String::from_iter((0..120).map(event)) + "data: [DONE]\n\n";
            let head = "HTTP/1.1 200 X\r\nTransfer-Encoding: chunked\r\n\r\n";
            format!("{head}{:x}\r\n{body}\r\n0\r\n\r\n", body.len()).into_bytes()
        };
        let some = |item: &str| [item; 1000].join(",");
        let calling = |json: &str| completion(calls(&[("unknown", json)]));
        let (lists, block) = (list_of("[]"), |json: String| format!("<tool_call>{json}"));
        let cases = [
            (
                "unread values",
                whole(format!(r#""message":{{"content":"ok"}},"logprobs":{lists}"#)),
                None,
            ),
            (
                "read values",
                whole(format!(r#""message":{{"content":{lists}}}"#)),
                Some("too many values"),
            ),
            (
                "an error",
                response(200, &[], format!(r#"{{"error":{{"message":"No","n":{lists}}}}}"#)),
                Some("No"),
            ),
            ("one text", saying("word ".repeat(limit() / 5 - 100)), None),
            ("arguments", calling(&format!(r#"{{"n":[{}0]}}"#, "[],".repeat(limit() / 7))), None),
            ("calls in text", saying(block("{}".repeat(limit() / 2 - 500))), None),
            ("a map in text", saying(block(map_of(limit() * 3 / 4))), None),
            (
                "streamed calls",
                streaming(&|n| {
                    let calls = (0..1000).map(|index| json!({ "index": n * 1000 + index }));
                    json!({ "tool_calls": Value::from_iter(calls) }).to_string()
                }),
                Some("past the limit of 64"),
            ),
            (
                "streamed pictures",
                streaming(&|_| {
                    format!(r#"{{"content":[{}]}}"#, some(r#"{"image_url":{"url":""}}"#))
                }),
                Some("more parts"),
            ),
            (
                "streamed reasoning",
                streaming(&|_| {
                    format!(r#"{{"content":"a","reasoning_details":[{}]}}"#, some("[0]"))
                }),
                None,
            ),
        ];
        for (what, reply, refusal) in cases {
            let model = model_giving(vec![reply]);
            let app = app_on(Some(&model)).await;
            app.add(script("exports.echo = () => 1")).await;
            match (bounded(what, send(&app.conversation("c"))), refusal) {
                (Err(failure), Some(words)) => {
                    assert!(failure.reason().contains(words), "{failure}")
                }
                (outcome, refusal) => assert_eq!((outcome.err(), refusal), (None, None), "{what}"),
            }
        }
    });
}

#[tokio::test]
async fn a_turn_ends_when_its_replies_are_too_large_to_send_back() {
    let arguments = json!({ "text": "a".repeat(limit() * 2 / 5) }).to_string();
    let model = model_giving(vec![completion(calls(&[("echo", &arguments)])); 3]);
    let app = app_on(Some(&model)).await;
    app.add(script("exports.echo = () => 1")).await;
    assert_refused(send(&app.conversation("c")).await, "limit_exceeded", "written in this turn");
}

/// An MCP server whose one tool has this schema and gives this result.
#[cfg(feature = "mcp")]
fn server_giving(schema: String, result: String) -> Server {
    Server::start(move |request| {
        let asked: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let result = match asked["method"].as_str() {
            Some("initialize") => r#"{"protocolVersion":"2025-06-18"}"#,
            Some("tools/list") => {
                &format!(r#"{{"tools":[{{"name":"t","inputSchema":{schema}}}]}}"#)
            }
            _ => &result,
        };
        response(200, &[], format!(r#"{{"id":{},"result":{result}}}"#, asked["id"]))
    })
}

#[cfg(feature = "mcp")]
#[test]
fn an_mcp_servers_answers() {
    alone(&[], async {
        let (app, lists) = (app_on(None).await, list_of("[]"));
        let text = json!([{ "type": "text", "text": lists }]);
        for (what, result, start) in [
            ("structured", format!(r#"{{"structuredContent":{lists}}}"#), "[[],[]"),
            (
                "a failure",
                format!(r#"{{"structuredContent":{lists},"isError":true}}"#),
                r#"{"success":false,"error":[[]"#,
            ),
            ("as text", format!(r#"{{"structuredContent":{{}},"content":{text}}}"#), "[[],[]"),
            ("blocks", format!(r#"{{"content":{lists}}}"#), r#"{"success":false"#),
        ] {
            let (server, chat) = (server_giving("{}".into(), result), app.conversation(what));
            chat.mcp_server("s").connect(&server.url("/"), Vec::new()).await.unwrap();
            assert!(bounded(what, call(&chat, "s_t", "{}")).unwrap().content.starts_with(start));
        }
        let server = server_giving(format!(r#"{{"examples":{lists}}}"#), String::new());
        let (url, connection) = (server.url("/"), app.mcp_server("s"));
        assert_refused(
            bounded("a listing", connection.connect(&url, Vec::new())),
            "limit_exceeded",
            "",
        );
    });
}

#[test]
fn an_embedders_answer() {
    alone(&[], async {
        let answer = format!(r#"{{"data":[{{"embedding":[1,0]}}],"n":{}}}"#, list_of("[]"));
        let server = Server::start(move |_| response(200, &[], &answer));
        let app = App::with(|options| {
            options.embedding_endpoint = Some(ModelEndpoint::new("tiny", server.url("/v1"), ""));
        })
        .await;
        let memory = app.memories();
        bounded("an embedding", async {
            memory.save("Tea").await.unwrap();
            memory.recall("Drinks", 1).await.unwrap()
        });
        assert!(!server.requests().is_empty());
    });
}

#[test]
fn a_history() {
    alone(&[], async {
        let app = app_on(None).await;
        let json =
            format!(r#"{{"n":{},"messages":[{{"role":"user","content":"Hi"}}]}}"#, list_of("[]"));
        assert_eq!(
            bounded("importing", async { ModelMessage::from_openai_json(&json) }).unwrap().len(),
            1
        );

        let ask = "return ctx.bus.request(input.type, input.payload)";
        let source = hana(ID).with("trust", "full-access").with("capabilities", json!(["session"]));
        let plugin = app.add(source.tool("ask", ask)).await;
        app.bus().set_assistant(Some(ChatOptions::default()));
        let ask = async |kind: &str, payload: Value| {
            let answer =
                plugin.run("ask", json!({ "type": kind, "payload": payload })).await.unwrap();
            serde_json::from_str::<Value>(answer["content"][0]["text"].as_str().unwrap()).unwrap()
        };
        let id = ask("session:create", json!({})).await["sessionId"].take();
        let chat = app.conversation(id.as_str().unwrap());
        let long = json!([{ "role": "assistant", "content": "a".repeat(limit() / 2) }]).to_string();
        for _ in 0..30 {
            chat.import_messages(ModelMessage::from_openai_json(&long).unwrap()).await.unwrap();
        }
        let messages = chat.messages(0).await.unwrap();
        let whole = [MessagePart::Text { text: "a".repeat(limit() / 2) }];
        assert_eq!(messages.iter().filter(|it| it.parts == whole).count(), 30);
        let read = bounded("session:history", ask("session:history", json!({ "sessionId": id })));
        assert_eq!(read["messages"][0]["content"], messages[0].text);
        assert_eq!(read["messages"][29]["truncated"], true);
    });
}
