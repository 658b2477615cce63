//! How plugins differ with their format, as facts that the rest of the core goes by.

use serde::{Deserialize, Serialize};

use super::surface::SurfaceInfo;

/// What a plugin's format lets it do. The default is a plain script, which has no trait.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub(crate) struct Traits {
    /// The plugin runs only with the grant `full-access`.
    pub full_access: bool,
    /// The plugin's tools, commands and subscriptions are known only once its code has run.
    pub registers_by_running: bool,
    /// The plugin saves settings of its own, also for one agent or one conversation.
    pub has_scoped_settings: bool,
    /// A tool's result is a list of content blocks, and not any JSON.
    pub answers_in_blocks: bool,
    /// A tool can say what one call would do, before the user approves it.
    pub describes_calls: bool,
    /// The plugin can see and change what goes to the model.
    pub has_extensions: bool,
    /// The plugin's code serves its pages and cards.
    pub has_routes: bool,
    /// What starts the plugin's lifecycle. `None` if it has no lifecycle.
    pub activation_events: Option<Vec<String>>,
    pub capabilities: CapabilityUse,
    pub agents: Vec<AgentTemplate>,
    /// The plugin's page and its widget.
    pub surfaces: Vec<SurfaceInfo>,
    /// The requests that the page and the widget may make of the app.
    pub host_capabilities: Vec<String>,
}

impl Traits {
    pub(crate) fn has_lifecycle(&self) -> bool {
        self.activation_events.is_some()
    }
}

/// How a plugin comes by capabilities such as `session.write`.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CapabilityUse {
    #[default]
    Never,
    /// The manifest lists them, and the plugin is held to that list.
    Listed,
    /// The user is asked about each one that the plugin tries.
    OnRequest,
}

/// An assistant that a plugin suggests. Carpel only hands it on.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct AgentTemplate {
    /// The assistant's display name.
    pub name: String,
    /// The assistant's instructions.
    pub system_prompt: String,
    /// The model that the plugin's author had in mind.
    pub default_model: Option<String>,
    /// The tools that the plugin's author had in mind.
    pub default_tools: Vec<String>,
}
