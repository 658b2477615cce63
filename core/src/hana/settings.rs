//! `ctx.config`: the settings that a plugin reads and writes itself.

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::{Map, Value};

use crate::error::{Result, error};
use crate::json;
use crate::package::Program;
use crate::services::plugin_data::Overlay;
use crate::services::secrets::Place;
use crate::services::settings::rows;
use crate::services::settings::scope::ScopedKey;
use crate::services::{Access, Budget};

const GLOBAL: &str = "global";

/// What one engine keeps of its plugin's settings.
#[derive(Default)]
pub(super) struct OwnSettings {
    /// The secret store's answers. A key is never used for another value, so it is asked for once.
    revealed: RefCell<HashMap<String, Option<Value>>>,
    trial: RefCell<Overlay>,
}

impl OwnSettings {
    /// Every saved value, as `{scope: {owner: {key: value}}}`. A global one has the owner "".
    pub(super) fn read(&self, access: &Access, budget: &Budget) -> Result<Value> {
        let mut all = Value::Object(Map::new());
        let mut put = |name: &str, value| {
            let global = || ScopedKey(GLOBAL.to_owned(), String::new(), name.to_owned());
            let ScopedKey(scope, owner, key) = ScopedKey::parse(name).unwrap_or_else(global);
            all[scope][owner][key] = value;
        };
        for (name, saved) in access.services.settings.saved(access.id())? {
            let Some(value) = self.reveal(access, &saved.place, budget)? else { continue };
            if saved.secret {
                mask(access, &value);
            }
            put(&name, value);
        }
        let mut plain = access.services.store.read(|db| rows::metered(db, access.id()))?;
        for (name, json) in self.trial.borrow().entries.clone() {
            match json {
                Some(json) => plain.insert(name, json),
                None => plain.remove(&name),
            };
        }
        for (name, json) in plain {
            serde_json::from_str(&json).into_iter().for_each(|value| put(&name, value));
        }
        Ok(all)
    }

    /// Saves changes, of which `null` deletes. The plugin's engine lives on.
    pub(super) fn save(&self, access: &Access, json: &str, budget: &Budget) -> Result<()> {
        json::check_limits(json, access.limits(), "the settings' JSON")?;
        let given: Vec<(ScopedKey, Value)> = serde_json::from_str(json)
            .map_err(|cause| error!(InvalidConfig, "the settings are malformed: {cause}"))?;
        let schema = match &access.manifest.program {
            Program::Modules(modules) => modules.configuration.as_ref(),
            Program::Script { .. } => None,
        };
        let mut changes = Vec::new();
        for (key, value) in given {
            let field = schema.and_then(|schema| schema.get(&key.2));
            let secret = field.is_some_and(|field| field["sensitive"] == true);
            let is_shown = key.0 == GLOBAL && field.is_some_and(|field| field["scope"] == GLOBAL);
            let value = Some(value).filter(|value| !value.is_null());
            value.iter().filter(|_| secret).for_each(|value| mask(access, value));
            if access.is_on_trial {
                let (json, quota) = (value.map(|it| it.to_string()), access.limits().data_bytes);
                self.trial.borrow_mut().put(&key.to_string(), json.as_deref(), quota)?;
            } else {
                changes.push((if is_shown { key.2 } else { key.to_string() }, secret, value));
            }
        }
        if changes.is_empty() {
            return Ok(());
        }
        access.wait(budget, access.services.settings.save_own(access.id(), changes))
    }

    fn reveal(&self, access: &Access, place: &Place, budget: &Budget) -> Result<Option<Value>> {
        let Some(key) = place.key() else { return Ok(place.value().cloned()) };
        if let Some(known) = self.revealed.borrow().get(key) {
            return Ok(known.clone());
        }
        let value = access.wait(budget, access.services.secrets.reveal(place))?;
        self.revealed.borrow_mut().insert(key.clone(), value.clone());
        Ok(value)
    }
}

fn mask(access: &Access, secret: &Value) {
    access.mask([secret.as_str().map_or_else(|| secret.to_string(), Into::into)]);
}
