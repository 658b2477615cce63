//! JSON-RPC with one server: the handshake, the session, and each request.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};
use tokio::sync::Mutex;

use super::ServerAddress;
use super::answer::{ResponseReader, RpcOutcome};
use crate::error::{Result, error};
use crate::hosts::ProgressReporter;
use crate::json_text::JsonText;
use crate::services::network::{Client, Remote, Request, Response};
use crate::services::{Redactor, Services};
use crate::{executor, limits};

/// The versions that begin with `initialize`, newest first.
const WITH_HANDSHAKE: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
/// This version has no sessions, and each request says who sends it.
const STATELESS: &str = "2026-07-28";
const LONGEST_REASON: usize = 8192;
/// Masking can multiply a text's size, so it gets only somewhat more than will be shown.
const LONGEST_MASKED: usize = 256 * 1024;
const INSTRUCTION_CHARACTERS: usize = 10_000;

pub(super) struct Link {
    pub revision: i64,
    address: ServerAddress,
    client: Client,
    pub redactor: Redactor,
    last_id: AtomicU64,
    session: Mutex<Option<Arc<Session>>>,
    large_read: Mutex<()>,
}

#[derive(Default)]
struct Session {
    id: Option<String>,
    /// The protocol's version. `None` until the server has chosen one.
    version: Option<&'static str>,
    instructions: Option<String>,
}

/// A link, as one piece of work uses it.
#[derive(Clone)]
pub(super) struct Exchange {
    pub remote: Remote,
    pub link: Arc<Link>,
    pub progress: Option<ProgressReporter>,
}

/// Tells the server when nobody waits for a request any more.
struct Outstanding<'a>(Option<(&'a Exchange, &'a Arc<Session>, u64)>);

impl Drop for Outstanding<'_> {
    fn drop(&mut self) {
        // Without a session, closing the connection tells the server.
        let open = self.0.filter(|(_, session, _)| session.id.is_some());
        if let (Some((exchange, session, id)), Ok(handle)) = (open, executor::handle()) {
            let (mut exchange, session) = (exchange.clone(), Arc::clone(session));
            // The conversation may be on its way out.
            exchange.remote.conversation = None;
            handle.spawn(async move {
                let params = json!({ "requestId": id });
                let sent = exchange.notify(&session, "notifications/cancelled", params);
                _ = exchange.with_timeout("tool", sent).await;
            });
        }
    }
}

impl Link {
    pub(super) fn new(services: &Services, address: ServerAddress, revision: i64) -> Arc<Self> {
        Arc::new(Self {
            revision,
            redactor: Redactor::new(address.secrets()),
            address,
            client: Client::new(&services.network, &services.hosts),
            last_id: AtomicU64::new(0),
            session: Mutex::new(None),
            large_read: Mutex::new(()),
        })
    }
}

impl Exchange {
    /// Holds work to the time limit, and masks the keys that a server repeats in its complaints.
    pub(super) async fn with_timeout<T>(
        &self,
        limit_name: &str,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let result = executor::within(self.remote.timeout, work).await?.ok_or_else(|| {
            let time = limits::seconds(self.remote.timeout);
            error!(Timeout, "timed out at the {limit_name} limit of {time}")
        })?;
        result.map_err(|mut failure| {
            failure.reason.truncate(failure.reason.floor_char_boundary(LONGEST_MASKED));
            let masked = self.link.redactor.apply(&failure.reason);
            failure.reason = masked.chars().take(LONGEST_REASON).collect();
            failure
        })
    }

    /// Gives the result's JSON.
    ///
    /// A request is repeated only if the server refused its session, and so has not acted on it.
    pub(super) async fn request(
        &self,
        method: &str,
        mut params: Value,
        routing: &[(String, String)],
    ) -> Result<String> {
        let session = self.session(None).await?;
        let answer = match self.ask(&session, method, &mut params, routing).await? {
            // The protocol says 404, and many servers say 400.
            RpcOutcome::Refused(400 | 404, _) if session.id.is_some() => {
                let session = self.session(Some(&session)).await?;
                self.ask(&session, method, &mut params, routing).await?
            }
            answer => answer,
        };
        answer.into_result(method)
    }

    pub(super) async fn instructions(&self) -> Result<Option<String>> {
        Ok(self.session(None).await?.instructions.clone())
    }

    pub(super) async fn end_session(self) {
        let session = self.link.session.lock().await.take();
        if let Some(session) = session.filter(|session| session.id.is_some()) {
            let sent = self.send("DELETE", &session, Vec::new(), None);
            _ = self.with_timeout("fetch", sent).await;
        }
    }

    /// Calls that find the same session expired share one new one.
    async fn session(&self, expired: Option<&Arc<Session>>) -> Result<Arc<Session>> {
        let mut current = self.link.session.lock().await;
        current.take_if(|current| expired.is_some_and(|expired| Arc::ptr_eq(current, expired)));
        if let Some(session) = &*current {
            return Ok(Arc::clone(session));
        }
        Ok(Arc::clone(current.insert(Arc::new(self.shake_hands().await?))))
    }

