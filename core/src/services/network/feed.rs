//! Carries one hop's response from the thread that reads it to the task that wants it.

use futures_util::future::BoxFuture;
use tokio::sync::mpsc;

use crate::error::{Result, error};

/// How far the reading thread may get ahead. A short response then never has to wait.
const QUEUED_PARTS: usize = 4;

pub(super) struct Head {
    pub status: u16,
    pub headers: Vec<(String, String)>,
}

pub(super) enum Part {
    Head(Head),
    Chunk(Vec<u8>),
}

/// One hop's response. Dropping the feed drops the reader's future, which aborts the request.
pub(super) struct Feed {
    parts: mpsc::Receiver<Part>,
    reader: Option<BoxFuture<'static, Result<()>>>,
    outcome: Result<()>,
}

impl Feed {
    /// `read` sends a head and then the chunks. Once polled, it must go on by itself.
    pub(super) fn new(
        read: impl FnOnce(mpsc::Sender<Part>) -> BoxFuture<'static, Result<()>>,
    ) -> Self {
        let (sender, parts) = mpsc::channel(QUEUED_PARTS);
        Self { parts, reader: Some(read(sender)), outcome: Ok(()) }
    }

    /// The response's head, or `None` if the reader has handed the request back.
    pub(super) async fn head(&mut self) -> Result<Option<Head>> {
        match self.next().await? {
            Some(Part::Head(head)) => Ok(Some(head)),
            Some(Part::Chunk(_)) => Err(error!(Internal, "a body came before its head")),
            None => Ok(None),
        }
    }

    /// The next chunk, never empty. What was read before a failure comes before the failure.
    pub(super) async fn chunk(&mut self) -> Result<Option<Vec<u8>>> {
        loop {
            match self.next().await? {
                Some(Part::Chunk(chunk)) if !chunk.is_empty() => return Ok(Some(chunk)),
                Some(_) => {}
                None => return Ok(None),
            }
        }
    }

    async fn next(&mut self) -> Result<Option<Part>> {
        if let Some(reader) = &mut self.reader {
            self.outcome = tokio::select! {
                biased;
                Some(part) = self.parts.recv() => return Ok(Some(part)),
                outcome = reader => outcome,
            };
            self.reader = None;
        }
        match self.parts.try_recv() {
            Ok(part) => Ok(Some(part)),
            Err(_) => self.outcome.clone().map(|()| None),
        }
    }
}
