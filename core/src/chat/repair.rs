//! Mends a history that is in a shape that providers refuse, as a cancelled turn, a careless model
//! or an import can leave it. The same history is always mended the same way, for the model's cache.

use std::collections::HashSet;

use crate::error::error;
use crate::hosts::{ModelMessage, ModelRole};
use crate::json_text::JsonText;
use crate::parts::MessagePart;
use crate::sandbox::decoded_arguments;
use crate::tools::new_call_id;

const NO_ANSWER: &str = "(This turn ended without an answer.)";
const NO_NAME: &str = "unnamed_tool";
const LONGEST_NAME: usize = 64;
/// OpenAI refuses a longer id.
const LONGEST_ID: usize = 40;

pub(super) fn repaired(messages: impl Iterator<Item = ModelMessage>) -> Vec<ModelMessage> {
    with_alternating_roles(with_every_call_answered(messages))
}

/// Many chat templates insist that the roles alternate, and many APIs refuse an empty message.
fn with_alternating_roles(messages: Vec<ModelMessage>) -> Vec<ModelMessage> {
    let is_said = |part: &MessagePart| match part {
        MessagePart::ToolCall { .. } | MessagePart::Image { .. } => true,
        part => part.as_text().is_some_and(|text| !text.trim().is_empty()),
    };
    let is_kept = |it: &ModelMessage| it.role == ModelRole::Tool || it.parts.iter().any(is_said);
    let mut repaired: Vec<ModelMessage> = Vec::new();
    for message in messages.into_iter().filter(is_kept) {
        match (repaired.last_mut(), message.role) {
            (Some(last), ModelRole::Assistant) if last.role == ModelRole::Assistant => {
                last.parts.extend(message.parts);
            }
            (Some(last), ModelRole::User)
                if matches!(last.role, ModelRole::User | ModelRole::Tool) =>
            {
                let filler = ModelMessage::of_text(ModelRole::Assistant, NO_ANSWER);
                repaired.extend([filler, message]);
            }
            _ => repaired.push(message),
        }
    }
    repaired
}

/// Each call gets an id of its own and exactly one result, in the calls' order.
fn with_every_call_answered(messages: impl Iterator<Item = ModelMessage>) -> Vec<ModelMessage> {
    let (mut messages, mut repaired) = (messages.peekable(), Vec::new());
    let (mut ids, mut random) = (HashSet::new(), fastrand::Rng::with_seed(0));
    while let Some(mut message) = messages.next() {
        let mut results = Vec::new();
        while let Some(result) = messages.next_if(|next| next.role == ModelRole::Tool) {
            results.push(result);
        }
        if message.role != ModelRole::Assistant {
            message.parts.retain(|part| !part.is_tool_call());
        }
        let mut answers = Vec::new();
        for part in &mut message.parts {
            let MessagePart::ToolCall { id, name, arguments_json } = part else {
                continue;
            };
            let place = results.iter().position(|it| it.tool_call_id.as_ref() == Some(id));
            let mut answer = place.map_or_else(interrupted, |place| results.remove(place));
            while !(1..=LONGEST_ID).contains(&id.len()) || !ids.insert(id.clone()) {
                *id = new_call_id(&mut random);
            }
            (*name, *arguments_json) = (legal_name(name), as_object(arguments_json));
            answer.tool_call_id = Some(id.clone());
            answers.push(answer);
        }
        repaired.push(message);
        repaired.extend(answers);
    }
    repaired
}

fn interrupted() -> ModelMessage {
    let failure = error!(Interrupted, "the turn ended first; the tool may have run");
    ModelMessage {
        is_error: true,
        ..ModelMessage::of_text(ModelRole::Tool, failure.to_tool_json())
    }
}

fn legal_name(name: &str) -> String {
    let legal = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
    match name.trim() {
        "" => NO_NAME.to_owned(),
        name => name.chars().map(legal).take(LONGEST_NAME).collect(),
    }
}

/// Makes arguments a JSON object, since servers parse a history's. The result says what was wrong.
pub(super) fn as_object(arguments: &str) -> String {
    let arguments = decoded_arguments(arguments);
    match JsonText::strict(&arguments).is_some_and(JsonText::is_object) {
        true => arguments.into_owned(),
        false => "{}".to_owned(),
    }
}
