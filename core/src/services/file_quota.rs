//! Keeps each data folder within its quota without adding it up for every write.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use walkdir::WalkDir;

use crate::error::{Result, error};
use crate::limits;

const MOST_ENTRIES: usize = 10_000;
/// Another process may write there too, so a count is trusted only for this long.
const TRUSTED_FOR: Duration = Duration::from_secs(2);

pub(crate) struct FileQuota {
    bytes: u64,
    /// Each data folder's tally.
    tallies: Mutex<HashMap<PathBuf, Tally>>,
}

/// The last count, plus what has been claimed since. What is freed shows at the next count.
#[derive(Clone, Copy)]
struct Tally {
    bytes: u64,
    entries: usize,
    counted: Instant,
}

impl FileQuota {
    pub(super) fn new(bytes: u64) -> Self {
        Self { bytes, tallies: Mutex::default() }
    }

    /// Claims room before the data folder at `root` grows. A folder is an entry, like a file.
    pub(crate) fn claim(&self, root: &Path, bytes: u64, entries: usize) -> Result<()> {
        let quota = self.bytes;
        let grown = |tally: Tally| Tally {
            bytes: tally.bytes.saturating_add(bytes),
            entries: tally.entries + entries,
            ..tally
        };
        let fits = |tally: &Tally| {
            (bytes == 0 || tally.bytes <= quota) && (entries == 0 || tally.entries <= MOST_ENTRIES)
        };
        let mut tallies = self.tallies.lock();
        tallies.retain(|_, tally| tally.counted.elapsed() < TRUSTED_FOR);
        let kept = tallies.get(root).copied().map(grown).filter(fits);
        let tally = kept.unwrap_or_else(|| grown(count(root)));
        if !fits(&tally) {
            let quota = limits::size(quota);
            return Err(error!(
                LimitExceeded,
                "the plugin's files would pass the quota of {quota} or {MOST_ENTRIES} files and folders"
            ));
        }
        tallies.insert(root.to_owned(), tally);
        Ok(())
    }
}

/// Only a trial's stand-in has links, which lead to the real files.
fn count(root: &Path) -> Tally {
    let (mut bytes, mut entries) = (0, 0);
    let walk = WalkDir::new(root).min_depth(1).follow_links(true);
    for entry in walk.into_iter().flatten() {
        let file = entry.metadata().ok().filter(|about| about.is_file());
        bytes += file.map_or(0, |about| about.len());
        entries += 1;
    }
    Tally { bytes, entries, counted: Instant::now() }
}
