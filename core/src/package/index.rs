//! The size and SHA-256 of every file in a package.

use std::collections::BTreeMap;
use std::io::{self, ErrorKind, Read, Write};
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::folder::open_regular;
use super::text::{check_file_size, into_text, quote};
use crate::error::{Result, error};

#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(transparent)]
pub(crate) struct FileIndex {
    files: BTreeMap<String, Fingerprint>,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub(super) struct Fingerprint {
    pub size: u64,
    sha256: String,
}

impl FileIndex {
    /// One SHA-256 over all paths and contents. It names stored packages, so it never changes.
    pub(crate) fn digest(&self) -> String {
        self.digest_without("")
    }

    pub(super) fn digest_without(&self, left_out: &str) -> String {
        let mut hasher = Sha256::new();
        for (path, file) in self.iter().filter(|(path, _)| *path != left_out) {
            hasher.update((path.len() as u64).to_be_bytes());
            hasher.update(path);
            hasher.update(&file.sha256);
        }
        hex(&hasher.finalize())
    }

    #[cfg(test)]
    pub(crate) fn len(&self) -> usize {
        self.files.len()
    }

    pub(crate) fn total_bytes(&self) -> u64 {
        self.files.values().map(|file| file.size).sum()
    }

    pub(crate) fn size_of(&self, path: &str) -> Option<u64> {
        self.get(path).map(|file| file.size)
    }

    pub(crate) fn sha256_of(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(|file| &*file.sha256)
    }

    pub(crate) fn contains(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// Reads a file of the package unpacked at `root`. The bytes returned are the bytes checked.
    pub(crate) fn read_verified(&self, root: &Path, path: &str) -> Result<Vec<u8>> {
        self.read_part(root, path, 0..self.size_of(path).unwrap_or(0))
    }

    /// Checks the whole file, and keeps only a part of it.
    pub(crate) fn read_part(&self, root: &Path, path: &str, part: Range<u64>) -> Result<Vec<u8>> {
        let mut kept = Part::new(part);
        self.copy_verified(root, path, &mut kept)?;
        Ok(kept.bytes)
    }

    /// Refuses a file that is larger than `most`, without reading it.
    pub(crate) fn check_size(&self, path: &str, most: u64) -> Result<()> {
        check_file_size(path, self.size_of(path).unwrap_or(0), most)
    }

    /// Reads and decodes a file, unless it is larger than `most`.
    pub(crate) fn read_text(&self, root: &Path, path: &str, most: u64) -> Result<String> {
        self.check_size(path, most)?;
        into_text(self.read_verified(root, path)?, path)
    }

    /// Checks every indexed file. Others under `root` don't matter, as nothing can read them.
    pub(crate) fn verify_all(&self, root: &Path) -> Result<()> {
        self.paths().try_for_each(|path| self.copy_verified(root, path, &mut io::sink()))
    }

    pub(crate) fn copy_verified(&self, root: &Path, path: &str, to: &mut dyn Write) -> Result<()> {
        let failed =
            |how| error!(IntegrityFailed, "the integrity check failed: {} {how}", quote(path));
        let expected = self.get(path).ok_or_else(|| failed("is not part of the package"))?;
        let found = open_regular(&root.join(path))
            .map_err(CopyError::Read)
            .and_then(|mut file| copy_hashed(&mut file, expected.size, to));
        match found {
            Ok(found) if found == *expected => Ok(()),
            Ok(_) => Err(failed("has changed since it was installed")),
            Err(CopyError::Read(cause) | CopyError::Write(cause)) => Err(match cause.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory => failed("is missing"),
                // A locked phone or a failing disk says nothing about the file's contents.
                _ => error!(Storage, "cannot read {}: {cause}", quote(path)),
            }),
        }
    }

    pub(super) fn insert(&mut self, path: String, file: Fingerprint) {
        self.files.insert(path, file);
    }

    pub(super) fn get(&self, path: &str) -> Option<&Fingerprint> {
        self.files.get(path)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&str, &Fingerprint)> {
        self.files.iter().map(|(path, file)| (path.as_str(), file))
    }

    /// The rest of each path inside a folder, which is empty for the whole package.
    pub(crate) fn paths_under(&self, folder: &str) -> impl Iterator<Item = &str> {
        let prefix = format!("{folder}/").trim_start_matches('/').to_owned();
        self.files.range(prefix.clone()..).map_while(move |(path, _)| path.strip_prefix(&prefix))
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }
}

/// Keeps one range of what is written to it.
pub(super) struct Part {
    /// Counted from the next byte to come.
    wanted: Range<u64>,
    pub bytes: Vec<u8>,
}

impl Part {
    pub(super) fn new(wanted: Range<u64>) -> Self {
        let mut bytes = Vec::new();
        // QuickJS wants a NUL after a script. Without the room, the vector grows as usual.
        _ = bytes.try_reserve_exact(((wanted.end - wanted.start) as usize).saturating_add(1));
        Self { wanted, bytes }
    }
}

impl Write for Part {
    fn write(&mut self, chunk: &[u8]) -> io::Result<usize> {
        let (Range { start, end }, length) = (self.wanted.clone(), chunk.len() as u64);
        self.bytes.extend_from_slice(&chunk[start.min(length) as usize..end.min(length) as usize]);
        self.wanted = start.saturating_sub(length)..end.saturating_sub(length);
        Ok(chunk.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) enum CopyError {
    Read(io::Error),
    Write(io::Error),
}

/// Copies and hashes up to one byte more than `most`, so that a longer file shows in the size.
pub(super) fn copy_hashed(
    from: &mut dyn Read,
    most: u64,
    to: &mut dyn Write,
) -> Result<Fingerprint, CopyError> {
    let mut from = from.take(most.saturating_add(1));
    let mut buffer = [0; 32 * 1024];
    let (mut hasher, mut size) = (Sha256::new(), 0);
    loop {
        let chunk = match from.read(&mut buffer) {
            Ok(0) => return Ok(Fingerprint { size, sha256: hex(&hasher.finalize()) }),
            Ok(count) => &buffer[..count],
            Err(cause) if cause.kind() == ErrorKind::Interrupted => continue,
            Err(cause) => return Err(CopyError::Read(cause)),
        };
        hasher.update(chunk);
        size += chunk.len() as u64;
        to.write_all(chunk).map_err(CopyError::Write)?;
    }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
