//! Work that plugins do in the background: message hooks, cron and tasks.
//!
//! Each run is a row in one stored queue, which an [`EventDispatcher`] delivers in order.

mod cron;
mod delivery;
mod dispatcher;
mod queue;
mod scheduler;
mod task_schedules;
pub(crate) mod tasks;

pub(crate) use dispatcher::EventDispatcher;
pub use queue::Emitted;
pub(crate) use queue::Event;
pub(crate) use scheduler::Scheduler;
pub use scheduler::{Clock, ScheduledJob};
pub(crate) use tasks::Asker;
