//! The app's abilities, as plugins of both formats call them.

use std::sync::Arc;

use carpel::{AbilityRequest, Approval, AuditKind, ContextLimits, PageOptions, Plugin};
use serde_json::{Value, json};

use crate::pages::Touch;
use crate::support::fakes::{Ability, User};
use crate::support::{App, Calls, ID, Source, assert_refused, eventually, hana, script};

const WORDS: &str = "See where you are";

/// A script and a HanaAgent plugin, whose tool `use` gives the answer in a list.
fn both_formats() -> [Source; 2] {
    let script = script(
        "exports.use = ({ name = 'location', input }) => [carpel.abilities.call(name, input)];
         exports.list = () => carpel.abilities.list();",
    );
    let body = "return [await ctx.abilities.call(input.name ?? 'location', input.input)];";
    let modules = hana(ID).tool("use", body);
    [script, modules.tool("list", "return ctx.abilities.list();")]
}

/// What a tool of either format has returned.
fn returned(result: Value) -> Value {
    match result["content"][0]["text"].as_str() {
        Some(text) => serde_json::from_str(text).unwrap(),
        None => result,
    }
}

async fn use_with(plugin: &Plugin, input: Value) -> carpel::Result<Value> {
    let result = plugin.run("use", json!({ "input": input })).await?;
    Ok(returned(result)[0].take())
}

/// Answers with its input, unless that names something else to do.
fn echo() -> Arc<Ability> {
    Ability::new(async |request: AbilityRequest| match &*request.input_json {
        "\"throw\"" => Err("no signal".into()),
        "\"panic\"" => panic!("lost"),
        "\"hang\"" => std::future::pending().await,
        "\"prose\"" => Ok("near Oslo".into()),
        "\"much\"" => Ok(json!("x".repeat(5000)).to_string()),
        _ => Ok(request.input_json),
    })
}

async fn asking(user: &Arc<User>) -> App {
    App::with(|options| options.hosts.grant_approver = Some(user.clone())).await
}

#[tokio::test]
async fn the_user_is_asked_once_in_the_apps_words_and_can_revoke() {
    for source in both_formats() {
        let (user, location) = (User::always(Approval::Allow), echo());
        let app = asking(&user).await;
        let plugin = app.add(source).await;
        app.set_ability("location", WORDS, location.clone()).unwrap();
        let listed = json!([{ "name": "location", "description": WORDS }]);
        assert_eq!(returned(plugin.get("list").await), listed);
        assert!(user.asked().is_empty());

        let input = json!({ "city": "奥斯陆" });
        assert_eq!(use_with(&plugin, input.clone()).await.unwrap(), input);
        assert_eq!(returned(plugin.get("use").await), json!([null]));
        let [question] = &user.asked()[..] else {
            panic!("{:?}", user.asked());
        };
        assert_eq!(question.grant, "app:location");
        assert_eq!(question.description.as_deref(), Some(WORDS));
        let request = &location.asked()[0];
        assert_eq!((&*request.ability, &*request.plugin_id), ("location", ID));

        plugin.revoke("app:location").await.unwrap();
        assert_refused(use_with(&plugin, input).await, "not_granted", "denied");
        assert_eq!((user.asked().len(), location.asked().len()), (1, 2));
        let mut audit = plugin.audit(0).await.unwrap();
        audit.retain(|entry| entry.target == "app:location");
        let kinds = Vec::from_iter(audit.iter().map(|entry| entry.kind));
        assert_eq!(kinds, [AuditKind::Host, AuditKind::Host, AuditKind::Denial]);
    }
}

#[tokio::test]
async fn a_missing_ability_is_not_available_and_nobody_is_asked() {
    for source in both_formats() {
        let user = User::always(Approval::Allow);
        let app = asking(&user).await;
        let plugin = app.add(source).await;
        app.set_ability("location", WORDS, echo()).unwrap();
        app.remove_ability("location");
        let words = "the ability location is not available";
        assert_refused(use_with(&plugin, json!(1)).await, "not_available", words);
        let misnamed = plugin.run("use", json!({ "name": "a b" })).await;
        assert_refused(misnamed, "invalid_input", "an ability's name");
        assert_eq!(returned(plugin.get("list").await), json!([]));
        assert!(user.asked().is_empty() && plugin.grant_list().await.is_empty());
    }
}

