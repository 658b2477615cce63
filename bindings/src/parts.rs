//! Messages and their parts, which cross the boundary in both directions.

use crate::convert::{Convert, enums};
use crate::error::Result;

/// Declares an enum whose variants have fields, with its conversions both ways.
macro_rules! parts {
    ($($(#[$about:meta])* $variant:ident { $($field:ident: $type:ty),+ },)+) => {
        /// One piece of a message or of a tool's result.
        #[derive(Clone, Debug, uniffi::Enum)]
        pub(crate) enum MessagePart {
            $($(#[$about])* $variant { $($field: $type),+ },)+
        }

        impl Convert<MessagePart> for carpel::MessagePart {
            fn convert(self) -> MessagePart {
                match self {
                    $(Self::$variant { $($field),+ } => MessagePart::$variant { $($field),+ },)+
                    later => {
                        let json = serde_json::to_value(later).unwrap_or_default();
                        let kind = json["type"].as_str().unwrap_or_default().to_owned();
                        MessagePart::Other { kind, json: json.to_string() }
                    }
                }
            }
        }

        impl From<MessagePart> for carpel::MessagePart {
            fn from(part: MessagePart) -> Self {
                match part {
                    $(MessagePart::$variant { $($field),+ } => Self::$variant { $($field),+ },)+
                }
            }
        }
    };
}

parts! {
    /// Plain text or Markdown.
    Text { text: String },
    /// A tool's structured result.
    Json { json: String },
    /// What a model thought before it answered.
    Reasoning { text: String },
    /// A picture's file, with a media type such as `image/png`.
    Image { media_type: String, data: Vec<u8> },
    /// A sound's file, which only the user gets.
    Audio { media_type: String, data: Vec<u8> },
    /// Any other file, or without data a link to one. Only the user gets it.
    Resource { uri: String, media_type: String, data: Vec<u8> },
    /// A model's call to a tool.
    ToolCall { id: String, name: String, arguments_json: String },
    /// Data that a provider wants back unchanged, or a kind of part from a later release.
    Other { kind: String, json: String },
}

pub(crate) fn core_parts(parts: Vec<MessagePart>) -> Vec<carpel::MessagePart> {
    parts.into_iter().map(Into::into).collect()
}

enums! {
    /// Who a message for a model is from.
    enum ModelRole: carpel::ModelRole {
        /// The app and its plugins, with their instructions.
        System,
        User,
        Assistant,
        /// A tool, with its result. Only a model that calls tools natively gets such a message.
        Tool,
    }
}

/// One message, as a model gets it.
#[derive(Clone, Debug, uniffi::Record)]
pub(crate) struct ModelMessage {
    role: ModelRole,
    parts: Vec<MessagePart>,
    /// The id of the call that this message is the result of.
    #[uniffi(default = None)]
    tool_call_id: Option<String>,
    /// The call that this message is the result of was refused, or failed.
    #[uniffi(default = false)]
    is_error: bool,
}

impl Convert<ModelMessage> for carpel::ModelMessage {
    fn convert(self) -> ModelMessage {
        ModelMessage {
            role: self.role.convert(),
            parts: self.parts.convert(),
            tool_call_id: self.tool_call_id,
            is_error: self.is_error,
        }
    }
}

impl From<ModelMessage> for carpel::ModelMessage {
    fn from(given: ModelMessage) -> Self {
        let mut message = Self::new(given.role.into(), core_parts(given.parts));
        (message.tool_call_id, message.is_error) = (given.tool_call_id, given.is_error);
        message
    }
}

/// Reads a history in the shape of OpenAI's Chat Completions, for a conversation's `importMessages`.
#[uniffi::export]
fn messages_from_open_ai_json(json: String) -> Result<Vec<ModelMessage>> {
    Ok(carpel::ModelMessage::from_openai_json(&json)?.convert())
}

/// Why a model stopped writing.
#[derive(Clone, Debug, uniffi::Enum)]
pub(crate) enum StopReason {
    /// The reply is whole.
    Complete,
    /// The reply ran out of tokens.
    Length,
    /// The provider's content filter ended the reply.
    Filtered,
    /// The turn was cancelled, or failed, in the middle of the reply.
    Interrupted,
    /// Any other reason, in the provider's word.
    Other { reason: String },
}

impl Convert<StopReason> for carpel::StopReason {
    fn convert(self) -> StopReason {
        match self {
            Self::Complete => StopReason::Complete,
            Self::Length => StopReason::Length,
            Self::Filtered => StopReason::Filtered,
            Self::Interrupted => StopReason::Interrupted,
            other => StopReason::Other { reason: other.as_str().to_owned() },
        }
    }
}

impl From<StopReason> for carpel::StopReason {
    fn from(reason: StopReason) -> Self {
        match reason {
            StopReason::Complete => Self::Complete,
            StopReason::Length => Self::Length,
            StopReason::Filtered => Self::Filtered,
            StopReason::Interrupted => Self::Interrupted,
            StopReason::Other { reason } => Self::Other { reason },
        }
    }
}
