//! A store that is shared, damaged or too new.

use std::fs;
use std::path::Path;

use carpel::{Carpel, InstallOptions, Options};
use futures_util::future::join_all;
use serde_json::json;

use crate::support::fakes::{Web, page};
use crate::support::{App, Calls, ID, assert_refused, script};

const CODE: &str = "exports.city = () => config.city ?? 'none';
    exports.get = () => fetch('https://api.test/').body;
    exports.fill = (p) => { for (let i = 0; i < 100; i++) dataStore.set(p.prefix + i, i); };";

async fn assert_untouched_by_opening(folder: &Path, code: &str) {
    let contents = || {
        ["carpel.db", "carpel.db-wal"].map(|name| fs::read(folder.join(name)).unwrap_or_default())
    };
    let before = contents();
    let opened = Carpel::open(folder, Options::default()).await;
    assert_refused(opened, code, "carpel.db");
    assert!(contents() == before);
}

#[tokio::test]
async fn each_call_sees_what_another_runtime_has_changed() {
    let app = App::with(|options| options.hosts.transport = Some(Web::always(page("hi")))).await;
    let source = script(CODE).with("config", json!([{ "name": "city" }]));
    let here = app.add(source).await;
    let other = app.beside(|_| {}).await;
    let there = other.plugin(ID);
    assert_eq!(here.get("city").await, "none");

    there.save(json!({ "city": "Oslo" })).await.unwrap();
    assert_eq!(here.get("city").await, "Oslo");
    there.grant("host:api.test").await.unwrap();
    assert_eq!(here.get("get").await, "hi");
    there.revoke("host:api.test").await.unwrap();
    assert_eq!(here.fails("get").await.code(), "host_not_allowed");
    there.set_enabled(false).await.unwrap();
    assert_eq!(here.fails("city").await.code(), "plugin_disabled");
    there.set_enabled(true).await.unwrap();
    assert_eq!(here.get("city").await, "Oslo");

    let offer = other.inspect_bytes(script("exports.city = () => 2;").zip());
    let offer = offer.await.unwrap();
    other.install(&offer, InstallOptions::default()).await.unwrap();
    assert_eq!(here.get("city").await, 2);
    there.remove().await.unwrap();
    assert_eq!(here.fails("city").await.code(), "plugin_not_found");
}

#[tokio::test]
async fn runtimes_can_create_install_and_write_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let work = async |prefix: char| {
        let carpel = Carpel::open(folder.path(), Options::default()).await;
        let carpel = carpel.unwrap();
        let offer = carpel.inspect_bytes(script(CODE).zip()).await.unwrap();
        carpel.install(&offer, InstallOptions::default()).await.unwrap();
        let plugin = carpel.plugin(ID);
        plugin.run("fill", json!({ "prefix": prefix })).await.unwrap();
        plugin
    };
    let plugins = join_all(('a'..='f').map(work)).await;
    assert_eq!(plugins[0].data_keys("").await.unwrap().len(), 600);
}

#[tokio::test]
async fn a_store_works_after_its_folder_has_moved() {
    let app = App::new().await;
    app.add(script(CODE)).await;
    app.close().await.unwrap();
    assert!(!app.has_on_disk(app.folder.path().to_str().unwrap()));
    let parent = tempfile::tempdir().unwrap();
    let moved = parent.path().join("新 place");
    fs::rename(app.folder.path(), &moved).unwrap();
    let carpel = Carpel::open(moved, Options::default()).await.unwrap();
    assert_eq!(carpel.plugin(ID).get("city").await, "none");
}

#[tokio::test]
async fn a_damaged_database_is_reported_and_left_untouched() {
    let damages: [fn(&mut Vec<u8>); 4] = [
        |bytes| *bytes = b"not a database at all".repeat(50),
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes[100..4096].fill(0xff),
        |bytes| bytes[4096..].fill(0xff),
    ];
    for damage in damages {
        let app = App::new().await;
        app.add(script(CODE)).await;
        app.close().await.unwrap();
        let file = app.folder.path().join("carpel.db");
        let mut bytes = fs::read(&file).unwrap();
        damage(&mut bytes);
        fs::write(&file, &bytes).unwrap();

        // Damage past the schema shows at the first use.
        let listed = match Carpel::open(app.folder.path(), Options::default()).await {
            Ok(carpel) => carpel.plugins().await,
            Err(error) => Err(error),
        };

        assert_refused(listed, "store_damaged", "carpel.db");
        assert!(fs::read(&file).unwrap() == bytes);
        assert_eq!(app.entries("packages").len(), 1);
    }
}

#[tokio::test]
async fn another_programs_database_is_left_untouched() {
    let folder = tempfile::tempdir().unwrap();
    let db = rusqlite::Connection::open(folder.path().join("carpel.db")).unwrap();
    db.execute_batch("CREATE TABLE theirs (x)").unwrap();
    assert_untouched_by_opening(folder.path(), "store_damaged").await;
}

#[tokio::test]
async fn a_newer_database_is_left_untouched_with_its_log() {
    let app = App::new().await;
    app.close().await.unwrap();
    let db = rusqlite::Connection::open(app.folder.path().join("carpel.db")).unwrap();
    let keep_log = rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
    db.set_db_config(keep_log, true).unwrap();
    db.pragma_update(None, "user_version", 999).unwrap();
    drop(db);
    assert_untouched_by_opening(app.folder.path(), "store_too_new").await;
}

#[tokio::test]
async fn a_path_that_is_no_folder_is_a_storage_error() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let opened = Carpel::open(file.path(), Options::default()).await;
    assert_refused(opened, "storage_failed", "opening");
}
