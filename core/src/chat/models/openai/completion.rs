//! Reads a completion, which a server may stream or send whole, whatever it was asked to do.

use serde_json::Value;

use super::wire::{self, CALL_DATA, REASONING_DATA, text_in};
use crate::error::{Result, error};
use crate::hosts::{ModelOutput, StopReason};
use crate::json::{SurrogateJoiner, without_lone_surrogates};
use crate::parts::MessagePart;
use crate::services::network::{Endpoint, Response, sse};

pub(super) async fn read(
    mut response: Response,
    endpoint: &Endpoint,
    output: &ModelOutput,
) -> Result<()> {
    let mut completion = Completion {
        endpoint,
        output,
        calls: Vec::new(),
        reasoning_details: Vec::new(),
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
        completion.take(&without_lone_surrogates(&text))?;
        completion.has_ended = true;
    } else {
        completion.take_stream(start, response).await?;
    }
    completion.finish()
}

struct Completion<'a> {
    endpoint: &'a Endpoint,
    output: &'a ModelOutput,
    calls: Vec<PartialToolCall>,
    reasoning_details: Vec<Value>,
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

    /// Takes a whole completion, or one chunk of a stream.
    fn take(&mut self, json: &str) -> Result<()> {
        let given: Value = serde_json::from_str(json).unwrap_or_default();
        if !given["error"].is_null() {
            return Err(self.failure(json));
        }
        let choice = &given["choices"][0];
        let mut message = [&choice["delta"], &choice["message"]].into_iter();
        if let Some(message) = message.find(|message| message.is_object()) {
            self.take_message(message, choice["delta"].is_object());
        }
        if let Some(reason) = choice["finish_reason"].as_str().filter(|it| !it.is_empty()) {
            self.output.stop(StopReason::named(reason));
            self.has_ended = true;
        }
        let count = |pointer| given.pointer(pointer)?.as_u64()?.try_into().ok();
        if let Some(input) = count("/usage/prompt_tokens") {
            let cached = count("/usage/prompt_tokens_details/cached_tokens");
            let output = count("/usage/completion_tokens");
            self.output.usage(input, output.unwrap_or(0), cached.unwrap_or(0));
        }
        Ok(())
    }

    fn take_message(&mut self, message: &Value, is_piece: bool) {
        self.has_message = true;
        let held = [&message[REASONING_DATA], &message["tool_calls"]].map(text_bytes);
        self.output.heartbeat(held.iter().sum());
        for part in wire::said_in(message) {
            match part {
                MessagePart::Text { text } => self.output.text(&text),
                MessagePart::Reasoning { text } => self.output.reasoning(&text),
                other => self.output.part(other),
            };
        }
        for detail in message[REASONING_DATA].as_array().into_iter().flatten() {
            self.take_reasoning_detail(detail, is_piece);
        }
        for piece in message["tool_calls"].as_array().into_iter().flatten() {
            self.take_call(piece, is_piece);
        }
    }

    /// OpenRouter streams each block in pieces, and wants it back whole.
    fn take_reasoning_detail(&mut self, piece: &Value, is_piece: bool) {
        let goes_on = |last: &&mut Value| {
            let is_alike = ["type", "index"].iter().all(|key| last[key] == piece[key]);
            is_piece && is_alike && last["data"].is_null()
        };
        let last = self.reasoning_details.last_mut().filter(goes_on);
        let Some((Value::Object(last), fields)) = last.zip(piece.as_object()) else {
            return self.reasoning_details.push(piece.clone());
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
            let is_whole = || serde_json::from_str::<Value>(&call.arguments).is_ok();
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
        let given: Value = serde_json::from_str(text).unwrap_or_default();
        let code = &given.get("error").unwrap_or(&given)["code"];
        let complaint = self.endpoint.complaint(text);
        let failure = error!(ModelFailed, "the model's server failed: {complaint}");
        match code.as_u64().and_then(|code| code.try_into().ok()) {
            Some(status @ 400..600) => failure.with_http_status(status),
            _ => failure,
        }
    }

    fn finish(self) -> Result<()> {
        if !self.has_message {
            return Err(error!(ModelFailed, "the model's answer holds no message"));
        } else if !self.has_ended {
            return Err(error!(NetworkError, "the model's answer broke off"));
        }
        let send_data =
            |kind: &str, json| self.output.part(MessagePart::Other { kind: kind.to_owned(), json });
        if !self.reasoning_details.is_empty() {
            send_data(REASONING_DATA, Value::from(self.reasoning_details).to_string());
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
