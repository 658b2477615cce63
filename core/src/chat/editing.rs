//! Changes to a history other than by a turn: cutting it, and bringing one in.

use super::Assistant;
use super::history::{self, Audience};
use super::message::{ChatRole, StoredMessage};
use crate::changes::Topic;
use crate::error::{Code, Result, error};
use crate::hosts::{ModelMessage, ModelRole};
use crate::json;
use crate::parts::MessagePart;
use crate::services::{Services, conversations};
use crate::store::Store;
use crate::tools::encoded_media;

impl Assistant {
    pub(crate) async fn truncate(&self, conversation: &str, from: u64) -> Result<()> {
        self.between_turns(conversation, move |store, id| {
            store.change(Topic::Messages(id.to_owned()), |db| history::truncate(db, id, from))?;
            store.forget_deleted()
        })
        .await
    }

    pub(crate) async fn import(
        &self,
        conversation: &str,
        messages: Vec<ModelMessage>,
    ) -> Result<()> {
        for (index, message) in messages.iter().enumerate() {
            let place = format!("message {}", index + 1);
            json::check_size(
                message.parts.iter().map(MessagePart::size).sum(),
                &self.services().limits,
                &place,
            )?;
            if message.role == ModelRole::Tool && message.tool_call_id.is_none() {
                return Err(error!(InvalidInput, "a result needs its call's id").during(place));
            }
        }
        self.between_turns(conversation, move |store, id| {
            store.change(Topic::Messages(id.to_owned()), |db| {
                conversations::create(db, id)?;
                let insert = |message| history::insert(db, id, Audience::Both, &message).map(drop);
                messages.into_iter().filter_map(to_stored).try_for_each(insert)
            })
        })
        .await
    }

    async fn between_turns(
        &self,
        conversation: &str,
        work: impl FnOnce(&Store, &str) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        conversations::check_id(conversation)?;
        let turn_lock = self.turns.of(conversation).write_owned().await;
        let id = conversation.to_owned();
        let locked = move |services: &Services| {
            let _held = turn_lock;
            work(&services.store, &id)
        };
        self.services().blocking(locked).await
    }
}

/// A message as it is stored. `None` for instructions, which belong to the options.
fn to_stored(message: ModelMessage) -> Option<StoredMessage> {
    let role = match message.role {
        ModelRole::System => return None,
        ModelRole::User => ChatRole::User,
        ModelRole::Assistant => ChatRole::Assistant,
        ModelRole::Tool => ChatRole::Tool,
    };
    let mut texts = message.parts.iter().filter_map(MessagePart::as_text);
    let has_no_base64 = |text: &str| encoded_media::extract(&mut text.to_owned()).is_empty();
    Some(StoredMessage {
        is_searched: role == ChatRole::Tool && texts.all(has_no_base64),
        tool_call_id: message.tool_call_id,
        error_code: message.is_error.then(|| Code::PluginError.as_str().to_owned()),
        ..StoredMessage::new(role, message.parts)
    })
}
