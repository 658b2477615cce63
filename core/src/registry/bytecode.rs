//! Each package's compiled script. It can always be made again, so a failure here fails nothing.

use rusqlite::params;

use super::Registry;
use crate::store::Queries;

impl Registry {
    pub(crate) fn bytecode(&self, digest: &str) -> Option<Vec<u8>> {
        let sql = "SELECT code FROM bytecode WHERE digest = ?";
        self.store.read(|db| db.row(sql, [digest], |row| row.get(0))).unwrap_or_default()
    }

    /// Does nothing if the package has gone.
    pub(crate) fn keep_bytecode(&self, digest: &str, code: &[u8]) {
        let sql = "REPLACE INTO bytecode SELECT digest, ? FROM packages WHERE digest = ?";
        if let Err(cause) = self.store.write(|db| db.run(sql, params![code, digest])) {
            log::debug!("A compiled script was not stored: {cause}");
        }
    }
}
