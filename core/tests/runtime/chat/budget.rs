//! Every request fits the model's context, and loses as little as it can.

use std::sync::Arc;

use carpel::{ContextTrim, MessagePart, ModelOptions, ModelRequest, ModelRole, TurnEvent};
use serde_json::json;

use super::{app_on, send, stream, texts};
use crate::support::model::{calls, chat_server, says};
use crate::support::own_model::{ByteCounter, OwnModel};
use crate::support::{App, Source, assert_refused, script};

const CONTEXT: usize = 4000;

fn reader() -> Source {
    script("exports.read = ({ size }) => 'word '.repeat(size / 5);")
}

/// Calls `read` once for each number in the user's message, one step after another.
fn model(is_native: bool) -> Arc<OwnModel> {
    OwnModel::new(
        |info| {
            info.calls_tools = is_native;
            info.context_tokens = Some(CONTEXT as u32);
            info.token_counter = Some(Arc::new(ByteCounter));
        },
        |request, output| {
            let is_users = |text: &String| text.starts_with("Turn");
            let mut newest_first = request.messages.iter().rev().map(|it| it.text());
            let steps = newest_first.clone().position(|it| is_users(&it)).unwrap() / 2;
            let message = newest_first.find(is_users).unwrap();
            match message.split_whitespace().filter_map(|it| it.parse::<u32>().ok()).nth(steps) {
                Some(size) => output.tool_call("", "read", &json!({ "size": size }).to_string()),
                None => output.text("ok"),
            };
            Ok(())
        },
    )
}

fn bytes(request: &ModelRequest) -> usize {
    let parts = request.messages.iter().flat_map(|message| &message.parts);
    let of_parts = parts.map(|part| match part {
        MessagePart::Text { text } | MessagePart::Json { json: text } => text.len(),
        MessagePart::ToolCall { arguments_json, .. } => arguments_json.len(),
        _ => 0,
    });
    let tools = request.tools.iter();
    let of_tools = tools.map(|tool| tool.description.len() + tool.parameters_json.len());
    of_parts.chain(of_tools).sum()
}

async fn trim_of(app: &App, text: &str) -> ContextTrim {
    let (events, answer) = stream(app, text).await;
    assert_eq!(answer.unwrap(), "ok");
    let mut trims = events.into_iter().filter_map(|event| match event {
        TurnEvent::Trimmed(trim) => Some(trim),
        _ => None,
    });
    trims.next_back().unwrap_or_default()
}

#[tokio::test]
async fn huge_results_are_shortened_within_their_turn_and_erase_no_other() {
    for is_native in [true, false] {
        let model = model(is_native);
        let app = model.app().await;
        app.add(reader()).await;
        assert_eq!(trim_of(&app, "Turn: I am Ada").await, ContextTrim::default());
        let trim = trim_of(&app, "Turn: 120000 50 120000").await;
        assert_eq!((trim.shortened_results, trim.dropped_turns), (2, 0));
        let last = model.last().messages.pop().unwrap().text();
        assert!(last.contains("[cut from 120002 characters]") && last.len() > 400, "{last}");

        assert_eq!(trim_of(&app, "Turn: who am I?").await.dropped_turns, 0);
        assert!(model.last().messages[1].text().starts_with("Turn: I am Ada"));
        assert!(texts(&app).await.iter().any(|text| text.len() == 120_002));
    }
}

#[tokio::test]
async fn every_request_fits_and_most_begin_as_the_last_one_did() {
    for is_native in [true, false] {
        let (model, mut random) = (model(is_native), fastrand::Rng::with_seed(3));
        let app = model.app().await;
        app.add(reader()).await;
        let (mut dropped, mut has_shortened_alone) = (0, false);
        for _ in 0..30 {
            let size = [0, 0, 100, 900, 20_000][random.usize(..5)];
            let text = format!("Turn: {} {size}", "长".repeat(random.usize(..30)));
            let trim = trim_of(&app, text.trim_end_matches(" 0")).await;
            has_shortened_alone |= dropped == 0 && trim.shortened_results > 0;
            assert!(trim.dropped_turns >= dropped);
            dropped = trim.dropped_turns;
        }
        assert!(has_shortened_alone && dropped > 10, "{dropped}");
        let requests = model.requests();
        for request in &requests {
            assert!(bytes(request) + request.max_tokens.unwrap() as usize <= CONTEXT);
            assert!(request.max_tokens >= Some(CONTEXT as u32 / 4));
            assert_eq!(request.messages[0], requests[0].messages[0]);
            assert_eq!(request.messages[1].role, ModelRole::User);
        }
        let moves = requests.windows(2).filter(|it| it[0].messages[1] != it[1].messages[1]);
        assert!(moves.count() < requests.len() / 4);
    }
}

