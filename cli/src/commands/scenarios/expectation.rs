//! Compares a result with what a scenario expects.

use serde_json::Value;

/// An expected object may leave keys out; all else must be equal. The error names the place.
pub(super) fn check(place: &str, expected: &Value, actual: &Value) -> Result<(), String> {
    match (expected, actual) {
        (Value::Object(members), Value::Object(_)) => members
            .iter()
            .try_for_each(|(key, value)| check(&format!("{place}.{key}"), value, &actual[key])),
        (Value::Array(items), Value::Array(given)) if items.len() == given.len() => items
            .iter()
            .zip(given)
            .enumerate()
            .try_for_each(|(n, (item, given))| check(&format!("{place}[{n}]"), item, given)),
        (Value::Number(a), Value::Number(b)) if a.as_f64() == b.as_f64() => Ok(()),
        _ if expected == actual => Ok(()),
        _ => Err(format!("{place} is {actual}, and not {expected}")),
    }
}
