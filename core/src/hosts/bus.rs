//! The app's side of the bus.

use async_trait::async_trait;

use super::HostResult;

/// A request on the bus that has passed the caller's grants.
#[derive(Clone, Debug, Eq, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[non_exhaustive]
pub struct BusRequest {
    /// The request's type, such as `session:create`.
    pub kind: String,
    /// The payload, as the caller wrote it. A plugin id in there proves nothing.
    pub payload_json: String,
    /// The plugin that asks. Absent if the app itself does.
    pub plugin_id: Option<String>,
}

/// Answers one type of request.
#[async_trait]
pub trait BusHandler: Send + Sync {
    /// Gives the answer as JSON, or `None` to leave the request to Carpel's built-in handler, if it
    /// has one. No plugin answers in the app's place.
    async fn answer(&self, request: BusRequest) -> HostResult<Option<String>>;
}

/// An event that a plugin has emitted.
#[derive(Clone, Debug, Eq, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[non_exhaustive]
pub struct BusEvent {
    /// The event's type.
    pub kind: String,
    /// The whole event.
    pub event_json: String,
    /// The plugin that emitted the event.
    pub plugin_id: String,
    /// The conversation that the plugin says the event is about.
    pub conversation_id: Option<String>,
}

/// Hears plugins' events, one at a time and in order.
#[async_trait]
pub trait BusListener: Send + Sync {
    /// Hears one event. A failure is only logged.
    async fn hear(&self, event: BusEvent) -> HostResult<()>;
}
