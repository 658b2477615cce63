//! The part of a backup that belongs to no plugin: skills, MCP servers and conversations.

use std::io::{Seek, Write};

use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::read::{BackupReader, ESCAPING, invalid};
use super::write::Writer;
use crate::chat::history::SavedMessage;
use crate::error::Result;
use crate::mcp::ServerAddress;
use crate::package::SkillPackage;
use crate::registry::{availability, require_installed};
use crate::services::conversations::{self, SavedConversation};
use crate::skills::{self, SkillLayer};
use crate::store::message_in_parts;

const CONVERSATIONS_FILE: &str = "conversations.jsonl";
const MOST_CONVERSATIONS_BYTES: u64 = 1 << 30;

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
    pub(super) fn add_skills(&mut self, db: &Connection) -> Result<Vec<SavedSkill>> {
        let mut saved = Vec::new();
        for layer in [SkillLayer::Global, SkillLayer::Pool] {
            for (name, _) in layer.skills(db)? {
                let mut zip = Writer::in_memory();
                for path in layer.paths(db, &name)? {
                    zip.file(&path, &layer.file(db, &name, &path)?)?;
                }
                self.file(&skill_entry(saved.len()), zip.finish()?.get_ref())?;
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
    pub(super) fn skill(&mut self, place: usize, saved: &SavedSkill) -> Result<SkillPackage> {
        let name = skill_entry(place);
        let (bytes, limits) = self.inner_zip(&name)?;
        let package = SkillPackage::from_bytes(bytes, &saved.name, &limits)?;
        if package.skills.iter().any(|skill| skill.name != saved.name) {
            return Err(invalid(name, "it holds another skill"));
        }
        Ok(package)
    }

    /// Checks the conversations, and gives their number.
    pub(super) fn check_conversations(&mut self) -> Result<u64> {
        let mut count = 0;
        self.each_conversation_line(|line| {
            count += u64::from(matches!(line, BackupLine::Conversation { .. }));
            Ok(())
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
        let longest = self.limits.value_bytes.saturating_mul(ESCAPING);
        let has_parts = self.format > 1;
        self.each_line(CONVERSATIONS_FILE, longest, MOST_CONVERSATIONS_BYTES, &mut |text| {
            let mut line =
                serde_json::from_str(text).map_err(|cause| invalid(CONVERSATIONS_FILE, cause))?;
            if !has_parts && let BackupLine::Message(SavedMessage { message, .. }) = &mut line {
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
