//! The part of a backup that belongs to no plugin: skills, MCP servers and conversations.

use std::io::{Seek, Write};

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Reader;
use super::read::{ESCAPING, ZIP_MARGIN, invalid};
use super::write::Writer;
use crate::error::Result;
use crate::mcp::Address;
use crate::package::{SLOT_SUFFIX, SkillPackage};
use crate::parts::MessagePart;
use crate::skills::SkillLayer;
use crate::store::{Json, Queries, message_in_parts};
use crate::tools::check_conversation_id;

const CONVERSATIONS_FILE: &str = "conversations.jsonl";
const MOST_CONVERSATIONS_BYTES: u64 = 1 << 30;
const ROLES: [&str; 5] = ["user", "assistant", "tool", "command", "card"];
const AUDIENCES: [&str; 4] = ["both", "user", "model", "waiting"];

#[derive(Deserialize, Serialize)]
pub(crate) struct SavedSkill {
    pub name: String,
    pub layer: SkillLayer,
}

#[derive(Deserialize, Serialize)]
pub(crate) struct SavedServer {
    pub name: String,
    pub conversation: Option<String>,
    #[serde(flatten)]
    pub address: Address,
}

/// A conversation's line comes before those of its messages.
#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase")]
enum Line {
    Conversation {
        id: String,
        is_private: bool,
        permission_mode: Option<String>,
        plugins: Vec<String>,
        /// Each with its name, description and body.
        skills: Vec<(String, String, String)>,
        owner: Option<String>,
        is_hidden: bool,
        facts: Map<String, Value>,
    },
    Message {
        time_ms: i64,
        audience: String,
        message: Value,
    },
}

fn skill_entry(place: usize) -> String {
    format!("skills/{place}.zip")
}

impl<W: Write + Seek> Writer<W> {
    /// Each as a ZIP of its own, which can also be added alone.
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

    /// A development slot is not backed up, so neither is what only it can see.
    pub(super) fn add_conversations(&mut self, db: &Connection) -> Result<()> {
        self.start(CONVERSATIONS_FILE)?;
        let sql = "SELECT id, private, permission_mode, owner, hidden, facts FROM conversations
                   WHERE NOT (hidden AND ifnull(owner, '') GLOB '*' || ?)";
        let all: Vec<(String, _, _, _, _, _)> =
            db.rows(sql, [SLOT_SUFFIX], |row| row.try_into())?;
        for (id, is_private, permission_mode, owner, is_hidden, Json(facts)) in all {
            let plugins = "SELECT plugin FROM attached_plugins WHERE conversation = ?";
            let skills =
                "SELECT name, description, body FROM attached_skills WHERE conversation = ?";
            self.line(&Line::Conversation {
                plugins: db.rows(plugins, [&id], |row| row.get(0))?,
                skills: db.rows(skills, [&id], |row| row.try_into())?,
                id: id.clone(),
                is_private,
                permission_mode,
                owner,
                is_hidden,
                facts,
            })?;
            let mut messages = db.prepare_cached(
                "SELECT at, audience, message FROM messages WHERE conversation = ? ORDER BY id",
            )?;
            for row in messages.query_map([&id], |row| row.try_into())? {
                let (time_ms, audience, Json(message)) = row?;
                self.line(&Line::Message { time_ms, audience, message })?;
            }
        }
        Ok(())
    }
}

impl Reader {
    pub(crate) fn skill(&mut self, place: usize, saved: &SavedSkill) -> Result<SkillPackage> {
        let mut limits = self.limits.clone();
        limits.zip_bytes = limits.unpacked_bytes.saturating_add(ZIP_MARGIN);
        let (name, mut bytes) = (skill_entry(place), Vec::new());
        self.copy(&name, limits.zip_bytes, &mut bytes)?;
        let package = SkillPackage::from_bytes(bytes, &saved.name, &limits)?;
        if package.skills.iter().any(|skill| skill.name != saved.name) {
            return Err(invalid(name, "it holds another skill"));
        }
        Ok(package)
    }

