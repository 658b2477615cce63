//! Tools, calls and results, for an app with its own assistant loop.

use std::sync::Arc;

use crate::callback_mark::call_in;
use crate::chat_options::{ContextLimits, core_limits};
use crate::conversation::Conversation;
use crate::convert::{Convert, objects, records};
use crate::error::{CarpelError, HostError, Result};
use crate::parts::{MessagePart, core_parts};
use crate::records::ToolFormat;

records! {
    /// What to give the model after it called a tool.
    struct ToolResult: carpel::ToolResult {
        /// What the tool returned, as JSON or as the text of its content blocks, or
        /// `{"success":false,"error":…,"code":…}`. A placeholder stands where a picture or a file was.
        content: String,
        /// Set if the call was refused or failed.
        error_code: Option<String>,
        /// `content` was shortened, and so is no longer whole JSON.
        is_cut: bool,
        /// To show in the chat.
        #[uniffi(default = None)]
        card: Option<ToolCard>,
        /// To offer in the chat.
        #[uniffi(default = [])]
        files: Vec<StagedFile>,
        /// The id of the call that this is the result of.
        #[uniffi(default = "")]
        call_id: String,
        /// The name that the model called the tool by.
        #[uniffi(default = "")]
        tool_name: String,
        /// `content` as a text or JSON part, and then the pictures, sounds and resources.
        #[uniffi(default = [])]
        parts: Vec<MessagePart>,
    }

    /// A view that a tool wants in the chat. With neither a route nor a conversation, show its text.
    struct ToolCard: carpel::ToolCard {
        plugin_id: String,
        /// One of that plugin's routes, to open in a WebView.
        route: Option<String>,
        /// One of that plugin's hidden conversations, to show as a transcript.
        conversation_id: Option<String>,
        title: Option<String>,
        /// What it shows, in plain text.
        description: Option<String>,
        /// Such as `16:9`.
        aspect_ratio: Option<String>,
    }

    /// A file that a tool has made for the user.
    struct StagedFile: carpel::StagedFile {
        plugin_id: String,
        /// As the plugin knows it. The plugin's `locateFile` gives the real one.
        path: String,
        label: String,
        media_type: String,
        /// In bytes.
        size: i64,
    }

    /// A call that the model made.
    struct ChatToolCall: carpel::ChatToolCall {
        id: String,
        name: String,
        arguments_json: String,
    }

    /// How far a running call has come.
    struct ToolProgress: carpel::ToolProgress {
        call_id: String,
        /// What the tool is doing, for the user. It may be empty.
        message: String,
        /// The share of the work that is done, from 0 to 1, if the tool knows.
        fraction: Option<f64>,
    }

    /// A model's text, with its reasoning and its calls taken out.
    struct TextReply: carpel::TextReply {
        /// The words for the user.
        text: String,
        /// What was in a leading `<think>` block.
        reasoning: String,
        /// The calls to make, each with a new id.
        calls: Vec<ChatToolCall>,
        /// Set if the model wrote only that it needs no tool. Send this as the user's next message,
        /// with no constraint, to get an answer in words.
        follow_up: Option<String>,
    }
}

/// Only what a model gets of the results is taken over.
fn core_results(results: Vec<ToolResult>) -> Vec<carpel::ToolResult> {
    let convert = |given: ToolResult| {
        let parts = core_parts(given.parts);
        let mut result = carpel::ToolResult::new(given.call_id, given.tool_name, parts);
        (result.content, result.error_code) = (given.content, given.error_code);
        result
    };
    results.into_iter().map(convert).collect()
}

/// Hears a call's progress. It runs on the tool's thread, so it must return at once.
#[uniffi::export(with_foreign)]
pub(crate) trait ToolProgressListener: Send + Sync {
    fn on_progress(&self, progress: ToolProgress) -> Result<(), HostError>;
}

/// The API that a tool list or a result message is for.
#[derive(uniffi::Enum)]
pub(crate) enum ProviderApi {
    /// OpenAI's Chat Completions, and the servers that copy it.
    OpenAiChat,
    OpenAiResponses,
    /// Anthropic's Messages.
    Anthropic,
    /// Gemini's `generateContent`.
    Gemini,
    Mcp,
    /// An API that a later release knows by this name.
    Other {
        name: String,
    },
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
    Ok(api.into_core()?.result_messages(&core_results(results)))
}

objects! {
    /// A conversation's tools, for an app's own loop around a model that only writes text.
    struct TextTools(carpel::TextTools);
}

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

    /// The same as a JSON Schema, for an engine that takes no grammar.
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
        self.0.read(&reply).convert()
    }

    /// The results of one reply's calls, as the text of the user's next message.
    fn result_message(&self, results: Vec<ToolResult>) -> String {
        self.0.result_message(&core_results(results))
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

    /// As `tools`, for any API that `resultMessages` knows.
    #[uniffi::method(default(limits = None))]
    async fn tools_for(&self, api: ProviderApi, limits: Option<ContextLimits>) -> Result<String> {
        call_in(self.0.tools(api.into_core()?, &core_limits(limits)?)).await
    }

    /// The tools for a model that cannot call any natively: a prompt that lists them, constraints to
    /// decode under, and a reader for the model's reply. It takes the place of `tools` and `prompt`.
    #[uniffi::method(default(limits = None))]
    async fn text_tools(&self, limits: Option<ContextLimits>) -> Result<Arc<TextTools>> {
        call_in(self.0.text_tools(&core_limits(limits)?)).await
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
        let mut options = carpel::ToolCallOptions::default();
        (options.id, options.limits) = (call_id, core_limits(limits)?);
        options.progress = progress.map(|listener| {
            Arc::new(move |progress: carpel::ToolProgress| {
                if let Err(cause) = listener.on_progress(progress.convert()) {
                    log::warn!("The app's progress listener failed: {cause}");
                }
            }) as _
        });
        call_in(self.0.call_with(&name, &arguments_json, options)).await
    }
}
