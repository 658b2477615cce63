//! Tells in a description what a provider cannot be told in keywords.

use serde_json::Value;

use super::take;
use crate::json_schema::Shape;

const LONGEST_EXCERPT: usize = 1000;

/// A schema as text, cut short. It may hold notes with such text, whose escapes double each time.
pub(super) fn excerpt(schema: &Value) -> String {
    let mut text = schema.to_string();
    if let Some((end, _)) = text.char_indices().nth(LONGEST_EXCERPT) {
        text.replace_range(end.., "…");
    }
    text
}

/// Adds a sentence to the description of `schema`, which must be an object.
pub(super) fn add_note(schema: &mut Value, note: &str) {
    match &mut schema["description"] {
        Value::String(description) if !description.trim().is_empty() => {
            description.extend([" ", note]);
        }
        description => *description = note.into(),
    }
}

/// The sentence for a keyword that is left out, unless it says nothing about the value.
pub(super) fn for_keyword(keyword: &str, value: &Value) -> Option<String> {
    Some(match (keyword, value) {
        ("pattern", Value::String(pattern)) => format!("Matches /{pattern}/."),
        ("format", Value::String(format)) => format!("Format: {format}."),
        ("contentEncoding", Value::String(encoding)) => format!("Encoded as {encoding}."),
        ("contentMediaType", Value::String(kind)) => format!("Media type: {kind}."),
        ("multipleOf", Value::Number(step)) => format!("A multiple of {step}."),
        ("exclusiveMinimum", Value::Number(bound)) => format!("More than {bound}."),
        ("exclusiveMaximum", Value::Number(bound)) => format!("Less than {bound}."),
        ("minProperties", Value::Number(count)) => format!("Members: at least {count}."),
        ("maxProperties", Value::Number(count)) => format!("Members: at most {count}."),
        ("uniqueItems", Value::Bool(true)) => "No item repeats.".to_owned(),
        ("deprecated", Value::Bool(true)) => "Deprecated.".to_owned(),
        ("propertyNames", Value::Object(rules)) if rules.keys().any(|key| key != "type") => {
            format!("Each key fits {value}.")
        }
        ("not", Value::Object(_)) => format!("Must not fit {value}."),
        ("contains", Value::Object(_)) => format!("Has an item that fits {value}."),
        ("dependencies" | "dependentRequired" | "dependentSchemas", Value::Object(_)) => {
            format!("Each of these members needs what follows it: {value}.")
        }
        ("minContains" | "maxContains", Value::Number(_))
        | ("unevaluatedItems" | "unevaluatedProperties", Value::Object(_)) => {
            format!("{keyword}: {value}.")
        }
        _ => return None,
    })
}

/// Puts a sentence in the place of `if`, `then` and `else`.
pub(super) fn tell_condition(schema: &mut Value) {
    let Some(condition) = take(schema, "if").as_ref().map(excerpt) else {
        return;
    };
    for (keyword, verb) in [("then", "fits"), ("else", "does not fit")] {
        if let Some(outcome) = take(schema, keyword).as_ref().map(excerpt) {
            add_note(schema, &format!("If it {verb} {condition}, it must fit {outcome}."));
        }
    }
}

/// A few words that tell a schema from its neighbours, such as `"a" | "b"` or `object {x, y}`.
pub(super) fn label(schema: &Value) -> String {
    let shape = Shape::of(schema);
    let names = Vec::from_iter(shape.members().map(|(name, _)| name.as_str()));
    let labels: Vec<String> = if !shape.choices.is_empty() {
        shape.choices.iter().map(Value::to_string).collect()
    } else if !names.is_empty() {
        vec![format!("object {{{}}}", names.join(", "))]
    } else if !shape.types.is_empty() {
        shape.types.iter().map(|name| (*name).to_owned()).collect()
    } else {
        shape.variants().map(label).collect()
    };
    if labels.is_empty() { "any".to_owned() } else { labels.join(" | ") }
}

/// The words, followed by what the author says of the schema.
pub(super) fn described(words: String, schema: &Value) -> String {
    match schema["description"].as_str().or(schema["title"].as_str()) {
        Some(about) => format!("{words} ({about})"),
        None => words,
    }
}
