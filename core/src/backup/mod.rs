//! Backups: a ZIP that docs/backup.md describes, with its export and its restore.

mod assistant;
mod export;
mod read;
mod restore;
mod write;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::tools::settings::Decision;
use assistant::SavedServer;

pub use export::ExportOptions;
pub use restore::{Backup, BackupPlugin, BackupPreview, RestoreOptions, Restored};

const FORMAT: u32 = 2;
const CONTENTS_FILE: &str = "backup.json";
const MEMORIES_FILE: &str = "memories.jsonl";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct BackupContents {
    format: u32,
    pub created_at_ms: i64,
    pub plugins: Vec<SavedPlugin>,
    #[serde(default)]
    pub skills: Vec<assistant::SavedSkill>,
    #[serde(default)]
    pub servers: Vec<SavedServer>,
    #[serde(default)]
    pub tool_settings: Vec<Decision>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SavedPlugin {
    pub id: String,
    pub enabled: bool,
    pub built_in: bool,
    #[serde(default)]
    pub pooled: bool,
    #[serde(default)]
    pub cold: bool,
    pub tool_timeout_ms: Option<u64>,
    pub settings: Map<String, Value>,
    pub secrets: Map<String, Value>,
    /// Paths in its data folder.
    pub files: Vec<String>,
}

/// A line of a memories file. Its owner is given by the file.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct SavedMemory {
    content: String,
    kind: String,
    role: Option<String>,
    created_at_ms: i64,
}

/// The names of the entries of the plugin at one place in the list. Ids would clash when unzipped
/// on a disk that ignores case.
#[derive(Clone, Copy)]
struct PluginEntries(usize);

impl PluginEntries {
    fn entry(self, name: &str) -> String {
        format!("plugins/{}/{name}", self.0)
    }

    fn package(self) -> String {
        self.entry("package.zip")
    }

    fn data(self) -> String {
        self.entry("data.jsonl")
    }

    fn memories(self) -> String {
        self.entry(MEMORIES_FILE)
    }

    fn file(self, path: &str) -> String {
        self.entry(&format!("files/{path}"))
    }
}
