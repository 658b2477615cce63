//! Conversations, as plugins create, list and read them. All of it blocks on the disk.

use rusqlite::{Connection, Row, params};
use serde::Serialize;
use serde_json::{Value, json};

use super::{agents, target};
use crate::changes::Topic;
use crate::error::{Result, error};
use crate::executor::now_ms;
use crate::hosts::PermissionMode;
use crate::json;
use crate::registry::Registry;
use crate::registry::audience::may_know;
use crate::schedule::check_record;
use crate::services::Services;
use crate::store::{Json, Queries};
use crate::tools::conversations;

const MOST_OF_A_PLUGIN: u32 = 1000;
const USUAL_HISTORY: u64 = 50;
const LONGEST_HISTORY: u64 = 200;
const SESSIONS: &str = "
    SELECT id, owner, hidden, facts, coalesce(
        (SELECT at FROM messages WHERE conversation = conversations.id ORDER BY id DESC LIMIT 1),
        facts ->> 'createdAt', 0) AS modified
    FROM conversations";

/// A conversation for which something is stored.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ConversationInfo {
    /// The app's id for the conversation, or the one that it got when a plugin created it.
    pub id: String,
    /// The title that a plugin has given the conversation.
    pub title: Option<String>,
    /// The plugin that created the conversation.
    pub owner_plugin_id: Option<String>,
    /// The owner keeps the conversation from other plugins, and wants it left out of the user's
    /// list.
    pub is_hidden: bool,
    /// When the last message was stored, in milliseconds since 1970. Zero if that is not known.
    pub updated_at_ms: i64,
}

pub(super) struct Session {
    pub info: ConversationInfo,
    /// What plugins have said of it.
    pub facts: Value,
}

impl Session {
    fn from_row(row: &Row<'_>) -> rusqlite::Result<Self> {
        let (id, owner_plugin_id, is_hidden, Json::<Value>(facts), updated_at_ms) =
            row.try_into()?;
        let info = ConversationInfo {
            id,
            title: facts["title"].as_str().map(str::to_owned),
            owner_plugin_id,
            is_hidden,
            updated_at_ms,
        };
        Ok(Self { info, facts })
    }

    fn all(db: &Connection) -> Result<Vec<Self>> {
        let sql = format!("{SESSIONS} ORDER BY modified DESC, id");
        db.rows(&sql, [], Self::from_row)
    }

    /// One that the plugin may not know of is not there.
    fn find(db: &Connection, plugin: &str, id: &str) -> Result<Option<Self>> {
        if !may_know(db, plugin, id)? {
            return Ok(None);
        }
        db.row(&format!("{SESSIONS} WHERE id = ?"), [id], Self::from_row)
    }

    pub(super) fn asked_for(db: &Connection, plugin: &str, payload: &Value) -> Result<Self> {
        let id = target(payload)?;
        Self::find(db, plugin, id)?.ok_or_else(|| error!(InvalidInput, "session not found: {id:?}"))
    }

    pub(super) fn is_owned_by(&self, plugin: &str) -> bool {
        self.info.owner_plugin_id.as_deref() == Some(plugin)
    }

    pub(super) fn agent_id(&self) -> &str {
        self.facts["agentId"].as_str().unwrap_or(agents::DEFAULT)
    }

    fn to_json(&self) -> Value {
        let ConversationInfo { id, is_hidden, .. } = &self.info;
        let mut shown = json!({
            "id": id,
            "path": id,
            "sessionId": id,
            "sessionPath": id,
            "sessionRef": { "sessionId": id, "sessionPath": id },
            "title": self.info.title,
            "agentId": self.agent_id(),
            "ownerPluginId": self.info.owner_plugin_id,
            "visibility": if *is_hidden { "plugin_private" } else { "public" },
            "modified": self.info.updated_at_ms,
        });
        json::copy(&["kind", "pinned", "thinkingLevel"], &self.facts, &mut shown);
        shown
    }

    /// Only its owner can hide it or change its mode, and never so that fewer calls need a yes.
    fn change(mut self, db: &Connection, plugin: &str, given: &Value) -> Result<Value> {
        let id = self.info.id.clone();
        json::copy(&["title", "pinned", "thinkingLevel"], given, &mut self.facts);
        check_record(&self.facts)?;
        let sql = "UPDATE conversations SET facts = ? WHERE id = ?";
        db.run(sql, params![Json(&self.facts), id])?;
        if self.is_owned_by(plugin) {
            let hidden = given["visibility"].as_str().map(|word| word != "public");
            let mode = match given["permissionMode"].as_str() {
                Some("read_only") => Some(PermissionMode::ReadOnly.as_str()),
                _ => None,
            };
            let sql = "UPDATE conversations SET hidden = ifnull(?, hidden),
                       permission_mode = ifnull(?, permission_mode) WHERE id = ?";
            db.run(sql, params![hidden, mode, id])?;
        }
        Ok(Self::asked_for(db, plugin, &json!({ "sessionId": id }))?.to_json())
    }
}

