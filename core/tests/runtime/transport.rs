//! An app's transport that streams, or hands requests back.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use carpel::{
    HostResult, HttpBody, HttpRequest, HttpStream, Options, Plugin, Result, StreamingTransport,
    async_trait,
};
use serde_json::{Value, json};

use crate::support::fakes::{Web, page};
use crate::support::server::{Server, response};
use crate::support::{App, Calls, assert_refused, eventually, script};

/// Answers for `app.test`, with a chunk for each part of the path, and hands the rest back.
#[derive(Default)]
struct Scripted {
    /// Each body that has not been dropped holds a clone.
    bodies: Arc<()>,
}

struct Steps {
    left: VecDeque<String>,
    _counted: Arc<()>,
}

#[async_trait]
impl StreamingTransport for Scripted {
    async fn start(&self, request: HttpRequest) -> HostResult<Option<HttpStream>> {
        let Some(path) = request.url.strip_prefix("https://app.test/") else {
            return Ok(None);
        };
        let (status, headers, path) = match path.strip_prefix("to/") {
            Some(location) => (302, vec![("Location".into(), location.into())], "moved"),
            None => (200, Vec::new(), path),
        };
        let body = Steps {
            left: path.split('/').map(str::to_owned).collect(),
            _counted: Arc::clone(&self.bodies),
        };
        Ok(Some(HttpStream::new(status, headers, body)))
    }
}

#[async_trait]
impl HttpBody for Steps {
    async fn chunk(&mut self) -> HostResult<Option<Vec<u8>>> {
        match self.left.front().map(String::as_str) {
            Some("fail") => Err("the line dropped".into()),
            Some("panic") => panic!("as asked"),
            Some("stall") => std::future::pending().await,
            Some("endless") => Ok(Some(vec![b'x'; 100])),
            Some("nothing") => Ok(Some(Vec::new())),
            _ => Ok(self.left.pop_front().map(String::into_bytes)),
        }
    }
}

async fn through(transport: &Arc<Scripted>, configure: impl FnOnce(&mut Options)) -> (App, Plugin) {
    let app = App::with(|options| {
        options.hosts.streaming_transport = Some(transport.clone());
        configure(options);
    })
    .await;
    let source = script("exports.get = ({ url }) => fetch(url).body;");
    let plugin = app.add(source.with("allowedHosts", ["app.test", "127.0.0.1"])).await;
    (app, plugin)
}

async fn get(plugin: &Plugin, url: &str) -> Result<Value> {
    plugin.run("get", json!({ "url": url })).await
}

#[tokio::test]
async fn each_hop_is_streamed_by_the_app_or_handed_back() {
    let server = Server::start(|request| match request.path.strip_prefix("/to/") {
        Some(location) => response(302, &[("Location", location)], ""),
        None => response(200, &[], "built in"),
    });
    let (_app, plugin) = through(&Arc::default(), |_| {}).await;
    let to_the_app = server.url("/to/https://app.test/one//two");
    assert_eq!(get(&plugin, &to_the_app).await.unwrap(), "onetwo");
    let from_the_app = format!("https://app.test/to/{}", server.url("/"));
    assert_eq!(get(&plugin, &from_the_app).await.unwrap(), "built in");

    let ungranted = from_the_app.replace("127.0.0.1", "localhost");
    assert_refused(get(&plugin, &ungranted).await, "host_not_allowed", "localhost");
    assert_eq!(server.requests().len(), 2);
}

#[tokio::test]
async fn a_request_is_handed_back_to_the_apps_other_transport_first() {
    let server = Server::start(|_| response(200, &[], "built in"));
    let web = Web::new(async |_| Ok(page("whole")));
    let (_app, plugin) = through(&Arc::default(), |it| it.hosts.transport = Some(web)).await;
    assert_eq!(get(&plugin, "https://app.test/a/b").await.unwrap(), "ab");
    assert_eq!(get(&plugin, &server.url("/")).await.unwrap(), "whole");
}

#[tokio::test]
async fn a_body_that_goes_wrong_fails_its_request_and_is_dropped_and_audited() {
    let transport = Arc::default();
    let (_app, plugin) = through(&transport, |options| {
        options.limits.response_bytes = 1000;
        options.limits.fetch_timeout = Duration::from_secs(1);
    })
    .await;
    let cases = [
        ("fail", "host_failed", "the line dropped"),
        ("panic", "host_failed", "panicked"),
        ("endless", "limit_exceeded", "1000 bytes"),
        ("stall", "timeout", "fetch limit of 1 s"),
        ("nothing", "timeout", "fetch limit of 1 s"),
    ];
    for (step, code, words) in cases {
        let url = format!("https://app.test/start/{step}");
        assert_refused(get(&plugin, &url).await, code, words);
        eventually(async || (Arc::strong_count(&transport.bodies) == 1).then_some(())).await;
    }
    let audit = plugin.audit(0).await.unwrap().into_iter();
    let contacts = audit.filter(|entry| entry.target == "app.test");
    let codes = Vec::from_iter(contacts.map(|entry| entry.error_code.unwrap()));
    assert_eq!(codes, cases.map(|case| case.1));
}
