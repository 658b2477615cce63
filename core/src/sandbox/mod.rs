//! QuickJS, confined: one engine on one thread for each plugin that is awake.
//!
//! A caller posts a [`Job`] to the plugin's [`Worker`] and keeps the deadline itself. The thread
//! runs JavaScript in turns, each a call's start, a timer or an operation's end, followed by all
//! promise jobs, and each under one budget.

mod arguments;
mod bus;
mod bytecode;
mod dispatch;
mod engine;
mod event_loop;
#[cfg(feature = "hana")]
mod finding;
mod heap;
mod memory;
#[cfg(feature = "hana")]
mod modules;
mod natives;
mod operations;
mod pool;
mod prelude;
mod routes;
mod timers;
mod warden;
mod worker;

pub(crate) use arguments::{checked as checked_arguments, decoded as decoded_arguments};
pub(crate) use bus::PluginBus;
pub(crate) use dispatch::{Dispatcher, ToolCall, disabled, require_runnable, shadowed};
#[cfg(feature = "hana")]
pub use finding::Finding;
#[cfg(feature = "hana")]
pub(crate) use modules::check;
pub(crate) use pool::Pool;
pub(crate) use routes::{Piece, RouteBody, RouteRequest, RouteResponse};
pub(crate) use worker::{Handler, Job, Outcome, Spec, Worker};
