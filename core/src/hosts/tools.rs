//! The tools that an app itself gives its assistant.

use std::sync::Arc;

use async_trait::async_trait;

use super::HostResult;
use crate::parts::MessagePart;

const LONGEST_PROGRESS: usize = 500;

/// A tool of the app's own, as the model and the user are told of it.
#[derive(Clone, Debug, Eq, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[non_exhaustive]
pub struct AppTool {
    /// The name that the model calls the tool by: up to 64 ASCII letters, digits, `_` and `-`, the
    /// first a letter or `_`.
    pub name: String,
    /// What the tool does, and when to use it.
    pub description: String,
    /// A JSON Schema of type `object`, which the tool's arguments are checked against.
    #[cfg_attr(feature = "uniffi", uniffi(default = "{}"))]
    pub parameters_json: String,
    /// The tool changes nothing, and so runs in every permission mode without a yes.
    #[cfg_attr(feature = "uniffi", uniffi(default = false))]
    pub is_read_only: bool,
}

impl AppTool {
    /// A tool that needs a yes, unless the permission mode allows all.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        parameters_json: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            parameters_json: parameters_json.into(),
            is_read_only: false,
        }
    }
}

/// A model's call to one of the app's tools. It has been checked and approved.
#[derive(Clone, Debug, Eq, PartialEq)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[non_exhaustive]
pub struct AppToolCall {
    /// The call's id, as in its approval and its events.
    pub id: String,
    /// The conversation that the call comes from.
    pub conversation_id: String,
    /// The tool's name, as the app registered it.
    pub tool: String,
    /// The call's arguments: a JSON object that suits the tool's schema.
    pub arguments_json: String,
}

/// Runs one of the app's tools.
#[async_trait]
pub trait ToolHandler: Send + Sync {
    /// Gives the result as text, JSON and media. The model reads the text of an error.
    async fn call(
        &self,
        call: AppToolCall,
        progress: ProgressReporter,
    ) -> HostResult<Vec<MessagePart>>;
}

/// How far a running call has come.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolProgress {
    /// The call's id.
    pub call_id: String,
    /// What the tool is doing, for the user. It may be empty.
    pub message: String,
    /// The share of the work that is done, from 0 to 1, if the tool knows.
    pub fraction: Option<f64>,
}

/// Hears calls' progress. It runs on the tool's thread, so it must return at once.
pub type ProgressListener = Arc<dyn Fn(ToolProgress) + Send + Sync>;

/// Tells the user how far one call has come.
#[derive(Clone)]
pub struct ProgressReporter {
    pub(crate) call_id: String,
    pub(crate) listener: Option<ProgressListener>,
}

impl ProgressReporter {
    /// Reports what the tool is doing. `fraction` runs from 0 to 1. The message is cut to 500
    /// characters.
    pub fn report(&self, message: &str, fraction: Option<f64>) {
        if let Some(listener) = &self.listener {
            let fraction = fraction.filter(|fraction| !fraction.is_nan());
            listener(ToolProgress {
                call_id: self.call_id.clone(),
                message: message.chars().take(LONGEST_PROGRESS).collect(),
                fraction: fraction.map(|fraction| fraction.clamp(0.0, 1.0)),
            });
        }
    }
}
