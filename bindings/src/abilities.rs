//! The app's own abilities, which plugins call behind a grant.

use std::sync::Arc;

use async_trait::async_trait;
use carpel::HostResult;

use crate::callback_mark::call_out;
use crate::convert::{Convert, records};
use crate::error::{HostError, Result};
use crate::hosts::App;
use crate::runtime::Carpel;

records! {
    /// A plugin's call to an ability, which the user has allowed it.
    struct AbilityRequest: carpel::AbilityRequest {
        /// The name that the ability was set under.
        ability: String,
        plugin_id: String,
        /// Any JSON value, as the plugin wrote it, or `null` if it gave none.
        input_json: String,
    }
}

/// Carries out an ability, such as finding the device's location.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait AbilityHandler: Send + Sync {
    /// Gives the answer as JSON. It is cancelled when the plugin stops waiting.
    async fn answer(&self, request: AbilityRequest) -> Result<String, HostError>;
}

#[async_trait]
impl carpel::AbilityHandler for App<dyn AbilityHandler> {
    async fn answer(&self, request: carpel::AbilityRequest) -> HostResult<String> {
        call_out(self.0.answer(request.convert())).await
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
