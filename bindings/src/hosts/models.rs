//! The app's models.

use async_trait::async_trait;
use carpel::HostResult;

use super::App;
use crate::callback_mark::call_out;
use crate::convert::{Convert, records};
use crate::error::HostError;

/// Where a model is served.
#[derive(Clone, uniffi::Record)]
#[uniffi::export(Display)]
pub(crate) struct ModelEndpoint {
    /// The name that the provider knows the model by.
    model_id: String,
    /// The root of the provider's API, such as `https://api.example.com/v1`.
    base_url: String,
    /// A plugin sees this only with the `model-key` grant.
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
    fn from(model: ModelEndpoint) -> Self {
        Self::new(model.model_id, model.base_url, model.api_key)
    }
}

/// Turns the reference saved in a `model` setting into an endpoint, when the plugin wakes.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait ModelResolver: Send + Sync {
    /// Gives nothing if the app no longer has that model.
    async fn resolve(&self, reference: String) -> Result<Option<ModelEndpoint>, HostError>;
}

#[async_trait]
impl carpel::ModelResolver for App<dyn ModelResolver> {
    async fn resolve(&self, reference: String) -> HostResult<Option<carpel::ModelEndpoint>> {
        Ok(call_out(self.0.resolve(reference)).await?.map(Into::into))
    }
}

records! {
    /// A plugin's question for the app's model.
    struct AiRequest: carpel::AiRequest {
        /// The plugin that asks. It is empty for a conversation's turn.
        plugin_id: String,
        prompt: String,
        /// JSON or plain text, as the plugin gave it. May be empty.
        context: String,
    }
}

/// The simplest way to an app's model: a text in, and a whole text out. To stream, and to have small
/// models call tools well, implement `AssistantModel`.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait ChatModel: Send + Sync {
    /// One turn, with no tools.
    async fn complete(&self, request: AiRequest) -> Result<String, HostError>;
}

#[async_trait]
impl carpel::ChatModel for App<dyn ChatModel> {
    async fn complete(&self, request: carpel::AiRequest) -> HostResult<String> {
        call_out(self.0.complete(request.convert())).await
    }
}

/// Turns texts into vectors. While it fails or is slow, recall goes by words and nothing is lost.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait Embedder: Send + Sync {
    /// When this name changes, every memory is embedded again. Answer without loading the model.
    async fn model_id(&self) -> Result<String, HostError>;
    /// One vector for each text, in order. They need not be normalised. `isQuery` is for
    /// models that mark a search differently from a stored text.
    async fn embed(&self, texts: Vec<String>, is_query: bool) -> Result<Vec<Vec<f32>>, HostError>;
}

#[async_trait]
impl carpel::Embedder for App<dyn Embedder> {
    async fn model_id(&self) -> HostResult<String> {
        call_out(self.0.model_id()).await
    }

    async fn embed(&self, texts: Vec<String>, is_query: bool) -> HostResult<Vec<Vec<f32>>> {
        call_out(self.0.embed(texts, is_query)).await
    }
}
