//! Changes to a history other than by a turn: cutting it, and bringing one in.

use rusqlite::{Connection, params};

use super::Assistant;
use super::history::{self, Audience, OPENS_TURN};
use super::message::{ChatRole, StoredMessage};
use crate::error::{Code, Result, error};
use crate::hosts::{ModelMessage, ModelRole};
use crate::json;
use crate::parts::MessagePart;
use crate::services::Services;
use crate::store::Queries;
use crate::tools::conversations;

impl Assistant {
    pub(crate) async fn truncate(&self, conversation: &str, from: u64) -> Result<()> {
        self.between_turns(conversation, move |services, id| {
            history::change(services, id, |db| truncate(db, id, from))?;
            services.registry.store.forget_deleted()
        })
        .await
    }

    pub(crate) async fn import(
        &self,
        conversation: &str,
        messages: Vec<ModelMessage>,
    ) -> Result<()> {
        let mut stored = Vec::new();
        for (index, message) in messages.into_iter().enumerate() {
            let place = format!("message {}", index + 1);
            let bytes = message.parts.iter().map(MessagePart::size).sum();
            json::check_size(bytes, &self.services().limits, &place)?;
            stored.extend(to_stored(message).map_err(|cause| cause.during(place))?);
        }
        self.between_turns(conversation, move |services, id| {
            history::change(services, id, |db| {
                conversations::create(db, id)?;
                let insert = |message| history::insert(db, id, Audience::Both, message).map(drop);
                stored.iter().try_for_each(insert)
            })
        })
        .await
    }

    async fn between_turns(
        &self,
        conversation: &str,
        work: impl FnOnce(&Services, &str) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        conversations::check_id(conversation)?;
        let alone = self.turns.of(conversation).write_owned().await;
        let id = conversation.to_owned();
        self.services()
            .blocking(move |services| {
                let _alone = alone;
                work(services, &id)
            })
            .await
    }
}

/// `None` for instructions, which belong to the options and not to a history.
fn to_stored(message: ModelMessage) -> Result<Option<StoredMessage>> {
    let role = match message.role {
        ModelRole::System => return Ok(None),
        ModelRole::User => ChatRole::User,
        ModelRole::Assistant => ChatRole::Assistant,
        ModelRole::Tool if message.tool_call_id.is_some() => ChatRole::Tool,
        ModelRole::Tool => return Err(error!(InvalidInput, "a result needs its call's id")),
    };
    let failure = Code::PluginError.as_str();
    Ok(Some(StoredMessage {
        tool_call_id: message.tool_call_id,
        error_code: message.is_error.then(|| failure.to_owned()),
        ..StoredMessage::new(role, message.parts)
    }))
}

/// Erases a message and all after it. What was injected for an erased turn waits again.
pub(super) fn truncate(db: &Connection, conversation: &str, from: u64) -> Result<()> {
    let from = i64::try_from(from).unwrap_or(i64::MAX);
    let sql = "DELETE FROM messages WHERE conversation = ? AND id >= ?";
    db.run(sql, params![conversation, from])?;
    let sql = format!(
        "UPDATE messages SET audience = 'waiting'
         WHERE conversation = ?1 AND audience = 'user'
         AND id > ifnull((SELECT max(id) FROM messages WHERE conversation = ?1 AND {OPENS_TURN}), 0)
         AND ifnull(message ->> 'plugin', message ->> '$.commandCard.injectedText') NOT NULL"
    );
    db.run(&sql, [conversation])?;
    let sql = "UPDATE conversations SET context_window = '{}' WHERE id = ?";
    db.run(sql, [conversation]).map(drop)
}

/// Fails unless the user wrote the message with this sequence number.
pub(super) fn require_users(db: &Connection, conversation: &str, sequence: u64) -> Result<()> {
    let sql = "SELECT 1 FROM messages WHERE conversation = ? AND id = ? AND audience <> 'model'
               AND message ->> 'role' = 'user' AND message ->> 'plugin' IS NULL";
    let id = i64::try_from(sequence).unwrap_or(i64::MAX);
    let found = db.row(sql, params![conversation, id], |_| Ok(()))?;
    found.ok_or_else(|| {
        error!(InvalidInput, "the conversation has no message {sequence} of the user's")
    })
}

/// Erases the replies and results of the turn that `opening` began. Commands and injected messages
/// stay.
pub(super) fn erase_answer(db: &Connection, conversation: &str, opening: u64) -> Result<()> {
    let sql = "DELETE FROM messages WHERE conversation = ? AND id > ? AND audience = 'both'";
    db.run(sql, params![conversation, opening]).map(drop)
}
