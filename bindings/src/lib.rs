//! Carpel for Kotlin and Swift. Everything here forwards to the `carpel` crate.
//!
//! Doc comments become the documentation of both languages. Numbers are signed and times are in
//! milliseconds, which suits Kotlin, Java and Swift alike.

mod abilities;
mod app_tools;
mod background;
mod backup;
mod bus;
mod callback_mark;
mod chat_options;
mod commands;
mod conversation;
mod convert;
mod development;
mod error;
mod folders;
mod hosts;
mod inventory;
mod logging;
mod marketplace;
mod mcp_server;
mod memories;
mod observe;
mod options;
mod pages;
mod parts;
mod plugin;
mod records;
mod runtime;
mod skills;
mod tools;
mod turns;
mod views;
mod web_page;

uniffi::setup_scaffolding!();
