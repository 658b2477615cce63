//! What can be told of one value from its JSON text, which keeps a number's digits.

use serde_json::Value;
use serde_json::value::RawValue;

use crate::json_schema::Shape;
use crate::limits::Limits;

/// Whether the value has one of the shape's types, and is one of its choices.
pub(super) fn fits(shape: &Shape<'_>, json: &str) -> bool {
    let is_typed = |json: &str| shape.types.iter().any(|name| has_type(json, name));
    if !shape.types.is_empty() && !is_typed(json) {
        return false;
    }
    // Choices that are all of another type are a slip, such as an array's `enum` of its items.
    let is_possible = |choice: &Value| shape.types.is_empty() || is_typed(&choice.to_string());
    shape.choices.is_empty()
        || is_among(json, shape.choices)
        || !shape.choices.iter().any(is_possible)
}

fn is_among(json: &str, choices: &[Value]) -> bool {
    let is_container = |choice: &Value| choice.is_array() || choice.is_object();
    if json.starts_with(['[', '{']) && !choices.iter().any(is_container) {
        return false;
    }
    crate::json::parse(json, &Limits::default(), "").is_ok_and(|value| {
        let is_same_number =
            |choice: &Value| choice.is_number() && choice.as_f64() == value.as_f64();
        choices.iter().any(|it| *it == value || is_same_number(it))
    })
}

/// The value in its other spelling: `"3"` as `3`, or `3` as `"3"`.
pub(super) fn respelt(json: &str) -> Option<String> {
    if json.starts_with('"') {
        let text: String = serde_json::from_str(json).ok()?;
        let parsed: &RawValue = serde_json::from_str(&text).ok()?;
        Some(parsed.get().to_owned())
    } else if json.starts_with(['[', '{']) || json == "null" {
        None
    } else {
        Some(format!("\"{json}\""))
    }
}

pub(super) fn has_type(json: &str, name: &str) -> bool {
    let number = || json.parse::<f64>().ok().filter(|number| number.is_finite());
    match name {
        "string" => json.starts_with('"'),
        "object" => json.starts_with('{'),
        "array" => json.starts_with('['),
        "boolean" => matches!(json, "true" | "false"),
        "number" => number().is_some(),
        "integer" => number().is_some_and(|number| number.fract() == 0.0),
        _ => json == "null",
    }
}
