//! Settings by agent and by conversation, through a deletion and a backup.

use std::sync::Arc;

use carpel::{Backup, ExportOptions, RestoreOptions};
use serde_json::{Value, json};

use super::{registering, text_of};
use crate::support::fakes::Vault;
use crate::support::{App, Calls, Source, hana};

/// Its tool saves `value`, if given, in each scope of `owner`, and gives what is saved there.
fn scoped() -> Source {
    let properties = json!({
        "note": { "scope": "per-session" },
        "token": { "scope": "per-session", "sensitive": true },
        "key": { "scope": "per-agent", "sensitive": true },
    });
    let contributes = json!({ "configuration": { "properties": properties } });
    hana("p").with("contributes", contributes).tool(
        "at",
        "return Object.entries(ctx.config.getSchema().properties).map(([name, { scope }]) => {
           const where = { scope, sessionId: input.owner, agentId: 'default' };
           if (input.value) ctx.config.set(name, `${input.value}-${name}`, where);
           return ctx.config.get(name, where) ?? null;
         });",
    )
}

async fn at(app: &App, owner: &str, value: &str) -> Value {
    let input = json!({ "owner": owner, "value": value });
    let result = app.plugin("p").run("at", input).await.unwrap();
    serde_json::from_str(text_of(&result)).unwrap()
}

async fn with_vault() -> (App, Arc<Vault>) {
    let vault = Arc::new(Vault::default());
    let app = App::with(|options| options.hosts.secrets = Some(vault.clone())).await;
    (app, vault)
}

async fn carry(from: &App, to: &App, include_secrets: bool) -> Backup {
    let (path, mut options) = (from.folder.path().join("b.zip"), ExportOptions::default());
    options.include_secrets = include_secrets;
    from.export_backup(&path, options).await.unwrap();
    let backup = to.inspect_backup(&path).await.unwrap();
    let restored = to.restore(&backup, RestoreOptions::default()).await;
    assert_eq!(restored.unwrap().failures, []);
    backup
}

#[tokio::test]
async fn a_conversations_settings_and_secrets_go_with_it_even_from_a_removed_plugin() {
    let (app, vault) = with_vault().await;
    let plugin = app.add(scoped()).await;
    at(&app, "unique", "gone").await;
    let kept = at(&app, "unique2", "kept").await;
    plugin.remove().await.unwrap();

    app.conversation("unique").delete().await.unwrap();
    assert!(!app.has_on_disk("gone-") && !app.has_on_disk("\"unique\""));
    assert_eq!(vault.values().len(), 2, "{:?}", vault.values());
    app.add(scoped()).await;
    assert_eq!(at(&app, "unique", "").await, json!([null, null, "kept-key"]));
    assert_eq!(at(&app, "unique2", "").await, kept);
}

#[tokio::test]
async fn a_backup_carries_the_settings_of_every_scope_and_their_secrets_on_request() {
    let (old, (new, vault)) = (App::new().await, with_vault().await);
    old.add(scoped()).await;
    at(&old, "c2", "other").await;
    let all = at(&old, "c1", "mine").await;

    carry(&old, &new, false).await;
    assert_eq!(at(&new, "c1", "").await, json!(["mine-note", null, null]));
    let backup = carry(&old, &new, true).await;
    assert_eq!(at(&new, "c1", "").await, all);
    assert_eq!(backup.preview().plugins[0].secrets, ["key", "token"]);
    assert!(vault.values().len() == 3 && !new.has_on_disk("mine-token"));
    let inherited = new.offer(&scoped()).await.preview().inherits.clone();
    assert_eq!(inherited.secrets, ["key", "token"]);
}

#[tokio::test]
async fn a_plugin_that_saves_as_it_unloads_overwrites_nothing_that_is_restored() {
    let counter = hana("p").onload(&format!(
        "let count = ctx.config.get('count') ?? 0;
         this.register(() => ctx.config.set('count', count)); {}",
        registering("next", "++count")
    ));
    let (mut old, new) = (App::new().await, App::new().await);
    old.add(counter).await.get("next").await;
    old.restart(|_| {}).await;
    for state in ["not installed", "running"] {
        carry(&old, &new, false).await;
        assert_eq!(new.plugin("p").text("next").await, "2", "{state}");
    }
}

#[tokio::test]
async fn a_plugin_that_was_disabled_does_not_start_while_it_is_restored() {
    let (old, new) = (App::new().await, App::new().await);
    let plugin = old.add(hana("p").onload("ctx.log.info('started');")).await;
    plugin.set_enabled(false).await.unwrap();
    carry(&old, &new, false).await;
    assert_eq!(new.plugin("p").log_lines().await, [""; 0]);
}
