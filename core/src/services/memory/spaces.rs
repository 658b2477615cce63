//! The stored vectors. Each belongs to a space, and compares only with the others in it.

use rusqlite::{Connection, params};

use super::vector::Vector;
use crate::error::Result;
use crate::store::Queries;

/// The vectors that one model gives at one size.
#[derive(Clone, Copy)]
pub(super) struct Space {
    pub id: i64,
    pub vectors: u64,
}

/// The model's space of that size, or without `dimensions` its newest.
pub(super) fn find(
    db: &Connection,
    model: &str,
    dimensions: Option<usize>,
) -> Result<Option<Space>> {
    let sql = "SELECT id, vectors FROM memory_spaces
               WHERE model = ?1 AND dimensions = ifnull(?2, dimensions) ORDER BY id DESC LIMIT 1";
    db.row(sql, params![model, dimensions], |row| {
        let (id, vectors) = row.try_into()?;
        Ok(Space { id, vectors })
    })
}

/// The first memories after the id `after` that have no vector in the space, with their text.
pub(super) fn missing(
    db: &Connection,
    space: Option<i64>,
    after: i64,
    count: usize,
) -> Result<Vec<(i64, String)>> {
    let sql = "SELECT id, content FROM memories WHERE id > ?2 AND NOT EXISTS (
                   SELECT 1 FROM memory_vectors WHERE memory = memories.id AND space = ?1)
               ORDER BY id LIMIT ?3";
    db.rows(sql, params![space, after, count], |row| row.try_into())
}

/// Stores vectors and gives their space's id. A memory deleted or embedded meanwhile is skipped.
pub(super) fn store(db: &Connection, model: &str, ids: &[i64], vectors: &[Vector]) -> Result<i64> {
    let dimensions = vectors.first().map(Vector::dimensions);
    let space = match find(db, model, dimensions)? {
        Some(space) => space.id,
        None => {
            let sql = "INSERT INTO memory_spaces (model, dimensions) VALUES (?, ?)";
            db.run(sql, params![model, dimensions])?;
            db.last_insert_rowid()
        }
    };
    for (id, vector) in ids.iter().zip(vectors) {
        let (values, unit) = vector.for_storing();
        let sql = "INSERT OR IGNORE INTO memory_vectors (space, memory, unit, vector)
            SELECT ?, id, ?, ? FROM memories WHERE id = ?";
        db.run(sql, params![space, unit, values, id])?;
    }
    Ok(space)
}

/// Keeps this space and the fullest other one. Going back to the previous model is then free, and
/// two processes with different models do not undo each other's work.
pub(super) fn drop_unused(db: &Connection, current: i64) -> Result<()> {
    let sql = "DELETE FROM memory_spaces WHERE id IN (
                   SELECT id FROM memory_spaces WHERE id <> ?
                   ORDER BY vectors DESC, id DESC LIMIT -1 OFFSET 1)";
    db.run(sql, [current]).map(drop)
}

/// A memory's cosine with the query, or `None` if it has no vector in the space.
pub(super) fn cosine(db: &Connection, space: i64, id: i64, query: &Vector) -> Result<Option<f32>> {
    let sql = "SELECT vector, unit FROM memory_vectors WHERE memory = ? AND space = ?";
    db.row(sql, [id, space], |row| Ok(query.cosine(row.get_ref(0)?.as_blob()?, row.get(1)?)))
}
