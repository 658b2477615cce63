//! Which tools a model gets when it cannot have them all.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use carpel::{
    ChatOptions, ContextLimits, Embedder, HostResult, Options, PermissionMode, ToolFormat,
    async_trait,
};
use serde_json::{Value, json};

use super::send;
use crate::support::own_model::OwnModel;
use crate::support::{App, ID, Source, script};

/// Sixty tools about nothing, and then three about something.
fn toolbox() -> Source {
    let fillers = (0..60).map(|n| (format!("filler{n}"), "Does a chore of no interest"));
    let real =
        [("weather", "The weather forecast"), ("timer", "Start a timer"), ("song", "Play music")];
    let all = Vec::from_iter(fillers.chain(real.map(|(name, about)| (name.to_owned(), about))));
    let code = all.iter().map(|(name, _)| format!("exports.{name} = () => 1;"));
    let tools = all.iter().map(|(name, about)| json!({ "name": name, "description": about }));
    script(&String::from_iter(code)).with("tools", Value::from_iter(tools))
}

fn small_model() -> Arc<OwnModel> {
    OwnModel::new(
        |info| (info.calls_tools, info.context_tokens) = (true, Some(2048)),
        |request, output| {
            match request.messages.last().unwrap().text().contains("weather") {
                true => output.tool_call("", "weather", "{}"),
                false => output.text("ok"),
            };
            Ok(())
        },
    )
}

fn offered(model: &OwnModel) -> Vec<String> {
    model.last().tools.into_iter().map(|it| it.name).collect()
}

async fn chosen(app: &App, most: u32, message: &str) -> Vec<String> {
    let (chat, mut limits) = (app.conversation("c1"), ContextLimits::default());
    (limits.max_tools, limits.relevant_to) = (Some(most), Some(message.into()));
    let tools = chat.tools(ToolFormat::Mcp, &limits).await.unwrap();
    let tools: Vec<Value> = serde_json::from_str(&tools).unwrap();
    Vec::from_iter(tools.iter().map(|it| it["name"].as_str().unwrap().into()))
}

#[tokio::test]
async fn a_small_context_gets_a_few_tools_which_stay_while_new_ones_are_appended() {
    let model = small_model();
    let app = model.app().await;
    app.add(toolbox()).await;
    send(&app, "The weather in Oslo?").await.unwrap();
    let first = offered(&model);
    assert!(first.len() <= 4 && first.contains(&"weather".into()), "{first:?}");
    send(&app, "And in Bergen?").await.unwrap();
    assert_eq!(offered(&model), first);
    send(&app, "Play some music").await.unwrap();
    assert_eq!(offered(&model), [first, vec!["song".into()]].concat());
}

#[tokio::test]
async fn pinned_and_recently_used_tools_stay_within_a_limit() {
    let model = small_model();
    let app = model.app().await;
    app.add(toolbox()).await;
    let (chat, mut options) = (app.conversation("c1"), ChatOptions::default());
    options.context.max_tools = Some(1);
    for (text, tool) in
        [("The weather?", "weather"), ("And in Bergen?", "weather"), ("Music!", "song")]
    {
        chat.send(text, &options).await.unwrap();
        assert_eq!(offered(&model), [tool]);
    }
    app.set_tool_pinned(ID, "filler9", true).await.unwrap();
    assert_eq!(chosen(&app, 3, "A timer").await, ["filler9", "weather", "timer"]);
    let limits = ContextLimits::default();
    chat.call("song", "{}", &limits).await.unwrap();
    assert_eq!(chosen(&app, 2, "Louder").await, ["filler9", "song"]);
}

/// Knows that rain is weather, in Chinese too, and counts the descriptions that it is sent.
#[derive(Default)]
struct Meanings(AtomicUsize);

#[async_trait]
impl Embedder for Meanings {
    async fn model_id(&self) -> HostResult<String> {
        Ok("meanings".into())
    }

    async fn embed(&self, texts: Vec<String>, is_query: bool) -> HostResult<Vec<Vec<f32>>> {
        if texts.iter().any(|text| text.contains("broken")) {
            return Err("down".into());
        }
        self.0.fetch_add(if is_query { 0 } else { texts.len() }, SeqCst);
        let is_weather = |text: &String| text.contains("weather") || text.contains('雨');
        Ok(Vec::from_iter(texts.iter().map(|it| vec![is_weather(it).into(), 0.5])))
    }
}

#[tokio::test]
async fn an_embedder_finds_a_tool_by_meaning_and_sees_each_description_once() {
    let embedder = Arc::new(Meanings::default());
    let configure = |options: &mut Options| {
        options.hosts.embedder = Some(embedder.clone());
        options.limits.recall_timeout = std::time::Duration::from_secs(120);
        options.permission_mode = PermissionMode::Allow;
    };
    let mut app = App::new().await;
    app.add(toolbox()).await;
    assert_eq!(chosen(&app, 1, "会下雨吗").await, ["filler0"]);
    for _ in 0..2 {
        app.restart(configure).await;
        assert_eq!(chosen(&app, 1, "会下雨吗").await, ["weather"]);
    }
    assert_eq!(embedder.0.load(SeqCst), 63);
    assert_eq!(chosen(&app, 1, "My timer is broken").await, ["timer"]);
}
