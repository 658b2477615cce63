//! The one way out to the network: each hop is admitted, sent and followed here.

use std::sync::Arc;

use parking_lot::Mutex;
use ureq::Agent;

use super::agent::Setup;
use super::deadline::NetworkDeadline;
use super::feed::{Feed, Head};
use super::{Request, Response, built_in, transport};
use crate::address;
use crate::error::{Error, Result, error};
use crate::hosts::{Hosts, HttpRequest, StreamingTransport, WholeResponses};
use crate::package::host_pattern::host_of;
use crate::services::audit::Audited;

const MOST_REDIRECTS: usize = 20;

/// Refuses a hop, or lets it go and may begin its audit entry.
pub(super) type Admit<'a> = dyn Fn(&Request) -> Result<Option<Audited<'a>>> + Sync + 'a;

/// The rules that one request is sent under.
pub(super) struct Policy<'a> {
    /// The plugin or MCP server, for the app's transport.
    pub principal: Option<&'a str>,
    pub admit: &'a Admit<'a>,
    pub follows_redirects: bool,
    pub deadline: NetworkDeadline,
    /// The largest body, counted after decoding.
    pub response_bytes: u64,
    /// The audit entry of the hop under way. The sender ends the last, once it has read the body.
    pub contact: Option<Audited<'a>>,
}

impl Policy<'_> {
    pub(super) fn end_contact(&mut self, failure: Option<&Error>) {
        if let Some(contact) = self.contact.take() {
            contact.end(failure);
        }
    }
}

/// One user's connections. Nobody shares them, since aborting a request ends its whole agent.
pub(crate) struct Client {
    setup: Setup,
    /// The app's transports. Each is offered a hop in turn, before the built-in client.
    transports: Vec<Arc<dyn StreamingTransport>>,
    idle_agent: Arc<Mutex<Option<Agent>>>,
}

impl Client {
    pub(crate) fn new(setup: &Setup, hosts: &Hosts) -> Self {
        let mut transports = Vec::from_iter(hosts.streaming_transport.clone());
        if let Some(transport) = hosts.transport.clone() {
            transports.push(Arc::new(WholeResponses(transport)));
        }
        Self { setup: setup.clone(), transports, idle_agent: Arc::default() }
    }

    /// Lets names lead to private addresses, for endpoints that the app itself has configured.
    pub(super) fn trusting_names(mut self) -> Self {
        self.setup.trusts_names = true;
        self
    }

    /// Gives the last hop's response as soon as its head has come, whatever its status. Dropping
    /// the future or the response aborts the request.
    pub(super) async fn send(
        &self,
        mut request: Request,
        policy: &mut Policy<'_>,
    ) -> Result<Response> {
        for _ in 0..=MOST_REDIRECTS {
            policy.contact = (policy.admit)(&request)?;
            let host = host_of(&request.url).unwrap_or_default();
            let hop = HttpRequest {
                plugin_id: policy.principal.map(str::to_owned),
                method: request.method.clone(),
                url: request.url.to_string(),
                headers: request.headers.clone(),
                body: request.body.clone(),
                timeout: policy.deadline.remaining(),
                max_response_bytes: policy.response_bytes,
                allow_private_address: self.setup.trusts_names || address::is_private_host(&host),
            };
            let (head, feed) = policy.deadline.bound(&host, self.open(hop)).await?;
            let deadline = policy.deadline.clone();
            let mut response = Response::new(&request, head, feed, deadline, policy.response_bytes);
            let Some(location) = response.redirect().filter(|_| policy.follows_redirects) else {
                return Ok(response);
            };
            // A connection is used again only once its body has been read.
            while response.chunk().await?.is_some() {}
            policy.end_contact(None);
            request.follow(response.status, &location)?;
        }
        Err(error!(NetworkError, "the request was redirected more than {MOST_REDIRECTS} times"))
    }

    async fn open(&self, hop: HttpRequest) -> Result<(Head, Feed)> {
        for transport in &self.transports {
            let mut feed = transport::open(Arc::clone(transport), hop.clone());
            if let Some(head) = feed.head().await? {
                return Ok((head, feed));
            }
        }
        let idle = self.idle_agent.lock().take();
        let mut feed = built_in::open(self.setup.agent(idle), &self.idle_agent, hop)?;
        let head =
            feed.head().await?.ok_or_else(|| error!(Internal, "the response's head was lost"))?;
        Ok((head, feed))
    }
}
