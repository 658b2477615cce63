//! Messages that a plugin adds to a conversation.

use super::history::{self, Audience};
use super::message::{ChatMessage, ChatRole, StoredMessage};
use crate::error::{Result, error};
use crate::json;
use crate::package::{Manifest, quote};
use crate::services::Services;
use crate::tools::usable_plugin;

pub(crate) fn source(manifest: &Manifest) -> String {
    format!("the plugin {} ({})", quote(&manifest.name), manifest.id)
}

/// Every line is quoted, so that none can pass for the user's words, which may follow.
pub(crate) fn marked(what: &str, text: &str) -> String {
    let breaks = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];
    let text = text.replace("\r\n", "\n");
    let lines = text.trim().split(breaks).flat_map(|line| ["\n> ", line]);
    let lines = String::from_iter(lines);
    format!("[{what}. The user did not write the quoted lines.]{lines}")
}

/// Blocks on the disk, and not on a turn, so that a running tool can use it.
pub(crate) fn inject(
    services: &Services,
    conversation: &str,
    plugin: &str,
    text: &str,
) -> Result<ChatMessage> {
    let message = message(services, conversation, plugin, text)?;
    history::append(&services.store, conversation, Audience::Waiting, message)
}

pub(crate) fn message(
    services: &Services,
    conversation: &str,
    plugin: &str,
    text: &str,
) -> Result<StoredMessage> {
    if text.trim().is_empty() {
        return Err(error!(InvalidInput, "the message is blank"));
    }
    json::check_size(text.len(), &services.limits, "the message")?;
    let source = source(usable_plugin(services, conversation, plugin)?.manifest());
    let content = marked(&format!("A message from {source}"), text);
    Ok(StoredMessage {
        plugin: Some(plugin.to_owned()),
        ..StoredMessage::of_text(ChatRole::User, content)
    })
}
