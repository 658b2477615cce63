//! `--app-tools FILE`, which stands in for an app's own tools.

use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use carpel::{
    AppTool, AppToolCall, Carpel, HostResult, Limits, MessagePart, ProgressReporter, ToolHandler,
    async_trait,
};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::failure::{Failure, Result};
use crate::program;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Declared {
    name: String,
    description: String,
    #[serde(default)]
    parameters: Map<String, Value>,
    #[serde(default)]
    read_only: bool,
    result: Option<Value>,
    #[serde(default)]
    command: Vec<String>,
    /// Set if the command prints a picture, a sound or another file.
    media_type: Option<String>,
}

pub(crate) fn add(carpel: &Carpel, file: &Path) -> Result<()> {
    let text = std::fs::read_to_string(file).map_err(|cause| Failure::in_file(file, cause))?;
    let tools: Vec<Declared> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|cause| Failure::in_file(file, cause))?;
    for declared in tools {
        let name = &declared.name;
        let handler: Arc<dyn ToolHandler> = match (declared.result, &declared.command[..]) {
            (Some(result), []) => Arc::new(FixedResult(result)),
            (None, [program, arguments @ ..]) => Arc::new(ToolProgram {
                program: program.clone(),
                arguments: arguments.to_vec(),
                media_type: declared.media_type,
            }),
            _ => {
                let why = format!("{name} needs either a result or a command");
                return Err(Failure::in_file(file, why));
            }
        };
        let parameters = Value::Object(declared.parameters).to_string();
        let mut tool = AppTool::new(name, declared.description, parameters);
        tool.is_read_only = declared.read_only;
        let added = carpel.add_tool(tool, handler);
        added.map_err(|cause| Failure::in_file(file, cause.reason()))?;
    }
    Ok(())
}

struct FixedResult(Value);

#[async_trait]
impl ToolHandler for FixedResult {
    async fn call(&self, _: AppToolCall, _: ProgressReporter) -> HostResult<Vec<MessagePart>> {
        Ok(vec![match &self.0 {
            Value::String(text) => MessagePart::text(text),
            value => MessagePart::Json { json: value.to_string() },
        }])
    }
}

struct ToolProgram {
    program: String,
    arguments: Vec<String>,
    media_type: Option<String>,
}

#[async_trait]
impl ToolHandler for ToolProgram {
    async fn call(
        &self,
        call: AppToolCall,
        progress: ProgressReporter,
    ) -> HostResult<Vec<MessagePart>> {
        // The model's arguments go only to standard input, where they cannot pass for options.
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env("CARPEL_CALL_ID", call.id);
        let (mut output, most_bytes) = (Vec::new(), Limits::default().value_bytes);
        let collect = |bytes: &[u8]| {
            output.extend_from_slice(bytes);
            output.len() as u64 <= most_bytes
        };
        let report = |line: &str| progress.report(line, None);
        program::run(command, call.arguments_json, collect, report).await?;
        if let Some(media_type) = &self.media_type {
            return Ok(vec![MessagePart::media(media_type, output)]);
        }
        let text = String::from_utf8_lossy(&output).trim_end().to_owned();
        Ok(vec![match serde_json::from_str::<IgnoredAny>(&text) {
            Ok(_) => MessagePart::Json { json: text },
            Err(_) => MessagePart::Text { text },
        }])
    }
}
