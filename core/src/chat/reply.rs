//! Reads a model's deltas: passes on what can be shown at once, and makes the whole reply.

use std::collections::HashSet;
use std::mem::take;

use encoding_rs::{Decoder, UTF_8};

use super::TurnEvent;
use super::context::Context;
use super::message::{ChatRole, StoredMessage, calls_in};
use super::reasoning::{ReasoningSplitter, UntilMarker};
use super::text_calls::{self, CallReader};
use crate::error::{Error, Result, error};
use crate::hosts::{Delta, ModelRole, StopReason, TokenUsage};
use crate::json::without_lone_surrogates;
use crate::parts::{self, MessagePart};
use crate::tools::new_call_id;

/// A model that writes more calls than this at once is stuck in a loop.
const MOST_CALLS: usize = 64;
/// Reading stops at this many calls, pictures and pieces of a provider's data.
pub(super) const MOST_PARTS: usize = 1000;
/// A long text is read in pieces of this size, since each step of the reading copies it.
const PIECE_BYTES: usize = 64 * 1024;

pub(super) fn too_many_calls() -> Error {
    error!(
        ModelFailed,
        "the model made {MOST_PARTS} calls or more at once, past the limit of {MOST_CALLS}"
    )
}

/// Where a reply's calls are looked for, besides among those that the model reports.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum CallsInText {
    /// The model has no tools.
    Nowhere,
    /// The model should report its calls, but its server may leave one in the text.
    Possibly,
    /// The model was told to write its calls.
    Expected,
}

pub(super) struct Reply {
    pub parts: Vec<MessagePart>,
    pub stop: StopReason,
    /// The model wrote only that it needs no tool.
    pub has_declined: bool,
}

impl Reply {
    pub(super) fn text(&self) -> String {
        parts::text_of(&self.parts)
    }

    pub(super) fn into_stored(self) -> StoredMessage {
        StoredMessage {
            stop_reason: Some(self.stop).filter(|stop| *stop != StopReason::Complete),
            ..StoredMessage::new(ChatRole::Assistant, self.parts)
        }
    }
}

pub(super) struct ReplyReader<'a> {
    context: &'a Context,
    calls_in_text: CallsInText,
    notify: &'a (dyn Fn(TurnEvent) + Sync),
    decoder: Decoder,
    until_end: Option<UntilMarker>,
    splitter: ReasoningSplitter,
    call_reader: CallReader,
    /// The text as the model wrote it.
    written: String,
    shown: String,
    reasoning: String,
    /// The reported calls, and the provider's own data.
    parts: Vec<MessagePart>,
    stop: StopReason,
    pub usage: Option<TokenUsage>,
    /// The app has heard something of this reply, so that it cannot be asked for again.
    pub has_shown: bool,
}

impl<'a> ReplyReader<'a> {
    pub(super) fn new(
        context: &'a Context,
        calls_in_text: CallsInText,
        stop_marker: Option<String>,
        notify: &'a (dyn Fn(TurnEvent) + Sync),
    ) -> Self {
        Self {
            context,
            calls_in_text,
            notify,
            decoder: UTF_8.new_decoder_without_bom_handling(),
            until_end: stop_marker.map(UntilMarker::new),
            splitter: ReasoningSplitter::default(),
            call_reader: CallReader::new(&context.tools),
            written: String::new(),
            shown: String::new(),
            reasoning: String::new(),
            parts: Vec::new(),
            stop: StopReason::Complete,
            usage: None,
            has_shown: false,
        }
    }

    /// Takes a delta, and gives whether the reply goes on.
    pub(super) fn take(&mut self, delta: Delta) -> bool {
        match delta {
            Delta::Text(bytes) => return bytes.chunks(PIECE_BYTES).all(|it| self.take_text(it)),
            Delta::Reasoning(text) => {
                self.reasoning += &text;
                self.show(TurnEvent::Reasoning, text);
            }
            Delta::Part(part) => self.parts.push(part),
            Delta::Usage(usage) => self.usage = Some(usage),
            Delta::Stop(reason) => self.stop = reason,
            Delta::Heartbeat | Delta::Overflow => {}
        }
        self.parts.len() <= MOST_PARTS
    }

    fn take_text(&mut self, bytes: &[u8]) -> bool {
        let room = self.decoder.max_utf8_buffer_length(bytes.len());
        let mut text = String::with_capacity(room.unwrap_or_default());
        _ = self.decoder.decode_to_string(bytes, &mut text, false);
        let mut after_end = None;
        if let Some(until_end) = &mut self.until_end {
            (text, after_end) = until_end.push(&text);
        }
        self.written += &text;
        if self.splitter.is_misled(&self.written, text.len()) {
            (self.notify)(TurnEvent::TextWithdrawn);
            self.shown.clear();
            self.splitter = ReasoningSplitter::default();
            self.call_reader = CallReader::new(&self.context.tools);
            text.clone_from(&self.written);
        }
        let split = self.splitter.push(&text);
        let answer = match self.calls_in_text {
            CallsInText::Nowhere => split.answer,
            _ => self.call_reader.push(&split.answer),
        };
        self.shown += &answer;
        self.show(TurnEvent::Reasoning, split.reasoning);
        self.show(TurnEvent::Text, answer);
        after_end.is_none()
    }