    /// Gives how many there are.
    pub(crate) fn check_conversations(&mut self) -> Result<u64> {
        let mut count = 0;
        self.each_conversation_line(|line| {
            count += u64::from(matches!(line, Line::Conversation { .. }));
            Ok(())
        })?;
        Ok(count)
    }

    /// One that already has messages is left as it is. Gives the ids of the others.
    pub(crate) fn restore_conversations(&mut self, db: &Connection) -> Result<Vec<String>> {
        let (mut restored, mut is_wanted) = (Vec::new(), false);
        self.each_conversation_line(|line| match line {
            Line::Conversation {
                id,
                is_private,
                permission_mode,
                plugins,
                skills,
                owner,
                is_hidden,
                facts,
            } => {
                let sql = "SELECT 1 FROM messages WHERE conversation = ? LIMIT 1";
                is_wanted = db.row(sql, [&id], |_| Ok(()))?.is_none();
                if is_wanted {
                    // Like a grant, leave to run tools unasked is not taken from a file.
                    let mode = permission_mode.filter(|mode| mode == "read-only" || mode == "ask");
                    db.run(
                        "INSERT INTO conversations (id, private, permission_mode, owner, hidden, facts)
                         VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                         ON CONFLICT DO UPDATE SET
                             private = private OR ?2, permission_mode = ifnull(permission_mode, ?3),
                             owner = ifnull(owner, ?4), hidden = hidden OR ?5,
                             facts = json_patch(?6, facts)",
                        params![id, is_private, mode, owner, is_hidden, Json(facts)],
                    )?;
                    attach(db, &id, &plugins, &skills)?;
                    restored.push(id);
                }
                Ok(())
            }
            Line::Message {
                time_ms,
                audience,
                message,
            } => match restored.last().filter(|_| is_wanted) {
                Some(id) => {
                    let sql = "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?)";
                    db.run(sql, params![id, time_ms, audience, Json(message)]).map(drop)
                }
                None => Ok(()),
            },
        })?;
        Ok(restored)
    }

    fn each_conversation_line(&mut self, mut visit: impl FnMut(Line) -> Result<()>) -> Result<()> {
        if !self.has(CONVERSATIONS_FILE) {
            return Ok(());
        }
        let longest = self.limits.value_bytes.saturating_mul(ESCAPING);
        let has_parts = self.format > 1;
        self.each_line(CONVERSATIONS_FILE, longest, MOST_CONVERSATIONS_BYTES, |text| {
            let mut line =
                serde_json::from_str(text).map_err(|cause| invalid(CONVERSATIONS_FILE, cause))?;
            if let (Line::Message { message, .. }, false) = (&mut line, has_parts) {
                *message = message_in_parts(message);
            }
            let is_sound = match &line {
                Line::Conversation { id, .. } => check_conversation_id(id).is_ok(),
                Line::Message { audience, message, .. } => {
                    let parts = Vec::<MessagePart>::deserialize(&message["parts"]);
                    let has_text = message["parts"][0]["text"].is_string()
                        || message["commandCard"]["injectedText"].is_string();
                    AUDIENCES.contains(&audience.as_str())
                        && ROLES.iter().any(|role| message["role"] == *role)
                        && parts.is_ok()
                        && (audience != "waiting" || has_text)
                }
            };
            if !is_sound {
                return Err(invalid(CONVERSATIONS_FILE, "a line is malformed"));
            }
            visit(line)
        })
    }
}

fn attach(
    db: &Connection,
    id: &str,
    plugins: &[String],
    skills: &[(String, String, String)],
) -> Result<()> {
    for plugin in plugins {
        let sql = "INSERT OR IGNORE INTO attached_plugins SELECT ?, id FROM plugins WHERE id = ?";
        db.run(sql, [id, plugin])?;
    }
    for (name, description, body) in skills {
        let sql = "INSERT OR IGNORE INTO attached_skills VALUES (?, ?, ?, ?)";
        db.run(sql, [id, name, description, body])?;
    }
    Ok(())
}
