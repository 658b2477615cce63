//! The app's own abilities, which plugins call behind a grant.

use std::sync::Arc;

use carpel::AbilityRequest;

use crate::error::Result;
use crate::hosts::{App, interfaces};
use crate::runtime::Carpel;

interfaces! {
    /// Carries out an ability, such as finding the device's location.
    trait AbilityHandler {
        /// Gives the ability's answer as JSON. The call is cancelled when the plugin stops waiting.
        async fn answer(&self, request: AbilityRequest) -> Result<String, HostError>;
    }
}

#[uniffi::export]
impl Carpel {
    /// Lets plugins call `handler` by a name such as `location`, in place of any earlier one.
    ///
    /// A plugin needs the grant `app:NAME`, which the user is asked for at its first call.
    /// `description` says in the user's language what that allows, such as "See where you are".
    /// Grants are stored and abilities are not, so set them each time the runtime is opened.
    fn set_ability(
        &self,
        name: String,
        description: String,
        handler: Arc<dyn AbilityHandler>,
    ) -> Result<()> {
        let handler = App::shared(handler);
        Ok(self.0.set_ability(&name, &description, handler)?)
    }

    /// Makes an ability unavailable. Calls that it has begun go on, and its grants stay.
    fn remove_ability(&self, name: String) {
        self.0.remove_ability(&name);
    }
}
