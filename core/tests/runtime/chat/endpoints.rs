//! What is learnt from a server, what is sent to it, and what is done when it refuses.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use carpel::{ChatOptions, ModelEndpoint, ModelOptions, ToolCallMode, TurnEvent};
use serde_json::{Value, json};

use super::{app_on, picture, send, stream, texts};
use crate::support::model::{calls, chat_server, completion, raw_chat_server, refusal, says};
use crate::support::server::{Server, response};
use crate::support::{App, Calls, Source, assert_refused, script};

fn echo() -> Source {
    script("exports.echo = ({ n }) => (dataStore.set('n', n), n);")
}

fn options(change: impl FnOnce(&mut ModelOptions)) -> ModelOptions {
    let mut options = ModelOptions::default();
    change(&mut options);
    options
}

fn replies(body: &Value) -> Vec<&Value> {
    let messages = body["messages"].as_array().unwrap().iter();
    messages.filter(|it| it["role"] == "assistant").collect()
}

/// Writes a call in text for a first message that tells of tools.
fn in_text(body: &Value) -> Vec<u8> {
    let is_told = body["messages"][0]["content"].as_str().unwrap().contains("<tools>");
    completion(says(match is_told && replies(body).is_empty() {
        true => r#"<tool_call>{"name": "echo", "arguments": {"n": 7}}</tool_call>"#,
        false => "ok",
    }))
}

/// Like llama.cpp's server, which is loading its model during the first requests.
fn llama(supports_tools: bool, loading: usize) -> Server {
    let count = AtomicUsize::new(0);
    Server::start(move |request| match request.path.as_str() {
        _ if count.fetch_add(1, SeqCst) < loading => response(503, &[("Retry-After", "0")], ""),
        "/props" => {
            let props = json!({
                "default_generation_settings": { "n_ctx": 2048 }, "model_alias": "small.gguf",
                "chat_template_caps": { "supports_tools": supports_tools },
            });
            response(200, &[], props.to_string())
        }
        "/tokenize" => {
            response(200, &[], json!({ "tokens": vec![0; request.body.len() / 4] }).to_string())
        }
        _ => in_text(&serde_json::from_slice(&request.body).unwrap()),
    })
}

#[tokio::test]
async fn llama_cpp_is_asked_what_its_model_can_do_and_needs_no_name() {
    for (supports_tools, loading) in [(false, 0), (false, 2), (true, 0)] {
        let server = llama(supports_tools, loading);
        let app = app_on(&server).await;
        let name = if loading > 0 { "small.gguf" } else { "" };
        app.set_chat_endpoint(Some(ModelEndpoint::new(name, server.url("/v1"), "")));
        let plugin = app.add(echo()).await;
        assert_eq!(send(&app, "Go").await.unwrap(), "ok");
        let asked = server.completions().pop().unwrap();
        assert_eq!(asked["model"], "small.gguf");
        assert_eq!(asked["tools"].is_array(), supports_tools);
        assert_eq!(asked["grammar"].is_string(), !supports_tools);
        assert_eq!(plugin.get_data("n").await.unwrap().is_some(), !supports_tools);
        let too_long = send(&app, &"word ".repeat(2000)).await;
        assert_refused(too_long, "limit_exceeded", "context of 2048");
    }
}

#[tokio::test]
async fn a_server_that_could_not_say_what_it_can_do_is_asked_again() {
    let server = llama(false, 1);
    let app = app_on(&server).await;
    app.add(echo()).await;
    for text in ["Hello", "Go"] {
        send(&app, text).await.unwrap();
    }
    assert!(server.completions()[1]["grammar"].is_string());
}

#[tokio::test]
async fn a_server_without_a_named_model_is_asked_for_its_only_one() {
    for (names, sent) in [(&["one"][..], "one"), (&["one", "two"], "default")] {
        let server = Server::start(move |request| match request.path.as_str() {
            "/v1/models" => {
                let models = Value::from_iter(names.iter().map(|id| json!({ "id": id })));
                response(200, &[], json!({ "data": models }).to_string())
            }
            "/props" => response(404, &[], ""),
            _ => completion(says("ok")),
        });
        let app = App::new().await;
        app.set_chat_endpoint(Some(ModelEndpoint::new("", server.url("/v1"), "")));
        send(&app, "Go").await.unwrap();
        assert_eq!(server.completions()[0]["model"], sent);
    }
}

