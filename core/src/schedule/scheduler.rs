//! Turns due schedules into queued events, when asked and on a timer.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use rusqlite::{Connection, params};
use serde::Serialize;
use serde_json::json;
use tokio::sync::watch;

use super::cron::{self, Moment};
use super::{Courier, Emitted, Event, queue, task_schedules};
use crate::changes::Topic;
use crate::error::{Result, error};
use crate::executor;
use crate::package::HookEvent;
use crate::services::Services;
use crate::store::Queries;

/// A timer stands still while the device sleeps, and knows nothing of other processes' installs.
const LONGEST_SLEEP: Duration = Duration::from_secs(15 * 60);
const SLEEP_AFTER_FAILURE: Duration = Duration::from_secs(60);
/// A run this far in the future was made while the clock was wrong.
const FAR_AHEAD_MS: i64 = 2 * 24 * 60 * 60 * 1000;

/// Gives the time that schedules go by, in milliseconds since 1970.
pub type Clock = Arc<dyn Fn() -> i64 + Send + Sync>;

/// One schedule of an enabled plugin.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ScheduledJob {
    /// The plugin's id.
    pub plugin_id: String,
    /// The function that the schedule calls, or `task/ID` for a schedule that the plugin has set
    /// itself.
    pub handler: String,
    /// The schedule: five-field cron, or for a task `every N s` or `once`.
    pub schedule: String,
    /// When the next run is due, in milliseconds since 1970. That is in the past if a run was
    /// missed.
    pub due_ms: i64,
    /// When the schedule last ran, in milliseconds since 1970.
    pub last_run_ms: Option<i64>,
}

pub(crate) struct Scheduler {
    pub courier: Arc<Courier>,
    clock: Option<Clock>,
    /// `None` follows the system.
    zone: watch::Sender<Option<TimeZone>>,
}

impl Scheduler {
    pub(crate) fn new(courier: Arc<Courier>, clock: Option<Clock>) -> Arc<Self> {
        Arc::new(Self { courier, clock, zone: watch::Sender::new(None) })
    }

    pub(crate) fn set_zone(&self, name: Option<&str>) -> Result<()> {
        let zone = name.map(|name| {
            TimeZone::get(name).map_err(|_| {
                error!(InvalidInput, "{name:?} is not a time zone name such as Asia/Shanghai")
            })
        });
        self.zone.send_replace(zone.transpose()?);
        Ok(())
    }

    pub(crate) fn now_ms(&self) -> i64 {
        self.clock.as_ref().map_or_else(executor::now_ms, |clock| clock())
    }

    pub(crate) fn zone(&self) -> TimeZone {
        self.zone.borrow().clone().unwrap_or_else(TimeZone::system)
    }

    /// Soonest first. Blocks on the disk.
    pub(crate) fn jobs(&self) -> Result<Vec<ScheduledJob>> {
        let (services, zone) = (self.courier.services(), self.zone());
        services.registry.store.read(|db| {
            let mut jobs = jobs(services, db, &zone)?;
            jobs.extend(task_schedules::planned(db)?.into_iter().map(|task| task.job));
            jobs.sort_by_key(|job| job.due_ms);
            Ok(jobs)
        })
    }

    /// Blocks on the disk. Missed runs become one event, and of several processes one queues it.
    pub(crate) fn queue_due(&self) -> Result<()> {
        let (services, zone, now_ms) = (self.courier.services(), self.zone(), self.now_ms());
        let local = local_time(now_ms, &zone)?;
        let event = cron_event(local);
        let local = local.to_string();
        services.registry.store.write(|db| {
            forget_the_future(db, now_ms, &local)?;
            for job in jobs(services, db, &zone)? {
                if job.due_ms > now_ms {
                    break;
                }
                let (plugin, handler) = (&job.plugin_id, &job.handler);
                db.run(
                    "UPDATE schedules SET last_run = ?, last_run_local = ?
                     WHERE plugin = ? AND handler = ? AND schedule = ?",
                    params![now_ms, local, plugin, handler, job.schedule],
                )?;
                // A run that is still waiting has been missed too.
                queue::withdraw(db, plugin, handler, event.kind)?;
                queue::push(services, db, plugin, handler, &event)?;
            }
            task_schedules::queue_due(services, db, now_ms)
        })
    }

