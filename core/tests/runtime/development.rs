//! Development slots, their scenarios, and the tools that a model has for them.

use std::sync::{Arc, Mutex};

use carpel::{
    CapabilityState, ContextLimits, Development, ExportOptions, HostResult, PermissionMode, Slot,
    SlotOptions, ToolApprover, ToolFormat, ToolRequest, async_trait,
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{App, Calls, ID, Source, assert_refused, hana, script};

struct Desk {
    root: TempDir,
    slots: Development,
}

impl Desk {
    fn new(app: &App) -> Self {
        let root = TempDir::new().unwrap();
        let slots = app.development(root.path());
        Self { root, slots }
    }

    fn save(&self, source: &Source) {
        source.write_to(&self.root.path().join("draft"));
    }

    async fn load(&self, source: &Source) -> carpel::Result<Slot> {
        self.save(source);
        self.slots.install("draft", SlotOptions::default()).await
    }
}

/// Its word comes from two imports away.
fn counter(word: &str) -> Source {
    let count = "import { word } from '../lib/a.js';
        ctx.config.set('n', (ctx.config.get('n') ?? 0) + 1);
        return `${word} ${ctx.source} ${ctx.config.get('n')}`;";
    hana("notes")
        .tool("count", count)
        .file("lib/a.js", "export * from './b.js';")
        .file("lib/b.js", format!("export const word = '{word}';"))
}

async fn offered(app: &App) -> Vec<String> {
    let tools: Vec<Value> =
        serde_json::from_str(&app.tools(ToolFormat::Mcp).await.unwrap()).unwrap();
    Vec::from_iter(tools.iter().map(|it| it["name"].as_str().unwrap().into()))
}

#[tokio::test]
async fn a_slot_shadows_the_installed_copy_and_has_data_of_its_own() {
    let mut app = App::new().await;
    let (installed, desk) = (app.add(counter("same")).await, Desk::new(&app));
    assert_eq!(installed.text("count").await, "same community 1");
    let slot = desk.load(&counter("same")).await.unwrap();
    assert_eq!(app.plugin(&slot.slot_id).text("count").await, "same dev 1");
    assert_eq!(offered(&app).await, ["notes_dev_count"]);
    assert_refused(installed.call("count", "").await, "plugin_disabled", "slot");
    let info = installed.info().await.unwrap();
    assert!(info.enabled && info.is_shadowed);
    let inventory = app.inventory().await.unwrap();
    assert_eq!(inventory[0].state, CapabilityState::Shadowed);

    let backup = desk.root.path().join("backup.zip");
    app.export_backup(&backup, ExportOptions::default()).await.unwrap();
    let saved = app.inspect_backup(&backup).await.unwrap();
    assert_eq!(saved.preview().plugins.len(), 1);

    desk.slots.set_enabled("notes", false, None).await.unwrap();
    assert_eq!(installed.text("count").await, "same community 2");
    desk.slots.set_enabled("notes", true, None).await.unwrap();
    app.restart(|_| {}).await;
    assert_eq!(app.plugin(&slot.slot_id).text("count").await, "same dev 2");
    let slots = app.development(desk.root.path());
    slots.reset("notes", None).await.unwrap();
    assert_eq!(app.plugin(&slot.slot_id).text("count").await, "same dev 1");
    slots.uninstall("notes", None).await.unwrap();
    assert_eq!(app.plugin("notes").text("count").await, "same community 3");
    assert_refused(slots.uninstall("notes", None).await, "plugin_not_found", "slot");
}

#[tokio::test]
async fn a_slot_leaves_the_installed_copys_switch_and_names_alone() {
    let app = App::new().await;
    let (desk, source) = (Desk::new(&app), script("exports.ping = () => 1;"));
    desk.load(&source).await.unwrap();
    let installed = app.add(source).await;
    assert_eq!(offered(&app).await, ["test_plugin_dev_ping"]);
    installed.set_enabled(false).await.unwrap();
    desk.slots.uninstall(ID, None).await.unwrap();
    assert!(offered(&app).await.is_empty());
    installed.set_enabled(true).await.unwrap();
    assert_eq!(offered(&app).await, ["ping"]);
}

#[tokio::test]
async fn a_reload_runs_new_code_and_outdates_the_run_before_it() {
    let app = App::new().await;
    let desk = Desk::new(&app);
    let first = desk.load(&counter("old")).await.unwrap();
    let (plugin, stale) = (app.plugin(&first.slot_id), Some(&*first.dev_run_id));
    desk.save(&counter("new"));
    assert_eq!(plugin.text("count").await, "old dev 1");
    let second = desk.slots.reload("notes", stale).await.unwrap();
    assert_eq!(plugin.text("count").await, "new dev 2");
    for refused in [
        desk.slots.reload("notes", stale).await.map(drop),
        desk.slots.reset("notes", stale).await.map(drop),
        desk.slots.set_enabled("notes", false, stale).await.map(drop),
        desk.slots.uninstall("notes", stale).await,
    ] {
        assert_refused(refused, "stale_run", "PLUGIN_DEV_RUN_ID_MISMATCH");
    }

    desk.save(&counter("new").with("id", "other"));
    let renamed = desk.slots.reset("notes", None).await;
    assert_refused(renamed, "invalid_input", "another id");
    assert_eq!(desk.slots.slots().await.unwrap(), [second]);
    assert_eq!(plugin.text("count").await, "new dev 3");
}

#[tokio::test]
async fn a_slot_gets_only_what_its_install_allows() {
    let app = App::new().await;
    let desk = Desk::new(&app);
    let online = json!({ "allowedHosts": ["api.test"] });
    let greedy = counter("x").onload("").with("network", online);
    app.add(greedy.clone()).await;
    desk.load(&counter("x")).await.unwrap();
    desk.save(&greedy);
    let reloaded = desk.slots.reload("notes", None).await;
    assert_refused(reloaded, "not_granted", r#"["full-access", "host:api.test"]"#);
    let mut options = SlotOptions::default();
    options.allow_grants = vec!["host:api.test".into(), "full-access".into()];
    let installed = desk.slots.install("draft", options.clone()).await;
    assert_refused(installed, "not_granted", r#"["full-access"]"#);
    options.allow_full_access = true;
    let slot = desk.slots.install("draft", options).await.unwrap();
    desk.slots.reset("notes", None).await.unwrap();

    let plugin = app.plugin(slot.slot_id);
    plugin.revoke("host:api.test").await.unwrap();
    assert_refused(desk.slots.reset("notes", None).await, "not_granted", "revoked");
    desk.slots.reload("notes", None).await.unwrap();
    let expected = ["full-access granted", "host:api.test denied"];
    assert_eq!(plugin.grant_list().await, expected);
}

#[cfg(unix)]
#[tokio::test]
async fn source_comes_only_from_under_the_root() {
    let app = App::new().await;
    let desk = Desk::new(&app);
    desk.save(&counter("x"));
    let (outside, root) = (desk.root.path().join("draft"), desk.root.path().join("dra"));
    counter("x").write_to(&root.join("inside"));
    std::os::unix::fs::symlink(&outside, root.join("link")).unwrap();
    let slots = app.development(&root);
    for folder in [outside, "../draft".into(), "link".into(), "absent".into()] {
        let refused = slots.install(folder, SlotOptions::default()).await;
        assert_refused(refused, "invalid_input", "inside the development root");
    }
    let slot = slots.install(root.join("inside"), SlotOptions::default());
    assert_eq!(slot.await.unwrap().source_path, "inside");
}

#[tokio::test]
async fn a_scenario_ends_at_its_first_failing_step() {
    let app = App::new().await;
    let echo = json!({ "invokeTool": { "name": "page_echo", "input": { "word": "hi" }, "sessionId": "s1" } });
    let by_path = json!({ "invokeTool": { "name": "echo", "sessionPath": "s2" } });
    let scenario = |id: &str, step: Value| json!({ "id": id, "steps": [echo, step, echo] });
    let scenarios = json!([
        scenario("text", json!({ "expectToolText": "hi s1" })),
        { "id": "path", "steps": [echo, by_path, { "expectToolText": "undefined s2" }] },
        scenario("page", json!({ "openSurface": "/home" })),
        scenario("other text", json!({ "expectToolText": "content" })),
        scenario("other page", json!({ "openSurface": "/away" })),
        scenario("no tool", json!({ "invokeTool": { "name": "absent" } })),
        scenario("unknown", json!({ "click": "#go" })),
        { "id": "wipe", "destructive": true, "steps": [echo] },
    ]);
    let source = hana("page")
        .tool("echo", "return `${input.word} ${ctx.sessionId}`")
        .with("trust", "full-access")
        .with("contributes", json!({ "page": { "title": "Home", "route": "/home" } }))
        .file("routes/ui.js", "export default (app) => app.get('/home', (c) => c.html('Home'));")
        .with("dev", json!({ "scenarios": scenarios }));
    let plugin = app.add(source).await;
    for (id, steps) in [
        ("text", 3),
        ("path", 3),
        ("page", 3),
        ("other text", 2),
        ("other page", 2),
        ("no tool", 2),
        ("unknown", 2),
    ] {
        let run = plugin.run_scenario(id, false).await.unwrap();
        assert_eq!((run.passed, run.steps.len()), (steps == 3, steps), "{run:?}");
    }
    assert_refused(plugin.run_scenario("wipe", false).await, "not_approved", "destructive");
    assert!(plugin.run_scenario("wipe", true).await.unwrap().passed);
    app.conversation("s1").set_private(true).await.unwrap();
    assert!(!plugin.run_scenario("text", false).await.unwrap().passed);
}

/// Says yes to all but an uninstall.
#[derive(Default)]
struct Approver(Mutex<Vec<String>>);

#[async_trait]
impl ToolApprover for Approver {
    async fn approve(&self, request: ToolRequest) -> HostResult<bool> {
        self.0.lock().unwrap().push(request.tool.clone());
        Ok(request.tool != "plugin_dev_uninstall")
    }
}

#[tokio::test]
async fn a_models_tools_are_off_by_default_and_then_approved_and_audited() {
    let approver = Arc::new(Approver::default());
    let app = App::with(|options| options.hosts.tool_approver = Some(approver.clone())).await;
    let (desk, chat) = (Desk::new(&app), app.conversation("c1"));
    let steps = json!([{ "invokeTool": { "name": "count" } }, { "expectToolText": "dev 2" }]);
    let scenarios = json!({ "scenarios": [{ "id": "again", "steps": steps }] });
    desk.save(&counter("draft").with("dev", scenarios));
    let call = async |tool: &str, arguments: Value| {
        let (tool, limits) = (format!("plugin_dev_{tool}"), ContextLimits::default());
        let result = chat.call(&tool, &arguments.to_string(), &limits).await;
        serde_json::from_str::<Value>(&result.unwrap().content).unwrap()
    };
    let (draft, notes) = (json!({ "sourcePath": "draft" }), json!({ "pluginId": "notes" }));
    assert!(offered(&app).await.is_empty());
    assert_eq!(call("install", draft.clone()).await["code"], "tool_not_found");

    desk.slots.set_model_tools(true);
    assert_eq!(offered(&app).await.len(), 10);
    chat.refresh().await.unwrap();
    let run_id = call("install", draft).await["devRunId"].take();
    let count = json!({ "pluginId": "notes", "toolName": "count", "devRunId": run_id });
    let result = call("invoke_tool", count.clone()).await;
    assert_eq!(result["content"][0]["text"], "draft dev 1");
    let again = json!({ "pluginId": "notes", "scenarioId": "again" });
    assert_eq!(call("run_scenario", again).await["status"], "passed");
    assert_ne!(call("reload", notes.clone()).await["devRunId"], run_id);
    assert_eq!(call("invoke_tool", count).await["code"], "stale_run");
    assert_eq!(call("uninstall", notes.clone()).await["code"], "not_approved");
    assert_eq!(approver.0.lock().unwrap().len(), 6);

    app.set_permission_mode(PermissionMode::ReadOnly);
    assert_eq!(call("reset", notes.clone()).await["code"], "read_only_mode");
    let report = call("diagnostics", json!({})).await["slots"][0].take();
    assert_eq!(report["tools"][0]["name"], "count");
    desk.slots.set_model_tools(false);
    assert_eq!(call("list_surfaces", notes).await["code"], "plugin_disabled");

    let audit = desk.slots.audit(0).await.unwrap().into_iter().map(|entry| {
        let outcome = entry.error_code.unwrap_or("ok".into());
        format!("{} {outcome}", entry.target.replace("plugin_dev_", ""))
    });
    let expected = "install ok, invoke_tool ok, run_scenario ok, reload ok, invoke_tool stale_run, \
                    tool:uninstall not_approved, tool:reset read_only_mode, diagnostics ok, \
                    tool:list_surfaces plugin_disabled";
    assert_eq!(Vec::from_iter(audit).join(", "), expected);
}
