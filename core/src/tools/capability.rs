//! What the inventory says of a plugin, a skill or an MCP server.

use serde::Serialize;

/// A plugin, a skill or an MCP server, as the app or one conversation has it.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Capability {
    /// Unique in the list. A plugin's is its id.
    pub id: String,
    /// What it is.
    pub kind: CapabilityKind,
    /// A plugin's display name, and otherwise the name that it is managed by.
    pub name: String,
    /// Its author's. For an MCP server, the origin of its URL.
    pub description: String,
    /// The plugin that it is or belongs to.
    pub plugin_id: Option<String>,
    /// How it came.
    pub source: CapabilitySource,
    /// What it is mounted for.
    pub scope: CapabilityScope,
    /// Whether the model has it.
    pub state: CapabilityState,
    /// The names that the model calls its tools by.
    pub tools: Vec<String>,
    /// The id of the one that takes its place.
    pub shadowed_by: Option<String>,
    /// What is wrong, in English.
    pub problem: Option<String>,
}

/// What a capability is.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CapabilityKind {
    /// A plugin.
    Plugin,
    /// A skill, of a plugin or on its own.
    Skill,
    /// A connection to an MCP server.
    McpServer,
}

/// How a capability came.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CapabilitySource {
    /// The app bundles it.
    BuiltIn,
    /// The user added it.
    Installed,
    /// It was reloaded from its author's folder.
    Development,
}

/// What a capability is mounted for.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum CapabilityScope {
    /// Every conversation.
    App,
    /// This conversation.
    Conversation,
    /// The conversations that attach it.
    Pool,
}

/// Whether the model has a capability.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum CapabilityState {
    /// It has.
    Active,
    /// It is in the pool, and can be attached.
    Available,
    /// It is new or has changed since the conversation's list was fixed.
    AwaitsRefresh,
    /// It is a cold plugin, whose new version waits for the next open.
    AwaitsRestart,
    /// It is disabled, its host or its full access is revoked, or the conversation is private.
    Disabled,
    /// Another of its name takes its place.
    Shadowed,
    /// It is attached, but the pool no longer has it.
    Missing,
    /// The last request to the server failed.
    Failed,
}

impl CapabilityState {
    /// The word for it in listings.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Available => "available",
            Self::AwaitsRefresh => "awaits-refresh",
            Self::AwaitsRestart => "awaits-restart",
            Self::Disabled => "disabled",
            Self::Shadowed => "shadowed",
            Self::Missing => "missing",
            Self::Failed => "failed",
        }
    }
}
