//! A package that is a ZIP.

use std::io::{self, Cursor, Read};
use std::sync::Arc;

use zip::read::{Config, ZipFileEntry};
use zip::result::ZipError;
use zip::unstable::read::ZipIterable;
use zip::{CompressionMethod, ZipArchive};

use super::listing::{EntryKind, Listing, check_entry_count};
use super::name_encoding::NameEncoding;
use super::text::quote;
use crate::error::{Error, Result, error};
use crate::limits::{Limits, size};

const FILE_TYPE_BITS: u32 = 0o170_000;
const REGULAR_FILE: u32 = 0o100_000;
const DIRECTORY: u32 = 0o040_000;
const SYMBOLIC_LINK: u32 = 0o120_000;

/// `Arc<[u8]>` would copy the whole ZIP once more.
#[derive(Clone)]
struct SharedBytes(Arc<Vec<u8>>);

impl AsRef<[u8]> for SharedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Clones share the bytes and the table of contents.
#[derive(Clone)]
pub(super) struct Archive(ZipArchive<Cursor<SharedBytes>>);

impl Archive {
    /// Opens a ZIP, and lists its files with their entry numbers.
    pub(super) fn open(bytes: Vec<u8>, limits: &Limits) -> Result<(Self, Listing<'_, usize>)> {
        check_size(bytes.len() as u64, limits)?;
        let bytes = SharedBytes(Arc::new(bytes));
        let refuse = |cause| unreadable(bytes.as_ref(), &cause);
        // The table of contents takes more memory than the ZIP, so count before loading it.
        let contents = ZipIterable::try_new(Cursor::new(bytes.as_ref()), Config::default());
        check_entry_count(contents.map_err(refuse)?.len(), limits)?;
        let zip = ZipArchive::new(Cursor::new(bytes.clone())).map_err(refuse)?;
        if zip.has_duplicate_names() {
            return Err(error!(
                InvalidPackage,
                "the ZIP has duplicate entries of one name; make it afresh"
            ));
        }
        let mut encoding = NameEncoding::default();
        for number in 0..zip.len() {
            encoding.learn_from(&zip.by_index_data(number).map_err(refuse)?);
        }
        let mut listing = Listing::new(limits);
        for number in 0..zip.len() {
            let entry = zip.by_index_data(number).map_err(refuse)?;
            let name = encoding.decode(&entry)?;
            let kind = kind_of(&entry, &name);
            if kind == EntryKind::Folder && name == "/" {
                continue;
            }
            if listing.add(&name, kind, number)? && kind != EntryKind::Folder {
                check_readable(&entry, &name)?;
            }
        }
        Ok((Self(zip), listing))
    }

    pub(super) fn entry(&mut self, number: usize) -> io::Result<impl Read> {
        Ok(self.0.by_index(number)?)
    }
}

pub(super) fn check_size(bytes: u64, limits: &Limits) -> Result<()> {
    if bytes > limits.zip_bytes {
        let limit = size(limits.zip_bytes);
        return Err(error!(
            LimitExceeded,
            "the ZIP is larger than the limit of {limit} (zip_bytes)"
        ));
    }
    Ok(())
}

/// Goes by the decoded name, since a GB18030 character may end in the backslash byte.
fn kind_of(entry: &ZipFileEntry<'_>, name: &str) -> EntryKind {
    match entry.unix_mode().unwrap_or(0) & FILE_TYPE_BITS {
        SYMBOLIC_LINK => EntryKind::Link,
        DIRECTORY => EntryKind::Folder,
        0 | REGULAR_FILE if name.ends_with(['/', '\\']) => EntryKind::Folder,
        0 | REGULAR_FILE => EntryKind::File { declared_bytes: entry.size() },
        _ => EntryKind::Special,
    }
}

fn check_readable(entry: &ZipFileEntry<'_>, name: &str) -> Result<()> {
    let method = entry.compression();
    if entry.encrypted() {
        Err(error!(InvalidPackage, "{} is encrypted; make the ZIP without a password", quote(name)))
    } else if ![CompressionMethod::STORE, CompressionMethod::DEFLATE].contains(&method) {
        Err(error!(
            InvalidPackage,
            "{} uses an unsupported compression method; make the ZIP with Deflate",
            quote(name)
        ))
    } else {
        Ok(())
    }
}

fn unreadable(bytes: &[u8], cause: &ZipError) -> Error {
    if bytes.starts_with(b"PK") {
        error!(InvalidPackage, "the ZIP is damaged or incomplete ({cause})")
    } else {
        error!(InvalidPackage, "the file is not a ZIP; a package is a ZIP or a folder")
    }
}
