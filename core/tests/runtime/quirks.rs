//! What published plugins do that the format's guide does not describe.

use carpel::{Approval, ModelEndpoint};
use serde_json::{Value, json};

use crate::support::fakes::{Models, User, Web, page};
use crate::support::server::{Server, response};
use crate::support::{App, Calls, assert_refused, script};

#[tokio::test]
async fn a_fixed_host_is_missing_from_the_manifest_and_its_url_has_a_bare_percent() {
    let (web, user) = (Web::always(page("high\n")), User::always(Approval::Allow));
    let app = App::with(|options| {
        options.hosts.transport = Some(web.clone());
        options.hosts.grant_approver = Some(user);
    })
    .await;
    let code = "exports.tide = function () {
        return fetch('https://tides.test/' + encodeURIComponent('青岛') + '?show=%l+%z').body;
    };";
    assert_eq!(app.add(script(code)).await.get("tide").await, "high\n");
    let url = "https://tides.test/%E9%9D%92%E5%B2%9B?show=%l+%z";
    assert_eq!(web.asked()[0].url, url);
}

#[tokio::test]
async fn the_server_comes_from_a_setting_and_gets_patches_with_an_empty_header() {
    let server = Server::start(|_| response(204, &[], ""));
    let code = "exports.tick = async function () {
        const headers = { Prefer: '', 'Content-Type': 'application/json' };
        const done = await fetch(config.server, { method: 'PATCH', headers, body: '{}' });
        const gone = await fetch(config.server, { method: 'DELETE', headers, body: undefined });
        return [done.status, await gone.text()];
    };";
    let app = App::new().await;
    let fields = json!([{ "name": "server", "required": true }]);
    let plugin = app.add(script(code).with("config", fields)).await;
    let saved = plugin.save(json!({ "server": server.url("/todo") })).await;
    let offered = saved.unwrap().offered_grants;
    plugin.grant(&offered[0]).await.unwrap();

    assert_eq!(plugin.get("tick").await, json!([204, ""]));
    let requests = server.requests();
    let sent = [0, 1].map(|i| (&*requests[i].method, requests[i].header("prefer")));
    assert_eq!(sent, [("PATCH", Some("")), ("DELETE", Some(""))]);
}

#[tokio::test]
async fn a_poller_sleeps_between_requests_and_tests_for_abort_controller() {
    let web = Web::always(page("waiting"));
    let app = App::with(|options| options.hosts.transport = Some(web.clone())).await;
    let code = "exports.poll = async () => {
        const signal = typeof AbortController === 'undefined' ? null : new AbortController().signal;
        const start = Date.now();
        for (const round of [1, 2, 3]) {
          await fetch('https://jobs.test/' + round, { signal });
          await new Promise((wake) => setTimeout(wake, 20));
        }
        return Date.now() - start;
    };";
    let source = script(code).with("allowedHosts", json!(["jobs.test"]));
    let took = app.add(source).await.get("poll").await;
    assert!(took.as_u64().unwrap() >= 59);
    assert_eq!(web.asked().len(), 3);
}

#[tokio::test]
async fn top_level_functions_store_through_a_synchronous_bridge() {
    let code = "function stamp({ card }) {
        const stamps = JSON.parse(Bridge.getData(`card ${card}`) || '[]');
        Bridge.setData(`card ${card}`, JSON.stringify([...stamps, stamps.length]));
        return Bridge.getData(`card ${card}`);
    }";
    let app = App::new().await;
    let plugin = app.add(script(code).tools(&["stamp"])).await;
    for stamps in ["[0]", "[0,1]"] {
        let result = plugin.run("stamp", json!({ "card": "茶" })).await;
        assert_eq!(result.unwrap(), stamps);
    }
    assert_eq!(plugin.stored("card 茶").await, "\"[0,1]\"");
}

#[tokio::test]
async fn a_page_only_plugin_may_have_an_empty_script_no_author_and_no_page_file() {
    for code in ["", "// Nothing here.", "exports = {};"] {
        let app = App::new().await;
        let source = script(code)
            .with("tools", Value::Null)
            .with("author", "")
            .with("customPageWebView", json!({ "entry": "lost.html" }));
        let info = app.add(source).await.info().await.unwrap();
        let warnings = info.package.warnings;
        assert!(warnings.iter().any(|warning| warning.contains("lost.html")));
        assert!(info.enabled && info.package.tools.is_empty());
    }
}

