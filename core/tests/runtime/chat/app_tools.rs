//! The app's own tools, and the user's decision on each tool.

use std::sync::Arc;
use std::time::Duration;

use carpel::{
    APP_TOOLS_ID, AppTool, AuditKind, ContextLimits, ExportOptions, MessagePart, PermissionMode,
    RestoreOptions, ToolFormat, ToolPolicy, ToolResult, TurnEvent,
};
use serde_json::{Value, json};

use super::{picture, stream};
use crate::support::fakes::{Approver, Handler};
use crate::support::own_model::OwnModel;
use crate::support::{App, ID, assert_refused, script};

fn alarm() -> AppTool {
    let schema = json!({ "properties": { "hour": { "type": "integer" } }, "required": ["hour"] });
    AppTool::new("alarm", "Set an alarm", schema.to_string())
}

fn answering(text: &str) -> Arc<Handler> {
    Handler::always(vec![MessagePart::text(text)])
}

async fn call(app: &App, name: &str, arguments: &str) -> ToolResult {
    let (chat, limits) = (app.conversation("c1"), ContextLimits::default());
    chat.call(name, arguments, &limits).await.unwrap()
}

async fn code(app: &App, name: &str) -> Option<String> {
    call(app, name, r#"{"hour":7}"#).await.error_code
}

async fn names(app: &App) -> Vec<String> {
    let (chat, limits) = (app.conversation("c1"), ContextLimits::default());
    let tools = chat.tools(ToolFormat::Mcp, &limits).await.unwrap();
    let tools: Vec<Value> = serde_json::from_str(&tools).unwrap();
    Vec::from_iter(tools.iter().map(|it| it["name"].as_str().unwrap().into()))
}

#[tokio::test]
async fn an_apps_tool_is_checked_approved_and_audited_under_one_call_id() {
    let model = OwnModel::writing(
        |_| {},
        |last| match last {
            "Go" => r#"{"name": "alarm", "arguments": {"hour": "7"}}"#.into(),
            _ => "ok".into(),
        },
    );
    let approver = Approver::always(true);
    let app = App::with(|options| {
        options.hosts.assistant_model = Some(model);
        options.hosts.tool_approver = Some(approver.clone());
    })
    .await;
    let handler = Handler::new(|(_, progress)| {
        progress.report("Winding", Some(2.0));
        std::future::ready(Ok(vec![MessagePart::text("Set"), picture()]))
    });
    app.add_tool(alarm(), handler.clone()).unwrap();
    let (events, _) = stream(&app, "Go").await;
    use TurnEvent::{CallEnded, CallProgress, CallStarted};
    let [CallStarted(started), CallProgress(progress), CallEnded(result), ..] = &events[..] else {
        panic!("{events:#?}")
    };
    let (asked, called) = (&approver.asked()[0], &handler.asked()[0].0);
    assert_eq!([&asked.call_id, &called.id, &progress.call_id, &result.call_id], [&started.id; 4]);
    assert_eq!((&*asked.plugin_id, &*called.arguments_json), (APP_TOOLS_ID, r#"{"hour":7}"#));
    assert_eq!((progress.fraction, &*result.content), (Some(1.0), "Set\n[image]"));

    assert_eq!(call(&app, "alarm", "{}").await.error_code.unwrap(), "invalid_arguments");
    app.set_permission_mode(PermissionMode::ReadOnly);
    assert_eq!(code(&app, "alarm").await.unwrap(), "read_only_mode");
    let audit = app.tool_audit(0).await.unwrap().into_iter();
    let kinds = Vec::from_iter(audit.map(|entry| entry.kind));
    assert_eq!(kinds, [AuditKind::Tool, AuditKind::Tool, AuditKind::Denial]);
}

#[tokio::test]
async fn no_plugin_takes_the_name_of_an_apps_tool() {
    for reserved in [vec![], vec!["alarm".to_owned()]] {
        let app = App::with(|options| {
            options.permission_mode = PermissionMode::Allow;
            options.reserved_tool_names = reserved;
        })
        .await;
        app.add(script("exports.alarm = () => 'plugin';")).await;
        app.add_tool(alarm(), answering("app")).unwrap();
        let names = names(&app).await;
        assert_eq!(names[1], "alarm");
        assert_eq!(call(&app, "alarm", r#"{"hour":7}"#).await.content, "app");
        assert_eq!(call(&app, &names[0], "{}").await.content, r#""plugin""#);
        assert!(app.remove_tool("alarm") && !app.remove_tool("alarm"));
        assert_eq!(code(&app, "alarm").await.unwrap(), "tool_not_found");
    }
}

#[tokio::test]
async fn a_bad_tool_is_refused_and_a_bad_handler_fails_only_its_call() {
    let app = App::with(|options| {
        options.permission_mode = PermissionMode::Allow;
        options.limits.tool_timeout = Duration::from_millis(50);
    })
    .await;
    for (name, schema) in
        [("a.b", "{}"), ("", "{}"), ("a", "{"), ("a", "[]"), ("a", r#"{"type":"array"}"#)]
    {
        let added = app.add_tool(AppTool::new(name, "", schema), answering(""));
        assert_refused(added, "invalid_input", "");
    }
    let throwing = Handler::new(|_| std::future::ready(Err("no clock".into())));
    app.add_tool(alarm(), throwing).unwrap();
    assert!(call(&app, "alarm", r#"{"hour":7}"#).await.content.contains("no clock"));
    app.add_tool(alarm(), Handler::new(|_| std::future::pending())).unwrap();
    assert_eq!(code(&app, "alarm").await.unwrap(), "timeout");
}

#[tokio::test]
async fn a_tool_can_be_off_ask_or_allowed_whatever_the_mode() {
    use PermissionMode::{Allow, Ask, ReadOnly};
    let app = App::new().await;
    let source = script("exports.one = () => 1; exports.two = () => 2;");
    let plugin = app.add(source.clone()).await;
    assert_eq!(names(&app).await, ["one", "two"]);
    for (policy, mode, expected) in [
        (ToolPolicy::Ask, Allow, Some("not_approved")),
        (ToolPolicy::Off, Allow, Some("not_approved")),
        (ToolPolicy::Allow, ReadOnly, Some("read_only_mode")),
        (ToolPolicy::Allow, Ask, None),
    ] {
        app.set_tool_policy(ID, "one", Some(policy)).await.unwrap();
        app.set_permission_mode(mode);
        assert_eq!(code(&app, "one").await.as_deref(), expected);
        assert_eq!(names(&app).await.len() == 1, policy == ToolPolicy::Off);
        assert_eq!(app.tool_settings().await.unwrap()[0].policy, Some(policy));
    }
    let unknown = app.set_tool_policy(ID, "three", None).await;
    assert_refused(unknown, "tool_not_found", "three");

    // Leave to run unasked survives neither a backup nor a removal, and all else does.
    app.set_tool_policy(ID, "two", Some(ToolPolicy::Off)).await.unwrap();
    app.set_tool_pinned(ID, "one", true).await.unwrap();
    let (path, other) = (app.folder.path().join("backup.zip"), App::new().await);
    app.export_backup(&path, ExportOptions::default()).await.unwrap();
    let backup = other.inspect_backup(path).await.unwrap();
    other.restore(&backup, RestoreOptions::default()).await.unwrap();
    plugin.remove().await.unwrap();
    app.add(source).await;
    for app in [app, other] {
        let settings = app.tool_settings().await.unwrap().into_iter();
        let settings = Vec::from_iter(settings.map(|it| (it.policy, it.is_pinned)));
        assert_eq!(settings, [(None, true), (Some(ToolPolicy::Off), false)]);
    }
}