    fn show(&mut self, event: fn(String) -> TurnEvent, text: String) {
        if !text.is_empty() {
            self.has_shown = true;
            (self.notify)(event(text));
        }
    }

    /// The text is read once more as a whole, since its end can change what its start was.
    pub(super) fn finish(mut self) -> Result<Reply> {
        let held = self.until_end.take().map(UntilMarker::finish);
        self.call_reader = CallReader::new(&[]);
        let split =
            ReasoningSplitter::split(&(take(&mut self.written) + &held.unwrap_or_default()));
        let (text, has_declined) = self.take_calls_out_of(split.answer);
        if let Some(rest) = text.strip_prefix(&take(&mut self.shown)) {
            self.show(TurnEvent::Text, rest.to_owned());
        }
        let calls = self.mend_calls()?;
        if text.trim().is_empty() && calls == 0 && !has_declined {
            self.refuse_empty()?;
        }
        let reasoning = self.reasoning + split.reasoning.trim();
        let said = [MessagePart::Reasoning { text: reasoning }, MessagePart::Text { text }];
        let said = said.into_iter().filter(|part| part.size() > 0);
        Ok(Reply { parts: said.chain(self.parts).collect(), stop: self.stop, has_declined })
    }

    /// Gives the rest of the text, and whether the model wrote only that it needs no tool.
    fn take_calls_out_of(&mut self, answer: String) -> (String, bool) {
        let tools = &self.context.tools;
        if self.calls_in_text == CallsInText::Nowhere {
            return (answer, false);
        }
        let read = text_calls::read(tools, &answer);
        let is_offered = |(name, _): &(String, _)| tools.iter().any(|tool| tool.name == *name);
        let are_calls = !read.calls.is_empty() && read.calls.iter().all(is_offered);
        let is_meant = are_calls || self.calls_in_text == CallsInText::Expected;
        if !is_meant || self.repeats_a_result(&read.calls) {
            return (answer, false);
        }
        let has_declined = read.declined && read.text.trim().is_empty();
        if !self.parts.iter().any(MessagePart::is_tool_call) {
            for (name, arguments_json) in read.calls {
                self.parts.push(MessagePart::ToolCall { id: String::new(), name, arguments_json });
            }
        }
        (read.text, has_declined)
    }

    /// A model that quotes a result must not thereby make the call that the result spells out.
    fn repeats_a_result(&self, calls: &[(String, String)]) -> bool {
        let mut results = self.context.whole_messages().filter(|it| it.role == ModelRole::Tool);
        !calls.is_empty() && results.any(|result| text_calls::spells_out(&result.text(), calls))
    }

    /// Gives each call an id of its own, and gives the number of calls.
    fn mend_calls(&mut self) -> Result<usize> {
        if self.parts.len() > MOST_PARTS && !self.parts.iter().all(MessagePart::is_tool_call) {
            return Err(error!(
                ModelFailed,
                "the reply has more parts than the limit of {MOST_PARTS}"
            ));
        }
        // A call that the limit cut off would run without some of its arguments.
        if self.stop == StopReason::Length
            && let Some(last) = self.parts.iter().rposition(MessagePart::is_tool_call)
            && let MessagePart::ToolCall { arguments_json, .. } = &self.parts[last]
            && serde_json::from_str::<serde::de::IgnoredAny>(arguments_json).is_err()
        {
            self.parts.truncate(last);
        }
        let earlier = self.context.whole_messages().flat_map(|message| calls_in(&message.parts));
        let (mut ids, mut count) = (earlier.map(|call| call.id).collect::<HashSet<_>>(), 0);
        for part in &mut self.parts {
            if let MessagePart::ToolCall { id, arguments_json, .. } = part {
                while id.is_empty() || !ids.insert(id.clone()) {
                    *id = new_call_id(&mut fastrand::Rng::new());
                }
                *arguments_json = without_lone_surrogates(arguments_json).into_owned();
                count += 1;
            }
        }
        if count >= MOST_PARTS {
            return Err(too_many_calls());
        } else if count > MOST_CALLS {
            return Err(error!(
                ModelFailed,
                "the model made {count} calls at once, past the limit of {MOST_CALLS}"
            ));
        }
        Ok(count)
    }

    fn refuse_empty(&self) -> Result<()> {
        let why = match &self.stop {
            StopReason::Complete => return Ok(()),
            StopReason::Length => "it reached its limit on the length of a reply",
            StopReason::Filtered => "the provider's content filter stopped it",
            other => other.as_str(),
        };
        Err(error!(ModelFailed, "the model gave no answer: {why}"))
    }
}
