//! The data store: JSON values by key, private to each plugin.

use std::ops::ControlFlow;
use std::sync::Arc;

use rusqlite::{Connection, params};

use crate::changes::Topic;
use crate::error::{Error, Result, error};
use crate::json;
use crate::limits::{self, Limits};
use crate::registry::{not_installed, require_installed};
use crate::store::{Queries, Store};

const LONGEST_KEY: u64 = 4096;
/// The overhead that is not counted, so that a few large values can have all of the quota.
const FREE_OVERHEAD: u64 = 16 << 10;

#[derive(Clone)]
pub(crate) struct Data {
    pub(super) store: Arc<Store>,
    pub(super) limits: Arc<Limits>,
}

impl Data {
    pub(crate) fn get(&self, plugin: &str, key: &str) -> Result<Option<String>> {
        let sql = "SELECT value FROM data WHERE plugin = ? AND key = ?";
        self.store.read(|db| db.value(sql, [plugin, key]))
    }

    /// Stores a value, which is valid JSON, and commits it before returning.
    pub(crate) fn set(&self, plugin: &str, key: &str, value: &str) -> Result<()> {
        check_entry(key, value, &self.limits)?;
        let topic = Topic::Data(plugin.to_owned());
        self.store.change(topic, |db| {
            within_quota(db, plugin, &self.limits, &mut || put(db, plugin, key, value))
        })
    }

    /// Deletes an entry, and gives whether its key existed.
    pub(crate) fn delete(&self, plugin: &str, key: &str) -> Result<bool> {
        let sql = "DELETE FROM data WHERE plugin = ? AND key = ?";
        let existed = self.store.write(|db| db.run(sql, [plugin, key]))? > 0;
        if existed {
            self.store.notify(Topic::Data(plugin.to_owned()));
        }
        Ok(existed)
    }

    /// The keys that start with `prefix`, in byte order.
    pub(crate) fn keys(&self, plugin: &str, prefix: &str) -> Result<Vec<String>> {
        let sql = "SELECT key FROM data WHERE plugin = ? AND key >= ? ORDER BY key";
        let (mut keys, mut bytes) = (Vec::new(), 0);
        self.store.read(|db| {
            db.each(sql, [plugin, prefix], &mut |row| {
                let key: String = row.get(0)?;
                if !key.starts_with(prefix) {
                    return Ok(ControlFlow::Break(()));
                }
                bytes += key.len();
                keys.push(key);
                json::check_size(bytes, &self.limits, "the list of keys").map(ControlFlow::Continue)
            })
        })?;
        Ok(keys)
    }

    /// The size of the keys and values alone.
    pub(crate) fn usage(&self, plugin: &str) -> Result<u64> {
        self.store.read(|db| text_bytes(db, plugin))
    }
}

pub(crate) fn check_entry(key: &str, value: &str, limits: &Limits) -> Result<()> {
    if key.trim().is_empty() {
        return Err(error!(InvalidInput, "a data key must not be blank"));
    }
    if key.len() as u64 > LONGEST_KEY {
        let limit = limits::size(LONGEST_KEY);
        return Err(error!(LimitExceeded, "a data key is longer than the limit of {limit}"));
    }
    json::check_limits(value, limits, "the value to store")
}

/// Stores an entry that has been checked, inside [`within_quota`].
pub(super) fn put(db: &Connection, plugin: &str, key: &str, value: &str) -> Result<()> {
    let sql = "INSERT INTO data VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3";
    db.run(sql, [plugin, key, value]).map(drop)
}

/// Makes a change to anything that counts against the plugin's quota. A failure must roll the
/// transaction back.
pub(crate) fn within_quota(
    db: &Connection,
    plugin: &str,
    limits: &Limits,
    change: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    within(charged, db, plugin, limits, change)
}

/// As [`within_quota`], counting only keys and values. A backup may be from a release that counted
/// no more, and must come back whole.
pub(super) fn within_quota_of_text(
    db: &Connection,
    plugin: &str,
    limits: &Limits,
    change: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    require_installed(db, plugin)?;
    within(text_bytes, db, plugin, limits, change)
}

fn within(
    count: fn(&Connection, &str) -> Result<u64>,
    db: &Connection,
    plugin: &str,
    limits: &Limits,
    change: &mut dyn FnMut() -> Result<()>,
) -> Result<()> {
    let before = count(db, plugin)?;
    change()?;
    // For a plugin that is already over its quota, a write that frees space must still work.
    if count(db, plugin)? > limits.data_bytes.max(before) {
        return Err(over_quota(limits.data_bytes));
    }
    Ok(())
}

/// Fails unless the plugin's quota has room for this much more.
pub(crate) fn require_room(
    db: &Connection,
    plugin: &str,
    bytes: usize,
    limits: &Limits,
) -> Result<()> {
    if charged(db, plugin)? + bytes as u64 > limits.data_bytes {
        return Err(over_quota(limits.data_bytes));
    }
    Ok(())
}

/// All that counts against the quota. Its failure keeps a running call from writing for a plugin
/// that was just purged.
fn charged(db: &Connection, plugin: &str) -> Result<u64> {
    let sql = "SELECT ifnull(bytes + records + max(overhead - ?, 0), 0)
        FROM plugins LEFT JOIN data_usage ON plugin = id WHERE id = ?";
    db.value(sql, params![FREE_OVERHEAD, plugin])?.ok_or_else(not_installed)
}

fn text_bytes(db: &Connection, plugin: &str) -> Result<u64> {
    Ok(db.value("SELECT bytes FROM data_usage WHERE plugin = ?", [plugin])?.unwrap_or(0))
}

/// The size of the waiting events that the plugin pays for. They have a quota of their own.
pub(crate) fn event_bytes(db: &Connection, plugin: &str) -> Result<u64> {
    Ok(db.value("SELECT events FROM data_usage WHERE plugin = ?", [plugin])?.unwrap_or(0))
}

/// Hands over each key that starts with `prefix`, in byte order, with its value.
pub(crate) fn visit(
    db: &Connection,
    plugin: &str,
    prefix: &str,
    mut visitor: impl FnMut(&str, &str) -> ControlFlow<()>,
) -> Result<()> {
    let sql = "SELECT key, value FROM data WHERE plugin = ? AND key >= ? ORDER BY key";
    db.each(sql, [plugin, prefix], &mut |row| {
        let text = |column| -> rusqlite::Result<&str> { Ok(row.get_ref(column)?.as_str()?) };
        let key = text(0)?;
        Ok(if key.starts_with(prefix) { visitor(key, text(1)?) } else { ControlFlow::Break(()) })
    })
}

pub(super) fn over_quota(quota: u64) -> Error {
    let quota = limits::size(quota);
    error!(LimitExceeded, "the plugin's stored data would pass the quota of {quota} (data_bytes)")
}
