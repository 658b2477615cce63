//! A plugin's use of the memory bank: its own memories, or all of them with the `memory` grant.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

use super::recall::RecallQuery;
use super::rows::{self, Filter, Usage};
use super::{Memory, MemoryBank, Scope, check_request, words};
use crate::error::Result;
use crate::registry::{Grants, Permission, Principal};

/// Ids on trial lie above every real id, and are still exact as JavaScript numbers.
const FIRST_TRIAL_ID: i64 = 1 << 52;

pub(crate) struct PluginMemory {
    bank: Arc<MemoryBank>,
    grants: Arc<Grants>,
    plugin: String,
    trial: Option<Mutex<TrialMemories>>,
}

/// Code on trial sees its own saves and deletes, which are then thrown away.
#[derive(Default)]
struct TrialMemories {
    saved: Vec<Memory>,
    usage: Usage,
    deleted: HashSet<i64>,
}

impl TrialMemories {
    fn over(
        &self,
        stored: Vec<Memory>,
        count: usize,
        fits: impl Fn(&Memory) -> bool,
    ) -> Vec<Memory> {
        let all = self.saved.iter().rev().filter(|memory| fits(memory)).cloned().chain(stored);
        all.filter(|memory| !self.deleted.contains(&memory.id)).take(count).collect()
    }
}

impl PluginMemory {
    pub(crate) fn new(
        bank: Arc<MemoryBank>,
        grants: Arc<Grants>,
        plugin: String,
        is_on_trial: bool,
    ) -> Self {
        Self { bank, grants, plugin, trial: is_on_trial.then(Mutex::default) }
    }

    pub(crate) fn save(&self, content: String) -> Result<Memory> {
        let Some(mut trial) = self.trial() else {
            return self.bank.save(content, Some(&self.plugin));
        };
        rows::check_content(&content, &self.bank.limits)?;
        trial.usage = trial.usage.with(&content, &self.bank.limits)?;
        let mut memory = Memory::new(content, Some(&self.plugin));
        memory.id = FIRST_TRIAL_ID + trial.saved.len() as i64;
        trial.saved.push(memory.clone());
        Ok(memory)
    }

    /// Waits for the embedder, which hears nothing of code on trial.
    pub(crate) async fn query(&self, text: &str, count: u32) -> Result<RecallQuery> {
        let query = self.bank.query(text, count)?;
        Ok(if self.trial.is_some() { query } else { self.bank.with_meaning(query).await })
    }

    /// Reads the grant only now, since it may have been revoked while the query waited.
    pub(crate) fn recall(&self, mut query: RecallQuery) -> Result<Vec<Memory>> {
        let Some(trial) = self.trial() else { return self.bank.rank(self.scope()?, &query) };
        let count = query.count;
        query.count += trial.deleted.len();
        let stored = self.bank.rank(self.scope()?, &query)?;
        Ok(trial.over(stored, count, |memory| words::overlap(&memory.content, &query.text)))
    }

    pub(crate) fn search(&self, keyword: &str, kind: &str, limit: u32) -> Result<Vec<Memory>> {
        let scope = self.scope()?;
        let Some(trial) = self.trial() else {
            return self.bank.search(scope, keyword, Some(kind), limit);
        };
        check_request(keyword, limit, &self.bank.limits)?;
        let filter = Filter::new(keyword, Some(kind));
        let enough = limit as usize + trial.deleted.len();
        let stored = self.bank.store.read(|db| rows::newest(db, scope, &filter, enough))?;
        Ok(trial.over(stored, limit as usize, |memory| filter.accepts(memory)))
    }

    /// Deletes a memory. One outside the plugin's scope is as good as missing.
    pub(crate) fn delete(&self, id: i64) -> Result<bool> {
        let scope = self.scope()?;
        let Some(mut trial) = self.trial() else { return self.bank.delete(scope, id) };
        let exists = (FIRST_TRIAL_ID..FIRST_TRIAL_ID + trial.saved.len() as i64).contains(&id)
            || self.bank.store.read(|db| rows::get(db, scope, id))?.is_some();
        Ok(exists && trial.deleted.insert(id))
    }

    fn trial(&self) -> Option<MutexGuard<'_, TrialMemories>> {
        self.trial.as_ref().map(Mutex::lock)
    }

    fn scope(&self) -> Result<Scope<'_>> {
        let has_all = self.grants.allow(Principal::PluginId(&self.plugin), Permission::Memory)?;
        Ok(if has_all { Scope::All } else { Scope::Plugin(&self.plugin) })
    }
}
