//! Asks the user at the terminal whether a model's call may run.

use carpel::{
    APP_TOOLS_ID, Carpel, HostResult, ToolApprover, ToolPolicy, ToolRequest, ToolSetting,
    async_trait,
};
use tokio::sync::Mutex;

use crate::output::one_line;
use crate::terminal;

/// Holds the runtime that stores an "always". It stays locked during a question, so that calls which
/// wait their turn go by that answer.
#[derive(Default)]
pub(crate) struct ToolPrompt(Mutex<Option<Carpel>>);

impl ToolPrompt {
    pub(crate) async fn serve(&self, carpel: &Carpel) {
        *self.0.lock().await = Some(carpel.clone());
    }
}

#[async_trait]
impl ToolApprover for ToolPrompt {
    async fn approve(&self, request: ToolRequest) -> HostResult<bool> {
        let served = self.0.lock().await;
        let carpel = served.as_ref().ok_or("the store is not open yet")?;
        let (owner, tool) = (&request.plugin_id, &request.tool);
        let allow = Some(ToolPolicy::Allow);
        let conversation = carpel.conversation(&request.conversation_id);
        let settings = conversation.tool_settings().await?;
        let is_this = |it: &&ToolSetting| it.plugin_id == *owner && it.tool == *tool;
        if settings.iter().filter(is_this).any(|it| it.policy == allow) {
            return Ok(true);
        }
        match terminal::answer_to(&question(&request)).await.as_deref() {
            Some("a" | "always") => carpel.set_tool_policy(owner, tool, allow).await?,
            Some("y" | "yes") => {}
            _ => return Ok(false),
        }
        Ok(true)
    }
}

fn question(request: &ToolRequest) -> String {
    let owner = match request.plugin_id.as_str() {
        APP_TOOLS_ID => "this app",
        id => id,
    };
    let effect = request.side_effect.as_deref();
    let effect = effect.map(|text| format!(" The plugin says: {}.", one_line(text)));
    format!(
        "Let the model call {} of {owner} with {}?{} Type \"always\" to allow this tool for good.",
        one_line(&request.tool),
        request.arguments_json.replace('\n', " "),
        effect.unwrap_or_default()
    )
}
