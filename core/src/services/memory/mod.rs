//! The memory bank: texts that are found again by their words and, with an embedder, by meaning.
//!
//! The `memories` table is the only copy of anything. The word index and the vectors derive from
//! it, so no failure of an embedder can lose a memory.

mod descriptions;
mod dot;
mod embedding;
mod filler;
mod hits;
mod nearest;
mod plugin;
mod recall;
pub(crate) mod rows;
mod spaces;
pub(crate) mod terms;
mod vector;
mod words;

use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;

use crate::changes::Topic;
use crate::error::{Result, error};
use crate::executor::{self, now_ms};
use crate::limits::{self, Limits};
use crate::registry::require_installed;
use crate::store::Store;

pub(super) use embedding::EmbeddingSource;
pub use filler::EmbeddingProgress;
pub(crate) use plugin::PluginMemory;

/// The kind of whatever `save` stores.
const MANUAL: &str = "manual";

/// One text in the memory bank.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record), uniffi(name = "MemoryEntry"))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Memory {
    /// An id that no other memory in this store has had, or ever will.
    pub id: i64,
    /// The text, exactly as it was saved.
    pub content: String,
    /// The memory's kind: `manual` for what the app or a plugin has saved.
    pub kind: String,
    /// The speaker, for a memory that was taken from a chat.
    pub role: Option<String>,
    /// When the memory was saved, in milliseconds since 1970.
    pub created_at_ms: i64,
    /// The plugin that saved the memory. Absent if the app did.
    pub plugin_id: Option<String>,
}

impl Memory {
    /// A new memory, which gets its id when it is stored.
    fn new(content: String, plugin: Option<&str>) -> Self {
        Self {
            id: 0,
            content,
            kind: MANUAL.to_owned(),
            role: None,
            created_at_ms: now_ms(),
            plugin_id: plugin.map(str::to_owned),
        }
    }
}

/// Whose memories a caller sees.
#[derive(Clone, Copy)]
pub(crate) enum Scope<'a> {
    All,
    Plugin(&'a str),
}

impl<'a> Scope<'a> {
    fn plugin(self) -> Option<&'a str> {
        match self {
            Self::All => None,
            Self::Plugin(id) => Some(id),
        }
    }
}

pub(crate) struct MemoryBank {
    store: Arc<Store>,
    limits: Arc<Limits>,
    /// Makes the vectors. `None` without an embedder.
    filler: Option<filler::Filler>,
    /// The vectors in RAM, loaded by the first recall that needs them. Lock them before the store.
    vectors: Mutex<nearest::VectorIndex>,
    /// Held while descriptions are embedded, so that none is sent twice.
    describing: tokio::sync::Mutex<()>,
}

impl MemoryBank {
    pub(super) fn new(
        store: Arc<Store>,
        limits: Arc<Limits>,
        embedder: Option<EmbeddingSource>,
    ) -> Arc<Self> {
        let filler = embedder.map(filler::Filler::new);
        let (vectors, describing) = Default::default();
        Arc::new(Self { store, limits, filler, vectors, describing })
    }

    pub(crate) fn blocking<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> executor::Blocking<T> {
        executor::blocking_on(self, work)
    }

    /// Frees the vectors, unless a recall is using them.
    pub(crate) fn release(&self) {
        if let Some(mut vectors) = self.vectors.try_lock() {
            *vectors = nearest::VectorIndex::default();
        }
    }

    pub(crate) fn close(&self) {
        if let Some(filler) = &self.filler {
            filler.close();
        }
        self.release();
    }

    /// Saves a memory, and commits it before returning. Its vector comes later.
    pub(crate) fn save(&self, content: String, plugin: Option<&str>) -> Result<Memory> {
        let mut memory = Memory::new(content, plugin);
        memory.id = self.store.write(|db| {
            plugin.map_or(Ok(()), |id| require_installed(db, id))?;
            rows::insert(db, &memory, &self.limits)
        })?;
        self.note_additions();
        Ok(memory)
    }

    /// Tells observers, and has the new memories embedded.
    pub(crate) fn note_additions(&self) {
        self.store.notify(Topic::Memories);
        if let Some(filler) = &self.filler {
            filler.wake();
        }
    }

    /// The newest memories that contain `keyword`.
    pub(crate) fn search(
        &self,
        scope: Scope<'_>,
        keyword: &str,
        kind: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Memory>> {
        check_request(keyword, limit, &self.limits)?;
        let filter = rows::Filter::new(keyword, kind);
        self.store.read(|db| rows::newest(db, scope, &filter, limit as usize))
    }

    /// Hands over the memories that contain `keyword`, newest first, while `wants_more` says so.
    /// Gives how many there are. Nobody waits for it, however large the bank.
    pub(crate) fn browse(
        &self,
        keyword: &str,
        wants_more: impl FnMut(Memory) -> bool,
    ) -> Result<usize> {
        let filter = rows::Filter::new(keyword, None);
        rows::browse(&self.store.snapshot()?, &filter, wants_more)
    }

    pub(crate) fn has_embedder(&self) -> bool {
        self.filler.is_some()
    }

    /// Deletes a memory, and gives whether the scope had it.
    pub(crate) fn delete(&self, scope: Scope<'_>, id: i64) -> Result<bool> {
        let existed = self.store.write(|db| rows::delete(db, scope, id))?;
        if existed {
            self.store.notify(Topic::Memories);
            self.store.forget_deleted()?;
        }
        Ok(existed)
    }
}

fn check_request(text: &str, count: u32, limits: &Limits) -> Result<()> {
    check_length(text, "the text to look for", limits)?;
    let most = limits.memory_results;
    if count > most {
        return Err(error!(LimitExceeded, "more memories were asked for than the limit of {most}"));
    }
    Ok(())
}

fn check_length(text: &str, what: &str, limits: &Limits) -> Result<()> {
    if text.len() as u64 > limits.memory_bytes {
        let limit = limits::size(limits.memory_bytes);
        return Err(error!(LimitExceeded, "{what} is larger than the limit of {limit}"));
    }
    Ok(())
}
