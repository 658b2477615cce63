//! Whether a plugin may use a capability.

use super::{Access, Budget};
use crate::error::{Code, Result, error};
use crate::package::Modules;
use crate::registry::capabilities::{BUS, decision};
use crate::registry::grants::GrantState;

impl Access {
    /// A plugin that lists its capabilities is held to its list. One that does not can ask.
    pub(crate) fn require_capability(&self, capability: &str, budget: &Budget) -> Result<()> {
        if self.is_on_trial() {
            return Err(error!(
                NotAvailable,
                "{capability} is not available while a plugin is being installed"
            ));
        }
        // No manifest lists the bus, which is always there on a desktop.
        let must_be_listed =
            capability != BUS && self.manifest.modules().is_some_and(Modules::lists_capabilities);
        let (code, why) = match decision(&self.registry().grants(self.id())?, capability) {
            Some(GrantState::Granted) => return Ok(()),
            Some(_) => (Code::NotGranted, "which is denied"),
            None if must_be_listed => (Code::NotDeclared, "which the manifest does not list"),
            None => return self.require(capability, budget),
        };
        self.audit_denial(capability, code);
        let reason = format!("this needs the capability {capability}, {why}");
        Err(crate::Error::new(code, reason))
    }
}
