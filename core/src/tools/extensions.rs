//! Lets plugins' extensions see and change what goes to the model and comes back.

use serde_json::Value;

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
        json::check_tree(event.as_bytes(), &self.services().limits, "the event")?;
        let given: Value = serde_json::from_str(event)
            .map_err(|cause| error!(InvalidInput, "the event is not JSON: {cause}"))?;
        let kind = json::required_text(&given, "type")?.to_owned();
        let changed = self.intercept(conversation, &kind, || given).await?;
        Ok(changed.map_or_else(|| event.to_owned(), |event| event.to_string()))
    }

    /// Passes an event through each plugin in turn. `None` if none answers. If none listens, the
    /// event is never built. A plugin that fails or runs late changes nothing.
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
        let event = written(fields(), kind);
        self.pass_through_each(plugins, conversation, kind, event).await
    }

    fn listeners(&self, conversation: &str, kind: &str) -> Blocking<Vec<String>> {
        let [id, kind] = [conversation, kind].map(str::to_owned);
        self.services().blocking(move |services| listening(services, &id, &kind))
    }

    /// The part of [`intercept`](Self::intercept) that is not generic, to keep the library small.
    /// While a plugin has the event it is held as text, which takes far less than its tree.
    async fn pass_through_each(
        &self,
        plugins: Vec<String>,
        conversation: &str,
        kind: &str,
        mut event: String,
    ) -> Result<Option<Value>> {
        let mut is_answered = false;
        for (place, plugin) in plugins.iter().enumerate() {
            let failure = match self.pass_through(plugin, conversation, kind, &event).await {
                Ok(mut changed) if changed["handled"] == true || changed["block"] == true => {
                    changed["pluginId"] = plugin.as_str().into();
                    return Ok(Some(changed));
                }
                Ok(changed) if place + 1 == plugins.len() => return Ok(Some(changed)),
                Ok(changed) => {
                    (event, is_answered) = (written(changed, kind), true);
                    continue;
                }
                Err(failure) if failure.kind() == ErrorKind::Storage => return Err(failure),
                Err(failure) => failure.during(format_args!("extension {kind}")),
            };
            self.dispatcher.log_failure(plugin, &failure).await;
        }
        Ok(is_answered.then(|| serde_json::from_str(&event).ok()).flatten())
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
        event: &str,
    ) -> Result<Value> {
        let id = Value::from(conversation);
        let argument = format!(r#"{{"conversation":{id},"event":{event}}}"#).into();
        let options = BudgetOptions {
            conversation: Some(conversation.to_owned()),
            ..BudgetOptions::awaited(self.services().limits.hook_timeout, "hook")
        };
        let entry = AuditEntry::new(plugin, AuditKind::Hook, kind).within(Some(conversation));
        let audited = self.services().audit.begin(entry);
        let job = Job::Entry { name: "extension", argument };
        let answer = self.dispatcher.dispatch(plugin, job, |_| options.clone()).await;
        audited.end(answer.as_ref().err());
        let answer = answer?;
        json::check_tree(answer.as_bytes(), &self.services().limits, "the event")?;
        let changed = serde_json::from_str(&answer).ok();
        let mut changed: Value = changed
            .filter(Value::is_object)
            .ok_or_else(|| error!(PluginError, "the event is no longer an object"))?;
        changed["type"] = kind.into();
        Ok(changed)
    }
}

fn written(mut event: Value, kind: &str) -> String {
    event["type"] = kind.into();
    event.to_string()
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
