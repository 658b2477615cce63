//! Fixed lists, reloads, cold and pooled plugins, revoked access and proofs.

use carpel::CommandOutput::KeptOut;
use carpel::{CapabilityState, PageOptions, ProofStage};
use serde_json::json;

use super::{registering, with_command};
use crate::conversations::{AsModel, find, skill_text};
use crate::pages::{Read, Touch};
use crate::support::{App, Calls, Source, assert_refused, hana};

#[tokio::test]
async fn a_dynamic_tool_joins_the_registry_at_once_and_a_fixed_list_at_its_refresh() {
    let mut app = App::new().await;
    let swap = format!("{{ drop(); {} }}", registering("new", "'fresh'"));
    let onload = format!("const drop = {}", registering("old", &swap));
    app.add(hana("p").onload(&onload)).await;
    let chat = app.conversation("c1");
    let before = chat.context().await;
    chat.ask("p_old", json!({})).await;

    assert_eq!(chat.context().await, before);
    assert_eq!(app.conversation("c2").names().await, ["p_new"]);
    for tool in ["p_old", "p_new"] {
        assert_eq!(chat.ask(tool, json!({})).await["code"], "tool_not_found");
    }
    let state = chat.inventory().await.unwrap()[0].state;
    assert_eq!(state, CapabilityState::AwaitsRefresh);
    assert!(chat.refresh().await.unwrap());
    assert_eq!(chat.ask("p_new", json!({})).await, "fresh");

    let before = chat.context().await;
    app.restart(|_| {}).await;
    app.plugin("p").wake().await.unwrap();
    assert_eq!(app.conversation("c1").context().await, before);
}

#[tokio::test]
async fn reload_runs_an_edited_indirect_import_after_the_old_disposers() {
    let (app, folder) = (App::new().await, tempfile::tempdir().unwrap());
    let onload = "import { mark } from './lib/near.js';
        ctx.log.info('load', mark);
        this.register(() => ctx.log.info('dispose', mark));
        ctx.bus.handle(`p:${mark}`, () => 1);
        ctx.registerTool({ name: mark, description: 'd', execute: () => mark });";
    let source = hana("p")
        .onload(onload)
        .file("lib/near.js", "export * from './far.js';")
        .file("lib/far.js", "export const mark = 'old';");
    let mut zip = zip::ZipArchive::new(std::io::Cursor::new(source.zip())).unwrap();
    zip.extract(folder.path()).unwrap();
    let plugin = app.add(source).await;

    let mark = format!("m{}", fastrand::u64(..));
    let edited = format!("export const mark = '{mark}';");
    std::fs::write(folder.path().join("lib/far.js"), edited).unwrap();
    plugin.reload(folder.path()).await.unwrap();
    assert_eq!(plugin.text(&mark).await, mark);
    assert_eq!(app.conversation("c1").names().await, [format!("p_{mark}")]);
    let requests = app.bus().capabilities().await.unwrap();
    assert!(requests.contains(&mark) && !requests.contains("p:old"));
    assert_eq!(plugin.log_lines().await, ["load old", "dispose old", &format!("load {mark}")]);
}

/// Its trial cannot get as far as its tool, which is named after its version.
fn late(version: u32) -> Source {
    let tool = registering(&format!("v{version}"), "1");
    hana("p")
        .with("version", format!("{version}.0.0"))
        .onload(&format!("await ctx.bus.request('other:ping'); {tool}"))
}

async fn add_other(app: &App) {
    let other = hana("other").onload("ctx.bus.handle('other:ping', () => 1);");
    app.add(other).await;
}

async fn new_list(app: &App) -> Vec<String> {
    let id = fastrand::u64(..).to_string();
    app.conversation(id).names().await
}

#[tokio::test]
async fn a_cold_plugins_registrations_wait_with_its_version_and_then_all_arrive() {
    let mut app = App::new().await;
    add_other(&app).await;
    let plugin = app.add(late(1)).await;
    plugin.set_cold(true).await.unwrap();
    app.add(late(2)).await;
    assert_eq!(new_list(&app).await, ["p_v1"]);
    plugin.set_cold(false).await.unwrap();
    let after_turning_hot = new_list(&app).await;

    plugin.set_cold(true).await.unwrap();
    app.add(late(3)).await;
    app.restart(|options| options.manual_delivery = true).await;
    app.deliver_events().await.unwrap();
    assert_eq!([after_turning_hot, new_list(&app).await], [["p_v2"], ["p_v3"]]);
}

