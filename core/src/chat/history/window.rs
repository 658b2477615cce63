//! The part of a history that a conversation's model is sent. It is stored, and moves seldom and in
//! large steps, so that most requests begin as the last one did and the model's cache holds.
//!
//! Every function here blocks on the disk.

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

use super::{OPENS_TURN, message_at};
use crate::chat::context::Entry;
use crate::error::Result;
use crate::hosts::ModelRole;
use crate::parts::MessagePart;
use crate::services::conversations::Note;
use crate::store::Queries;

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(in crate::chat) struct HistoryWindow {
    /// The sequence number from which messages are sent.
    pub start: u64,
    /// The number of turns before `start`.
    pub dropped_turns: u32,
    /// Results, reasoning and pictures before this sequence number are shortened.
    pub whole_from: u64,
    /// The tools that were offered, if those were not all.
    pub tools: Vec<String>,
    /// The tokens and characters that the window was made for.
    bounds: (Option<u64>, u32),
}

impl HistoryWindow {
    /// The conversation's window. One that was made for other bounds starts afresh.
    pub(in crate::chat) fn read(
        db: &Connection,
        conversation: &str,
        most_tokens: Option<u64>,
        most_chars: u32,
    ) -> Result<Self> {
        let bounds = (most_tokens, most_chars);
        Ok(match Note::ContextWindow.get::<Self>(db, conversation)? {
            Some(window) if window.bounds == bounds => window,
            _ => Self { bounds, ..Self::default() },
        })
    }

    pub(in crate::chat) fn write(&self, db: &Connection, conversation: &str) -> Result<()> {
        Note::ContextWindow.set(db, conversation, self)
    }

    /// The whole turns before `end`, oldest first. However long the history is, little more of it
    /// is held than `most_chars` of text and `most_bytes` of pictures.
    pub(in crate::chat) fn turns_before(
        &mut self,
        db: &Connection,
        conversation: &str,
        end: u64,
        (most_chars, most_bytes): (u64, u64),
    ) -> Result<Vec<Entry>> {
        let mut statement = db.prepare_cached(
            "SELECT id, message FROM messages WHERE conversation = ? AND id >= ? AND id < ?
             AND audience IN ('both', 'model') ORDER BY id DESC",
        )?;
        let mut rows = statement.query(params![conversation, self.start, end])?;
        let (mut newest_first, mut chars, mut spare_chars, mut bytes) = (Vec::new(), 0, 0, 0);
        while chars <= most_chars
            && let Some(row) = rows.next()?
        {
            let mut entry = Entry::new(row.get(0)?, message_at(row, 1)?.for_model());
            let is_users = |entry: &Entry| entry.message.role == ModelRole::User;
            let is_unanswered = is_users(&entry) && newest_first.last().is_none_or(is_users);
            if let Some(budget) = self.bounds.0.filter(|_| is_unanswered) {
                entry.shorten_unanswered(budget);
            }
            bytes += entry.images().map(MessagePart::size).sum::<usize>() as u64;
            spare_chars += entry.spare_chars();
            if spare_chars > most_chars || bytes > most_bytes {
                self.whole_from = self.whole_from.max(entry.sequence + 1);
            }
            if entry.sequence < self.whole_from {
                entry.shorten();
            }
            chars += entry.chars - entry.spare_chars();
            newest_first.push(entry);
        }
        let is_mid_turn = |oldest: &mut Entry| oldest.message.role != ModelRole::User;
        while newest_first.pop_if(is_mid_turn).is_some() {}
        let start = newest_first.last().map_or(end, |oldest| oldest.sequence);
        let sql = format!(
            "SELECT count(*) FROM messages
             WHERE conversation = ? AND id >= ? AND id < ? AND {OPENS_TURN}"
        );
        let range = params![conversation, self.start, start];
        self.dropped_turns += db.value(&sql, range)?.unwrap_or(0);
        self.start = start;
        newest_first.reverse();
        Ok(newest_first)
    }
}
