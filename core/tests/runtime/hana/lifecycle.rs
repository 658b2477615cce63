//! Trust, activation, dynamic tools and unloading.

use std::time::Duration;

use serde_json::json;

use super::tool_names;
use crate::support::{App, Calls, Source, assert_refused, eventually, hana};

const SLEEP: &str = "await new Promise((done) => setTimeout(done, 20));";

fn dynamic() -> Source {
    hana("p").onload(&format!(
        "{SLEEP}
         const drop = ctx.registerTool({{ name: 'once', description: 'd', execute: () => {{ drop(); return 'gone'; }} }});
         ctx.registerTool({{
           name: 'more', description: 'd', invocationStyle: 'pi_tool',
           execute: (id, input) => void ctx.registerTool({{ name: input.name, description: 'd', execute: () => typeof id }}),
         }});"
    ))
}

#[tokio::test]
async fn dynamic_tools_come_and_go_and_wake_their_plugin() {
    let mut app = App::new().await;
    app.add(dynamic()).await;
    app.restart(|_| {}).await;
    let plugin = app.plugin("p");
    assert_eq!(tool_names(&app).await, ["p_once", "p_more"]);

    assert_eq!(plugin.text("once").await, "gone");
    plugin.run("more", json!({ "name": "new" })).await.unwrap();
    assert_eq!(tool_names(&app).await, ["p_more", "p_new"]);
    assert_eq!(plugin.text("new").await, "string");
    assert_eq!(plugin.fails("once").await.code(), "tool_not_found");
}

#[tokio::test]
async fn a_restricted_plugin_has_no_lifecycle_handlers_or_dynamic_tools() {
    let app = App::new().await;
    let source = hana("p").file("index.js", "throw new Error('ran');").tool(
        "look",
        "return [typeof ctx.registerTool, typeof ctx.bus.handle, typeof ctx.bus.request];",
    );
    let looked = app.add(source).await.object("look").await;
    assert_eq!(looked, json!(["undefined", "undefined", "function"]));
}

#[tokio::test]
async fn without_full_access_nothing_of_the_plugin_loads() {
    let app = App::new().await;
    let plugin = app.add(dynamic().tool("plain", "return 1;")).await;
    plugin.revoke("full-access").await.unwrap();
    assert_eq!(tool_names(&app).await, [""; 0]);
    assert_refused(plugin.call("plain", "{}").await, "not_granted", "full-access");

    plugin.grant("full-access").await.unwrap();
    assert_eq!(tool_names(&app).await.len(), 3);
    plugin.revoke("full-access").await.unwrap();
    let restricted = app.add(hana("p").tool("plain", "return 2;")).await;
    assert_eq!(restricted.text("plain").await, "2");
}

#[tokio::test]
async fn unloading_runs_onunload_and_then_the_disposers_newest_first() {
    let mut app = App::new().await;
    let code = format!(
        "import {{ definePlugin }} from '@hana/plugin-runtime';
         export default definePlugin({{
           onload(ctx, {{ register }}) {{
             ctx.log.info('load', ctx.config.get('saved'));
             register(() => ctx.log.info('first'));
             register(() => {{ throw 'second'; }});
             register(ctx.registerTool({{ name: 'a', description: 'd', execute() {{}} }}));
           }},
           async onunload(ctx) {{ {SLEEP} ctx.config.set('saved', 1); ctx.log.info('unload'); }},
         }});"
    );
    let source = hana("p").with("trust", "full-access").file("index.js", code);
    let plugin = app.add(source).await;
    app.release_memory();
    plugin.get("a").await;
    app.restart(|_| {}).await;

    let unloading = ["unload", "Uncaught second", "first"];
    let expected = [&["load undefined"][..], &unloading, &["load 1"], &unloading].concat();
    assert_eq!(app.plugin("p").log_lines().await, expected);
    assert_eq!(tool_names(&app).await, ["p_a"], "it only sleeps");
}

#[tokio::test]
async fn an_endless_onunload_holds_nothing_up() {
    let app = App::new().await;
    let code = "export default class { onunload() { for (;;); } }";
    let source = hana("p").with("trust", "full-access").file("index.js", code);
    let plugin = app.add(source.tool("a", "return 'up';")).await;
    app.release_memory();
    assert_eq!(plugin.text("a").await, "up");
    app.close().await.unwrap();
}

#[tokio::test]
async fn the_triggering_call_awaits_a_deferred_lifecycle() {
    let mut app = App::new().await;
    let source = hana("p")
        .onload(&format!("{SLEEP} ctx.ready = (ctx.ready ?? 0) + 1;"))
        .with("activationEvents", json!(["onToolCall:search"]))
        .tool("search", "return `${ctx.ready}`;")
        .tool("other", "return `${ctx.ready}`;");
    let plugin = app.add(source).await;
    assert_eq!(plugin.text("other").await, "undefined");
    let both = tokio::join!(plugin.text("search"), plugin.text("search"));
    assert_eq!(both, ("1".to_owned(), "1".to_owned()));

    app.restart(|_| {}).await;
    assert_eq!(app.plugin("p").text("other").await, "1", "once begun, it stays begun");
}

#[tokio::test]
async fn a_call_that_times_out_during_activation_never_runs() {
    let app = App::new().await;
    let source = hana("p")
        .onload("while (!ctx.config.get('go')) await new Promise((done) => setTimeout(done, 5));")
        .with("activationEvents", json!(["onToolCall"]))
        .tool("say", "ctx.log.info(input.word ?? 'late');");
    let plugin = app.add(source).await;
    assert_refused(plugin.within(200, "say").await, "timeout", "");
    plugin.set_data(r#"["config","global","","go"]"#, "true").await.unwrap();
    plugin.run("say", json!({ "word": "in time" })).await.unwrap();
    assert!(!plugin.log_lines().await.contains(&"late".to_owned()));
}

#[tokio::test]
async fn a_failing_onload_fails_the_install_and_leaves_the_old_version() {
    let app = App::with(|options| options.limits.load_timeout = Duration::from_secs(3)).await;
    let version = |number: &str, onload| {
        hana("p")
            .with("version", number)
            .onload(onload)
            .tool("which", &format!("return '{number}';"))
    };
    let plugin = app.add(version("1.0.0", "")).await;
    let thrown = app.try_add(version("2.0.0", "await null; throw new Error('broken');")).await;
    assert_refused(thrown, "load_failed", "broken");
    assert!(app.try_add(version("2.0.0", "await new Promise(() => {});")).await.is_err());
    // This one passes its trial, where the bus has nothing for it.
    let late = "await ctx.bus.request('other:ping'); throw new Error('late');";
    app.add(hana("other").onload("ctx.bus.handle('other:ping', () => 1);")).await;
    assert_refused(app.try_add(version("2.0.0", late)).await, "load_failed", "late");
    assert_eq!(plugin.text("which").await, "1.0.0");
}

#[tokio::test]
async fn timers_of_the_lifecycle_run_once_the_plugin_is_woken() {
    let mut app = App::new().await;
    let tick = "const run = (ctx.config.get('runs') ?? 0) + 1; ctx.config.set('runs', run);
                setTimeout(() => ctx.log.info('tick', run), 1);";
    app.add(hana("p").onload(tick)).await;
    app.restart(|_| {}).await;
    let plugin = app.plugin("p");
    plugin.wake().await.unwrap();
    eventually(async || plugin.log_lines().await.into_iter().find(|line| line == "tick 2")).await;
}
