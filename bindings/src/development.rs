//! Development slots, and a manifest's scenarios.

use carpel::{AuditEntry, Scenario, ScenarioRun, Slot};

use crate::callback_mark::call_in;
use crate::convert::unsigned;
use crate::error::Result;
use crate::plugin::Plugin;
use crate::runtime::Carpel;

/// Loads plugins from the folders under one root into development slots. Its methods take a
/// plugin's own id. With a `runId` they throw if the slot has been loaded again since.
#[derive(uniffi::Object)]
pub(crate) struct Development(carpel::Development);

#[uniffi::export]
impl Carpel {
    /// The development slots, with the only folder that their code may come from.
    fn development(&self, root: String) -> Development {
        Development(self.0.development(root))
    }
}

#[uniffi::export]
impl Development {
    /// Copies a folder, absolute or from the root, into its plugin's slot and loads it. Code that
    /// asks for more than is allowed here is refused.
    #[uniffi::method(default(allow_full_access = false, allow_grants = []))]
    async fn install(
        &self,
        folder: String,
        allow_full_access: bool,
        allow_grants: Vec<String>,
    ) -> Result<Slot> {
        let options = carpel::SlotOptions { allow_full_access, allow_grants };
        call_in(self.0.install(folder, options)).await
    }

    /// Loads the slot's folder again. It keeps its data and its grants, and gains none.
    #[uniffi::method(default(run_id = None))]
    async fn reload(&self, id: String, run_id: Option<String>) -> Result<Slot> {
        call_in(self.0.reload(&id, run_id.as_deref())).await
    }

    /// Reloads the slot's folder, and then erases all that the slot has stored.
    #[uniffi::method(default(run_id = None))]
    async fn reset(&self, id: String, run_id: Option<String>) -> Result<Slot> {
        call_in(self.0.reset(&id, run_id.as_deref())).await
    }

    /// Enables or disables the slot. Disabling it brings the installed copy back.
    #[uniffi::method(default(run_id = None))]
    async fn set_enabled(&self, id: String, enabled: bool, run_id: Option<String>) -> Result<Slot> {
        call_in(self.0.set_enabled(&id, enabled, run_id.as_deref())).await
    }

    /// Removes the slot, and brings the installed copy back. The slot's data stays for next time.
    #[uniffi::method(default(run_id = None))]
    async fn uninstall(&self, id: String, run_id: Option<String>) -> Result<()> {
        call_in(self.0.uninstall(&id, run_id.as_deref())).await
    }

    /// Every slot, by id.
    async fn slots(&self) -> Result<Vec<Slot>> {
        call_in(self.0.slots()).await
    }

    /// Offers models the `plugin_dev_…` tools over this root, or no longer. They are off whenever
    /// a store is opened.
    fn set_model_tools(&self, is_on: bool) {
        self.0.set_model_tools(is_on);
    }

    /// The models' calls of the `plugin_dev_…` tools whose sequence number is above `after`.
    #[uniffi::method(default(after = 0))]
    async fn audit(&self, after: i64) -> Result<Vec<AuditEntry>> {
        call_in(self.0.audit(unsigned("after", after)?)).await
    }
}

#[uniffi::export]
impl Plugin {
    /// The manifest's `dev.scenarios`.
    async fn scenarios(&self) -> Result<Vec<Scenario>> {
        call_in(self.0.scenarios()).await
    }

    /// Runs a scenario's steps on the plugin's real data, until one fails.
    #[uniffi::method(default(allow_destructive = false))]
    async fn run_scenario(&self, id: String, allow_destructive: bool) -> Result<ScenarioRun> {
        call_in(self.0.run_scenario(&id, allow_destructive)).await
    }
}
