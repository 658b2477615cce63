//! What the Flows and AsyncSequences are made from.

use carpel::LogEntry;
use tokio::sync::Mutex;

use crate::callback_mark::call_in;
use crate::error::Result;

/// Tells an observer when to read something again. Changes in between merge into one.
#[derive(uniffi::Object)]
pub(crate) struct ChangeFeed(Mutex<Observer>);

struct Observer {
    changes: carpel::Changes,
    has_begun: bool,
}

impl Observer {
    fn new(changes: carpel::Changes) -> Self {
        Self { changes, has_begun: false }
    }

    async fn next(&mut self) -> bool {
        !std::mem::replace(&mut self.has_begun, true) || self.changes.next().await
    }
}

impl ChangeFeed {
    pub(crate) fn new(changes: carpel::Changes) -> Self {
        Self(Mutex::new(Observer::new(changes)))
    }
}

#[uniffi::export]
impl ChangeFeed {
    /// Gives `true` at once the first time and then after each change, and `false` after shutdown.
    // In Swift only a method that throws can be cancelled.
    async fn next(&self) -> Result<bool> {
        Ok(self.0.lock().await.next().await)
    }
}

/// A plugin's log as it grows.
#[derive(uniffi::Object)]
pub(crate) struct LogFeed {
    plugin: carpel::Plugin,
    /// With the last sequence number that was given out.
    observer: Mutex<(Observer, u64)>,
}

impl LogFeed {
    pub(crate) fn new(plugin: carpel::Plugin) -> Self {
        let observer = Mutex::new((Observer::new(plugin.watch_logs()), 0));
        Self { plugin, observer }
    }
}

#[uniffi::export]
impl LogFeed {
    /// Waits for log lines that the feed has not given yet, beginning with the kept ones. Gives
    /// nothing after shutdown.
    async fn next(&self) -> Result<Option<Vec<LogEntry>>> {
        call_in(async {
            let (observer, after) = &mut *self.observer.lock().await;
            while observer.next().await {
                let entries = match self.plugin.logs(*after).await {
                    Err(closed) if closed.kind() == carpel::ErrorKind::Cancelled => break,
                    entries => entries?,
                };
                if let Some(last) = entries.last() {
                    *after = last.sequence;
                    return Ok(Some(entries));
                }
            }
            Ok(None)
        })
        .await
    }
}
