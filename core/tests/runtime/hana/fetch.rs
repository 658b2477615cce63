//! The grants and the manifest's rules for `fetch` and `ctx.network.fetch`.

use std::sync::Arc;

use carpel::{HttpRequest, HttpResponse, Plugin};
use serde_json::{Value, json};

use super::{assert_each_says, assert_says, evaluate, evaluating};
use crate::support::fakes::{Web, page};
use crate::support::server::{Server, response};
use crate::support::{App, Calls, Source, assert_refused, hana};

fn declaring(id: &str, network: Value) -> Source {
    evaluating(hana(id)).with("capabilities", ["network.fetch"]).with("network", network)
}

/// `/to/HOST` redirects there, and anything else gives five bytes.
async fn on_fake_web(source: Source) -> (App, Arc<Web>, Plugin) {
    let web = Web::new(async |request: HttpRequest| {
        Ok(match request.url.split_once("/to/") {
            Some((_, host)) => {
                let location = ("location".to_owned(), format!("https://{host}/"));
                HttpResponse::new(302, vec![location], Vec::new())
            }
            None => page("hello"),
        })
    });
    let app = App::with(|options| options.hosts.transport = Some(Arc::clone(&web) as _)).await;
    let plugin = app.add(source).await;
    (app, web, plugin)
}

#[tokio::test]
async fn the_global_fetch_needs_a_grant_for_each_hop() {
    let source = evaluating(hana("p")).tool("get", "await fetch('https://a.test/');");
    let (_app, web, plugin) = on_fake_web(source).await;
    assert_refused(plugin.call("get", "{}").await, "host_not_allowed", "Host not allowed: a.test");
    assert_eq!(plugin.grant_list().await, ["host:a.test pending"]);
    plugin.grant("host:a.test").await.unwrap();
    assert_each_says(
        &plugin,
        &[
            ("(await fetch('https://a.test/')).text()", "hello"),
            ("fetch('https://a.test/to/b.test')", "Host not allowed: b.test"),
            ("fetch('file:///data/a')", "http"),
        ],
    )
    .await;
    plugin.revoke("host:a.test").await.unwrap();
    assert_refused(plugin.call("get", "{}").await, "host_not_allowed", "a.test");
    assert_eq!(web.asked().len(), 2);
}

#[tokio::test]
async fn loopback_needs_its_own_grant_and_a_hanging_request_holds_up_no_other_call() {
    let server = Server::start(|request| match &*request.path {
        "/hang" => Vec::new(),
        _ => response(200, &[], "local"),
    });
    let app = App::new().await;
    let plugin = app.add(evaluating(hana("p"))).await;
    plugin.grant("host:*").await.unwrap();
    let get = format!("(await fetch('{}')).text()", server.url("/"));
    assert_says(&evaluate(&plugin, &get).await, "Host not allowed");
    assert!(server.requests().is_empty());
    plugin.grant("host:127.0.0.1").await.unwrap();
    let url = server.url("/hang");
    let hang = format!(
        "{{ const {{ signal }} = globalThis.stop = new AbortController();
        globalThis.hung = fetch('{url}', {{ signal }}).catch((error) => error.name); }}"
    );
    evaluate(&plugin, &hang).await;
    assert_eq!(evaluate(&plugin, &get).await, "local");
    assert_eq!(evaluate(&plugin, "(stop.abort(), hung)").await, "AbortError");
}

#[tokio::test]
async fn the_declared_fetch_makes_its_checks_in_order() {
    let rules = json!({ "allowedHosts": ["a.test", "*.b.test"], "maxResponseBytes": 4 });
    let (app, web, plugin) = on_fake_web(declaring("p", rules)).await;
    let undeclared = app.add(evaluating(hana("q"))).await;
    let refusal = evaluate(&undeclared, "ctx.network.fetch('nonsense')").await;
    assert_says(&refusal, "PLUGIN_NETWORK_CAPABILITY_NOT_DECLARED PLUGIN");
    for (url, code) in [
        ("nonsense", "URL_INVALID"),
        ("ftp://a.test", "URL_INVALID"),
        ("http://127.0.0.1", "PRIVATE_HOST_FORBIDDEN"),
        ("http://c.test", "SCHEME_NOT_ALLOWED"),
        ("https://b.test", "HOST_NOT_ALLOWED"),
        ("https://x.a.test", "HOST_NOT_ALLOWED"),
        ("https://x.b.test", "METHOD_NOT_ALLOWED"),
    ] {
        let post = format!("ctx.network.fetch('{url}', {{ method: 'POST' }}).catch((e) => e.code)");
        assert_eq!(evaluate(&plugin, &post).await, format!("PLUGIN_NETWORK_{code}"));
    }
    assert!(web.asked().is_empty());
    assert_each_says(
        &plugin,
        &[
            ("ctx.network.fetch('https://a.test')", "RESPONSE_TOO_LARGE"),
            ("ctx.network.fetch('https://a.test/to/b.test')", "HOST_NOT_ALLOWED"),
            (
                "(await ctx.network.fetch('https://x.b.test', { maxResponseBytes: 5 })).text()",
                "hello",
            ),
        ],
    )
    .await;
}

#[tokio::test]
async fn the_declared_fetch_caches_on_request_and_obeys_the_user() {
    let (_app, web, plugin) =
        on_fake_web(declaring("p", json!({ "allowedHosts": ["a.test"] }))).await;
    let cached = "(await ctx.network.fetch('https://a.test', { cacheTtlMs: 1e7 })).text()";
    let fresh = "(await ctx.network.fetch('https://a.test')).text()";
    assert_each_says(&plugin, &[cached, cached, cached, fresh].map(|code| (code, "hello"))).await;
    assert_eq!(web.asked().len(), 2);
    plugin.revoke("host:a.test").await.unwrap();
    assert_says(&evaluate(&plugin, fresh).await, "Host not allowed");
    plugin.revoke("network.fetch").await.unwrap();
    assert_says(&evaluate(&plugin, fresh).await, "not_granted");
}

#[tokio::test]
async fn the_declared_fetch_has_its_own_timeout() {
    let server = Server::start(|_| Vec::new());
    let app = App::new().await;
    let rules = json!({ "allowedHosts": ["127.0.0.1"], "allowLocalhost": true });
    let plugin = app.add(declaring("p", rules)).await;
    let get = format!("ctx.network.fetch('{}', {{ timeoutMs: 100 }})", server.url("/"));
    assert_says(&evaluate(&plugin, &get).await, "limit of 0.1");
}

#[tokio::test]
async fn revoking_the_network_also_stops_the_global_fetch_and_the_page() {
    let source = evaluating(super::routes::routed(""))
        .with("capabilities", ["network.fetch"])
        .with("network", json!({ "allowedHosts": ["a.test"] }));
    let (_app, _web, plugin) = on_fake_web(source).await;
    let page = super::routes::show(&plugin, carpel::Surface::Page).await;
    let page = page.unwrap();
    let reaches = async || {
        let fetched = evaluate(&plugin, "(await fetch('https://a.test/')).text()").await;
        let served = crate::web::get(&page, "/api/plugins/theme.css", &[]).await;
        let policy = crate::web::header(&served, "content-security-policy");
        let is_allowed = page.allows("https://a.test/").await.unwrap();
        [fetched == "hello", policy.contains("a.test"), is_allowed]
    };
    assert_eq!(reaches().await, [true; 3]);
    plugin.revoke("network.fetch").await.unwrap();
    assert_eq!(reaches().await, [false; 3]);
}
