//! What each plugin may do, has been refused, and is waiting to be told.

use std::collections::BTreeSet;

use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, params};
use serde::Serialize;

use super::{Registry, capabilities, replace_engine};
use crate::error::{Result, error};
use crate::package::{ConfigKind, HookEvent, Manifest, Page, host_pattern};
use crate::store::{Json, Queries};

pub(crate) const HOST_PREFIX: &str = "host:";
/// Lets a page run scripts from exactly one host.
pub(crate) const SCRIPT_PREFIX: &str = "script:";
/// Lets a plugin call one of the app's abilities. Only the user gives it, never a manifest.
pub(crate) const ABILITY_PREFIX: &str = "app:";
pub(crate) const READ_MESSAGES: &str = "read-messages";
pub(crate) const MEMORY: &str = "memory";
pub(crate) const MUSIC: &str = "music";
pub(crate) const MODEL_KEY: &str = "model-key";
pub(crate) const FULL_ACCESS: &str = "full-access";
pub(crate) const OVERLAY: &str = "overlay";
pub(crate) const CONVERSATION_CHAT: &str = "conversation_chat";
pub(crate) const AI_CHAT: &str = "ai_chat";
/// The grants that a user can give a plugin whose manifest does not ask for them.
const GENERAL: [&str; 5] = [READ_MESSAGES, MEMORY, MUSIC, MODEL_KEY, OVERLAY];
/// A plugin can ask for endless made-up hosts; the list that the user sees stays short.
const MOST_PENDING: u32 = 50;
const LONGEST_ABILITY_NAME: usize = 64;

/// One thing that a plugin may do, or has asked to.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[non_exhaustive]
pub struct Grant {
    /// The grant's name, such as `host:NAME`, `script:NAME`, `app:NAME`, `memory`, or a manifest's
    /// permission.
    pub name: String,
    /// Where the grant stands.
    pub state: GrantState,
    /// For `app:NAME`, the description that the app gave that ability, while it is set.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "uniffi", uniffi(default = None))]
    pub description: Option<String>,
}

/// Where a grant stands.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Enum))]
#[serde(rename_all = "lowercase")]
pub enum GrantState {
    /// The plugin has the grant.
    Granted,
    /// The user refused or revoked the grant, and is not asked again.
    Denied,
    /// The plugin wants the grant, and the user has not answered.
    Pending,
}

impl GrantState {
    /// The word for this value in listings and in the store.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Granted => "granted",
            Self::Denied => "denied",
            Self::Pending => "pending",
        }
    }
}

impl FromSql for GrantState {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        let text = value.as_str()?;
        let states = [Self::Granted, Self::Denied, Self::Pending];
        let state = states.into_iter().find(|state| state.as_str() == text);
        state.ok_or(FromSqlError::InvalidType)
    }
}

/// What installing this manifest grants.
pub(crate) fn requested(manifest: &Manifest) -> BTreeSet<String> {
    let modules = manifest.modules();
    let reads_messages = manifest.hooks.iter().any(|hook| hook.event != HookEvent::DailyCron)
        || modules.is_some_and(|modules| !modules.extensions.is_empty());
    let has_model = manifest.config.iter().any(|field| field.kind == ConfigKind::Model);
    let implied = [
        (READ_MESSAGES, reads_messages),
        (MODEL_KEY, has_model),
        (FULL_ACCESS, modules.is_some_and(|m| m.full_access)),
        (MEMORY, manifest.page == Some(Page::MemoryBank)),
    ];
    let implied =
        implied.into_iter().filter(|(_, applies)| *applies).map(|(name, _)| name.to_owned());
    let hosts = manifest.allowed_hosts.iter().flatten();
    hosts
        .map(|host| format!("{HOST_PREFIX}{host}"))
        .chain(manifest.permissions.iter().cloned())
        .chain(implied)
        .collect()
}

/// The grant for the ability of this name.
pub(crate) fn for_ability(name: &str) -> Result<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    if !(1..=LONGEST_ABILITY_NAME).contains(&name.len()) || !name.chars().all(is_allowed) {
        return Err(error!(
            InvalidInput,
            "an ability's name is 1 to {LONGEST_ABILITY_NAME} of A-Z, a-z, 0-9, _, . and -"
        ));
    }
    Ok(format!("{ABILITY_PREFIX}{name}"))
}

pub(crate) fn is_offline(manifest: &Manifest) -> bool {
    manifest.allowed_hosts.as_ref().is_some_and(Vec::is_empty)
}

/// Whether the user has refused this grant, or for a host the nearest one that covers it.
pub(crate) fn is_refused(held: &[Grant], name: &str) -> bool {
    let nearest = match name.strip_prefix(HOST_PREFIX) {
        Some(host) => nearest_decision(held, host).map(|(_, state)| state),
        None => held.iter().find(|grant| grant.name == name).map(|grant| grant.state),
    };
    nearest == Some(GrantState::Denied)
}

/// The most specific of the granted and denied patterns that cover a host.
pub(crate) fn nearest_decision<'a>(held: &'a [Grant], host: &str) -> Option<(&'a str, GrantState)> {
    held.iter()
        .filter(|grant| grant.state != GrantState::Pending)
        .filter_map(|grant| Some((grant.name.strip_prefix(HOST_PREFIX)?, grant.state)))
        .filter(|(pattern, _)| host_pattern::covers(pattern, host))
        .max_by_key(|(pattern, _)| pattern.trim_start_matches('*').len())
}

pub(crate) fn held(db: &Connection, id: &str) -> Result<Vec<Grant>> {
    let sql = "SELECT name, state FROM grants WHERE plugin = ? ORDER BY name";
    db.rows(sql, [id], |row| {
        let (name, state) = row.try_into()?;
        Ok(Grant { name, state, description: None })
    })
}

