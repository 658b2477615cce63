//! Carpel, with a case's tools registered as an app's own.

use std::sync::Arc;

use carpel::{
    AppTool, AppToolCall, Carpel, ChatOptions, ErrorKind, HostResult, MessagePart, ModelEndpoint,
    ModelOptions, Options, PermissionMode, ProgressReporter, ToolHandler, TurnEvent, async_trait,
};
use serde_json::json;
use tempfile::TempDir;

use super::bfcl::{Call, Tool};
use super::{MOST_PROSE_CHARS, MOST_REPLY_TOKENS, Reply};
use crate::Result;

const CONTEXT_TOKENS: u32 = 4096;

/// Never answers, so that no second request begins before the turn is cancelled.
struct Waiting;

#[async_trait]
impl ToolHandler for Waiting {
    async fn call(&self, _: AppToolCall, _: ProgressReporter) -> HostResult<Vec<MessagePart>> {
        std::future::pending().await
    }
}

pub(super) async fn open(folder: &TempDir, tools: impl Iterator<Item = &Tool>) -> Result<Carpel> {
    let mut options = Options::default();
    options.permission_mode = PermissionMode::Allow;
    let carpel = Carpel::open(folder.path(), options).await?;
    for tool in tools {
        let tool = AppTool::new(&tool.name, &tool.description, tool.parameters.to_string());
        carpel.add_tool(tool, Arc::new(Waiting))?;
    }
    Ok(carpel)
}

pub(super) async fn reply(
    server: &str,
    tools: impl Iterator<Item = &Tool>,
    question: &str,
) -> Result<Reply> {
    let folder = TempDir::new()?;
    let carpel = open(&folder, tools).await?;
    carpel.set_chat_endpoint(Some(ModelEndpoint::new("", format!("{server}/v1"), "")));
    let mut reply = first_reply(&carpel, question, MOST_REPLY_TOKENS).await?;
    if reply.prompt_tokens == 0 {
        reply.prompt_tokens = first_reply(&carpel, question, 1).await?.prompt_tokens;
    }
    carpel.close().await?;
    match reply.prompt_tokens {
        0 => Err(format!("the server reported no usage: {:?}", reply.failure).into()),
        _ => Ok(reply),
    }
}

/// A reply that was cut, or that failed, has no count of its prompt.
async fn first_reply(carpel: &Carpel, question: &str, most_tokens: u32) -> Result<Reply> {
    let mut model = ModelOptions::default();
    model.context_tokens = Some(CONTEXT_TOKENS);
    // Unlike `max_output_tokens`, the server's own field leaves the budget and the prompt as they are.
    model.body_json = Some(json!({ "n_predict": most_tokens }).to_string());
    let mut options = ChatOptions::default();
    options.model_options = Some(model);
    options.temperature = Some(0.0);
    let chat = carpel.conversation(format!("up-to-{most_tokens}"));
    let turn = chat.stream(question, Vec::new(), &options);
    let mut reply = Reply::default();
    loop {
        match turn.next().await {
            Ok(Some(TurnEvent::CallStarted(call))) => {
                // The calls of one reply start together, so the others are still to be read.
                turn.cancel();
                reply.calls.push(Call {
                    name: call.name,
                    arguments: serde_json::from_str(&call.arguments_json).unwrap_or_default(),
                });
            }
            // The model declined with an empty list, and this is its second reply.
            Ok(Some(TurnEvent::Text(_) | TurnEvent::Usage(_))) if reply.prompt_tokens > 0 => {
                reply.text += "(declined)";
                return Ok(reply);
            }
            Ok(Some(TurnEvent::Usage(usage))) => reply.prompt_tokens = usage.input_tokens.into(),
            Ok(Some(TurnEvent::Text(text))) => {
                reply.text += &text;
                if reply.text.chars().count() >= MOST_PROSE_CHARS {
                    return Ok(reply);
                }
            }
            Ok(Some(_)) => {}
            Ok(None) => return Ok(reply),
            Err(failure) if failure.kind() == ErrorKind::Cancelled => return Ok(reply),
            Err(failure) => {
                reply.failure = Some(failure.to_string());
                return Ok(reply);
            }
        }
    }
}
