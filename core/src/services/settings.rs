//! A plugin's settings, between the database, the app's secret store and the plugin.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value, json};
use url::Url;

use super::logs::LogLevel;
use super::network::policy::{self, Verdict};
use super::redactor::MASK;
use super::{Access, Budget, Services};
use crate::error::{Code, Error, Result, error};
use crate::hosts::{self, HostResult, SecretStore};
use crate::package::{ConfigField, ConfigKind, Manifest};
use crate::registry::checked_value;
use crate::registry::config::{Place, Saved};
use crate::registry::grants::{HOST_PREFIX, MODEL_KEY};

/// A setting and its current value.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(not(feature = "uniffi"), non_exhaustive)]
pub struct Setting {
    /// The setting, as the plugin declares it.
    #[serde(flatten)]
    pub field: ConfigField,
    /// The saved value, else the default. A secret shows as `********`.
    pub value: Option<Value>,
    /// Whether the user has saved a value.
    pub is_saved: bool,
}

/// What came of saving settings.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct SavedSettings {
    /// The `host:` grants for the URLs that were saved. They are pending: offer them to the user.
    pub offered_grants: Vec<String>,
}

/// A setting's name, whether it is a secret, and its new value.
type Change = (String, bool, Option<Value>);

impl ConfigField {
    /// As listings show it: some packages ship a key as a default.
    pub(crate) fn masked(mut self) -> Self {
        if self.secret {
            self.default = self.default.map(|_| MASK.into());
        }
        self
    }
}

/// A saved value that a later version's field no longer accepts gives way to the default.
fn effective(field: &ConfigField, saved: Option<&Value>) -> Option<Value> {
    let saved = saved.and_then(|value| checked_value(field, value).ok().flatten());
    saved.or_else(|| field.default.clone())
}

impl Services {
    /// Never opens the secret store.
    pub(crate) fn settings(&self, manifest: &Manifest) -> Result<Vec<Setting>> {
        let all_saved = self.registry.saved_config(&manifest.id)?;
        let setting = |field: &ConfigField| {
            let saved = all_saved.get(&field.name);
            let mut field = field.clone();
            field.secret |= saved.is_some_and(|saved| saved.secret);
            let mut value = match saved.map(|saved| &saved.place) {
                Some(Place::SecretStore(_)) => Some(MASK.into()),
                Some(Place::Database(value)) => effective(&field, Some(value)),
                None => effective(&field, None),
            };
            if field.secret {
                value = value.map(|_| MASK.into());
            }
            Setting { field: field.masked(), value, is_saved: saved.is_some() }
        };
        Ok(manifest.config.iter().map(setting).collect())
    }

    /// Saves all the values or none. A secret goes to the secret store under a fresh key first, so
    /// that the database's one transaction decides between the old values and the new.
    pub(crate) async fn save_settings(
        self: &Arc<Self>,
        manifest: Manifest,
        values: Map<String, Value>,
    ) -> Result<SavedSettings> {
        let declared = manifest.clone();
        let settings = self.blocking(move |services| services.settings(&declared)).await?;
        let checked = check_all(&settings, values)?;
        let urls: Vec<Url> = checked
            .iter()
            .filter_map(|(_, value)| value.as_ref()?.as_str()?.trim().parse().ok())
            .collect();

        let changes = checked.into_iter().map(|(f, value)| (f.name.clone(), f.secret, value));
        self.store(&manifest.id, changes.collect(), false).await?;
        self.blocking(move |services| services.offer_hosts(&manifest, &urls)).await
    }

    /// Saves what a plugin has set itself.
    pub(super) async fn store_own(self: &Arc<Self>, id: &str, changes: Vec<Change>) -> Result<()> {
        self.store(id, changes, true).await
    }

    async fn store(
        self: &Arc<Self>,
        id: &str,
        changes: Vec<Change>,
        is_by_plugin: bool,
    ) -> Result<()> {
        let mut written = Vec::new();
        let committed = self.commit(id, changes, is_by_plugin, &mut written).await;
        // A key that no row names is out of every plugin's reach, so failing here harms nothing.
        if let Err(cause) = self.delete_secrets(committed.as_ref().unwrap_or(&written)).await {
            log::warn!("An unused secret of {id} was left: {cause}");
        }
        committed.map(drop)
    }

