//! The interface through which an app runs a language model itself.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use async_trait::async_trait;
use serde::{Serialize, Serializer};
use tokio::sync::mpsc;

use super::HostResult;
use crate::parts::{self, MessagePart};

/// A language model that the app runs or reaches by itself, as with llama.cpp or LiteRT-LM.
#[async_trait]
pub trait AssistantModel: Send + Sync {
    /// Says what the model can do. Carpel asks before each request, so answer quickly.
    async fn describe(&self) -> HostResult<ModelInfo>;

    /// Writes one reply to `output`, piece by piece, and returns when the reply is whole. Calls
    /// overlap when two conversations are answered at once.
    async fn generate(&self, request: ModelRequest, output: ModelOutput) -> HostResult<()>;
}

/// Counts tokens as a model does. Without one, Carpel makes a cautious estimate.
#[async_trait]
pub trait TokenCounter: Send + Sync {
    /// The number of tokens in `text`.
    async fn count_tokens(&self, text: String) -> HostResult<u32>;
}

/// What a model can do. The default is a model that only chats in text.
#[derive(Clone, Default)]
#[cfg_attr(not(feature = "uniffi"), non_exhaustive)]
pub struct ModelInfo {
    /// The model's name in usage records.
    pub id: String,
    /// How many tokens a request and its reply can have together.
    pub context_tokens: Option<u32>,
    /// The model takes a list of tools, and reports its calls. For any other, Carpel puts the tools
    /// in the prompt and reads the calls from the text.
    pub calls_tools: bool,
    /// The model can decode under a GBNF grammar, as llama.cpp does.
    pub takes_grammar: bool,
    /// The model can decode under a JSON Schema. A grammar is used in preference.
    pub takes_json_schema: bool,
    /// The model sees PNG, JPEG, GIF and WebP pictures.
    pub takes_images: bool,
    /// For a model that only completes text: how to lay out [`ModelRequest::prompt`].
    pub template: Option<ChatTemplate>,
    /// The model's own tokenizer.
    pub token_counter: Option<Arc<dyn TokenCounter>>,
}

/// The markers between which a model expects each message. The default is ChatML.
#[derive(Clone, Debug, Eq, PartialEq)]
#[cfg_attr(not(feature = "uniffi"), non_exhaustive)]
pub struct ChatTemplate {
    /// The marker that opens the instructions. If it is empty, they open the user's first message.
    pub system_start: String,
    /// The marker that opens a message of the user's.
    pub user_start: String,
    /// The marker that opens a message of the model's.
    pub assistant_start: String,
    /// The marker that closes any message. The reply ends where the model writes it.
    pub end: String,
}

impl Default for ChatTemplate {
    fn default() -> Self {
        Self {
            system_start: "<|im_start|>system\n".to_owned(),
            user_start: "<|im_start|>user\n".to_owned(),
            assistant_start: "<|im_start|>assistant\n".to_owned(),
            end: "<|im_end|>\n".to_owned(),
        }
    }
}

/// Who a message for a model is from.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Enum))]
pub enum ModelRole {
    /// The app and its plugins, with their instructions.
    System,
    /// The user.
    User,
    /// The model.
    Assistant,
    /// A tool, with its result. Only a model that calls tools natively gets such a message.
    Tool,
}

/// One message, as a model gets it.
#[derive(Clone, Debug, Eq, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[non_exhaustive]
pub struct ModelMessage {
    /// Who the message is from.
    pub role: ModelRole,
    /// The message's content.
    pub parts: Vec<MessagePart>,
    /// The id of the call that this message is the result of.
    #[cfg_attr(feature = "uniffi", uniffi(default = None))]
    pub tool_call_id: Option<String>,
    /// The call that this message is the result of was refused, or failed.
    #[cfg_attr(feature = "uniffi", uniffi(default = false))]
    pub is_error: bool,
}

impl ModelMessage {
    /// A message that is no tool's result.
    pub fn new(role: ModelRole, parts: Vec<MessagePart>) -> Self {
        Self { role, parts, tool_call_id: None, is_error: false }
    }

    pub(crate) fn of_text(role: ModelRole, text: impl Into<String>) -> Self {
        Self::new(role, vec![MessagePart::text(text)])
    }

    /// The message's text and JSON, without its reasoning, calls and pictures.
    pub fn text(&self) -> String {
        parts::text_of(&self.parts)
    }
}

/// A tool, as a model is told of it.
#[derive(Clone, Debug, Eq, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[non_exhaustive]
pub struct ModelTool {
    /// The name to call the tool by.
    pub name: String,
    /// What the tool does.
    pub description: String,
    /// A JSON Schema of type `object`, with no references.
    pub parameters_json: String,
}

/// What a model is asked. A request holds only what the model's `ModelInfo` says that it takes, and
/// fits the model's context.
#[derive(Clone, Debug, Default, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[non_exhaustive]
pub struct ModelRequest {
    /// The instructions, if there are any, and then the conversation.
    pub messages: Vec<ModelMessage>,
    /// The tools that the model may call.
    #[cfg_attr(feature = "uniffi", uniffi(default = []))]
    pub tools: Vec<ModelTool>,
    /// The model has used up its steps, and must call none of the tools.
    #[cfg_attr(feature = "uniffi", uniffi(default = false))]
    pub must_answer: bool,
    /// The messages as one text to complete, for a model that has a template.
    #[cfg_attr(feature = "uniffi", uniffi(default = None))]
    pub prompt: Option<String>,
    /// A GBNF grammar to decode under.
    #[cfg_attr(feature = "uniffi", uniffi(default = None))]
    pub grammar: Option<String>,
    /// A JSON Schema to decode under.
    #[cfg_attr(feature = "uniffi", uniffi(default = None))]
    pub json_schema: Option<String>,
    /// The temperature to sample at. Without one, use the model's usual temperature.
    #[cfg_attr(feature = "uniffi", uniffi(default = None))]
    pub temperature: Option<f64>,
    /// The most tokens that the reply may have.
    #[cfg_attr(feature = "uniffi", uniffi(default = None))]
    pub max_tokens: Option<u32>,
    /// The conversation that the request is for.
    #[cfg_attr(feature = "uniffi", uniffi(default = None))]
    pub conversation_id: Option<String>,
    /// The plugin that asks, for a request outside any conversation.
    #[cfg_attr(feature = "uniffi", uniffi(default = None))]
    pub plugin_id: Option<String>,
}