#[tokio::test]
async fn a_message_that_cannot_fit_is_refused_before_it_is_stored() {
    let model = model(true);
    let app = model.app().await;
    trim_of(&app, "Turn: one").await;
    // The estimate would let the first through; the model's own count does not.
    for words in [900, 90_000] {
        let long = format!("Turn: {}", "word ".repeat(words));
        assert_refused(send(&app, &long).await, "limit_exceeded", "context of 4000");
    }
    assert_eq!(texts(&app).await, ["Turn: one", "ok"]);
}

#[tokio::test]
async fn a_message_that_fits_only_without_the_instructions_erases_no_turn() {
    let server = chat_server(|_| says("ok"));
    let (app, mut options) = (app_on(&server).await, carpel::ChatOptions::default());
    let mut model = ModelOptions::default();
    model.context_tokens = Some(1000);
    app.set_model_options(model);
    options.system_prompt = Some("1 ".repeat(150));
    let chat = app.conversation("c1");
    chat.send("I am Ada", &options).await.unwrap();
    for words in (100..1500).step_by(50) {
        if let Err(failure) = chat.send(&"1 ".repeat(words), &options).await {
            assert!(failure.reason().contains("the request has"), "{failure}");
            break;
        }
        let messages = chat.messages(0).await.unwrap();
        chat.truncate(messages[2].sequence).await.unwrap();
    }
    assert_eq!(chat.messages(0).await.unwrap().len(), 3);
    chat.send("Who am I?", &options).await.unwrap();
    let asked = server.completions().pop().unwrap();
    assert!(asked.to_string().contains("I am Ada"));
}

#[tokio::test]
async fn the_apps_budget_holds_by_the_estimate_and_a_larger_one_brings_turns_back() {
    let server = chat_server(|_| says("ok"));
    let (app, mut options) = (app_on(&server).await, ModelOptions::default());
    options.context_tokens = Some(500);
    app.set_model_options(options);
    for text in ["word ", "橘子", "12345 ", "xxxxxxxx"].repeat(3) {
        send(&app, &text.repeat(40)).await.unwrap();
        let asked = server.completions().pop().unwrap()["messages"].to_string();
        assert!(asked.len() / 3 < 500, "{}", asked.len());
    }
    app.set_model_options(ModelOptions::default());
    assert_eq!(trim_of(&app, "All?").await, ContextTrim::default());
    assert_eq!(server.completions().pop().unwrap()["messages"].as_array().unwrap().len(), 25);
}

#[tokio::test]
async fn without_a_known_context_one_huge_result_does_not_erase_the_conversation() {
    let server = chat_server(|body| match body["messages"].as_array().unwrap().last() {
        Some(last) if last["content"] == "Read" => calls(&[("read", r#"{"size":120000}"#)]),
        _ => says("ok"),
    });
    let app = app_on(&server).await;
    app.add(reader()).await;
    for text in ["I am Ada", "Read"] {
        assert_eq!(trim_of(&app, text).await, ContextTrim::default());
    }
    let trim = trim_of(&app, "Who am I?").await;
    assert_eq!((trim.shortened_results, trim.dropped_turns), (1, 0));
    let asked = server.completions().pop().unwrap();
    assert!(asked["messages"][1]["content"] == "I am Ada" && asked.to_string().len() < 3000);
}

#[cfg(feature = "hana")]
#[tokio::test]
async fn what_an_extension_adds_counts_too() {
    let model = model(true);
    let app = model.app().await;
    let extension = "export default (pi) => pi.on('context', ({ messages }) => ({
        messages: [{ role: 'system', content: 'fact '.repeat(300) }, ...messages] }));";
    let source = crate::support::hana("p").with("trust", "full-access");
    app.add(source.file("extensions/facts.js", extension)).await;
    for _ in 0..8 {
        trim_of(&app, &format!("Turn: {}", "word ".repeat(80))).await;
        assert!(model.last().messages[0].text().starts_with("fact"));
        assert!(bytes(&model.last()) <= CONTEXT * 3 / 4);
    }
}

#[tokio::test]
async fn long_reasoning_is_shortened_and_erases_no_turn() {
    for context_tokens in [None, Some(4096)] {
        let model = OwnModel::new(
            |info| (info.calls_tools, info.context_tokens) = (true, context_tokens),
            |_, output| {
                _ = output.reasoning(&"hm ".repeat(40_000)) && output.text("ok");
                Ok(())
            },
        );
        let app = model.app().await;
        for text in ["I am Ada", "Think", "Who am I?"] {
            assert_eq!(trim_of(&app, text).await.dropped_turns, 0);
        }
        let messages = model.last().messages;
        assert_eq!((messages.len(), &*messages[0].text()), (5, "I am Ada"));
        assert!(
            matches!(&messages[1].parts[0], MessagePart::Reasoning { text } if text.len() < 200)
        );
    }
}
