//! Requests and events between HanaAgent plugins and the app.

use std::sync::Arc;

use async_trait::async_trait;
use carpel::HostResult;

use crate::background::Emitted;
use crate::callback_mark::{call_in, call_out};
use crate::chat_options::ChatOptions;
use crate::convert::{Convert, objects, records};
use crate::error::{HostError, Result};
use crate::hosts::App;
use crate::runtime::Carpel;

objects! {
    /// What HanaAgent plugins reach as `ctx.bus`.
    struct Bus(carpel::Bus);
}

records! {
    /// A request that has passed the caller's grants.
    struct BusRequest: carpel::BusRequest {
        /// Its type, such as `session:create`.
        kind: String,
        /// As the caller wrote it. A plugin id in there proves nothing.
        payload_json: String,
        /// The plugin that asks, unless it is the app itself.
        plugin_id: Option<String>,
    }

    /// An event that a plugin has emitted.
    struct BusEvent: carpel::BusEvent {
        /// Its type.
        kind: String,
        event_json: String,
        plugin_id: String,
        /// The conversation that the plugin says it is about.
        conversation_id: Option<String>,
    }
}

/// Answers one type of request.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait BusHandler: Send + Sync {
    /// Gives the answer as JSON, or nothing to leave the request to Carpel's built-in handler, if
    /// it has one. No plugin answers in the app's place.
    async fn answer(&self, request: BusRequest) -> Result<Option<String>, HostError>;
}

#[async_trait]
impl carpel::BusHandler for App<dyn BusHandler> {
    async fn answer(&self, request: carpel::BusRequest) -> HostResult<Option<String>> {
        call_out(self.0.answer(request.convert())).await
    }
}

/// Hears plugins' events, one at a time and in order.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait BusListener: Send + Sync {
    async fn hear(&self, event: BusEvent) -> Result<(), HostError>;
}

#[async_trait]
impl carpel::BusListener for App<dyn BusListener> {
    async fn hear(&self, event: carpel::BusEvent) -> HostResult<()> {
        call_out(self.0.hear(event.convert())).await
    }
}

#[uniffi::export]
impl Carpel {
    fn bus(&self) -> Arc<Bus> {
        self.0.bus().convert()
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
