//! The interface through which an app carries Carpel's requests itself.

use std::time::Duration;

use async_trait::async_trait;

use super::HostResult;

/// One hop of a request. Its host has passed the plugin's grants.
#[derive(Clone)]
#[cfg_attr(not(feature = "uniffi"), non_exhaustive)]
pub struct HttpRequest {
    /// The plugin that sends the request or the MCP server that gets it. Absent for a request to an
    /// endpoint that the app configured.
    pub plugin_id: Option<String>,
    /// The HTTP method, in capitals.
    pub method: String,
    /// An absolute `http` or `https` URL.
    pub url: String,
    /// The request's headers, with lowercase names.
    pub headers: Vec<(String, String)>,
    /// The bytes to send.
    pub body: Option<Vec<u8>>,
    /// How long Carpel waits for the head. It keeps this deadline itself, and those of the body,
    /// which a model may stream for longer.
    pub timeout: Duration,
    /// The size above which a response's body is refused, so stop reading there.
    pub max_response_bytes: u64,
    /// Whether the host may resolve to a loopback or private address. If not, refuse such a host.
    pub allow_private_address: bool,
}

/// The answer to one hop, whatever its status.
#[derive(Clone, Debug, Eq, PartialEq)]
#[cfg_attr(not(feature = "uniffi"), non_exhaustive)]
pub struct HttpResponse {
    /// The status code.
    pub status: u16,
    /// The response's headers. A name may be in any case, and may repeat.
    pub headers: Vec<(String, String)>,
    /// The body, decompressed.
    pub body: Vec<u8>,
}

impl HttpResponse {
    /// A response, whose body must already be decompressed.
    pub fn new(status: u16, headers: Vec<(String, String)>, body: Vec<u8>) -> Self {
        Self { status, headers, body }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        let found = self.headers.iter().find(|h| h.0.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }
}

/// The head of the answer to one hop, whatever its status, with a body that is still arriving.
#[cfg_attr(not(feature = "uniffi"), non_exhaustive)]
pub struct HttpStream {
    /// The status code.
    pub status: u16,
    /// The response's headers. A name may be in any case, and may repeat.
    pub headers: Vec<(String, String)>,
    /// The body, decompressed.
    pub body: Box<dyn HttpBody>,
}

impl HttpStream {
    /// A streamed response, whose body must give decompressed bytes.
    pub fn new(status: u16, headers: Vec<(String, String)>, body: impl HttpBody + 'static) -> Self {
        Self { status, headers, body: Box::new(body) }
    }
}

/// A response's body, which Carpel pulls. Dropping it must abort the request.
#[async_trait]
pub trait HttpBody: Send {
    /// The next bytes, as soon as there are any, or `None` at the end.
    async fn chunk(&mut self) -> HostResult<Option<Vec<u8>>>;
}

/// Sends the requests that it chooses through the app's own HTTP stack, and streams their bodies.
#[async_trait]
pub trait StreamingTransport: Send + Sync {
    /// Sends one request, and returns when the head has come. It must not follow redirects, since
    /// Carpel checks each hop, and must not add the app's cookies.
    ///
    /// `None` hands the request back, unsent: to the app's
    /// [`HttpTransport`](super::HttpTransport) if it has one, or else to the built-in client.
    async fn start(&self, request: HttpRequest) -> HostResult<Option<HttpStream>>;
}