/// The tokens of one request.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TokenUsage {
    /// The prompt's tokens, including the cached ones.
    pub input_tokens: u32,
    /// The reply's tokens, including its reasoning.
    pub output_tokens: u32,
    /// The prompt's tokens that came from the model's cache.
    pub cached_tokens: u32,
}

/// Why a model stopped writing.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Enum))]
#[non_exhaustive]
pub enum StopReason {
    /// The reply is whole.
    #[default]
    Complete,
    /// The reply ran out of tokens.
    Length,
    /// The provider's content filter ended the reply.
    Filtered,
    /// The turn was cancelled, or failed, in the middle of the reply.
    Interrupted,
    /// Any other reason.
    Other {
        /// The provider's word for the reason.
        reason: String,
    },
}

impl StopReason {
    /// The word for the reason in listings and in the store.
    pub fn as_str(&self) -> &str {
        match self {
            Self::Complete => "complete",
            Self::Length => "length",
            Self::Filtered => "filtered",
            Self::Interrupted => "interrupted",
            Self::Other { reason } => reason,
        }
    }

    /// Takes the words of [`as_str`](Self::as_str), and those of providers.
    pub(crate) fn named(word: &str) -> Self {
        match word.to_ascii_lowercase().as_str() {
            "complete" | "stop" | "eos" | "end_turn" | "tool_calls" | "function_call" => {
                Self::Complete
            }
            "length" | "max_tokens" | "model_length" => Self::Length,
            "filtered" | "content_filter" | "safety" => Self::Filtered,
            "interrupted" => Self::Interrupted,
            _ => Self::Other { reason: word.to_owned() },
        }
    }
}

impl Serialize for StopReason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// A piece of a model's reply.
pub(crate) enum Delta {
    /// UTF-8 that may end in the middle of a character.
    Text(Vec<u8>),
    Reasoning(String),
    /// A whole call, or a provider's own data.
    Part(MessagePart),
    Usage(TokenUsage),
    Stop(StopReason),
    /// The model is at work on something that it cannot hand over yet.
    Heartbeat,
    /// The reply has passed the size limit.
    Overflow,
}

/// Where a model writes its reply. The methods never block, and work on any thread. Those that
/// give `false` mean that the reply is no longer wanted, so that a native loop knows to stop.
#[derive(Clone)]
pub struct ModelOutput {
    deltas: mpsc::UnboundedSender<Delta>,
    bytes_left: Arc<AtomicU64>,
}

impl ModelOutput {
    pub(crate) fn channel(most_bytes: u64) -> (Self, mpsc::UnboundedReceiver<Delta>) {
        let (deltas, receiver) = mpsc::unbounded_channel();
        (Self { deltas, bytes_left: Arc::new(most_bytes.into()) }, receiver)
    }

    /// Adds to the reply's text. Carpel takes `<think>` blocks and calls out of it.
    pub fn text(&self, text: &str) -> bool {
        self.bytes(text.as_bytes())
    }

    /// Adds to the reply's text as UTF-8, which may end in the middle of a character, as a token may.
    pub fn bytes(&self, utf8: &[u8]) -> bool {
        self.send(utf8.len(), Delta::Text(utf8.to_vec()))
    }

    /// Adds to the model's reasoning.
    pub fn reasoning(&self, text: &str) -> bool {
        self.send(text.len(), Delta::Reasoning(text.to_owned()))
    }

    /// Reports a whole call. Carpel makes up an id if `id` is empty or was used before.
    pub fn tool_call(&self, id: &str, name: &str, arguments_json: &str) -> bool {
        self.part(MessagePart::ToolCall {
            id: id.to_owned(),
            name: name.to_owned(),
            arguments_json: arguments_json.to_owned(),
        })
    }

    /// Reports the request's tokens. `input_tokens` includes `cached_tokens`.
    pub fn usage(&self, input_tokens: u32, output_tokens: u32, cached_tokens: u32) {
        let usage = TokenUsage { input_tokens, output_tokens, cached_tokens };
        self.send(0, Delta::Usage(usage));
    }

    /// Says why the model stopped. Without this, the reply counts as whole.
    pub fn stop(&self, reason: StopReason) {
        self.send(0, Delta::Stop(reason));
    }

    pub(crate) fn part(&self, part: MessagePart) -> bool {
        self.send(part.size(), Delta::Part(part))
    }

    /// Counts bytes that have come, but are held back until their call or block is whole.
    pub(crate) fn heartbeat(&self, held_bytes: usize) {
        self.send(held_bytes, Delta::Heartbeat);
    }

    /// An empty delta counts as a byte, so that an endless run of them ends too.
    fn send(&self, bytes: usize, delta: Delta) -> bool {
        let spend = |left: u64| left.checked_sub(bytes.max(1) as u64);
        let fits = self.bytes_left.fetch_update(Relaxed, Relaxed, spend).is_ok();
        let delta = if fits { delta } else { Delta::Overflow };
        self.deltas.send(delta).is_ok() && fits
    }
}
