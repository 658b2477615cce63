//! The tools with which a model develops plugins. The runtime supplies them, if the app asks.

use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;

use crate::error::{Result, error};
use crate::package::Tool;

/// Whose the tools are in the audit log and to the approver. No plugin can have this id.
pub(crate) const AUDIT_ID: &str = "@development";
pub(crate) const NAME: &str = "Plugin development";

#[async_trait]
pub(crate) trait DevelopmentTools: Send + Sync {
    fn tools(&self) -> Vec<Tool>;

    async fn run(&self, tool: &str, arguments: &str, conversation: &str) -> Result<String>;
}

/// Holds the development tools, and is empty while they are turned off.
#[derive(Default)]
pub(crate) struct DevelopmentSwitch(pub Mutex<Option<Arc<dyn DevelopmentTools>>>);

impl DevelopmentSwitch {
    pub(crate) fn get(&self) -> Result<Arc<dyn DevelopmentTools>> {
        let tools = self.0.lock().clone();
        tools.ok_or_else(|| error!(Disabled, "the development tools are turned off"))
    }
}
