//! Whatever a plugin leaves in the store counts against a quota of its own.

use std::sync::Arc;

use carpel::{ChatOptions, ModelEndpoint};
use serde_json::json;

use super::{assert_says, evaluate, evaluating};
use crate::support::fakes::Vault;
use crate::support::model::{chat_server, says};
use crate::support::{App, Calls, Source, eventually, hana};

const QUOTA: u64 = 400_000;

fn hoarder(id: &str) -> Source {
    let properties = json!({
        "token": { "type": "string", "scope": "per-agent", "sensitive": true },
        "city": { "type": "string" },
    });
    let onload = "globalThis.heard = 0;
        ctx.bus.subscribe((event) => { if (event.type === 'news') heard++; });
        await ctx.bus.request('task:register-handler', { type: 'job', abort() {}, run() {} });";
    evaluating(hana(id).onload(onload))
        .with("capabilities", json!(["session", "task"]))
        .with("contributes", json!({ "configuration": { "properties": properties } }))
}

async fn app(configure: impl FnOnce(&mut carpel::Options)) -> App {
    let app = App::with(|options| {
        (options.limits.data_bytes, options.manual_delivery) = (QUOTA, true);
        configure(options);
    });
    let app = app.await;
    app.bus().set_assistant(Some(ChatOptions::default()));
    app
}

#[tokio::test]
async fn every_way_to_store_meets_the_data_quota() {
    for store in [
        "await ask('deferred:register', { taskId: 'd', sessionId });
         await ask('deferred:resolve', { taskId: 'd', result: text })",
        "await ask('task:register', { taskId: 't' + i, type: 'job', meta: { text } })",
        "await ask('task:schedule', { scheduleId: 's' + i, type: 'job', intervalMs: 1e6, payload: text })",
        "for (let n = 0; n < 34; n++) await ask('session:create', { title: text.slice(0, 1000) })",
        "ctx.config.set('token', text, { scope: 'per-agent', agentId: 'a' + i })",
    ] {
        let app = app(|options| options.hosts.secrets = Some(Arc::new(Vault::default()))).await;
        let plugin = app.add(hoarder("p")).await;
        let code = format!(
            "{{ const ask = (...all) => ctx.bus.request(...all), text = 'x'.repeat(45000);
                const {{ sessionId }} = await ask('session:create', {{}});
                for (let i = 0; i < 20; i++) {{
                  try {{ {store} }} catch (error) {{ return `${{i}} ${{error.message}}`; }}
                }} }}"
        );
        let refusal = evaluate(&plugin, &code).await;
        assert_says(&refusal, "quota of 400000 bytes (data_bytes)");
        assert!(refusal.as_str().unwrap().starts_with(['8', '9']), "{store}: {refusal}");
        plugin.save(json!({ "city": "y".repeat(100_000) })).await.unwrap();
        plugin.purge().await.unwrap();
        let plugin = app.add(hoarder("p")).await;
        plugin.set_data("k", &format!("\"{}\"", "x".repeat(QUOTA as usize - 3))).await.unwrap();
    }
}

#[tokio::test]
async fn injected_messages_count_until_their_conversation_goes_and_a_purge_takes_those_that_wait() {
    let app = app(|_| {}).await;
    let (plugin, text) = (app.add(hoarder("p")).await, "x".repeat(300_000));
    app.add(hoarder("other")).await;
    let (first, second) = (app.conversation("c1"), app.conversation("c2"));
    first.inject("p", &text).await.unwrap();
    assert_eq!(second.inject("p", &text).await.unwrap_err().code(), "limit_exceeded");
    second.inject("other", &text).await.unwrap();
    first.delete().await.unwrap();
    second.inject("p", &text).await.unwrap();
    plugin.purge().await.unwrap();
    let left = second.messages(0).await.unwrap().into_iter().map(|it| it.injected_by.unwrap());
    assert_eq!(Vec::from_iter(left), ["other"]);
}

#[tokio::test]
async fn a_plugin_pays_for_the_turns_that_it_starts() {
    let server = chat_server(|_| says(&"word ".repeat(30_000)));
    let endpoint = ModelEndpoint::new("tiny", server.url("/v1/"), "");
    let app = app(|options| options.chat_endpoint = Some(endpoint)).await;
    let plugin = app.add(hoarder("p")).await;
    let send = "{ globalThis.own ??= await ctx.bus.request('session:create', {});
        return ctx.bus.request('session:send', { sessionId: own.sessionId, text: 'More' }); }";
    let is_refused = async || evaluate(&plugin, send).await.to_string().contains("quota");
    eventually(async || (is_refused().await || server.requests().len() > 8).then_some(())).await;
    assert!(server.requests().len() <= 8);
}

#[tokio::test]
async fn a_sender_pays_for_its_waiting_events_and_uses_up_nothing_of_others() {
    let app = app(|_| {}).await;
    let [loud, quiet] = [app.add(hoarder("loud")).await, app.add(hoarder("quiet")).await];
    let ear = app.add(hoarder("ear")).await;
    for plugin in [&loud, &quiet, &ear] {
        plugin.grant("bus").await.unwrap();
    }
    quiet.set_enabled(false).await.unwrap();
    let emit = |count| {
        format!(
            "{{ for (let i = 0; i < {count}; i++) ctx.bus.emit({{ type: 'news', text: 'x'.repeat(30000) }}); }}"
        )
    };
    evaluate(&loud, &emit(10)).await;
    assert!(loud.log_lines().await[0].contains("100000 bytes (data_bytes)"));
    let audit = ear.audit(0).await.unwrap();
    let refused = audit.iter().filter(|it| it.error_code.as_deref() == Some("limit_exceeded"));
    assert_eq!(refused.count(), 7);

    quiet.set_enabled(true).await.unwrap();
    evaluate(&quiet, &emit(1)).await;
    let news = json!({ "type": "news", "text": "x".repeat(60_000) }).to_string();
    let is_queued =
        async || app.bus().emit(&news, None).await.unwrap().queued_for.contains(&"ear".into());
    assert_eq!([is_queued().await, is_queued().await], [true, false]);
    ear.set_data("k", &format!("\"{}\"", "x".repeat(QUOTA as usize - 3))).await.unwrap();
    app.deliver_events().await.unwrap();
    assert_eq!(evaluate(&ear, "heard").await, 5);

    evaluate(&loud, &emit(1)).await;
    app.deliver_events().await.unwrap();
    evaluate(&loud, &emit(1)).await;
    loud.purge().await.unwrap();
    app.deliver_events().await.unwrap();
    assert_eq!(evaluate(&ear, "heard").await, 6);
}