    /// Gives the secret store's keys that fell out of use, and notes in `written` those it made.
    async fn commit(
        self: &Arc<Self>,
        id: &str,
        checked: Vec<Change>,
        is_by_plugin: bool,
        written: &mut Vec<String>,
    ) -> Result<Vec<String>> {
        let mut changes = Vec::new();
        for (name, secret, value) in checked {
            let place = match value {
                Some(value) if secret && self.hosts.secrets.is_some() => {
                    let key = format!("{id}/{:032x}", fastrand::u128(..));
                    let entry = (key.clone(), value.to_string());
                    self.with_secrets(|store| async move { store.set(entry.0, entry.1).await })
                        .await?;
                    written.push(key.clone());
                    Some(Place::SecretStore(key))
                }
                value => value.map(Place::Database),
            };
            changes.push((name, place.map(|place| Saved { secret, place })));
        }
        let id = id.to_owned();
        self.blocking(move |services| services.registry.save_config(&id, &changes, is_by_plugin))
            .await
    }

    pub(crate) async fn delete_secrets(&self, keys: &[String]) -> Result<()> {
        for key in keys.iter().cloned() {
            self.with_secrets(|store| async move { store.delete(key).await }).await?;
        }
        Ok(())
    }

    /// `None` if the secret store has lost the value, as after a restore on another device.
    pub(crate) async fn reveal(&self, place: &Place) -> Result<Option<Value>> {
        let key = match place {
            Place::Database(value) => return Ok(Some(value.clone())),
            Place::SecretStore(key) => key.clone(),
        };
        let text = self.with_secrets(|store| async move { store.get(key).await });
        let value = text.await?.map(|text| serde_json::from_str(&text));
        value.transpose().map_err(|_| {
            error!(
                SecretsUnavailable,
                "the app's secret store gave back something other than what was saved"
            )
        })
    }

    pub(crate) async fn with_secrets<T, F>(
        &self,
        work: impl FnOnce(Arc<dyn SecretStore>) -> F,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = HostResult<T>> + Send + 'static,
    {
        let store = self.hosts.secrets.clone().ok_or_else(|| {
            error!(
                SecretsUnavailable,
                "a setting is in the app's secret store, which is not available"
            )
        })?;
        let result = hosts::run("secret store", work(store)).await;
        result.map_err(|cause| Error::new(Code::SecretsUnavailable, cause.reason))
    }

    fn offer_hosts(&self, manifest: &Manifest, urls: &[Url]) -> Result<SavedSettings> {
        let grants = self.registry.grants(&manifest.id)?;
        let mut offered_grants = Vec::new();
        for host in urls.iter().filter_map(policy::web_host) {
            let grant = format!("{HOST_PREFIX}{host}");
            let is_open = policy::judge(manifest, &grants, &host) == Verdict::Ask;
            if is_open && !offered_grants.contains(&grant) {
                self.registry.note_pending(&manifest.id, &grant)?;
                offered_grants.push(grant);
            }
        }
        Ok(SavedSettings { offered_grants })
    }
}

/// Names every bad value at once.
fn check_all(
    settings: &[Setting],
    values: Map<String, Value>,
) -> Result<Vec<(&ConfigField, Option<Value>)>> {
    let fields = || settings.iter().map(|setting| &setting.field);
    let (mut checked, mut problems) = (Vec::new(), Vec::new());
    for (name, value) in values {
        let Some(field) = fields().find(|field| field.name == name) else {
            let names: Vec<_> = fields().map(|field| field.name.as_str()).collect();
            problems.push(format!("there is no setting {name:?} among {names:?}"));
            continue;
        };
        // A form that sends back what it was shown has not changed the secret.
        if field.secret && value == MASK {
            continue;
        }
        match checked_value(field, &value) {
            Ok(value) => checked.push((field, value)),
            Err(problem) => problems.push(format!("{name} {problem}")),
        }
    }
    if !problems.is_empty() {
        return Err(Error::new(Code::InvalidConfig, problems.join("; ")));
    }
    Ok(checked)
}

/// The settings as a plugin gets them.
#[derive(Default, Serialize)]
pub(crate) struct Resolved {
    pub values: Map<String, Value>,
    /// `{modelId, baseUrl, apiKey}` by field, or `null` when the app resolves no models.
    pub models: Map<String, Value>,
}

struct Revealed {
    value: Value,
    secret: bool,
}

impl Access {
    /// Also learns which values to mask. Fails rather than leave out a secret that is locked away.
    pub(crate) fn resolve_settings(&self, budget: &Budget) -> Result<Resolved> {
        let all_saved = self.reveal_saved(budget)?;
        let (mut resolved, mut secrets) = (Resolved::default(), Vec::new());
        for field in &self.manifest.config {
            let saved = all_saved.get(&field.name);
            let Some(value) = effective(field, saved.map(|saved| &saved.value)) else {
                continue;
            };
            let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
            if field.kind == ConfigKind::Model {
                if let Some(model) = self.resolve_model(field, text, budget)? {
                    secrets.extend(model["apiKey"].as_str().map(str::to_owned));
                    resolved.models.insert(field.name.clone(), model);
                }
                continue;
            }
            if field.secret || saved.is_some_and(|saved| saved.secret) {
                secrets.push(text);
            }
            resolved.values.insert(field.name.clone(), value);
        }
        self.redactor.write().add(secrets);
        Ok(resolved)
    }

