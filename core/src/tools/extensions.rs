//! Lets plugins' extensions see and change what goes to the model and comes back.

use serde_json::{Value, json};

use super::Toolbox;
use crate::error::{ErrorKind, Result, error};
use crate::executor::Blocking;
use crate::json;
use crate::registry::registrations;
use crate::sandbox::Job;
use crate::services::audit::{AuditEntry, AuditKind};
use crate::services::{BudgetOptions, Services, conversations};

impl Toolbox {
    /// Passes an event of an app's own loop through the extensions, and gives it as they left it.
    pub(crate) async fn intercept_json(&self, conversation: &str, event: &str) -> Result<String> {
        conversations::check_id(conversation)?;
        json::check_limits(event, &self.services().limits, "the event")?;
        let given: Value = serde_json::from_str(event)
            .map_err(|cause| error!(InvalidInput, "the event is not JSON: {cause}"))?;
        let kind = json::required_text(&given, "type")?;
        let changed = self.intercept(conversation, kind, || given.clone()).await?;
        Ok(changed.map_or_else(|| event.to_owned(), |event| event.to_string()))
    }

    /// Passes an event through each plugin in turn. `None` if none listens, and then the event is
    /// never built. A plugin that fails or runs late changes nothing.
    pub(crate) async fn intercept(
        &self,
        conversation: &str,
        kind: &str,
        fields: impl FnOnce() -> Value,
    ) -> Result<Option<Value>> {
        let plugins = self.listeners(conversation, kind).await?;
        if plugins.is_empty() {
            return Ok(None);
        }
        self.pass_through_each(plugins, conversation, kind, fields()).await.map(Some)
    }

    fn listeners(&self, conversation: &str, kind: &str) -> Blocking<Vec<String>> {
        let [id, kind] = [conversation, kind].map(str::to_owned);
        self.services().blocking(move |services| listening(services, &id, &kind))
    }

    /// The part of [`intercept`](Self::intercept) that is not generic, to keep the library small.
    async fn pass_through_each(
        &self,
        plugins: Vec<String>,
        conversation: &str,
        kind: &str,
        mut event: Value,
    ) -> Result<Value> {
        event["type"] = kind.into();
        for plugin in plugins {
            match self.pass_through(&plugin, conversation, kind, &event).await {
                Ok(changed) => event = changed,
                Err(failure) if failure.kind() == ErrorKind::Storage => return Err(failure),
                Err(failure) => {
                    let failure = failure.during(format_args!("extension {kind}"));
                    self.dispatcher.log_failure(&plugin, &failure).await;
                }
            }
            if event["handled"] == true || event["block"] == true {
                event["pluginId"] = plugin.into();
                break;
            }
        }
        Ok(event)
    }

    /// Whether any plugin listens for one of these kinds of event.
    pub(crate) async fn is_intercepted(
        &self,
        conversation: &str,
        kinds: &'static [&str],
    ) -> Result<bool> {
        let id = conversation.to_owned();
        let any = move |services: &Services| {
            let lists = kinds.iter().map(|kind| listening(services, &id, kind));
            Ok(!lists.collect::<Result<Vec<_>>>()?.concat().is_empty())
        };
        self.services().blocking(any).await
    }

    async fn pass_through(
        &self,
        plugin: &str,
        conversation: &str,
        kind: &str,
        event: &Value,
    ) -> Result<Value> {
        let incoming = json!({ "conversation": conversation, "event": event });
        let options = BudgetOptions {
            conversation: Some(conversation.to_owned()),
            ..BudgetOptions::awaited(self.services().limits.hook_timeout, "hook")
        };
        let entry = AuditEntry::new(plugin, AuditKind::Hook, kind).within(Some(conversation));
        let audited = self.services().audit.begin(entry);
        let job = Job::entry("extension", &incoming)?;
        let answer = self.dispatcher.dispatch(plugin, job, |_| options.clone()).await;
        audited.end(answer.as_ref().err());
        let changed = serde_json::from_str(&answer?).ok();
        let mut changed: Value = changed
            .filter(Value::is_object)
            .ok_or_else(|| error!(PluginError, "the event is no longer an object"))?;
        changed["type"] = kind.into();
        Ok(changed)
    }
}

/// The plugins that listen for a kind of event in a conversation, in the order of their installs.
fn listening(services: &Services, conversation: &str, kind: &str) -> Result<Vec<String>> {
    services.store.read(|db| {
        let mut plugins = Vec::new();
        for id in registrations::extending(db, kind)? {
            if conversations::may_hear(db, &id, conversation)? {
                plugins.push(id);
            }
        }
        Ok(plugins)
    })
}
