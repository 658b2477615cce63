//! A plugin's use of the memory bank: its own memories, or all of them with the `memory` grant.

use super::{Memory, Scope};
use crate::error::Result;
use crate::registry::grants;
use crate::services::{Access, Budget};

impl Access {
    pub(crate) fn memory_save(&self, content: String) -> Result<Memory> {
        match &self.memory_trial {
            Some(trial) => trial.lock().save(self, content),
            None => self.services.memory_save(content, Some(self.id())),
        }
    }

    pub(crate) fn memory_recall(
        &self,
        text: &str,
        count: u32,
        budget: &Budget,
    ) -> Result<Vec<Memory>> {
        let query = self.services.query(text, count)?;
        if let Some(trial) = &self.memory_trial {
            return trial.lock().recall(self, query);
        }
        let query = self.wait(budget, async { Ok(self.services.with_meaning(query).await) })?;
        // The grant is read after the wait, during which it may have been revoked.
        self.services.rank(self.memory_scope()?, &query)
    }

    pub(crate) fn memory_search(
        &self,
        keyword: &str,
        kind: &str,
        limit: u32,
    ) -> Result<Vec<Memory>> {
        match &self.memory_trial {
            Some(trial) => trial.lock().search(self, keyword, kind, limit),
            None => self.services.memory_search(self.memory_scope()?, keyword, Some(kind), limit),
        }
    }

    /// Another's memory is as good as missing.
    pub(crate) fn memory_delete(&self, id: i64) -> Result<bool> {
        match &self.memory_trial {
            Some(trial) => trial.lock().delete(self, id),
            None => self.services.memory_delete(self.memory_scope()?, id),
        }
    }

    pub(super) fn memory_scope(&self) -> Result<Scope<'_>> {
        if self.registry().is_granted(self.id(), grants::MEMORY)? {
            return Ok(Scope::All);
        }
        Ok(Scope::Plugin(self.id()))
    }
}