    /// As a page gets them: with secrets, and with a `model` setting as its reference.
    pub(crate) fn plain_settings(&self, budget: &Budget) -> Result<Map<String, Value>> {
        let all_saved = self.reveal_saved(budget)?;
        let values = self.manifest.config.iter().filter_map(|field| {
            let saved = all_saved.get(&field.name).map(|saved| &saved.value);
            Some((field.name.clone(), effective(field, saved)?))
        });
        Ok(values.collect())
    }

    /// Saving a secret deletes the one before it, so a secret that is gone counts as lost only if
    /// the database still names it.
    fn reveal_saved(&self, budget: &Budget) -> Result<HashMap<String, Revealed>> {
        'afresh: loop {
            let all_saved = self.registry().saved_config(self.id())?;
            let mut revealed = HashMap::new();
            for ConfigField { name, .. } in &self.manifest.config {
                let Some(saved) = all_saved.get(name) else {
                    continue;
                };
                if let Some(value) = self.wait(budget, self.services.reveal(&saved.place))? {
                    let secret = saved.secret;
                    revealed.insert(name.clone(), Revealed { value, secret });
                    continue;
                }
                let saved_now = self.registry().saved_config(self.id())?;
                if saved_now.get(name).and_then(Saved::secret_key) != saved.secret_key() {
                    continue 'afresh;
                }
                let warning = format!("The app's secret store has lost {name}; enter it again");
                self.log(LogLevel::Warn, &warning);
            }
            return Ok(revealed);
        }
    }

    fn resolve_model(
        &self,
        field: &ConfigField,
        reference: String,
        budget: &Budget,
    ) -> Result<Option<Value>> {
        let Some(resolver) = self.services.hosts.models.clone() else {
            return Ok(Some(Value::Null));
        };
        let resolve = async move { resolver.resolve(reference).await };
        let Some(model) = self.wait(budget, hosts::run("model resolver", resolve))? else {
            let warning = format!("The model chosen for {} no longer exists", field.name);
            self.log(LogLevel::Warn, &warning);
            return Ok(None);
        };
        let has_key = self.registry().is_granted(self.id(), MODEL_KEY)?;
        Ok(Some(json!({
            "modelId": model.model_id,
            "baseUrl": model.base_url,
            "apiKey": if has_key { model.api_key.as_str() } else { "" },
        })))
    }
}
