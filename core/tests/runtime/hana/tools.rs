//! Tools, their context and their results.

use carpel::PermissionMode;
use serde_json::json;

use super::tool_names;
use crate::support::{App, Calls, assert_refused, hana};

#[tokio::test]
async fn every_result_becomes_content_blocks() {
    let app = App::new().await;
    let plugin = app.add(hana("p").tool("echo", "return input.value;")).await;
    let text = |text: &str| json!({ "content": [{ "type": "text", "text": text }] });
    let card =
        json!({ "content": [], "details": { "card": { "route": "/c", "pluginId": "other" } } });
    let stamped = json!({ "content": [], "details": { "card": { "type": "iframe", "route": "/c", "pluginId": "p" } } });
    for (value, expected) in [
        (json!("好"), text("好")),
        (json!(null), text("")),
        (json!(3), text("3")),
        (json!({ "a": 1 }), text(r#"{"a":1}"#)),
        (json!({ "content": "plain" }), text("plain")),
        (card, stamped),
    ] {
        assert_eq!(plugin.run("echo", json!({ "value": value })).await.unwrap(), expected);
    }
}

#[tokio::test]
async fn a_tool_is_listed_without_running_and_its_arguments_are_checked() {
    let mut app = App::new().await;
    let code = "import { defineTool } from '@hana/plugin-runtime';
        console.log('loaded');
        export const promptGuidelines = ['Use search first.'];
        export const { name, description, parameters, execute } = defineTool({
          name: 'search', description: 'Searches',
          parameters: { properties: { count: { type: 'integer' } }, required: ['count'] },
          execute: (input) => typeof input.count,
        });";
    app.add(hana("my.plugin").file("tools/any.js", code)).await;
    app.restart(|_| {}).await;

    let plugin = app.plugin("my.plugin");
    assert_eq!(tool_names(&app).await, ["my_plugin_search"]);
    assert!(app.prompt().await.unwrap().contains("Use search first."));
    assert_refused(plugin.call("search", "{}").await, "invalid_arguments", "count");
    assert_eq!(plugin.log_lines().await, ["loaded"], "only the install has run it");
    let result = plugin.run("search", json!({ "count": "3" })).await.unwrap();
    assert_eq!(result["content"][0]["text"], "number");
}

#[tokio::test]
async fn a_call_knows_its_conversation_and_can_stage_a_file() {
    let app = App::with(|options| options.permission_mode = PermissionMode::Allow).await;
    let source = hana("p").file("assets/a.png", "12345").tool(
        "stage",
        "import { createMediaDetails } from '@hana/plugin-runtime';
         await new Promise((done) => setTimeout(done, 1));
         const [item] = createMediaDetails([ctx.stageFile({ filePath: `${ctx.pluginDir}/assets/a.png` })]).media.items;
         ctx.log.info(ctx.pluginKey, ctx.sessionRef.sessionId, ctx.sessionPath, item.sessionId, item.label, item.mime, item.size);
         ctx.stageFile({ filePath: '/etc/hostname' });",
    );
    let plugin = app.add(source).await;
    let result = app.conversation("c1").call("p_stage", "{}", &Default::default()).await.unwrap();
    assert!(result.content.contains("not a file in the plugin's package"));
    assert_eq!(plugin.log_lines().await[0], "community:p c1 c1 c1 a.png image/png 5");
    assert_refused(plugin.call("stage", "{}").await, "plugin_error", "needs a sessionId");
}

#[tokio::test]
async fn session_permission_decides_in_each_mode() {
    let app = App::new().await;
    let mut source = hana("p").with("network", json!({ "allowedHosts": [] }));
    let permissions = [
        "{ readOnly: true }",
        "{ kind: 'read' }",
        "{ kind: 'plugin_output' }",
        "{ auto: 'allow' }",
        "{ kind: 'external_side_effect' }",
        "undefined",
    ];
    for (number, permission) in permissions.iter().enumerate() {
        let code = format!(
            "export const name = 't{number}', description = 'd', execute = () => '', sessionPermission = {permission};"
        );
        source = source.file(&format!("tools/{number}.js"), code);
    }
    app.add(source).await;
    let chat = app.conversation("c1");
    for (mode, allowed) in [
        (PermissionMode::ReadOnly, 2),
        (PermissionMode::Ask, 2),
        (PermissionMode::Auto, 4),
        (PermissionMode::Allow, 6),
    ] {
        chat.set_permission_mode(Some(mode)).await.unwrap();
        for number in 0..permissions.len() {
            let result =
                chat.call(&format!("p_t{number}"), "{}", &Default::default()).await.unwrap();
            assert_eq!(result.error_code.is_none(), number < allowed, "{mode:?} {number}");
        }
    }
}
