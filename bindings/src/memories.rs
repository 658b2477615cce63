//! The memory bank.

use std::sync::Arc;

use crate::callback_mark::call_in;
use crate::convert::{Convert, objects, records, unsigned};
use crate::error::Result;
use crate::observe::ChangeFeed;
use crate::runtime::Carpel;

objects! {
    /// A handle on the memory bank. It sees the app's memories and every plugin's.
    struct Memories(carpel::Memories);
}

records! {
    /// One text in the memory bank.
    struct MemoryEntry: carpel::Memory {
        id: i64,
        content: String,
        /// `manual` for what the app or a plugin has saved.
        kind: String,
        /// Who said it, for a memory that was taken from a chat.
        role: Option<String>,
        /// Since 1970.
        created_at_ms: i64,
        /// The plugin that saved it, unless the app did.
        plugin_id: Option<String>,
    }

    /// How many memories can be recalled by meaning.
    struct EmbeddingProgress: carpel::EmbeddingProgress {
        embedded: i64,
        total: i64,
        /// Why the embedder last failed, until it works again.
        last_error: Option<String>,
    }
}

#[uniffi::export]
impl Carpel {
    fn memories(&self) -> Arc<Memories> {
        self.0.memories().convert()
    }
}

#[uniffi::export]
impl Memories {
    /// Stores a text. It can be recalled at once by its words, and never waits for the embedder.
    async fn save(&self, text: String) -> Result<MemoryEntry> {
        call_in(self.0.save(&text)).await
    }

    /// The most relevant memories first.
    #[uniffi::method(default(count = 5))]
    async fn recall(&self, query: String, count: i32) -> Result<Vec<MemoryEntry>> {
        call_in(self.0.recall(&query, unsigned("count", count)?)).await
    }

    /// The newest memories that contain `keyword`. An empty keyword matches all.
    #[uniffi::method(default(kind = None, limit = 20))]
    async fn search(
        &self,
        keyword: String,
        kind: Option<String>,
        limit: i32,
    ) -> Result<Vec<MemoryEntry>> {
        call_in(self.0.search(&keyword, kind.as_deref(), unsigned("limit", limit)?)).await
    }

    /// Gives whether there was such a memory.
    async fn delete(&self, id: i64) -> Result<bool> {
        call_in(self.0.delete(id)).await
    }

    async fn progress(&self) -> Result<EmbeddingProgress> {
        call_in(self.0.progress()).await
    }

    /// Fills in the missing vectors now. Cancelling keeps the vectors made so far.
    async fn embed_pending(&self) -> Result<()> {
        call_in(self.0.embed_pending()).await
    }

    /// Wakes when a memory is saved or deleted, and when the progress changes.
    fn watch(&self) -> Arc<ChangeFeed> {
        self.0.watch().convert()
    }
}
