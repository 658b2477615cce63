//! What the model and the user get from a tool that answers in content blocks.

use std::sync::Arc;

use carpel::{
    ChatOptions, ContextLimits, HostResult, ToolApprover, ToolRequest, ToolResult, async_trait,
};
use parking_lot::Mutex;
use serde_json::json;

use super::{chatting_with, last_request};
use crate::support::model::{calling, calls, chat_server, says};
use crate::support::{App, hana};

async fn call(app: &App, name: &str) -> ToolResult {
    let (chat, limits) = (app.conversation("c1"), ContextLimits::default());
    chat.call(name, r#"{"to":"Oslo"}"#, &limits).await.unwrap()
}

#[tokio::test]
async fn the_model_gets_the_text_and_the_history_keeps_the_card_and_the_files() {
    let server = calling(calls(&[("art_draw", "{}")]));
    let app = chatting_with(&server).await;
    let draw = "const { mediaItem } = ctx.stageFile({ filePath: '/package/assets/cat.png', label: 'Cat' });
        const others = ['/etc/passwd', '/data/../carpel.db', '/data/gone.png'].map((filePath) => ({ filePath }));
        return {
            content: [{ type: 'text', text: 'Drawn' }, { type: 'image', data: 'AAAA' }],
            details: { card: { route: '/card?id=1', title: 'A cat', pluginId: 'other' }, media: { items: [mediaItem, ...others] } },
        };";
    let plugin = app.add(hana("art").tool("draw", draw).file("assets/cat.png", "meow")).await;
    let (chat, options) = (app.conversation("c1"), ChatOptions::default());
    assert_eq!(chat.send("Draw", &options).await.unwrap(), "Drawn\n[image]");

    let result = chat.messages(0).await.unwrap().remove(2);
    let card = result.tool_card.unwrap();
    assert_eq!((&*card.plugin_id, card.route.as_deref()), ("art", Some("/card?id=1")));
    let [file] = &result.files[..] else { panic!("{:?}", result.files) };
    assert_eq!((&*file.label, &*file.media_type, file.size), ("Cat", "image/png", 4));
    let path = plugin.locate_file(&file.path).await.unwrap();
    assert_eq!(std::fs::read(path).unwrap(), b"meow");
    assert!(plugin.locate_file("/data/../carpel.db").await.is_err());

    chat.send("Again", &options).await.unwrap();
    assert!(!last_request(&server).to_string().contains("A cat"));
}

#[tokio::test]
async fn a_card_leads_only_to_its_plugins_route_or_hidden_conversation() {
    let app = chatting_with(&chat_server(|_| says("Hi"))).await;
    let surface = |target: &str| {
        format!(
            "import {{ createChatSurfaceCard, createSession }} from '@hana/plugin-runtime';
             return {{ content: 'x', details: {{ card: createChatSurfaceCard(ctx, {target}, {{ title: 'Run' }}) }} }}"
        )
    };
    let source = hana("inn")
        .with("capabilities", json!(["session"]))
        .tool("own", &surface("await createSession(ctx, { visibility: 'plugin_private' })"))
        .tool("users", &surface("'c1'"))
        .tool(
            "remote",
            "return { content: 'x', details: { card: { route: '//elsewhere.test/' } } }",
        )
        .tool("sorry", "return { content: 'No ink', isError: true }");
    app.add(source).await;
    let own = call(&app, "inn_own").await.card.unwrap();
    assert!(own.conversation_id.unwrap().starts_with("plugin-"));
    let users = call(&app, "inn_users").await.card.unwrap();
    assert_eq!((users.conversation_id, users.title.as_deref()), (None, Some("Run")));
    assert_eq!(call(&app, "inn_remote").await.card.unwrap().route, None);
    let sorry = call(&app, "inn_sorry").await;
    assert_eq!((&*sorry.content, sorry.error_code.as_deref()), ("No ink", Some("plugin_error")));
}

#[derive(Default)]
struct Asked(Mutex<Vec<Option<String>>>);

#[async_trait]
impl ToolApprover for Asked {
    async fn approve(&self, request: ToolRequest) -> HostResult<bool> {
        self.0.lock().push(request.side_effect);
        Ok(true)
    }
}

#[tokio::test]
async fn the_question_about_a_call_has_the_plugins_description_of_it() {
    let asked = Arc::new(Asked::default());
    let app = App::with(|options| options.hosts.tool_approver = Some(asked.clone())).await;
    let tool = |name: &str, describe: &str| {
        format!(
            "export const name = '{name}', description = 'Posts', execute = () => 'sent';
             export const sessionPermission = {{ kind: 'external_side_effect', describeSideEffect: {describe} }};"
        )
    };
    let source = hana("mail")
        .file("tools/a.js", tool("post", "({ to }) => ({ summary: `Posts to ${to}` })"))
        .file("tools/b.js", tool("mute", "() => { throw new Error('no') }"));
    app.add(source).await;
    for name in ["mail_post", "mail_mute"] {
        assert_eq!(call(&app, name).await.content, "sent");
    }
    assert_eq!(*asked.0.lock(), [Some("Posts to Oslo".to_owned()), None]);
}
