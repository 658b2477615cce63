//! Questions for the user.

use async_trait::async_trait;
use carpel::HostResult;

use super::App;
use crate::callback_mark::call_out;
use crate::convert::{Convert, enums, records};
use crate::error::HostError;

records! {
    /// A plugin wants something that it has no grant for.
    struct GrantRequest: carpel::GrantRequest {
        plugin_id: String,
        plugin_name: String,
        /// Such as `host:api.example.com` or `music`. `describeGrant` puts it in plain words.
        grant: String,
        /// For `app:NAME`, the description that the app gave that ability. Prefer it to those words.
        #[uniffi(default = None)]
        description: Option<String>,
    }
}

/// What a grant lets a plugin do, in the words of the built-in pages. `language` is a BCP 47 tag:
/// the words are in Chinese for `zh…`, and otherwise in English.
#[uniffi::export]
fn describe_grant(name: String, language: String) -> String {
    carpel::describe_grant(&name, &language)
}

enums! {
    /// The user's answer.
    enum Approval: carpel::Approval {
        /// Yes, and remember it.
        Allow,
        /// No, and remember it.
        Deny,
        /// No for this call. The request stays pending.
        NotNow,
    }
}

/// Puts a plugin's request to the user. The plugin's deadlines stand still meanwhile.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait GrantApprover: Send + Sync {
    /// Answer "not now" unless a person chose. It is cancelled when the question lapses.
    async fn approve(&self, request: GrantRequest) -> Result<Approval, HostError>;
}

#[async_trait]
impl carpel::GrantApprover for App<dyn GrantApprover> {
    async fn approve(&self, request: carpel::GrantRequest) -> HostResult<carpel::Approval> {
        Ok(call_out(self.0.approve(request.convert())).await?.into())
    }
}

records! {
    /// A model wants to call a tool.
    struct ToolRequest: carpel::ToolRequest {
        conversation_id: String,
        plugin_id: String,
        plugin_name: String,
        /// The tool's name in the plugin.
        tool: String,
        /// What the plugin says that the tool does.
        description: String,
        /// Exactly what the tool would get.
        arguments_json: String,
        /// In auto mode, the app may decide by a rule or a model instead of asking.
        mode: PermissionMode,
        /// What the plugin says that this very call would do.
        #[uniffi(default = None)]
        side_effect: Option<String>,
        /// The call's id, as its events and its result have it.
        #[uniffi(default = "")]
        call_id: String,
    }
}

enums! {
    /// Which of a model's tool calls need the user's yes. A tool that its manifest calls read-only
    /// runs in every mode.
    enum PermissionMode: carpel::PermissionMode {
        /// Every other tool is refused.
        ReadOnly,
        /// Every other tool needs a yes.
        Ask,
        /// A tool runs if its plugin can reach nothing but its own data. The others need a yes.
        Auto,
        /// Every tool runs.
        Allow,
    }
}

/// Decides the tool calls that the permission mode leaves open.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait ToolApprover: Send + Sync {
    /// Whether this one call may run. Several questions can be open at once.
    async fn approve(&self, request: ToolRequest) -> Result<bool, HostError>;
}

#[async_trait]
impl carpel::ToolApprover for App<dyn ToolApprover> {
    async fn approve(&self, request: carpel::ToolRequest) -> HostResult<bool> {
        call_out(self.0.approve(request.convert())).await
    }
}
