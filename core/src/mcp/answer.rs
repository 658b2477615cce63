//! Finds a request's answer in a response, which is JSON or a stream of server-sent events.

use std::time::Duration;

use serde_json::Value;

use crate::error::{Error, Result, error};
use crate::services::network::{Response, sse};
use crate::{executor, json};

const INVALID_PARAMS: i64 = -32602;
const USUAL_PAUSE_MS: u64 = 1000;
/// Keeps a server from making the client spin.
const SHORTEST_PAUSE_MS: u64 = 100;
/// A stream that ends with its answer leaves a connection that can be used again.
const TIME_TO_END: Duration = Duration::from_millis(50);

pub(super) enum RpcOutcome {
    Result(Value),
    /// A JSON-RPC error's code and message.
    Error(i64, String),
    /// An HTTP status other than success, with any message that came with it.
    Refused(u16, String),
}

/// Reads the responses to one request, of which there are several if its stream is resumed.
pub(super) struct ResponseReader<'a> {
    id: u64,
    on_progress: &'a (dyn Fn(&Value) + Sync),
    events: sse::SseReader,
}

impl<'a> ResponseReader<'a> {
    /// `on_progress` gets the parameters of each `notifications/progress` for the request.
    pub(super) fn new(id: u64, on_progress: &'a (dyn Fn(&Value) + Sync)) -> Self {
        Self { id, on_progress, events: sse::SseReader::default() }
    }

    pub(super) fn last_event(&self) -> Option<String> {
        self.events.last_id.clone()
    }

    pub(super) fn pause(&self) -> Duration {
        let wish = self.events.retry_ms.unwrap_or(USUAL_PAUSE_MS);
        Duration::from_millis(wish.max(SHORTEST_PAUSE_MS))
    }

    /// Reads a response up to the request's answer. `None` if it ends without one.
    pub(super) async fn read(&mut self, mut response: Response) -> Result<Option<RpcOutcome>> {
        let status = response.status;
        if !(200..300).contains(&status) {
            let body = parse(&response.collect().await?.response.text());
            let message = body["error"]["message"].as_str().unwrap_or_default().to_owned();
            return Ok(Some(match body["error"]["code"].as_i64() {
                Some(code @ INVALID_PARAMS) if body["id"] == self.id => {
                    RpcOutcome::Error(code, message)
                }
                _ => RpcOutcome::Refused(status, message),
            }));
        }
        let kind = response.header("content-type").unwrap_or_default();
        if !kind.to_ascii_lowercase().starts_with("text/event-stream") {
            return Ok(self.take(&response.collect().await?.response.text()));
        }
        while let Some(chunk) = response.chunk().await? {
            let events = self.events.push(&chunk);
            if let Some(answer) = events.iter().find_map(|event| self.take(&event.data)) {
                _ = executor::within(TIME_TO_END, response.bytes()).await;
                return Ok(Some(answer));
            }
        }
        Ok(self.events.finish().and_then(|event| self.take(&event.data)))
    }

    fn take(&self, text: &str) -> Option<RpcOutcome> {
        let mut message = parse(text);
        let is_progress = message["method"] == "notifications/progress";
        if is_progress && message["params"]["progressToken"] == self.id {
            (self.on_progress)(&message["params"]);
        }
        // A server's own requests have ids too.
        if message["id"] != self.id || !message["method"].is_null() {
            return None;
        }
        let failure = &message["error"];
        if failure.is_null() {
            return Some(RpcOutcome::Result(message["result"].take()));
        }
        let text = failure["message"].as_str().unwrap_or("it failed");
        Some(RpcOutcome::Error(failure["code"].as_i64().unwrap_or(0), text.to_owned()))
    }
}

impl RpcOutcome {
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

fn parse(text: &str) -> Value {
    serde_json::from_str(&json::without_lone_surrogates(text)).unwrap_or_default()
}
