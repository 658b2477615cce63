//! The model, prompted and read as its own card shows.

use std::io::{BufRead, BufReader};
use std::path::Path;

use serde_json::{Value, json};

use super::bfcl::{Call, Case};
use super::{MOST_PROSE_CHARS, MOST_REPLY_TOKENS, Reply};
use crate::Result;

const TOOLS_SLOT: &str = "{{ tools }}";

pub(super) struct Peer {
    url: String,
    template: String,
}

impl Peer {
    pub(super) fn new(toolchain: &Path, server: &str) -> Result<Self> {
        let card = std::fs::read_to_string(toolchain.join("model-card.md"))?;
        let template = card.split(r#"""""#).find(|text| text.contains(TOOLS_SLOT));
        Ok(Self {
            url: format!("{server}/v1/chat/completions"),
            template: template.ok_or("the model's card has no prompt for tools")?.to_owned(),
        })
    }

    pub(super) fn reply(&self, case: &Case) -> Result<Reply> {
        let (text, mut tokens) = self.complete(case, MOST_REPLY_TOKENS)?;
        if tokens.is_none() {
            tokens = self.complete(case, 1)?.1;
        }
        Ok(Reply {
            calls: calls_in(&text),
            prompt_tokens: tokens.ok_or("the server reported no usage")?,
            text,
            failure: None,
        })
    }

    /// Gives the text, and the prompt's tokens unless the reply was cut as prose.
    fn complete(&self, case: &Case, most_tokens: u32) -> Result<(String, Option<u64>)> {
        let tools = Value::from_iter(case.tools.iter().map(|tool| {
            let function = json!({
                "name": tool.name, "description": tool.description, "parameters": tool.parameters,
            });
            json!({ "type": "function", "function": function })
        }));
        let system = self.template.replace(TOOLS_SLOT, &as_python_writes(&tools));
        let body = json!({
            "messages": [
                { "role": "system", "content": system },
                { "role": "user", "content": case.question },
            ],
            "temperature": 0,
            "n_predict": most_tokens,
            "stream": true,
            "stream_options": { "include_usage": true },
        });
        let request = ureq::post(&self.url).config().proxy(None).build();
        let response = request.content_type("application/json").send(body.to_string())?;
        let (mut text, mut tokens) = (String::new(), None);
        for line in BufReader::new(response.into_body().into_reader()).lines() {
            let line = line?;
            let Some(data) = line.strip_prefix("data: ").filter(|data| *data != "[DONE]") else {
                continue;
            };
            let chunk: Value = serde_json::from_str(data)?;
            text += chunk["choices"][0]["delta"]["content"].as_str().unwrap_or_default();
            tokens = tokens.or(chunk["usage"]["prompt_tokens"].as_u64());
            let may_call = text.contains("<tool") || text.contains(r#""name""#);
            if !may_call && text.chars().count() >= MOST_PROSE_CHARS {
                break;
            }
        }
        Ok((text, tokens))
    }
}

/// The card uses `json.dumps`, which puts a space after each comma and colon.
fn as_python_writes(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(as_python_writes)).join(", "))
        }
        Value::Object(members) => {
            let members = members
                .iter()
                .map(|(key, value)| format!("{}: {}", json!(key), as_python_writes(value)));
            format!("{{{}}}", Vec::from_iter(members).join(", "))
        }
        _ => value.to_string(),
    }
}

/// More lenient than the card: either tag may be missing, and a lone call needs no list.
fn calls_in(text: &str) -> Vec<Call> {
    let json = text.split_once("<tool_call>").map_or(text, |(_, after)| after);
    let json = json.trim_start().trim_start_matches("```json").trim_start_matches("```");
    let list = match serde_json::Deserializer::from_str(json).into_iter().next() {
        Some(Ok(Value::Array(calls))) => calls,
        Some(Ok(call)) => vec![call],
        _ => Vec::new(),
    };
    list.into_iter().filter_map(|call| serde_json::from_value(call).ok()).collect()
}
