//! A model that the app runs.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::{Failure, Model, timed_out};
use crate::error::Result;
use crate::executor;
use crate::hosts::{self, AssistantModel, ModelInfo, ModelOutput, ModelRequest};

pub(super) struct AppModel {
    pub model: Arc<dyn AssistantModel>,
    pub timeout: Duration,
}

#[async_trait]
impl Model for AppModel {
    async fn describe(&self) -> Result<ModelInfo> {
        let model = Arc::clone(&self.model);
        let info = hosts::run("model", async move { model.describe().await });
        executor::within(self.timeout, info).await?.ok_or_else(|| timed_out(self.timeout))?
    }

    async fn generate(
        &self,
        request: &ModelRequest,
        _: Option<&Value>,
        output: ModelOutput,
    ) -> Result<(), Failure> {
        let (model, request) = (Arc::clone(&self.model), request.clone());
        Ok(hosts::run("model", async move { model.generate(request, output).await }).await?)
    }
}
