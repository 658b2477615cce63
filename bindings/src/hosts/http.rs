//! The app's own HTTP stack.

use std::sync::Arc;

use async_trait::async_trait;
use carpel::HostResult;

use super::App;
use crate::callback_mark::call_out;
use crate::convert::{each, milliseconds, twins, unsigned};
use crate::error::HostError;

/// One header line. A name may repeat.
#[derive(uniffi::Record)]
pub(crate) struct HttpHeader {
    name: String,
    value: String,
}

impl From<(String, String)> for HttpHeader {
    fn from((name, value): (String, String)) -> Self {
        Self { name, value }
    }
}

impl From<HttpHeader> for (String, String) {
    fn from(HttpHeader { name, value }: HttpHeader) -> Self {
        (name, value)
    }
}

twins! {
    /// One hop of a request. Its host has passed the plugin's grants.
    struct HttpRequest: carpel::HttpRequest {
        /// The plugin that sends the request or the MCP server that gets it. Absent for a request
        /// to an endpoint that the app configured.
        plugin_id: Option<String>,
        /// The HTTP method, in capitals.
        method: String,
        /// An absolute `http` or `https` URL.
        url: String,
        /// The request's headers, with lowercase names.
        headers: Vec<HttpHeader> => each,
        /// The bytes to send.
        body: Option<Vec<u8>>,
        /// How long Carpel waits for the head. It keeps this deadline itself, and those of the
        /// body, which a model may stream for longer.
        timeout_ms: i64 = timeout => milliseconds,
        /// The size above which a response's body is refused, so stop reading there.
        max_response_bytes: u64,
        /// Whether the host may resolve to a loopback or private address. If not, refuse such a
        /// host.
        allow_private_address: bool,
    }
}

/// The answer to one hop, whatever its status.
#[derive(uniffi::Record)]
pub(crate) struct HttpResponse {
    status: i32,
    #[uniffi(default = [])]
    headers: Vec<HttpHeader>,
    /// The response's body, decompressed.
    body: Vec<u8>,
}

/// Sends requests through the app's own HTTP stack, and gives each response whole.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait HttpTransport: Send + Sync {
    /// Sends one request. It must not follow redirects, since Carpel checks each hop, and must not
    /// add the app's cookies.
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, HostError>;
}

#[async_trait]
impl carpel::HttpTransport for App<dyn HttpTransport> {
    async fn send(&self, request: carpel::HttpRequest) -> HostResult<carpel::HttpResponse> {
        let HttpResponse { status, headers, body } = call_out(self.0.send(request.into())).await?;
        let status = unsigned("the status", status)?;
        Ok(carpel::HttpResponse { status, headers: each(headers), body })
    }
}

/// The head of the answer to one hop, whatever its status, with a body that is still arriving.
#[derive(uniffi::Record)]
pub(crate) struct HttpStream {
    status: i32,
    #[uniffi(default = [])]
    headers: Vec<HttpHeader>,
    body: Arc<dyn HttpBody>,
}

/// A response's body, which Carpel pulls.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait HttpBody: Send + Sync {
    /// The next decompressed bytes, as soon as there are any, or nothing at the end.
    async fn chunk(&self) -> Result<Option<Vec<u8>>, HostError>;

    /// Says that Carpel wants no more of this body: abort the request if it still runs, and free
    /// its connection. It is called once, also after the end or a failure, and maybe during
    /// `chunk`.
    fn dispose(&self) -> Result<(), HostError>;
}

/// Sends the requests that it chooses through the app's own HTTP stack, and streams their bodies.
#[uniffi::export(with_foreign)]
#[async_trait]
pub(crate) trait StreamingTransport: Send + Sync {
    /// Sends one request, and returns when the head has come. It must not follow redirects, since
    /// Carpel checks each hop, and must not add the app's cookies.
    ///
    /// Returning nothing hands the request back, unsent: to the app's `HttpTransport` if it has
    /// one, or else to the built-in client.
    async fn start(&self, request: HttpRequest) -> Result<Option<HttpStream>, HostError>;
}

#[async_trait]
impl carpel::StreamingTransport for App<dyn StreamingTransport> {
    async fn start(&self, request: carpel::HttpRequest) -> HostResult<Option<carpel::HttpStream>> {
        let stream = call_out(self.0.start(request.into())).await?;
        let Some(HttpStream { status, headers, body }) = stream else {
            return Ok(None);
        };
        let body = Box::new(DisposedOnDrop(body));
        let status = unsigned("the status", status)?;
        Ok(Some(carpel::HttpStream { status, headers: each(headers), body }))
    }
}

/// A garbage collector would end the request too late.
struct DisposedOnDrop(Arc<dyn HttpBody>);

#[async_trait]
impl carpel::HttpBody for DisposedOnDrop {
    async fn chunk(&mut self) -> HostResult<Option<Vec<u8>>> {
        call_out(self.0.chunk()).await
    }
}

impl Drop for DisposedOnDrop {
    fn drop(&mut self) {
        if let Err(cause) = self.0.dispose() {
            log::warn!("The app could not dispose of a response's body: {cause}");
        }
    }
}
