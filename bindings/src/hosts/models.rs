//! The app's models.

use async_trait::async_trait;
use carpel::{AiRequest, HostResult};

use super::{App, interfaces};
use crate::callback_mark::call_out;
use crate::error::HostError;

/// Where a model is served.
#[derive(uniffi::Record)]
#[uniffi::export(Display)]
pub(crate) struct ModelEndpoint {
    /// The name that the provider knows the model by.
    model_id: String,
    /// The root of the provider's API, such as `https://api.example.com/v1`.
    base_url: String,
    /// The provider's key. A plugin sees it only with the `model-key` grant.
    #[uniffi(default = "")]
    api_key: String,
}

/// The generated description would put the key into an app's logs.
impl std::fmt::Display for ModelEndpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} at {}", self.model_id, self.base_url)
    }
}

impl From<ModelEndpoint> for carpel::ModelEndpoint {
    fn from(ModelEndpoint { model_id, base_url, api_key }: ModelEndpoint) -> Self {
        Self { model_id, base_url, api_key }
    }
}

/// Turns the reference saved in a `model` setting into an endpoint, when the plugin wakes.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait ModelResolver: Send + Sync {
    /// Gives the model's endpoint, or nothing if the app no longer has that model.
    async fn resolve(&self, reference: String) -> Result<Option<ModelEndpoint>, HostError>;
}

#[async_trait]
impl carpel::ModelResolver for App<dyn ModelResolver> {
    async fn resolve(&self, reference: String) -> HostResult<Option<carpel::ModelEndpoint>> {
        Ok(call_out(self.0.resolve(reference)).await?.map(Into::into))
    }
}

interfaces! {
    /// The simplest way to an app's model: a text in, and a whole text out. To stream, and to have
    /// small models call tools well, implement `AssistantModel`.
    trait ChatModel {
        /// Answers one prompt, with no tools.
        async fn complete(&self, request: AiRequest) -> Result<String, HostError>;
    }

    /// Turns texts into vectors. While it fails or is slow, recall goes by words and nothing is
    /// lost.
    trait Embedder {
        /// The embedding model's name. When it changes, every memory is embedded again. Answer
        /// without loading the model.
        async fn model_id(&self) -> Result<String, HostError>;
        /// One vector for each text, in order. They need not be normalised. `isQuery` is for models
        /// that mark a search differently from a stored text.
        async fn embed(
            &self,
            texts: Vec<String>,
            is_query: bool,
        ) -> Result<Vec<Vec<f32>>, HostError>;
    }
}
