//! The app's own tools, and the user's decisions on each tool.

use std::sync::Arc;

use async_trait::async_trait;
use carpel::{AppTool, AppToolCall, AuditEntry, HostResult, MessagePart, ToolPolicy, ToolSetting};

use crate::callback_mark::{call_in, call_out};
use crate::conversation::Conversation;
use crate::convert::unsigned;
use crate::error::{HostError, Result};
use crate::hosts::App;
use crate::runtime::Carpel;

/// Runs one of the app's tools.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait ToolHandler: Send + Sync {
    /// Gives the result as text, JSON and media. The model reads the text of an error.
    async fn call(
        &self,
        call: AppToolCall,
        progress: Arc<ToolProgressReporter>,
    ) -> Result<Vec<MessagePart>, HostError>;
}

#[async_trait]
impl carpel::ToolHandler for App<dyn ToolHandler> {
    async fn call(
        &self,
        call: AppToolCall,
        progress: carpel::ProgressReporter,
    ) -> HostResult<Vec<MessagePart>> {
        call_out(self.0.call(call, Arc::new(ToolProgressReporter(progress)))).await
    }
}

/// Tells the user how far one call has come.
// Foundation has a `ProgressReporter` of its own.
#[derive(uniffi::Object)]
pub(crate) struct ToolProgressReporter(carpel::ProgressReporter);

#[uniffi::export]
impl ToolProgressReporter {
    /// Reports what the tool is doing. `fraction` runs from 0 to 1.
    #[uniffi::method(default(fraction = None))]
    fn report(&self, message: String, fraction: Option<f64>) {
        self.0.report(&message, fraction);
    }
}

#[uniffi::export]
impl Carpel {
    /// Gives the assistant a tool of the app's own, or replaces the one of that name. Add it after
    /// each `open`. A conversation whose list is fixed gets it at its next `refresh`.
    fn add_tool(&self, tool: AppTool, handler: Arc<dyn ToolHandler>) -> Result<()> {
        Ok(self.0.add_tool(tool, App::shared(handler))?)
    }

    /// Takes one of the app's tools away. Gives whether there was one of that name.
    fn remove_tool(&self, name: String) -> bool {
        self.0.remove_tool(&name)
    }

    /// The calls to the app's own tools, and the refusals of them, from after this sequence number.
    #[uniffi::method(default(after = 0))]
    async fn tool_audit(&self, after: i64) -> Result<Vec<AuditEntry>> {
        call_in(self.0.tool_audit(unsigned("after", after)?)).await
    }

    /// The tools that a new conversation has, with those that are switched off.
    async fn tool_settings(&self) -> Result<Vec<ToolSetting>> {
        call_in(self.0.tool_settings()).await
    }

    /// Switches a tool off, or has it always or never ask, in every conversation and at once. Without
    /// a policy, the permission mode decides again. A `ToolSetting` and a `ToolRequest` both have
    /// the two names.
    async fn set_tool_policy(
        &self,
        plugin_id: String,
        tool: String,
        policy: Option<ToolPolicy>,
    ) -> Result<()> {
        call_in(self.0.set_tool_policy(&plugin_id, &tool, policy)).await
    }

    /// Has a tool offered even when only some are, or no longer.
    async fn set_tool_pinned(
        &self,
        plugin_id: String,
        tool: String,
        is_pinned: bool,
    ) -> Result<()> {
        call_in(self.0.set_tool_pinned(&plugin_id, &tool, is_pinned)).await
    }
}

#[uniffi::export]
impl Conversation {
    /// The tools that this conversation has, with those that are switched off.
    async fn tool_settings(&self) -> Result<Vec<ToolSetting>> {
        call_in(self.0.tool_settings()).await
    }
}
