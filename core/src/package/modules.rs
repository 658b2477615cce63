//! A program of ES modules, whose files each contribute something.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::SurfaceInfo;

/// What its code contributes is known only once it has run: see `Registrations`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Modules {
    pub full_access: bool,
    /// This and the next four are paths in the package, in the order of loading.
    pub tools: Vec<String>,
    pub commands: Vec<String>,
    pub routes: Vec<String>,
    pub extensions: Vec<String>,
    pub providers: Vec<String>,
    /// The class with `onload` and `onunload`.
    pub lifecycle: Option<String>,
    pub activation_events: Vec<String>,
    /// With neither list, the user is asked about each capability that the plugin tries.
    pub capabilities: Option<Vec<String>>,
    pub sensitive_capabilities: Option<Vec<String>>,
    /// The manifest's own rules for `ctx.network.fetch`, as written.
    pub network: Map<String, Value>,
    /// The settings of every scope, by key. `None` accepts any key.
    pub configuration: Option<Map<String, Value>>,
    pub agents: Vec<AgentTemplate>,
    /// Its page and its widget.
    pub surfaces: Vec<SurfaceInfo>,
    /// The requests that they may make of the app.
    pub host_capabilities: Vec<String>,
}

impl Modules {
    pub(crate) fn lists_capabilities(&self) -> bool {
        self.capabilities.is_some() || self.sensitive_capabilities.is_some()
    }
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
