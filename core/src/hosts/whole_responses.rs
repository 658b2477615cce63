//! The transport that gives each response whole, as a [`StreamingTransport`].

use std::sync::Arc;

use async_trait::async_trait;

use super::{HostResult, HttpBody, HttpRequest, HttpResponse, HttpStream, StreamingTransport};

/// Sends requests through the app's own HTTP stack, and gives each response whole. A model's
/// answer then shows only once it is complete; with a [`StreamingTransport`] it shows as it comes.
#[async_trait]
pub trait HttpTransport: Send + Sync {
    /// Sends one request. It must not follow redirects, since Carpel checks each hop, and must
    /// not add the app's cookies.
    async fn send(&self, request: HttpRequest) -> HostResult<HttpResponse>;
}

pub(crate) struct WholeResponses(pub Arc<dyn HttpTransport>);

#[async_trait]
impl StreamingTransport for WholeResponses {
    async fn start(&self, request: HttpRequest) -> HostResult<Option<HttpStream>> {
        let whole = self.0.send(request).await?;
        let body = OneChunk(Some(whole.body));
        Ok(Some(HttpStream::new(whole.status, whole.headers, body)))
    }
}

struct OneChunk(Option<Vec<u8>>);

#[async_trait]
impl HttpBody for OneChunk {
    async fn chunk(&mut self) -> HostResult<Option<Vec<u8>>> {
        Ok(self.0.take())
    }
}
