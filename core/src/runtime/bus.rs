//! The bus, as the app sees it.

use std::sync::Arc;

use super::{Carpel, Runtime};
use crate::chat::ChatOptions;
use crate::error::Result;
use crate::executor;
use crate::hosts::{BusHandler, BusListener};
use crate::schedule::Emitted;

/// Requests and events between HanaAgent plugins and the app.
#[derive(Clone)]
pub struct Bus(Arc<Runtime>);

impl Carpel {
    /// The bus that plugins reach as `ctx.bus`.
    pub fn bus(&self) -> Bus {
        Bus(Arc::clone(&self.0))
    }
}

impl Bus {
    /// Answers one type of request from now on, or with `None` no longer. Meanwhile no plugin's
    /// handler gets a request of that type from the app or from another plugin.
    pub fn set_handler(&self, kind: &str, handler: Option<Arc<dyn BusHandler>>) {
        self.0.bus.set_handler(kind, handler);
    }

    /// Has the built-in assistant answer plugins' session, agent, model and usage requests with these
    /// options, or with `None` no longer. It suits an app that chats through
    /// [`Conversation::send`](super::Conversation::send). The app's own handlers come first.
    pub fn set_assistant(&self, options: Option<ChatOptions>) {
        *self.0.assistant.for_plugins.lock() = options;
    }

    /// Hears the events that plugins emit from now on, or with `None` no longer.
    pub fn set_listener(&self, listener: Option<Arc<dyn BusListener>>) -> Result<()> {
        self.0.bus.set_listener(listener)
    }

    /// Asks the handlers of a type, waking plugins if need be. Gives the first answer, as JSON.
    pub async fn request(&self, kind: &str, payload_json: &str) -> Result<String> {
        self.0.until_closed(self.0.bus.request_value(kind, payload_json)).await
    }

    /// Stores an event, a JSON object with a `type`, for the subscribers that may see it.
    pub async fn emit(&self, event_json: &str, conversation_id: Option<&str>) -> Result<Emitted> {
        let (event, conversation) = (event_json.to_owned(), conversation_id.map(str::to_owned));
        executor::blocking_on(&self.0.bus, move |bus| bus.emit(&event, conversation)).await
    }

    /// The capability directory, as a JSON array. No JavaScript runs.
    pub async fn capabilities(&self) -> Result<String> {
        executor::blocking_on(&self.0.bus, |bus| bus.capabilities()).await
    }
}
