//! Commands with `execute`, and those with `handler`.

use carpel::CommandOutput::{Injected, KeptOut};
use carpel::Conversation;

use super::with_command;
use crate::support::{App, Source, assert_refused, hana};

fn with_commands(source: Source, all: &[&str]) -> Source {
    let add = |source, (n, exports): (usize, &&str)| with_command(source, &n.to_string(), exports);
    all.iter().enumerate().fold(source, add)
}

fn trusted(id: &str, commands: &[&str]) -> Source {
    with_commands(hana(id).with("trust", "full-access"), commands)
}

async fn output(chat: &Conversation, text: &str) -> String {
    let card = chat.run_command(text, KeptOut).await.unwrap();
    assert_eq!(card.error_code, None, "{text}: {}", card.output);
    card.output
}

#[tokio::test]
async fn an_execute_command_is_listed_under_its_plugins_id_however_long() {
    let (app, id) = (App::new().await, "a-plugin-with-an-id-past-32-characters");
    let commands = [
        "name = 'one', execute = () => 'first'",
        "name = 'two', execute = (args, ctx) => `${args} in ${ctx.sessionId}`",
        "name = 'three', handler = () => ({ reply: 'needs full access' })",
    ];
    app.add(with_commands(hana(id), &commands)).await;
    let chat = app.conversation("c1");
    assert_eq!(output(&chat, &format!("/{id}.two hi")).await, "hi in c1");
    assert_eq!(output(&chat, "/one").await, "first");
    for missing in [format!("/{id}.three"), "/three".to_owned()] {
        let refused = chat.run_command(&missing, KeptOut).await;
        assert_refused(refused, "command_not_found", "no command");
    }
    let listed = chat.commands().await.unwrap().into_iter();
    let listed = listed.filter_map(|it| it.plugin_id.map(|_| it.name));
    assert_eq!(Vec::from_iter(listed), [format!("{id}.one"), format!("{id}.two")]);
    let card = chat.run_command("/one", Injected).await.unwrap();
    assert!(card.injected_text.unwrap().ends_with("]\n> first"));
}

#[tokio::test]
async fn every_listed_name_runs_its_own_command() {
    let app = App::new().await;
    let long = "x".repeat(32);
    let first = [
        "name = 'Add-Note', aliases = ['n', 'list', 'help'], usage = '/add-note TEXT', description = 'Adds',
         handler = () => ({ reply: 'added' })",
        "name = 'list', handler = () => ({ reply: 'listed' })",
        "name = 'help', handler = () => ({ reply: 'not the host' })",
        &format!("name = '{long}a', handler = () => ({{ reply: 'a' }})"),
        &format!("name = '{long}b', handler = () => ({{ reply: 'b' }})"),
    ];
    app.add(trusted("p", &first)).await;
    let later = ["name = 'n', handler = () => ({ reply: 'later' })"];
    app.add(trusted("q", &later)).await;
    let (chat, mut replies) = (app.conversation("c1"), Vec::new());
    for command in chat.commands().await.unwrap() {
        if command.plugin_id.is_some() {
            assert!(command.name.len() <= 32, "{}", command.name);
            replies.push(output(&chat, &format!("/{}", command.name)).await);
        }
    }
    assert_eq!(replies, ["added", "listed", "not the host", "a", "b", "later"]);
    for (text, reply) in [
        ("/list", "listed"),
        ("/n", "added"),
        ("/n_2", "later"),
        ("/p.add_note", "added"),
        ("/p.Add-Note", "added"),
    ] {
        assert_eq!(output(&chat, text).await, reply, "{text}");
    }
    let help = output(&chat, "/help").await;
    assert!(help.contains("\n/add_note TEXT: Adds\n/list\n"), "{help}");
}

#[tokio::test]
async fn a_command_replies_fails_or_stays_silent() {
    let app = App::new().await;
    let commands = [
        "name = 'h', execute = () => 'the handler wins', handler = (ctx) => eval(ctx.args)",
        "name = 'e', execute = (args) => eval(args)",
        "name = 'root', permission = 'admin', handler = () => ({ reply: 'ran' })",
    ];
    app.add(trusted("p", &commands)).await;
    let chat = app.conversation("c1");
    for (text, said, has_failed) in [
        ("/h ({ reply: 'yes' })", "yes", false),
        ("/h ({ reply: 'yes', error: false })", "yes", false),
        ("/h ({ reply: 'yes', error: '' })", "yes", false),
        ("/h ctx.reply('a'), ({ reply: 'b' })", "a\nb", false),
        ("/h ctx.reply('a'), ({ silent: true })", "a", false),
        ("/h ({ silent: true })", "", false),
        ("/h ({ error: 'no' })", "no", true),
        ("/h ({ error: new Error('no') })", "no", true),
        ("/h ctx.senderRole + ctx.sessionRef.sessionId", "ownerc1", false),
        ("/e ({ content: [{ text: 'a' }] })", "a", false),
        ("/e ({ content: [{ text: 'no' }], isError: true })", "no", true),
        ("/root", "it is only for an admin, and the user is the owner", true),
    ] {
        let card = chat.run_command(text, KeptOut).await.unwrap();
        let outcome = (&*card.output, card.error_code.is_some());
        assert_eq!(outcome, (said, has_failed), "{text}");
    }
}
