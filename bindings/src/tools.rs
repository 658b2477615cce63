//! Tools, calls and results, for an app with its own assistant loop.

use std::sync::Arc;

use carpel::{TextReply, ToolProgress, ToolResult};

use crate::callback_mark::call_in;
use crate::chat_options::{ContextLimits, core_limits};
use crate::conversation::Conversation;
use crate::error::{CarpelError, HostError, Result};

/// Hears a call's progress. It runs on the tool's thread, so it must return at once.
#[uniffi::export(with_foreign)]
pub(crate) trait ToolProgressListener: Send + Sync {
    /// Hears how far the call has come.
    fn on_progress(&self, progress: ToolProgress) -> Result<(), HostError>;
}

/// The API that a tool list is for.
// The core's enum has gained a case, which a released one here cannot.
#[derive(uniffi::Enum)]
pub(crate) enum ToolFormat {
    /// The `tools` of OpenAI's Chat Completions, and of the servers that copy it.
    OpenAi,
    /// The `tools` of Anthropic's Messages.
    Anthropic,
    /// The `functionDeclarations` of a Gemini tool.
    Gemini,
    /// The `tools` of MCP's `tools/list`.
    Mcp,
}

impl From<ToolFormat> for carpel::ToolFormat {
    fn from(format: ToolFormat) -> Self {
        match format {
            ToolFormat::OpenAi => Self::OpenAi,
            ToolFormat::Anthropic => Self::Anthropic,
            ToolFormat::Gemini => Self::Gemini,
            ToolFormat::Mcp => Self::Mcp,
        }
    }
}

/// The API that a tool list or a result message is for.
#[derive(uniffi::Enum)]
pub(crate) enum ProviderApi {
    /// OpenAI's Chat Completions, and the servers that copy it.
    OpenAiChat,
    /// OpenAI's Responses.
    OpenAiResponses,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
    /// The Model Context Protocol.
    Mcp,
    /// An API that a later release knows by this name.
    Other { name: String },
}

impl ProviderApi {
    fn into_core(self) -> Result<carpel::ToolFormat> {
        Ok(match self {
            Self::OpenAiChat => carpel::ToolFormat::OpenAi,
            Self::OpenAiResponses => carpel::ToolFormat::OpenAiResponses,
            Self::Anthropic => carpel::ToolFormat::Anthropic,
            Self::Gemini => carpel::ToolFormat::Gemini,
            Self::Mcp => carpel::ToolFormat::Mcp,
            Self::Other { name } => {
                return Err(CarpelError::invalid(format!("the API {name:?} is unknown")));
            }
        })
    }
}

/// The results of one reply's calls, as a JSON array to append to the next request's `messages`,
/// `input` or `contents`. Failures are marked in the provider's way, and pictures go along.
#[uniffi::export]
fn result_messages(api: ProviderApi, results: Vec<ToolResult>) -> Result<String> {
    Ok(api.into_core()?.result_messages(&results))
}

/// A conversation's tools, for an app's own loop around a model that only writes text.
#[derive(uniffi::Object)]
pub(crate) struct TextTools(carpel::TextTools);

#[uniffi::export]
impl TextTools {
    /// The text to add to the system prompt: the plugins' instructions, the tools, and how to call
    /// them. Set `forJsonSchema` if the model decodes under `jsonSchema`.
    #[uniffi::method(default(for_json_schema = false))]
    fn prompt(&self, for_json_schema: bool) -> String {
        self.0.prompt(for_json_schema)
    }

    /// A GBNF grammar that admits words, and well-formed calls of these tools.
    fn grammar(&self) -> String {
        self.0.grammar()
    }

    /// A JSON Schema that admits what the grammar does, for an engine that takes no grammar.
    fn json_schema(&self) -> String {
        self.0.json_schema()
    }

    /// A user's message as the model should see it, with a reminder that it need not call a tool.
    fn user_message(&self, text: String) -> String {
        self.0.user_message(&text)
    }

    /// Reads the model's whole reply. Give it nothing but what the model wrote. A call that only
    /// repeats a result that went through `resultMessage` stays text.
    fn read(&self, reply: String) -> TextReply {
        self.0.read(&reply)
    }

    /// The results of one reply's calls, as the text of the user's next message.
    fn result_message(&self, results: Vec<ToolResult>) -> String {
        self.0.result_message(&results)
    }
}

#[uniffi::export]
impl Conversation {
    /// The tools, as the JSON array that a model gets. No JavaScript runs. The first use fixes the
    /// tools and the prompt, until `refresh` or until something is mounted for this conversation.
    #[uniffi::method(default(limits = None))]
    async fn tools(&self, format: ToolFormat, limits: Option<ContextLimits>) -> Result<String> {
        call_in(self.0.tools(format.into(), &core_limits(limits)?)).await
    }

    /// The text to add to the system prompt. It may be empty.
    #[uniffi::method(default(limits = None))]
    async fn prompt(&self, limits: Option<ContextLimits>) -> Result<String> {
        call_in(self.0.prompt(&core_limits(limits)?)).await
    }

    /// The tools, as the JSON array that a model gets, for any API that `resultMessages` knows.
    #[uniffi::method(default(limits = None))]
    async fn tools_for(&self, api: ProviderApi, limits: Option<ContextLimits>) -> Result<String> {
        call_in(self.0.tools(api.into_core()?, &core_limits(limits)?)).await
    }

    /// The tools for a model that cannot call any natively: a prompt that lists them, constraints to
    /// decode under, and a reader for the model's reply. It takes the place of `tools` and `prompt`.
    #[uniffi::method(default(limits = None))]
    async fn text_tools(&self, limits: Option<ContextLimits>) -> Result<TextTools> {
        call_in(self.0.text_tools(&core_limits(limits)?)).await.map(TextTools)
    }

    /// Makes a call for the model, if the permission mode or the user allows it. A refusal or a
    /// plugin's failure is a result too, which the model can act on. Cancelling stops the call.
    /// `callId` is the provider's id for the call, which its approval and its result then carry.
    #[uniffi::method(default(limits = None, call_id = None, progress = None))]
    async fn call(
        &self,
        name: String,
        arguments_json: String,
        limits: Option<ContextLimits>,
        call_id: Option<String>,
        progress: Option<Arc<dyn ToolProgressListener>>,
    ) -> Result<ToolResult> {
        let progress = progress.map(|listener| {
            Arc::new(move |progress: ToolProgress| {
                if let Err(cause) = listener.on_progress(progress) {
                    log::warn!("The app's progress listener failed: {cause}");
                }
            }) as _
        });
        let options =
            carpel::ToolCallOptions { id: call_id, limits: core_limits(limits)?, progress };
        call_in(self.0.call_with(&name, &arguments_json, options)).await
    }
}