    async fn shake_hands(&self) -> Result<Session> {
        let params = json!({
            "protocolVersion": WITH_HANDSHAKE[0], "capabilities": {}, "clientInfo": client_info(),
        });
        let (id, mut session) = (self.next_id(), Session::default());
        let message =
            json!({ "jsonrpc": "2.0", "id": id, "method": "initialize", "params": params });
        let response = self.send("POST", &session, Vec::new(), Some(message.to_string())).await?;
        session.id = response.header("mcp-session-id").map(str::to_owned);
        let result = match self.await_answer(&session, id, response).await? {
            RpcOutcome::Result(result) => result,
            refusal @ (RpcOutcome::Error(..) | RpcOutcome::Refused(400 | 404, _)) => {
                return self.discover().await.map_err(|_| refusal.into_error("initialize"));
            }
            refusal => return Err(refusal.into_error("initialize")),
        };
        let result = JsonText::of(&result);
        let chosen = result.get("protocolVersion");
        let (name, chosen) = (chosen.text(), chosen.as_json());
        session.version = WITH_HANDSHAKE.into_iter().find(|known| name.as_deref() == Some(known));
        if session.version.is_none() {
            return Err(error!(ServerFailed, "it speaks the unknown MCP version {chosen}"));
        }
        session.instructions = instructions_in(result);
        self.notify(&session, "notifications/initialized", json!({})).await?;
        Ok(session)
    }

    /// Opens a stateless session, for a server that no longer shakes hands.
    async fn discover(&self) -> Result<Session> {
        let stateless = |instructions| Session { id: None, version: Some(STATELESS), instructions };
        let (method, trial) = ("server/discover", Arc::new(stateless(None)));
        let found = self.ask(&trial, method, &mut json!({}), &[]).await?.into_result(method)?;
        Ok(stateless(instructions_in(JsonText::of(&found))))
    }

    async fn ask(
        &self,
        session: &Arc<Session>,
        method: &str,
        params: &mut Value,
        routing: &[(String, String)],
    ) -> Result<RpcOutcome> {
        let mut headers = Vec::new();
        if session.version == Some(STATELESS) {
            params["_meta"] = json!({
                "io.modelcontextprotocol/protocolVersion": STATELESS,
                "io.modelcontextprotocol/clientInfo": client_info(),
                "io.modelcontextprotocol/clientCapabilities": {},
            });
            headers.push(("mcp-method".to_owned(), method.to_owned()));
            headers.extend_from_slice(routing);
        }
        let id = self.next_id();
        if self.progress.is_some() {
            params["_meta"]["progressToken"] = id.into();
        }
        let message =
            format!(r#"{{"jsonrpc":"2.0","id":{id},"method":"{method}","params":{params}}}"#);
        let mut outstanding = Outstanding(Some((self, session, id)));
        let answer = async {
            let response = self.send("POST", session, headers, Some(message)).await?;
            self.await_answer(session, id, response).await
        };
        let answer = answer.await;
        outstanding.0.take();
        answer
    }

    /// A server may end its stream early, and have the client come back for the rest.
    async fn await_answer(
        &self,
        session: &Session,
        id: u64,
        mut response: Response,
    ) -> Result<RpcOutcome> {
        let on_progress = |params: JsonText<'_>| self.report_progress(params);
        let mut reader = ResponseReader::new(id, &on_progress, &self.remote.services.limits);
        loop {
            match reader.read(response, &self.link.large_read).await? {
                // The server has taken the request, so this refusal is no reason to repeat it.
                Some(refusal @ RpcOutcome::Refused(..)) if reader.last_event().is_some() => {
                    return Err(refusal.into_error("resuming the stream"));
                }
                Some(answer) => return Ok(answer),
                None => {}
            }
            let last = reader.last_event();
            let last = last.ok_or_else(|| error!(ServerFailed, "its response holds no answer"))?;
            executor::sleep(reader.pause()).await?;
            let headers = vec![("last-event-id".to_owned(), last)];
            response = self.send("GET", session, headers, None).await?;
        }
    }

    fn report_progress(&self, params: JsonText<'_>) {
        if let Some(progress) = &self.progress {
            let [message, done, total] = params.pick(["message", "progress", "total"]);
            let mut message = message.text().unwrap_or_default();
            message.truncate(message.floor_char_boundary(LONGEST_MASKED));
            let share = done.number::<f64>().zip(total.number::<f64>());
            let fraction = share.map(|(done, total)| done / total);
            progress.report(&self.link.redactor.apply(&message), fraction);
        }
    }

    /// Servers differ in the status that they give a notification, and nothing depends on it.
    async fn notify(&self, session: &Session, method: &str, params: Value) -> Result<()> {
        let message = json!({ "jsonrpc": "2.0", "method": method, "params": params });
        let response = self.send("POST", session, Vec::new(), Some(message.to_string())).await?;
        response.bytes().await.map(drop)
    }

    async fn send(
        &self,
        method: &str,
        session: &Session,
        mut headers: Vec<(String, String)>,
        message: Option<String>,
    ) -> Result<Response> {
        let ours = [
            ("accept", Some("application/json, text/event-stream")),
            ("content-type", message.as_ref().map(|_| "application/json")),
            ("mcp-session-id", session.id.as_deref()),
            ("mcp-protocol-version", session.version),
        ];
        let ServerAddress { url, headers: theirs } = &self.link.address;
        let is_ours = |name: &str| ours.iter().any(|(our, _)| our.eq_ignore_ascii_case(name));
        headers.extend(theirs.iter().filter(|(name, _)| !is_ours(name)).cloned());
        headers.extend(ours.iter().filter_map(|(n, value)| Some(((*n).into(), (*value)?.into()))));
        let body = message.map(String::into_bytes);
        let request = Request::new(method, url.trim(), headers, body)?;
        Box::pin(self.remote.send(&self.link.client, request)).await
    }

    fn next_id(&self) -> u64 {
        self.link.last_id.fetch_add(1, Ordering::Relaxed) + 1
    }
}

fn instructions_in(result: JsonText<'_>) -> Option<String> {
    let text = result.get("instructions").text().filter(|text| !text.trim().is_empty())?;
    Some(text.chars().take(INSTRUCTION_CHARACTERS).collect())
}

fn client_info() -> Value {
    json!({ "name": "carpel", "version": env!("CARGO_PKG_VERSION") })
}
