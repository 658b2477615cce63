//! A program of ES modules, whose files each contribute something.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// What the loader needs. What the code contributes is known only once it has run.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Modules {
    /// The tools' files by path, in the order of loading, as in the next four lists.
    pub tools: Vec<String>,
    pub commands: Vec<String>,
    pub routes: Vec<String>,
    pub extensions: Vec<String>,
    pub providers: Vec<String>,
    /// The class with `onload` and `onunload`.
    pub lifecycle: Option<String>,
    pub activation_events: Vec<String>,

    pub capabilities: Option<Vec<String>>,
    pub sensitive_capabilities: Option<Vec<String>>,
    /// The manifest's own rules for `ctx.network.fetch`, as written.
    pub network: Map<String, Value>,
    /// The settings of every scope, by key. `None` accepts any key.
    pub configuration: Option<Map<String, Value>>,
}
