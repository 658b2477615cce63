//! Tools for a model that cannot call any natively: they go into its prompt, it decodes under a
//! constraint if it can, and its calls are read from its text.

mod grammar;
mod parser;
mod prompt;

use std::sync::Arc;

use parking_lot::Mutex;

use super::message::calls_in;
use super::paragraphs;
use super::reasoning::ReasoningSplitter;
use super::requester::Step;
use crate::hosts::{ModelInfo, ModelMessage, ModelRequest, ModelRole, ModelTool};
use crate::parts::MessagePart;
use crate::tools::result_messages::marked_text;
use crate::tools::{ChatToolCall, ToolResult};

pub(super) use parser::CallReader;

/// At llama.cpp's usual 0.8, a small model often says that it has done what it should have called for.
const CALLING_TEMPERATURE: f64 = 0.2;

/// A conversation's tools, for an app's own loop around a model that only writes text.
#[derive(Clone, Debug)]
pub struct TextTools {
    tools: Vec<ModelTool>,
    plugins_prompt: String,
    /// The results that name a tool, and so may spell out a call.
    results: Arc<Mutex<Vec<String>>>,
}

/// A model's text, with its reasoning and its calls taken out.
#[derive(Clone, Debug, Eq, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[non_exhaustive]
pub struct TextReply {
    /// The words for the user.
    pub text: String,
    /// The text of a leading `<think>` block.
    pub reasoning: String,
    /// The calls to make, each with a new id.
    pub calls: Vec<ChatToolCall>,
    /// A nudge, if the model wrote only that it needs no tool. Send it as the user's next message,
    /// with no constraint, to get an answer in words.
    pub follow_up: Option<String>,
}

impl TextTools {
    pub(crate) fn new(tools: Vec<ModelTool>, plugins_prompt: String) -> Self {
        Self { tools, plugins_prompt, results: Arc::default() }
    }

    /// The text to add to the system prompt: the plugins' instructions, the tools, and how to call
    /// them. Set `for_json_schema` if the model decodes under [`json_schema`](Self::json_schema).
    pub fn prompt(&self, for_json_schema: bool) -> String {
        with_tools(&self.plugins_prompt, &self.tools, for_json_schema)
    }

    /// A GBNF grammar that admits words, and well-formed calls of these tools.
    pub fn grammar(&self) -> String {
        grammar::gbnf(&self.tools)
    }

    /// A JSON Schema that admits what the grammar does, for an engine that takes no grammar.
    pub fn json_schema(&self) -> String {
        grammar::json_schema(&self.tools).to_string()
    }

    /// A user's message as the model should see it, with a reminder that it need not call a tool.
    pub fn user_message(&self, text: &str) -> String {
        let reminder = if self.tools.is_empty() { "" } else { prompt::AFTER_REQUEST };
        paragraphs([text, reminder])
    }

    /// Reads the model's whole reply. Give it nothing but what the model wrote. A call that only
    /// repeats a result that went through [`result_message`](Self::result_message) stays text.
    pub fn read(&self, reply: &str) -> TextReply {
        let split = ReasoningSplitter::split(reply);
        let mut read = read(&self.tools, &split.answer);
        if self.results.lock().iter().any(|it| spells_out(it, &read.calls)) {
            (read.text, read.calls) = (split.answer, Vec::new());
        }
        let calls = read.calls.iter().map(|(name, json)| ChatToolCall::new(None, name, json));
        let has_declined = read.declined && read.text.trim().is_empty();
        TextReply {
            calls: calls.collect(),
            text: read.text,
            reasoning: split.reasoning.trim().to_owned(),
            follow_up: has_declined.then(|| prompt::ANSWER_IN_WORDS.to_owned()),
        }
    }

    /// The results of one reply's calls, as the text of the user's next message.
    pub fn result_message(&self, results: &[ToolResult]) -> String {
        let names_tool = |text: &&String| self.tools.iter().any(|tool| text.contains(&tool.name));
        let contents = results.iter().map(|result| &result.content);
        self.results.lock().extend(contents.filter(names_tool).cloned());
        let text =
            |it: &ToolResult| prompt::result_text(&it.tool_name, &marked_text(&it.to_message()));
        paragraphs(results.iter().map(text).chain([prompt::AFTER_RESULTS.into()]))
    }
}

fn with_tools(instructions: &str, tools: &[ModelTool], for_json_schema: bool) -> String {
    let of_tools = match (tools, for_json_schema) {
        ([], _) => String::new(),
        (_, true) => prompt::json_instructions(tools),
        (_, false) => prompt::instructions(tools),
    };
    paragraphs([instructions, &of_tools])
}