#[tokio::test]
async fn a_server_that_refuses_tools_gets_them_in_text_from_then_on() {
    let server = raw_chat_server(|body| match body["tools"].is_array() {
        true => refusal(404, "No endpoints found that support tool use"),
        false => in_text(body),
    });
    let app = app_on(&server).await;
    let plugin = app.add(echo()).await;
    for _ in 0..2 {
        assert_eq!(send(&app, "Go").await.unwrap(), "ok");
    }
    assert_eq!(plugin.stored("n").await, "7");
    let probes = server.requests().len() - server.completions().len();
    assert_eq!((server.completions().len(), probes), (4, 2));

    app.set_model_options(options(|it| it.tool_calls = ToolCallMode::Native));
    assert_refused(send(&app, "Go").await, "model_failed", "support tool use");
}

#[tokio::test]
async fn what_a_strict_server_refuses_is_left_out() {
    for (field, complaint) in [
        ("stream_options", "Extra inputs are not permitted: stream_options"),
        ("image_url", "unknown variant `image_url`, expected `text`"),
        ("\"stream\"", "Your organization must be verified to stream this model"),
        ("reasoning_content", "property 'reasoning_content' is unsupported"),
    ] {
        let server = raw_chat_server(move |body| match body.to_string().contains(field) {
            true => refusal(400, complaint),
            false => completion(says("<think>hm</think>ok")),
        });
        let app = app_on(&server).await;
        let chat = app.conversation("c1");
        let turn = chat.stream("See?", vec![picture()], &ChatOptions::default());
        assert_eq!(turn.answer().await.unwrap(), "ok");
        assert_eq!(send(&app, "Again").await.unwrap(), "ok");
        assert_eq!(server.completions().len(), 3, "{field}");
    }
}

#[tokio::test]
async fn a_reasoning_model_gets_its_limit_by_the_other_name_and_no_temperature() {
    let server = raw_chat_server(|body| {
        match ["max_tokens", "temperature"].iter().find(|it| !body[it].is_null()) {
            Some(field) => refusal(400, &format!("Unsupported parameter: '{field}'")),
            None => completion(says("ok")),
        }
    });
    let app = app_on(&server).await;
    app.set_model_options(options(|it| it.max_output_tokens = Some(99)));
    let mut warm = ChatOptions::default();
    warm.temperature = Some(0.7);
    assert_eq!(app.conversation("c1").send("Go", &warm).await.unwrap(), "ok");
    assert_eq!(server.completions()[2]["max_completion_tokens"], 99);
}

#[tokio::test]
async fn one_refused_picture_does_not_switch_pictures_off() {
    for (status, complaint) in [(400, "image exceeds 5 MB"), (413, "too large")] {
        let server = raw_chat_server(move |body| match &body["messages"][0]["content"][0] {
            first if first["text"] == "Large" => refusal(status, complaint),
            _ => completion(says("ok")),
        });
        let app = app_on(&server).await;
        for text in ["Large", "Small"] {
            let turn =
                app.conversation(text).stream(text, vec![picture()], &ChatOptions::default());
            assert_eq!(turn.answer().await.unwrap(), "ok");
        }
        let with_pictures = server.completions().into_iter();
        let with_pictures = with_pictures.map(|it| it["messages"][0]["content"].is_array());
        assert_eq!(Vec::from_iter(with_pictures), [true, false, true]);
    }
}

#[tokio::test]
async fn a_request_that_cannot_shrink_fails_with_the_servers_refusal() {
    let server = raw_chat_server(|_| refusal(400, "The input token count (9) exceeds the maximum"));
    let failure = send(&app_on(&server).await, "Go").await.unwrap_err();
    assert_eq!(failure.http_status(), Some(400), "{failure}");
}

#[tokio::test]
async fn a_listed_models_size_is_its_budget() {
    let listing = json!({ "data": [{ "id": "big" }, { "id": "tiny", "max_model_len": 512 }] });
    let server = Server::start(move |request| match request.path.as_str() {
        "/v1/models" => response(200, &[], listing.to_string()),
        _ => response(404, &[], ""),
    });
    let too_long = send(&app_on(&server).await, &"word ".repeat(2000)).await;
    assert_refused(too_long, "limit_exceeded", "context of 512");
}

