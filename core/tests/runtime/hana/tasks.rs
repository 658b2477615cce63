//! Tasks, their schedules, and results that come late.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use carpel::{AuditKind, Options, Plugin};
use serde_json::{Value, json};

use super::{ask, asking, assert_says};
use crate::support::{App, Calls, Source, eventually, hana};

const HOUR: i64 = 60 * 60 * 1000;

/// It notes what its handler is asked to do in its settings, which outlive an engine.
fn worker(id: &str, more: &str) -> Source {
    let onload = format!(
        "const note = (line) => ctx.config.set('notes', [...(ctx.config.get('notes') ?? []), line]);
         await ctx.bus.request('task:register-handler', {{
             type: 'render',
             abort: (id) => note(`abort ${{id}}`),
             run(schedule) {{
                 note(`run ${{schedule.payload}}`);
                 if (schedule.payload === 'failing') throw new Error('no ink');
             }},
         }});
         {more}"
    );
    asking(hana(id).onload(&onload)).tool("notes", "return ctx.config.get('notes') ?? []")
}

async fn start(plugin: &Plugin, id: &str) -> Value {
    let task = json!({ "taskId": id, "type": "render", "meta": { "a": 1 } });
    ask(plugin, "task:register", task).await
}

async fn status(plugin: &Plugin, id: &str) -> Value {
    ask(plugin, "task:query", json!({ "taskId": id })).await["status"].take()
}

fn on_clock(now: &Arc<AtomicI64>) -> impl FnOnce(&mut Options) {
    let now = Arc::clone(now);
    move |options| {
        options.manual_delivery = true;
        options.clock = Some(Arc::new(move || now.load(Ordering::SeqCst)));
    }
}

#[tokio::test]
async fn a_task_goes_from_running_to_an_end_that_stands_and_only_its_plugin_sees_it() {
    let app = App::new().await;
    let (plugin, other) = (app.add(worker("a", "")).await, app.add(worker("b", "")).await);
    assert_eq!(start(&plugin, "t1").await["task"]["status"], "running");
    let progress = json!({ "taskId": "t1", "progress": { "current": 3 }, "meta": { "b": 2 } });
    let task = ask(&plugin, "task:update", progress).await["task"].take();
    assert_eq!(task["progress"]["current"], 3);
    assert_eq!(task["meta"], json!({ "a": 1, "b": 2 }));

    let theirs = json!({ "taskId": "t1", "pluginId": "a" });
    assert_eq!(ask(&other, "task:list", json!({ "pluginId": "a" })).await, json!([]));
    assert_eq!(ask(&other, "task:fail", theirs.clone()).await["ok"], false);
    assert_eq!(ask(&other, "task:cancel", theirs).await["result"], "not_found");

    ask(&plugin, "task:complete", json!({ "taskId": "t1", "result": 7 })).await;
    ask(&plugin, "task:fail", json!({ "taskId": "t1", "reason": "late" })).await;
    let done = ask(&plugin, "task:list", json!({ "status": "completed" })).await;
    assert_eq!(done[0]["result"], 7);
    ask(&plugin, "task:remove", json!({ "taskId": "t1" })).await;
    assert_eq!(ask(&plugin, "task:list", json!({})).await, json!([]));

    assert_says(&ask(&plugin, "task:register", json!({})).await, "it needs taskId");
    let large = json!({ "taskId": "t", "type": "x", "meta": "x".repeat(70_000) });
    assert_says(&ask(&plugin, "task:register", large).await, "limit of 64 KiB");
    plugin.revoke("task.write").await.unwrap();
    assert_says(&start(&plugin, "t2").await, "NOT_GRANTED");
}

#[tokio::test]
async fn the_plugin_or_the_app_stops_a_task_through_its_handler() {
    let app = App::new().await;
    let plugin = app.add(worker("a", "")).await;
    for id in ["t1", "t2"] {
        start(&plugin, id).await;
    }
    let cancel = async |id| ask(&plugin, "task:cancel", json!({ "taskId": id })).await;
    assert_eq!(cancel("t1").await, json!({ "result": "aborted", "canceled": true }));
    assert_eq!(cancel("t1").await["result"], "already_aborted");
    ask(&plugin, "task:register", json!({ "taskId": "t3", "type": "odd" })).await;
    assert_eq!(cancel("t3").await["result"], "no_handler");

    let by_app = r#"{"pluginId":"a","taskId":"t2"}"#;
    let answer = app.bus().request("task:abort", by_app).await.unwrap();
    assert_eq!(answer, r#"{"result":"aborted"}"#);
    assert_eq!(status(&plugin, "t1").await, "canceled");
    assert_eq!(status(&plugin, "t2").await, "aborted");
    assert_eq!(plugin.object("notes").await, json!(["abort t1", "abort t2"]));
}

#[tokio::test]
async fn after_a_restart_an_unfinished_task_is_recovering_and_its_plugin_wakes_to_resume_it() {
    let mut app = App::new().await;
    let resume =
        "for (const { taskId } of await ctx.bus.request('task:list', { status: 'recovering' }))
        await ctx.bus.request('task:complete', { taskId, result: 'resumed' });";
    start(&app.add(worker("a", resume)).await, "t1").await;
    let listed = async |app: &App| {
        let all = app.bus().request("task:list", "{}").await.unwrap();
        serde_json::from_str::<Value>(&all).unwrap()[0].take()
    };
    assert_eq!(listed(&app).await["status"], "running");
    let tasks = app.diagnose().await.unwrap().tasks;
    assert_eq!([&tasks[0].task_id, &tasks[0].status], ["t1", "running"]);

    app.restart(|options| options.manual_delivery = true).await;
    assert_eq!(listed(&app).await["status"], "recovering");
    app.restart(|_| {}).await;
    eventually(async || (listed(&app).await["result"] == "resumed").then_some(())).await;
    assert_eq!(app.diagnose().await.unwrap().tasks, []);
}

#[tokio::test]
async fn a_schedule_set_at_every_load_keeps_its_time_and_an_overdue_one_runs_once() {
    let now = Arc::new(AtomicI64::new(1000 * HOUR));
    let mut app = App::with(on_clock(&now)).await;
    let hourly = "await ctx.bus.request('task:schedule',
        { scheduleId: 'sync', type: 'render', intervalMs: 3600000, payload: 'failing' });";
    app.add(worker("a", hourly)).await;
    now.fetch_add(HOUR / 2, Ordering::SeqCst);
    app.restart(on_clock(&now)).await;
    let plugin = app.plugin("a");
    plugin.wake().await.unwrap();
    assert_eq!(app.next_due().await.unwrap(), Some(1001 * HOUR));
    assert_eq!(app.run_due().await.unwrap(), []);

    app.release_memory();
    now.store(1010 * HOUR, Ordering::SeqCst);
    let runs = app.run_due().await.unwrap();
    let run =
        Vec::from_iter(runs.iter().map(|run| (run.kind, &*run.target, run.error_code.is_some())));
    assert_eq!(run, [(AuditKind::Cron, "task/sync", true)]);
    assert_eq!(plugin.object("notes").await, json!(["run failing"]));
    assert_eq!(app.next_due().await.unwrap(), Some(1011 * HOUR));

    plugin.revoke("task.write").await.unwrap();
    assert_eq!(app.next_due().await.unwrap(), None);
}

