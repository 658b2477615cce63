//! The `task:` requests. A plugin has only its own tasks, and the app names the plugin.

use serde_json::{Value, json};

use super::requests::no_handler;
use crate::error::Result;
use crate::json::required_text;
use crate::schedule::{Asker, Scheduler};

/// The requests that end in the plugin's own handler, in hana/js/modules/tasks.js.
pub(super) const STOPPING: [&str; 2] = ["task:abort", "task:cancel"];

/// Answers a `task:` request, blocking on the disk.
pub(super) fn answer(
    scheduler: &Scheduler,
    caller: Option<Asker<'_>>,
    kind: &str,
    payload: &Value,
) -> Result<Value> {
    let whose = caller.map(|c| c.plugin).or(payload["pluginId"].as_str());
    let asker = || match caller {
        Some(caller) => Ok(caller),
        None => required_text(payload, "pluginId").map(|plugin| Asker { plugin, engine: None }),
    };
    let update = |changes: &Value| {
        let task = scheduler.update_task(asker()?, changes)?;
        Ok(json!({ "ok": !task.is_null(), "task": task }))
    };
    let (id, why) = (&payload["taskId"], [&payload["reason"], &payload["error"]]);
    match kind {
        "task:list" => Ok(scheduler.tasks(whose, payload)?.into()),
        "task:query" => {
            let filter = json!({ "taskId": required_text(payload, "taskId")? });
            Ok(scheduler.tasks(whose, &filter)?.pop().into())
        }
        "task:register" => {
            Ok(json!({ "ok": true, "task": scheduler.register_task(asker()?, payload)? }))
        }
        "task:update" => update(payload),
        "task:complete" => {
            update(&json!({ "taskId": id, "status": "completed", "result": payload["result"] }))
        }
        "task:fail" => {
            let error = why.into_iter().find(|why| !why.is_null());
            update(&json!({ "taskId": id, "status": "failed", "error": error }))
        }
        "task:remove" => Ok(json!({ "ok": scheduler.remove_task(asker()?.plugin, payload)? })),
        "task:schedule" => {
            let schedule = scheduler.schedule_task(asker()?.plugin, payload)?;
            Ok(json!({ "ok": true, "schedule": schedule }))
        }
        "task:unschedule" => {
            Ok(json!({ "ok": scheduler.unschedule_task(asker()?.plugin, payload)? }))
        }
        "task:list-schedules" => Ok(scheduler.task_schedules(whose, payload)?.into()),
        _ => Err(no_handler(kind)),
    }
}
