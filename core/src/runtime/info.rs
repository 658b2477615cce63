//! Packages and installed plugins, as apps see them.

use std::collections::HashMap;

use serde::Serialize;

use crate::error::Result;
use crate::package::{AgentTemplate, ConfigField, Manifest, Page, SurfaceInfo};
use crate::registry::Installed;
use crate::services::Services;

/// What one version of a plugin is.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PackageInfo {
    /// The plugin's id, such as `com.example.weather`.
    pub id: String,
    /// The display name.
    pub name: String,
    /// The author's description.
    pub description: String,
    /// As the manifest writes it.
    pub version: String,
    /// As the manifest writes it. Nothing proves it.
    pub author: String,
    /// An emoji or a URL.
    pub icon: String,
    /// SHA-256 over the package's paths and files, in hex.
    pub digest: String,
    /// The tools that it declares. Until a HanaAgent plugin is installed, only their files' names
    /// are known.
    pub tools: Vec<ToolInfo>,
    /// The settings that it declares.
    pub settings: Vec<ConfigField>,
    /// The names of its skills.
    pub skills: Vec<String>,
    /// The names of its slash commands, as it declares them.
    pub commands: Vec<String>,
    /// The page that it has, if any.
    pub page: Option<PageKind>,
    /// A HanaAgent plugin's page and widget.
    pub surfaces: Vec<SurfaceInfo>,
    /// It lists no hosts, so the user is asked about each one that it tries.
    pub asks_for_hosts: bool,
    /// The assistants that it suggests.
    pub agent_templates: Vec<AgentTemplate>,
    /// What is odd about the package, for its author.
    pub warnings: Vec<String>,
}

/// How a plugin's page is shown.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PageKind {
    /// As a view tree.
    Native,
    /// In a WebView.
    Web,
}

/// A tool that a plugin declares.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolInfo {
    /// Its name in the plugin.
    pub name: String,
    /// The unique name that models call it by. It is given at install.
    pub model_name: Option<String>,
    /// What it does.
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: serde_json::Value,
}

/// A model provider that a plugin declares. Carpel only hands it on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ProviderInfo {
    /// As the plugin names it.
    pub id: String,
    /// Its `displayName`, or else its id.
    pub name: String,
    /// All that its file exports, such as `defaultBaseUrl` and `capabilities`.
    pub declaration: serde_json::Value,
}

impl ProviderInfo {
    fn of(declaration: serde_json::Value) -> Self {
        let id = declaration["id"].as_str().unwrap_or_default();
        Self {
            id: id.to_owned(),
            name: declaration["displayName"].as_str().unwrap_or(id).to_owned(),
            declaration,
        }
    }
}

/// An installed plugin.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PluginInfo {
    /// The current version.
    #[serde(flatten)]
    pub package: PackageInfo,
    /// A disabled plugin offers no tools and runs no code.
    pub enabled: bool,
    /// Its development slot has taken its place, so it acts as if it were disabled.
    pub is_shadowed: bool,
    /// The app bundles it.
    pub built_in: bool,
    /// The version that a rollback would bring back.
    pub previous_version: Option<String>,
    /// Only the conversations that attach it have it.
    pub is_pooled: bool,
    /// New code waits for the next open.
    pub is_cold: bool,
    /// The version that is waiting.
    pub waiting_version: Option<String>,
    /// How long one of its tools may run.
    pub tool_timeout_ms: u64,
    /// The size of its data store.
    pub data_bytes: u64,
    /// Milliseconds since 1970.
    pub installed_at_ms: i64,
    /// When its code last changed, in milliseconds since 1970.
    pub updated_at_ms: i64,
    /// The model providers that it declares.
    pub providers: Vec<ProviderInfo>,
}

impl PackageInfo {
    pub(super) fn of(
        manifest: Manifest,
        digest: String,
        warnings: Vec<String>,
        mut model_names: HashMap<String, String>,
    ) -> Self {
        let agent_templates = manifest.modules().map(|modules| modules.agents.clone());
        let surfaces = manifest.modules().map(|modules| modules.surfaces.clone());
        let tools = manifest.tools.into_iter().map(|tool| ToolInfo {
            model_name: model_names.remove(&tool.name),
            name: tool.name,
            description: tool.description,
            parameters: tool.parameters,
        });
        Self {
            id: manifest.id,
            name: manifest.name,
            description: manifest.description,
            version: manifest.version,
            author: manifest.author,
            icon: manifest.icon,
            digest,
            tools: tools.collect(),
            settings: manifest.config.into_iter().map(ConfigField::masked).collect(),
            skills: manifest.skills.into_iter().map(|it| it.name).collect(),
            commands: manifest.commands.into_iter().map(|it| it.name).collect(),
            page: manifest.page.map(|page| match page {
                Page::WebView { .. } | Page::Route => PageKind::Web,
                Page::Declarative(_) | Page::MemoryBank => PageKind::Native,
            }),
            surfaces: surfaces.unwrap_or_default(),
            asks_for_hosts: manifest.allowed_hosts.is_none(),
            agent_templates: agent_templates.unwrap_or_default(),
            warnings,
        }
    }
}

impl PluginInfo {
    pub(super) fn of(services: &Services, plugin: Installed) -> Result<Self> {
        let version = plugin.version;
        let names = services.registry.tool_names(&version.manifest.id)?;
        let timeout = plugin.tool_timeout.unwrap_or(services.limits.tool_timeout);
        Ok(Self {
            data_bytes: services.data_usage(&version.manifest.id)?,
            package: PackageInfo::of(version.manifest, version.digest, version.warnings, names),
            enabled: plugin.is_switched_on,
            is_shadowed: plugin.is_shadowed,
            built_in: version.built_in,
            previous_version: plugin.previous_version,
            is_pooled: plugin.mount.is_pooled,
            is_cold: plugin.mount.is_cold,
            waiting_version: plugin.mount.waiting_version,
            tool_timeout_ms: u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX),
            installed_at_ms: plugin.installed_at,
            updated_at_ms: plugin.updated_at,
            providers: plugin.registrations.providers.into_iter().map(ProviderInfo::of).collect(),
        })
    }
}
