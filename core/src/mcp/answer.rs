//! Finds a request's answer in a response, which is JSON or a stream of server-sent events.

use std::time::Duration;

use tokio::sync::Mutex;

use crate::error::{Error, Result, error};
use crate::json_text::JsonText;
use crate::limits::Limits;
use crate::services::network::{Response, sse};
use crate::{executor, limits};

const INVALID_PARAMS: i64 = -32602;
const USUAL_PAUSE_MS: u64 = 1000;
/// Keeps a server from making the client spin.
const SHORTEST_PAUSE_MS: u64 = 100;
/// A stream that ends with its answer leaves a connection that can be used again.
const TIME_TO_END: Duration = Duration::from_millis(50);
/// Past this size, a server's responses are read one at a time.
const LARGE_RESPONSE_BYTES: usize = 1024 * 1024;

/// Gets the parameters of each `notifications/progress` for a request.
type OnProgress<'a> = &'a (dyn Fn(JsonText<'_>) + Sync);

pub(super) enum RpcOutcome {
    /// The result's JSON.
    Result(String),
    /// A JSON-RPC error's code and message.
    Error(i64, String),
    /// An HTTP status other than success, with any message that came with it.
    Refused(u16, String),
}

/// Reads the responses to one request, of which there are several if its stream is resumed.
pub(super) struct ResponseReader<'a> {
    id: u64,
    on_progress: OnProgress<'a>,
    limits: &'a Limits,
    events: sse::SseReader,
}

impl<'a> ResponseReader<'a> {
    pub(super) fn new(id: u64, on_progress: OnProgress<'a>, limits: &'a Limits) -> Self {
        Self { id, on_progress, limits, events: sse::SseReader::default() }
    }

    pub(super) fn last_event(&self) -> Option<String> {
        self.events.last_id.clone()
    }

    pub(super) fn pause(&self) -> Duration {
        let wish = self.events.retry_ms.unwrap_or(USUAL_PAUSE_MS);
        Duration::from_millis(wish.max(SHORTEST_PAUSE_MS))
    }

    /// Reads a response up to the request's answer. `None` if it ends without one. A large response
    /// waits for the server's `large_read`.
    pub(super) async fn read(
        &mut self,
        mut response: Response,
        large_read: &Mutex<()>,
    ) -> Result<Option<RpcOutcome>> {
        let (status, kind) = (response.status, response.header("content-type").unwrap_or_default());
        let is_success = (200..300).contains(&status);
        let is_stream = is_success && kind.to_ascii_lowercase().starts_with("text/event-stream");
        let (mut body, mut held_bytes, mut turn) = (Vec::new(), 0, None);
        while let Some(chunk) = response.chunk().await? {
            held_bytes += chunk.len();
            if held_bytes > LARGE_RESPONSE_BYTES && turn.is_none() {
                turn = Some(large_read.lock().await);
            }
            if !is_stream {
                body.extend_from_slice(&chunk);
                continue;
            }
            for event in self.events.push(&chunk) {
                if let Some(answer) = self.take(&event.data)? {
                    drop(event);
                    let drain = async { while let Ok(Some(_)) = response.chunk().await {} };
                    _ = executor::within(TIME_TO_END, drain).await;
                    return Ok(Some(answer));
                }
                (held_bytes, turn) = (0, None);
            }
        }
        if is_stream {
            return self.events.finish().map_or(Ok(None), |event| self.take(&event.data));
        }
        let whole = response.with_body(body).response;
        if is_success {
            return self.take(&whole.text());
        }
        let text = whole.text();
        let [id, failure] = self.checked(&text)?.pick(["id", "error"]);
        let message = failure.get("message").text().unwrap_or_default();
        Ok(Some(match failure.get("code").number() {
            Some(code @ INVALID_PARAMS) if id.number() == Some(self.id) => {
                RpcOutcome::Error(code, message)
            }
            _ => RpcOutcome::Refused(status, message),
        }))
    }

    /// A byte that is not UTF-8 takes three once it is decoded.
    fn checked<'t>(&self, text: &'t str) -> Result<JsonText<'t>> {
        if text.len() as u64 > self.limits.response_bytes {
            let limit = limits::size(self.limits.response_bytes);
            return Err(error!(LimitExceeded, "its answer is larger than the limit of {limit}"));
        }
        Ok(JsonText::of(text))
    }

    fn take(&self, text: &str) -> Result<Option<RpcOutcome>> {
        let [id, method, params, failure, result] =
            self.checked(text)?.pick(["id", "method", "params", "error", "result"]);
        let is_progress = method.text().as_deref() == Some("notifications/progress");
        if is_progress && params.get("progressToken").number() == Some(self.id) {
            (self.on_progress)(params);
        }
        // A server's own requests have ids too.
        if id.number() != Some(self.id) || !method.is_null() {
            return Ok(None);
        }
        if failure.is_null() {
            return Ok(Some(RpcOutcome::Result(result.as_json().to_owned())));
        }
        let text = failure.get("message").text().unwrap_or_else(|| "it failed".to_owned());
        Ok(Some(RpcOutcome::Error(failure.get("code").number().unwrap_or(0), text)))
    }
}

impl RpcOutcome {
    pub(super) fn into_result(self, method: &str) -> Result<String> {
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
