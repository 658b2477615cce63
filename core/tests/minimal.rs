//! A build with none of the optional parts: what must still work, and how the rest refuses.
#![cfg(not(any(feature = "chat", feature = "node")))]
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

#[allow(dead_code)]
#[path = "runtime/support/mod.rs"]
mod support;

use std::sync::Arc;

use carpel::{
    ChatOptions, ContextLimits, ExportOptions, MessageEvent, MessageRole, ModelEndpoint,
    PageOptions, SkillLayer, SlotOptions, WebPageOptions, WebRequest,
};
use serde_json::json;
use support::server::{Server, response};
use support::{App, Calls, assert_refused, hana, module, script};

#[tokio::test]
async fn the_examples_have_their_pages_tools_hooks_cron_and_memory() {
    const DAY: i64 = 86_400_000;
    let app = App::with(|options| options.clock = Some(Arc::new(|| 10 * DAY))).await;
    let (notes, chat) = (app.example("notes").await, app.conversation("c"));
    let limits = ContextLimits::default();
    chat.call("notes_add", r#"{"title":"Clementines"}"#, &limits).await.unwrap();
    let page = notes.open_page(&PageOptions::default()).await.unwrap();
    assert!(format!("{:?}", page.view().await.unwrap()).contains("Clementines"));

    let habits = app.example("habits").await;
    let page = habits.open_web_page(&WebPageOptions::default()).await.unwrap();
    assert_eq!(page.serve(WebRequest::new(page.url())).await.unwrap().status, 200);

    let journal = app.example("journal").await;
    let mut message = MessageEvent::new(MessageRole::User, "Bought a bicycle");
    message.time_ms = Some(DAY);
    chat.emit(message).await.unwrap();
    app.emit_daily_cron().await.unwrap();
    app.deliver_events().await.unwrap();
    let found = journal.run("journal_recall", json!({ "query": "bicycle" })).await.unwrap();
    assert!(found["entries"][0].as_str().unwrap().ends_with("Bought a bicycle"), "{found}");
}

#[tokio::test]
async fn a_script_fetches_and_has_each_of_the_webs_globals() {
    let server = Server::start(|_| response(200, &[], "tea"));
    let code = "exports.get = ({ url }) => fetch(url).text();
        exports.globals = () => Object.getOwnPropertyNames(Object.getPrototypeOf(globalThis))
            .filter((name) => globalThis[name]).includes('WebSocket') && crypto.randomUUID().length;";
    let app = App::new().await;
    let plugin = app.add(script(code).with("allowedHosts", json!(["127.0.0.1"]))).await;
    plugin.grant("host:127.0.0.1").await.unwrap();
    assert_eq!(plugin.run("get", json!({ "url": server.url("/") })).await.unwrap(), "tea");
    assert_eq!(plugin.get("globals").await, 36);
}

#[tokio::test]
async fn a_module_runs_unless_it_needs_node() {
    let app = App::new().await;
    let code =
        "export const wait = () => new Promise((done) => setTimeout(done, 1, typeof process));
        export const hash = () => crypto.subtle.digest('SHA-256', new Uint8Array(1));";
    let plugin = app.add(module(&["wait", "hash"], code)).await;
    assert_eq!(plugin.get("wait").await, "object");
    assert!(plugin.fails("hash").await.reason().contains("`node` feature"));
    let reads_files = module(&["read"], "export { readFileSync as read } from 'node:fs';");
    assert_refused(app.try_add(reads_files).await, "load_failed", "`node` feature");
}

#[tokio::test]
async fn a_user_can_still_sign_out() {
    let setting = json!([{
        "name": "account", "type": "oauth", "label": "Tea", "clientId": "tea", "hosts": ["tea.example"],
        "authorizationUrl": "https://tea.example/authorize", "tokenUrl": "https://tea.example/token",
    }]);
    let source = script("").with("allowedHosts", json!(["tea.example"])).with("config", setting);
    let app = App::new().await;
    app.add(source).await.sign_out("account").await.unwrap();
}

#[tokio::test]
async fn each_part_that_is_left_out_names_its_feature() {
    #[track_caller]
    fn lacks<T>(feature: &str, result: carpel::Result<T>) {
        assert_refused(result, "not_available", &format!("`{feature}` feature"));
    }
    let (app, server) = (App::new().await, Server::start(|_| response(500, &[], "")));
    let (file, url) = (app.folder.path().join("backup.zip"), server.url("/"));
    app.set_chat_endpoint(Some(ModelEndpoint::new("model", &url, "")));
    lacks("chat", app.conversation("c").send("Hello", &ChatOptions::default()).await);
    lacks("backup", app.export_backup(&file, ExportOptions::default()).await);
    lacks("backup", app.inspect_backup(&file).await);
    lacks("marketplace", app.marketplace(&url));
    lacks("mcp", app.mcp_server("work").connect(&url, Vec::new()).await);
    lacks("skills", app.add_skills_bytes(b"# Tea".to_vec(), SkillLayer::Global).await);
    lacks("sign-in", app.example("hello").await.sign_in("account").await);
    let development = app.development("../plugins");
    lacks("development", development.install("hello", SlotOptions::default()).await);
    let refusal = app.inspect_bytes(hana("tea").tool("brew", "").zip()).await.err().unwrap();
    assert!(refusal.reason().contains("HanaAgent"), "{refusal}");
    assert!(server.requests().is_empty());
}
