//! What a plugin may reach, and how the user is asked.

use std::sync::Arc;
use std::time::Duration;

use carpel::{Approval, Options, Plugin, Result};
use serde_json::{Value, json};

use crate::support::fakes::{User, Web, page};
use crate::support::{App, Calls, ID, Source, assert_refused, eventually, script};

const CODE: &str = "const visit = (host) => fetch(`https://${host}/`).body;
    const attempt = (host) => { try { return visit(host); } catch (e) { return e.code; } };
    exports.visit = (p) => visit(p.host);
    exports.ping = () => 1;
    exports.many = (p) => Array.from({ length: p.count }, (_, i) => attempt(`h${i}.test`));
    exports.later = () => setTimeout(() => dataStore.set('later', attempt('a.test')), 5);
    exports.twice = () => {
      dataStore.set('first', attempt('a.test'));
      while (!dataStore.get('go'));
      return attempt('a.test');
    };";

async fn app_with(user: Option<&Arc<User>>, configure: impl FnOnce(&mut Options)) -> App {
    App::with(|options| {
        options.hosts.transport = Some(Web::always(page("hi")));
        options.hosts.grant_approver = user.map(|user| Arc::clone(user) as _);
        configure(options);
    })
    .await
}

fn listing(version: &str, hosts: &[&str]) -> Source {
    script(CODE).with("version", version).with("allowedHosts", hosts)
}

async fn visit(plugin: &Plugin, host: &str) -> Result<Value> {
    plugin.run("visit", json!({ "host": host })).await
}

async fn reaches(plugin: &Plugin, host: &str) -> bool {
    let result = visit(plugin, host).await;
    result.inspect_err(|error| assert_eq!(error.code(), "host_not_allowed")).is_ok()
}

#[tokio::test]
async fn only_a_yes_or_a_no_is_remembered() {
    for (answer, state, questions) in [
        (Approval::Allow, "granted", 1),
        (Approval::Deny, "denied", 1),
        (Approval::NotNow, "pending", 2),
    ] {
        let user = User::always(answer);
        let app = app_with(Some(&user), |_| {}).await;
        let plugin = app.add(script(CODE)).await;
        for host in ["a.test", "A.test.:8443"] {
            assert_eq!(reaches(&plugin, host).await, answer == Approval::Allow);
        }
        assert_eq!(plugin.grant_list().await, [format!("host:a.test {state}")]);
        let asked = user.asked();
        assert_eq!(asked.len(), questions);
        let names = [&asked[0].plugin_id, &asked[0].plugin_name, &asked[0].grant];
        assert_eq!(names, [ID, "Test", "host:a.test"]);
    }
}

#[tokio::test]
async fn without_an_approver_a_request_is_denied_and_pending() {
    let app = app_with(None, |_| {}).await;
    let plugin = app.add(script(CODE)).await;
    let words = "Host not allowed: a.test";
    assert_refused(visit(&plugin, "a.test").await, "host_not_allowed", words);
    assert_eq!(plugin.grant_list().await, ["host:a.test pending"]);
    plugin.grant("host:https://A.test/path").await.unwrap();
    assert!(reaches(&plugin, "a.test").await);
    assert_eq!(plugin.grant_list().await, ["host:a.test granted"]);
}

#[tokio::test]
async fn a_prompt_lapses_and_stays_pending() {
    let user = User::new(|_| std::future::pending());
    let limit = Duration::from_millis(100);
    let app = app_with(Some(&user), |options| options.limits.prompt_timeout = limit).await;
    let plugin = app.add(script(CODE)).await;
    assert!(!reaches(&plugin, "a.test").await);
    assert_eq!(plugin.grant_list().await, ["host:a.test pending"]);
}

#[tokio::test]
async fn deadlines_stand_still_while_the_user_thinks() {
    let user = User::new(async |_| {
        tokio::time::sleep(Duration::from_secs(3)).await;
        Ok(Approval::Allow)
    });
    let app = app_with(Some(&user), |options| {
        options.limits.tool_timeout = Duration::from_secs(2);
        options.limits.fetch_timeout = Duration::from_secs(2);
    })
    .await;
    let plugin = app.add(script(CODE)).await;
    let (asking, queued) = tokio::join!(reaches(&plugin, "a.test"), async {
        eventually(async || user.asked().pop()).await;
        plugin.get("ping").await
    });
    assert!(asking && queued == 1);
}

#[tokio::test]
async fn cancelling_a_call_withdraws_its_prompt() {
    let open_prompts = Arc::new(());
    let counter = Arc::downgrade(&open_prompts);
    let user = User::new(move |_| {
        let open = counter.upgrade();
        async move {
            let _open = open;
            std::future::pending().await
        }
    });
    let app = app_with(Some(&user), |_| {}).await;
    let plugin = app.add(script(CODE)).await;
    let count_is = async |count: usize| {
        eventually(async || (Arc::strong_count(&open_prompts) == count + 1).then_some(())).await;
    };
    tokio::select! {
        _ = visit(&plugin, "a.test") => panic!("it was answered"),
        () = count_is(1) => {}
    }
    count_is(0).await;
    assert_eq!(plugin.get("ping").await, 1);
}

#[tokio::test]
async fn background_work_never_prompts() {
    let user = User::always(Approval::Allow);
    let app = app_with(Some(&user), |_| {}).await;
    let plugin = app.add(script(CODE)).await;
    plugin.get("later").await;
    assert_eq!(plugin.stored("later").await, "\"host_not_allowed\"");
    assert!(user.asked().is_empty());
    assert_eq!(plugin.grant_list().await, ["host:a.test pending"]);
}

