//! The downloads that are under way.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{DownloadProgress, Marketplace};
use crate::services::network::Progress;

/// Notices are spaced out, since a page draws itself anew for each.
const BETWEEN_NOTICES: Duration = Duration::from_millis(100);

type Shared = Arc<Mutex<DownloadProgress>>;

/// Each download's progress, by plugin id. Of two downloads of one plugin, the later shows.
#[derive(Default)]
pub(super) struct Downloads(Mutex<HashMap<String, Shared>>);

impl Downloads {
    pub(super) fn of(&self, id: &str) -> Option<DownloadProgress> {
        self.0.lock().get(id).map(|progress| *progress.lock())
    }
}

/// Lists a download until it ends or is dropped.
pub(super) struct ActiveDownload<'a> {
    market: &'a Marketplace,
    id: &'a str,
    progress: Shared,
}

impl<'a> ActiveDownload<'a> {
    pub(super) fn begin(market: &'a Marketplace, id: &'a str) -> Self {
        let progress = Shared::default();
        market.0.downloads.0.lock().insert(id.to_owned(), Arc::clone(&progress));
        market.notify();
        Self { market, id, progress }
    }

    pub(super) fn reporter(&self) -> Progress {
        let (market, progress) = (Arc::downgrade(&self.market.0), Arc::clone(&self.progress));
        let last_notice = Mutex::new(None::<Instant>);
        Arc::new(move |received_bytes, total_bytes| {
            *progress.lock() = DownloadProgress { received_bytes, total_bytes };
            let mut last_notice = last_notice.lock();
            if last_notice.is_none_or(|last| last.elapsed() >= BETWEEN_NOTICES) {
                *last_notice = Some(Instant::now());
                market.upgrade().map(Marketplace).inspect(|it| it.notify());
            }
        })
    }
}

impl Drop for ActiveDownload<'_> {
    fn drop(&mut self) {
        let is_ours = |id: &str, it: &Shared| id == self.id && Arc::ptr_eq(it, &self.progress);
        self.market.0.downloads.0.lock().retain(|id, it| !is_ours(id, it));
        self.market.notify();
    }
}
