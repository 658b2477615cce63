//! Settings that a plugin reads and writes itself, for the whole app, an agent or a conversation.
//!
//! What the settings page shows, and every secret, is in the `config` table. The rest is in the
//! plugin's data store, under its quota.

use std::sync::Arc;

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Access, Budget, Services};
use crate::error::{Result, error};
use crate::json;
use crate::registry::config::Place;
use crate::store::Queries;

const GLOBAL: &str = "global";
/// Both stores name a value `["config", scope, owner, key]`, but for a global setting's bare name.
const PREFIX: &str = r#"["config","#;

/// The scope, its agent or conversation, and the key.
#[derive(Deserialize)]
pub(crate) struct Slot(String, String, String);

impl Slot {
    fn name(&self) -> String {
        Value::from(["config", &self.0, &self.1, &self.2].as_slice()).to_string()
    }

    fn named(name: &str) -> Option<Self> {
        let [_, scope, owner, key]: [String; 4] = serde_json::from_str(name).ok()?;
        Some(Self(scope, owner, key))
    }
}

/// Whether this is the name of a value that the settings page does not show.
pub(crate) fn is_scoped(name: &str) -> bool {
    Slot::named(name).is_some()
}

/// The settings that these saved values belong to, each once.
pub(crate) fn setting_names<'a>(saved: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let key = |name: &String| Slot::named(name).map_or_else(|| name.clone(), |slot| slot.2);
    Vec::from_iter(saved.into_iter().map(key).collect::<IndexSet<_>>())
}

impl Services {
    /// Of every plugin, installed or removed.
    pub(crate) async fn delete_settings_of(self: &Arc<Self>, conversation: &str) -> Result<()> {
        let prefix = format!(r#"{PREFIX}"per-session",{},"#, Value::from(conversation));
        // The key's opening quote comes next, and `#` sorts just after that.
        let range = [prefix.clone(), prefix + "#"];
        let names = range.clone();
        let keys = self.blocking(move |services| {
            let sql = "SELECT secret_key FROM config
                       WHERE name BETWEEN ? AND ? AND secret_key IS NOT NULL";
            services.registry.store.read(|db| db.rows(sql, names, |row| row.get(0)))
        });
        // Secrets go first: once the rows are gone, nothing would name them for another try.
        self.delete_secrets(&keys.await?).await?;
        let delete = move |services: &Services| {
            let changed: Vec<String> = services.registry.store.write(|db| {
                let sql = "DELETE FROM config WHERE name BETWEEN ? AND ?";
                db.run(sql, range.clone())?;
                let sql = "DELETE FROM data WHERE plugin IN (SELECT plugin FROM data_usage)
                           AND key BETWEEN ? AND ? RETURNING plugin";
                db.rows(sql, range, |row| row.get(0))
            })?;
            changed.iter().for_each(|id| services.data_changed(id));
            Ok(())
        };
        self.blocking(delete).await
    }

    /// Saves those of a backup's secrets that the settings page does not show.
    pub(crate) async fn restore_scoped_secrets(
        self: &Arc<Self>,
        id: &str,
        secrets: &Map<String, Value>,
    ) -> Result<()> {
        let scoped = secrets.iter().filter(|(name, _)| is_scoped(name));
        let changes = scoped.map(|(name, value)| (name.clone(), true, Some(value.clone())));
        self.store_own(id, changes.collect()).await
    }
}

impl Access {
    /// Every saved value, as `{scope: {owner: {key: value}}}`. A global one has the owner "".
    pub(crate) fn scoped_settings(&self, budget: &Budget) -> Result<Value> {
        let mut all = Value::Object(Map::new());
        let mut put = |Slot(scope, owner, key), value| all[scope][owner][key] = value;
        for (name, saved) in self.registry().saved_config(self.id())? {
            let value = self.reveal_once(&saved.place, budget)?;
            let Some(value) = value else { continue };
            if saved.secret {
                self.mask(&value);
            }
            let global = || Slot(GLOBAL.to_owned(), String::new(), name.clone());
            put(Slot::named(&name).unwrap_or_else(global), value);
        }
        for name in self.data_keys(PREFIX)? {
            let value = self.data_get(&name)?;
            let value = value.and_then(|json| serde_json::from_str(&json).ok());
            if let Some((slot, value)) = Slot::named(&name).zip(value) {
                put(slot, value);
            }
        }
        Ok(all)
    }

    /// `null` deletes. The plugin's engine lives on.
    pub(crate) fn save_scoped_settings(&self, json: &str, budget: &Budget) -> Result<()> {
        json::check_limits(json, self.limits(), "the settings' JSON")?;
        let changes: Vec<(Slot, Value)> = serde_json::from_str(json)
            .map_err(|cause| error!(InvalidConfig, "the settings are malformed: {cause}"))?;
        let schema = self.manifest.modules().and_then(|m| m.configuration.as_ref());
        let mut configured = Vec::new();
        for (slot, value) in changes {
            let field = schema.and_then(|schema| schema.get(&slot.2));
            let secret = field.is_some_and(|field| field["sensitive"] == true);
            let is_shown = slot.0 == GLOBAL && field.is_some_and(|field| field["scope"] == GLOBAL);
            let value = Some(value).filter(|value| !value.is_null());
            if secret {
                value.iter().for_each(|value| self.mask(value));
            }
            if (is_shown || secret) && !self.is_on_trial() {
                let name = if is_shown { slot.2 } else { slot.name() };
                configured.push((name, secret, value));
            } else if let Some(value) = value {
                self.data_set(&slot.name(), &value.to_string())?;
            } else {
                self.data_delete(&slot.name())?;
            }
        }
        if configured.is_empty() {
            return Ok(());
        }
        self.wait(budget, self.services.store_own(self.id(), configured))
    }

    /// A secret's key is never used for another value, so the app's store is asked only once.
    fn reveal_once(&self, place: &Place, budget: &Budget) -> Result<Option<Value>> {
        let key = match place {
            Place::Database(value) => return Ok(Some(value.clone())),
            Place::SecretStore(key) => key,
        };
        if let Some(known) = self.revealed.lock().get(key) {
            return Ok(known.clone());
        }
        let value = self.wait(budget, self.services.reveal(place))?;
        self.revealed.lock().insert(key.clone(), value.clone());
        Ok(value)
    }

    fn mask(&self, secret: &Value) {
        let text = secret.as_str().map_or_else(|| secret.to_string(), Into::into);
        self.redactor.write().add([text]);
    }
}