#[tokio::test]
async fn a_handler_that_goes_wrong_fails_that_call_alone() {
    for source in both_formats() {
        let app = App::with(|options| options.limits.value_bytes = 4096).await;
        let plugin = app.add(source).await;
        app.set_ability("location", WORDS, echo()).unwrap();
        plugin.grant("app:location").await.unwrap();
        for (input, code, words) in [
            ("throw", "host_failed", "location failed: no signal"),
            ("panic", "host_failed", "panicked"),
            ("prose", "host_failed", "gave no JSON"),
            ("much", "limit_exceeded", "the app's answer"),
        ] {
            assert_refused(use_with(&plugin, json!(input)).await, code, words);
        }
        let mut options = carpel::CallOptions::default();
        options.timeout = Some(std::time::Duration::from_millis(200));
        let hung = plugin.call_with("use", r#"{"input":"hang"}"#, &options);
        assert_refused(hung.await, "timeout", "tool limit");
        assert_eq!(use_with(&plugin, json!(1)).await.unwrap(), 1);
    }
}

#[tokio::test]
async fn input_past_the_limit_never_reaches_the_app() {
    let app = App::with(|options| options.limits.value_bytes = 4096).await;
    let location = echo();
    app.set_ability("location", WORDS, location.clone()).unwrap();
    let code = "exports.much = () => carpel.abilities.call('location', 'x'.repeat(5000));";
    let plugin = app.add(script(code)).await;
    plugin.grant("app:location").await.unwrap();
    let called = plugin.call("much", "{}").await;
    assert_refused(called, "limit_exceeded", "the ability's input");
    assert!(location.asked().is_empty());
}

#[tokio::test]
async fn a_handler_cannot_call_the_plugin_that_waits_for_it() {
    for source in both_formats() {
        let app = App::new().await;
        let plugin = app.add(source).await;
        plugin.grant("app:location").await.unwrap();
        let waiting = plugin.clone();
        let handler = Ability::new(move |_| {
            let waiting = waiting.clone();
            async move { Ok(json!(waiting.fails("list").await.code()).to_string()) }
        });
        app.set_ability("location", WORDS, handler.clone()).unwrap();
        assert_eq!(use_with(&plugin, json!(1)).await.unwrap(), "reentrant_call");

        app.close().await.unwrap();
        eventually(async || (Arc::strong_count(&handler) == 1).then_some(())).await;
        assert_refused(app.set_ability("location", WORDS, handler), "closed", "");
    }
}

#[tokio::test]
async fn no_manifest_trial_or_background_work_gets_an_ability_without_a_yes() {
    let (user, location) = (User::always(Approval::Allow), echo());
    let app = asking(&user).await;
    app.set_ability("location", WORDS, location.clone()).unwrap();
    let later = "setTimeout(() => { try { carpel.abilities.call('location'); }
                                    catch (error) { dataStore.set('later', error.code); } }, 50)";
    let source = script(&format!("exports.later = () => void {later};"));
    let claims = json!(["app:location", "app"]);
    let plugin = app.add(source.with("permissions", claims)).await;
    plugin.get("later").await;
    assert_eq!(plugin.stored("later").await, "\"not_granted\"");
    let grants = plugin.grant_list().await;
    assert!(grants.contains(&"app:location pending".into()), "{grants:?}");

    let page = plugin.open_settings(&PageOptions::default()).await.unwrap();
    assert!(format!("{:?}", page.now().await).contains(WORDS));
    page.tap("grant/app:location").await;
    let eager = script("carpel.abilities.call('location');").with("version", "2.0.0");
    let warnings = app.add(eager).await.info().await.unwrap().package.warnings;
    assert!(warnings.concat().contains("being installed"), "{warnings:?}");
    assert!(user.asked().is_empty() && location.asked().is_empty());
}

#[tokio::test]
async fn a_plugin_that_holds_an_ability_reaches_outside() {
    let app = App::new().await;
    let source = script("exports.add = () => 1;").with("allowedHosts", json!([]));
    let plugin = app.add(source).await;
    let (chat, limits) = (app.conversation("c1"), ContextLimits::default());
    let refusal = async || chat.call("add", "{}", &limits).await.unwrap().error_code;
    assert_eq!(refusal().await, None);
    plugin.grant("app:location").await.unwrap();
    assert_eq!(refusal().await.as_deref(), Some("not_approved"));
}

#[tokio::test]
async fn bad_names_and_blank_descriptions_are_refused() {
    let app = App::new().await;
    let plugin = app.add(script("")).await;
    for name in ["", "a:b", "位置", &"a".repeat(65)] {
        let set = app.set_ability(name, WORDS, echo());
        assert_refused(set, "invalid_input", "an ability's name");
        let granted = plugin.grant(&format!("app:{name}")).await;
        assert_refused(granted, "invalid_input", "an ability's name");
    }
    let set = app.set_ability("location", " ", echo());
    assert_refused(set, "invalid_input", "description");
}

#[tokio::test]
async fn a_script_may_have_its_own_carpel() {
    let app = App::new().await;
    for declaration in [
        "const carpel = 7;",
        "var carpel = carpel || 7;",
        "carpel = 7;",
        "function carpel() {} carpel = 7;",
    ] {
        let source = script(&format!("{declaration} exports.own = () => carpel;"));
        assert_eq!(app.add(source).await.get("own").await, 7, "{declaration}");
    }
}
