//! Sends one hop through the app's transport.

use std::sync::Arc;

use super::feed::{Feed, Head, Part};
use crate::hosts::{self, HttpRequest, HttpStream, StreamingTransport};

/// The feed has no head if the transport hands the request back.
pub(super) fn open(transport: Arc<dyn StreamingTransport>, hop: HttpRequest) -> Feed {
    Feed::new(|parts| {
        Box::pin(hosts::run("HTTP transport", async move {
            let Some(stream) = transport.start(hop).await? else {
                return Ok(());
            };
            let HttpStream { status, headers, mut body } = stream;
            let mut part = Part::Head(Head { status, headers });
            while parts.send(part).await.is_ok()
                && let Some(chunk) = body.chunk().await?
            {
                part = Part::Chunk(chunk);
            }
            Ok(())
        }))
    })
}
