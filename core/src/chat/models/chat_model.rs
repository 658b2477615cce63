//! [`ChatModel`], which takes one prompt and gives one text, as a model like any other.

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;

use super::{Failure, Model};
use crate::chat::paragraphs;
use crate::error::Result;
use crate::hosts::{
    self, AiRequest, ChatModel, ModelInfo, ModelMessage, ModelOutput, ModelRequest, ModelRole,
};

pub(super) struct Adapter(pub Arc<dyn ChatModel>);

#[async_trait]
impl Model for Adapter {
    async fn describe(&self) -> Result<ModelInfo> {
        Ok(ModelInfo::default())
    }

    async fn generate(
        &self,
        request: &ModelRequest,
        _: Option<&Value>,
        output: ModelOutput,
    ) -> Result<(), Failure> {
        let (instructions, said): (Vec<_>, Vec<_>) =
            request.messages.iter().partition(|message| message.role == ModelRole::System);
        let question = AiRequest {
            plugin_id: request.plugin_id.clone().unwrap_or_default(),
            prompt: match said[..] {
                [only] => only.text(),
                _ => paragraphs(said.into_iter().map(transcript_entry)),
            },
            context: paragraphs(instructions.into_iter().map(ModelMessage::text)),
        };
        output.text(&complete(Arc::clone(&self.0), question).await?);
        Ok(())
    }
}

/// A message's later lines are indented, so that none can pass for another speaker's.
fn transcript_entry(message: &ModelMessage) -> String {
    let speaker = match message.role {
        ModelRole::Assistant => "Assistant",
        _ => "User",
    };
    format!("{speaker}: {}", message.text().replace('\n', "\n  "))
}

pub(in crate::chat) async fn complete(
    model: Arc<dyn ChatModel>,
    question: AiRequest,
) -> Result<String> {
    hosts::run("chat model", async move { model.complete(question).await }).await
}
