//! Finds a request's answer in a response, which is JSON or a stream of server-sent events.

use std::time::Duration;

use serde_json::Value;

use crate::error::{Error, Result, error};
use crate::hosts::HttpResponse;
use crate::json;

const INVALID_PARAMS: i64 = -32602;
const USUAL_PAUSE_MS: u64 = 1000;
/// Keeps a server from making the client spin.
const SHORTEST_PAUSE_MS: u64 = 100;

pub(super) enum Answer {
    Result(Value),
    /// A JSON-RPC error's code and message.
    Error(i64, String),
    /// An HTTP status other than success, with any message that came with it.
    Refused(u16, String),
}

/// What it takes to resume a stream.
#[derive(Default)]
pub(super) struct Stream {
    pub last_event: Option<String>,
    retry_ms: Option<u64>,
}

impl Stream {
    pub(super) fn pause(&self) -> Duration {
        let wish = self.retry_ms.unwrap_or(USUAL_PAUSE_MS);
        Duration::from_millis(wish.max(SHORTEST_PAUSE_MS))
    }
}

impl Answer {
    pub(super) fn into_result(self, method: &str) -> Result<Value> {
        match self {
            Self::Result(result) => Ok(result),
            failure => Err(failure.into_error(method)),
        }
    }

    pub(super) fn into_error(self, method: &str) -> Error {
        match (self, method) {
            (Self::Error(INVALID_PARAMS, text), "tools/call") => error!(InvalidArguments, "{text}"),
            (Self::Error(code, text), "tools/call") => error!(PluginError, "{text} ({code})"),
            (Self::Error(code, text), _) => error!(ServerFailed, "{method}: {text} ({code})"),
            (Self::Refused(status @ (401 | 403), _), _) => error!(
                ServerFailed,
                "{method}: it answered {status}; connect it with the right key in a header"
            )
            .with_http_status(status),
            (Self::Refused(status, text), _) => {
                let reason = format!("{method}: it answered {status} {text}");
                error!(ServerFailed, "{}", reason.trim_end()).with_http_status(status)
            }
            (Self::Result(_), _) => error!(ServerFailed, "{method}: its answer makes no sense"),
        }
    }
}

/// `None` if the response ends without the answer.
pub(super) fn read(response: &HttpResponse, id: u64, stream: &mut Stream) -> Option<Answer> {
    let text = response.text();
    if !(200..300).contains(&response.status) {
        let body = parse(&text);
        let message = body["error"]["message"].as_str().unwrap_or_default();
        return Some(match body["error"]["code"].as_i64() {
            Some(code @ INVALID_PARAMS) if body["id"] == id => Answer::Error(code, message.into()),
            _ => Answer::Refused(response.status, message.to_owned()),
        });
    }
    let kind = response.header("content-type").unwrap_or_default();
    if !kind.to_ascii_lowercase().starts_with("text/event-stream") {
        return answer_in(&text, id);
    }
    let mut data = String::new();
    // The last event counts even without its blank line.
    for line in text.lines().chain([""]) {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "" if line.is_empty() => {
                if let Some(answer) = answer_in(&std::mem::take(&mut data), id) {
                    return Some(answer);
                }
            }
            "data" => data.extend([value, "\n"]),
            "id" => stream.last_event = Some(value.to_owned()).filter(|id| !id.is_empty()),
            "retry" => stream.retry_ms = value.parse().ok(),
            _ => {}
        }
    }
    None
}

fn parse(text: &str) -> Value {
    serde_json::from_str(&json::without_lone_surrogates(text)).unwrap_or_default()
}

fn answer_in(text: &str, id: u64) -> Option<Answer> {
    let mut message = parse(text);
    // A server's own requests have ids too.
    if message["id"] != id || !message["method"].is_null() {
        return None;
    }
    let failure = &message["error"];
    if failure.is_null() {
        return Some(Answer::Result(message["result"].take()));
    }
    let text = failure["message"].as_str().unwrap_or("it failed");
    Some(Answer::Error(
        failure["code"].as_i64().unwrap_or(0),
        text.to_owned(),
    ))
}
