//! A small file in shared memory that says which engines are running JavaScript.
//!
//! Setting a mark is one store to memory, and the system keeps it when the process dies.

#![allow(unsafe_code)]

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::AtomicU64;

const WORDS: usize = 1024;
const BYTES: usize = WORDS * size_of::<u64>();

pub(super) struct Marks(NonNull<[AtomicU64; WORDS]>);

// SAFETY: the mapping holds only atomics, and lives as long as this value.
unsafe impl Send for Marks {}
// SAFETY: as above.
unsafe impl Sync for Marks {}

impl Marks {
    pub(super) fn create(path: &Path) -> io::Result<Self> {
        let mut file = File::create_new(path)?;
        // Real bytes, since a store into a hole would kill the process on a full disk.
        file.write_all(&[0; BYTES])?;
        let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
        // SAFETY: the file is this long, and Carpel never shortens it.
        let start = unsafe { libc::mmap(null_mut(), BYTES, access, libc::MAP_SHARED, fd, 0) };
        let start = NonNull::new(start).filter(|it| it.as_ptr() != libc::MAP_FAILED);
        start.map(|it| Self(it.cast())).ok_or_else(io::Error::last_os_error)
    }

    pub(super) fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is aligned to a page, and any bytes are a valid number.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Marks {
    fn drop(&mut self) {
        // SAFETY: `create` mapped this range, and no reference to it outlives `self`.
        unsafe { libc::munmap(self.0.as_ptr().cast(), BYTES) };
    }
}

/// A lock on the file would tell too, but iOS kills an app that is suspended with one.
pub(super) fn is_alive(process: u32) -> bool {
    let Ok(id @ 1..) = i32::try_from(process) else { return false };
    // SAFETY: signal 0 only asks whether the process exists.
    let is_ours = unsafe { libc::kill(id, 0) } == 0;
    // On Android another user's process is another app's. Elsewhere it may share the store.
    is_ours
        || !cfg!(target_os = "android")
            && io::Error::last_os_error().raw_os_error() == Some(libc::EPERM)
}
