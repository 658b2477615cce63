//! How many tokens the built-in assistant has used.

use std::sync::Arc;

use jiff::Timestamp;
use rusqlite::params;
use serde_json::{Value, json};

use super::agents;
use crate::chat::Assistant;
use crate::error::{Result, error};
use crate::executor::now_ms;
use crate::hosts::{ModelRequest, TokenUsage};
use crate::services::Services;
use crate::store::{Json, Queries};

const MOST_KEPT: u32 = 10_000;
const USUAL_PAGE: u64 = 100;
const LONGEST_PAGE: u64 = 1000;

impl Assistant {
    /// The chat goes on even if this fails.
    pub(in crate::chat) async fn note_usage(
        &self,
        model: &str,
        request: &ModelRequest,
        used: TokenUsage,
    ) {
        let (prompt, output, cached) = (used.input_tokens, used.output_tokens, used.cached_tokens);
        let usage = json!({
            "input": prompt.saturating_sub(cached),
            "output": output,
            "cacheRead": cached,
            "totalTokens": prompt.saturating_add(output),
        });
        let at = now_ms();
        let entry = json!({
            "requestId": format!("request-{:016x}", fastrand::u64(..)),
            "endedAt": Timestamp::from_millisecond(at).ok().map(|time| time.to_string()),
            "agentId": agents::DEFAULT,
            "pluginId": request.plugin_id,
            "modelId": model,
            "usage": usage,
        });
        let events = [
            json!({ "type": "llm_usage", "entry": entry }),
            json!({ "type": "token_usage", "usage": usage, "modelId": model, "modelProvider": "" }),
        ];
        let (bus, conversation) = (Arc::clone(&self.bus), request.conversation_id.clone());
        let note = move |services: &Services| {
            if let Some(id) = &conversation
                && services.conversation_settings(id)?.is_private
            {
                return Ok(());
            }
            services.registry.store.write(|db| {
                let sql = "INSERT INTO usage VALUES (NULL, ?, ?)";
                db.run(sql, params![at, Json(&entry)])?;
                let sql = "DELETE FROM usage WHERE id <= last_insert_rowid() - ?";
                db.run(sql, [MOST_KEPT])
            })?;
            let emit = |event: &Value| bus.emit(&event.to_string(), conversation.clone());
            events.iter().try_for_each(|event| emit(event).map(drop))
        };
        if let Err(cause) = self.services().blocking(note).await {
            log::warn!("The model's usage was not recorded: {cause}");
        }
    }
}

/// Oldest first. Blocks on the disk.
pub(super) fn list(services: &Services, _plugin: &str, given: &Value) -> Result<Value> {
    let time = |key: &str| {
        crate::json::time_ms(&given[key]).map_err(|cause| error!(InvalidInput, "{key}: {cause}"))
    };
    let most = given["limit"].as_u64().unwrap_or(USUAL_PAGE);
    let (most, after) = (most.clamp(1, LONGEST_PAGE), given["cursor"].as_i64());
    let sql = "SELECT id, entry FROM usage
               WHERE id > ifnull(?, 0) AND at >= ifnull(?, at) AND at <= ifnull(?, at)
               AND ifnull(? = entry ->> 'agentId', 1) ORDER BY id LIMIT ?";
    let agent = given["agentId"].as_str();
    let params = params![after, time("since")?, time("until")?, agent, most + 1];
    let mut rows: Vec<(i64, Json<Value>)> =
        services.registry.store.read(|db| db.rows(sql, params, |row| row.try_into()))?;
    let has_more = rows.len() as u64 > most;
    rows.truncate(most as usize);
    let next = rows.last().filter(|_| has_more).map(|row| row.0);
    let entries = Vec::from_iter(rows.into_iter().map(|(_, Json(entry))| entry));
    Ok(json!({ "entries": entries, "nextCursor": next }))
}
