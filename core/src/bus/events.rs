//! Gives an event to the subscribers that may see it, through the queue that hooks use.
//!
//! Every function here blocks on the disk.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use tokio::sync::mpsc;

use super::Router;
use crate::error::{Code, Result, error};
use crate::executor;
use crate::hosts::{self, BusEvent, BusListener};
use crate::package::HookEvent;
use crate::registry::audience::may_know;
use crate::registry::capabilities::{BUS, RESOURCE_WATCH, SESSION_READ, USAGE_READ, decision};
use crate::registry::grants::{GrantState, READ_MESSAGES};
use crate::registry::registrations::{self, Registrations};
use crate::schedule::{Emitted, Event};
use crate::services::folders::Change;
use crate::services::{Access, Budget};

const USAGE_EVENTS: [&str; 2] = ["llm_usage", "token_usage"];
const MESSAGE_EVENTS: [&str; 3] = ["session_user_message", "message_end", "turn_end"];
const CONFIG_CHANGED: &str = "plugin_config_changed";
/// The job in js/modules/plugin.js.
const HANDLER: &str = "event";

#[derive(Deserialize)]
struct Head {
    #[serde(rename = "type")]
    kind: String,
}

/// A plugin cannot pass these off as the host's.
fn is_hosts(kind: &str) -> bool {
    USAGE_EVENTS.contains(&kind)
        || MESSAGE_EVENTS.contains(&kind)
        || kind == CONFIG_CHANGED
        || kind.starts_with("resource.")
}

fn listens(registered: &Registrations, kind: &str, conversation: Option<&str>) -> bool {
    registered.subscriptions.iter().any(|one| {
        one.types.as_ref().is_none_or(|types| types.iter().any(|wanted| wanted == kind))
            && (one.conversation.is_none() || one.conversation.as_deref() == conversation)
    })
}

impl Router {
    /// For the app's events. One about a conversation is for plugins that may read conversations.
    pub(crate) fn emit(&self, event: &str, conversation: Option<String>) -> Result<Emitted> {
        let kind = self.kind_of(event)?;
        let any_of: &[_] = match &conversation {
            _ if USAGE_EVENTS.contains(&kind.as_str()) => &[USAGE_READ],
            Some(_) => &[SESSION_READ, READ_MESSAGES],
            None => &[BUS],
        };
        if let Some(id) = &conversation
            && self.services().conversation_settings(id)?.is_private
        {
            return Ok(Emitted::default());
        }
        let subscribers = self.subscribers(&kind, conversation.as_deref())?;
        let mut others = self.holding(subscribers, any_of)?;
        let Some(id) = &conversation else {
            return self.queue(others, event, None, any_of);
        };
        let knowing = self.knowing_of(id, others.clone())?;
        // Tokens are counted for everyone, but without saying where they went.
        others.retain(|plugin| any_of == [USAGE_READ] && !knowing.contains(plugin));
        let mut emitted = self.queue(knowing, event, conversation, any_of)?;
        let more = self.queue(others, event, None, any_of)?;
        emitted.queued_for.extend(more.queued_for);
        emitted.refused_for.extend(more.refused_for);
        Ok(emitted)
    }

    /// Tells the plugins that watch a resource, and still may, of a change to it.
    pub(crate) fn tell_watchers(&self, change: &Change) -> Result<()> {
        let all = self.services().registry.store.read(registrations::of_running_plugins)?;
        for (plugin, registered) in all {
            let Some(event) = change.event(&registered.watches) else {
                continue;
            };
            if listens(&registered, event["type"].as_str().unwrap_or_default(), None) {
                let allowed = self.holding(vec![plugin], &[RESOURCE_WATCH])?;
                self.queue(allowed, &event.to_string(), None, &[RESOURCE_WATCH])?;
            }
        }
        Ok(())
    }

    pub(crate) fn settings_changed(&self, plugin: &str) -> Result<()> {
        let event = [("type", CONFIG_CHANGED), ("pluginId", plugin), ("scope", "global")];
        let mut subscribers = self.subscribers(CONFIG_CHANGED, None)?;
        subscribers.retain(|id| id == plugin);
        self.queue(subscribers, &Value::from_iter(event).to_string(), None, &[]).map(drop)
    }

