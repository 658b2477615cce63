//! The tool with which a model reads skills.

use std::sync::Arc;

use async_trait::async_trait;

use super::reading;
use crate::error::Result;
use crate::hosts::{ProgressReporter, ToolRequest};
use crate::package::Tool;
use crate::services::Services;
use crate::tools::results::ToolOutcome;
use crate::tools::sources::{ToolSource, naming};

pub(crate) struct SkillTools {
    services: Arc<Services>,
    tools: [Tool; 1],
}

impl SkillTools {
    pub(crate) fn open(services: Arc<Services>) -> Self {
        let tools = [super::tool()];
        Self { services, tools }
    }
}

#[async_trait]
impl ToolSource for SkillTools {
    fn name(&self) -> &str {
        ""
    }

    fn tools(&self) -> &[Tool] {
        &self.tools
    }

    async fn call(&self, request: &ToolRequest, _: ProgressReporter) -> Result<ToolOutcome> {
        let conversation = request.conversation_id.clone();
        let arguments = request.arguments_json.clone();
        let read =
            move |services: &Services| reading::run_tool(services, &conversation, &arguments);
        let json = self.services.blocking(read).await;
        json.map(ToolOutcome::of_json).map_err(|failure| naming(failure, "", &request.tool))
    }
}
