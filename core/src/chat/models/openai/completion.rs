//! Reads a completion, which a server may stream or send whole, whatever it was asked to do.

use serde_json::Value;

use super::Connection;
use super::wire::{self, CALL_DATA, REASONING_DATA, text_in};
use crate::chat::reply::{MOST_PARTS, too_many_calls};
use crate::error::{Result, error};
use crate::hosts::{ModelOutput, StopReason};
use crate::json::{self, SurrogateJoiner};
use crate::json_text::JsonText;
use crate::limits::{self, Limits};
use crate::parts::MessagePart;
use crate::services::network::{Endpoint, Response, sse};

/// A block of reasoning has a few short fields besides its texts. A piece that would give it more
/// begins another block.
const MOST_DETAIL_FIELDS: usize = 64;
const LARGEST_DETAIL_FIELD: usize = 1024;

pub(super) async fn read(
    mut response: Response,
    Connection { endpoint, limits, .. }: &Connection,
    output: &ModelOutput,
) -> Result<()> {
    let mut completion = Completion {
        endpoint,
        limits,
        output,
        calls: Vec::new(),
        reasoning_details: String::new(),
        open_detail: None,
        has_message: false,
        has_ended: false,
    };
    // Gateways label a stream as JSON, and JSON as a stream, so the first character decides.
    let mut start = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        start = chunk;
        if start.iter().any(u8::is_ascii_graphic) {
            break;
        }
    }
    if start.iter().find(|byte| byte.is_ascii_graphic()) == Some(&b'{') {
        start.extend(response.bytes().await?);
        let text = encoding_rs::UTF_8.decode(&start).0;
        completion.check_size(&text)?;
        completion.take(&text)?;
        completion.has_ended = true;
    } else {
        completion.take_stream(start, response).await?;
    }
    completion.finish()
}

struct Completion<'a> {
    endpoint: &'a Endpoint,
    limits: &'a Limits,
    output: &'a ModelOutput,
    calls: Vec<PartialToolCall>,
    /// The finished blocks, as a JSON list that lacks its end.
    reasoning_details: String,
    /// The block that further pieces may add to.
    open_detail: Option<Value>,
    has_message: bool,
    has_ended: bool,
}

/// A call, which a stream brings in pieces.
#[derive(Default)]
struct PartialToolCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    providers_data: Option<String>,
}

