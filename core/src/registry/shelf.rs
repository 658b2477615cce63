//! The folders beside the database.
//!
//! A package is unpacked under `staging/`, and renamed into or out of `packages/` only inside a
//! write transaction. So the database's lock orders those renames between processes, and a kill
//! leaves at worst a folder that no row names, which a later sweep deletes.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sha2::{Digest, Sha256};
use tempfile::TempDir;

use super::{Files, Registry};
use crate::error::{Result, error};
use crate::package::{Package, hex};
use crate::store::{DATABASE_FILE, Json, Queries, disk_error};

const PACKAGES: &str = "packages";
/// No install takes this long, so an older staging folder was left by a kill.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 60 * 60);

/// An unpacked package that is not installed yet. Dropping it deletes it.
pub(crate) struct Staged {
    pub files: Files,
    scratch: TempDir,
}

impl Registry {
    pub(crate) fn stage(&self, package: &Package) -> Result<Staged> {
        let scratch = self.scratch()?;
        let folder = scratch.path().join("new");
        fs::create_dir(&folder).map_err(disk_error)?;
        package.unpack(&folder)?;
        let index = package.index.clone();
        Ok(Staged { files: Files { folder, index }, scratch })
    }

    pub(crate) fn files(&self, digest: &str) -> Result<Files> {
        let sql = "SELECT files FROM packages WHERE digest = ?";
        let index = self
            .store
            .read(|db| db.row(sql, [digest], |row| row.get::<_, Json<_>>(0)))?
            .ok_or_else(|| error!(Interrupted, "that version is no longer installed"))?;
        Ok(Files { folder: self.packages().join(digest), index: index.0 })
    }

    /// Where a plugin's own files are kept.
    pub(crate) fn data_folder(&self, id: &str) -> PathBuf {
        self.root.join("files").join(file_name(id))
    }

    /// Whether a canonical path holds the store, or lies inside it.
    pub(crate) fn overlaps(&self, path: &std::path::Path) -> Result<bool> {
        let root = self.root.canonicalize().map_err(disk_error)?;
        Ok(root.starts_with(path) || path.starts_with(root))
    }

    /// The right to deliver a plugin's events, unless someone has it. Closing the file gives it up,
    /// and so does a kill.
    pub(crate) fn try_lock_events(&self, id: &str) -> Result<Option<fs::File>> {
        let folder = self.root.join("locks");
        fs::create_dir_all(&folder).map_err(disk_error)?;
        let file = fs::File::create(folder.join(file_name(id))).map_err(disk_error)?;
        // The standard library's own lock is missing on Android.
        match fs4::FileExt::try_lock(&file) {
            Ok(()) => Ok(Some(file)),
            Err(fs4::TryLockError::WouldBlock) => Ok(None),
            Err(fs4::TryLockError::Error(cause)) => Err(disk_error(cause)),
        }
    }

    /// Call inside a write transaction. A damaged copy of the same package is replaced.
    pub(super) fn shelve(&self, staged: &Staged, digest: &str) -> Result<()> {
        let folder = self.packages().join(digest);
        if staged.files.index.verify_all(&folder).is_ok() {
            return Ok(());
        }
        fs::create_dir_all(self.packages()).map_err(disk_error)?;
        move_if_present(&folder, &staged.scratch.path().join("damaged"))?;
        fs::rename(&staged.files.folder, &folder).map_err(disk_error)?;
        #[cfg(unix)]
        fs::File::open(self.packages()).and_then(|parent| parent.sync_all()).map_err(disk_error)?;
        Ok(())
    }

    /// Deletes the packages that no plugin uses. What it cannot delete waits for the next sweep.
    pub(super) fn sweep(&self) {
        if let Err(cause) = self.try_sweep() {
            log::warn!("Unused packages were left in place: {cause}");
        }
    }

    fn try_sweep(&self) -> Result<()> {
        let trash = self.scratch()?;
        self.store.write(|db| {
            db.run(
                "DELETE FROM packages WHERE digest NOT IN (
                     SELECT digest FROM plugins
                     UNION SELECT previous_digest FROM plugins WHERE previous_digest IS NOT NULL
                     UNION SELECT waiting_digest FROM plugins WHERE waiting_digest IS NOT NULL)",
                [],
            )?;
            for entry in fs::read_dir(self.packages()).into_iter().flatten().flatten() {
                let name = entry.file_name();
                let sql = "SELECT 1 FROM packages WHERE digest = ?";
                if db.row(sql, [name.to_string_lossy()], |_| Ok(()))?.is_none() {
                    move_if_present(&entry.path(), &trash.path().join(name))?;
                }
            }
            Ok(())
        })?;
        self.clear_abandoned();
        Ok(())
    }

    /// Deletes what kills have left in staging, such as the files of a purged plugin.
    pub(super) fn clear_abandoned(&self) {
        for entry in fs::read_dir(self.staging()).into_iter().flatten().flatten() {
            let modified = entry.metadata().and_then(|about| about.modified());
            if modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER))
                && let Err(cause) = fs::remove_dir_all(entry.path())
            {
                log::warn!("An abandoned staging folder was left in place: {cause}");
            }
        }
    }

    /// A folder on the store's own file system, deleted when dropped.
    pub(crate) fn scratch(&self) -> Result<TempDir> {
        fs::create_dir_all(self.staging()).map_err(disk_error)?;
        TempDir::new_in(self.staging()).map_err(disk_error)
    }

    fn packages(&self) -> PathBuf {
        self.root.join(PACKAGES)
    }

    fn staging(&self) -> PathBuf {
        self.root.join("staging")
    }
}

/// SQLite takes an empty file for a new database, and the next sweep would delete every package.
pub(super) fn refuse_emptied_database(root: &Path) -> Result<()> {
    // In this order, since another process may be making the store right now.
    let has_packages = fs::read_dir(root.join(PACKAGES)).is_ok_and(|mut all| all.next().is_some());
    if has_packages && fs::metadata(root.join(DATABASE_FILE)).is_ok_and(|about| about.len() == 0) {
        return Err(error!(StoreDamaged, "{DATABASE_FILE} is empty, though plugins are installed"));
    }
    Ok(())
}

/// A hash, since two ids can differ in case alone and some file systems ignore case.
fn file_name(id: &str) -> String {
    hex(&Sha256::digest(id)[..16])
}

pub(super) fn move_if_present(from: &Path, to: &Path) -> Result<()> {
    match fs::rename(from, to) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => Err(disk_error(cause)),
        _ => Ok(()),
    }
}
