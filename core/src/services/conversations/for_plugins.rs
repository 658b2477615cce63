//! The conversations that plugins create and change.

use rusqlite::{Connection, params};
use serde_json::Value;

use super::record::RECORDS;
use super::{Record, may_know};
use crate::error::{Result, error};
use crate::hosts::PermissionMode;
use crate::registry::availability;
use crate::store::{Json, Queries};

const MOST_OF_A_PLUGIN: u32 = 1000;

/// Finds a conversation. One that the plugin may not know of is not there.
pub(crate) fn find(db: &Connection, plugin: &str, id: &str) -> Result<Option<Record>> {
    if !may_know(db, plugin, id)? {
        return Ok(None);
    }
    db.row(&format!("{RECORDS} WHERE id = ?"), [id], Record::from_row)
}

pub(crate) fn create(db: &Connection, plugin: &str, id: &str, facts: &Value) -> Result<()> {
    let sql = "SELECT count(*) FROM conversations WHERE owner = ?";
    if db.value(sql, [plugin])? >= Some(MOST_OF_A_PLUGIN) {
        return Err(error!(
            LimitExceeded,
            "the plugin is at the limit of {MOST_OF_A_PLUGIN} conversations"
        ));
    }
    let sql = "INSERT INTO conversations (id, owner, facts) VALUES (?, ?, ?)";
    db.run(sql, params![id, plugin, Json(facts)])?;
    if !may_know(db, plugin, id)? {
        availability::attach(db, plugin, id)?;
    }
    Ok(())
}

/// Changes a conversation, whose facts the plugin then pays for. `None` leaves a column as it is.
pub(crate) fn update(
    db: &Connection,
    plugin: &str,
    id: &str,
    facts: &Value,
    is_hidden: Option<bool>,
    mode: Option<PermissionMode>,
) -> Result<()> {
    let sql = "UPDATE conversations SET facts = ?, facts_by = ?, hidden = ifnull(?, hidden),
        permission_mode = ifnull(?, permission_mode) WHERE id = ?";
    db.run(sql, params![Json(facts), plugin, is_hidden, mode.map(PermissionMode::as_str), id])
        .map(drop)
}
