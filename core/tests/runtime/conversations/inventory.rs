//! The inventory, its page, and proofs of activation.

use carpel::ProofStage::{Called, Listed, Loaded, Registered};
use carpel::SkillLayer::{Global, Pool};
use carpel::{ExportOptions, PageOptions, PermissionMode};
use serde_json::json;

use super::{AsModel, add_skill, plugin, skill_text};
use crate::pages::{Read, Touch};
use crate::support::App;

#[tokio::test]
async fn one_inventory_lists_kind_source_scope_state_and_shadowing() {
    let app = App::new().await;
    let bundled =
        plugin("a", "exports.one = () => 1;").file("skills/tea.md", skill_text("tea", "A"));
    app.install_built_in(&app.offer(&bundled).await).await.unwrap();
    app.add(plugin("off", "")).await.set_enabled(false).await.unwrap();
    for (layer, name) in [(Global, "tea"), (Pool, "tea"), (Pool, "spare")] {
        add_skill(&app, layer, name, "Body").await;
    }
    let chat = app.conversation("c1");
    chat.context().await;
    chat.attach_skill("tea").await.unwrap();
    app.add(plugin("late", "exports.two = () => 2;")).await;

    let lines = chat.inventory().await.unwrap().into_iter().map(|it| {
        let facts = format!("{:?} {:?} {:?} {:?}", it.kind, it.source, it.scope, it.state);
        let rest = Vec::from_iter(it.tools.into_iter().chain(it.shadowed_by));
        format!("{} {facts} {}", it.id, rest.join(" ")).trim().to_owned()
    });
    assert_eq!(
        Vec::from_iter(lines),
        [
            "a Plugin BuiltIn App Active one",
            "late Plugin Installed App AwaitsRefresh",
            "off Plugin Installed App Disabled",
            "skill:pool:tea Skill Installed Conversation Active",
            "skill:global:tea Skill Installed App Shadowed skill:pool:tea",
            "skill:pool:spare Skill Installed Pool Available",
            "skill:plugin:a:tea Skill BuiltIn App Shadowed skill:pool:tea",
        ]
    );
    let apps = app.inventory().await.unwrap();
    assert_eq!(apps[1].tools, ["two"]);
    assert_eq!(apps[6].shadowed_by.as_deref(), Some("skill:global:tea"));
}

#[tokio::test]
async fn proof_of_activation_goes_from_the_registry_to_a_call_and_names_the_stage_that_fails() {
    let app = App::with(|options| options.permission_mode = PermissionMode::ReadOnly).await;
    let code =
        "exports.ok = () => 1; exports.bad = () => { throw new Error('Broken'); }; function t() {}";
    let cron = json!([{ "event": "daily_cron", "handler": "t" }]);
    let sound = app.add(plugin("sound", code).with("hooks", cron)).await;
    sound.set_pooled(true).await.unwrap();
    let proof = sound.prove(Some(("ok", "{}"))).await.unwrap();
    assert_eq!((proof.passed, proof.failed), (vec![Registered, Listed, Loaded, Called], None));
    let proof = sound.prove(Some(("bad", "{}"))).await.unwrap();
    assert_eq!(proof.failed, Some(Called));

    // Each of these was installed without complaint.
    app.add(plugin("hollow", "").tools(&["absent"])).await;
    let moody = app.add(plugin("moody", "if (dataStore.get('x')) throw 1;")).await;
    moody.set_data("x", "1").await.unwrap();
    let digest = app.add(plugin("torn", "")).await.info().await.unwrap().package.digest;
    std::fs::write(app.folder.path().join(format!("packages/{digest}/main.js")), "1").unwrap();
    app.conversation("c1").ask("ok", json!({})).await;

    let diagnosis = app.diagnose().await.unwrap();
    let failed = Vec::from_iter(diagnosis.proofs.iter().map(|it| (&*it.id, it.failed)));
    assert_eq!(
        failed,
        [
            ("hollow", Some(Loaded)),
            ("moody", Some(Loaded)),
            ("sound", None),
            ("torn", Some(Registered))
        ]
    );
    assert!(diagnosis.last_errors[0].text.contains("Broken"));
    assert_eq!(diagnosis.schedules[0].handler, "t");
    assert_eq!(diagnosis.denials[0].target, "tool:ok");

    app.plugin("torn").purge().await.unwrap();
    let (path, mut options) = (app.folder.path().join("all.zip"), ExportOptions::default());
    options.include_conversations = true;
    app.export_backup(&path, options).await.unwrap();
    assert_eq!(app.inspect_backup(path).await.unwrap().preview().conversations, 0);
}

#[tokio::test]
async fn the_inventory_page_has_plugins_and_skills_as_two_views_and_acts_on_them() {
    let app = App::new().await;
    let chat = app.conversation("c1");
    chat.context().await;
    app.add(plugin("a", "exports.one = () => 1;")).await;
    add_skill(&app, Pool, "tea", "Body").await;
    let page = chat.open_inventory(&PageOptions::default()).await.unwrap();
    page.now().await.assert_shows("Test|Every conversation\nA test|After a refresh");
    page.tap("refresh").await.assert_shows("|Active");
    assert_eq!(page.tap("show/is/skills").await.titles("skills"), ["tea"]);
    page.tap("attach/skill:pool:tea").await.assert_shows("This conversation");
    page.tap("add").await;
    page.pick("field/file", "SKILL.md", skill_text("new", "New").as_bytes()).await;
    assert_eq!(page.tap("submit").await.titles("skills"), ["new", "tea"]);
    assert_eq!(chat.read_skill("new", None).await.unwrap(), "New");

    let mut options = PageOptions::default();
    options.language = "zh".to_owned();
    let page = app.open_inventory(&options).await.unwrap();
    page.tap("disable/a").await.assert_shows("已停用");
    page.tap("show/is/skills").await;
    page.tap("remove/skill:pool:tea").await;
    assert_eq!(page.tap("confirm").await.titles("skills"), ["new"]);
}