    /// Without the grant the event stays with its sender, since `emit` has no way to fail.
    pub(super) fn emit_for_plugin(
        &self,
        sender: &Access,
        budget: &Budget,
        event: &str,
        conversation: Option<String>,
    ) -> Result<()> {
        let kind = self.kind_of(event)?;
        if sender.is_on_trial() || is_hosts(&kind) {
            return Ok(());
        }
        let mut others = self.subscribers(&kind, conversation.as_deref())?;
        others.retain(|id| id != sender.id());
        if let Some(id) = &conversation {
            others = self.knowing_of(id, others)?;
        }
        let (others, listener) = (self.holding(others, &[BUS])?, self.listener.lock().clone());
        if others.is_empty() && listener.is_none() {
            return Ok(());
        }
        match sender.require_capability(BUS, budget) {
            Err(refusal) if refusal.code == Code::NotGranted => return Ok(()),
            allowed => allowed?,
        }
        let heard = listener.map(|listener| {
            listener.try_send(BusEvent {
                kind,
                event_json: event.to_owned(),
                plugin_id: sender.id().to_owned(),
                conversation_id: conversation.clone(),
            })
        });
        if matches!(heard, Some(Err(_))) {
            log::warn!("The app's bus listener is behind, and misses an event");
        }
        self.queue(others, event, conversation, &[BUS]).map(drop)
    }

    /// The listener gets plugins' events one at a time, in order.
    pub(crate) fn set_listener(&self, listener: Option<Arc<dyn BusListener>>) -> Result<()> {
        let Some(listener) = listener else {
            self.listener.lock().take();
            return Ok(());
        };
        let room = self.services().limits.queued_events.max(1);
        let (sender, mut events) = mpsc::channel(room as usize);
        executor::handle()?.spawn(async move {
            while let Some(event) = events.recv().await {
                let listener = Arc::clone(&listener);
                let heard = hosts::run("bus listener", async move { listener.hear(event).await });
                if let Err(failure) = heard.await {
                    log::warn!("{failure}");
                }
            }
        });
        *self.listener.lock() = Some(sender);
        Ok(())
    }

    fn kind_of(&self, event: &str) -> Result<String> {
        self.checked_json(event, "the event")?;
        let head = serde_json::from_str::<Head>(event).ok();
        let head = head.filter(|_| event.trim_start().starts_with('{'));
        head.map(|head| head.kind)
            .ok_or_else(|| error!(InvalidInput, "an event must be an object with a type"))
    }

    fn subscribers(&self, kind: &str, conversation: Option<&str>) -> Result<Vec<String>> {
        let mut all = self.services().registry.store.read(registrations::of_running_plugins)?;
        all.retain(|(_, registered)| listens(registered, kind, conversation));
        Ok(all.into_iter().map(|(id, _)| id).collect())
    }

    fn knowing_of(&self, conversation: &str, plugins: Vec<String>) -> Result<Vec<String>> {
        let mut allowed = Vec::new();
        for plugin in plugins {
            if self.services().registry.store.read(|db| may_know(db, &plugin, conversation))? {
                allowed.push(plugin);
            }
        }
        Ok(allowed)
    }

    /// Nobody is there to ask, so a missing `bus` grant is listed as pending.
    fn holding(&self, plugins: Vec<String>, any_of: &[&str]) -> Result<Vec<String>> {
        let (registry, mut allowed) = (&self.services().registry, Vec::new());
        for plugin in plugins {
            let held = registry.grants(&plugin)?;
            if any_of.iter().any(|name| decision(&held, name) == Some(GrantState::Granted)) {
                allowed.push(plugin);
            } else if any_of == [BUS] {
                registry.note_pending(&plugin, BUS)?;
            }
        }
        Ok(allowed)
    }

    /// The queue looks at the grants again when the event's turn comes.
    fn queue(
        &self,
        plugins: Vec<String>,
        event: &str,
        conversation: Option<String>,
        any_of: &[&str],
    ) -> Result<Emitted> {
        let (id, needs) = (Value::from(conversation.clone()), Value::from(any_of));
        let event = Event {
            kind: HookEvent::Bus,
            conversation,
            payload: format!(r#"{{"conversation":{id},"needs":{needs},"event":{event}}}"#),
        };
        self.scheduler.courier.queue_for(plugins, HANDLER, &event)
    }
}
