//! The app's side of the memory bank.

use std::sync::Arc;

use super::{Carpel, Runtime};
use crate::changes::{Changes, Topic};
use crate::error::Result;
use crate::services::memory::{EmbeddingProgress, Memory, MemoryBank, Scope};

/// A handle on the memory bank. It sees the app's memories and every plugin's.
#[derive(Clone)]
pub struct Memories(Arc<Runtime>);

impl Carpel {
    /// The memory bank.
    pub fn memories(&self) -> Memories {
        Memories(Arc::clone(&self.0))
    }
}

impl Memories {
    /// Stores a text. It can be recalled at once by its words, and never waits for the embedder.
    pub async fn save(&self, text: &str) -> Result<Memory> {
        let text = text.to_owned();
        self.0.services.memory.blocking(move |bank| bank.save(text, None)).await
    }

    /// At most `count` memories, the most relevant first. Without a working embedder, only those
    /// that share a word with the query.
    pub async fn recall(&self, query: &str, count: u32) -> Result<Vec<Memory>> {
        self.0.services.memory.recall(query, count).await
    }

    /// At most `limit` memories that contain `keyword`, newest first. Case, accents and full-width
    /// forms make no difference, and an empty keyword matches all.
    pub async fn search(
        &self,
        keyword: &str,
        kind: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Memory>> {
        let (keyword, kind) = (keyword.to_owned(), kind.map(str::to_owned));
        let search =
            move |bank: &MemoryBank| bank.search(Scope::All, &keyword, kind.as_deref(), limit);
        self.0.services.memory.blocking(search).await
    }

    /// Erases a memory, with its words and vectors. Gives whether there was one.
    pub async fn delete(&self, id: i64) -> Result<bool> {
        self.0.services.memory.blocking(move |bank| bank.delete(Scope::All, id)).await
    }

    /// How many memories have their vector.
    pub async fn progress(&self) -> Result<EmbeddingProgress> {
        self.0.services.memory.embedding_progress().await
    }

    /// Fills in the missing vectors now, and fails if the embedder leaves any out. Dropping the
    /// future stops it, and keeps the vectors made so far.
    pub async fn embed_pending(&self) -> Result<()> {
        self.0.services.memory.embed_pending().await
    }

    /// Wakes when a memory is saved or deleted, and when the progress changes.
    pub fn watch(&self) -> Changes {
        self.0.services.observers.watch(Topic::Memories)
    }
}
