//! Counting tokens, and the budget that a context leaves for a request.

use std::sync::Arc;
use std::time::Duration;

use crate::executor;
use crate::hosts::{self, ModelMessage, ModelRequest, ModelTool, TokenCounter};
use crate::parts::MessagePart;

/// Models spend from 64 to about 1,500 tokens on a picture.
pub(super) const IMAGE: u64 = 1000;
/// A chat template's markers around a message, a call or a tool.
const WRAPPER: u64 = 8;
/// What a chat template says before a list of tools.
const TOOL_PREAMBLE: u64 = 100;
const MOST_FOR_REPLY: u64 = 8192;
const TIME_TO_COUNT: Duration = Duration::from_secs(10);

/// How much of a context a request may fill.
#[derive(Clone, Copy)]
pub(super) struct TokenBudget {
    pub context: u64,
    /// A request is trimmed to this, which leaves the usual room for the reply.
    pub usual: u64,
    /// A request that cannot be trimmed is refused only beyond this.
    pub utmost: u64,
}

impl TokenBudget {
    pub(super) fn new(context_tokens: u32, max_output_tokens: Option<u32>) -> Self {
        let context = u64::from(context_tokens);
        let for_reply = max_output_tokens.map_or((context / 4).min(MOST_FOR_REPLY), u64::from);
        let for_reply = for_reply.min(context / 2);
        Self { context, usual: context - for_reply, utmost: context - for_reply.min(context / 16) }
    }
}

/// Estimates tokens. It errs on the high side for small models' tokenizers, which split digits and
/// spend more than a token on a Chinese character.
#[derive(Default)]
struct Estimator {
    /// The cost so far, in twelfths of a token.
    cost: u64,
    previous: char,
    word_length: u32,
}

impl Estimator {
    fn add(&mut self, letter: char) {
        let goes_on = letter.is_ascii_lowercase() && self.previous.is_ascii_alphabetic();
        self.word_length = if goes_on { self.word_length + 1 } else { 0 };
        self.cost += match letter {
            _ if goes_on && self.word_length < 4 => 0,
            _ if goes_on => 4,
            ' ' if self.previous != ' ' => 0,
            ' ' => 4,
            // A space joins the word after it, but not a number.
            '0'..='9' if self.previous == ' ' => 24,
            _ if letter.is_ascii_punctuation() && self.previous.is_ascii_punctuation() => 8,
            _ => [12, 12, 20, 36][letter.len_utf8() - 1],
        };
        self.previous = letter;
    }

    fn tokens(&self) -> u64 {
        self.cost.div_ceil(12)
    }
}

pub(super) fn of_text(text: &str) -> u64 {
    let mut estimator = Estimator::default();
    text.chars().for_each(|letter| estimator.add(letter));
    estimator.tokens()
}

/// The number of characters at the start of a text that `most` tokens hold.
pub(super) fn chars_within(text: &str, most: u64) -> u32 {
    let mut estimator = Estimator::default();
    let fitting = text.chars().take_while(|letter| {
        estimator.add(*letter);
        estimator.tokens() <= most
    });
    fitting.count().try_into().unwrap_or(u32::MAX)
}

pub(super) fn of_message(message: &ModelMessage) -> u64 {
    let (mut texts, mut extra) = (Vec::new(), 0);
    gather(message, &mut texts, &mut extra);
    texts.into_iter().map(of_text).sum::<u64>() + extra
}

pub(super) fn of_tool(tool: &ModelTool) -> u64 {
    texts_of_tool(tool).into_iter().map(of_text).sum::<u64>() + 2 * WRAPPER
}

fn texts_of_tool(tool: &ModelTool) -> [&str; 3] {
    [&tool.name, &tool.description, &tool.parameters_json]
}

/// Adds a message's texts, and the tokens that it takes besides.
fn gather<'a>(message: &'a ModelMessage, texts: &mut Vec<&'a str>, extra: &mut u64) {
    *extra += WRAPPER;
    for part in &message.parts {
        match part {
            MessagePart::Image { .. } => *extra += IMAGE,
            MessagePart::Reasoning { text } => texts.push(text),
            MessagePart::ToolCall { id, name, arguments_json } => {
                texts.extend([id, name, arguments_json].map(String::as_str));
                *extra += 2 * WRAPPER;
            }
            part => texts.extend(part.as_text()),
        }
    }
}

/// Counts with the tokenizer, unless there is none, it fails, or the request is far too long.
pub(super) async fn of_request(
    request: &ModelRequest,
    tokenizer: Option<&Arc<dyn TokenCounter>>,
    budget: TokenBudget,
) -> u64 {
    let (mut texts, mut extra) = (Vec::new(), WRAPPER);
    for message in &request.messages {
        gather(message, &mut texts, &mut extra);
    }
    if let Some(prompt) = &request.prompt {
        texts = vec![prompt];
    }
    if !request.tools.is_empty() {
        texts.extend(request.tools.iter().flat_map(texts_of_tool));
        extra += TOOL_PREAMBLE + 2 * WRAPPER * request.tools.len() as u64;
    }
    let estimate: u64 = texts.iter().copied().map(of_text).sum();
    let Some(tokenizer) = tokenizer.filter(|_| estimate < 8 * budget.context) else {
        return estimate + extra;
    };
    let (tokenizer, text) = (Arc::clone(tokenizer), texts.join("\n"));
    let count = hosts::run("tokenizer", async move { tokenizer.count_tokens(text).await });
    match executor::within(TIME_TO_COUNT, count).await {
        Ok(Some(Ok(counted))) => u64::from(counted) + extra,
        failure => {
            log::warn!("Tokens are estimated, since they could not be counted: {failure:?}");
            estimate + extra
        }
    }
}
