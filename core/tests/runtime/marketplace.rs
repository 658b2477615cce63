//! Marketplaces, on loopback servers and in files.

mod downloads;
mod page;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use carpel::{InstallOptions, MarketAction, MarketEntry, Marketplace};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::server::{Server, response};
use crate::support::{App, Calls, ID, Source, assert_refused, hana, script};

const TOO_NEW: &str = "99.0";

/// A server whose replies can be changed.
struct Shop {
    server: Server,
    replies: Arc<Mutex<HashMap<String, Vec<u8>>>>,
}

impl Shop {
    fn new() -> Self {
        let replies = Arc::<Mutex<HashMap<String, Vec<u8>>>>::default();
        let known = Arc::clone(&replies);
        let server = Server::start(move |request| {
            let reply = known.lock().unwrap().get(&request.path).cloned();
            reply.unwrap_or(response(404, &[], ""))
        });
        Self { server, replies }
    }

    fn reply(&self, path: &str, reply: Vec<u8>) {
        self.replies.lock().unwrap().insert(path.into(), reply);
    }

    /// Gives its distribution.
    fn stock(&self, source: &Source) -> Value {
        let zip = source.zip();
        let path = format!("/{}.zip", sha256(&zip));
        self.reply(&path, response(200, &[], &zip));
        release(&self.server.url(&path), &zip)
    }

    /// An entry of one version, which is also an item of `versions`.
    fn entry(&self, version: &str) -> Value {
        json!({ "id": ID, "version": version, "distribution": self.stock(&versioned(version)) })
    }

    fn open(&self, app: &App, plugins: Value) -> Marketplace {
        self.reply("/shop/index.json", response(200, &[], index(plugins)));
        app.marketplace(&self.server.url("/shop/index.json")).unwrap()
    }
}

fn index(plugins: Value) -> String {
    json!({ "schemaVersion": 1, "plugins": plugins }).to_string()
}

fn sha256(bytes: &[u8]) -> String {
    String::from_iter(Sha256::digest(bytes).iter().map(|b| format!("{b:02x}")))
}

fn release(url: &str, zip: &[u8]) -> Value {
    json!({ "kind": "release", "packageUrl": url, "sha256": sha256(zip) })
}

fn versioned(version: &str) -> Source {
    script(&format!("exports.version = () => '{version}';")).with("version", version)
}

fn with(mut entry: Value, key: &str, value: impl Into<Value>) -> Value {
    entry[key] = value.into();
    entry
}

fn needing(entry: Value, least: &str) -> Value {
    with(entry, "compatibility", json!({ "minAppVersion": least }))
}

async fn first(market: &Marketplace) -> MarketEntry {
    market.list().await.unwrap().plugins.remove(0)
}

#[tokio::test]
async fn the_highest_version_that_can_run_is_set_beside_the_installed_one() {
    let (app, shop) = (App::new().await, Shop::new());
    let versions = [
        shop.entry("1.9.0"),
        needing(shop.entry("2.0.0"), TOO_NEW),
        needing(shop.entry("v1.10"), "0.170"),
        shop.entry("1.10.0-beta.1"),
    ];
    let market = shop.open(&app, json!([{ "id": ID, "versions": versions }]));
    let entry = first(&market).await;
    assert_eq!(entry.versions, ["v1.10", "1.10.0-beta.1", "1.9.0"]);
    assert_eq!(entry.latest_version, "2.0.0");
    assert_eq!(entry.selected_version.as_deref(), Some("v1.10"));
    assert_eq!(entry.install_action, MarketAction::Install);

    for (installed, action, flags) in [
        ("1.2", MarketAction::Update, [true, false, false]),
        ("1.10.0", MarketAction::Reinstall, [false, true, false]),
        ("2.0.0", MarketAction::Downgrade, [false, false, true]),
    ] {
        app.add(versioned(installed)).await;
        let it = first(&market).await;
        assert_eq!(it.installed_version.as_deref(), Some(installed));
        assert_eq!(it.install_action, action);
        assert_eq!([it.update_available, it.reinstall, it.downgrade], flags);
    }
    assert_eq!(shop.server.requests().len(), 1);

    let too_new = market.download(ID, Some("2")).await;
    assert_refused(too_new, "unsupported_format", "needs HanaAgent 99.0");
    let unlisted = market.download(ID, Some("3")).await;
    assert_refused(unlisted, "plugin_not_found", "no version \"3\"");
    let offer = market.download(ID, None).await.unwrap();
    let mut options = InstallOptions::default();
    let silent = app.install(&offer, options.clone()).await;
    assert_refused(silent, "downgrade_refused", "older");
    options.allow_downgrade = true;
    app.install(&offer, options).await.unwrap();
    assert_eq!(app.plugin(ID).get("version").await, "v1.10");
}

