//! The interfaces that an app implements.

mod approval;
mod assistant_model;
pub(crate) mod device;
mod http;
mod models;
mod music;
mod pdf;
mod secrets;

use std::sync::Arc;

pub(crate) use approval::{GrantApprover, PermissionMode, ToolApprover};
pub(crate) use assistant_model::{AssistantModel, TokenCounter};
pub(crate) use http::{HttpHeader, HttpTransport, StreamingTransport};
pub(crate) use models::{ChatModel, Embedder, ModelEndpoint, ModelResolver};
pub(crate) use music::MusicPlayer;
pub(crate) use pdf::PdfReader;
pub(crate) use secrets::SecretStore;

/// An app's implementation of one of these interfaces, as the core's interface of the same name.
pub(crate) struct App<T: ?Sized>(pub Arc<T>);

impl<T: ?Sized> App<T> {
    pub(crate) fn shared(host: Arc<T>) -> Arc<Self> {
        Arc::new(Self(host))
    }
}
