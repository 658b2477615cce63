//! The tools with which a model develops plugins.

use std::sync::Arc;

use async_trait::async_trait;

use super::{ToolSource, naming};
use crate::error::Result;
use crate::hosts::{ProgressReporter, ToolRequest};
use crate::package::Tool;
use crate::services::{Services, development};
use crate::tools::results::ToolOutcome;

pub(super) struct SlotTools {
    services: Arc<Services>,
    tools: Vec<Tool>,
}

impl SlotTools {
    pub(super) fn open(services: Arc<Services>) -> Result<Self> {
        Ok(Self { tools: services.development.get()?.tools(), services })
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

    async fn call(&self, request: &ToolRequest, _: ProgressReporter) -> Result<ToolOutcome> {
        let (tool, arguments) = (&request.tool, &request.arguments_json);
        let conversation = &request.conversation_id;
        let tools = self.services.development.get()?;
        let audited =
            self.services.audit.begin_call(development::AUDIT_ID, tool, Some(conversation));
        let json = tools.run(tool, arguments, conversation).await;
        audited.end(json.as_ref().err());
        json.map(ToolOutcome::of_json)
            .map_err(|failure| naming(failure, development::AUDIT_ID, tool))
    }
}
