//! sqlite-vec, on the same SQLite as Carpel. Its search is exhaustive, so it is also exact.

use rusqlite::{Connection, ffi, params};

use super::corpus::DIMENSIONS;
use crate::Result;

pub(super) struct SqliteVec(Connection);

impl SqliteVec {
    /// In RAM, and with its default distance, which ranks unit vectors as the cosine does.
    #[allow(unsafe_code)]
    pub(super) fn new() -> Result<Self> {
        type Init = unsafe extern "C" fn(*mut ffi::sqlite3, *mut *mut u8, *const u8) -> i32;
        let db = Connection::open_in_memory()?;
        // SAFETY: the crate declares its entry point without the parameters that every extension's
        // has. Linked statically it ignores the third, and the connection is open.
        let status = unsafe {
            let init = std::mem::transmute::<*const (), Init>(sqlite_vec::sqlite3_vec_init as _);
            init(db.handle(), &mut std::ptr::null_mut(), std::ptr::null())
        };
        if status != ffi::SQLITE_OK {
            return Err("sqlite-vec did not load".into());
        }
        let sql = format!("CREATE VIRTUAL TABLE vectors USING vec0(vector float[{DIMENSIONS}])");
        db.execute(&sql, [])?;
        Ok(Self(db))
    }

    pub(super) fn insert(&self, id: i64, vector: &[f32]) -> Result<()> {
        let sql = "INSERT INTO vectors (rowid, vector) VALUES (?, ?)";
        self.0.execute(sql, params![id, bytes(vector)])?;
        Ok(())
    }

    pub(super) fn nearest(&self, vector: &[f32], count: u32) -> Result<Vec<i64>> {
        let sql = "SELECT rowid FROM vectors WHERE vector MATCH ? AND k = ?";
        let mut statement = self.0.prepare(sql)?;
        let ids = statement.query_map(params![bytes(vector), count], |row| row.get(0))?;
        Ok(ids.collect::<rusqlite::Result<_>>()?)
    }
}

fn bytes(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|value| value.to_ne_bytes()).collect()
}
