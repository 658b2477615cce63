//! The bytes of a package's files, wherever they are.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use super::archive::Archive;
use super::folder;
use super::identity::ID_FILE;
use super::index::{CopyError, FileIndex, Fingerprint, Part, copy_hashed};
use super::listing::too_large_unpacked;
use super::text::{check_file_size, into_text, quote};
use crate::error::{Error, Result, error};
use crate::limits::Limits;

pub(super) enum Source {
    Zip {
        archive: Archive,
        files: BTreeMap<String, usize>,
    },
    Folder {
        root: PathBuf,
        limits: Box<Limits>,
        files: BTreeMap<String, PathBuf>,
    },
    /// Another source, and an [`ID_FILE`] that it lacks.
    Named {
        rest: Box<Source>,
        id: String,
    },
}

impl Source {
    /// Hashes every file, counting the bytes that really come out.
    pub(super) fn index(&self, limits: &Limits) -> Result<FileIndex> {
        let mut index = FileIndex::default();
        let mut room = limits.unpacked_bytes;
        for path in self.paths() {
            let found = self.copy(path, room, &mut io::sink()).map_err(
                |(CopyError::Read(cause) | CopyError::Write(cause))| self.unreadable(path, &cause),
            )?;
            room = room.checked_sub(found.size).ok_or_else(|| too_large_unpacked(limits))?;
            index.insert(path.to_owned(), found);
        }
        Ok(index)
    }

    fn paths(&self) -> Vec<&str> {
        match self {
            Self::Zip { files, .. } => files.keys().map(String::as_str).collect(),
            Self::Folder { files, .. } => files.keys().map(String::as_str).collect(),
            Self::Named { rest, .. } => [rest.paths(), vec![ID_FILE]].concat(),
        }
    }

    /// Copies a file, and fails unless it is still what the index says.
    pub(super) fn copy_verified(
        &self,
        path: &str,
        expected: &Fingerprint,
        to: &mut dyn Write,
    ) -> Result<()> {
        match self.copy(path, expected.size, to) {
            Ok(found) if found == *expected => Ok(()),
            Ok(_) => Err(stale(&format!("{} differs", quote(path)))),
            Err(CopyError::Read(cause)) => {
                Err(stale(&format!("cannot read {}: {cause}", quote(path))))
            }
            Err(CopyError::Write(cause)) => Err(unwritable(path, &cause)),
        }
    }

    pub(super) fn read_verified(&self, path: &str, expected: &Fingerprint) -> Result<Vec<u8>> {
        let mut whole = Part::new(0..expected.size);
        self.copy_verified(path, expected, &mut whole)?;
        Ok(whole.bytes)
    }

    /// Reads and decodes a file, unless it is larger than `most`.
    pub(super) fn text(&self, path: &str, expected: &Fingerprint, most: u64) -> Result<String> {
        check_file_size(path, expected.size, most)?;
        into_text(self.read_verified(path, expected)?, path)
    }

    /// Fails if a folder has gained or lost files.
    pub(super) fn check_same_files(&self) -> Result<()> {
        if let Self::Named { rest, .. } = self {
            return rest.check_same_files();
        }
        if let Self::Folder { root, limits, files } = self {
            let now = folder::list(root, limits).map_err(|cause| stale(cause.reason()))?;
            if now.inside != *files {
                return Err(stale("files were added or removed"));
            }
        }
        Ok(())
    }

    fn copy(&self, path: &str, most: u64, to: &mut dyn Write) -> Result<Fingerprint, CopyError> {
        let missing = || CopyError::Read(io::ErrorKind::NotFound.into());
        match self {
            Self::Zip { archive, files } => {
                archive.copy(*files.get(path).ok_or_else(missing)?, most, to)
            }
            Self::Folder { files, .. } => {
                let file = folder::open_regular(files.get(path).ok_or_else(missing)?);
                copy_hashed(&mut file.map_err(CopyError::Read)?, most, to)
            }
            Self::Named { id, .. } if path == ID_FILE => copy_hashed(&mut id.as_bytes(), most, to),
            Self::Named { rest, .. } => rest.copy(path, most, to),
        }
    }

    fn unreadable(&self, path: &str, cause: &io::Error) -> Error {
        let path = quote(path);
        match self {
            Self::Zip { .. } => error!(InvalidPackage, "the ZIP is damaged at {path} ({cause})"),
            _ => error!(InvalidPackage, "cannot read {path}: {cause}"),
        }
    }
}

fn stale(how: &str) -> Error {
    error!(StaleOffer, "the package changed after it was inspected ({how}); inspect it again")
}

pub(super) fn unwritable(path: &str, cause: &io::Error) -> Error {
    error!(Storage, "cannot unpack {}: {cause}", quote(path))
}
