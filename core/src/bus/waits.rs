//! Which plugin is waiting for which.
//!
//! A request waits for its handler's plugin to load. If that load is itself waiting for the caller,
//! neither would end, so such a request is answered by the handlers that are there so far.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

type Edge = Arc<(String, String)>;

#[derive(Default)]
pub(super) struct Waits(Mutex<Vec<Edge>>);

/// One plugin's wait for another, which lasts as long as the request.
pub(super) struct Wait<'a> {
    waits: &'a Waits,
    edge: Edge,
    pub closes_cycle: bool,
}

impl Waits {
    pub(super) fn begin(&self, caller: &str, handler: &str) -> Wait<'_> {
        let mut edges = self.0.lock();
        let (mut reached, mut unvisited) = (HashSet::from([handler]), vec![handler]);
        while let Some(plugin) = unvisited.pop() {
            let awaited = edges.iter().filter(|edge| edge.0 == plugin);
            unvisited.extend(awaited.map(|e| &*e.1).filter(|next| reached.insert(next)));
        }
        let closes_cycle = reached.contains(caller);
        let edge = Arc::new((caller.to_owned(), handler.to_owned()));
        edges.push(Arc::clone(&edge));
        Wait { waits: self, edge, closes_cycle }
    }
}

impl Drop for Wait<'_> {
    fn drop(&mut self) {
        self.waits.0.lock().retain(|edge| !Arc::ptr_eq(edge, &self.edge));
    }
}
