//! `ctx.resources`: what a plugin may do in the folders that the app shares. It blocks on the disk.

mod changes;
mod reading;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::disk::{Facts, errno, os_error};
use super::folders::{Change, Resource};
use super::{Access, Budget};
use crate::error::{Result, error};

/// The files and folders that one listing, search or copy goes through.
const MOST_ENTRIES: usize = 50_000;

#[derive(Deserialize)]
#[serde(tag = "method", rename_all = "camelCase")]
pub(crate) enum Task {
    Mounts,
    Stat {
        at: Resource,
    },
    Read {
        at: Resource,
    },
    List {
        at: Resource,
    },
    Search {
        at: Resource,
        search: reading::Search,
    },
    Materialize {
        at: Resource,
    },
    Write {
        at: Resource,
    },
    /// Without a version, it expects no file.
    WriteExpectedVersion {
        at: Resource,
        version: Option<Version>,
    },
    Edit {
        at: Resource,
        edits: Vec<changes::Edit>,
    },
    Mkdir {
        at: Resource,
    },
    Delete {
        at: Resource,
    },
    Trash {
        at: Resource,
    },
    Copy {
        at: Resource,
        to: Resource,
    },
    Move {
        at: Resource,
        to: Resource,
    },
}

#[derive(Clone, Copy, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Version {
    mtime_ms: f64,
    size: u64,
}

impl Version {
    fn of(path: &Path) -> Option<Self> {
        let facts = Facts::from(fs::metadata(path).ok()?);
        Some(Self { mtime_ms: facts.modified_ms, size: facts.size })
    }

    /// In whole microseconds, which survive the way through JSON.
    fn exact(self) -> (i64, u64) {
        ((self.mtime_ms * 1000.0).round() as i64, self.size)
    }
}

pub(crate) struct Done {
    pub answer: Value,
    pub content: Option<Vec<u8>>,
    pub change: Option<Change>,
}

impl From<Value> for Done {
    fn from(answer: Value) -> Self {
        Self { answer, content: None, change: None }
    }
}

impl Task {
    fn capability(&self) -> &'static str {
        match self {
            Self::Mounts | Self::Stat { .. } | Self::Read { .. } | Self::List { .. } => {
                "resource.read"
            }
            Self::Search { .. } => "resource.search",
            Self::Materialize { .. } => "resource.materialize",
            _ => WRITE,
        }
    }
}

const WRITE: &str = "resource.write";

impl Access {
    /// `content` is what the two kinds of write write.
    pub(crate) fn use_resource(&self, task: Task, content: &[u8], budget: &Budget) -> Result<Done> {
        self.require_capability(task.capability(), budget)?;
        let folders = &self.services.folders;
        let is_change = task.capability() == WRITE;
        let _alone = is_change.then(|| folders.turns.write());
        let _shared = (!is_change).then(|| folders.turns.read());
        budget.remaining()?;
        match task {
            Task::Mounts => {
                let item = |name| json!({ "name": name, "isDirectory": true });
                Ok(json!({ "items": Value::from_iter(folders.names().into_iter().map(item)) })
                    .into())
            }
            Task::Stat { at } => Ok(described(&at, &self.reach(&at)?).into()),
            Task::Read { at } => self.read_resource(&at),
            Task::List { at } => self.list_resource(&at),
            Task::Search { at, search } => self.search_resource(&at, &search, budget),
            Task::Materialize { at } => self.materialize(&at, budget),
            Task::Write { at } => self.write_resource(at, content),
            Task::WriteExpectedVersion { at, version } => self.write_if_at(at, version, content),
            Task::Edit { at, edits } => self.edit_resource(at, &edits, budget),
            Task::Mkdir { at } => self.make_resource_folder(at),
            Task::Delete { at } => self.delete_resource(at),
            Task::Trash { at } => self.trash_resource(at),
            Task::Copy { at, to } => self.copy_resource(&at, to, budget),
            Task::Move { at, to } => self.move_resource(at, to),
        }
    }

    /// The real path, which has no link in it and need not exist.
    fn reach(&self, resource: &Resource) -> Result<PathBuf> {
        let mut path = self.services.folders.get(&resource.folder)?.path;
        for name in &resource.names {
            path.push(name);
            if path.is_symlink() {
                return Err(error!(InvalidInput, "EACCES: links are not followed"));
            }
        }
        Ok(path)
    }
}

/// What every answer about one resource holds.
fn described(resource: &Resource, path: &Path) -> Value {
    let version = Version::of(path);
    json!({
        "resource": resource,
        "resourceKey": resource.to_string(),
        "exists": version.is_some(),
        "isDirectory": path.is_dir(),
        "version": version,
    })
}

/// Opening a pipe or a device could block for ever.
fn open(path: &Path) -> Result<(fs::File, u64)> {
    match fs::metadata(path).map_err(os_error)? {
        about if about.is_dir() => Err(errno(ErrorKind::IsADirectory)),
        about if about.is_file() => Ok((fs::File::open(path).map_err(os_error)?, about.len())),
        _ => Err(errno(ErrorKind::PermissionDenied)),
    }
}

fn too_many() -> crate::Error {
    error!(LimitExceeded, "the folder holds more than {MOST_ENTRIES} files and folders")
}
