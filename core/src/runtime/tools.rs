//! Tools for an app's own assistant loop, the app's own tools, and the user's decisions on each.

use std::sync::Arc;

use super::{Carpel, Conversation};
use crate::changes::Topic;
use crate::chat::TextTools;
use crate::error::{Result, error};
use crate::executor;
use crate::hosts::{AppTool, ToolHandler};
use crate::package::quote;
use crate::services::Services;
use crate::services::app_tools::APP_TOOLS_ID;
use crate::services::audit::AuditEntry;
use crate::tools::catalog::{Catalog, tools_of};
use crate::tools::results::ResultRoom;
use crate::tools::selection::Candidates;
use crate::tools::settings::{self, ToolSettingChange};
use crate::tools::sources::app;
use crate::tools::{
    ChatToolCall, ContextLimits, ToolCallOptions, ToolFormat, ToolPolicy, ToolResult, ToolSetting,
    snapshot,
};

impl Carpel {
    /// Gives the assistant a tool of the app's own, or replaces the one of that name. Add it after
    /// each [`open`](Self::open). A conversation whose list is fixed gets it at its next refresh.
    pub fn add_tool(&self, tool: AppTool, handler: Arc<dyn ToolHandler>) -> Result<()> {
        app::register(&self.0.services, tool, handler)
    }

    /// Takes one of the app's tools away. Gives whether there was one of that name.
    pub fn remove_tool(&self, name: &str) -> bool {
        let existed = self.0.services.app_tools.remove(name);
        self.0.services.observers.notify(&Topic::Inventory);
        existed
    }

    /// The calls to the app's own tools, and the refusals of them, from after this sequence number.
    pub async fn tool_audit(&self, after: u64) -> Result<Vec<AuditEntry>> {
        self.0.services.blocking(move |services| services.audit.of(APP_TOOLS_ID, after)).await
    }

    /// The tools that a new conversation has, with those that are switched off.
    pub async fn tool_settings(&self) -> Result<Vec<ToolSetting>> {
        let list = |services: &Services| {
            settings::list(&services.store, snapshot::current_catalog(services)?)
        };
        self.0.services.blocking(list).await
    }

    /// Switches a tool off, or has it always or never ask, in every conversation and at once. With
    /// `None`, the permission mode decides again. A [`ToolSetting`] and a
    /// [`ToolRequest`](crate::ToolRequest) both have the two names.
    pub async fn set_tool_policy(
        &self,
        plugin_id: &str,
        tool: &str,
        policy: Option<ToolPolicy>,
    ) -> Result<()> {
        self.change_tool(plugin_id, tool, ToolSettingChange::Policy(policy)).await
    }

    /// Has a tool offered even when only some are, or no longer.
    pub async fn set_tool_pinned(
        &self,
        plugin_id: &str,
        tool: &str,
        is_pinned: bool,
    ) -> Result<()> {
        self.change_tool(plugin_id, tool, ToolSettingChange::Pinned(is_pinned)).await
    }

    fn change_tool(
        &self,
        owner: &str,
        tool: &str,
        change: ToolSettingChange,
    ) -> executor::Blocking<()> {
        let (owner, tool) = (owner.to_owned(), tool.to_owned());
        let change = move |services: &Services| {
            if !tools_of(services, &owner)?.iter().any(|it| it.name == tool) {
                let (owner, tool) = (quote(&owner), quote(&tool));
                return Err(error!(ToolNotFound, "{owner} has no tool {tool}"));
            }
            settings::change(&services.store, &owner, &tool, change)
        };
        self.0.services.blocking(change)
    }
}

impl Conversation {
    /// The tools, as the JSON array that a model gets. No JavaScript runs.
    ///
    /// The first use fixes the tools and the prompt: they stay the same, byte for byte, until
    /// [`refresh`](Self::refresh), until something is attached to this conversation, or until a tool
    /// is switched off or on.
    pub async fn tools(&self, format: ToolFormat, limits: &ContextLimits) -> Result<String> {
        let catalog = self.catalog(limits).await?;
        executor::blocking(move || catalog.tools_json(format)).await
    }

    /// The text to add to the system prompt. It may be empty.
    pub async fn prompt(&self, limits: &ContextLimits) -> Result<String> {
        Ok(self.catalog(limits).await?.prompt(limits.max_prompt_chars))
    }

    /// The tools for a model that cannot call any natively: a prompt that lists them, constraints
    /// to decode under, and a reader for the model's reply. It takes the place of both
    /// [`tools`](Self::tools) and [`prompt`](Self::prompt).
    pub async fn text_tools(&self, limits: &ContextLimits) -> Result<TextTools> {
        let (catalog, max_chars) = (self.catalog(limits).await?, limits.max_prompt_chars);
        let make =
            move || Ok(TextTools::new(catalog.specs(false), catalog.instructions(max_chars)));
        executor::blocking(make).await
    }

    async fn catalog(&self, limits: &ContextLimits) -> Result<Catalog> {
        let candidates = self.with(|services, id| Candidates::read(services, Some(id)));
        Box::pin(candidates.await?.narrowed(&self.runtime.services, limits)).await
    }

    /// The tools that this conversation has, with those that are switched off.
    pub async fn tool_settings(&self) -> Result<Vec<ToolSetting>> {
        self.with(|services, id| {
            settings::list(&services.store, snapshot::peek_catalog(services, id)?)
        })
        .await
    }

    /// Makes a call for the model, if the permission mode or the user allows it. A refusal or a
    /// plugin's failure is a result too, which the model can act on. Dropping the future stops it.
    pub async fn call(
        &self,
        name: &str,
        arguments_json: &str,
        limits: &ContextLimits,
    ) -> Result<ToolResult> {
        let options = ToolCallOptions { limits: limits.clone(), ..ToolCallOptions::default() };
        self.call_with(name, arguments_json, options).await
    }

    /// Makes a call for the model as [`call`](Self::call) does, with the provider's id for the call
    /// and a listener for its progress.
    pub async fn call_with(
        &self,
        name: &str,
        arguments_json: &str,
        options: ToolCallOptions,
    ) -> Result<ToolResult> {
        let call = ChatToolCall::new(options.id.as_deref(), name, arguments_json);
        let (toolbox, most) = (&self.runtime.toolbox, options.limits.max_result_chars);
        let room = ResultRoom::new(u64::MAX);
        let result = toolbox.call(self.id(), &call, most, options.progress, &room);
        self.runtime.until_closed(result).await
    }
}