/// Takes the calls out of a whole reply.
pub(super) fn read(tools: &[ModelTool], text: &str) -> parser::ParsedReply {
    let mut reader = CallReader::new(tools);
    let start = reader.push(text);
    let mut read = reader.finish();
    read.text.insert_str(0, &start);
    read
}

/// Whether a result holds one of these calls, however it is spaced, and however often escaped.
pub(super) fn spells_out(result: &str, calls: &[(String, String)]) -> bool {
    let bare = |text: &str| {
        let mut text = text.to_owned();
        for escape in [r"\n", r"\r", r"\t"] {
            text = text.replace(escape, "");
        }
        text.retain(|letter| !letter.is_whitespace() && letter != '\\');
        text
    };
    let mut named = calls.iter().filter(|(name, _)| result.contains(name)).peekable();
    let result = named.peek().map(|_| bare(result)).unwrap_or_default();
    named.any(|(name, arguments)| {
        let arguments = bare(arguments);
        // Any JSON may hold `{}` and a tool's name, as a list of tools does.
        let is_empty_under = |key| {
            let mut values = result.split(key).skip(1);
            values.any(|value| !value.starts_with(r#"{""#))
        };
        let has_arguments = match arguments == "{}" {
            true => {
                result.contains(prompt::CALL_OPEN)
                    || is_empty_under(r#""arguments":"#)
                    || result.contains(r#""parameters":{}"#)
            }
            false => result.contains(&arguments),
        };
        has_arguments && result.contains(&format!(r#""name":"{name}""#))
    })
}

/// Moves a request's tools into its instructions, and its calls and results into its messages' text.
pub(super) fn rewrite(
    request: &mut ModelRequest,
    instructions: &mut String,
    info: &ModelInfo,
    step: Step,
) {
    let tools = std::mem::take(&mut request.tools);
    let is_json = info.takes_json_schema && !info.takes_grammar && !tools.is_empty();
    *instructions = with_tools(instructions, &tools, is_json);
    request.messages = in_text(std::mem::take(&mut request.messages), !tools.is_empty());
    request.must_answer = false;
    if tools.is_empty() {
        return;
    }
    let callable = if step == Step::CallOrAnswer { &tools[..] } else { &[] };
    if !callable.is_empty() {
        request.temperature.get_or_insert(CALLING_TEMPERATURE);
    } else if let Some(last) = request.messages.last_mut() {
        last.parts.push(MessagePart::text(prompt::ANSWER_IN_WORDS));
    }
    request.grammar = info.takes_grammar.then(|| grammar::gbnf(callable));
    request.json_schema = is_json.then(|| grammar::json_schema(callable).to_string());
}

/// Writes calls and results as text. In `messages`, each call's result must follow it in order.
fn in_text(messages: Vec<ModelMessage>, has_tools: bool) -> Vec<ModelMessage> {
    let (mut written, mut unanswered) = (Vec::<ModelMessage>::new(), Vec::new().into_iter());
    let mut follows_result = false;
    for mut message in messages {
        let is_result = message.role == ModelRole::Tool;
        match message.role {
            ModelRole::Assistant => {
                let calls = calls_in(&message.parts);
                let pairs = calls.iter().map(|it| (&*it.name, &*it.arguments_json));
                let of_calls =
                    (!calls.is_empty()).then(|| prompt::calls_text(&Vec::from_iter(pairs)));
                let text = paragraphs([message.text(), of_calls.unwrap_or_default()]);
                message.parts = vec![MessagePart::text(text)];
                unanswered = calls.into_iter();
            }
            ModelRole::Tool => {
                let name = unanswered.next().map(|call| call.name).unwrap_or_default();
                let text = prompt::result_text(&name, &marked_text(&message));
                message.parts.retain(|part| part.as_text().is_none());
                message.parts.insert(0, MessagePart::text(text));
                if has_tools && unanswered.len() == 0 {
                    message.parts.push(MessagePart::text(prompt::AFTER_RESULTS));
                }
                message = ModelMessage::new(ModelRole::User, message.parts);
            }
            ModelRole::User if has_tools => {
                message.parts.push(MessagePart::text(prompt::AFTER_REQUEST));
            }
            ModelRole::System | ModelRole::User => {}
        }
        match written.last_mut().filter(|_| is_result && follows_result) {
            Some(results) => results.parts.extend(message.parts),
            None => written.push(message),
        }
        follows_result = is_result;
    }
    written
}
