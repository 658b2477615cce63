//! The requests that a page's scripts make to its routes. requests.js is the other side.

use std::collections::HashMap;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use tokio::sync::{Mutex, watch};
use url::Url;

use super::RoutedPage;
use super::routes::{BodyChunk, RouteBody, RouteRequest, RouteResponse};
use crate::error::{Error, ErrorKind, Result, error};
use crate::web::WebSession;
use crate::web::bridge::BridgeMessage;

const MOST_OPEN: usize = 256;

/// By the page's own numbers. Taking one out ends it.
pub(super) type Exchanges = HashMap<u64, RouteExchange>;

pub(super) struct RouteExchange {
    rest: Arc<Mutex<Option<RouteBody>>>,
    /// Dropping it wakes whatever waits for this exchange.
    life: watch::Sender<()>,
}

fn ended() -> Error {
    error!(Cancelled, "the request has ended")
}

impl RoutedPage {
    /// Runs one step, which gives its reply and whether the exchange is over.
    async fn step(
        &self,
        id: u64,
        work: impl AsyncFnOnce(&mut Option<RouteBody>) -> Result<(Value, bool)>,
    ) -> Result<Value> {
        let parts = |it: &RouteExchange| (Arc::clone(&it.rest), it.life.subscribe());
        let (rest, mut life) = self.exchanges.lock().get(&id).map(parts).ok_or_else(ended)?;
        let result = tokio::select! {
            biased;
            _ = life.changed() => return Err(ended()),
            result = async { work(&mut *rest.lock().await).await } => result,
        };
        if !matches!(result, Ok((_, false))) {
            self.exchanges.lock().remove(&id);
        }
        result.map(|(reply, _)| reply)
    }
}

impl WebSession {
    pub(super) async fn answer_frame(
        self: &Arc<Self>,
        frame: &RoutedPage,
        message: &BridgeMessage,
    ) -> Result<Value> {
        match message.method.as_str() {
            "parentMessage" => Ok(self.receive(frame, message.text(0)).await),
            "routeBegin" => self.begin(frame, message).await,
            "routeRead" => {
                let read = frame.step(message.number(0, 0)?, async |rest| {
                    let piece = rest.as_mut().ok_or_else(ended)?.read().await?;
                    Ok((json!(piece), piece.is_last))
                });
                read.await
            }
            "routeEnd" => {
                let id = message.number(0, 0)?;
                frame.exchanges.lock().remove(&id);
                Ok(Value::Null)
            }
            _ => Err(error!(NotAvailable, "the Bridge has no such method")),
        }
    }

    /// Takes the exchange's number, the method, the URL, the headers as JSON and the body as Base64.
    async fn begin(self: &Arc<Self>, frame: &RoutedPage, message: &BridgeMessage) -> Result<Value> {
        let headers = serde_json::from_str(message.text(3))
            .map_err(|cause| error!(InvalidInput, "the headers are malformed: {cause}"))?;
        let plugin = self.blocking(Self::installed).await?;
        let url = Url::parse(message.text(2)).ok();
        let request = url
            .filter(|url| self.is_own(url))
            .and_then(|url| frame.request(plugin.manifest(), message.text(1), &url, headers));
        let mut request =
            request.ok_or_else(|| error!(InvalidInput, "that is none of this plugin's routes"))?;
        request.body = message.text(4).to_owned();
        let id = message.number(0, 0)?;
        {
            let mut open = frame.exchanges.lock();
            if open.len() == MOST_OPEN {
                return Err(error!(
                    LimitExceeded,
                    "the page is at the limit of {MOST_OPEN} unfinished requests"
                ));
            }
            let (rest, life) = (Arc::default(), watch::Sender::new(()));
            open.insert(id, RouteExchange { rest, life });
        }
        let begun = frame.step(id, async |kept| {
            let response;
            (response, *kept) = self.route(request).await;
            Ok((json!(response), response.piece.is_last))
        });
        begun.await
    }

    /// A failure is a response too. Its cause is in the plugin's log.
    pub(super) async fn route(&self, request: RouteRequest) -> (RouteResponse, Option<RouteBody>) {
        let failure = match self.assistant.toolbox.dispatcher.route(&self.plugin, request).await {
            Ok((response, rest)) => return (response, Some(rest)),
            Err(failure) => failure,
        };
        let (status, error) = match failure.kind() {
            ErrorKind::Denied => (403, failure.reason()),
            ErrorKind::Invalid => (413, failure.reason()),
            ErrorKind::PluginFailed => (500, "Plugin internal error"),
            _ => (503, failure.reason()),
        };
        let body = json!({ "error": error, "plugin": self.plugin }).to_string();
        let response = RouteResponse {
            status,
            headers: vec![("content-type".into(), "application/json".into())],
            piece: BodyChunk { body: STANDARD.encode(body), is_last: true },
        };
        (response, None)
    }
}
