//! Hooks and cron, and the record of what plugins did.

use crate::callback_mark::call_in;
use crate::convert::{enums, records};
use crate::error::Result;
use crate::runtime::Carpel;

records! {
    /// One thing that a plugin did or was refused.
    struct AuditEntry: carpel::AuditEntry {
        /// Rises with each entry in the store. An entry is made when its work ends.
        sequence: i64,
        plugin_id: String,
        kind: AuditKind,
        /// A tool, handler, host or grant.
        target: String,
        /// When it began, since 1970.
        time_ms: i64,
        duration_ms: i64,
        /// Why it failed, if it did. A run that a kill cut off has `interrupted`.
        error_code: Option<String>,
        conversation_id: Option<String>,
    }

    /// One schedule of an enabled plugin.
    struct ScheduledJob: carpel::ScheduledJob {
        plugin_id: String,
        handler: String,
        /// Five-field cron.
        schedule: String,
        /// Since 1970. It is in the past if a run was missed.
        due_ms: i64,
        last_run_ms: Option<i64>,
    }

    /// What became of an emitted event.
    struct Emitted: carpel::Emitted {
        /// The plugins that it is stored for.
        queued_for: Vec<String>,
        /// The plugins whose queue is full, and which will not get it.
        refused_for: Vec<String>,
    }
}

enums! {
    /// What an audit entry is about.
    enum AuditKind: carpel::AuditKind, else Tool {
        Tool,
        Hook,
        Cron,
        /// A request to a host, or a call to the ability `app:NAME`.
        Host,
        /// A refusal of a grant, or of `tool:NAME`.
        Denial,
    }
}

#[uniffi::export]
impl Carpel {
    /// The enabled plugins' schedules, soonest first.
    async fn schedules(&self) -> Result<Vec<ScheduledJob>> {
        call_in(self.0.schedules()).await
    }

    /// When to call `runDue`, in milliseconds since 1970. It is in the past if a run was missed.
    /// Ask again after each run, and when the plugins or the time zone change.
    async fn next_due(&self) -> Result<Option<i64>> {
        call_in(self.0.next_due()).await
    }

    /// Runs each schedule that is due, along with any waiting events, and gives the runs that ended.
    /// Cancelling stops the running handlers, and keeps the others for later.
    async fn run_due(&self) -> Result<Vec<AuditEntry>> {
        call_in(self.0.run_due()).await
    }

    /// Waits until the events emitted so far are delivered, and gives the runs that ended.
    async fn deliver_events(&self) -> Result<Vec<AuditEntry>> {
        call_in(self.0.deliver_events()).await
    }

    /// Emits `daily_cron` now, for an author to try a handler. The schedules are not affected.
    async fn emit_daily_cron(&self) -> Result<Emitted> {
        call_in(self.0.emit_daily_cron()).await
    }

    /// Changes the zone that schedules go by, to an IANA name or with none to the system's.
    fn set_time_zone(&self, name: Option<String>) -> Result<()> {
        Ok(self.0.set_time_zone(name.as_deref())?)
    }
}
