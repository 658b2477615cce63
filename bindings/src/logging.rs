//! Forwards Carpel's and its plugins' log lines to the app.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Once};

use carpel::LogLevel;
use log::{Level, LevelFilter, Metadata, Record};
use parking_lot::Mutex;

use crate::error::{CarpelError, HostError, Result};

/// A sink that falls this far behind loses lines, and holds up no plugin.
const MOST_WAITING_LINES: usize = 1000;
const OWN_TAG: &str = "Carpel";

/// Receives log lines in order, on one background thread.
#[uniffi::export(with_foreign)]
pub(crate) trait LogSink: Send + Sync {
    /// Receives one line. The tag is `PluginSandbox` for a plugin's lines and `Carpel` for the
    /// library's own.
    fn log(&self, level: LogLevel, tag: String, text: String) -> Result<(), HostError>;
}

type Line = (LogLevel, &'static str, String);

struct Forwarder {
    lines: Mutex<Option<SyncSender<Line>>>,
    lost: AtomicU64,
}

static FORWARDER: Forwarder = Forwarder { lines: Mutex::new(None), lost: AtomicU64::new(0) };

/// Sends this process's log lines of `level` and above to `sink`, or with none, nowhere.
#[uniffi::export]
fn set_log_sink(sink: Option<Arc<dyn LogSink>>, level: LogLevel) -> Result<()> {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| _ = log::set_logger(&FORWARDER));
    log::set_max_level(match level {
        _ if sink.is_none() => LevelFilter::Off,
        LogLevel::Debug => LevelFilter::Debug,
        LogLevel::Info => LevelFilter::Info,
        LogLevel::Warn => LevelFilter::Warn,
        LogLevel::Error => LevelFilter::Error,
    });
    *FORWARDER.lines.lock() = sink.map(deliver_to).transpose()?;
    Ok(())
}

fn deliver_to(sink: Arc<dyn LogSink>) -> Result<SyncSender<Line>> {
    let (sender, lines) = sync_channel::<Line>(MOST_WAITING_LINES);
    let deliver = move || {
        // A sink that throws has nowhere to be reported.
        for (level, tag, text) in lines {
            _ = sink.log(level, tag.to_owned(), text);
            let lost = FORWARDER.lost.swap(0, Ordering::Relaxed);
            if lost > 0 {
                let text = format!("{lost} log lines were lost, since the sink was too slow");
                _ = sink.log(LogLevel::Warn, OWN_TAG.to_owned(), text);
            }
        }
    };
    let thread = std::thread::Builder::new().name("carpel-log".to_owned());
    thread.spawn(deliver).map_err(|cause| CarpelError::no_thread(&cause))?;
    Ok(sender)
}

/// Dependencies log whole URLs and headers, so their lines are left out.
fn tag_of(target: &str) -> Option<&'static str> {
    match target.split("::").next() {
        Some(carpel::PLUGIN_LOG_TARGET) => Some(carpel::PLUGIN_LOG_TARGET),
        Some("carpel") => Some(OWN_TAG),
        _ => None,
    }
}

impl log::Log for Forwarder {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        tag_of(metadata.target()).is_some()
    }

    fn log(&self, record: &Record<'_>) {
        let Some(tag) = tag_of(record.target()) else {
            return;
        };
        let level = match record.level() {
            Level::Trace | Level::Debug => LogLevel::Debug,
            Level::Info => LogLevel::Info,
            Level::Warn => LogLevel::Warn,
            Level::Error => LogLevel::Error,
        };
        let line = (level, tag, record.args().to_string());
        if self.lines.lock().as_ref().is_some_and(|lines| lines.try_send(line).is_err()) {
            self.lost.fetch_add(1, Ordering::Relaxed);
        }
    }

    fn flush(&self) {}
}
