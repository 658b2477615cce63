//! A history's rows, as backups have them.

use std::ops::ControlFlow;

use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Audience;
use crate::error::Result;
use crate::parts::MessagePart;
use crate::store::{Json, Queries};

const ROLES: [&str; 5] = ["user", "assistant", "tool", "command", "card"];
const AUDIENCES: [Audience; 4] =
    [Audience::Both, Audience::User, Audience::Model, Audience::Waiting];

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SavedMessage {
    time_ms: i64,
    audience: String,
    pub message: Value,
}

impl SavedMessage {
    pub(crate) fn each(
        db: &Connection,
        conversation: &str,
        mut visit: impl FnMut(Self) -> Result<()>,
    ) -> Result<()> {
        let sql = "SELECT at, audience, message FROM messages WHERE conversation = ? ORDER BY id";
        db.each(sql, [conversation], &mut |row| {
            let (time_ms, audience, Json(message)) = row.try_into()?;
            visit(Self { time_ms, audience, message }).map(ControlFlow::Continue)
        })
    }

    pub(crate) fn are_any(db: &Connection, conversation: &str) -> Result<bool> {
        db.has("SELECT 1 FROM messages WHERE conversation = ? LIMIT 1", [conversation])
    }

    pub(crate) fn is_sound(&self) -> bool {
        let Self { audience, message, .. } = self;
        let has_text = message["parts"][0]["text"].is_string()
            || message["commandCard"]["injectedText"].is_string();
        AUDIENCES.iter().any(|known| known.as_str() == audience)
            && ROLES.iter().any(|role| message["role"] == *role)
            && Vec::<MessagePart>::deserialize(&message["parts"]).is_ok()
            && (audience != Audience::Waiting.as_str() || has_text)
    }

    pub(crate) fn restore(&self, db: &Connection, conversation: &str) -> Result<()> {
        let row = params![conversation, self.time_ms, self.audience, Json(&self.message)];
        db.run("INSERT INTO messages VALUES (NULL, ?, ?, ?, ?)", row).map(drop)
    }
}
