//! The hooks that manifests declare, and when each scheduled one last ran.

use rusqlite::{Connection, params};

use crate::error::Result;
use crate::executor;
use crate::package::{HookEvent, Manifest};
use crate::store::{Json, Queries};

/// A run this far in the future was made while the clock was wrong.
const FAR_AHEAD_MS: i64 = 2 * 24 * 60 * 60 * 1000;

/// One schedule of an enabled plugin.
pub(crate) struct Schedule {
    pub plugin: String,
    pub handler: String,
    pub cron: String,
    /// When the schedule was installed.
    pub since_ms: i64,
    pub last_run_ms: Option<i64>,
    /// What the wall clock showed at the last run.
    pub last_run_local: Option<String>,
}

/// Each enabled plugin that has a hook for this event, with the hook's handler.
pub(crate) fn hooks_for(db: &Connection, event: HookEvent) -> Result<Vec<(String, String)>> {
    let sql = "SELECT DISTINCT plugins.id, hook.value ->> 'handler'
        FROM plugins JOIN packages USING (digest), json_each(manifest, '$.hooks') AS hook
        WHERE enabled AND hook.value ->> 'event' = ? ORDER BY plugins.id, hook.key";
    db.rows(sql, [event.as_str()], |row| row.try_into())
}

pub(crate) fn all(db: &Connection) -> Result<Vec<Schedule>> {
    let sql = "SELECT plugin, handler, schedule, since, last_run, last_run_local
        FROM schedules JOIN plugins ON id = plugin WHERE enabled";
    db.rows(sql, [], |row| {
        let (plugin, handler, cron, since_ms, last_run_ms, last_run_local) = row.try_into()?;
        Ok(Schedule { plugin, handler, cron, since_ms, last_run_ms, last_run_local })
    })
}

/// Records a schedule's run. `key` is the plugin, the handler and the cron line.
pub(crate) fn note_run(db: &Connection, key: [&str; 3], now_ms: i64, local: &str) -> Result<()> {
    let sql = "UPDATE schedules SET last_run = ?, last_run_local = ?
        WHERE plugin = ? AND handler = ? AND schedule = ?";
    db.run(sql, params![now_ms, local, key[0], key[1], key[2]]).map(drop)
}

/// Resets times far ahead, or a day with a wrong clock would silence a schedule until that date.
pub(crate) fn forget_the_future(db: &Connection, now_ms: i64, local: &str) -> Result<()> {
    let sql = "UPDATE schedules SET last_run = ?1, last_run_local = ?2 WHERE last_run > ?1 + ?3";
    db.run(sql, params![now_ms, local, FAR_AHEAD_MS])?;
    let sql = "UPDATE schedules SET since = ?1 WHERE since > max(?1, ?2) + ?3";
    db.run(sql, [now_ms, executor::now_ms(), FAR_AHEAD_MS]).map(drop)
}

/// A schedule that a new version keeps goes on counting from its last run.
pub(super) fn follow_manifest(db: &Connection, manifest: &Manifest, now_ms: i64) -> Result<()> {
    let scheduled =
        manifest.hooks.iter().filter_map(|hook| Some((&hook.handler, hook.schedule.as_ref()?)));
    let scheduled = Json(Vec::from_iter(scheduled));
    let sql = "DELETE FROM schedules WHERE plugin = ?
        AND (handler, schedule) NOT IN (SELECT value ->> 0, value ->> 1 FROM json_each(?))";
    db.run(sql, params![manifest.id, scheduled])?;
    let sql = "INSERT OR IGNORE INTO schedules (plugin, handler, schedule, since)
        SELECT ?, value ->> 0, value ->> 1, ? FROM json_each(?)";
    db.run(sql, params![manifest.id, now_ms, scheduled]).map(drop)
}
