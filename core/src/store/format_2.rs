//! The step from format 1 to format 2: what format_2.sql cannot say.

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use super::{Json, Queries};
use crate::error::Result;
use crate::json::copy;

pub(super) fn migrate(db: &Connection) -> Result<()> {
    db.execute_batch(include_str!("format_2.sql"))?;
    move_scoped_settings(db)?;
    let next = "SELECT id, message FROM messages WHERE id > ? ORDER BY id LIMIT 1";
    let mut last = 0_i64;
    while let Some((id, Json(old))) = db.row(next, [last], |row| row.try_into())? {
        let sql = "UPDATE messages SET message = ? WHERE id = ?";
        db.run(sql, params![Json(message_in_parts(&old)), id])?;
        last = id;
    }
    Ok(())
}

/// Format 1 kept a scoped setting in `data`, as `["config", scope, owner, key]`. Such a key of a
/// script's is its own, and stays.
fn move_scoped_settings(db: &Connection) -> Result<()> {
    let sql = r#"SELECT plugin, key FROM data WHERE key GLOB '[[]"config",*' AND plugin NOT IN (
        SELECT id FROM plugins JOIN packages USING (digest) WHERE manifest -> 'traits' IS NULL)"#;
    for (plugin, key) in db.rows(sql, [], |row| <(String, String)>::try_from(row))? {
        let copy = "INSERT OR IGNORE INTO config
            SELECT plugin, key, 0, value, NULL, 1 FROM data WHERE plugin = ? AND key = ?";
        if serde_json::from_str::<[String; 4]>(&key).is_ok() && db.run(copy, [&plugin, &key])? > 0 {
            db.run("DELETE FROM data WHERE plugin = ? AND key = ?", [&plugin, &key])?;
        }
    }
    Ok(())
}

/// Converts a message of format 1, in the shape of OpenAI's Chat Completions, to typed parts.
pub(crate) fn message_in_parts(old: &Value) -> Value {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let providers_data = |holder: &Value, kind: &str| {
        let json = holder.get(kind)?.to_string();
        Some(json!({ "type": "other", "kind": kind, "json": json }))
    };
    let mut parts = Vec::new();
    for (field, kind) in [("reasoning_content", "reasoning"), ("content", "text")] {
        let part = old[field].as_str().filter(|text| !text.is_empty());
        parts.extend(part.map(|text| json!({ "type": kind, "text": text })));
    }
    parts.extend(providers_data(old, "reasoning_details"));
    for call in old["tool_calls"].as_array().into_iter().flatten() {
        parts.push(json!({
            "type": "toolCall",
            "id": text(&call["id"]),
            "name": text(&call["function"]["name"]),
            "argumentsJson": text(&call["function"]["arguments"]),
        }));
        parts.extend(providers_data(call, "extra_content"));
    }
    let is_failure = |text: &&str| old["role"] == "tool" && text.starts_with(r#"{"success":false"#);
    let failure = old["content"].as_str().filter(is_failure);
    let failure: Value = serde_json::from_str(failure.unwrap_or_default()).unwrap_or_default();
    let renamed = json!({
        "errorCode": failure["code"].as_str(),
        "toolCallId": old["tool_call_id"],
        "commandCard": old["card"],
        "toolCard": old["shown"]["card"],
        "files": old["shown"]["files"],
    });
    let mut new = json!({ "role": old["role"], "parts": parts });
    copy(&["plugin"], old, &mut new);
    let keys = ["toolCallId", "errorCode", "commandCard", "toolCard", "files"];
    copy(&keys, &renamed, &mut new);
    new
}
