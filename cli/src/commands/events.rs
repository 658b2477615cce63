//! `emit` and `cron`.

use std::sync::Arc;

use carpel::{AuditKind, Carpel, Emitted, MessageEvent, MessageRole};
use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use serde::Deserialize;
use serde_json::json;

use super::assistant::DEFAULT_CONVERSATION;
use super::listings;
use crate::failure::{Failure, Result};
use crate::host::Host;
use crate::output::{Output, time_in};

#[derive(clap::Args)]
pub(crate) struct Emit {
    #[arg(value_enum)]
    event: Event,
    /// The event's fields, such as {"message": "Hi"}; - reads them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    fields: String,
}

#[derive(Clone, Copy, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
enum Event {
    MessageSent,
    MessageReceived,
    DailyCron,
}

/// A misspelt `conversation_id` would slip past a private conversation.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MessageFields {
    message: String,
    /// The event decides it.
    #[serde(rename = "role")]
    _role: Option<String>,
    conversation_id: Option<String>,
    assistant_id: Option<String>,
    timestamp: Option<i64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CronFields {
    timestamp: Option<String>,
    date: Option<String>,
    hour: Option<i8>,
    minute: Option<i8>,
}

impl CronFields {
    /// The wall-clock time, as if it were in UTC. What is left out is taken from the present.
    fn time(&self) -> Result<Timestamp, jiff::Error> {
        let now = TimeZone::system().to_datetime(Timestamp::now());
        let time: DateTime = self.timestamp.as_deref().map_or(Ok(now), str::parse)?;
        let date: Date = self.date.as_deref().map_or(Ok(time.date()), str::parse)?;
        let (hour, minute) =
            (self.hour.unwrap_or(time.hour()), self.minute.unwrap_or(time.minute()));
        TimeZone::UTC.to_timestamp(time.with().date(date).hour(hour).minute(minute).build()?)
    }
}

impl Emit {
    pub(super) async fn run(self, host: &mut Host) -> Result<Output> {
        let fields = super::text_or_input(self.fields).await?;
        let (carpel, emitted) = match self.event {
            Event::MessageSent => emit_message(host, MessageRole::User, &fields).await?,
            Event::MessageReceived => emit_message(host, MessageRole::Assistant, &fields).await?,
            Event::DailyCron => {
                let time = serde_json::from_str::<CronFields>(&fields)?.time();
                let (time, zone) = (time.map_err(Failure::invalid)?, "UTC".to_owned());
                let carpel = open_at(host, Some(time), Some(zone)).await?;
                let emitted = carpel.emit_daily_cron().await?;
                (carpel, emitted)
            }
        };
        let runs = carpel.deliver_events().await?;
        if !emitted.refused_for.is_empty() {
            let plugins = emitted.refused_for.join(", ");
            let reason = format_args!("the event queue is full for {plugins}");
            return Err(Failure::new("limit_exceeded", reason));
        }
        listings::audit(&runs)
    }
}

async fn emit_message(
    host: &mut Host,
    role: MessageRole,
    fields: &str,
) -> Result<(Carpel, Emitted)> {
    let fields: MessageFields = serde_json::from_str(fields)?;
    let mut message = MessageEvent::new(role, fields.message);
    (message.assistant_id, message.time_ms) = (fields.assistant_id, fields.timestamp);
    let carpel = host.open().await?;
    let conversation = fields.conversation_id.as_deref().unwrap_or(DEFAULT_CONVERSATION);
    let emitted = carpel.conversation(conversation).emit(message).await?;
    Ok((carpel, emitted))
}

async fn open_at(host: &mut Host, now: Option<Timestamp>, zone: Option<String>) -> Result<Carpel> {
    let mut options = host.options()?;
    options.clock = now.map(|now| Arc::new(move || now.as_millisecond()) as _);
    options.time_zone = zone;
    host.open_with(options).await
}

#[derive(clap::Args)]
pub(crate) struct Cron {
    #[arg(value_enum)]
    action: CronAction,
    /// Act as if it were this time
    #[arg(long, value_name = "RFC3339")]
    now: Option<Timestamp>,
    /// An IANA time zone [default: the system's]
    #[arg(long, value_name = "NAME")]
    zone: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum CronAction {
    /// Print when a schedule is next due, which is in the past if a run was missed
    Next,
    /// Run what is due
    Run,
    /// Print the past runs
    History,
}

impl Cron {
    pub(super) async fn run(self, host: &mut Host) -> Result<Output> {
        let carpel = open_at(host, self.now, self.zone.clone()).await?;
        match self.action {
            CronAction::Next => {
                let zone = self.zone.as_deref().map_or(Ok(TimeZone::system()), TimeZone::get);
                let (zone, jobs) = (zone.map_err(Failure::invalid)?, carpel.schedules().await?);
                let next = jobs.first().map(|job| time_in(job.due_ms, &zone));
                Output::new(&json!({ "next": next, "schedules": jobs }), next.unwrap_or_default())
            }
            CronAction::Run => listings::audit(&carpel.run_due().await?),
            CronAction::History => {
                let mut runs = Vec::new();
                for plugin in carpel.plugins().await? {
                    let entries = carpel.plugin(plugin.package.id).audit(0).await?;
                    runs.extend(entries.into_iter().filter(|e| e.kind == AuditKind::Cron));
                }
                runs.sort_by_key(|run| run.sequence);
                listings::audit(&runs)
            }
        }
    }
}
