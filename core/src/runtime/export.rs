//! Saving plugins, with all that they have stored, to a file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::Map;

use super::Carpel;
use crate::backup::{self, Extras, SavedPlugin, SavedServer};
use crate::error::{Result, error};
use crate::mcp::Server;
use crate::registry::Installed;
use crate::services::Services;
use crate::services::scoped_settings::is_scoped;

/// What to put in a backup.
#[derive(Clone, Debug, Default)]
#[cfg_attr(not(feature = "uniffi"), non_exhaustive)]
pub struct ExportOptions {
    /// The only plugin to export. The default is every plugin, skill and MCP server, and the memory
    /// bank.
    pub plugin_id: Option<String>,
    /// Secret settings, and MCP servers whose address may hold a key, are left out unless this is
    /// set. The file is not encrypted.
    pub include_secrets: bool,
    /// A whole backup also holds each conversation's history, settings, attachments and servers.
    pub include_conversations: bool,
}

impl Carpel {
    /// Writes packages, settings, data, files, memories and skills to a ZIP. Grants are left out.
    pub async fn export_backup(
        &self,
        path: impl Into<PathBuf>,
        options: ExportOptions,
    ) -> Result<()> {
        let (path, only) = (path.into(), options.plugin_id.clone());
        let list = move |Services { registry, .. }: &Services| match only {
            Some(id) => Ok(vec![registry.get(&id).map_err(|cause| cause.during(&id))?]),
            None => registry.all(),
        };
        let mut plugins = Vec::new();
        for plugin in self.0.services.blocking(list).await? {
            match (&plugin.manifest().slot, &options.plugin_id) {
                (None, _) => {}
                (Some(_), None) => continue,
                (Some(_), Some(id)) => {
                    return Err(error!(InvalidInput, "{id}: a development slot is not backed up"));
                }
            }
            let saved = self.saved(&plugin, options.include_secrets).await;
            let saved = saved.map_err(|cause| cause.during(&plugin.manifest().id))?;
            plugins.push((saved, plugin.version.digest));
        }
        let whole = match options.plugin_id {
            Some(_) => None,
            None => Some(self.extras(&options).await?),
        };
        let write = move |services: &Services| backup::write(services, &path, plugins, whole);
        self.0.services.blocking(write).await
    }

    async fn extras(&self, options: &ExportOptions) -> Result<Extras> {
        let (services, has_conversations) = (&self.0.services, options.include_conversations);
        let all = services.blocking(move |services| {
            services.registry.store.read(|db| {
                let mut all = Server::all(db, None)?;
                if has_conversations {
                    all.extend(Server::of_conversations(db)?);
                }
                Ok(all)
            })
        });
        let mut servers = Vec::new();
        // Restoring one would grant its host again.
        for server in all.await?.into_iter().filter(Server::is_granted) {
            let address = server.address(services).await;
            let address = address.map_err(|cause| cause.during(&server.id))?;
            if options.include_secrets || address.secrets().is_empty() {
                servers.push(SavedServer {
                    name: server.name,
                    conversation: server.conversation,
                    address,
                });
            }
        }
        Ok(Extras { servers, has_conversations })
    }

    async fn saved(&self, plugin: &Installed, include_secrets: bool) -> Result<SavedPlugin> {
        let (services, manifest) = (&self.0.services, plugin.manifest());
        let id = manifest.id.clone();
        let config = move |services: &Services| services.registry.saved_config(&id);
        let config = services.blocking(config).await?;
        let (mut settings, mut secrets) = (Map::new(), Map::new());
        for field in &manifest.config {
            let Some(saved) = config.get(&field.name) else {
                continue;
            };
            let list = match field.secret || saved.secret {
                true if include_secrets => &mut secrets,
                true => continue,
                false => &mut settings,
            };
            let value = services.reveal(&saved.place).await?;
            list.extend(value.map(|value| (field.name.clone(), value)));
        }
        let scoped = config.iter().filter(|(name, _)| is_scoped(name));
        for (name, saved) in BTreeMap::from_iter(scoped.filter(|_| include_secrets)) {
            let value = services.reveal(&saved.place).await?;
            secrets.extend(value.map(|value| (name.clone(), value)));
        }
        Ok(SavedPlugin {
            id: manifest.id.clone(),
            enabled: plugin.is_switched_on,
            built_in: plugin.version.built_in,
            pooled: plugin.mount.is_pooled,
            cold: plugin.mount.is_cold,
            tool_timeout_ms: plugin.tool_timeout.and_then(|time| time.as_millis().try_into().ok()),
            settings,
            secrets,
            files: Vec::new(),
        })
    }
}
