//! Settings, secrets and models.

use std::sync::Arc;

use carpel::{ModelEndpoint, Plugin};
use serde_json::{Value, json};

use crate::support::fakes::{Models, Vault};
use crate::support::{App, Calls, ID, Source, assert_refused, script};

const MASK: &str = "********";
const CODE: &str = "exports.all = () => config;
    exports.model = () => [String(config.brain), config.brain.baseUrl, config.brain.apiKey];
    exports.say = (p) => { console.log(p.text); throw new Error(p.text); };";

fn source() -> Source {
    let fields = json!([
        { "name": "city", "type": "string", "default": "Oslo" },
        { "name": "pass", "type": "password" },
        { "name": "days", "type": "number", "default": 3, "min": 1, "max": 7 },
        { "name": "live", "type": "boolean", "default": false },
        { "name": "unit", "type": "select", "options": ["c", "f"], "required": true },
        { "name": "brain", "type": "model" },
    ]);
    script(CODE).with("config", fields)
}

async fn with_vault() -> (App, Plugin, Arc<Vault>) {
    let vault = Arc::new(Vault::default());
    let app = App::with(|options| options.hosts.secrets = Some(vault.clone())).await;
    let plugin = app.add(source()).await;
    (app, plugin, vault)
}

async fn shown(plugin: &Plugin) -> Value {
    let settings = plugin.settings().await.unwrap().into_iter();
    settings.map(|setting| json!(setting.value)).collect()
}

/// What the log and the error show of this text.
async fn said(plugin: &Plugin, text: &str) -> String {
    let error = plugin.run("say", json!({ "text": text })).await;
    format!("{:?} {:?}", error.unwrap_err(), plugin.log_lines().await)
}

#[tokio::test]
async fn values_are_typed_and_a_cleared_one_returns_to_its_default() {
    let app = App::new().await;
    let plugin = app.add(source()).await;
    let defaults = json!({ "city": "Oslo", "days": 3, "live": false });
    assert_eq!(plugin.get("all").await, defaults);

    let form = json!({ "city": 7, "pass": "s3cret", "days": " 2.5", "live": "TRUE", "unit": "f" });
    plugin.save(form).await.unwrap();
    assert_eq!(
        plugin.get("all").await,
        json!({ "city": "7", "pass": "s3cret", "days": 2.5, "live": true, "unit": "f" })
    );
    assert_eq!(shown(&plugin).await, json!(["7", MASK, 2.5, true, "f", null]));

    let blanks = json!({ "city": "", "pass": "", "days": null, "live": null, "unit": "" });
    plugin.save(blanks).await.unwrap();
    assert_eq!(plugin.get("all").await, defaults);
    assert!(!plugin.settings().await.unwrap()[0].is_saved);
}

#[tokio::test]
async fn one_bad_value_saves_nothing_and_is_not_repeated() {
    let (_app, plugin, vault) = with_vault().await;
    let before = shown(&plugin).await;
    for (name, value, words) in [
        ("days", json!("hidden"), "days must be a number"),
        ("days", json!("NaN"), "days must be a number"),
        ("days", json!(0), "at least 1"),
        ("days", json!(8), "at most 7"),
        ("live", json!("hidden"), "true or false"),
        ("unit", json!("hidden"), "one of c, f"),
        ("city", json!(["hidden"]), "list"),
        ("town", json!("hidden"), "no setting \"town\""),
    ] {
        let result = plugin.save(json!({ "pass": "s3cret", name: value })).await;
        assert!(!format!("{result:?}").contains("hidden"));
        assert_refused(result, "invalid_config", words);
    }
    assert_eq!(shown(&plugin).await, before);
    assert!(vault.values().is_empty());
}

#[tokio::test]
async fn a_value_that_a_new_version_cannot_take_waits_for_a_rollback() {
    let app = App::new().await;
    let plugin = app.add(source()).await;
    let form = json!({ "city": "Bergen", "pass": "s3cret", "days": 7 });
    plugin.save(form).await.unwrap();
    let fields = json!([{ "name": "city", "type": "number", "default": 1 }, { "name": "pass" }]);
    app.add(source().with("config", fields)).await;

    let expected = json!({ "city": 1, "pass": "s3cret" });
    assert_eq!(plugin.get("all").await, expected);
    // What was saved as a secret stays one.
    assert_eq!(shown(&plugin).await, json!([1, MASK]));
    assert!(!said(&plugin, "s3cret").await.contains("s3cret"));

    plugin.rollback().await.unwrap();
    let all = plugin.get("all").await;
    assert_eq!((&all["city"], &all["days"]), (&json!("Bergen"), &json!(7)));
}

#[tokio::test]
async fn a_secret_lives_in_the_secret_store_alone() {
    let (app, plugin, vault) = with_vault().await;
    for value in ["first-secret", "second-secret", MASK] {
        plugin.save(json!({ "pass": value })).await.unwrap();
    }
    assert_eq!(plugin.get("all").await["pass"], "second-secret");
    assert_eq!(vault.values(), ["\"second-secret\""]);
    assert!(!app.has_on_disk("-secret"));
    plugin.save(json!({ "pass": null })).await.unwrap();
    assert!(vault.values().is_empty());
}