#[tokio::test]
async fn a_cold_plugin_that_no_longer_starts_can_be_updated() {
    let mut app = App::new().await;
    let broken = "if (ctx.config.get('ran')) throw new Error('broken'); ctx.config.set('ran', 1);";
    let plugin = app.add(hana("p").onload(broken)).await;
    plugin.set_cold(true).await.unwrap();
    app.restart(|_| {}).await;
    app.add(hana("p").tool("a", "return 'mended';")).await;
    app.restart(|_| {}).await;
    assert_eq!(app.plugin("p").text("a").await, "mended");
}

/// Has a tool, a command, a skill and a subscription.
fn whole() -> Source {
    let onload = registering("a", "'called'") + "ctx.bus.subscribe(() => {});";
    let source = hana("p")
        .onload(&onload)
        .with("capabilities", json!(["session.read"]))
        .file("skills/tea/SKILL.md", skill_text("tea", "Steep"));
    with_command(source, "c", "name = 'c', handler = () => 'ran'")
}

#[tokio::test]
async fn a_pooled_plugin_serves_and_hears_only_the_conversations_that_attach_it() {
    let app = App::with(|options| options.manual_delivery = true).await;
    app.add(whole()).await.set_pooled(true).await.unwrap();
    let [mine, other] = ["mine", "other"].map(|id| app.conversation(id));
    mine.attach_plugin("p").await.unwrap();
    assert_eq!(mine.names().await, ["p_a", "read_skill"]);
    assert_eq!(mine.read_skill("tea", None).await.unwrap(), "Steep");
    assert_eq!(mine.run_command("/c", KeptOut).await.unwrap().output, "ran");
    assert_eq!(other.names().await, [""; 0]);
    let refused = other.run_command("/c", KeptOut).await;
    assert_refused(refused, "command_not_found", "/c");
    for (conversation, hearers) in [(Some("mine"), 1), (None, 1), (Some("other"), 0)] {
        let emitted = app.bus().emit(r#"{"type":"x"}"#, conversation).await.unwrap();
        assert_eq!(emitted.queued_for.len(), hearers, "{conversation:?}");
        assert_eq!(emitted.refused_for, [""; 0]);
    }
}

#[tokio::test]
async fn revoked_full_access_is_the_reason_given_everywhere() {
    let app = App::new().await;
    let (plugin, chat) = (app.add(whole()).await, app.conversation("c1"));
    let before = chat.context().await;
    plugin.revoke("full-access").await.unwrap();

    assert_eq!(chat.context().await, before);
    assert_eq!(chat.ask("p_a", json!({})).await["code"], "not_granted");
    assert_refused(chat.read_skill("tea", None).await, "not_granted", "full");
    assert_refused(chat.inject("p", "Hi").await, "not_granted", "full");
    let proof = plugin.prove(None).await.unwrap();
    assert_eq!(proof.failed, Some(ProofStage::Registered));
    let diagnosis = app.diagnose().await.unwrap();
    let listed = find(&diagnosis.capabilities, "p");
    assert_eq!(listed.state, CapabilityState::Disabled);
    assert_eq!(listed.problem.as_deref(), Some("full-access is revoked"));
    assert_eq!(diagnosis.proofs, []);
    let page = app.open_inventory(&PageOptions::default()).await.unwrap();
    let view = page.now().await;
    let buttons = &view.list("plugins").unwrap().cards[0].buttons;
    assert_eq!(buttons.len(), 0, "enabling it would change nothing");

    plugin.grant("full-access").await.unwrap();
    assert_eq!(chat.ask("p_a", json!({})).await, "called");
}

#[tokio::test]
async fn a_proof_fails_on_a_file_that_was_left_out() {
    let app = App::new().await;
    let plugin = app.add(whole()).await;
    let proof = plugin.prove(Some(("a", "{}"))).await.unwrap();
    assert_eq!(proof.passed.last(), Some(&ProofStage::Called));

    app.add(whole().file("tools/torn.js", "export (")).await;
    let proof = plugin.prove(None).await.unwrap();
    assert_eq!(proof.failed, Some(ProofStage::Loaded));
    assert!(proof.reason.unwrap().contains("tools/torn.js"));
}