impl Completion<'_> {
    async fn take_stream(&mut self, start: Vec<u8>, mut response: Response) -> Result<()> {
        let (mut reader, mut surrogates) = (sse::SseReader::default(), SurrogateJoiner::default());
        let mut chunk = Some(start);
        loop {
            let events = match &chunk {
                Some(bytes) => reader.push(bytes),
                None => Vec::from_iter(reader.finish()),
            };
            for event in events {
                self.check_size(&event.data)?;
                if event.data.trim() == "[DONE]" {
                    self.has_ended = true;
                    return Ok(());
                } else if event.name == "error" {
                    return Err(self.failure(&event.data));
                }
                self.take(&surrogates.mend(&event.data))?;
                // An event is mostly framing, and the output limits what is kept of it.
                response.renew_limit();
            }
            if chunk.is_none() {
                return Ok(());
            }
            chunk = match response.chunk().await {
                // Only the usage can follow the reason to stop.
                Err(_) if self.has_ended => None,
                chunk => chunk?,
            };
        }
    }

    /// A byte that is not UTF-8 takes three once it is decoded.
    fn check_size(&self, text: &str) -> Result<()> {
        if text.len() as u64 > self.limits.response_bytes {
            let limit = limits::size(self.limits.response_bytes);
            return Err(error!(LimitExceeded, "the reply passed the limit of {limit}"));
        }
        Ok(())
    }

    /// Takes a whole completion, or one chunk of a stream.
    fn take(&mut self, json: &str) -> Result<()> {
        let [failure, choices, usage] = JsonText::of(json).pick(["error", "choices", "usage"]);
        if !failure.is_null() {
            return Err(self.failure(json));
        }
        let [delta, whole, reason] = choices.first().pick(["delta", "message", "finish_reason"]);
        if let Some(message) = [delta, whole].into_iter().find(|message| message.is_object()) {
            self.take_message(message.tree(self.limits, "the reply")?, delta.is_object())?;
        }
        if let Some(reason) = reason.text().filter(|it| !it.is_empty()) {
            self.output.stop(StopReason::named(&reason));
            self.has_ended = true;
        }
        let [input, output, details] =
            usage.pick(["prompt_tokens", "completion_tokens", "prompt_tokens_details"]);
        if let Some(input) = input.number() {
            let cached = details.get("cached_tokens").number();
            self.output.usage(input, output.number().unwrap_or(0), cached.unwrap_or(0));
        }
        Ok(())
    }

    fn take_message(&mut self, mut message: Value, is_piece: bool) -> Result<()> {
        self.has_message = true;
        let held = [&message[REASONING_DATA], &message["tool_calls"]].map(text_bytes);
        self.output.heartbeat(held.iter().sum());
        for part in wire::said_in(&message) {
            match part {
                MessagePart::Text { text } => self.output.text(&text),
                MessagePart::Reasoning { text } => self.output.reasoning(&text),
                other => self.output.part(other),
            };
        }
        for detail in message[REASONING_DATA].as_array_mut().into_iter().flatten() {
            self.take_reasoning_detail(detail.take(), is_piece);
        }
        let mut held = self.reasoning_details.len();
        for piece in message["tool_calls"].as_array().into_iter().flatten() {
            self.take_call(piece, is_piece);
            if self.calls.len() > MOST_PARTS {
                return Err(too_many_calls());
            }
        }
        // Names and numbers in a provider's data are no part of what the output has counted.
        held += self.calls.iter().flat_map(|it| &it.providers_data).map(String::len).sum::<usize>();
        json::check_size(held, self.limits, "the reply")
    }

    fn close_reasoning_detail(&mut self) {
        if let Some(detail) = self.open_detail.take() {
            self.reasoning_details += if self.reasoning_details.is_empty() { "[" } else { "," };
            self.reasoning_details += &detail.to_string();
        }
    }

    /// OpenRouter streams each block in pieces, and wants it back whole.
    fn take_reasoning_detail(&mut self, piece: Value, is_piece: bool) {
        let is_small = |(name, value): (&String, &Value)| {
            let size = if value.is_string() { 0 } else { json::approximate_size(value) };
            name.len() + size <= LARGEST_DETAIL_FIELD
        };
        let goes_on = |last: &&mut Value| {
            let is_alike = ["type", "index"].iter().all(|key| last[key] == piece[key]);
            let has_room = last.as_object().is_some_and(|it| it.len() < MOST_DETAIL_FIELDS);
            is_piece && is_alike && has_room && last["data"].is_null()
        };
        let last = self.open_detail.as_mut().filter(goes_on);
        let fields = piece.as_object();
        let fields = fields.filter(|it| it.len() < MOST_DETAIL_FIELDS && it.iter().all(is_small));
        let Some((Value::Object(last), fields)) = last.zip(fields) else {
            self.close_reasoning_detail();
            self.open_detail = Some(piece);
            return;
        };
        for (key, value) in fields {
            match (key.as_str(), last.get_mut(key), value) {
                ("text" | "summary", Some(Value::String(text)), Value::String(more)) => {
                    text.push_str(more);
                }
                (_, _, Value::Null) => {}
                _ => drop(last.insert(key.clone(), value.clone())),
            }
        }
    }

    /// Some servers give no index, and some give every call the same one.
    fn take_call(&mut self, piece: &Value, is_piece: bool) {
        let (index, id) = (piece["index"].as_u64(), text_in(&piece["id"]));
        let (name, arguments) = (text_in(&piece["function"]["name"]), wire::arguments_of(piece));
        let begins_another = |call: &PartialToolCall| {
            let is_whole = || JsonText::checked(&call.arguments).is_ok();
            let is_other = id != call.id || id.is_empty() && !arguments.is_empty();
            !name.is_empty()
                && !call.name.is_empty()
                && is_other
                && (name != call.name || is_whole())
        };
        let known = self.calls.iter().rposition(|call| call.index == index);
        let place = known.filter(|place| is_piece && !begins_another(&self.calls[*place]));
        let place = place.unwrap_or_else(|| {
            self.calls.push(PartialToolCall::default());
            self.calls.len() - 1
        });
        let call = &mut self.calls[place];
        call.index = index;
        call.arguments += &arguments;
        if call.id.is_empty() {
            call.id = id;
        }
        if call.name.is_empty() {
            call.name = name;
        }
        let data = piece.get(CALL_DATA).filter(|data| !data.is_null());
        call.providers_data = data.map(Value::to_string).or(call.providers_data.take());
    }

    /// A gateway that has sent its head can name a status only in the body.
    fn failure(&self, text: &str) -> crate::Error {
        let given = JsonText::of(text);
        let code = Some(given.get("error")).filter(|it| !it.is_null()).unwrap_or(given).get("code");
        let complaint = self.endpoint.complaint(text);
        let failure = error!(ModelFailed, "the model's server failed: {complaint}");
        match code.number() {
            Some(status @ 400..600) => failure.with_http_status(status),
            _ => failure,
        }
    }

    fn finish(mut self) -> Result<()> {
        self.close_reasoning_detail();
        if !self.has_message {
            return Err(error!(ModelFailed, "the model's answer holds no message"));
        } else if !self.has_ended {
            return Err(error!(NetworkError, "the model's answer broke off"));
        }
        let send_data =
            |kind: &str, json| self.output.part(MessagePart::Other { kind: kind.to_owned(), json });
        if !self.reasoning_details.is_empty() {
            send_data(REASONING_DATA, self.reasoning_details + "]");
        }
        for call in self.calls {
            self.output.tool_call(&call.id, &call.name, &call.arguments);
            if let Some(json) = call.providers_data {
                send_data(CALL_DATA, json);
            }
        }
        Ok(())
    }
}

fn text_bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.len() + items.iter().map(text_bytes).sum::<usize>(),
        Value::Object(members) => members.values().map(text_bytes).sum(),
        _ => 0,
    }
}
