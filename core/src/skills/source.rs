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
        Self { services, tools: [super::tool()] }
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
        let (id, arguments) = (request.conversation_id.clone(), request.arguments_json.clone());
        let json = self.services.blocking(move |it| reading::run_tool(it, &id, &arguments)).await;
        json.map(ToolOutcome::of_json).map_err(|failure| naming(failure, "", &request.tool))
    }
}
