//! What runs HanaAgent plugins. The reader of their manifest is in `package`.
//!
//! No other module names this one but `runtime`, which hands its parts to the layers below.

mod check;
mod disk;
mod events;
mod loader;
mod network;
mod pages;
mod requests;
mod resources;
mod settings;

use std::sync::Arc;

use crate::chat::Assistant;
use crate::error::{Result, error};
use crate::limits::{self, Limits};
use requests::Requests;

pub use check::Finding;
pub(crate) use check::check;
pub(crate) use pages::RoutedPage;

/// Has the engines load modules, and the bus answer plugins' requests for the assistant.
pub(crate) fn connect(assistant: &Arc<Assistant>) {
    let loader = loader::Loader(Arc::downgrade(&assistant.bus));
    assistant.toolbox.dispatcher.pool.module_loader.get_or_init(|| Box::new(loader));
    let requests = Requests { assistant: Arc::downgrade(assistant), turns: Default::default() };
    assistant.bus.system.get_or_init(|| Box::new(requests));
}

/// Refuses early what the heap could never hold, before it is built outside the heap.
fn require_fits_heap(limits: &Limits, bytes: u64, what: &str) -> Result<()> {
    if bytes <= limits.heap_bytes {
        return Ok(());
    }
    let limit = limits::size(limits.heap_bytes);
    Err(error!(LimitExceeded, "{what} would be larger than the heap limit of {limit}"))
}
