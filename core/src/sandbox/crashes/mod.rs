//! Finds the plugins that were running JavaScript when a process died, twice in a row.
//!
//! Each runtime keeps [`Marks`] in a file, which the next open reads. A plugin that is idle, or is
//! waiting for a service, has no mark, so a phone's ordinary kills do not count against it.

#[cfg_attr(not(unix), path = "no_marks.rs")]
mod marks;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock, OnceLock};

use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::registry::{Registry, SET_ASIDE};
use marks::Marks;

const MOST_CRASHES: u64 = 2;
/// The first word of the marks is set once their runtime has closed. Each other holds a
/// [`Suspect`], with this bit while it runs.
const RUNNING: u64 = 1;
/// The app was paused during this turn, so a death in it is no crash.
const EXCUSED: u64 = 2;
const FLAGS: u64 = RUNNING | EXCUSED;

/// Tells this process from an earlier one that had its id.
static PROCESS_TOKEN: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..));

/// One version of a plugin, installed or on trial, as a number that is not zero and has no flag.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) struct Suspect(u64);

impl Suspect {
    pub(crate) fn of(id: &str, digest: &str, is_on_trial: bool) -> Self {
        let hash = Sha256::digest(format!("{id} {digest} {is_on_trial}"));
        let number = hash.first_chunk().copied().map_or(0, u64::from_le_bytes);
        Self(number & !FLAGS | 1 << 63)
    }
}

pub(crate) struct CrashLog {
    folder: PathBuf,
    /// Made when the first plugin wakes. `None` if the disk refused.
    marks: OnceLock<Option<Arc<Marks>>>,
}

impl CrashLog {
    pub(crate) fn new(folder: PathBuf) -> Self {
        Self { folder, marks: OnceLock::new() }
    }

    /// Reads the marks of the runtimes that have ended, and sets aside each plugin that has now
    /// crashed twice. Blocks on the disk.
    pub(crate) fn review(&self, registry: &Registry) -> Result<()> {
        let mut has_crashes = false;
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name();
            match name.to_str().and_then(|name| name.strip_suffix(".marks")) {
                Some(owner) => has_crashes |= self.count(&entry.path(), owner).unwrap_or(false),
                None => has_crashes = true,
            }
        }
        if !has_crashes {
            return Ok(());
        }
        for plugin in registry.all()? {
            let (id, digest) = (&plugin.manifest().id, &plugin.version.digest);
            let suspect = Suspect::of(id, digest, false);
            if self.is_guilty(suspect) {
                registry.set_aside(id)?;
                log::warn!("{id} is set aside: {SET_ASIDE}");
                _ = fs::remove_file(self.tally(suspect));
            }
        }
        Ok(())
    }

    /// Whether this code was running in each of the last two processes that ran it, as they died.
    pub(crate) fn is_guilty(&self, suspect: Suspect) -> bool {
        fs::metadata(self.tally(suspect)).is_ok_and(|about| about.len() >= MOST_CRASHES)
    }

    /// A file with one byte for each crash in a row.
    fn tally(&self, suspect: Suspect) -> PathBuf {
        self.folder.join(format!("{:x}", suspect.0))
    }

    /// Gives whether the marks show a crash. Those of a runtime that is still open stay as they are.
    fn count(&self, path: &Path, owner: &str) -> io::Result<bool> {
        let bytes = fs::read(path)?;
        let mut words = bytes.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word));
        let is_closed = words.next().is_some_and(|word| word != 0);
        let process = owner.split('-').next().and_then(|id| id.parse().ok()).unwrap_or(0);
        let is_open = match process == std::process::id() {
            true => owner.starts_with(&this_process()),
            false => marks::is_alive(process),
        };
        if is_open && !is_closed {
            return Ok(false);
        }
        // Of two processes that open at once, the one that removes the file counts it.
        fs::remove_file(path)?;
        let mut has_crashes = false;
        for word in words.filter(|word| *word != 0) {
            let tally = self.tally(Suspect(word & !FLAGS));
            if word & FLAGS == RUNNING && !is_closed {
                File::options().append(true).create(true).open(tally)?.write_all(b"x")?;
                has_crashes = true;
            } else {
                _ = fs::remove_file(tally);
            }
        }
        Ok(has_crashes)
    }

    /// A plugin goes unwatched, and still runs, if the disk has no room for the marks.
    pub(super) fn mark(&self, suspect: Suspect) -> Mark {
        let create = || {
            let name = format!("{}{:x}.marks", this_process(), fastrand::u64(..));
            let marks = fs::create_dir_all(&self.folder)
                .and_then(|()| Marks::create(&self.folder.join(name)));
            marks
                .inspect_err(|cause| log::debug!("Crashes are not watched: {cause}"))
                .ok()
                .map(Arc::new)
        };
        let claim = |marks: &Arc<Marks>| {
            let is_ours = |word: &AtomicU64| {
                word.compare_exchange(0, suspect.0, Relaxed, Relaxed)
                    .err()
                    .is_none_or(|held| held & !FLAGS == suspect.0)
            };
            Some((Arc::clone(marks), 1 + marks.words()[1..].iter().position(is_ours)?))
        };
        Mark(self.marks.get_or_init(create).as_ref().and_then(claim))
    }

    /// The system is about to freeze the app, and may then kill it with a script half run.
    pub(crate) fn excuse_running(&self) {
        let claimed = self.words().iter().skip(1).filter(|word| word.load(Relaxed) != 0);
        claimed.for_each(|word| _ = word.fetch_or(EXCUSED, Relaxed));
    }

    pub(super) fn close(&self) {
        self.words().first().inspect(|closed| closed.store(1, Relaxed));
    }

    fn words(&self) -> &[AtomicU64] {
        self.marks.get().and_then(Option::as_deref).map_or(&[], Marks::words)
    }
}

fn this_process() -> String {
    format!("{}-{:x}-", std::process::id(), *PROCESS_TOKEN)
}

/// One engine's word among the marks.
pub(super) struct Mark(Option<(Arc<Marks>, usize)>);

impl Mark {
    /// Begins or ends a turn, and so ends any excuse.
    pub(super) fn set(&self, is_running: bool) {
        if let Some(word) = self.word() {
            word.store(word.load(Relaxed) & !FLAGS | u64::from(is_running), Relaxed);
        }
    }

    pub(super) fn lifted<T>(&self, work: impl FnOnce() -> T) -> T {
        let Some(word) = self.word() else { return work() };
        let running = word.fetch_and(!RUNNING, Relaxed) & RUNNING;
        let value = work();
        word.fetch_or(running, Relaxed);
        value
    }

    fn word(&self) -> Option<&AtomicU64> {
        self.0.as_ref().map(|(marks, place)| &marks.words()[*place])
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_pause_during_a_service_excuses_that_turn_and_no_later_one() {
        let folder = tempfile::tempdir().unwrap();
        let log = CrashLog::new(folder.path().to_owned());
        let mark = log.mark(Suspect::of("p", "digest", false));
        let would_count = || mark.word().unwrap().load(Relaxed) & FLAGS == RUNNING;
        mark.set(true);
        mark.lifted(|| log.excuse_running());
        assert!(!would_count());
        mark.set(true);
        mark.lifted(|| assert!(!would_count()));
        assert!(would_count());
    }
}
