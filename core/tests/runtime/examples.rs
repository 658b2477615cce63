//! The plugins in plugins/.

use std::sync::Arc;

use carpel::{MessageEvent, MessageRole, PageOptions};
use serde_json::json;

use crate::pages::{Read, Touch};
use crate::support::server::{Server, response};
use crate::support::{App, Calls};

#[tokio::test]
async fn weather_looks_a_place_up_once_and_reads_the_forecast() {
    let server = Server::start(|request| {
        let answer = match request.path.split_once("&") {
            Some(("/v1/search?name=%E5%8C%97%E4%BA%AC", _)) => {
                json!({ "results": [{ "name": "北京", "country": "中国", "latitude": 39.9, "longitude": 116.4 }] })
            }
            Some(("/v1/forecast?latitude=39.9", _)) => json!({
                "current": { "temperature_2m": -2.5, "weather_code": 3, "wind_speed_10m": 9 },
                "daily": {
                    "time": ["2025-01-01"], "weather_code": [73], "temperature_2m_min": [-6],
                    "temperature_2m_max": [1], "precipitation_probability_max": [80],
                },
            }),
            _ => json!({}),
        };
        response(200, &[], answer.to_string())
    });
    let app = App::new().await;
    let plugin = app.example("weather").await;
    let values =
        json!({ "home": "北京", "forecast_url": server.url(""), "geocoding_url": server.url("") });
    plugin.save_settings(values.as_object().unwrap().clone()).await.unwrap();
    plugin.grant("host:127.0.0.1").await.unwrap();

    let expected = json!({
        "success": true, "place": "北京, 中国", "unit": "celsius",
        "now": { "condition": "overcast", "temperature": -2.5, "windKmh": 9 },
        "forecast": [{ "date": "2025-01-01", "condition": "snow", "low": -6, "high": 1, "rainPercent": 80 }],
    });
    for _ in 0..2 {
        assert_eq!(plugin.get("get_weather").await, expected);
    }
    assert_eq!(server.requests().len(), 3);
    let lost = plugin.run("get_weather", json!({ "city": "a&b" })).await.unwrap();
    assert_eq!(lost["error"], "No place is called a&b");
}

#[tokio::test]
async fn the_journal_notes_messages_and_files_finished_days_as_memories() {
    const DAY: i64 = 86_400_000;
    let app = App::with(|options| options.clock = Some(Arc::new(|| 10 * DAY))).await;
    let plugin = app.example("journal").await;
    for (role, text, day) in [
        (MessageRole::User, "今天去爬了香山", 1),
        (MessageRole::Assistant, "真不错", 1),
        (MessageRole::User, "Bought a bicycle", 2),
        (MessageRole::User, "Not over yet", 11),
    ] {
        let mut message = MessageEvent::new(role, text);
        message.time_ms = Some(day * DAY + DAY / 2);
        app.conversation("c").emit(message).await.unwrap();
    }
    app.emit_daily_cron().await.unwrap();
    app.deliver_events().await.unwrap();

    let found = plugin.run("journal_recall", json!({ "query": "哪天爬山" })).await.unwrap();
    assert!(found["entries"][0].as_str().unwrap().ends_with("\n今天去爬了香山"), "{found}");
    assert_eq!(app.memories().search("", None, 10).await.unwrap().len(), 2);
    assert_eq!(found["recent"].as_array().unwrap().len(), 1);
    assert_eq!(
        plugin.run("journal_write", json!({ "text": "好" })).await.unwrap()["success"],
        true
    );
}

#[tokio::test]
async fn the_page_and_the_tools_of_expenses_keep_the_same_records() {
    // 2026-03-15 at noon, UTC.
    let app = App::with(|options| options.clock = Some(Arc::new(|| 1_773_576_000_000))).await;
    let plugin = app.example("expenses").await;
    let page = plugin.open_page(&PageOptions::default()).await.unwrap();
    page.tap("dialog_form-2/1").await;
    page.submit(&[("amount", "1000")]).await;
    page.tap("dialog_form/1").await;
    page.submit(&[("what", "Lunch"), ("amount", "12.50"), ("date", "2026/3/2")]).await;
    let rent = json!({"what": "Rent", "amount": 800, "category": "Home", "date": "2026-02-01"});
    plugin.run("expenses_add", rent).await.unwrap();
    let view = page.now().await;
    view.assert_shows("812.50 Total, 406.25 Average, 2 Entries");
    view.assert_shows("Budget this month: 12.50 of 1,000");
    view.assert_shows("Lunch|2026-03-02 · Food|12.50, Rent|2026-02-01 · Home|800");

    page.tap(&view.list("card_list").unwrap().cards[1].buttons[0].id).await;
    page.submit(&[("amount", "1200")]).await.assert_shows("Home|1,200");
    page.tap("filter_bar/is/2026-02").await.assert_shows("By category\nHome: 1,200");
    let listed = plugin.run("expenses_list", json!({})).await.unwrap();
    assert_eq!(listed["byCategory"], json!({"Food": 12.5, "Home": 1200}));
    let march = plugin.run("expenses_list", json!({"month": "2026-03"})).await.unwrap();
    assert_eq!((&march["total"], &march["monthlyBudget"]), (&json!(12.5), &json!(1000)));
    let bad = json!({"what": "x", "amount": 1, "date": "2026-02-30"});
    assert_eq!(plugin.run("expenses_add", bad).await.unwrap()["success"], false);
}
