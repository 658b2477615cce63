//! Work that a plugin has started off its thread, and whose end settles a promise.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::worker::{CallId, Worker};
use crate::error::{Result, error};
use crate::services::Budget;
use crate::{executor, limits};

const MOST_STARTED: usize = 256;
/// As many requests block at once as in a browser, which bounds their threads and waiting outputs.
const MOST_BLOCKING: usize = 6;
/// The heap's size, in the shares that the waiting outputs of [`Lane::Free`] take of it.
const OUTPUT_SHARES: u64 = 4096;

pub(crate) type OperationId = u64;

pub(crate) struct Output {
    pub json: String,
    pub bytes: Option<Vec<u8>>,
}

pub(super) struct FinishedOperation {
    pub id: OperationId,
    pub result: Result<Output>,
    _permit: Option<OwnedSemaphorePermit>,
}

pub(crate) struct Operation {
    pub id: OperationId,
    /// The bytes that the operation holds outside the plugin's heap.
    pub bytes: u64,
    pub lane: Lane,
}

/// How many operations of a kind run at once, each until the plugin has taken its output.
#[derive(Clone, Copy)]
pub(crate) enum Lane {
    /// Any number, since they may wait for each other.
    Free,
    /// A few, since each takes a thread or gives a large output.
    Blocking,
    /// One, since it may read as much as the heap holds.
    Alone,
}

struct Started {
    owner: Option<CallId>,
    bytes: u64,
    budget: Arc<Budget>,
}

impl Drop for Started {
    fn drop(&mut self) {
        self.budget.end(error!(Cancelled, "the operation was aborted"));
    }
}

pub(crate) struct Operations {
    started: HashMap<OperationId, Started>,
    /// The permits of each lane, in their order.
    permits: [Arc<Semaphore>; 3],
}

impl Operations {
    pub(super) fn new() -> Self {
        let permits =
            [OUTPUT_SHARES as usize, MOST_BLOCKING, 1].map(|it| Semaphore::new(it).into());
        Self { started: HashMap::new(), permits }
    }

    /// An operation belongs to the call whose turn is running, and goes on if that returns first.
    pub(crate) fn start<F>(
        &mut self,
        worker: &Arc<Worker>,
        (owner, turn): (Option<CallId>, &Budget),
        operation: Operation,
        work: impl FnOnce(Arc<Budget>) -> F,
    ) -> Result<()>
    where
        F: Future<Output = Result<Output>> + Send + 'static,
    {
        let limits = worker.spec.access.limits();
        let (id, bytes) = (operation.id, operation.bytes);
        let held: u64 = self.started.values().map(|started| started.bytes).sum();
        let is_full = self.started.len() >= MOST_STARTED || held + bytes > limits.heap_bytes;
        if is_full || self.started.contains_key(&id) {
            let size = limits::size(limits.heap_bytes);
            return Err(error!(
                LimitExceeded,
                "the plugin is at the limit of {MOST_STARTED} unfinished requests, or of {size} in them"
            ));
        }
        let budget = turn.offshoot(limits.max_tool_timeout.max(limits.tool_timeout));
        let work = work(Arc::clone(&budget));
        let (lane, heap_bytes) = (operation.lane, limits.heap_bytes);
        let permits = Arc::clone(&self.permits[lane as usize]);
        let (worker, running) = (Arc::clone(worker), Arc::clone(&budget));
        executor::handle()?.spawn(async move {
            let mut permit = None;
            let work = async {
                if !matches!(lane, Lane::Free) {
                    permit = permits.acquire_owned().await.ok();
                    return work.await;
                }
                let output = work.await?;
                let shares = output.json.len() as u64 * OUTPUT_SHARES / heap_bytes.max(1);
                permit = permits.try_acquire_many_owned(shares.min(OUTPUT_SHARES) as u32).ok();
                permit.as_ref().map(|_| output).ok_or_else(|| {
                    let size = limits::size(heap_bytes);
                    error!(LimitExceeded, "the plugin is at the limit of {size} of unread answers")
                })
            };
            let result = tokio::select! {
                biased;
                reason = running.over() => Err(reason),
                result = work => result,
            };
            worker.complete(FinishedOperation { id, result, _permit: permit });
        });
        self.started.insert(id, Started { owner, bytes, budget });
        Ok(())
    }

    /// Stops an operation if it still runs. Gives its owner, unless it had been taken already.
    pub(crate) fn take(&mut self, id: OperationId) -> Option<Option<CallId>> {
        self.started.remove(&id).map(|started| started.owner)
    }

    pub(super) fn take_owned_by(&mut self, call: CallId) -> Vec<OperationId> {
        let owned = self.started.extract_if(|_, one| one.owner == Some(call));
        owned.map(|(id, _)| id).collect()
    }
}
