//! How near in meaning a text is to descriptions, such as tools'. Their vectors are cached in the
//! store, since a phone takes seconds to embed a few hundred.

use std::sync::Arc;
use std::time::Duration;

use rusqlite::{Connection, params};
use sha2::{Digest, Sha256};

use super::MemoryBank;
use super::embedding::{Embedded, shortened};
use super::filler::{Filler, LARGEST_BATCH};
use super::vector::Vector;
use crate::error::Result;
use crate::executor;
use crate::store::Queries;

const MOST_CACHED: u32 = 10_000;

/// A description, with the key of its vector.
type Keyed = (Vec<u8>, String);

impl MemoryBank {
    /// The cosine between the query and each description. `None` without an embedder, and while it
    /// fails or is slow; the descriptions' vectors are then made in the background.
    pub(crate) async fn similarities(
        self: &Arc<Self>,
        query: &str,
        descriptions: Vec<String>,
    ) -> Option<Vec<f32>> {
        self.filler.as_ref()?;
        let compare = Box::pin(self.compare(query, descriptions));
        let compared = executor::within(self.limits.recall_timeout, compare).await;
        let failed = |cause: &_| log::debug!("Tools are chosen by words alone: {cause}");
        compared.ok()??.inspect_err(failed).ok()?
    }

    async fn compare(
        self: &Arc<Self>,
        query: &str,
        descriptions: Vec<String>,
    ) -> Result<Option<Vec<f32>>> {
        let (filler, limit) = (self.filler()?, self.limits.recall_timeout);
        let mut embedded = filler.embed_query(query, limit).await?;
        let Some(query) = embedded.vectors.pop() else {
            return Ok(None);
        };
        let space = format!("{}\0{}\0", embedded.model, query.dimensions());
        let key = |text: &str| Sha256::new_with_prefix(&space).chain_update(text).finalize();
        let keyed = descriptions.into_iter().map(|it| (key(&it).to_vec(), it));
        let keyed = Arc::<[Keyed]>::from_iter(keyed);
        let fill = Arc::clone(self).cache_vectors(embedded.model, Arc::clone(&keyed));
        executor::handle()?.spawn(fill).await??;
        self.blocking(move |bank| {
            bank.store.read(|db| {
                let sql = "SELECT vector, unit FROM description_vectors WHERE digest = ?";
                let cosine = |row: &rusqlite::Row<'_>| {
                    Ok(query.cosine(row.get_ref(0)?.as_blob()?, row.get(1)?))
                };
                keyed.iter().map(|(key, _)| db.row(sql, [key], cosine)).collect()
            })
        })
        .await
    }

    async fn cache_vectors(self: Arc<Self>, model: String, keyed: Arc<[Keyed]>) -> Result<()> {
        // Whoever holds the lock is embedding the same descriptions, or nearly.
        let Ok(_alone) = self.describing.try_lock() else {
            return Ok(());
        };
        let uncached = self.blocking(move |bank| bank.uncached(&keyed));
        let (filler, limit) = (self.filler()?, self.limits.embedding_timeout);
        for batch in uncached.await?.chunks(LARGEST_BATCH) {
            let texts = Vec::from_iter(batch.iter().map(|(_, text)| text.as_str()));
            let embedded = filler.until_closed(embed_shortening(filler, texts, limit)).await?;
            if embedded.model != model {
                break;
            }
            let keys = Vec::from_iter(batch.iter().map(|(key, _)| key.clone()));
            let store = move |db: &Connection| store_vectors(db, &keys, &embedded.vectors);
            self.blocking(|bank| bank.store.write(store)).await?;
        }
        Ok(())
    }

    fn uncached(&self, keyed: &[Keyed]) -> Result<Vec<Keyed>> {
        self.store.read(|db| {
            let sql = "SELECT 1 FROM description_vectors WHERE digest = ?";
            let mut uncached = Vec::new();
            for description in keyed {
                if !db.has(sql, [&description.0])? {
                    uncached.push(description.clone());
                }
            }
            Ok(uncached)
        })
    }
}

fn store_vectors(db: &Connection, keys: &[Vec<u8>], vectors: &[Vector]) -> Result<()> {
    let sql = "INSERT OR IGNORE INTO description_vectors VALUES (NULL, ?, ?, ?)";
    for (key, vector) in keys.iter().zip(vectors) {
        let (bytes, unit) = vector.for_storing();
        db.run(sql, params![key, unit, bytes])?;
    }
    let sql = "DELETE FROM description_vectors
        WHERE id <= (SELECT max(id) FROM description_vectors) - ?";
    db.run(sql, [MOST_CACHED]).map(drop)
}

/// After a refusal, every text is held to half the length of the longest.
async fn embed_shortening(
    filler: &Filler,
    mut texts: Vec<&str>,
    limit: Duration,
) -> Result<Embedded> {
    loop {
        let failure = match filler.embed(&texts, false, limit).await {
            Ok(embedded) => return Ok(embedded),
            Err(failure) => failure,
        };
        let longest = texts.iter().max_by_key(|text| text.len());
        let half = longest.and_then(|text| shortened(text, &failure));
        let most = half.ok_or(failure)?.len();
        for text in &mut texts {
            *text = text.split_at(text.floor_char_boundary(most)).0;
        }
    }
}
