//! Each page of a database in use is destroyed in turn.

use std::fs;
use std::path::Path;

use carpel::{Result, ToolFormat};

use crate::plan::{random, sized};
use crate::support::{App, Calls, ID, assert_refused, script};
use crate::work::{self, Kind};

const PAGE: usize = 4096;

/// Reads every kind of thing, and then writes, which also sweeps the packages.
async fn use_store(folder: &Path) -> Result<()> {
    let carpel = work::open(folder).await?;
    let plugin = carpel.plugin(ID);
    let outcomes = [
        carpel.plugins().await.map(|all| assert_eq!(all.len(), 5)),
        carpel.tools(ToolFormat::OpenAi).await.map(drop),
        plugin.settings().await.map(drop),
        plugin.data_keys("slot").await.map(|keys| assert_eq!(keys.len(), 3)),
        plugin.get_data("slot1").await.map(drop),
        plugin.audit(0).await.map(drop),
        carpel.memories().search("tea", None, 5).await.map(drop),
        carpel.plugin("upgraded").call("number", "").await.map(drop),
        carpel.deliver_events().await.map(drop),
        plugin.set_data("new", "1").await,
        work::install(&carpel, &script("").with("id", "new")).await.map(drop),
    ];
    carpel.close().await?;
    for error in outcomes.iter().filter_map(|outcome| outcome.as_ref().err()) {
        assert_eq!(error.code(), "store_damaged", "{error}");
    }
    outcomes.into_iter().collect()
}

#[tokio::test]
async fn a_destroyed_page_is_reported_where_it_is_used_and_costs_no_package() {
    let app = App::with(|options| options.manual_delivery = true).await;
    work::prepare(&app).await;
    for (kind, number) in Kind::ALL.iter().flat_map(|kind| [1, 2, 3].map(|n| (kind, n))) {
        work::write(&app, *kind, number).await.unwrap();
    }
    app.memories().save("green tea").await.unwrap();
    app.close().await.unwrap();
    let (folder, packages) = (app.folder.path(), app.entries("packages"));
    let file = folder.join("carpel.db");
    let sound = fs::read(&file).unwrap();

    let mut random = random(0);
    let mut damages = Vec::from_iter((0..sound.len() / PAGE).flat_map(|n| [(n, true), (n, false)]));
    random.shuffle(&mut damages);
    damages.truncate(sized(12, usize::MAX));
    let mut reported = 0;
    for &(page, is_zeroed) in &damages {
        let mut bytes = sound.clone();
        bytes[page * PAGE..][..PAGE].fill_with(|| if is_zeroed { 0 } else { random.u8(..) });
        fs::write(&file, bytes).unwrap();
        if let Err(error) = use_store(folder).await {
            assert_eq!(error.code(), "store_damaged", "page {page}: {error}");
            reported += 1;
        }
        assert!(packages.iter().all(|it| it.exists()), "page {page}");
    }
    fs::write(&file, sound).unwrap();
    use_store(folder).await.unwrap();
    assert!(reported > 0);
    let count = damages.len();
    println!("  {count} pages destroyed; {reported} reported, and the rest were not in use");
}

#[tokio::test]
async fn an_emptied_database_is_not_taken_for_a_new_one() {
    let app = App::new().await;
    app.add(script("")).await;
    app.close().await.unwrap();
    let file = app.folder.path().join("carpel.db");
    fs::write(&file, "").unwrap();
    assert_refused(work::open(app.folder.path()).await, "store_damaged", "empty");
    assert_eq!(fs::metadata(&file).unwrap().len(), 0);
    // Deleting it is how to start again.
    fs::remove_file(&file).unwrap();
    work::open(app.folder.path()).await.unwrap();
}

#[tokio::test]
async fn a_garbled_row_is_damage_and_its_plugins_events_wait() {
    let app = App::with(|options| options.manual_delivery = true).await;
    work::prepare(&app).await;
    work::say(&app, "kept").await.unwrap();
    let db = rusqlite::Connection::open(app.folder.path().join("carpel.db")).unwrap();
    db.execute_batch("UPDATE packages SET files = '?' || files").unwrap();
    let plugin = app.plugin(ID);
    assert_refused(plugin.call("put", "").await, "store_damaged", "carpel.db");
    app.deliver_events().await.unwrap();

    db.execute_batch("UPDATE packages SET files = substr(files, 2)").unwrap();
    assert_eq!(app.deliver_events().await.unwrap().len(), 1);
    assert_eq!(plugin.stored("ended/kept").await, "1");
}
