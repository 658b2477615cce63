//! Messages that a plugin adds to a conversation.

use super::history::{self, Audience};
use super::message::{ChatMessage, ChatRole, StoredMessage};
use super::quoted_lines;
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
    format!("[{what}. The user did not write the quoted lines.]{}", quoted_lines(text.trim()))
}

/// Stores a plugin's message. It waits for the disk but for no turn, so a running tool can use it.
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
