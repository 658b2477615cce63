//! The tools with which a model develops plugins.

use std::sync::Arc;

use async_trait::async_trait;

use super::{ToolSource, naming};
use crate::error::Result;
use crate::hosts::{ProgressReporter, ToolRequest};
use crate::package::Tool;
use crate::services::{Services, development};
use crate::tools::results::Outcome;

pub(super) struct SlotTools {
    services: Arc<Services>,
    tools: Vec<Tool>,
}

impl SlotTools {
    pub(super) fn open(services: Arc<Services>) -> Result<Self> {
        let tools = services.development_tools()?.tools();
        Ok(Self { services, tools })
    }
}

#[async_trait]
impl ToolSource for SlotTools {
    fn name(&self) -> &str {
        development::NAME
    }

    fn tools(&self) -> &[Tool] {
        &self.tools
    }

    async fn call(&self, request: &ToolRequest, _: ProgressReporter) -> Result<Outcome> {
        let (tool, arguments) = (&request.tool, &request.arguments_json);
        let conversation = &request.conversation_id;
        let json = self.services.run_development_tool(tool, arguments, conversation).await;
        json.map(Outcome::of_json).map_err(|failure| naming(failure, development::AUDIT_ID, tool))
    }
}