#[tokio::test]
async fn every_reply_goes_back_with_reasoning_and_with_sound_calls() {
    let server = chat_server(|body| {
        let mut reply = match replies(body).len() {
            0 | 2 => calls(&[("", ""), ("echo", r#""{\"n\":1}""#)]),
            _ => says("ok"),
        };
        if replies(body).is_empty() {
            reply["reasoning_content"] = "hm".into();
            reply["reasoning_details"] = json!([{ "type": "reasoning.encrypted", "data": "x" }]);
            reply["tool_calls"][1]["extra_content"] = json!({ "signature": "s" });
        }
        reply
    });
    let app = app_on(&server).await;
    app.add(echo()).await;
    for _ in 0..3 {
        assert_eq!(send(&app, "Go").await.unwrap(), "ok");
    }
    let asked = server.completions().pop().unwrap();
    let replies = replies(&asked);
    let reasoning = replies.iter().map(|reply| reply["reasoning_content"].as_str().unwrap());
    assert_eq!(Vec::from_iter(reasoning), ["hm", "", "", ""]);
    assert_eq!(replies[0]["reasoning_details"][0]["data"], "x");
    let call = &replies[0]["tool_calls"][1];
    assert_eq!(call["extra_content"]["signature"], "s");
    assert_eq!(call["function"]["arguments"], r#"{"n":1}"#);
}

#[tokio::test]
async fn a_busy_server_is_tried_again_as_it_asks_and_nothing_is_stored_twice() {
    let count = AtomicUsize::new(0);
    let server = raw_chat_server(move |_| match count.fetch_add(1, SeqCst) {
        0 => response(429, &[("Retry-After", "0.02")], ""),
        1 => response(503, &[("Retry-After", "Wed, 21 Oct 2015 07:28:00 GMT")], ""),
        2 => completion(says("ok")),
        3..6 => response(529, &[("retry-after-ms", "1")], ""),
        6 => response(429, &[("Retry-After", "3600")], ""),
        _ => refusal(401, "no key"),
    });
    let app = app_on(&server).await;
    let waits = stream(&app, "Go").await.0.into_iter().filter_map(|event| match event {
        TurnEvent::Retrying { failure, wait } => Some((failure.http_status().unwrap(), wait)),
        _ => None,
    });
    let expected = [(429, Duration::from_millis(20)), (503, Duration::ZERO)];
    assert_eq!(Vec::from_iter(waits), expected);
    assert_eq!(texts(&app).await, ["Go", "ok"]);

    for (status, requests) in [(529, 6), (429, 7), (401, 8)] {
        let failure = send(&app, "Go").await.unwrap_err();
        assert_eq!((failure.http_status(), server.completions().len()), (Some(status), requests));
    }
}

#[tokio::test]
async fn a_request_that_is_refused_as_too_long_is_made_shorter() {
    let server = raw_chat_server(|body| match body.to_string().len() {
        ..3000 => completion(says("ok")),
        _ => refusal(400, "This model's maximum context length is 700 tokens"),
    });
    let app = app_on(&server).await;
    for _ in 0..6 {
        assert_eq!(send(&app, &"word ".repeat(150)).await.unwrap(), "ok");
    }
}

#[tokio::test]
async fn extra_headers_and_fields_go_only_to_their_own_endpoint_and_into_no_error() {
    let server = chat_server(|_| says("ok"));
    let app = app_on(&server).await;
    app.set_model_options(options(|it| {
        it.headers = vec![("X-Key".into(), "a-long-secret-key".into())];
        it.body_json = Some(r#"{"top_k": 5, "stream": false, "temperature": null}"#.into());
        it.max_output_tokens = Some(50);
    }));
    let (chat, mut options) = (app.conversation("c1"), ChatOptions::default());
    options.temperature = Some(0.5);
    chat.send("Go", &options).await.unwrap();
    assert_eq!(server.requests().pop().unwrap().header("x-key"), Some("a-long-secret-key"));
    let mut asked = server.completions().pop().unwrap();
    asked.as_object_mut().unwrap().remove("messages");
    assert_eq!(asked, json!({ "model": "tiny", "top_k": 5, "stream": false, "max_tokens": 50 }));

    options.endpoint = Some(ModelEndpoint::new("other", server.url("/v1"), ""));
    chat.send("Go", &options).await.unwrap();
    assert_eq!(server.requests().pop().unwrap().header("x-key"), None);

    let server = raw_chat_server(|_| refusal(403, "a-long-secret-key is wrong"));
    app.set_chat_endpoint(Some(ModelEndpoint::new("tiny", server.url("/v1"), "")));
    assert_refused(send(&app, "Go").await, "model_failed", "403: ******** is wrong");
    app.set_model_options(self::options(|it| it.body_json = Some("[]".into())));
    assert_refused(send(&app, "Go").await, "invalid_input", "a JSON object");
}
