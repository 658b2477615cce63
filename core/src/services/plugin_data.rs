//! The data store as one engine has it.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;

use super::data::{Data, check_entry, over_quota};
use crate::error::Result;

/// What code on trial has written. It reads its own writes, and they are then thrown away.
#[derive(Default)]
pub(crate) struct Overlay {
    /// Each written key's value, or `None` for a deleted key.
    pub entries: BTreeMap<String, Option<String>>,
    bytes: u64,
}

impl Overlay {
    pub(crate) fn put(&mut self, key: &str, value: Option<&str>, quota: u64) -> Result<()> {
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

pub(crate) struct PluginData {
    pub(super) data: Data,
    pub(super) plugin: String,
    pub(super) trial: Option<Mutex<Overlay>>,
}

impl PluginData {
    pub(crate) fn get(&self, key: &str) -> Result<Option<String>> {
        let written = self.trial.as_ref().and_then(|trial| trial.lock().entries.get(key).cloned());
        written.map_or_else(|| self.data.get(&self.plugin, key), Ok)
    }

    pub(crate) fn set(&self, key: &str, value: &str) -> Result<()> {
        let Some(trial) = &self.trial else {
            return self.data.set(&self.plugin, key, value);
        };
        check_entry(key, value, &self.data.limits)?;
        trial.lock().put(key, Some(value), self.data.limits.data_bytes)
    }

    pub(crate) fn delete(&self, key: &str) -> Result<()> {
        match &self.trial {
            Some(trial) => trial.lock().put(key, None, self.data.limits.data_bytes),
            None => self.data.delete(&self.plugin, key).map(drop),
        }
    }

    pub(crate) fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        let stored = self.data.keys(&self.plugin, prefix)?;
        let Some(trial) = &self.trial else { return Ok(stored) };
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
