//! A model that the app runs.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use serde_json::Value;

use super::{Failure, Model};
use crate::error::{Result, error};
use crate::hosts::{self, AssistantModel, ModelInfo, ModelOutput, ModelRequest};
use crate::{executor, limits};

pub(super) struct AppModel {
    pub model: Arc<dyn AssistantModel>,
    pub timeout: Duration,
}

#[async_trait]
impl Model for AppModel {
    async fn describe(&self) -> Result<ModelInfo> {
        let model = Arc::clone(&self.model);
        let info = hosts::run("model", async move { model.describe().await });
        executor::within(self.timeout, info).await?.ok_or_else(|| {
            let limit = limits::seconds(self.timeout);
            error!(ModelFailed, "the model did not answer within {limit}")
        })?
    }

    async fn generate(
        &self,
        request: &ModelRequest,
        _: Option<&Value>,
        output: ModelOutput,
    ) -> Result<(), Failure> {
        let (model, request) = (Arc::clone(&self.model), request.clone());
        let generate = async move { model.generate(request, output).await };
        Ok(hosts::run("model", generate).await?)
    }
}
