//! What is stored about each conversation. Every function here blocks on the disk.

use rusqlite::{Connection, params};
use serde::Serialize;

use super::approval::OUT_OF_BOUNDS;
use crate::changes::Topic;
use crate::error::{Result, error};
use crate::hosts::PermissionMode;
use crate::registry::Installed;
use crate::sandbox::require_runnable;
use crate::services::Services;
use crate::store::Queries;

const LONGEST_ID: usize = 256;

/// What an app has decided for one conversation.
#[derive(Clone, Debug, Default, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ConversationSettings {
    /// The conversation is kept from all plugins: no events, no tools and no prompts.
    pub is_private: bool,
    /// The conversation's own permission mode, in place of the app's.
    pub permission_mode: Option<PermissionMode>,
}

pub(crate) fn check_id(id: &str) -> Result<()> {
    if !(1..=LONGEST_ID).contains(&id.len()) {
        return Err(error!(
            InvalidInput,
            "a conversation's id must be 1 to {LONGEST_ID} bytes long"
        ));
    }
    Ok(())
}

pub(crate) fn create(db: &Connection, id: &str) -> Result<()> {
    check_id(id)?;
    db.run("INSERT OR IGNORE INTO conversations (id) VALUES (?)", [id])?;
    Ok(())
}

fn withdraw_events(db: &Connection, id: &str) -> Result<()> {
    let sql = "DELETE FROM events WHERE conversation = ? AND started_at IS NULL";
    db.run(sql, [id]).map(drop)
}

impl Services {
    pub(crate) fn conversation_settings(&self, id: &str) -> Result<ConversationSettings> {
        check_id(id)?;
        let sql = "SELECT private, permission_mode FROM conversations WHERE id = ?";
        let settings = self.registry.store.read(|db| {
            db.row(sql, [id], |row| {
                let mode: Option<String> = row.get(1)?;
                Ok(ConversationSettings {
                    is_private: row.get(0)?,
                    permission_mode: mode.as_deref().and_then(PermissionMode::named),
                })
            })
        })?;
        Ok(settings.unwrap_or_default())
    }

    pub(super) fn is_a_plugins_conversation(&self, id: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM conversations WHERE id = ? AND owner NOT NULL";
        let found = self.registry.store.read(|db| db.row(sql, [id], |_| Ok(())))?;
        Ok(found.is_some())
    }

    pub(crate) fn refuse_private(&self, id: &str) -> Result<()> {
        if self.conversation_settings(id)?.is_private {
            return Err(error!(
                PrivateConversation,
                "{OUT_OF_BOUNDS}: a private conversation is kept from all plugins"
            ));
        }
        Ok(())
    }

    /// The plugin, if it may act in this conversation now.
    pub(crate) fn usable_plugin(&self, id: &str, plugin: &str) -> Result<Installed> {
        self.refuse_private(id)?;
        let plugin = self.registry.get(plugin)?;
        require_runnable(&plugin)?;
        if !self.registry.is_mounted_for(&plugin, id)? {
            return Err(error!(
                NotAttached,
                "{OUT_OF_BOUNDS}: the plugin is only for the conversations that attach it"
            ));
        }
        Ok(plugin)
    }

    pub(crate) fn set_conversation_private(&self, id: &str, is_private: bool) -> Result<()> {
        self.registry.store.write(|db| {
            create(db, id)?;
            if is_private {
                withdraw_events(db, id)?;
            }
            let sql = "UPDATE conversations SET private = ? WHERE id = ?";
            db.run(sql, params![is_private, id])
        })?;
        self.registry.observers.notify(&Topic::Inventory);
        self.registry.store.forget_deleted()
    }

    pub(crate) fn set_conversation_mode(
        &self,
        id: &str,
        mode: Option<PermissionMode>,
    ) -> Result<()> {
        self.registry.store.write(|db| {
            create(db, id)?;
            let sql = "UPDATE conversations SET permission_mode = ? WHERE id = ?";
            db.run(sql, params![mode.map(PermissionMode::as_str), id]).map(drop)
        })
    }

    pub(crate) fn delete_conversation(&self, id: &str) -> Result<()> {
        self.registry.store.write(|db| {
            withdraw_events(db, id)?;
            self.write_audit(db, None)?;
            for table in ["audit", "events"] {
                let sql = format!("UPDATE {table} SET conversation = NULL WHERE conversation = ?");
                db.run(&sql, [id])?;
            }
            db.run("DELETE FROM conversations WHERE id = ?", [id])
        })?;
        self.registry.observers.notify(&Topic::Conversations);
        self.registry.observers.notify(&Topic::Messages(id.to_owned()));
        self.registry.observers.notify(&Topic::Inventory);
        self.registry.store.forget_deleted()
    }
}