#[tokio::test]
async fn a_single_run_disables_itself_and_one_without_a_runner_waits() {
    let now = Arc::new(AtomicI64::new(HOUR));
    let app = App::with(on_clock(&now)).await;
    let plugin = app.add(worker("a", "")).await;
    let once = |kind| json!({ "scheduleId": kind, "type": kind, "runAt": "1970-01-01T00:30:00Z", "payload": kind });
    for _ in 0..2 {
        for kind in ["render", "unknown"] {
            ask(&plugin, "task:schedule", once(kind)).await;
        }
        app.run_due().await.unwrap();
    }
    assert_eq!(plugin.object("notes").await, json!(["run render"]));
    let all = ask(&plugin, "task:list-schedules", json!({})).await;
    assert_eq!((&all[0]["enabled"], &all[1]["enabled"]), (&json!(false), &json!(true)));
    assert_eq!(app.next_due().await.unwrap(), None);

    let hasty = json!({ "scheduleId": "x", "type": "render", "intervalMs": 59_999 });
    assert_says(&ask(&plugin, "task:schedule", hasty).await, "schedule_interval");
    let gone = ask(&plugin, "task:unschedule", json!({ "scheduleId": "unknown" })).await;
    assert_eq!(gone["ok"], true);
}

#[tokio::test]
async fn a_deferred_result_reaches_its_conversation_once_even_after_a_restart() {
    let mut app = App::new().await;
    let plugin = app.add(worker("a", "")).await;
    app.conversation("c1").refresh().await.unwrap();
    let promise = |id, session| json!({ "taskId": id, "sessionPath": session });
    for id in ["t1", "t2"] {
        ask(&plugin, "deferred:register", promise(id, "c1")).await;
    }
    let nowhere = ask(&plugin, "deferred:register", promise("t3", "c2")).await;
    assert_says(&nowhere, "session not found");

    app.restart(|_| {}).await;
    let (plugin, result) = (app.plugin("a"), json!({ "taskId": "t1", "result": { "frames": 24 } }));
    assert_eq!(ask(&plugin, "deferred:resolve", result.clone()).await["ok"], true);
    assert_eq!(ask(&plugin, "deferred:resolve", result).await["ok"], false);
    ask(&plugin, "deferred:fail", json!({ "taskId": "t2", "reason": "no ink" })).await;
    let messages = app.conversation("c1").messages(0).await.unwrap();
    assert_eq!(messages.len(), 2);
    assert_eq!(messages[0].injected_by.as_deref(), Some("a"));
    assert!(messages[0].text.ends_with("has finished.\n> {\"frames\":24}"));
    assert!(messages[1].text.ends_with("has failed.\n> no ink"));
}

#[tokio::test]
async fn a_waiting_run_does_not_start_once_tasks_are_revoked() {
    let now = Arc::new(AtomicI64::new(1000 * HOUR));
    let app = App::with(on_clock(&now)).await;
    let both =
        "for (const scheduleId of ['first', 'second']) await ctx.bus.request('task:schedule',
        { scheduleId, type: 'ask', intervalMs: 3600000 });
        await ctx.bus.request('task:register-handler', { type: 'ask',
            run: ({ scheduleId }) => (note(scheduleId), ctx.bus.request('app:revoke')) });";
    let plugin = app.add(worker("a", both)).await;
    app.bus().set_handler("app:revoke", Some(Arc::new(Revoker(plugin.clone()))));
    now.fetch_add(HOUR, Ordering::SeqCst);
    app.run_due().await.unwrap();
    assert_eq!(plugin.object("notes").await, json!(["first"]));
    app.close().await.unwrap();
}

struct Revoker(Plugin);

#[carpel::async_trait]
impl carpel::BusHandler for Revoker {
    async fn answer(&self, _: carpel::BusRequest) -> carpel::HostResult<Option<String>> {
        self.0.revoke("task.write").await.unwrap();
        Ok(Some("null".to_owned()))
    }
}
