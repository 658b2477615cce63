//! The bank as code on trial has it. It sees its own saves and deletes, which are then thrown away,
//! and nothing of it reaches the embedder.

use std::collections::HashSet;

use super::recall::Query;
use super::rows::{self, Filter, Usage};
use super::{Memory, check_request, words};
use crate::error::Result;
use crate::services::Access;

/// Above every real id, and still exact as a JavaScript number.
const FIRST_ID: i64 = 1 << 52;

#[derive(Default)]
pub(in crate::services) struct Overlay {
    saved: Vec<Memory>,
    usage: Usage,
    deleted: HashSet<i64>,
}

impl Overlay {
    pub(super) fn save(&mut self, access: &Access, content: String) -> Result<Memory> {
        rows::check_content(&content, access.limits())?;
        self.usage = self.usage.with(&content, access.limits())?;
        let mut memory = Memory::new(content, Some(access.id()));
        memory.id = FIRST_ID + self.saved.len() as i64;
        self.saved.push(memory.clone());
        Ok(memory)
    }

    pub(super) fn recall(&self, access: &Access, mut query: Query) -> Result<Vec<Memory>> {
        let count = query.count;
        query.count += self.deleted.len();
        let stored = access.services.rank(access.memory_scope()?, &query)?;
        Ok(self.over(stored, count, |memory| words::overlap(&memory.content, &query.text)))
    }

    pub(super) fn search(
        &self,
        access: &Access,
        keyword: &str,
        kind: &str,
        limit: u32,
    ) -> Result<Vec<Memory>> {
        check_request(keyword, limit, access.limits())?;
        let (scope, filter) = (access.memory_scope()?, Filter::new(keyword, Some(kind)));
        let enough = limit as usize + self.deleted.len();
        let stored = access.registry().store.read(|db| rows::newest(db, scope, &filter, enough))?;
        Ok(self.over(stored, limit as usize, |memory| filter.accepts(memory)))
    }

    pub(super) fn delete(&mut self, access: &Access, id: i64) -> Result<bool> {
        let scope = access.memory_scope()?;
        let exists = (FIRST_ID..FIRST_ID + self.saved.len() as i64).contains(&id)
            || access.registry().store.read(|db| rows::get(db, scope, id))?.is_some();
        Ok(exists && self.deleted.insert(id))
    }

    fn over(
        &self,
        stored: Vec<Memory>,
        count: usize,
        fits: impl Fn(&Memory) -> bool,
    ) -> Vec<Memory> {
        let saved = self.saved.iter().rev().filter(|memory| fits(memory));
        let all = saved.cloned().chain(stored);
        let kept = all.filter(|memory| !self.deleted.contains(&memory.id));
        kept.take(count).collect()
    }
}
