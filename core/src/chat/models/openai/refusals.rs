//! What to do about a request that failed. Servers have no common codes for what they refuse, so
//! this goes by the field that a complaint names.

use std::time::Duration;

use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use serde_json::Value;

use super::Quirks;
use crate::chat::models::Remedy;
use crate::error::{Code, Error};
use crate::services::network::Response;

const TOO_LONG: [&str; 6] = [
    "context length",
    "context size",
    "context window",
    "context_length",
    "prompt is too long",
    "too many tokens",
];
const NOT_OFFERED: [&str; 5] = [
    "not support",
    "n't support",
    "unsupported",
    "not enabled",
    "requires --",
];

/// Notes in `quirks` what the failure shows of the server.
pub(super) fn remedy(
    failure: &Error,
    body: &Value,
    retry_after: Option<Duration>,
    may_use_text: bool,
    quirks: &mut Quirks,
) -> Remedy {
    let status = failure.http_status();
    if matches!(status, Some(400 | 404 | 413 | 415 | 422 | 500 | 501)) {
        let complaint = failure.reason.to_lowercase();
        if status == Some(413) || TOO_LONG.iter().any(|words| complaint.contains(words)) {
            return Remedy::Shrink;
        } else if learn(&complaint, body, may_use_text, quirks) {
            return Remedy::Amended;
        }
    }
    let is_passing = matches!(status, Some(408 | 429 | 500 | 502..=504 | 529));
    match is_passing || failure.code == Code::NetworkError {
        true => Remedy::Wait(retry_after),
        false => Remedy::None,
    }
}

/// Gives whether the complaint is about something that the request can do without.
fn learn(complaint: &str, body: &Value, may_use_text: bool, quirks: &mut Quirks) -> bool {
    let names = |words: &[&str]| words.iter().any(|word| complaint.contains(word));
    let messages = || body["messages"].as_array().into_iter().flatten();
    let has_images = messages().any(|message| message["content"].is_array());
    let of_tools = names(&["tool", "function"]) && !names(&["schema", "parameters"]);
    let flag = if names(&["stream_options"]) {
        &mut quirks.refuses_stream_options
    } else if has_images && names(&["image", "vision", "multimodal", "content"]) {
        &mut quirks.refuses_images
    } else if names(&["reasoning_content"]) {
        let was_sent = messages().any(|message| message["reasoning_content"].is_string());
        return quirks.wants_reasoning.replace(!was_sent).is_none();
    } else if may_use_text && body["tools"].is_array() && of_tools && names(&NOT_OFFERED) {
        &mut quirks.refuses_tools
    } else {
        return false;
    };
    !std::mem::replace(flag, true)
}

pub(super) fn retry_after(response: &Response) -> Option<Duration> {
    let seconds = |text: &str| Duration::try_from_secs_f64(text.trim().parse().ok()?).ok();
    if let Some(thousandfold) = response.header("retry-after-ms").and_then(seconds) {
        return Some(thousandfold / 1000);
    }
    let wish = response.header("retry-after")?;
    seconds(wish).or_else(|| {
        let time = DateTimeParser::new().parse_timestamp(wish.trim()).ok()?;
        let left = time.duration_since(Timestamp::now());
        Some(left.try_into().unwrap_or_default())
    })
}
