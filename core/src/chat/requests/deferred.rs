//! Results that reach a conversation after the call that promised them. All of it blocks on the disk.

use serde_json::{Value, json};

use super::sessions::Session;
use crate::error::{Result, error};
use crate::json::required_text;
use crate::package::quote;
use crate::services::Services;
use crate::store::Queries;

const MOST_AWAITED: u32 = 1000;

pub(super) fn register(services: &Services, plugin: &str, given: &Value) -> Result<Value> {
    let id = required_text(given, "taskId")?;
    services.registry.store.write(|db| {
        let conversation = Session::asked_for(db, plugin, given)?.info.id;
        let sql = "INSERT OR REPLACE INTO deferred_results VALUES (?, ?, ?)";
        db.run(sql, [plugin, id, &conversation])?;
        let sql = "SELECT count(*) FROM deferred_results WHERE plugin = ?";
        if db.row(sql, [plugin], |row| row.get(0))? > Some(MOST_AWAITED) {
            return Err(error!(
                LimitExceeded,
                "the plugin is at the limit of {MOST_AWAITED} results to come"
            ));
        }
        Ok(json!({ "ok": true }))
    })
}

pub(super) fn resolve(services: &Services, plugin: &str, given: &Value) -> Result<Value> {
    deliver(services, plugin, given, "has finished", &given["result"])
}

pub(super) fn fail(services: &Services, plugin: &str, given: &Value) -> Result<Value> {
    let why = given.get("reason").unwrap_or(&given["error"]);
    deliver(services, plugin, given, "has failed", why)
}

/// The promise is kept until its message is stored, so a failure here can be tried again.
fn deliver(
    services: &Services,
    plugin: &str,
    given: &Value,
    outcome: &str,
    result: &Value,
) -> Result<Value> {
    let (id, store) = (required_text(given, "taskId")?, &services.registry.store);
    let sql = "SELECT conversation FROM deferred_results WHERE plugin = ? AND id = ?";
    let conversation: Option<String> = store.read(|db| db.row(sql, [plugin, id], |r| r.get(0)))?;
    let Some(conversation) = conversation else {
        return Ok(json!({ "ok": false }));
    };
    let result = match result {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let text = format!("The background task {} {outcome}.\n{result}", quote(id));
    let sql = "DELETE FROM deferred_results WHERE plugin = ? AND id = ?";
    let claim = |db: &rusqlite::Connection| Ok(db.run(sql, [plugin, id])? > 0);
    let injected = services.inject_if(&conversation, plugin, &text, claim)?;
    Ok(json!({ "ok": injected }))
}
