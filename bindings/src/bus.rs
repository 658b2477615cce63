//! Requests and events between HanaAgent plugins and the app.

use std::sync::Arc;

use carpel::{BusEvent, BusRequest, Emitted};

use crate::callback_mark::call_in;
use crate::chat_options::ChatOptions;
use crate::error::Result;
use crate::hosts::{App, interfaces};
use crate::runtime::Carpel;

/// What HanaAgent plugins reach as `ctx.bus`.
#[derive(uniffi::Object)]
pub(crate) struct Bus(carpel::Bus);

interfaces! {
    /// Answers one type of request.
    trait BusHandler {
        /// Gives the answer as JSON, or nothing to leave the request to Carpel's built-in handler,
        /// if it has one. No plugin answers in the app's place.
        async fn answer(&self, request: BusRequest) -> Result<Option<String>, HostError>;
    }

    /// Hears plugins' events, one at a time and in order.
    trait BusListener {
        /// Hears one event. A failure is only logged.
        async fn hear(&self, event: BusEvent) -> Result<(), HostError>;
    }
}

#[uniffi::export]
impl Carpel {
    /// A handle on the bus, which carries requests and events between plugins and the app.
    fn bus(&self) -> Bus {
        Bus(self.0.bus())
    }
}

#[uniffi::export]
impl Bus {
    /// Answers one type of request from now on, or without a handler no longer. Meanwhile no
    /// plugin's handler gets a request of that type from the app or from another plugin.
    fn set_handler(&self, kind: String, handler: Option<Arc<dyn BusHandler>>) {
        self.0.set_handler(&kind, handler.map(|host| App::shared(host) as _));
    }

    /// Has the built-in assistant answer plugins' session, agent, model and usage requests with these
    /// options, or without any no longer. The app's own handlers come first.
    fn set_assistant(&self, options: Option<ChatOptions>) -> Result<()> {
        self.0.set_assistant(options.map(ChatOptions::into_core).transpose()?);
        Ok(())
    }

    /// Hears the events that plugins emit from now on, or without a listener no longer.
    fn set_listener(&self, listener: Option<Arc<dyn BusListener>>) -> Result<()> {
        Ok(self.0.set_listener(listener.map(|host| App::shared(host) as _))?)
    }

    /// Asks the handlers of a type, waking plugins if need be. Gives the first answer, as JSON.
    #[uniffi::method(default(payload_json = "{}"))]
    async fn request(&self, kind: String, payload_json: String) -> Result<String> {
        call_in(self.0.request(&kind, &payload_json)).await
    }

    /// Stores an event, a JSON object with a `type`, for the subscribers that may see it.
    #[uniffi::method(default(conversation_id = None))]
    async fn emit(&self, event_json: String, conversation_id: Option<String>) -> Result<Emitted> {
        call_in(self.0.emit(&event_json, conversation_id.as_deref())).await
    }

    /// The capability directory, as a JSON array. No JavaScript runs.
    async fn capabilities(&self) -> Result<String> {
        call_in(self.0.capabilities()).await
    }
}
