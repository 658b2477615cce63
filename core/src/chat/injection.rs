//! Messages that a plugin adds to a conversation.

use rusqlite::Connection;

use super::history::{self, Audience};
use super::message::{ChatMessage, ChatRole, StoredMessage};
use crate::error::{Result, error};
use crate::json;
use crate::package::{Manifest, quote};
use crate::services::Services;

pub(super) fn source(manifest: &Manifest) -> String {
    format!("the plugin {} ({})", quote(&manifest.name), manifest.id)
}

/// Every line is quoted, so that none can pass for the user's words, which may follow.
pub(super) fn marked(what: &str, text: &str) -> String {
    let breaks = ['\n', '\r', '\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'];
    let text = text.replace("\r\n", "\n");
    let lines = text.trim().split(breaks).flat_map(|line| ["\n> ", line]);
    let lines = String::from_iter(lines);
    format!("[{what}. The user did not write the quoted lines.]{lines}")
}

impl Services {
    /// Blocks on the disk, and not on a turn, so that a running tool can use it.
    pub(crate) fn inject(
        &self,
        conversation: &str,
        plugin: &str,
        text: &str,
    ) -> Result<ChatMessage> {
        let message = self.injection(conversation, plugin, text)?;
        history::append(self, conversation, Audience::Waiting, message)
    }

    /// `claim` runs in the same transaction, and can call it off.
    pub(super) fn inject_if(
        &self,
        conversation: &str,
        plugin: &str,
        text: &str,
        claim: impl FnOnce(&Connection) -> Result<bool>,
    ) -> Result<bool> {
        let message = self.injection(conversation, plugin, text)?;
        history::change(self, conversation, |db| {
            let insert = || history::insert(db, conversation, Audience::Waiting, &message);
            Ok(claim(db)?.then(insert).transpose()?.is_some())
        })
    }

    fn injection(&self, conversation: &str, plugin: &str, text: &str) -> Result<StoredMessage> {
        if text.trim().is_empty() {
            return Err(error!(InvalidInput, "the message is blank"));
        }
        json::check_size(text.len(), &self.limits, "the message")?;
        let source = source(self.usable_plugin(conversation, plugin)?.manifest());
        let content = marked(&format!("A message from {source}"), text);
        Ok(StoredMessage {
            plugin: Some(plugin.to_owned()),
            ..StoredMessage::of_text(ChatRole::User, content)
        })
    }
}
