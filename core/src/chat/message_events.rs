//! Tells plugins' hooks and subscribers about a conversation's messages.

use serde_json::{Value, json};

use super::Assistant;
use crate::error::Result;
use crate::executor::{self, now_ms};
use crate::package::HookEvent;
use crate::schedule::{Emitted, Event};
use crate::services::conversations;

/// Who wrote a message that hooks are told of.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Enum))]
pub enum MessageRole {
    /// The user wrote the message. The event is `message_sent`.
    User,
    /// The assistant wrote the message. The event is `message_received`.
    Assistant,
}

/// A message that the app has stored.
#[derive(Clone, Debug, Eq, PartialEq)]
#[cfg_attr(not(feature = "uniffi"), non_exhaustive)]
pub struct MessageEvent {
    /// Who wrote the message.
    pub role: MessageRole,
    /// The message's text alone.
    pub text: String,
    /// Which of the app's assistants the conversation is with. The default is `default`.
    pub assistant_id: Option<String>,
    /// When the message was written, in milliseconds since 1970. The default is now.
    pub time_ms: Option<i64>,
}

impl MessageEvent {
    /// A message of this moment.
    pub fn new(role: MessageRole, text: impl Into<String>) -> Self {
        Self { role, text: text.into(), assistant_id: None, time_ms: None }
    }
}

impl Assistant {
    pub(crate) async fn emit(&self, conversation: &str, message: MessageEvent) -> Result<Emitted> {
        conversations::check_id(conversation)?;
        let (kind, role) = match message.role {
            MessageRole::User => (HookEvent::MessageSent, "user"),
            MessageRole::Assistant => (HookEvent::MessageReceived, "assistant"),
        };
        let payload = json!({
            "assistant_id": message.assistant_id.as_deref().unwrap_or("default"),
            "conversation_id": conversation,
            "message": message.text,
            "role": role,
            "timestamp": message.time_ms.unwrap_or_else(now_ms),
        })
        .to_string();
        let event = Event { kind, conversation: Some(conversation.to_owned()), payload };
        let mut emitted = self.events.emit(event).await?;
        let id = conversation.to_owned();
        executor::blocking_on(&self.bus, move |bus| {
            for event in bus_events(message) {
                let more = bus.emit(&event, Some(id.clone()))?;
                emitted.queued_for.extend(more.queued_for);
                emitted.refused_for.extend(more.refused_for);
            }
            for list in [&mut emitted.queued_for, &mut emitted.refused_for] {
                list.sort();
                list.dedup();
            }
            Ok(emitted)
        })
        .await
    }
}

/// Each event's JSON is made only when it is wanted, since each has the whole message.
fn bus_events(message: MessageEvent) -> impl Iterator<Item = String> {
    let text = Value::from(message.text);
    let (kinds, start, end): (&[_], _, _) = match message.role {
        MessageRole::User => (&["session_user_message"], "{", "}"),
        MessageRole::Assistant => (
            &["message_end", "turn_end"],
            r#"{"role":"assistant","content":[{"type":"text","#,
            "}]}",
        ),
    };
    kinds
        .iter()
        .map(move |kind| format!(r#"{{"type":"{kind}","message":{start}"text":{text}{end}}}"#))
}
