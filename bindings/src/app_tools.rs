//! The app's own tools, and the user's decisions on each tool.

use std::sync::Arc;

use async_trait::async_trait;
use carpel::HostResult;

use crate::background::AuditEntry;
use crate::callback_mark::{call_in, call_out};
use crate::conversation::Conversation;
use crate::convert::{Convert, enums, objects, records, unsigned};
use crate::error::{HostError, Result};
use crate::hosts::App;
use crate::parts::{MessagePart, core_parts};
use crate::runtime::Carpel;

/// A tool of the app's own, as the model and the user are told of it.
#[derive(uniffi::Record)]
pub(crate) struct AppTool {
    /// The name that the model calls the tool by: up to 64 ASCII letters, digits, `_` and `-`.
    name: String,
    /// What the tool does, and when to use it.
    description: String,
    /// A JSON Schema of type `object`. Arguments are checked against it.
    #[uniffi(default = "{}")]
    parameters_json: String,
    /// The tool changes nothing, and so runs in every permission mode without a yes.
    #[uniffi(default = false)]
    is_read_only: bool,
}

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
        call: carpel::AppToolCall,
        progress: carpel::ProgressReporter,
    ) -> HostResult<Vec<carpel::MessagePart>> {
        let parts = call_out(self.0.call(call.convert(), progress.convert()));
        Ok(core_parts(parts.await?))
    }
}

objects! {
    /// Tells the user how far one call has come.
    // Foundation has a `ProgressReporter` of its own.
    struct ToolProgressReporter(carpel::ProgressReporter);
}

#[uniffi::export]
impl ToolProgressReporter {
    /// `fraction` runs from 0 to 1.
    #[uniffi::method(default(fraction = None))]
    fn report(&self, message: String, fraction: Option<f64>) {
        self.0.report(&message, fraction);
    }
}

records! {
    /// A model's call to one of the app's tools. It has been checked and approved.
    struct AppToolCall: carpel::AppToolCall {
        /// The call's id, as in its approval and its events.
        id: String,
        conversation_id: String,
        /// The tool's name, as the app registered it.
        tool: String,
        /// A JSON object that suits the tool's schema.
        arguments_json: String,
    }

    /// A tool, with what the user has decided for it.
    struct ToolSetting: carpel::ToolSetting {
        /// The name that the model calls the tool by.
        name: String,
        /// The id of the tool's plugin or MCP server, or `@app` for the app's own.
        plugin_id: String,
        plugin_name: String,
        /// The tool's name in its plugin or server.
        tool: String,
        description: String,
        /// The tool's own policy. Without one, the permission mode decides.
        policy: Option<ToolPolicy>,
        /// The tool is offered even when only some are.
        is_pinned: bool,
    }
}

enums! {
    /// Whether one tool runs, in place of what the permission mode would say.
    enum ToolPolicy: carpel::ToolPolicy {
        /// The model is not offered the tool, and a call to it is refused.
        Off,
        /// Each call needs a yes, in every mode.
        Ask,
        /// No call needs a yes. Read-only mode still refuses a tool that changes something.
        Allow,
    }
}

#[uniffi::export]
impl Carpel {
    /// Gives the assistant a tool of the app's own, or replaces the one of that name. Add it after
    /// each `open`. A conversation whose list is fixed gets it at its next `refresh`.
    fn add_tool(&self, tool: AppTool, handler: Arc<dyn ToolHandler>) -> Result<()> {
        let mut added = carpel::AppTool::new(tool.name, tool.description, tool.parameters_json);
        added.is_read_only = tool.is_read_only;
        Ok(self.0.add_tool(added, App::shared(handler))?)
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
        let policy = policy.map(Into::into);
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
