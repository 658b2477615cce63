//! Ranks memories for a query, by words and meaning together.

use std::collections::HashMap;
use std::sync::{Arc, mpsc};

use rusqlite::Connection;

use super::hits::{Hit, top};
use super::nearest::Nearest;
use super::rows::{self, Usage};
use super::vector::Vector;
use super::{Memory, MemoryBank, Scope, check_request, spaces, words};
use crate::error::Result;

/// How many more candidates than were asked for each ranking puts forward.
const SPARE_CANDIDATES: usize = 20;
/// The least that a word score of one is worth, in standard deviations of the query's cosines.
/// That unit suits any model, whether its cosines fill the range or crowd around 0.8.
const WORD_WORTH: f32 = 3.0;
/// Words still decide when all the cosines are the same.
const SMALLEST_SPREAD: f32 = 0.001;

/// A checked request, with the query's model and vector if the embedder gave them.
pub(crate) struct RecallQuery {
    pub text: String,
    pub count: usize,
    meaning: Option<(String, Vector)>,
}

impl MemoryBank {
    /// Recalls for the app, which sees every memory.
    pub(crate) async fn recall(self: &Arc<Self>, text: &str, count: u32) -> Result<Vec<Memory>> {
        let query = self.with_meaning(self.query(text, count)?).await;
        self.blocking(move |bank| bank.rank(Scope::All, &query)).await
    }

    pub(super) fn query(&self, text: &str, count: u32) -> Result<RecallQuery> {
        check_request(text, count, &self.limits)?;
        Ok(RecallQuery { text: text.to_owned(), count: count as usize, meaning: None })
    }

    pub(super) async fn with_meaning(&self, mut query: RecallQuery) -> RecallQuery {
        if query.count > 0 && !query.text.trim().is_empty() {
            query.meaning = self.embed_query(&query.text).await;
        }
        query
    }

    /// The memories that fit the query, best first.
    pub(super) fn rank(&self, scope: Scope<'_>, query: &RecallQuery) -> Result<Vec<Memory>> {
        let candidates = query.count + SPARE_CANDIDATES;
        let by_words = || {
            let best = |db: &Connection| words::best(db, scope, &query.text, candidates);
            self.store.read(|db| best(&*db.unchecked_transaction()?))
        };
        let (mut hits, by_meaning) = if let Some((model, vector)) = &query.meaning
            && let Some(space) = self.space_for(model, vector)?
        {
            let mut index = self.vectors.lock();
            index.update(&self.store, space, vector.dimensions())?;
            let index = &*index;
            let scan = || index.scan(scope, vector, candidates);
            // In a large bank both rankings take milliseconds, and the scan needs no store.
            std::thread::scope(|threads| {
                let (starting, started) = mpsc::channel::<()>();
                let scanning = std::thread::Builder::new().spawn_scoped(threads, move || {
                    drop(starting);
                    scan()
                });
                // Linux may start a thread on its parent's core, but wakes one on an idle core.
                _ = started.recv();
                let hits = by_words();
                let nearest = scanning.ok().and_then(|it| it.join().ok()).unwrap_or_else(scan);
                hits.map(|hits| (hits, Some((space, vector, nearest))))
            })?
        } else {
            (by_words()?, None)
        };
        self.store.read(|db| {
            let db = &*db.unchecked_transaction()?;
            if let Some((space, vector, nearest)) = by_meaning {
                hits = fuse(db, space, vector, &nearest, &hits)?;
            }
            let best = top(hits, query.count).into_iter();
            best.filter_map(|hit| rows::get(db, scope, hit.id).transpose()).collect()
        })
    }

    /// The embedder has just answered, so this is also the time to fill in what the space lacks.
    fn space_for(&self, model: &str, vector: &Vector) -> Result<Option<i64>> {
        let (space, usage) = self.store.read(|db| {
            let space = spaces::find(db, model, Some(vector.dimensions()))?;
            Ok((space, Usage::of(db, Scope::All)?))
        })?;
        if space.map_or(0, |space| space.vectors) < usage.memories
            && let Some(filler) = &self.filler
        {
            filler.wake();
        }
        Ok(space.map(|space| space.id))
    }
}

/// Adds scores, not ranks: by rank, the best of several chance matches would count as much as the
/// one memory with the name or number that was asked for.
fn fuse(
    db: &Connection,
    space: i64,
    query: &Vector,
    nearest: &Nearest,
    by_words: &[Hit],
) -> Result<Vec<Hit>> {
    let mut scores = HashMap::new();
    for Hit { id, .. } in &nearest.hits {
        scores.extend(spaces::cosine(db, space, *id, query)?.map(|cosine| (*id, cosine)));
    }
    // The larger the bank, the further its nearest vector leads by chance alone.
    let lead = nearest.hits.first().map_or(0.0, |best| best.score - nearest.mean);
    let word_worth = lead.max(WORD_WORTH * nearest.spread.max(SMALLEST_SPREAD));
    for (rank, hit) in by_words.iter().enumerate() {
        // A memory that has no vector yet is taken to rank as high by meaning as it does by words.
        let peer = nearest.hits.get(rank).or(nearest.hits.last());
        let cosine = spaces::cosine(db, space, hit.id, query)?;
        let cosine = cosine.or(peer.map(|peer| peer.score)).unwrap_or(0.0);
        scores.insert(hit.id, cosine + word_worth * hit.score);
    }
    Ok(scores.into_iter().map(|(id, score)| Hit { id, score }).collect())
}