#[tokio::test]
async fn a_script_probes_for_a_shell_as_it_loads() {
    let code = "try { Bridge.executeCommand('true'); } catch (ignored) {}
        exports.shell = function () { return Bridge.executeCommand('true').output; };";
    let app = App::new().await;
    let plugin = app.add(script(code)).await;
    assert_refused(plugin.call("shell", "").await, "not_available", "no shell");
}

#[tokio::test]
async fn a_model_setting_is_used_as_text_with_flat_siblings() {
    let web = Web::always(page(""));
    let model = ModelEndpoint::new("small-1", "https://llm.test/v1", "sk-live");
    let app = App::with(|options| {
        options.hosts.transport = Some(web.clone());
        options.hosts.models = Some(Models::always(Some(model)));
    })
    .await;
    let code = "exports.ask = () => fetch(`${config.writer_base_url}/chat`, {
        method: 'POST',
        headers: { Authorization: config.writer_api_key, 'X-Model': config.writer },
        body: JSON.stringify({ model: config.writer || 'fallback', spare: config.spare || 'none' }),
    }).ok;";
    let fields = ["writer", "spare"].map(|name| json!({ "name": name, "type": "model" }));
    let plugin = app.add(script(code).with("config", json!(fields))).await;
    plugin.save(json!({ "writer": "mine" })).await.unwrap();
    plugin.grant("host:llm.test").await.unwrap();

    assert_eq!(plugin.get("ask").await, true);
    let request = &web.asked()[0];
    assert_eq!(request.url, "https://llm.test/v1/chat");
    assert_eq!([&request.headers[0].1, &request.headers[1].1], ["sk-live", "small-1"]);
    let body = r#"{"model":"small-1","spare":"none"}"#;
    assert_eq!(request.body.as_deref(), Some(body.as_bytes()));
}

#[tokio::test]
async fn settings_have_undocumented_types_and_keys_typed_as_strings() {
    let fields = json!([
        { "name": "rounds", "type": "integer", "default": 4, "min": 1 },
        { "name": "notes", "type": "textarea" },
        { "name": "service_key", "type": "string" },
    ]);
    let code = "exports.show = () => { console.log(config); return config.rounds + 1; };";
    let app = App::new().await;
    let plugin = app.add(script(code).with("config", fields)).await;
    let half = plugin.save(json!({ "rounds": 1.5 })).await;
    assert_refused(half, "invalid_config", "whole number");
    let form = json!({ "rounds": "6", "notes": "a\nb", "service_key": "k-123456" });
    plugin.save(form).await.unwrap();

    assert_eq!(plugin.get("show").await, 7);
    let line = r#"{"rounds":6,"notes":"a\nb","service_key":"********"}"#;
    assert_eq!(plugin.log_lines().await, [line]);
}

#[tokio::test]
async fn a_key_pasted_with_its_scheme_is_masked_without_it_too() {
    let code = "exports.show = () => console.log(config.pass.split(' ').pop());";
    let app = App::new().await;
    let fields = json!([{ "name": "pass", "type": "password" }]);
    let plugin = app.add(script(code).with("config", fields)).await;
    let form = json!({ "pass": "Bearer k-123456" });
    plugin.save(form).await.unwrap();
    plugin.get("show").await;
    assert_eq!(plugin.log_lines().await, ["********"]);
}

#[tokio::test]
async fn a_failure_that_a_tool_returns_is_its_result() {
    let code = "exports.find = () => ({ success: false, error: '没有找到' });";
    let app = App::new().await;
    let result = app.add(script(code)).await.get("find").await;
    assert_eq!(result, json!({ "success": false, "error": "没有找到" }));
}

#[tokio::test]
async fn text_that_mentions_async_and_await_is_left_alone() {
    let code = "exports.help = () => LATER; var LATER = 'write async function f() { await g(); }';";
    let app = App::new().await;
    let help = app.add(script(code)).await.get("help").await;
    assert_eq!(help, "write async function f() { await g(); }");
}

#[tokio::test]
async fn a_response_of_megabytes_is_parsed_and_much_of_it_stored() {
    let web = Web::always(page(&json!(vec!["x".repeat(1000); 3000]).to_string()));
    let app = App::with(|options| options.hosts.transport = Some(web)).await;
    let code = "exports.load = () => {
        dataStore.set('cache', fetch('https://big.test/').json().slice(0, 700).join(''));
        return dataStore.get('cache').length;
    };";
    let source = script(code).with("allowedHosts", json!(["*"]));
    assert_eq!(app.add(source).await.get("load").await, 700_000);
}