impl Services {
    /// The most recently changed first.
    pub(crate) fn conversations(&self) -> Result<Vec<ConversationInfo>> {
        let all = self.registry.store.read(Session::all)?;
        Ok(all.into_iter().map(|session| session.info).collect())
    }
}

pub(super) fn create(services: &Services, plugin: &str, given: &Value) -> Result<Value> {
    let id = format!("plugin-{:032x}", fastrand::u128(..));
    let mut facts = json!({ "createdAt": now_ms(), "title": given["label"] });
    json::copy(&["agentId", "kind"], given, &mut facts);
    let mut created = services.registry.store.write(|db| {
        let sql = "SELECT count(*) FROM conversations WHERE owner = ?";
        if db.row(sql, [plugin], |row| row.get(0))? >= Some(MOST_OF_A_PLUGIN) {
            return Err(error!(
                LimitExceeded,
                "the plugin is at the limit of {MOST_OF_A_PLUGIN} conversations"
            ));
        }
        conversations::create(db, &id)?;
        let sql = "UPDATE conversations SET owner = ?, facts = ? WHERE id = ?";
        db.run(sql, params![plugin, Json(&facts), id])?;
        if !may_know(db, plugin, &id)? {
            Registry::attach(db, plugin, &id)?;
        }
        Session::asked_for(db, plugin, &json!({ "sessionId": id }))?.change(db, plugin, given)
    })?;
    services.registry.observers.notify(&Topic::Conversations);
    created["ok"] = true.into();
    Ok(created)
}

pub(super) fn update(services: &Services, plugin: &str, given: &Value) -> Result<Value> {
    let change = |db: &Connection| Session::asked_for(db, plugin, given)?.change(db, plugin, given);
    let session = services.registry.store.write(change)?;
    services.registry.observers.notify(&Topic::Conversations);
    Ok(json!({ "ok": true, "session": session }))
}

/// Real plugins look here for the messages of their own conversations.
pub(super) fn get(services: &Services, plugin: &str, given: &Value) -> Result<Value> {
    services.registry.store.read(|db| {
        let Some(session) = Session::find(db, plugin, target(given)?)? else {
            return Ok(json!({ "session": null }));
        };
        let mut shown = session.to_json();
        if session.is_owned_by(plugin) {
            shown["messages"] = spoken(db, &session, LONGEST_HISTORY)?.into();
        }
        Ok(json!({ "session": shown }))
    })
}

pub(super) fn list(services: &Services, plugin: &str, given: &Value) -> Result<Value> {
    let (agent, owner) = (given["agentId"].as_str(), super::owner(plugin, given));
    let wants_hidden = given["includePluginPrivate"] == true || owner.is_some();
    services.registry.store.read(|db| {
        let mut sessions = Vec::new();
        for session in Session::all(db)? {
            let is_wanted = (wants_hidden || !session.info.is_hidden)
                && agent.is_none_or(|agent| agent == session.agent_id())
                && owner.is_none_or(|owner| session.is_owned_by(owner));
            if is_wanted && may_know(db, plugin, &session.info.id)? {
                sessions.push(session.to_json());
            }
        }
        Ok(json!({ "sessions": sessions }))
    })
}

pub(super) fn history(services: &Services, plugin: &str, given: &Value) -> Result<Value> {
    let most = given["limit"].as_u64().unwrap_or(USUAL_HISTORY);
    services.registry.store.read(|db| {
        let session = Session::asked_for(db, plugin, given)?;
        Ok(json!({ "messages": spoken(db, &session, most.min(LONGEST_HISTORY))? }))
    })
}

/// From the start, and without tools and commands.
fn spoken(db: &Connection, session: &Session, most: u64) -> Result<Vec<Value>> {
    let sql = "SELECT message ->> 'role' AS role,
                   (SELECT group_concat(value ->> 'text', char(10, 10))
                    FROM json_each(message, '$.parts') WHERE value ->> 'type' = 'text') AS content, at
               FROM messages WHERE conversation = ? AND audience <> 'model'
               AND role IN ('user', 'assistant') AND content <> '' ORDER BY id LIMIT ?";
    db.rows(sql, params![session.info.id, most], |row| {
        let (role, content, at): (String, String, i64) = row.try_into()?;
        Ok(json!({ "role": role, "content": content, "timestamp": at }))
    })
}
