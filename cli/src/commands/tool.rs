//! `tool`: the user's decisions on single tools, and the steps of a script's own assistant loop.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use carpel::{
    Carpel, ContextLimits, Conversation, MessagePart, TextTools, ToolCallOptions, ToolFormat,
    ToolPolicy, ToolProgress, ToolResult, ToolSetting,
};
use clap::{Args, Subcommand, ValueEnum};
use serde_json::json;

use super::assistant::Within;
use super::text_or_input;
use crate::arguments::Mode;
use crate::call_rows::how_far;
use crate::failure::{Failure, Result};
use crate::host::Host;
use crate::output::{Output, one_line};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Tool {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    within: Within,
}

#[derive(Subcommand)]
enum Action {
    /// List the tools, each with its policy and pin
    List,
    /// Change a tool's policy or pin, for every conversation
    Set(Set),
    /// Make a model's call, with its approval, and print the result
    Call(Call),
    /// Print the calls, words and reasoning in a model's text
    Read {
        /// What the model wrote; - reads standard input
        #[arg(default_value = "-")]
        text: String,
        /// A result that the model has seen; a call copied from it is not read as one
        #[arg(long, value_name = "FILE")]
        after: Vec<PathBuf>,
    },
    /// Print a user's message as a model with its tools in the prompt should get it
    Message {
        /// What the user wrote; - reads standard input
        #[arg(default_value = "-")]
        text: String,
    },
}

#[derive(Args)]
struct Set {
    /// The name that the model calls the tool by
    name: String,
    /// Whether it runs; with default, the permission mode decides
    #[arg(long, value_enum, required_unless_present = "pinned")]
    policy: Option<Policy>,
    /// Offer it even when only some tools are
    #[arg(long, value_name = "true|false")]
    pinned: Option<bool>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Policy {
    Off,
    Ask,
    Allow,
    Default,
}

#[derive(Args)]
struct Call {
    /// The name that the model calls the tool by
    name: String,
    /// The arguments, as the model wrote them; - reads them from standard input
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// The provider's id for the call
    #[arg(long)]
    id: Option<String>,
    /// Print the result as what to append to the next request of this API
    #[arg(long, value_enum)]
    format: Option<ResultFormat>,
    /// Which tool calls need a yes
    #[arg(long, value_enum, default_value = "auto")]
    mode: Mode,
    /// Cut the result to N characters
    #[arg(long, value_name = "N")]
    max_result_chars: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ResultFormat {
    Openai,
    OpenaiResponses,
    Anthropic,
    Gemini,
    Mcp,
    Text,
}

impl Tool {
    pub(super) async fn run(self, host: &mut Host) -> Result<Output> {
        let carpel = host.open().await?;
        let id = self.within.conversation.as_deref();
        match self.action {
            Action::List => Output::list(&settings(&carpel, id).await?, describe),
            Action::Set(set) => set.run(&carpel, id).await,
            Action::Call(call) => {
                carpel.set_permission_mode(call.mode.into());
                call.run(&host.conversation(&carpel, id)).await
            }
            Action::Read { text, after } => {
                let tools = text_tools(&host.conversation(&carpel, id)).await?;
                for file in &after {
                    tools.result_message(&[read_result(file)?]);
                }
                let reply = tools.read(&text_or_input(text).await?);
                let json = json!({
                    "text": reply.text,
                    "reasoning": reply.reasoning,
                    "calls": reply.calls,
                    "followUp": reply.follow_up,
                });
                Output::json(json.to_string())
            }
            Action::Message { text } => {
                let tools = text_tools(&host.conversation(&carpel, id)).await?;
                message(tools.user_message(&text_or_input(text).await?))
            }
        }
    }
}

impl Set {
    async fn run(self, carpel: &Carpel, conversation: Option<&str>) -> Result<Output> {
        let tool = self.find(carpel, conversation).await?;
        let (owner, name) = (&tool.plugin_id, &tool.tool);
        if let Some(policy) = self.policy {
            let policy = match policy {
                Policy::Off => Some(ToolPolicy::Off),
                Policy::Ask => Some(ToolPolicy::Ask),
                Policy::Allow => Some(ToolPolicy::Allow),
                Policy::Default => None,
            };
            carpel.set_tool_policy(owner, name, policy).await?;
        }
        if let Some(is_pinned) = self.pinned {
            carpel.set_tool_pinned(owner, name, is_pinned).await?;
        }
        let changed = self.find(carpel, conversation).await?;
        Output::new(&changed, describe(&changed))
    }

    async fn find(&self, carpel: &Carpel, conversation: Option<&str>) -> Result<ToolSetting> {
        let mut tools = settings(carpel, conversation).await?.into_iter();
        tools.find(|tool| tool.name == self.name).ok_or_else(|| {
            let reason = format!("no tool is named {}; see `carpel tool list`", self.name);
            Failure::new("tool_not_found", reason)
        })
    }
}

impl Call {
    async fn run(self, conversation: &Conversation) -> Result<Output> {
        let mut options = ToolCallOptions::default();
        options.id = self.id;
        options.limits.max_result_chars = self.max_result_chars;
        options.progress = Some(Arc::new(|report: ToolProgress| {
            terminal::say(format_args!("… {}", how_far(&report)));
        }));
        let arguments = text_or_input(self.arguments).await?;
        let call = conversation.call_with(&self.name, &arguments, options);
        let results = [call.await?];
        let for_api = |api: ToolFormat| Output::json(api.result_messages(&results));
        let output = match self.format {
            None => Output::json(serde_json::to_string(&results[0])?),
            Some(ResultFormat::Openai) => for_api(ToolFormat::OpenAi),
            Some(ResultFormat::OpenaiResponses) => for_api(ToolFormat::OpenAiResponses),
            Some(ResultFormat::Anthropic) => for_api(ToolFormat::Anthropic),
            Some(ResultFormat::Gemini) => for_api(ToolFormat::Gemini),
            Some(ResultFormat::Mcp) => for_api(ToolFormat::Mcp),
            Some(ResultFormat::Text) => {
                message(text_tools(conversation).await?.result_message(&results))
            }
        };
        Ok(output?.failing_if(results[0].error_code.is_some()))
    }
}

async fn settings(carpel: &Carpel, conversation: Option<&str>) -> carpel::Result<Vec<ToolSetting>> {
    match conversation {
        Some(id) => carpel.conversation(id).tool_settings().await,
        None => carpel.tool_settings().await,
    }
}

async fn text_tools(conversation: &Conversation) -> carpel::Result<TextTools> {
    conversation.text_tools(&ContextLimits::default()).await
}

/// Takes off the quoting that a result message has.
fn read_result(file: &Path) -> Result<ToolResult> {
    let text = std::fs::read_to_string(file).map_err(|cause| Failure::in_file(file, cause))?;
    let text = text.replace("\n> ", "\n").replace("&lt;", "<");
    let parts = vec![MessagePart::Text { text }];
    Ok(ToolResult::new(String::new(), String::new(), parts))
}

fn message(text: String) -> Result<Output> {
    Output::new(&json!({ "message": text }), text)
}

fn describe(tool: &ToolSetting) -> String {
    let policy = tool.policy.map_or("default", ToolPolicy::as_str);
    let pin = if tool.is_pinned { "\tpinned" } else { "" };
    let owner = one_line(&tool.plugin_id);
    format!("{}\t{owner}\t{policy}{pin}", tool.name)
}
