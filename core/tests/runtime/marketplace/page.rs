//! The built-in page.

use carpel::PageOptions;

use super::*;
use crate::pages::{Read, Touch};
use crate::support::eventually;

#[tokio::test]
async fn a_plugin_is_found_read_about_previewed_and_only_then_installed() {
    let (app, shop) = (App::new().await, Shop::new());
    let readme = "# Use\nAsk it.\n\n- one\n- two\n```\n# code\n```";
    let entry = with(with(shop.entry("2"), "name", "Tides"), "readme", readme);
    let other = needing(json!({ "id": "moon", "name": "Moon" }), TOO_NEW);
    let market = shop.open(&app, json!([entry, other]));
    app.add(versioned("1")).await;
    let page = market.open_page(&PageOptions::default()).await.unwrap();
    let view = page.now().await;
    view.assert_shows("Tides|Version 2|Update available, Moon|Version 0.0.0|Incompatible");
    assert_eq!(page.input("search", "MOO").await.titles("plugins"), ["Moon"]);
    let view = page.tap("row/moon").await;
    view.assert_shows("needs a newer app");
    assert_eq!(view.outline().last().unwrap(), "[Back] Text");
    page.tap("back").await;
    page.input("search", "").await;
    assert_eq!(page.tap("show/is/updates").await.titles("plugins"), ["Tides"]);

    let view = page.tap("row/test.plugin").await;
    view.assert_shows("Title Use\nBody Ask it.\nBody • one\n• two\nCaption # code");
    assert_eq!(page.tap("download").await.title, "Update plugin");
    page.tap("cancel").await.assert_shows("1 is installed");
    page.tap("download").await;
    assert_eq!(app.plugin(ID).get("version").await, "1");
    page.tap("install").await.assert_shows("2 is installed");
    assert_eq!(app.plugin(ID).get("version").await, "2");

    app.add(versioned("3")).await;
    page.tap("download").await;
    let question = page.tap("install").await.dialog.unwrap();
    assert_eq!(question.title, "Install an older version?");
    assert_eq!(app.plugin(ID).get("version").await, "3");
}

#[tokio::test]
async fn an_index_can_be_tried_again_and_a_download_cancelled() {
    let (app, shop) = (App::new().await, Shop::new());
    let market = app.marketplace(&shop.server.url("/shop/index.json")).unwrap();
    let mut options = PageOptions::default();
    options.language = "zh-CN".into();
    let page = market.open_page(&options).await.unwrap();
    page.now().await.assert_shows("无法读取插件列表");

    let mut stalled = response(200, &[], [0; 5000]);
    stalled.truncate(stalled.len() - 2000);
    shop.reply("/slow.zip", stalled);
    let entry = json!({ "id": "slow", "distribution": release("/slow.zip", b"") });
    shop.open(&app, json!([entry]));
    assert_eq!(page.tap("refresh").await.titles("plugins"), ["slow"]);
    page.tap("row/slow").await;
    let cancel = async {
        let shown = async || page.now().await.outline().concat();
        eventually(async || shown().await.find(" / 5 kB")).await;
        page.tap("stop").await
    };
    let (view, _) = tokio::join!(page.tap("download"), cancel);
    assert_eq!(view.error, None);
    page.now().await.assert_shows("[获取]");
}