#[tokio::test]
async fn a_bad_entry_costs_only_itself() {
    let (app, shop) = (App::new().await, Shop::new());
    let unhashed = json!({ "kind": "release", "packageUrl": "a.zip", "sha256": "..." });
    let plugins = json!([
        null,
        { "name": "No id" },
        { "id": "../up" },
        { "id": "later", "schemaVersion": 2 },
        { "id": "wordy", "version": "latest" },
        { "id": ID, "name": 7, "permissions": "all", "repository": "javascript://x",
          "versions": [3, { "version": "x" }, shop.entry("1.0.0")] },
        { "id": ID, "name": "A twin" },
        { "id": "unhashed", "distribution": unhashed },
        needing(with(shop.entry("1"), "id", "new"), TOO_NEW),
    ]);
    let market = shop.open(&app, plugins);
    let listing = market.list().await.unwrap();
    let states = listing.plugins.iter();
    let states = states.map(|it| (it.name.as_str(), it.compatible, it.can_install));
    let expected = [(ID, true, true), ("unhashed", true, false), ("new", false, false)];
    assert_eq!(Vec::from_iter(states), expected);
    assert_eq!(listing.plugins[0].repository, "");
    assert_eq!(listing.plugins[2].install_action, MarketAction::Incompatible);
    let left_out = listing.warnings.iter().filter(|it| it.contains("left out"));
    assert_eq!(left_out.count(), 6, "{:?}", listing.warnings);
    let unhashed = market.download("unhashed", None).await;
    assert_refused(unhashed, "invalid_index", "sha256");
    market.download(ID, None).await.unwrap();
}

#[tokio::test]
async fn a_broken_index_is_refused_and_the_one_before_it_stays() {
    let (app, shop) = (App::new().await, Shop::new());
    let market = shop.open(&app, json!([shop.entry("1")]));
    market.refresh().await.unwrap();
    for (status, body, code, words) in [
        (200, "<html>", "invalid_index", "not JSON"),
        (200, "[]", "invalid_index", "\"plugins\""),
        (200, r#"{"schemaVersion":2}"#, "unsupported_format", "2"),
        (503, "{}", "network_error", "status 503"),
    ] {
        shop.reply("/shop/index.json", response(status, &[], body));
        assert_refused(market.refresh().await, code, words);
        assert_eq!(first(&market).await.id, ID);
    }
    assert_refused(app.marketplace("ftp://a.test/"), "invalid_input", "http");
}

#[tokio::test]
async fn a_readme_is_inline_at_a_url_or_beside_where_the_index_really_is() {
    let (app, shop) = (App::new().await, Shop::new());
    shop.reply("/shop/docs/a.md", response(200, &[], "旁边"));
    shop.reply("/b.md", response(200, &[], "Elsewhere"));
    let moved = response(302, &[("Location", "/shop/index.json")], "");
    shop.reply("/moved", moved);
    let plugins = json!([
        { "id": "inline", "readme": "Here", "readmePath": "docs/a.md" },
        { "id": "beside", "readmePath": "docs/a.md" },
        { "id": "url", "readmeUrl": shop.server.url("/b.md") },
        { "id": "none" },
    ]);
    shop.open(&app, plugins);
    let market = app.marketplace(&shop.server.url("/moved")).unwrap();
    for (id, expected) in [
        ("inline", Some("Here")),
        ("beside", Some("旁边")),
        ("url", Some("Elsewhere")),
        ("none", None),
    ] {
        assert_eq!(market.readme(id).await.unwrap().as_deref(), expected);
    }
    assert_refused(market.readme("other").await, "plugin_not_found", "other");
}

#[tokio::test]
async fn only_a_local_index_leads_to_local_files() {
    let (app, shop) = (App::new().await, Shop::new());
    let folder = tempfile::tempdir().unwrap();
    let (root, source) = (folder.path(), hana("local").tool("hi", "return 'hi'"));
    source.write_to(&root.join("local"));
    let zip = versioned("1").zip();
    std::fs::write(root.join("a.zip"), &zip).unwrap();
    std::fs::write(root.join("README.md"), "Private").unwrap();
    let plugins = |prefix: &str| {
        json!([
            { "id": "local", "readmePath": format!("{prefix}README.md"),
              "distribution": { "kind": "source", "path": format!("{prefix}local") } },
            { "id": ID, "version": "1", "distribution": release(&format!("{prefix}a.zip"), &zip) },
        ])
    };
    let file = root.join("index.json");
    std::fs::write(&file, index(plugins(""))).unwrap();
    let local = app.marketplace(file.to_str().unwrap()).unwrap();
    assert_eq!(local.readme("local").await.unwrap().unwrap(), "Private");
    for id in ["local", ID] {
        let offer = local.download(id, None).await.unwrap();
        assert_eq!(offer.preview().package.id, id);
    }

    let remote = shop.open(&app, plugins(&format!("file://{}/", root.display())));
    assert_eq!(remote.readme("local").await.unwrap(), None);
    let source = remote.download("local", None).await;
    assert_refused(source, "invalid_index", "only a local index");
    assert_refused(remote.download(ID, None).await, "invalid_index", "no http");
    let remote = shop.open(&app, plugins(&format!("{}/", root.display())));
    assert_refused(remote.readme("local").await, "network_error", "404");
    let missing = remote.download(ID, None).await;
    assert_eq!(missing.as_ref().err().unwrap().http_status(), Some(404));
    assert_refused(missing, "network_error", "404");
}
