//! The options that choose a model and drive it.

use serde_json::{Value, json};

use crate::model::{chat_server, completion, raw_chat_server, refusal, says};
use crate::server::{Server, response};
use crate::support::Home;

const NOTE: &str = r#"<tool_call>{"name":"notes_add","arguments":{"title":"Clementines"}}"#;

fn has_the_note(home: &Home) -> bool {
    let notes = home.ok(&["call", "dev.carpel.notes", "notes_list"]);
    notes.to_string().contains("Clementines")
}

#[test]
fn a_servers_address_is_all_that_a_model_without_tools_needs_to_make_a_note() {
    let server = Server::start(|request| match request.path.as_str() {
        "/props" => {
            let caps = json!({ "supports_tools": false });
            let props = json!({ "model_alias": "smol", "chat_template_caps": caps });
            response(200, &[], props.to_string())
        }
        "/v1/chat/completions" => {
            let body: Value = serde_json::from_slice(&request.body).unwrap();
            completion(says(if body["messages"][2].is_null() { NOTE } else { "Noted" }))
        }
        _ => response(404, &[], ""),
    });
    let home = Home::with(&["plugins/notes"]);
    let mut chat = home.command(&["--model-url", &server.url("/v1"), "chat", "Note it"]);
    let ran = chat.env_remove("CARPEL_MODEL").output().unwrap();
    let rows = "→ notes_add(title: Clementines)\n✓ notes_add done\n";
    assert_eq!(String::from_utf8(ran.stderr).unwrap(), rows);
    assert_eq!(ran.stdout, b"Noted\n");
    assert!(has_the_note(&home));
    let first = &server.completions()[0];
    assert!(first["model"] == "smol" && first["tools"].is_null() && first["grammar"].is_string());

    home.ok(&["--model-url", &server.url("/v1"), "--tool-calls=native", "chat", "Again"]);
    assert!(server.completions()[2]["tools"].is_array());
}

#[test]
fn tools_go_into_the_prompt_on_request() {
    let server = chat_server(|_| says("Hello"));
    let (home, url) = (Home::with(&["plugins/notes"]), server.url("/v1"));
    let in_text = ["--tool-calls=text", "--model-takes-json-schema=true"];
    home.ok(&[&["chat", "Hi", "--model-url", &url][..], &in_text].concat());
    let sent = &server.completions()[0];
    assert!(sent["tools"].is_null() && sent["response_format"].is_object());
    assert!(sent["messages"][0].to_string().contains("notes_add"));
    home.ok(&["chat", "Hi", "--model-url", &url, "--tool-calls=native"]);
    assert!(server.completions()[1]["tools"].is_array());
}

#[test]
fn extras_and_limits_reach_the_requests_of_chat_call_ai_and_the_bus() {
    let server = chat_server(|_| says("Hello"));
    let (home, url) = (Home::with(&[]), server.url("/v1"));
    let ask = json!({ "type": "call_ai", "promptTemplate": "Hi" });
    let button = json!({ "type": "button_row", "buttons": [{ "label": "Ask", "action": "ask" }] });
    let ui = json!({ "actions": { "ask": ask }, "components": [button] });
    let page = home.plugin(&json!({ "permissions": ["ai_chat"], "ui": ui }), "");
    home.ok(&["install", &page, "--yes"]);
    let press = home.write("press.json", &json!([{ "type": "tap", "id": "button_row/1" }]));
    home.write("sampler/manifest.json", &json!({ "capabilities": ["model.sample"] }));
    let sampler = home.hana_tool(
        "sampler",
        "export const execute = (_, ctx) =>
           ctx.bus.request('model:sample-text', { messages: [{ role: 'user', content: 'Hi' }] });",
    );
    let extras = r#"{"headers":{"X-Title":"Peel"},"body":{"seed":7},"top_k":3}"#;
    let options = ["--model-url", &url, "--model-options", extras, "--max-output-tokens=50"];
    for command in
        [&["chat", "Hi"][..], &["page", "mine", "--events", &press], &["call", &sampler, "run"]]
    {
        home.ok(&[command, &options].concat());
        assert_eq!(server.requests().pop().unwrap().header("x-title"), Some("Peel"));
    }
    let fields = |sent: &Value| json!([sent["seed"], sent["top_k"], sent["max_tokens"]]);
    let sent = Vec::from_iter(server.completions().iter().map(fields));
    assert_eq!(sent, vec![json!([7, 3, 50]); 3]);

    for wrong in ["secret", r#"{"headers":"secret"}"#, r#"{"headers":{"A":["secret"]}}"#] {
        let ran = home.run(&["list", "--model-options", wrong]);
        assert!(ran.code == 1 && !ran.err.contains("secret"), "{ran:?}");
    }
}

#[test]
fn retries_are_bounded_and_the_failure_has_the_status() {
    let server = raw_chat_server(|_| refusal(503, "busy"));
    let (home, url) = (Home::with(&[]), server.url("/v1"));
    let ran = home.run(&["chat", "Hi", "--json", "--model-url", &url, "--model-retries=1"]);
    assert_eq!((ran.code, &ran.json()["httpStatus"]), (1, &json!(503)));
    assert_eq!(server.completions().len(), 2);
}

#[cfg(unix)]
#[test]
fn a_program_that_only_completes_text_calls_a_tool() {
    use std::os::unix::fs::PermissionsExt;

    let home = Home::with(&["plugins/notes"]);
    let program = home.path("model");
    let script = format!(
        "#!/bin/sh
        case $(cat) in
          *Clementines*) printf 'Noted in %s<|im_end|>More' $CARPEL_MAX_TOKENS ;;
          *notes_add*'<|im_start|>assistant') echo '{NOTE}' ;;
        esac"
    );
    std::fs::write(&program, script).unwrap();
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o700)).unwrap();
    let chat = ["chat", "Note it", "--max-output-tokens=9", "--model-program"];
    assert_eq!(home.ok(&[&chat[..], &[&program]].concat())["reply"], "Noted in 9");
    assert!(has_the_note(&home));
    assert_eq!(home.fails(&[&chat[..], &["./missing"]].concat()), "host_failed");
}