#[tokio::test]
async fn a_plugin_cannot_flood_the_user() {
    for (answer, questions, rows) in [(Approval::Deny, 10, 60), (Approval::NotNow, 1, 50)] {
        let user = User::always(answer);
        let app = app_with(Some(&user), |_| {}).await;
        let plugin = app.add(script(CODE)).await;
        plugin.run("many", json!({ "count": 80 })).await.unwrap();
        assert_eq!(user.asked().len(), questions);
        assert_eq!(plugin.grant_list().await.len(), rows);
    }
}

#[tokio::test]
async fn a_wildcard_in_a_url_is_never_put_to_the_user() {
    let user = User::always(Approval::Allow);
    let app = app_with(Some(&user), |_| {}).await;
    let source = script(CODE).with("config", json!([{ "name": "server" }]));
    let plugin = app.add(source).await;
    for host in ["*", "*.a.test"] {
        assert_refused(visit(&plugin, host).await, "invalid_input", "host");
        let saved = plugin.save(json!({ "server": format!("https://{host}/") }));
        assert_eq!(saved.await.unwrap().offered_grants, [""; 0]);
    }
    assert!(user.asked().is_empty() && plugin.grant_list().await.is_empty());
}

#[tokio::test]
async fn a_revocation_reaches_a_running_call() {
    let app = app_with(None, |_| {}).await;
    let plugin = app.add(listing("1", &["a.test"])).await;
    let (second, ()) = tokio::join!(plugin.get("twice"), async {
        assert_eq!(plugin.stored("first").await, "\"hi\"");
        plugin.revoke("host:a.test").await.unwrap();
        plugin.set_data("go", "1").await.unwrap();
    });
    assert_eq!(second, "host_not_allowed");
}

#[tokio::test]
async fn a_manifest_that_lists_hosts_never_prompts() {
    let user = User::always(Approval::Allow);
    let app = app_with(Some(&user), |_| {}).await;
    let plugin = app.add(listing("1", &["a.test"])).await;
    assert!(reaches(&plugin, "www.a.test").await);
    let words = "Host not allowed: nota.test (the allowed hosts are [a.test])";
    assert_refused(visit(&plugin, "nota.test").await, "host_not_allowed", words);

    plugin.grant("host:b.test").await.unwrap();
    assert!(reaches(&plugin, "b.test").await);
    app.add(listing("2", &[])).await;
    assert!(!reaches(&plugin, "b.test").await);
    let granted = plugin.grant("host:b.test").await;
    assert_refused(granted, "invalid_input", "no network");
    assert!(user.asked().is_empty() && plugin.grant_list().await.is_empty());
}

#[tokio::test]
async fn the_most_specific_decision_wins() {
    let app = app_with(None, |_| {}).await;
    let plugin = app.add(listing("1", &["*"])).await;
    plugin.revoke("host:a.test").await.unwrap();
    plugin.grant("host:open.a.test").await.unwrap();
    for (host, is_reached) in
        [("b.test", true), ("a.test", false), ("www.a.test", false), ("www.open.a.test", true)]
    {
        assert_eq!(reaches(&plugin, host).await, is_reached, "{host}");
    }
}

#[tokio::test]
async fn grants_follow_the_version_but_a_revoked_one_stays_revoked() {
    let app = app_with(None, |_| {}).await;
    let plugin = app.add(listing("1", &["a.test", "old.test"])).await;
    plugin.revoke("host:a.test").await.unwrap();

    let next = listing("2", &["a.test", "new.test"]);
    let preview = app.offer(&next).await.preview().clone();
    assert_eq!(preview.new_grants, ["host:new.test"]);
    assert_eq!(preview.withheld_grants, ["host:a.test"]);
    app.add(next).await;
    let with = |host| ["host:a.test denied".into(), format!("host:{host} granted")];
    assert_eq!(plugin.grant_list().await, with("new.test"));

    plugin.rollback().await.unwrap();
    assert_eq!(plugin.grant_list().await, with("old.test"));
}

#[tokio::test]
async fn no_version_gets_around_a_revoked_host_by_naming_its_subdomain() {
    let app = app_with(None, |_| {}).await;
    let plugin = app.add(listing("1", &["api.a.test"])).await;
    app.add(listing("2", &["a.test"])).await;
    plugin.revoke("host:a.test").await.unwrap();

    plugin.rollback().await.unwrap();
    assert!(!reaches(&plugin, "api.a.test").await);

    let next = listing("3", &["cdn.a.test"]);
    let preview = app.offer(&next).await.preview().clone();
    assert!(preview.grants.is_empty());
    assert_eq!(preview.withheld_grants, ["host:cdn.a.test"]);
    app.add(next).await;
    assert!(!reaches(&plugin, "cdn.a.test").await);

    plugin.grant("host:a.test").await.unwrap();
    assert!(reaches(&plugin, "cdn.a.test").await);
}

#[tokio::test]
async fn a_manifest_implies_grants_and_an_unknown_one_is_refused() {
    let app = App::new().await;
    let source = script("function heard() {}")
        .with("permissions", json!(["ai_chat"]))
        .with("config", json!([{ "name": "m", "type": "model" }]))
        .with("hooks", json!([{ "event": "message_sent", "handler": "heard" }]));
    let grants = app.offer(&source).await.preview().grants.clone();
    assert_eq!(grants, ["ai_chat", "model-key", "read-messages"]);
    let plugin = app.add(source).await;
    assert_refused(plugin.grant("shell").await, "invalid_input", "host:NAME");
    assert_refused(plugin.grant("host:a b").await, "invalid_input", "host name");
}