/// Brings the grants in line with a new version. What the user revoked stays revoked.
pub(super) fn follow_manifest(db: &Connection, manifest: &Manifest) -> Result<()> {
    let (mut requested, held) = (requested(manifest), held(db, &manifest.id)?);
    requested.retain(|name| !is_refused(&held, name));
    db.run(
        "DELETE FROM grants WHERE plugin = ?1 AND state <> 'denied' AND (
             (from_manifest AND name NOT IN (SELECT value FROM json_each(?2)))
             OR (?3 AND name GLOB 'host:*'))",
        params![manifest.id, Json(&requested), is_offline(manifest)],
    )?;
    // It would hold back a later version that does not ask for it.
    let asks_for_full_access = manifest.modules().is_some_and(|m| m.full_access);
    let sql = "DELETE FROM grants WHERE plugin = ? AND name = ? AND NOT ?";
    db.run(sql, params![manifest.id, FULL_ACCESS, asks_for_full_access])?;
    for name in &requested {
        db.run(
            "INSERT INTO grants VALUES (?, ?, 'granted', 1)
             ON CONFLICT DO UPDATE SET state = 'granted', from_manifest = 1
             WHERE state = 'pending'",
            [&manifest.id, name],
        )?;
    }
    Ok(())
}

/// The stored spelling of a grant that this plugin can hold.
fn normalised(manifest: &Manifest, written: &str) -> Result<String> {
    if let Some(host) = written.strip_prefix(HOST_PREFIX) {
        let host = host_pattern::normalise(host)
            .ok_or_else(|| error!(InvalidInput, "{host:?} is not a host name"))?;
        return Ok(format!("{HOST_PREFIX}{host}"));
    }
    if let Some(host) = written.strip_prefix(SCRIPT_PREFIX) {
        let host = host_pattern::normalise(host)
            .filter(|_| !host.contains('*'))
            .ok_or_else(|| error!(InvalidInput, "{host:?} is not the name of one host"))?;
        return Ok(format!("{SCRIPT_PREFIX}{host}"));
    }
    if let Some(name) = written.strip_prefix(ABILITY_PREFIX) {
        return for_ability(name);
    }
    let permissions = manifest.permissions.iter().map(String::as_str);
    let mut known: BTreeSet<_> = permissions.chain(GENERAL).collect();
    if let Some(modules) = manifest.modules() {
        known.extend(capabilities::CAPABILITIES.map(|(name, ..)| name));
        known.extend(modules.full_access.then_some(FULL_ACCESS));
    }
    if !known.contains(written) {
        let known = Vec::from_iter(known).join(", ");
        return Err(error!(
            InvalidInput,
            "{written:?} is not a grant; this plugin can have host:NAME, script:NAME, app:NAME, {known}"
        ));
    }
    Ok(written.to_owned())
}

impl Registry {
    pub(crate) fn grants(&self, id: &str) -> Result<Vec<Grant>> {
        self.store.read(|db| held(db, id))
    }

    /// The grants that the user gave by hand, and that would pass to this version.
    pub(crate) fn user_grants_kept_by(&self, manifest: &Manifest) -> Result<Vec<String>> {
        let sql = "SELECT name FROM grants WHERE plugin = ?1 AND state = 'granted'
                   AND NOT from_manifest AND NOT (?2 AND name GLOB 'host:*') ORDER BY name";
        let params = params![manifest.id, is_offline(manifest)];
        self.store.read(|db| db.rows(sql, params, |row| row.get(0)))
    }

    pub(crate) fn grant_state(&self, id: &str, name: &str) -> Result<Option<GrantState>> {
        let sql = "SELECT state FROM grants WHERE plugin = ? AND name = ?";
        self.store.read(|db| db.row(sql, [id, name], |row| row.get(0)))
    }

    pub(crate) fn is_granted(&self, id: &str, name: &str) -> Result<bool> {
        Ok(self.grant_state(id, name)? == Some(GrantState::Granted))
    }

    /// Records the user's answer. Gives whether the plugin's engine is now out of date.
    pub(crate) fn decide(&self, id: &str, grant: &str, state: GrantState) -> Result<bool> {
        self.change(id, |db, plugin| {
            let manifest = plugin.manifest();
            let name = normalised(manifest, grant)?;
            let is_network = name.starts_with(HOST_PREFIX) || name.starts_with(SCRIPT_PREFIX);
            if state == GrantState::Granted && is_network && is_offline(manifest) {
                return Err(error!(
                    InvalidInput,
                    "its manifest has an empty allowedHosts, which means no network"
                ));
            }
            let changed = db.run(
                "INSERT INTO grants VALUES (?1, ?2, ?3, 0)
                 ON CONFLICT DO UPDATE SET state = ?3 WHERE state <> ?3",
                [id, &name, state.as_str()],
            )?;
            // The key is part of the `config` that the engine was started with.
            let is_outdated = changed > 0 && [MODEL_KEY, FULL_ACCESS].contains(&name.as_str());
            if is_outdated {
                replace_engine(db, id)?;
            }
            Ok(is_outdated)
        })
    }

    /// Lists a request that the user has not answered.
    pub(crate) fn note_pending(&self, id: &str, name: &str) -> Result<()> {
        if self.grant_state(id, name)?.is_some() {
            return Ok(());
        }
        self.change(id, |db, _| {
            db.run(
                "INSERT OR IGNORE INTO grants SELECT ?1, ?2, 'pending', 0
                 WHERE (SELECT count(*) FROM grants WHERE plugin = ?1 AND state = 'pending') < ?3",
                params![id, name, MOST_PENDING],
            )
        })?;
        Ok(())
    }
}
