//! A plugin's own question for the app's model.

use super::context::{Context, Entry};
use super::models::chat_model;
use super::requester::{Requester, Step};
use super::{Assistant, ChatOptions};
use crate::error::{Code, Result, error};
use crate::hosts::{AiRequest, ModelMessage, ModelRequest, ModelRole};
use crate::registry::grants::AI_CHAT;
use crate::sandbox::disabled;
use crate::services::Services;
use crate::services::audit::{AuditEntry, AuditKind};
use crate::{executor, json, limits};

impl Assistant {
    pub(crate) async fn call_ai(
        &self,
        plugin: &str,
        prompt: &str,
        context: &str,
    ) -> Result<String> {
        let services = self.services();
        self.require_permission(plugin, AI_CHAT).await?;
        if prompt.trim().is_empty() {
            return Err(error!(InvalidInput, "the prompt is blank"));
        }
        json::check_size(prompt.len() + context.len(), &services.limits, "the prompt")?;
        if let Some(model) = services.hosts.chat_model.clone() {
            let request = AiRequest {
                plugin_id: plugin.to_owned(),
                prompt: prompt.to_owned(),
                context: context.to_owned(),
            };
            let answer = chat_model::complete(model, request);
            let limit = services.limits.model_timeout;
            return executor::within(limit, answer).await?.ok_or_else(|| {
                let limit = limits::seconds(limit);
                error!(ModelFailed, "the model did not answer within {limit}")
            })?;
        }
        let request = ModelRequest {
            messages: vec![ModelMessage::of_text(ModelRole::User, prompt)],
            plugin_id: Some(plugin.to_owned()),
            ..ModelRequest::default()
        };
        let instructions = Some(context.trim()).filter(|context| *context != "{}");
        let options = ChatOptions::default();
        self.ask_once(instructions.unwrap_or_default(), request, &options).await
    }

    /// One request with no tools, outside any conversation.
    pub(super) async fn ask_once(
        &self,
        instructions: &str,
        mut request: ModelRequest,
        options: &ChatOptions,
    ) -> Result<String> {
        let mut messages = std::mem::take(&mut request.messages);
        // Two messages in a row are one question here, and not a turn that failed.
        messages.dedup_by(|next, last| {
            let is_run = next.role == last.role;
            last.parts.extend(next.parts.extract_if(.., |_| is_run));
            is_run
        });
        let messages = messages.into_iter();
        let mut context = Context {
            system_prompt: instructions.to_owned(),
            current: messages.map(|message| Entry::new(0, message)).collect(),
            ..Context::default()
        };
        let model = self.models.choose(self.services(), options)?;
        let mut requester = Requester::new(self, model, request, &drop);
        let reply = Box::pin(requester.ask(&mut context, Step::CallOrAnswer)).await?;
        Ok(reply.text())
    }

    /// For a grant that only a manifest can ask for.
    pub(crate) async fn require_permission(&self, plugin: &str, name: &'static str) -> Result<()> {
        let id = plugin.to_owned();
        let is_granted = move |Services { registry, .. }: &Services| {
            if !registry.get(&id)?.enabled {
                return Err(disabled());
            }
            registry.is_granted(&id, name)
        };
        if self.services().blocking(is_granted).await? {
            return Ok(());
        }
        let denial = AuditEntry::new(plugin, AuditKind::Denial, name);
        self.services().audit(denial.ended(Some(Code::NotGranted)));
        Err(error!(NotGranted, "this needs the permission {name}"))
    }
}
