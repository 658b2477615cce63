//! A server's tools, in the shape that plugins' have.

use base64::prelude::{BASE64_STANDARD, Engine};
use indexmap::IndexMap;
use serde_json::{Value, json};

use super::ServerListing;
use crate::package::{Effect, Tool};
use crate::{json, json_schema};

/// The least that a value in a schema counts for, since schemas are held, and copied, as trees.
const VALUE_BYTES: usize = 16;
/// Generators put these at the top of every schema, where they tell a model nothing.
const BOILERPLATE: [&str; 3] = ["$schema", "title", "description"];

/// Gathers a server's tools by name, within a size.
pub(super) struct ToolCollector {
    tools: IndexMap<String, Tool>,
    /// The bytes that more tools may take. `None` once they have run out.
    room: Option<u64>,
}

impl ToolCollector {
    pub(super) fn new(most_bytes: u64) -> Self {
        Self { tools: IndexMap::new(), room: Some(most_bytes) }
    }

    /// Adds a tool, and gives whether it had room. A nameless or repeated one is passed over.
    pub(super) fn add(&mut self, listed: &Value) -> bool {
        let name = listed["name"].as_str().unwrap_or_default();
        if name.is_empty() || self.tools.contains_key(name) {
            return true;
        }
        let description =
            listed["description"].as_str().or(listed["title"].as_str()).unwrap_or(name);
        let parameters = parameters(&listed["inputSchema"]);
        let bytes = name.len() + description.len() + json::approximate_size(&parameters);
        let bytes = bytes.max(VALUE_BYTES * count_values(&parameters));
        self.room = self.room.and_then(|room| room.checked_sub(bytes as u64 + 1));
        let tool = Tool {
            name: name.to_owned(),
            description: description.to_owned(),
            parameters,
            effect: match listed["annotations"]["readOnlyHint"].as_bool() {
                Some(true) => Effect::ReadOnly,
                _ => Effect::External,
            },
        };
        self.tools.insert(name.to_owned(), tool);
        self.room.is_some()
    }

    pub(super) fn listing(self, instructions: Option<String>) -> ServerListing {
        ServerListing { instructions, tools: self.tools.into_values().collect() }
    }
}

fn count_values(value: &Value) -> usize {
    1 + match value {
        Value::Array(items) => items.iter().map(count_values).sum(),
        Value::Object(members) => members.values().map(count_values).sum(),
        _ => 0,
    }
}

/// The server's schema, with `type`, `properties` and `required` sound.
fn parameters(listed: &Value) -> Value {
    let mut schema = json!({ "type": "object", "properties": {}, "required": [] });
    for (keyword, value) in listed.as_object().into_iter().flatten() {
        let is_kept = match keyword.as_str() {
            "type" => false,
            "properties" | "additionalProperties" => value.is_object(),
            "required" => value.is_array(),
            other => !BOILERPLATE.contains(&other),
        };
        if is_kept {
            schema[keyword] = value.clone();
        }
    }
    schema
}

/// What a stateless request repeats in its headers: the tool's name, and the arguments that its
/// schema marks.
pub(super) fn routing_headers(tool: &Tool, arguments: &Value) -> Vec<(String, String)> {
    let mut headers = vec![("mcp-name".to_owned(), header_value(&tool.name))];
    let mut pending = vec![(&tool.parameters, arguments)];
    while let Some((schema, value)) = pending.pop() {
        let reference = schema["$ref"].as_str();
        let target = reference.and_then(|it| json_schema::target(&tool.parameters, it));
        let keyword = |name| schema.get(name).or(target.and_then(|it| it.get(name)));
        let properties = keyword("properties").and_then(Value::as_object);
        for (name, property) in properties.into_iter().flatten() {
            pending.extend(value.get(name).map(|value| (property, value)));
        }
        let text = match value {
            Value::String(text) => Some(text.clone()),
            Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
            _ => None,
        };
        if let Some((name, text)) = keyword("x-mcp-header").and_then(Value::as_str).zip(text) {
            headers.push((format!("mcp-param-{name}"), header_value(&text)));
        }
    }
    headers
}

fn header_value(text: &str) -> String {
    let is_printable = text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    if is_printable && text.trim() == text && !text.starts_with("=?base64?") {
        return text.to_owned();
    }
    format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
}
