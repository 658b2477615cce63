//! Something that the app can do for plugins, such as finding the device's location.

use async_trait::async_trait;

use super::HostResult;

/// A plugin's call to an ability, which the user has allowed it.
#[derive(Clone, Debug, Eq, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[non_exhaustive]
pub struct AbilityRequest {
    /// The name that the ability was set under.
    pub ability: String,
    /// The plugin that calls.
    pub plugin_id: String,
    /// The call's input: any JSON value, as the plugin wrote it, or `null` if it gave none.
    pub input_json: String,
}

/// Carries out an ability. See [`Carpel::set_ability`](crate::Carpel::set_ability).
#[async_trait]
pub trait AbilityHandler: Send + Sync {
    /// Gives the answer as JSON. The plugin's deadline runs meanwhile.
    async fn answer(&self, request: AbilityRequest) -> HostResult<String>;
}