#[tokio::test]
async fn a_locked_secret_store_defers_the_work() {
    let (app, plugin, vault) = with_vault().await;
    plugin.save(json!({ "pass": "s3cret" })).await.unwrap();
    vault.set_locked(true);

    let form = json!({ "city": "Bergen", "pass": "another" });
    for result in [
        plugin.call("all", "").await.map(drop),
        plugin.save(form).await.map(drop),
        app.try_add(source().with("version", "2")).await.map(drop),
        plugin.purge().await,
    ] {
        assert_refused(result, "secrets_unavailable", "the device is locked");
    }
    assert_eq!(shown(&plugin).await[1], MASK);
    let without_one = app.beside(|_| {}).await.plugin(ID).fails("all").await;
    assert_eq!(without_one.code(), "secrets_unavailable");

    vault.set_locked(false);
    let all = plugin.get("all").await;
    assert_eq!([&all["city"], &all["pass"]], ["Oslo", "s3cret"]);
}

#[tokio::test]
async fn a_secret_that_is_replaced_while_the_plugin_wakes_is_never_missing() {
    let (_app, plugin, vault) = with_vault().await;
    plugin.save(json!({ "pass": "old-one" })).await.unwrap();
    let saver = plugin.clone();
    *vault.before_get.lock().unwrap() = Some(Box::pin(async move {
        let form = json!({ "city": "Bergen", "pass": "new-one" });
        let form = form.as_object().unwrap().clone();
        saver.save_settings(form).await.unwrap();
    }));
    let all = plugin.get("all").await;
    assert_eq!([&all["city"], &all["pass"]], ["Bergen", "new-one"]);
}

#[tokio::test]
async fn a_secret_that_the_secret_store_has_lost_is_reported() {
    let (mut app, plugin, _) = with_vault().await;
    plugin.save(json!({ "pass": "s3cret" })).await.unwrap();
    app.restart(|options| options.hosts.secrets = Some(Arc::new(Vault::default()))).await;
    let plugin = app.plugin(ID);
    assert_eq!(plugin.get("all").await.get("pass"), None);
    assert!(plugin.log_lines().await.concat().contains("pass"));
}

#[tokio::test]
async fn secrets_are_masked_in_logs_and_errors_in_every_spelling() {
    let app = App::new().await;
    let plugin = app.add(source()).await;
    plugin.save(json!({ "pass": "tang\"e/rine" })).await.unwrap();
    let shown = said(&plugin, r#"tang"e/rine tang\"e/rine tang%22e%2Frine Oslo"#).await;
    assert!(shown.contains(&format!("{MASK} {MASK} {MASK} Oslo")));
    assert!(!shown.contains("tang"), "{shown}");
}

#[tokio::test]
async fn no_part_of_a_secret_shows_where_a_long_line_is_cut() {
    let app = App::with(|options| options.limits.log_line_bytes = 200).await;
    let plugin = app.add(source()).await;
    let secret = "tangerine".repeat(10);
    plugin.save(json!({ "pass": secret })).await.unwrap();
    let shown = said(&plugin, &format!("{secret} ").repeat(9)).await;
    assert!(shown.contains(MASK) && !shown.contains("tang"), "{shown}");
}

#[tokio::test]
async fn a_model_is_resolved_and_its_key_needs_the_grant() {
    let models = Models::new(async |reference| {
        let model = ModelEndpoint::new("small-1", "https://llm.test/v1", "sk-live");
        Ok((reference == "mine").then_some(model))
    });
    let app = App::with(|options| options.hosts.models = Some(models)).await;
    let plugin = app.add(source()).await;
    plugin.save(json!({ "brain": "mine" })).await.unwrap();
    let with_key = |key| json!(["small-1", "https://llm.test/v1", key]);
    assert_eq!(plugin.get("model").await, with_key("sk-live"));
    assert!(!said(&plugin, "sk-live").await.contains("sk-live"));
    assert_eq!(shown(&plugin).await[5], "mine");

    plugin.revoke("model-key").await.unwrap();
    assert_eq!(plugin.get("model").await, with_key(""));
    assert_eq!(plugin.get("all").await["brain_api_key"], "");
    plugin.grant("model-key").await.unwrap();
    assert_eq!(plugin.get("all").await["brain_api_key"], "sk-live");

    plugin.save(json!({ "brain": "deleted" })).await.unwrap();
    assert_eq!(plugin.get("all").await.get("brain"), None);
    let log = plugin.log_lines().await;
    assert!(log.last().unwrap().contains("no longer exists"));
}

#[tokio::test]
async fn without_a_resolver_only_the_use_of_a_model_fails() {
    let app = App::new().await;
    let plugin = app.add(source()).await;
    plugin.save(json!({ "brain": "mine" })).await.unwrap();
    assert_eq!(plugin.get("all").await["city"], "Oslo");
    assert_refused(plugin.call("model", "").await, "not_available", "brain");
}

#[tokio::test]
async fn saving_a_url_offers_its_host_until_the_user_decides() {
    let app = App::new().await;
    let plugin = app.add(source()).await;
    let form = json!({ "city": " https://DB.test:8443/rest " });
    let offered = async || plugin.save(form.clone()).await.unwrap().offered_grants;
    assert_eq!(offered().await, ["host:db.test"]);
    assert_eq!(plugin.grant_list().await[0], "host:db.test pending");
    plugin.revoke("host:db.test").await.unwrap();
    assert!(offered().await.is_empty());
}
