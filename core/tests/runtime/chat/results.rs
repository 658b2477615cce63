//! Results as parts, on their way to the user and to each provider.

use carpel::{ContextLimits, MessagePart, PermissionMode, ToolCallOptions, ToolFormat, ToolResult};
use serde_json::{Value, json};

use super::{PNG_BASE64, app_on, picture, send};
use crate::support::model::{calls, chat_server, says};
use crate::support::{App, Source, script};

fn camera() -> Source {
    script(&format!(
        "exports.snap = () => ({{ photo: 'data:image/png;base64,{PNG_BASE64}', n: 1 }});
         exports.fail = () => {{ throw new Error('no film'); }};"
    ))
}

async fn call(app: &App, name: &str) -> ToolResult {
    let (chat, mut options) = (app.conversation("c1"), ToolCallOptions::default());
    options.id = Some(format!("id_{name}"));
    chat.call_with(name, "{}", options).await.unwrap()
}

async fn allowing() -> App {
    App::with(|options| options.permission_mode = PermissionMode::Allow).await
}

#[tokio::test]
async fn a_picture_in_a_result_goes_to_the_user_and_the_model_as_a_picture() {
    let server = chat_server(|body| match body["messages"].as_array().unwrap().len() {
        2 => calls(&[("snap", "{}")]),
        _ => says("ok"),
    });
    let app = app_on(&server).await;
    app.add(camera()).await;
    send(&app, "Go").await.unwrap();
    let (json, stored) = (r#"{"photo":"[image]","n":1}"#, app.conversation("c1").messages(0).await);
    assert_eq!(stored.unwrap()[2].parts, [MessagePart::Json { json: json.into() }, picture()]);
    let asked = server.completions().pop().unwrap();
    assert_eq!(asked["messages"][3]["content"], json);
    let url = format!("data:image/png;base64,{PNG_BASE64}");
    assert_eq!(asked["messages"][4]["content"][1]["image_url"]["url"], url);
}

#[tokio::test]
async fn each_provider_gets_results_in_its_shape_with_failures_marked() {
    let app = allowing().await;
    app.add(camera()).await;
    let results = [call(&app, "snap").await, call(&app, "fail").await];
    let [text, failure] = [0, 1].map(|n| results[n].content.as_str());
    let parsed = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    let messages = |format: ToolFormat| parsed(&format.result_messages(&results));
    let url = format!("data:image/png;base64,{PNG_BASE64}");

    let chat = messages(ToolFormat::OpenAi);
    assert_eq!(chat[1], json!({ "role": "tool", "tool_call_id": "id_fail", "content": failure }));
    assert_eq!(chat[2]["content"][1]["image_url"]["url"], url);
    let output = json!([{ "type": "input_text", "text": text }, { "type": "input_image", "image_url": url }]);
    assert_eq!(
        messages(ToolFormat::OpenAiResponses),
        json!([
            { "type": "function_call_output", "call_id": "id_snap", "output": output },
            { "type": "function_call_output", "call_id": "id_fail", "output": failure },
        ])
    );
    let blocks = &messages(ToolFormat::Anthropic)[0]["content"];
    assert_eq!([&blocks[0]["is_error"], &blocks[1]["is_error"]], [false, true]);
    assert_eq!(blocks[0]["tool_use_id"], "id_snap");
    assert_eq!(blocks[0]["content"][1]["source"]["data"], PNG_BASE64);
    assert_eq!(
        messages(ToolFormat::Gemini)[0]["parts"],
        json!([
            { "functionResponse": { "id": "id_snap", "name": "snap", "response": { "output": parsed(text) } } },
            { "functionResponse": { "id": "id_fail", "name": "fail", "response": { "error": parsed(failure) } } },
            { "inlineData": { "mimeType": "image/png", "data": PNG_BASE64 } },
        ])
    );

    let (chat, limits) = (app.conversation("c1"), ContextLimits::default());
    let tools = parsed(&chat.tools(ToolFormat::OpenAiResponses, &limits).await.unwrap());
    assert_eq!([&tools[0]["type"], &tools[0]["name"]], ["function", "snap"]);
    assert_eq!(tools[0]["strict"], false);
}

#[cfg(feature = "hana")]
#[tokio::test]
async fn content_blocks_become_parts_and_a_plain_failure_is_marked() {
    let blocks = json!([
        { "type": "text", "text": "Here" },
        { "type": "image", "data": PNG_BASE64, "mimeType": "image/png" },
        { "type": "audio", "data": "AAAA", "mimeType": "audio/wav" },
        { "type": "resource_link", "uri": "https://a.test/x" },
        { "type": "image", "data": "not Base64!" },
    ]);
    let app = allowing().await;
    let body = format!("return {{ content: {blocks}, isError: true }};");
    app.add(crate::support::hana("p").tool("show", &body)).await;
    let result = call(&app, "p_show").await;
    let text = "Here\n[image]\n[audio]\n[resource: https://a.test/x]\n[image]";
    assert_eq!((&*result.content, &result.parts[1], result.parts.len()), (text, &picture(), 4));
    assert!(ToolFormat::OpenAi.result_messages(&[result]).contains("\"Error: Here"));
}

#[cfg(feature = "mcp")]
#[tokio::test]
async fn a_servers_text_structured_part_and_reason_reach_the_model_once_and_unquoted() {
    use crate::support::server::{Server, response};

    // Its one tool answers with its arguments, in ASCII as a Python server would.
    let server = Server::start(|request| {
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let result = match message["method"].as_str() {
            Some("initialize") => json!({ "protocolVersion": "2025-06-18" }),
            Some("tools/list") => json!({ "tools": [{ "name": "t" }] }),
            Some("tools/call") => message["params"]["arguments"].clone(),
            _ => return response(202, &[], ""),
        };
        let answer = json!({ "id": message["id"], "result": result }).to_string();
        response(200, &[], answer.replace('🍊', r"\ud83c\udf4a"))
    });
    let app = allowing().await;
    app.mcp_server("s").connect(&server.url("/"), Vec::new()).await.unwrap();
    let failure = |fields: &str| format!(r#"{{"success":false,"error":{fields}}}"#);
    for (text, structured, is_error, expected) in [
        ("a \"🍊\"", Value::Null, false, "a \"🍊\"".to_owned()),
        ("Teapot", json!({ "n": 2 }), false, "Teapot\n{\"n\":2}".into()),
        ("{ \"n\": 2 }", json!({ "n": 2 }), false, "{\"n\":2}".into()),
        ("Teapot", json!({ "result": "Teapot" }), false, "Teapot".into()),
        (
            "Full",
            json!({ "n": 2 }),
            true,
            failure(r#""Full","code":"plugin_error","details":{"n":2}"#),
        ),
        ("{\"n\":2}", Value::Null, true, failure(r#"{"n":2},"code":"plugin_error""#)),
    ] {
        let content = json!([{ "type": "text", "text": text }]);
        let answer =
            json!({ "content": content, "structuredContent": structured, "isError": is_error });
        let (chat, limits) = (app.conversation("c1"), ContextLimits::default());
        let result = chat.call("s_t", &answer.to_string(), &limits).await.unwrap();
        assert_eq!((result.content, result.error_code.is_some()), (expected, is_error));
    }
    app.set_permission_mode(PermissionMode::ReadOnly);
    assert!(call(&app, "s_t").await.content.contains(r#""error":"s: tool t: "#));
}

#[cfg(feature = "mcp")]
#[tokio::test]
async fn a_servers_progress_and_answer_arrive_while_its_stream_stays_open() {
    use crate::support::server::{Server, response};

    let server = Server::start(|request| {
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let answer = |result| json!({ "id": message["id"], "result": result }).to_string();
        let result = match message["method"].as_str() {
            Some("initialize") => json!({ "protocolVersion": "2025-06-18" }),
            Some("tools/list") => json!({ "tools": [{ "name": "t" }] }),
            Some("tools/call") => {
                let token = &message["params"]["_meta"]["progressToken"];
                let params = json!({ "progressToken": token, "progress": 1, "total": 4 });
                let progress = json!({ "method": "notifications/progress", "params": params });
                let answer = answer(json!({ "content": [{ "type": "text", "text": "ok" }] }));
                let head = "HTTP/1.1 200 X\r\nContent-Type: text/event-stream\r\n\r\n";
                return format!("{head}data: {progress}\n\ndata: {answer}\n\n").into();
            }
            _ => return response(202, &[], ""),
        };
        response(200, &[], answer(result))
    });
    let (app, url) = (allowing().await, server.url("/"));
    app.mcp_server("s").connect(&url, Vec::new()).await.unwrap();
    let (sender, heard) = std::sync::mpsc::channel();
    let mut options = ToolCallOptions::default();
    options.progress = Some(std::sync::Arc::new(move |it| sender.send(it).unwrap()));
    let result = app.conversation("c1").call_with("s_t", "{}", options).await;
    assert_eq!(result.unwrap().content, "ok");
    assert_eq!(heard.try_recv().unwrap().fraction, Some(0.25));
}

#[tokio::test]
async fn an_imported_results_picture_does_not_reach_the_model_as_text() {
    let server = chat_server(|_| says("ok"));
    let app = app_on(&server).await;
    let history = json!([
        { "role": "user", "content": "Draw" },
        calls(&[("draw", "")]),
        { "role": "tool", "tool_call_id": "call_0", "content": format!("Here: {PNG_BASE64}") },
        says("Done"),
    ]);
    let (chat, history) = (app.conversation("c1"), history.to_string());
    let history = carpel::ModelMessage::from_openai_json(&history).unwrap();
    chat.import_messages(history).await.unwrap();
    send(&app, "Again").await.unwrap();
    assert_eq!(server.completions()[0]["messages"][2]["content"], "Here: [image]");
    assert_eq!(chat.messages(0).await.unwrap()[1].tool_calls[0].arguments_json, "{}");
}

#[tokio::test]
async fn a_scripts_references_tuples_and_root_union_reach_the_model() {
    let parameters = json!({
        "$defs": { "unit": { "enum": ["km", "mi"] } },
        "properties": {
            "unit": { "$ref": "#/$defs/unit" },
            "at": { "type": "array", "items": [{ "type": "number" }, { "type": "number" }] },
        },
        "anyOf": [{ "required": ["at"] }, { "properties": { "city": { "type": "string" } } }],
    });
    let tools = json!([{ "name": "go", "description": "Go", "parameters": parameters }]);
    let app = allowing().await;
    app.add(script("exports.go = () => 1").with("tools", tools)).await;
    let map = json!({ "additionalProperties": { "type": "integer" } }).to_string();
    let handler = crate::support::fakes::Handler::always(Vec::new());
    app.add_tool(carpel::AppTool::new("tally", "Count", map), handler).unwrap();
    let (chat, limits) = (app.conversation("c1"), ContextLimits::default());
    let listed = chat.tools(ToolFormat::Gemini, &limits).await.unwrap();
    let listed: Vec<Value> = serde_json::from_str(&listed).unwrap();
    let named = |name: &str| listed.iter().find(|it| it["name"] == name).unwrap();
    let properties = &named("go")["parameters"]["properties"];
    assert_eq!(properties["unit"]["enum"], json!(["km", "mi"]));
    assert!(properties["at"]["items"].is_object() && properties["city"].is_object());
    assert!(named("tally")["description"].as_str().unwrap().contains("integer"));
}
