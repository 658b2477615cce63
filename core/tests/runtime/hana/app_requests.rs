//! The types of request that the app handles, which no plugin can take from it.

use std::sync::Arc;

use carpel::{BusHandler, BusRequest, HostResult, async_trait};
use serde_json::{Value, json};

use super::{ask, asking, assert_says, evaluate, evaluating};
use crate::support::{App, Calls, assert_refused, hana};

struct Locator;

#[async_trait]
impl BusHandler for Locator {
    async fn answer(&self, request: BusRequest) -> HostResult<Option<String>> {
        Ok((request.payload_json != "\"pass\"").then(|| "\"Oslo\"".into()))
    }
}

#[tokio::test]
async fn no_plugin_answers_or_reads_a_request_that_the_app_handles() {
    let app = App::new().await;
    let onload = "ctx.bus.handle('app:locate', (payload) => (ctx.log.info(payload), 'Nowhere'));";
    let rival = app.add(evaluating(hana("rival").onload(onload))).await;
    let asker = evaluating(asking(hana("asker"))).with("trust", "full-access");
    let (asker, bus) = (app.add(asker).await, app.bus());
    bus.set_handler("app:locate", Some(Arc::new(Locator)));

    assert_eq!(ask(&asker, "app:locate", json!("here")).await, "Oslo");
    assert_eq!(bus.request("app:locate", "1").await.unwrap(), "\"Oslo\"");
    assert_says(&ask(&asker, "app:locate", json!("pass")).await, "No handler");
    let passed = bus.request("app:locate", "\"pass\"").await;
    assert_refused(passed, "no_handler", "app:locate");
    assert!(rival.log_lines().await.is_empty());

    let mut records: Vec<Value> = serde_json::from_str(&bus.capabilities().await.unwrap()).unwrap();
    records.retain(|record| record["type"] == "app:locate");
    assert_eq!(Vec::from_iter(records.iter().map(|it| &it["owner"])), ["app"]);
    for plugin in [&asker, &rival] {
        let owner = evaluate(plugin, "ctx.bus.getCapability('app:locate').owner").await;
        assert_eq!(owner, "app");
    }

    bus.set_handler("app:locate", None);
    assert_eq!(ask(&asker, "app:locate", json!("here")).await, "Nowhere");
}
