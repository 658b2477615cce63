//! A plugin's data as the app and backups see it. As released, that includes the scoped settings
//! which are no secrets, under their stored names. Every function here blocks on the disk.

use std::ops::ControlFlow;

use rusqlite::Connection;

use super::data::{self, Data};
use super::settings::{is_scoped, rows};
use crate::changes::Topic;
use crate::error::Result;
use crate::limits::Limits;
use crate::registry;

pub(crate) fn get(data: &Data, plugin: &str, key: &str) -> Result<Option<String>> {
    let stored = data.get(plugin, key)?;
    if stored.is_some() || !is_scoped(key) {
        return Ok(stored);
    }
    data.store.read(|db| rows::metered_value(db, plugin, key))
}

pub(crate) fn keys(data: &Data, plugin: &str, prefix: &str) -> Result<Vec<String>> {
    let mut keys = data.keys(plugin, prefix)?;
    let names = data.store.read(|db| rows::metered_names(db, plugin))?.into_iter();
    keys.extend(names.filter(|name| name.starts_with(prefix)));
    keys.sort();
    Ok(keys)
}

pub(crate) fn set(data: &Data, plugin: &str, key: &str, value: &str) -> Result<()> {
    data::check_entry(key, value, &data.limits)?;
    let topic = Topic::Data(plugin.to_owned());
    data.store.change(topic, |db| {
        data::within_quota(db, plugin, &data.limits, &mut || put(db, plugin, key, value))
    })
}

/// Deletes an entry, and gives whether its key existed.
pub(crate) fn delete(data: &Data, plugin: &str, key: &str) -> Result<bool> {
    let topic = Topic::Data(plugin.to_owned());
    let was_setting =
        is_scoped(key) && data.store.change(topic, |db| rows::delete_metered(db, plugin, key))?;
    Ok(data.delete(plugin, key)? || was_setting)
}

/// Stores a backup's entry that has been checked. A failure must roll the transaction back.
pub(crate) fn restore(
    db: &Connection,
    plugin: &str,
    key: &str,
    value: &str,
    limits: &Limits,
) -> Result<()> {
    data::within_quota_of_text(db, plugin, limits, &mut || put(db, plugin, key, value))
}

fn put(db: &Connection, plugin: &str, key: &str, value: &str) -> Result<()> {
    let is_setting = is_scoped(key)
        && registry::get(db, plugin)?.manifest().traits.has_scoped_settings
        && rows::put_metered(db, plugin, key, value)?;
    if is_setting { Ok(()) } else { data::put(db, plugin, key, value) }
}

pub(crate) fn visit(
    db: &Connection,
    plugin: &str,
    mut visitor: impl FnMut(&str, &str) -> Result<()>,
) -> Result<()> {
    let mut outcome = Ok(());
    data::visit(db, plugin, "", |key, value| {
        outcome = visitor(key, value);
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    outcome?;
    rows::metered(db, plugin)?.iter().try_for_each(|(name, value)| visitor(name, value))
}
