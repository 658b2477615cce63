//! A plugin's settings, between the database, the app's secret store and the plugin.

pub(crate) mod resolve;
pub(crate) mod rows;
pub(crate) mod scope;
mod value;

pub(crate) use scope::{is_scoped, setting_names};
pub(crate) use value::checked_value;

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::Serialize;
use serde_json::{Map, Value};

use super::data;
use super::network::policy;
use super::redactor::MASK;
use super::secrets::{Place, Secrets};
use crate::changes::Topic;
use crate::error::{Code, Error, Result};
use crate::executor;
use crate::limits::Limits;
use crate::package::{ConfigField, Manifest};
use crate::registry::{Grants, Permission, Principal, Verdict, replace_engine, require_installed};
use crate::store::Store;
use rows::Saved;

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
pub(crate) type SettingChange = (String, bool, Option<Value>);

/// A setting's name, its new row, and the size of its value if that is a secret.
type NewRow = (String, Option<Saved>, usize);

impl ConfigField {
    /// The field as listings show it, since some packages ship a key as a default.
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

pub(crate) struct Settings {
    pub(super) store: Arc<Store>,
    pub(super) limits: Arc<Limits>,
    pub(super) secrets: Secrets,
    pub(super) grants: Arc<Grants>,
}

impl Settings {
    pub(crate) fn saved(&self, id: &str) -> Result<BTreeMap<String, Saved>> {
        self.store.read(|db| rows::saved(db, id))
    }

    /// Each setting with its value, without opening the secret store.
    pub(crate) fn list(&self, manifest: &Manifest) -> Result<Vec<Setting>> {
        let all_saved = self.saved(&manifest.id)?;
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

    /// Saves all that the user has entered, or none. The plugin's next call starts a fresh engine.
    pub(crate) async fn save(
        self: &Arc<Self>,
        manifest: Manifest,
        values: Map<String, Value>,
    ) -> Result<SavedSettings> {
        let list = move |settings: &Self| Ok((settings.list(&manifest)?, manifest));
        let (settings, manifest) = executor::blocking_on(self, list).await?;
        let checked = check_all(&settings, values)?;
        let urls =
            checked.iter().filter_map(|(_, value)| value.as_ref()?.as_str()?.trim().parse().ok());
        let hosts = IndexSet::<_>::from_iter(urls.filter_map(|url| policy::web_host(&url)));
        let changes = checked.into_iter().map(|(it, value)| (it.name.clone(), it.secret, value));
        self.store(&manifest.id, changes.collect(), true).await?;
        executor::blocking_on(self, move |settings| settings.offer_hosts(&manifest, hosts)).await
    }

    /// Saves what a plugin has set itself, all of it or none. Its engine lives on.
    #[cfg(feature = "hana")]
    pub(crate) async fn save_own(
        self: &Arc<Self>,
        id: &str,
        changes: Vec<SettingChange>,
    ) -> Result<()> {
        self.store(id, changes, false).await
    }

    /// Saves a backup's secrets, however much the plugin has stored.
    pub(crate) async fn restore(
        self: &Arc<Self>,
        id: &str,
        changes: Vec<SettingChange>,
    ) -> Result<()> {
        self.store(id, changes, true).await
    }

    async fn store(
        self: &Arc<Self>,
        id: &str,
        changes: Vec<SettingChange>,
        restarts: bool,
    ) -> Result<()> {
        let (mut written, mut new) = (Vec::new(), Vec::new());
        let committed = async {
            for (name, secret, value) in changes {
                let secret_bytes =
                    value.as_ref().filter(|_| secret).map_or(0, |it| it.to_string().len());
                let place = match value {
                    Some(value) if secret => Some(self.secrets.keep(id, value).await?),
                    value => value.map(Place::Database),
                };
                written.extend(place.as_ref().and_then(Place::key).cloned());
                new.push((name, place.map(|place| Saved { secret, place }), secret_bytes));
            }
            let id = id.to_owned();
            executor::blocking_on(self, move |settings| settings.commit(&id, &new, restarts)).await
        };
        let committed = committed.await;
        self.secrets.delete_unused(id, committed.clone().unwrap_or(written)).await;
        committed.map(drop)
    }

    /// Writes the new values, and gives the secret store's keys that are no longer used.
    fn commit(&self, id: &str, new: &[NewRow], restarts: bool) -> Result<Vec<String>> {
        let mut unused = Vec::new();
        self.store.write(|db| {
            let mut replace_all = || {
                for (name, saved, bytes) in new {
                    unused.extend(rows::replace(
                        db,
                        id,
                        name,
                        saved.as_ref(),
                        *bytes,
                        &self.limits,
                    )?);
                }
                Ok(())
            };
            if !restarts {
                return data::within_quota(db, id, &self.limits, &mut replace_all);
            }
            // What the user enters is saved however much the plugin has stored.
            require_installed(db, id)?;
            replace_engine(db, id)?;
            replace_all()
        })?;
        // The app sees a metered setting among the plugin's data, and any other among its settings.
        let is_metered = |(name, saved, _): &NewRow| {
            is_scoped(name) && saved.as_ref().is_none_or(|saved| !saved.secret)
        };
        if new.iter().any(is_metered) {
            self.store.notify(Topic::Data(id.to_owned()));
        }
        if restarts || !new.iter().all(is_metered) {
            self.store.notify(Topic::Plugins);
        }
        Ok(unused)
    }

    fn offer_hosts(&self, manifest: &Manifest, hosts: IndexSet<String>) -> Result<SavedSettings> {
        let mut offered_grants = Vec::new();
        for host in hosts.iter().map(|host| Permission::Host(host)) {
            if self.grants.check(Principal::Plugin(manifest), host)? == Verdict::Ask {
                self.grants.note_pending(&manifest.id, host)?;
                offered_grants.push(host.to_string());
            }
        }
        Ok(SavedSettings { offered_grants })
    }
}

/// Checks the values against their settings, and names every bad one at once.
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
