//! Carries a [`CallbackContext`] out through an app's callback and back in with the calls that the
//! callback makes, so that calling a plugin which is waiting for it fails instead of hanging.
//!
//! The foreign side keeps a number, the mark, with the callback's coroutine or task.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::atomic::{AtomicI64, Ordering};

use carpel::{CallbackContext, HostResult};
use parking_lot::Mutex;

use crate::error::{HostError, Result};

const UNMARKED: i64 = 0;
static LAST_MARK: AtomicI64 = AtomicI64::new(UNMARKED);
static RUNNING: Mutex<BTreeMap<i64, CallbackContext>> = Mutex::new(BTreeMap::new());

tokio::task_local! {
    static OUTGOING: i64;
}

thread_local! {
    static INCOMING: Cell<i64> = const { Cell::new(UNMARKED) };
}

/// The mark of the callback that this thread is starting.
#[uniffi::export]
fn current_callback_mark() -> i64 {
    OUTGOING.try_get().unwrap_or(UNMARKED)
}

/// Marks the next call that this thread starts.
#[uniffi::export]
fn set_callback_mark(mark: i64) {
    INCOMING.set(mark);
}

struct Running(i64);

impl Drop for Running {
    fn drop(&mut self) {
        RUNNING.lock().remove(&self.0);
    }
}

/// Every call to an app's method goes through here.
pub(crate) async fn call_out<T>(
    callback: impl Future<Output = Result<T, HostError>>,
) -> HostResult<T> {
    let running = Running(LAST_MARK.fetch_add(1, Ordering::Relaxed) + 1);
    RUNNING.lock().insert(running.0, CallbackContext::current());
    Ok(OUTGOING.scope(running.0, callback).await?)
}

/// Every call from an app that can wait goes through here.
pub(crate) fn call_in<'a, T>(
    call: impl Future<Output = carpel::Result<T>> + Send + 'a,
) -> impl Future<Output = Result<T>> {
    // Boxed, so that the library holds this code once for each type of result, not for each method.
    marked(Box::pin(call))
}

async fn marked<T>(
    call: Pin<Box<dyn Future<Output = carpel::Result<T>> + Send + '_>>,
) -> Result<T> {
    Ok(incoming().scope(call).await?)
}

fn incoming() -> CallbackContext {
    let context = RUNNING.lock().get(&INCOMING.take()).cloned();
    context.unwrap_or_default()
}
