//! `tools`, `prompt` and `conversation`.

use carpel::{Capability, Carpel, ChatMessage, ChatRole, ContextLimits, ToolFormat};
use serde_json::json;

use super::slash;
use crate::arguments::Mode;
use crate::failure::Result;
use crate::host::Host;
use crate::output::{Output, one_line};

pub(super) const DEFAULT_CONVERSATION: &str = "default";

#[derive(clap::Args)]
pub(crate) struct Within {
    /// In this conversation
    #[arg(long, global = true, value_name = "ID")]
    pub conversation: Option<String>,
}

impl Within {
    pub(super) async fn inventory(&self, carpel: &Carpel) -> carpel::Result<Vec<Capability>> {
        match &self.conversation {
            Some(id) => carpel.conversation(id).inventory().await,
            None => carpel.inventory().await,
        }
    }
}

/// The bounds for a small model.
#[derive(clap::Args)]
pub(crate) struct Fit {
    /// Offer only the N tools that best match the message
    #[arg(long, value_name = "N")]
    max_tools: Option<u32>,
    /// Cut the plugins' prompt to N characters
    #[arg(long, value_name = "N")]
    max_prompt_chars: Option<u32>,
}

impl Fit {
    pub(super) fn limits(&self) -> ContextLimits {
        let mut limits = ContextLimits::default();
        limits.max_tools = self.max_tools;
        limits.max_prompt_chars = self.max_prompt_chars;
        limits
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Format {
    Openai,
    Anthropic,
    Gemini,
    Mcp,
    OpenaiResponses,
    Text,
    Grammar,
    JsonText,
    JsonSchema,
}

#[derive(clap::Args)]
pub(crate) struct View {
    /// As this conversation gets it; the first use fixes that
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    /// The message to choose tools for
    #[arg(long, value_name = "TEXT", requires = "max_tools")]
    relevant_to: Option<String>,
    #[command(flatten)]
    fit: Fit,
}

impl View {
    pub(super) async fn tools(self, host: &mut Host, format: Format) -> Result<Output> {
        let (conversation, limits) = self.open(host).await?;
        let for_api = async |api| Output::json(conversation.tools(api, &limits).await?);
        let in_text = || conversation.text_tools(&limits);
        let named = |key: &str, text: String| Output::new(&json!({ key: text }), text);
        match format {
            Format::Openai => for_api(ToolFormat::OpenAi).await,
            Format::Anthropic => for_api(ToolFormat::Anthropic).await,
            Format::Gemini => for_api(ToolFormat::Gemini).await,
            Format::Mcp => for_api(ToolFormat::Mcp).await,
            Format::OpenaiResponses => for_api(ToolFormat::OpenAiResponses).await,
            Format::Text => named("prompt", in_text().await?.prompt(false)),
            Format::Grammar => named("grammar", in_text().await?.grammar()),
            Format::JsonText => named("prompt", in_text().await?.prompt(true)),
            Format::JsonSchema => Output::json(in_text().await?.json_schema()),
        }
    }

    pub(super) async fn prompt(self, host: &mut Host) -> Result<Output> {
        let (conversation, limits) = self.open(host).await?;
        let prompt = conversation.prompt(&limits).await?;
        Output::new(&json!({ "prompt": prompt }), prompt)
    }

    async fn open(self, host: &mut Host) -> Result<(carpel::Conversation, ContextLimits)> {
        let mut limits = self.fit.limits();
        limits.relevant_to = self.relevant_to;
        let carpel = host.open().await?;
        Ok((host.conversation(&carpel, self.conversation.as_deref()), limits))
    }
}

/// The id of a conversation that nothing is stored for.
pub(crate) fn unused_id() -> String {
    format!("chat-{:016x}", fastrand::u64(..))
}

#[derive(clap::Args)]
pub(crate) struct Conversation {
    id: String,
    /// Keep it from all plugins, or stop doing so
    #[arg(long, value_name = "true|false")]
    private: Option<bool>,
    /// Give it a permission mode of its own; without MODE, take that away
    #[arg(long, value_enum, num_args = 0..=1)]
    mode: Option<Option<Mode>>,
    /// Give it a plugin at once
    #[arg(long, value_name = "PLUGIN")]
    attach: Option<String>,
    /// Take an attached plugin away
    #[arg(long, value_name = "PLUGIN")]
    detach: Option<String>,
    /// Bring its tools and prompt up to date with what is installed
    #[arg(long)]
    refresh: bool,
    /// Show each message's number, for chat's --edit and --truncate
    #[arg(long)]
    numbered: bool,
    /// Erase all that is stored about it
    #[arg(long, conflicts_with_all = ["private", "mode", "attach", "detach", "refresh"])]
    delete: bool,
}

impl Conversation {
    pub(super) async fn run(self, carpel: &Carpel) -> Result<Output> {
        let conversation = carpel.conversation(&self.id);
        if self.delete {
            conversation.delete().await?;
            return Output::done(format!("Deleted {}", self.id));
        }
        if let Some(is_private) = self.private {
            conversation.set_private(is_private).await?;
        }
        if let Some(mode) = self.mode {
            conversation.set_permission_mode(mode.map(Into::into)).await?;
        }
        if let Some(plugin) = &self.attach {
            conversation.attach_plugin(plugin).await?;
        }
        if let Some(plugin) = &self.detach {
            conversation.detach_plugin(plugin).await?;
        }
        if self.refresh {
            conversation.refresh().await?;
        }
        let (settings, messages) =
            (conversation.settings().await?, conversation.messages(0).await?);
        let mode = settings.permission_mode.map_or("not set", carpel::PermissionMode::as_str);
        let mut lines = vec![format!("private: {}\nmode: {mode}", settings.is_private)];
        lines.extend(messages.iter().map(|message| match self.numbered {
            true => format!("{}\t{}", message.sequence, describe(message)),
            false => describe(message),
        }));
        let mut json = json!(settings);
        json["messages"] = json!(messages);
        Output::new(&json, lines.join("\n"))
    }
}

fn describe(message: &ChatMessage) -> String {
    let speaker = match message.role {
        ChatRole::User if message.injected_by.is_some() => "plugin",
        ChatRole::User | ChatRole::Command => "user",
        ChatRole::Assistant => "assistant",
        ChatRole::Tool => "tool",
        ChatRole::Card => &message.command_card.as_ref().map(slash::heading).unwrap_or_default(),
    };
    let calls =
        message.tool_calls.iter().map(|call| format!(" {}({})", call.name, call.arguments_json));
    one_line(&format!("{speaker}: {}{}", message.text, String::from_iter(calls)))
}
