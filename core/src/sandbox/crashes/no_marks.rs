//! Stands in for the marks on a system without `mmap`, where crashes are not watched.

use std::io;
use std::path::Path;
use std::sync::atomic::AtomicU64;

pub(super) enum Marks {}

impl Marks {
    pub(super) fn create(_: &Path) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub(super) fn words(&self) -> &[AtomicU64] {
        match *self {}
    }
}

pub(super) fn is_alive(_: u32) -> bool {
    false
}
