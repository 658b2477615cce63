//! The memory bank.

use carpel::{EmbeddingProgress, Memory};

use crate::callback_mark::call_in;
use crate::convert::unsigned;
use crate::error::Result;
use crate::observe::ChangeFeed;
use crate::runtime::Carpel;

/// A handle on the memory bank. It sees the app's memories and every plugin's.
#[derive(uniffi::Object)]
pub(crate) struct Memories(carpel::Memories);

#[uniffi::export]
impl Carpel {
    /// A handle on the memory bank.
    fn memories(&self) -> Memories {
        Memories(self.0.memories())
    }
}

#[uniffi::export]
impl Memories {
    /// Stores a text. It can be recalled at once by its words, and never waits for the embedder.
    async fn save(&self, text: String) -> Result<Memory> {
        call_in(self.0.save(&text)).await
    }

    /// Recalls memories by a query, the most relevant first.
    #[uniffi::method(default(count = 5))]
    async fn recall(&self, query: String, count: i32) -> Result<Vec<Memory>> {
        call_in(self.0.recall(&query, unsigned("count", count)?)).await
    }

    /// The newest memories that contain `keyword`. An empty keyword matches all.
    #[uniffi::method(default(kind = None, limit = 20))]
    async fn search(
        &self,
        keyword: String,
        kind: Option<String>,
        limit: i32,
    ) -> Result<Vec<Memory>> {
        call_in(self.0.search(&keyword, kind.as_deref(), unsigned("limit", limit)?)).await
    }

    /// Deletes a memory, and gives whether there was one.
    async fn delete(&self, id: i64) -> Result<bool> {
        call_in(self.0.delete(id)).await
    }

    /// How many memories can be recalled by meaning.
    async fn progress(&self) -> Result<EmbeddingProgress> {
        call_in(self.0.progress()).await
    }

    /// Fills in the missing vectors now. Cancelling keeps the vectors made so far.
    async fn embed_pending(&self) -> Result<()> {
        call_in(self.0.embed_pending()).await
    }

    /// Wakes when a memory is saved or deleted, and when the progress changes.
    fn watch(&self) -> ChangeFeed {
        ChangeFeed::new(self.0.watch())
    }
}
