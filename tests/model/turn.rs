//! A short turn with a real model of 135M parameters, which is too small to call a tool unaided.
//!
//! The history shows it calls that name a parameter wrongly. Left alone it copies the mistake, so a
//! stored note shows that the server enforced Carpel's grammar.
#![cfg(test)]

use carpel::{
    Carpel, ChatOptions, InstallOptions, MessagePart, ModelEndpoint, ModelMessage, ModelOptions,
    ModelRole, Options, PermissionMode, TurnEvent,
};
use serde_json::{Value, json};

const NOTES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../plugins/notes");

fn example(thing: &str) -> [ModelMessage; 4] {
    let said = |role, text: String| ModelMessage::new(role, vec![MessagePart::Text { text }]);
    let call = MessagePart::ToolCall {
        id: thing.into(),
        name: "notes_add".into(),
        arguments_json: format!(r#"{{"heading": "Buy {thing}"}}"#),
    };
    let mut result = said(ModelRole::Tool, "ok".into());
    result.tool_call_id = Some(thing.into());
    [
        said(ModelRole::User, format!("Make a note to buy {thing}")),
        ModelMessage::new(ModelRole::Assistant, vec![call]),
        result,
        said(ModelRole::Assistant, "Done.".into()),
    ]
}

/// Gives the arguments of the turn's first call, and the notes that are stored after that call.
async fn make_a_note(mut body: Value) -> (Value, Value) {
    let server = std::env::var("LLAMA_SERVER_URL").expect("run scripts/test model");
    let folder = tempfile::tempdir().unwrap();
    let carpel = Carpel::open(folder.path(), Options::default()).await.unwrap();
    let offer = carpel.inspect(NOTES).await.unwrap();
    let installed = carpel.install(&offer, InstallOptions::default()).await;
    let notes = carpel.plugin(installed.unwrap().package.id);
    let chat = carpel.conversation("shopping");
    let history = ["milk", "bread", "rice"].map(example).concat();
    chat.import_messages(history).await.unwrap();

    // The server drops native tools for this model, and reads no call from its text. With the
    // default `ToolCallMode::Auto`, any call thus shows that Carpel has learnt this of the server.
    let mut model = ModelOptions::default();
    model.max_output_tokens = Some(96);
    // A cached prompt can give slightly different logits.
    body["cache_prompt"] = false.into();
    model.body_json = Some(body.to_string());
    carpel.set_model_options(model);
    carpel.set_permission_mode(PermissionMode::Allow);
    carpel.set_chat_endpoint(Some(ModelEndpoint::new("", format!("{server}/v1"), "")));
    let mut options = ChatOptions::default();
    options.temperature = Some(0.0);
    let turn = chat.stream("Make a note to buy clementines", Vec::new(), &options);
    let mut arguments = Value::Null;
    loop {
        match turn.next().await.unwrap().unwrap() {
            TurnEvent::CallStarted(call) => {
                assert_eq!(call.name, "notes_add");
                arguments = serde_json::from_str(&call.arguments_json).unwrap();
            }
            TurnEvent::CallEnded(_) => break,
            TurnEvent::Finished { answer, .. } => panic!("the model called nothing: {answer}"),
            _ => {}
        }
    }
    turn.cancel();
    let list = notes.call("notes_list", "{}").await.unwrap();
    carpel.close().await.unwrap();
    let mut list: Value = serde_json::from_str(&list).unwrap();
    (arguments, list["notes"].take())
}

#[tokio::test]
#[ignore = "needs the server that scripts/test model starts"]
async fn the_grammar_makes_a_small_model_store_a_note() {
    let (arguments, notes) = make_a_note(json!({})).await;
    let title = notes[0]["title"].as_str().unwrap_or_default();
    assert!(title.to_lowercase().contains("clementines"), "{arguments} stored {notes}");
}

#[tokio::test]
#[ignore = "needs the server that scripts/test model starts"]
async fn without_a_working_grammar_it_copies_the_mistake() {
    // The server ignores a grammar that it cannot parse.
    for grammar in [Value::Null, "root ::= missing".into()] {
        let (arguments, notes) = make_a_note(json!({ "grammar": grammar })).await;
        assert!(arguments["heading"].is_string(), "{arguments}");
        assert_eq!(notes, json!([]));
    }
}
