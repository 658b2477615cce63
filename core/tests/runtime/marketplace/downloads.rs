//! What is checked between an entry and its offer.

use carpel::{HttpRequest, HttpResponse};

use super::*;
use crate::support::eventually;
use crate::support::fakes::Web;

#[tokio::test]
async fn a_package_must_be_what_its_entry_says() {
    let (app, shop) = (App::new().await, Shop::new());
    let mut tampered = shop.entry("1");
    tampered["distribution"]["sha256"] = sha256(b"other").into();
    for (entry, id, words) in [
        (tampered, ID, "SHA-256"),
        (with(shop.entry("1"), "id", "mine"), "mine", "is test.plugin"),
        (with(shop.entry("1"), "version", "2"), ID, "lists test.plugin 2"),
    ] {
        let market = shop.open(&app, json!([entry]));
        assert_refused(market.download(id, None).await, "package_mismatch", words);
    }
    let market = shop.open(&app, json!([with(shop.entry("1.0.0"), "version", "v1")]));
    market.download(ID, None).await.unwrap();
    assert!(app.plugins().await.unwrap().is_empty());
}

#[tokio::test]
async fn an_update_that_does_not_start_is_rolled_back() {
    let (app, shop) = (App::new().await, Shop::new());
    let plugin = app.add(hana("clock").tool("which", "return 'old'")).await;
    // The trial passes, since the bus is not there yet.
    let start = "await ctx.bus.request('clock:sync', {});";
    let update = hana("clock").with("version", "2").onload(start);
    let entry = json!({ "id": "clock", "version": "2", "distribution": shop.stock(&update) });
    let market = shop.open(&app, json!([entry]));
    let offer = market.download("clock", None).await.unwrap();
    let installed = app.install(&offer, InstallOptions::default()).await;
    assert_refused(installed, "no_handler", "clock:sync");
    assert_eq!(plugin.text("which").await, "old");
    assert!(first(&market).await.update_available);
}

#[tokio::test]
async fn a_download_shows_its_progress_and_stops_when_dropped() {
    let (app, shop) = (App::new().await, Shop::new());
    let mut stalled = response(200, &[], [0; 5000]);
    stalled.truncate(stalled.len() - 2000);
    shop.reply("/slow.zip", stalled);
    let entry = json!({ "id": ID, "distribution": release("/slow.zip", b"") });
    let market = shop.open(&app, json!([entry]));
    let partway = eventually(async || market.progress(ID).filter(|it| it.received_bytes == 3000));
    tokio::select! {
        ended = market.download(ID, None) => panic!("{:?}", ended.err()),
        progress = partway => assert_eq!(progress.total_bytes, Some(5000)),
    }
    assert_eq!(market.progress(ID), None);
}

#[tokio::test]
async fn a_stalled_download_ends_at_its_own_limit() {
    let limit = std::time::Duration::from_millis(300);
    let app = App::with(|options| options.limits.download_timeout = limit).await;
    let (shop, mut stalled) = (Shop::new(), response(200, &[], [0; 5000]));
    stalled.truncate(stalled.len() - 2000);
    shop.reply("/slow.zip", stalled);
    let entry = json!({ "id": ID, "distribution": release("/slow.zip", b"") });
    let ended = shop.open(&app, json!([entry])).download(ID, None).await;
    assert_refused(ended, "network_error", "0.3 s");
}

#[tokio::test]
async fn the_package_limit_holds_whether_or_not_a_length_is_announced() {
    let zip = versioned("1").zip();
    let app = App::with(|options| options.limits.zip_bytes = zip.len() as u64).await;
    let shop = Shop::new();
    let market = shop.open(&app, json!([shop.entry("1")]));
    market.download(ID, None).await.unwrap();
    let entry = json!({ "id": ID, "distribution": release("/big.zip", b"") });
    let market = shop.open(&app, json!([entry]));
    // Neither reply ever ends.
    for reply in [
        b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n".to_vec(),
        [b"HTTP/1.1 200 OK\r\n\r\n", &zip[..], b"!"].concat(),
    ] {
        shop.reply("/big.zip", reply);
        assert_refused(market.download(ID, None).await, "limit_exceeded", "limit");
    }
}

#[tokio::test]
async fn a_public_index_leads_to_no_private_address_and_not_away_from_https() {
    let inside = Shop::new();
    let private = inside.entry("1")["distribution"].clone();
    let private_url = private["packageUrl"].as_str().unwrap().to_owned();
    let plugins = json!([
        { "id": "direct", "distribution": private, "readmeUrl": private_url },
        { "id": "redirected", "distribution": release("http://cdn.test/in", b"") },
        { "id": "plain", "distribution": release("https://cdn.test/out", b"") },
    ]);
    let web = Web::new(move |request: HttpRequest| {
        let to = |url: &str| HttpResponse::new(302, vec![("location".into(), url.into())], vec![]);
        std::future::ready(Ok(match request.url.rsplit('/').next() {
            Some("in") => to(&private_url),
            Some("out") => to("http://cdn.test/a.zip"),
            _ => HttpResponse::new(200, vec![], index(plugins.clone()).into()),
        }))
    });
    let app = App::with(|options| options.hosts.transport = Some(web.clone())).await;
    let market = app.marketplace("https://shop.test/index.json").unwrap();
    for id in ["direct", "redirected"] {
        let refused = market.download(id, None).await;
        assert_refused(refused, "host_not_allowed", "private address");
    }
    assert_refused(market.readme("direct").await, "host_not_allowed", "private");
    let plain = market.download("plain", None).await;
    assert_refused(plain, "network_error", "away from https");
    // The flag is what keeps a public name from resolving to a private address.
    let asked = web.asked();
    assert_eq!(asked.len(), 3);
    assert!(asked.iter().all(|request| !request.allow_private_address));
}
