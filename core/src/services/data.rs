//! The data store: JSON values by key, private to each plugin.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use rusqlite::Connection;

use super::{Access, Services};
use crate::changes::Topic;
use crate::error::{Error, Result, error};
use crate::registry::not_installed;
use crate::store::Queries;
use crate::{json, limits};

const LONGEST_KEY: u64 = 4096;

impl Services {
    pub(crate) fn data_get(&self, plugin: &str, key: &str) -> Result<Option<String>> {
        let sql = "SELECT value FROM data WHERE plugin = ? AND key = ?";
        self.registry.store.read(|db| db.row(sql, [plugin, key], |row| row.get(0)))
    }

    /// `value` is valid JSON. It is committed when this returns.
    pub(crate) fn data_set(&self, plugin: &str, key: &str, value: &str) -> Result<()> {
        self.check_entry(key, value)?;
        self.registry.store.write(|db| self.data_put(db, plugin, key, value))?;
        self.data_changed(plugin);
        Ok(())
    }

    /// Takes a checked entry. A failure must roll the transaction back.
    pub(crate) fn data_put(
        &self,
        db: &Connection,
        plugin: &str,
        key: &str,
        value: &str,
    ) -> Result<()> {
        // One query, which also keeps a running call from writing for a plugin that was just purged.
        let sql = "SELECT ifnull(bytes, 0) FROM plugins LEFT JOIN data_usage ON plugin = id
                   WHERE id = ?";
        let before: u64 = db.row(sql, [plugin], |row| row.get(0))?.ok_or_else(not_installed)?;
        db.run(
            "INSERT INTO data VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET value = ?3",
            [plugin, key, value],
        )?;
        let quota = self.limits.data_bytes;
        let may_be_over = before + (key.len() + value.len()) as u64 > quota;
        // Under a quota that the app has lowered, a write that frees space must still work.
        if may_be_over && usage(db, plugin)? > quota.max(before) {
            return Err(over_quota(quota));
        }
        Ok(())
    }

    /// Gives whether the key existed.
    pub(crate) fn data_delete(&self, plugin: &str, key: &str) -> Result<bool> {
        let sql = "DELETE FROM data WHERE plugin = ? AND key = ?";
        let existed = self.registry.store.write(|db| db.run(sql, [plugin, key]))? > 0;
        if existed {
            self.data_changed(plugin);
        }
        Ok(existed)
    }

    /// In byte order.
    pub(crate) fn data_keys(&self, plugin: &str, prefix: &str) -> Result<Vec<String>> {
        self.registry.store.read(|db| {
            let mut statement = db.prepare_cached(
                "SELECT key FROM data WHERE plugin = ? AND key >= ? ORDER BY key",
            )?;
            let (mut keys, mut bytes) = (Vec::new(), 0);
            for key in statement.query_map([plugin, prefix], |row| row.get::<_, String>(0))? {
                let key = key?;
                if !key.starts_with(prefix) {
                    break;
                }
                bytes += key.len();
                json::check_size(bytes, &self.limits, "the list of keys")?;
                keys.push(key);
            }
            Ok(keys)
        })
    }

    pub(crate) fn data_usage(&self, plugin: &str) -> Result<u64> {
        self.registry.store.read(|db| usage(db, plugin))
    }

    pub(crate) fn check_entry(&self, key: &str, value: &str) -> Result<()> {
        if key.trim().is_empty() {
            return Err(error!(InvalidInput, "a data key must not be blank"));
        }
        if key.len() as u64 > LONGEST_KEY {
            let limit = limits::size(LONGEST_KEY);
            return Err(error!(LimitExceeded, "a data key is longer than the limit of {limit}"));
        }
        json::check_limits(value, &self.limits, "the value to store")
    }

    pub(crate) fn data_changed(&self, plugin: &str) {
        self.registry.observers.notify(&Topic::Data(plugin.to_owned()));
    }
}

/// Hands over each key that starts with `prefix`, in byte order, with its value.
pub(crate) fn visit(
    db: &Connection,
    plugin: &str,
    prefix: &str,
    mut visitor: impl FnMut(&str, &str) -> ControlFlow<()>,
) -> Result<()> {
    let sql = "SELECT key, value FROM data WHERE plugin = ? AND key >= ? ORDER BY key";
    let mut statement = db.prepare_cached(sql)?;
    let mut rows = statement.query([plugin, prefix])?;
    while let Some(row) = rows.next()? {
        let text = |column| -> rusqlite::Result<&str> { Ok(row.get_ref(column)?.as_str()?) };
        let key = text(0)?;
        if !key.starts_with(prefix) || visitor(key, text(1)?).is_break() {
            break;
        }
    }
    Ok(())
}

fn usage(db: &Connection, plugin: &str) -> Result<u64> {
    let sql = "SELECT bytes FROM data_usage WHERE plugin = ?";
    Ok(db.row(sql, [plugin], |row| row.get(0))?.unwrap_or(0))
}

fn over_quota(quota: u64) -> Error {
    let quota = limits::size(quota);
    error!(LimitExceeded, "the plugin's stored data would pass the quota of {quota}")
}

/// What code on trial has written. It reads its own writes, and they are then thrown away.
#[derive(Default)]
pub(super) struct Overlay {
    /// `None` for a deleted key.
    entries: BTreeMap<String, Option<String>>,
    bytes: u64,
}

impl Overlay {
    fn put(&mut self, key: &str, value: Option<&str>, quota: u64) -> Result<()> {
        // An entry takes room beyond its text.
        let size = |value: Option<&str>| (64 + key.len() + value.map_or(0, str::len)) as u64;
        let old = self.entries.get(key).map_or(0, |old| size(old.as_deref()));
        let bytes = self.bytes - old + size(value);
        if bytes > quota {
            return Err(over_quota(quota));
        }
        self.bytes = bytes;
        self.entries.insert(key.to_owned(), value.map(str::to_owned));
        Ok(())
    }
}

impl Access {
    pub(crate) fn data_get(&self, key: &str) -> Result<Option<String>> {
        let written = self.trial.as_ref().and_then(|trial| trial.lock().entries.get(key).cloned());
        written.map_or_else(|| self.services.data_get(self.id(), key), Ok)
    }

    pub(crate) fn data_set(&self, key: &str, value: &str) -> Result<()> {
        let Some(trial) = &self.trial else {
            return self.services.data_set(self.id(), key, value);
        };
        self.services.check_entry(key, value)?;
        trial.lock().put(key, Some(value), self.limits().data_bytes)
    }

    pub(crate) fn data_delete(&self, key: &str) -> Result<()> {
        match &self.trial {
            Some(trial) => trial.lock().put(key, None, self.limits().data_bytes),
            None => self.services.data_delete(self.id(), key).map(drop),
        }
    }

    pub(crate) fn data_keys(&self, prefix: &str) -> Result<Vec<String>> {
        let stored = self.services.data_keys(self.id(), prefix)?;
        let Some(trial) = &self.trial else {
            return Ok(stored);
        };
        let mut keys = BTreeSet::from_iter(stored);
        for (key, value) in &trial.lock().entries {
            if value.is_none() {
                keys.remove(key);
            } else if key.starts_with(prefix) {
                keys.insert(key.clone());
            }
        }
        Ok(keys.into_iter().collect())
    }
}