    pub(crate) async fn emit_unscheduled(&self) -> Result<Emitted> {
        let event = cron_event(local_time(self.now_ms(), &self.zone())?);
        self.courier.emit(event).await
    }

    /// Delivers what an earlier process left, and then each schedule on time, until closed.
    pub(crate) async fn keep_time(self: Arc<Self>) {
        let services = self.courier.services();
        let mut plugins = services.registry.observers.watch(Topic::Plugins);
        let mut zone = self.zone.subscribe();
        let mut pauses = services.registry.store.pauses();
        let scheduler = Arc::clone(&self);
        if let Err(cause) = executor::blocking(move || scheduler.wake_for_recovery()).await {
            log::debug!("Unfinished tasks were not resumed: {cause}");
        }
        loop {
            let scheduler = Arc::clone(&self);
            let sleep = executor::blocking(move || scheduler.tick()).await;
            let sleep = async {
                match sleep {
                    Ok(Some(time)) => _ = executor::sleep(time).await,
                    Ok(None) => std::future::pending().await,
                    Err(cause) => {
                        log::debug!("Schedules were not run: {cause}");
                        _ = executor::sleep(SLEEP_AFTER_FAILURE).await;
                    }
                }
            };
            tokio::select! {
                is_open = plugins.next() => if !is_open { return },
                _ = zone.changed() => {}
                _ = pauses.changed() => {}
                () = sleep => {}
            }
        }
    }

    /// Gives how long to sleep, if anything is scheduled.
    fn tick(&self) -> Result<Option<Duration>> {
        if self.courier.is_paused() {
            return Ok(None);
        }
        if !self.jobs()?.is_empty() {
            self.queue_due()?;
        }
        self.courier.deliver_in_background()?;
        Ok(self.jobs()?.first().map(|job| {
            let left = u64::try_from(job.due_ms.saturating_sub(self.now_ms()));
            LONGEST_SLEEP.min(Duration::from_millis(left.unwrap_or(0)))
        }))
    }
}

fn local_time(time_ms: i64, zone: &TimeZone) -> Result<DateTime> {
    let time = Timestamp::from_millisecond(time_ms)
        .map_err(|_| error!(InvalidInput, "the clock is outside the years -9999 to 9999"))?;
    Ok(zone.to_datetime(time))
}

fn cron_event(local: DateTime) -> Event {
    let payload = json!({
        "timestamp": format!("{local:.0}"),
        "date": local.date().to_string(),
        "hour": local.hour(),
        "minute": local.minute(),
    });
    Event { kind: HookEvent::DailyCron, conversation: None, payload: payload.to_string() }
}

/// Without this, a day with a wrong clock would silence a schedule until that date came.
fn forget_the_future(db: &Connection, now_ms: i64, local: &str) -> Result<()> {
    db.run(
        "UPDATE schedules SET last_run = ?1, last_run_local = ?2 WHERE last_run > ?1 + ?3",
        params![now_ms, local, FAR_AHEAD_MS],
    )?;
    db.run(
        "UPDATE schedules SET since = ?1 WHERE since > max(?1, ?2) + ?3",
        [now_ms, executor::now_ms(), FAR_AHEAD_MS],
    )?;
    Ok(())
}

fn jobs(services: &Services, db: &Connection, zone: &TimeZone) -> Result<Vec<ScheduledJob>> {
    let sql = "SELECT plugin, handler, schedule, since, last_run, last_run_local
               FROM schedules JOIN plugins ON id = plugin WHERE enabled";
    type Row = (String, String, String, i64, Option<i64>, Option<String>);
    let rows: Vec<Row> = db.rows(sql, [], |row| row.try_into())?;
    let jobs = rows.into_iter().filter_map(|row| {
        let (plugin_id, handler, schedule, since, last_run_ms, local) = row;
        let instant = Timestamp::from_millisecond(last_run_ms.unwrap_or(since)).ok()?;
        let after = match local.and_then(|local| local.parse().ok()) {
            Some(local) => Moment { instant, local }.rested(services.limits.schedule_interval)?,
            None => Moment::new(instant, zone),
        };
        Some(ScheduledJob {
            due_ms: cron::next_due(&schedule, after, zone)?.as_millisecond(),
            plugin_id,
            handler,
            schedule,
            last_run_ms,
        })
    });
    let mut jobs: Vec<_> = jobs.collect();
    jobs.sort_by_key(|job| job.due_ms);
    Ok(jobs)
}
