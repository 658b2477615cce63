//! The results that plugins have promised to conversations, as rows of the store.

use rusqlite::Connection;

use crate::error::{Result, error};
use crate::store::Queries;

const MOST_AWAITED: u32 = 1000;

pub(super) fn add(db: &Connection, plugin: &str, id: &str, conversation: &str) -> Result<()> {
    let sql = "INSERT INTO deferred_results VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET conversation = ?3";
    db.run(sql, [plugin, id, conversation])?;
    let sql = "SELECT count(*) FROM deferred_results WHERE plugin = ?";
    if db.value(sql, [plugin])? > Some(MOST_AWAITED) {
        return Err(error!(
            LimitExceeded,
            "the plugin is at the limit of {MOST_AWAITED} results to come"
        ));
    }
    Ok(())
}

pub(super) fn conversation(db: &Connection, plugin: &str, id: &str) -> Result<Option<String>> {
    db.value("SELECT conversation FROM deferred_results WHERE plugin = ? AND id = ?", [plugin, id])
}

/// Removes a promise, and gives whether it was still there.
pub(super) fn take(db: &Connection, plugin: &str, id: &str) -> Result<bool> {
    Ok(db.run("DELETE FROM deferred_results WHERE plugin = ? AND id = ?", [plugin, id])? > 0)
}
