//! A tool's parameters as providers accept them.
//!
//! One bad schema fails a whole request, so whatever a provider might refuse is respelt, or told
//! in a description. Calls are still checked against the declared schema, which is also what each
//! function here takes.

mod aliases;
mod gemini;
mod notes;
mod portable;
mod unfold;
mod variants;

use serde_json::Value;

use crate::sandbox::{check_members, decoded_arguments};

/// Valid JSON Schema 2020-12 without `$ref`, `allOf`, tuples or `pattern`, in which every array
/// has `items`. The root is an object with `properties`, and no union. Its `description` may tell
/// which of them go together.
pub(super) fn portable(schema: &Value) -> Value {
    portable::root(unfold::unfolded(schema))
}

pub(super) fn for_anthropic(schema: &Value) -> Value {
    aliases::with_aliases(portable(schema), aliases::suits_anthropic)
}

/// Gemini's `Schema`. `None` where there are no properties, since Gemini refuses such an object.
pub(super) fn for_gemini(schema: &Value) -> Option<Value> {
    gemini::root(aliases::with_aliases(portable(schema), aliases::suits_gemini))
}

/// Adds to a tool's description what a schema without properties says, for a list that omits it.
pub(super) fn tell_of_root(schema: &Value, tool: &mut Value) {
    let root = portable(schema);
    let members = Some(&root["additionalProperties"]).filter(|members| members.is_object());
    let of_members = members.map(|members| format!("Each argument, of any name, fits {members}."));
    for note in root["description"].as_str().into_iter().chain(of_members.as_deref()) {
        notes::add_note(tool, note);
    }
}

/// A model's arguments, with what a tool list respelt for its provider put back. JSON text in an
/// object's or a list's place is left to the argument check, which parses it for every caller.
pub(super) fn as_declared(schema: &Value, arguments: &str) -> String {
    let mut arguments = decoded_arguments(arguments).into_owned();
    if arguments.contains(gemini::JSON_MARK)
        && check_members(&arguments).is_ok()
        && let Some(listed) = for_gemini(schema)
    {
        arguments = gemini::without_marks(&listed, &arguments).unwrap_or(arguments);
    }
    if arguments.contains(aliases::QUOTED_PREFIX) && check_members(&arguments).is_ok() {
        arguments = aliases::without_aliases(&portable(schema), &arguments).unwrap_or(arguments);
    }
    arguments
}

/// Removes a keyword, and keeps the others' order.
fn take(schema: &mut Value, keyword: &str) -> Option<Value> {
    schema.as_object_mut()?.shift_remove(keyword)
}
