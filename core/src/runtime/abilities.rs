//! The app's own abilities, which plugins call behind a grant.

use std::sync::Arc;

use super::Carpel;
use crate::changes::Topic;
use crate::error::{Result, error};
use crate::hosts::AbilityHandler;
use crate::registry::Permission;
use crate::services::abilities::Ability;

impl Carpel {
    /// Lets plugins call `handler` by a name such as `location`, in place of any earlier one.
    ///
    /// A plugin needs the grant `app:NAME`, which the user is asked for at its first call.
    /// `description` says in the user's language what that allows, such as "See where you are".
    /// Grants are stored and abilities are not, so set them each time the runtime is opened.
    pub fn set_ability(
        &self,
        name: &str,
        description: &str,
        handler: Arc<dyn AbilityHandler>,
    ) -> Result<()> {
        let services = &self.0.services;
        Permission::ability(name)?;
        if description.trim().is_empty() {
            return Err(error!(
                InvalidInput,
                "the ability {name} needs a description to show the user"
            ));
        }
        if services.observers.is_closed() {
            return Err(crate::store::closed());
        }
        services.abilities.set(name, Ability { description: description.to_owned(), handler });
        services.observers.notify(&Topic::Plugins);
        Ok(())
    }

    /// Makes an ability unavailable. Calls that it has begun go on, and its grants stay.
    pub fn remove_ability(&self, name: &str) {
        self.0.services.abilities.remove(name);
        self.0.services.observers.notify(&Topic::Plugins);
    }
}
