//! All that the dashboard shows, as one JSON document. assets/types.d.ts has its shape.

use carpel::{AuditKind, Plugin};
use serde_json::{Value, json};

use super::workbench::Workbench;
use crate::failure::Result;

const MOST_ROWS: usize = 200;
const LONGEST_VALUE: usize = 300;

impl Workbench {
    /// Waits until there is something newer than the version that the dashboard has.
    pub(super) async fn state(&self, known_version: Option<u64>) -> Value {
        let mut shown = self.device.shown.subscribe();
        _ = shown.wait_for(|shown| Some(shown.version) != known_version).await;
        let mut state = json!(*shown.borrow());
        let loaded = self.loaded.lock().await;
        let Some(loaded) = &*loaded else {
            return state;
        };
        match plugin_state(&loaded.plugin).await {
            Ok(plugin) => state["plugin"] = plugin,
            Err(failure) => state["problem"] = failure.reason.into(),
        }
        state["warnings"] = json!(loaded.warnings);
        state["scenarios"] = json!(loaded.scenarios);
        match &loaded.web {
            Some(Ok(page)) => state["webUrl"] = page.url().into(),
            Some(Err(reason)) => state["webError"] = reason.as_str().into(),
            None => {}
        }
        state
    }
}

async fn plugin_state(plugin: &Plugin) -> Result<Value> {
    let (keys, mut data) = (plugin.data_keys("").await?, Vec::new());
    for key in keys.iter().take(MOST_ROWS) {
        let json = plugin.get_data(key).await?.unwrap_or_default();
        data.push((key, String::from_iter(json.chars().take(LONGEST_VALUE))));
    }
    let mut denials = plugin.audit(0).await?;
    denials.retain(|entry| entry.kind == AuditKind::Denial);
    let mut state = json!(plugin.info().await?);
    state["grants"] = json!(plugin.grants().await?);
    state["denials"] = json!(last(&denials));
    state["logs"] = json!(last(&plugin.logs(0).await?));
    (state["data"], state["keyCount"]) = (json!(data), json!(keys.len()));
    Ok(state)
}

fn last<T>(rows: &[T]) -> &[T] {
    &rows[rows.len().saturating_sub(MOST_ROWS)..]
}
