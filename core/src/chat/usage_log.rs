//! The latest requests' token counts, as rows of the store.

use rusqlite::{Connection, params};
use serde_json::Value;

use crate::error::Result;
use crate::store::{Json, Queries};

const MOST_KEPT: u32 = 10_000;

pub(super) fn add(db: &Connection, at_ms: i64, entry: &Value) -> Result<()> {
    db.run("INSERT INTO usage VALUES (NULL, ?, ?)", params![at_ms, Json(entry)])?;
    db.run("DELETE FROM usage WHERE id <= last_insert_rowid() - ?", [MOST_KEPT]).map(drop)
}

/// The usage entries with their ids, oldest first. A filter that is `None` lets all through.
#[cfg(feature = "hana")]
pub(crate) fn list(
    db: &Connection,
    after: Option<i64>,
    [since_ms, until_ms]: [Option<i64>; 2],
    agent: Option<&str>,
    most: u64,
) -> Result<Vec<(i64, Json<Value>)>> {
    let sql = "SELECT id, entry FROM usage
        WHERE id > ifnull(?, 0) AND at >= ifnull(?, at) AND at <= ifnull(?, at)
        AND ifnull(? = entry ->> 'agentId', 1) ORDER BY id LIMIT ?";
    db.rows(sql, params![after, since_ms, until_ms, agent, most], |row| row.try_into())
}
