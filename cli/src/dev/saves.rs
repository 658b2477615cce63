//! Tells when the plugin's folder has changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::Notify;

/// An editor's save is several changes.
const TIME_TO_SETTLE: Duration = Duration::from_millis(80);

pub(super) struct Saves {
    pub folder: PathBuf,
    watcher: RecommendedWatcher,
    changed: Arc<Notify>,
}

impl Saves {
    pub(super) fn watch(folder: &Path) -> notify::Result<Self> {
        let (folder, changed) = (folder.canonicalize()?, Arc::new(Notify::new()));
        let on_event = {
            let (folder, changed) = (folder.clone(), Arc::clone(&changed));
            move |event: notify::Result<Event>| {
                let is_a_change = |event: &Event| {
                    let is_inside = event.paths.iter().any(|path| path.starts_with(&folder));
                    event.need_rescan() || (is_inside && !event.kind.is_access())
                };
                if event.ok().as_ref().is_none_or(is_a_change) {
                    changed.notify_one();
                }
            }
        };
        let mut watcher = notify::recommended_watcher(on_event)?;
        // A build may delete the folder and make a new one, which only its parent sees.
        if let Some(parent) = folder.parent() {
            _ = watcher.watch(parent, RecursiveMode::NonRecursive);
        }
        watcher.watch(&folder, RecursiveMode::Recursive)?;
        Ok(Self { folder, watcher, changed })
    }

    pub(super) async fn next(&mut self) {
        self.changed.notified().await;
        tokio::time::sleep(TIME_TO_SETTLE).await;
        // The folder may be a new one. If it is missing, loading it says so.
        _ = self.watcher.unwatch(&self.folder);
        _ = self.watcher.watch(&self.folder, RecursiveMode::Recursive);
    }
}
