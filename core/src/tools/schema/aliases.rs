//! Stand-ins for the parameter names that a provider refuses.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use super::notes::add_note;

/// How an alias begins in JSON text.
pub(super) const QUOTED_PREFIX: &str = "\"p_";
const LONGEST_NAME: usize = 64;

pub(super) fn suits_anthropic(name: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
    (1..=LONGEST_NAME).contains(&name.len()) && name.bytes().all(is_allowed)
}

pub(super) fn suits_gemini(name: &str) -> bool {
    suits_anthropic(name) && !name.contains(['.', '-']) && !name.starts_with(char::is_numeric)
}

fn alias(name: &str) -> String {
    let readable: String = name.chars().filter(char::is_ascii_alphanumeric).take(48).collect();
    let hash = Sha256::digest(name);
    let hash = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]);
    format!("p_{readable}_{hash:08x}")
}

/// Gives an alias to each parameter of a portable schema whose name does not suit.
pub(super) fn with_aliases(mut schema: Value, suits: fn(&str) -> bool) -> Value {
    // Indexing would insert a null for a keyword that is absent.
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for (name, mut property) in std::mem::take(properties) {
            if suits(&name) {
                properties.insert(name, property);
            } else {
                add_note(&mut property, &format!("({name})"));
                properties.insert(alias(&name), property);
            }
        }
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        for name in required {
            if let Some(unsuitable) = name.as_str().filter(|name| !suits(name)) {
                *name = alias(unsuitable).into();
            }
        }
    }
    schema
}

/// A model's arguments under the parameters' own names. Takes a portable schema.
pub(super) fn without_aliases(schema: &Value, arguments: &str) -> Option<String> {
    let aliased = schema["properties"].as_object()?.keys().filter(|name| !suits_gemini(name));
    let names: HashMap<_, _> = aliased.map(|name| (alias(name), name)).collect();
    let given: IndexMap<String, &RawValue> = serde_json::from_str(arguments).ok()?;
    let renamed: IndexMap<_, _> = given
        .iter()
        .map(|(name, value)| (names.get(name).copied().unwrap_or(name), value))
        .collect();
    serde_json::to_string(&renamed).ok()
}
