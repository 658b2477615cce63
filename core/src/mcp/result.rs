//! A server's answer to a call, as parts.

use serde_json::{Value, json};

use crate::error::{Code, Result, error};
use crate::parts::{self, MessagePart};
use crate::services::Redactor;
use crate::tools::results::{ToolOutcome, parts_of_blocks};

/// The model gets the text and the structured part, and each thing only once. A failure
/// may repeat the key that was refused, which `redactor` masks.
pub(super) fn outcome(result: &Value, redactor: &Redactor) -> Result<ToolOutcome> {
    if !matches!(result["resultType"].as_str(), None | Some("complete")) {
        return Err(error!(
            NotAvailable,
            "the tool wants further input or a task, which Carpel does not offer"
        ));
    }
    let mut parts = parts_of_blocks(&result["content"]);
    let structured = &result["structuredContent"];
    // Servers repeat the structured part as text, for older clients.
    parts.retain(|part| structured.is_null() || json_in(part).as_ref() != Some(structured));
    let text = parts::text_of(&parts);
    // FastMCP wraps a tool's plain text like this.
    let is_news = !structured.is_null() && *structured != json!({ "result": text });
    if result["isError"] != true {
        let json = is_news.then(|| structured.to_string());
        parts.extend(json.map(|json| MessagePart::Json { json }));
        return Ok(ToolOutcome::of_parts(parts));
    }
    let reason = match serde_json::from_str(&text) {
        _ if text.is_empty() && is_news => structured.clone(),
        _ if text.is_empty() => "the tool failed, and gave no reason".into(),
        Ok(object @ Value::Object(_)) => object,
        _ => text.as_str().into(),
    };
    let code = Code::PluginError;
    let mut failure = json!({ "success": false, "error": reason, "code": code.as_str() });
    if is_news && !text.is_empty() {
        failure["details"] = structured.clone();
    }
    parts.retain(|part| part.as_text().is_none());
    let json = redactor.apply(&failure.to_string());
    parts.insert(0, MessagePart::Json { json });
    Ok(ToolOutcome::of_parts(parts).failed(code))
}

fn json_in(part: &MessagePart) -> Option<Value> {
    serde_json::from_str(part.as_text()?).ok()
}
