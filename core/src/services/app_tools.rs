//! The tools that the app has registered.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::hosts::ToolHandler;
use crate::package::Tool;

/// Whose the app's tools are in the audit log and to the approver. No plugin can have this id.
pub const APP_TOOLS_ID: &str = "@app";

type Registered = (Tool, Arc<dyn ToolHandler>);

/// The tools by name, so that a list does not depend on the order of registering. A handler drops
/// only after the lock, since that can run the app's code.
#[derive(Default)]
pub(crate) struct AppTools(Mutex<BTreeMap<String, Registered>>);

impl AppTools {
    pub(crate) fn insert(&self, tool: Tool, handler: Arc<dyn ToolHandler>) {
        let _replaced = self.0.lock().insert(tool.name.clone(), (tool, handler));
    }

    pub(crate) fn remove(&self, name: &str) -> bool {
        let removed = self.0.lock().remove(name);
        removed.is_some()
    }

    pub(crate) fn tools(&self) -> Vec<Tool> {
        self.0.lock().values().map(|(tool, _)| tool.clone()).collect()
    }

    pub(crate) fn get(&self, name: &str) -> Option<Registered> {
        self.0.lock().get(name).cloned()
    }

    /// Handlers often hold the runtime, which could otherwise never be freed.
    pub(crate) fn close(&self) {
        let _handlers = std::mem::take(&mut *self.0.lock());
    }
}
