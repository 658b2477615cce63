//! The part of a backup that belongs to no plugin: skills, MCP servers and conversations.

use std::io::{Seek, Write};

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::read::{BackupReader, invalid};
use super::write::Writer;
use crate::chat::history::SavedMessage;
use crate::error::Result;
use crate::json::{self, Allowance};
use crate::mcp::ServerAddress;
use crate::package::SkillPackage;
use crate::registry::{availability, require_installed};
use crate::services::conversations::{self, SavedConversation};
use crate::skills::{self, SkillLayer};
use crate::store::{Store, message_in_parts};

const CONVERSATIONS_FILE: &str = "conversations.jsonl";
const MOST_CONVERSATIONS_BYTES: u64 = 1 << 30;
/// For the conversations without their messages, since an app lists them all at once.
const MOST_RECORDS_BYTES: u64 = 96 << 20;
/// In a message of format 1, each of whose calls becomes a much larger part.
const MOST_CALLS: usize = 10_000;

#[derive(Deserialize, Serialize)]
pub(super) struct SavedSkill {
    pub name: String,
    pub layer: SkillLayer,
}

#[derive(Deserialize, Serialize)]
pub(super) struct SavedServer {
    pub name: String,
    pub conversation: Option<String>,
    #[serde(flatten)]
    pub address: ServerAddress,
}

/// A conversation's line comes before those of its messages.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
enum BackupLine {
    Conversation {
        #[serde(flatten)]
        saved: SavedConversation,
        plugins: Vec<String>,
        skills: Vec<skills::Attachment>,
    },
    Message(SavedMessage),
}

fn skill_entry(place: usize) -> String {
    format!("skills/{place}.zip")
}

impl<W: Write + Seek> Writer<W> {
    /// Adds each skill as a ZIP of its own, which can also be added alone.
    pub(super) fn add_skills(&mut self, store: &Store, db: &Connection) -> Result<Vec<SavedSkill>> {
        let mut saved = Vec::new();
        for layer in [SkillLayer::Global, SkillLayer::Pool] {
            for (name, _) in layer.skills(db)? {
                self.add_zip(store, &skill_entry(saved.len()), &mut |zip| {
                    let paths = layer.paths(db, &name)?;
                    paths.iter().try_for_each(|path| zip.file(path, &layer.file(db, &name, path)?))
                })?;
                saved.push(SavedSkill { name, layer });
            }
        }
        Ok(saved)
    }

    pub(super) fn add_conversations(&mut self, db: &Connection) -> Result<()> {
        self.start(CONVERSATIONS_FILE)?;
        for saved in SavedConversation::all(db)? {
            let id = saved.id.clone();
            let (plugins, skills) =
                (availability::attached(db, &id)?, skills::attachments(db, &id)?);
            self.line(&BackupLine::Conversation { saved, plugins, skills })?;
            SavedMessage::each(db, &id, |message| self.line(&BackupLine::Message(message)))?;
        }
        Ok(())
    }
}

impl BackupReader {
    pub(super) fn skill(
        &mut self,
        store: &Store,
        place: usize,
        saved: &SavedSkill,
    ) -> Result<SkillPackage> {
        let name = skill_entry(place);
        let (bytes, limits) = self.inner_zip(store, &name)?;
        let package = SkillPackage::from_zip(bytes, &saved.name, &limits)?;
        if package.skills.iter().any(|skill| skill.name != saved.name) {
            return Err(invalid(name, "it holds another skill"));
        }
        Ok(package)
    }

    /// Checks the conversations, and gives their number.
    pub(super) fn check_conversations(&mut self) -> Result<u64> {
        let (mut count, mut allowance) = (0, Allowance::of(MOST_RECORDS_BYTES));
        self.each_conversation_line(|line| {
            let BackupLine::Conversation { saved, .. } = line else {
                return Ok(());
            };
            count += 1;
            let facts = serde_json::to_string(&saved.facts).unwrap_or_default();
            allowance.spend(
                saved.id.len() as u64 + json::weight(&facts),
                "the backup's list of conversations",
            )
        })?;
        Ok(count)
    }

    /// Restores the conversations that have no messages here yet, and gives their ids.
    pub(super) fn restore_conversations(&mut self, db: &Connection) -> Result<Vec<String>> {
        let (mut restored, mut is_wanted) = (Vec::new(), false);
        self.each_conversation_line(|line| match line {
            BackupLine::Conversation { saved, plugins, skills } => {
                is_wanted = !SavedMessage::are_any(db, &saved.id)?;
                if is_wanted {
                    saved.restore(db)?;
                    for plugin in plugins.iter().filter(|id| require_installed(db, id).is_ok()) {
                        availability::attach(db, plugin, &saved.id)?;
                    }
                    skills.iter().try_for_each(|skill| skills::restore(db, &saved.id, skill))?;
                    restored.push(saved.id);
                }
                Ok(())
            }
            BackupLine::Message(saved) => {
                restored.last().filter(|_| is_wanted).map_or(Ok(()), |id| saved.restore(db, id))
            }
        })?;
        Ok(restored)
    }

    fn each_conversation_line(
        &mut self,
        mut visit: impl FnMut(BackupLine) -> Result<()>,
    ) -> Result<()> {
        if !self.has(CONVERSATIONS_FILE) {
            return Ok(());
        }
        // Base64 and the escapes in JSON within JSON make a message up to twice as long.
        let longest = self.limits.value_bytes.saturating_mul(3);
        let has_parts = self.format > 1;
        self.each_line(CONVERSATIONS_FILE, longest, MOST_CONVERSATIONS_BYTES, &mut |text| {
            Allowance::of(longest)
                .spend(json::weight(&text), "a line of the backup's conversations")?;
            let mut line =
                serde_json::from_str(&text).map_err(|cause| invalid(CONVERSATIONS_FILE, cause))?;
            drop(text);
            if !has_parts && let BackupLine::Message(SavedMessage { message, .. }) = &mut line {
                if message["tool_calls"].get(MOST_CALLS).is_some() {
                    let why = format!("a message has more than {MOST_CALLS} calls");
                    return Err(invalid(CONVERSATIONS_FILE, why));
                }
                *message = message_in_parts(message);
            }
            let is_sound = match &line {
                BackupLine::Conversation { saved, .. } => {
                    conversations::check_id(&saved.id).is_ok()
                }
                BackupLine::Message(saved) => saved.is_sound(),
            };
            if !is_sound {
                return Err(invalid(CONVERSATIONS_FILE, "a line is malformed"));
            }
            visit(line)
        })
    }
}
