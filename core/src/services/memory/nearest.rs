//! Finds the vectors nearest to a query, by scanning a coarse copy of one space in RAM.
//!
//! A scan takes as long as its bytes take to arrive. So the values' high and low four bits
//! lie apart, and the low ones are read only for a vector that may be among the nearest.

use std::collections::HashMap;
use std::ops::Range;

use rusqlite::{Connection, params};

use super::Scope;
use super::dot::{self, BLOCK, Nibbles};
use super::hits::{Hit, top};
use super::vector::{self, Vector};
use crate::error::{Result, error};
use crate::store::{Queries, Store};

/// The store is free for others between this many vectors of a load.
const LOAD_STEP: usize = 2048;
/// The mean and the spread are those of this many vectors, and of one in this many after them.
const SAMPLE_STEP: usize = 256;
const TYPICAL_LOW_HALF: i32 = 8;
/// What the low halves may add to a cosine, in the vector's unit: five standard deviations.
const MARGIN: f32 = 23.0;

#[derive(Default)]
pub(super) struct VectorIndex {
    space: i64,
    dimensions: usize,
    /// The `sequence` of the last stored vector that has been read.
    read_through: i64,
    entries: Vec<IndexedVector>,
    /// `high` and `low` each hold a row of blocks for each entry.
    high: Vec<Nibbles>,
    low: Vec<Nibbles>,
    /// Numbers the plugins from 1. The app is 0.
    owners: HashMap<String, u32>,
}

#[derive(Clone, Copy)]
struct IndexedVector {
    id: i64,
    unit: f32,
    owner: u32,
}

/// What a scan found.
#[derive(Default)]
pub(super) struct Nearest {
    /// The nearest memories, with cosines that are off by about a thousandth.
    pub hits: Vec<Hit>,
    /// The mean and the standard deviation of the cosines over the whole scope.
    pub mean: f32,
    pub spread: f32,
}

impl VectorIndex {
    /// Takes in what any process has stored or deleted since the last time.
    pub(super) fn update(&mut self, store: &Store, space: i64, dimensions: usize) -> Result<()> {
        if self.space != space {
            *self = Self { space, dimensions, ..Self::default() };
        }
        while !store.read(|db| self.catch_up(&*db.unchecked_transaction()?))? {}
        Ok(())
    }

    pub(super) fn scan(&self, scope: Scope<'_>, query: &Vector, count: usize) -> Nearest {
        let owner = match scope.plugin().map(|id| self.owners.get(id)) {
            Some(None) => return Nearest::default(),
            owner => owner.flatten().copied(),
        };
        let (dot, (query, query_unit)) = (dot::fastest(), query.for_scanning());
        let query_sum: i32 = query.as_flattened().iter().map(|v| i32::from(*v)).sum();
        let (mut hits, mut bar) = (Vec::new(), f32::MIN);
        let (mut seen, mut sample) = (0_usize, Vec::new());
        for (at, entry) in self.entries.iter().enumerate() {
            if owner.is_some_and(|owner| owner != entry.owner) {
                continue;
            }
            let (row, unit) = (self.row(at), entry.unit * query_unit);
            let high = 16 * dot(&query, &self.high[row.clone()]) - vector::ZERO * query_sum;
            let estimate = (high + TYPICAL_LOW_HALF * query_sum) as f32 * unit;
            seen += 1;
            let is_sampled = seen <= SAMPLE_STEP || seen.is_multiple_of(SAMPLE_STEP);
            if !is_sampled && estimate + MARGIN * entry.unit < bar {
                continue;
            }
            let score = (high + dot(&query, &self.low[row])) as f32 * unit;
            if is_sampled {
                sample.push(score);
            }
            if score >= bar {
                hits.push(Hit { id: entry.id, score });
                if hits.len() > 2 * count {
                    hits = top(hits, count);
                    bar = hits.last().map_or(bar, |worst| worst.score);
                }
            }
        }
        let size = sample.len().max(1) as f32;
        let mean = sample.iter().sum::<f32>() / size;
        let squares: f32 = sample.iter().map(|score| (score - mean).powi(2)).sum();
        Nearest { hits: top(hits, count), mean, spread: (squares / size).sqrt() }
    }

    fn row(&self, entry: usize) -> Range<usize> {
        let blocks = self.dimensions.div_ceil(BLOCK);
        entry * blocks..(entry + 1) * blocks
    }

    /// Reads on from one snapshot of the store. Gives whether the copy now matches it.
    fn catch_up(&mut self, db: &Connection) -> Result<bool> {
        let sql = "SELECT vectors FROM memory_spaces WHERE id = ?";
        let stored = db.value(sql, [self.space])?.unwrap_or(0);
        if self.read_new(db, stored)? == LOAD_STEP {
            return Ok(false);
        }
        if self.entries.len() != stored {
            self.drop_deleted(db)?;
        }
        Ok(true)
    }

    fn read_new(&mut self, db: &Connection, stored: usize) -> Result<usize> {
        let mut statement = db.prepare_cached(
            "SELECT sequence, memory, plugin, unit, vector
             FROM memory_vectors CROSS JOIN memories ON memories.id = memory
             WHERE space = ? AND sequence > ? ORDER BY sequence LIMIT ?",
        )?;
        let mut rows = statement.query(params![self.space, self.read_through, LOAD_STEP])?;
        let before = self.entries.len();
        while let Some(row) = rows.next()? {
            let (sequence, id, plugin) = (row.get(0)?, row.get(1)?, row.get(2)?);
            let bytes = row.get_ref(4)?.as_blob().unwrap_or_default();
            if bytes.len() != 2 * self.dimensions {
                return Err(error!(StoreDamaged, "the vector of memory {id} is damaged"));
            }
            let (blocks, unit) = vector::halves(bytes, row.get(3)?);
            self.make_room(stored);
            for [high, low] in blocks {
                self.high.push(high);
                self.low.push(low);
            }
            let owner = self.number(plugin);
            self.entries.push(IndexedVector { id, unit, owner });
            self.read_through = sequence;
        }
        Ok(self.entries.len() - before)
    }

    /// Grows the copy by a sixteenth, where a `Vec` would double.
    fn make_room(&mut self, stored: usize) {
        let held = self.entries.len();
        if held == self.entries.capacity() {
            let more = stored.saturating_sub(held) + held / 16 + 1;
            self.entries.reserve_exact(more);
            self.high.reserve_exact(self.row(more).start);
            self.low.reserve_exact(self.row(more).start);
        }
    }

    fn number(&mut self, plugin: Option<String>) -> u32 {
        let next = self.owners.len() as u32 + 1;
        plugin.map_or(0, |id| *self.owners.entry(id).or_insert(next))
    }

    fn drop_deleted(&mut self, db: &Connection) -> Result<()> {
        // The `+` keeps SQLite on the index that has both columns, away from the vectors' pages.
        let sql = "SELECT memory FROM memory_vectors WHERE +space = ? ORDER BY memory";
        let alive: Vec<i64> = db.column(sql, [self.space])?;
        for at in (0..self.entries.len()).rev() {
            if alive.binary_search(&self.entries[at].id).is_err() {
                self.entries.swap_remove(at);
                let (hole, last) = (self.row(at).start, self.row(self.entries.len()).start);
                for halves in [&mut self.high, &mut self.low] {
                    halves.copy_within(last.., hole);
                    halves.truncate(last);
                }
            }
        }
        Ok(())
    }
}
