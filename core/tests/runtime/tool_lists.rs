//! What a model is told: tool lists within each provider's rules, and the prompt.

use carpel::{ContextLimits, PermissionMode, ToolFormat};
use serde_json::{Map, Value, json};

use crate::support::{App, Source, script};

/// Everything that a manifest can get away with, and a provider cannot.
fn awkward() -> Source {
    let parameters = json!([
        { "name": "tags", "type": "array", "required": true },
        { "name": "城市", "type": "string", "required": true },
        { "name": "user-id", "type": ["integer", "null"], "minimum": "1", "enum": [1, 2] },
        { "name": "extra", "type": "object" },
        { "name": "anything" },
        { "name": "point", "type": "object", "properties": { "xs": { "type": "array" } } },
        { "name": "either", "anyOf": [{ "type": "array" }, { "$ref": "#/x" }, { "type": "text" }] },
    ]);
    let tools = json!([
        { "name": "echo", "description": "Echoes", "parameters": parameters },
        { "name": "查询.天气", "description": "No parameters", "readOnly": true },
        { "name": "9".repeat(80), "description": "A long name" },
    ]);
    script("exports.echo = (p) => p;").with("tools", tools)
}

async fn list(app: &App, format: ToolFormat, limits: &ContextLimits) -> Vec<Value> {
    let json = app.conversation("c").tools(format, limits).await.unwrap();
    serde_json::from_str(&json).unwrap()
}

async fn awkward_list(format: ToolFormat) -> (App, Vec<Value>) {
    let app = App::with(|options| options.permission_mode = PermissionMode::Allow).await;
    app.add(awkward()).await;
    let tools = list(&app, format, &ContextLimits::default()).await;
    assert_eq!(tools.len(), 3);
    (app, tools)
}

fn is_name(name: &str, punctuation: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    (1..=64).contains(&name.len()) && name.chars().all(is_allowed)
}

fn keys(value: &Value) -> Vec<&str> {
    let members = value.as_object().into_iter().flatten();
    members.map(|(key, _)| key.as_str()).collect()
}

/// A schema and all those inside it.
fn schemas(schema: &Value) -> Vec<&Value> {
    let properties = schema["properties"].as_object().into_iter().flat_map(Map::values);
    let inner = properties.chain(schema["anyOf"].as_array().into_iter().flatten());
    let inner = inner.chain(schema.get("items")).flat_map(schemas);
    std::iter::once(schema).chain(inner).collect()
}

fn check_json_schema(root: &Value) {
    assert_eq!(keys(root), ["type", "properties", "required"]);
    assert_eq!(root["type"], "object");
    for schema in schemas(root) {
        assert_eq!(schema["type"] == "array", schema["items"].is_object());
        assert!(schema["$ref"].is_null() && schema["type"] != "text");
        assert!(schema.get("minimum").is_none_or(Value::is_number));
        for name in schema["required"].as_array().into_iter().flatten() {
            assert!(schema["properties"][name.as_str().unwrap()].is_object());
        }
    }
}

#[tokio::test]
async fn openai_gets_functions_with_short_plain_names() {
    let (_, tools) = awkward_list(ToolFormat::OpenAi).await;
    for tool in &tools {
        assert_eq!((keys(tool), &tool["type"]), (vec!["type", "function"], &json!("function")));
        assert_eq!(keys(&tool["function"]), ["name", "description", "parameters"]);
        assert!(is_name(tool["function"]["name"].as_str().unwrap(), "_-"));
        check_json_schema(&tool["function"]["parameters"]);
    }
    assert_eq!(tools[0]["function"]["description"], "Echoes\n\nPlugin: Test (test.plugin)");
}

#[tokio::test]
async fn anthropic_and_mcp_get_plain_parameter_names_too() {
    for (format, key) in [(ToolFormat::Anthropic, "input_schema"), (ToolFormat::Mcp, "inputSchema")]
    {
        let (_, tools) = awkward_list(format).await;
        for tool in &tools {
            assert_eq!(keys(tool)[..3], ["name", "description", key]);
            assert!(is_name(tool["name"].as_str().unwrap(), "_-"));
            assert!(keys(&tool[key]["properties"]).iter().all(|name| is_name(name, "_.-")));
            check_json_schema(&tool[key]);
        }
        let hints = tools.iter().filter_map(|tool| tool["annotations"]["readOnlyHint"].as_bool());
        let expected: &[_] = if format == ToolFormat::Mcp { &[false, true, false] } else { &[] };
        assert_eq!(hints.collect::<Vec<_>>(), expected);
    }
}

#[tokio::test]
async fn gemini_gets_its_own_subset_and_calls_made_to_it_arrive_whole() {
    let (app, tools) = awkward_list(ToolFormat::Gemini).await;
    assert_eq!(keys(&tools[1]), ["name", "description"]);
    assert!(tools[2]["name"].as_str().unwrap().starts_with('_'));
    let root = &tools[0]["parameters"];
    for schema in schemas(root) {
        let known = ["type", "description", "nullable", "items", "properties", "required"];
        assert!(keys(schema).iter().all(|key| known.contains(key)), "{schema}");
        assert!(schema["type"].is_string());
        assert_eq!(schema["type"] == "array", schema["items"].is_object());
        assert_eq!(schema["type"] == "object", !keys(&schema["properties"]).is_empty());
        assert!(keys(&schema["properties"]).iter().all(|name| is_name(name, "_")));
    }

    let names = keys(&root["properties"]);
    let given = json!({ "tags": [], names[1]: "北京", names[2]: 2, "extra": r#"{"a":1}"# });
    let (chat, limits) = (app.conversation("c"), ContextLimits::default());
    let result = chat.call("echo", &given.to_string(), &limits).await.unwrap();
    let expected = json!({ "tags": [], "城市": "北京", "user-id": 2, "extra": { "a": 1 } });
    assert_eq!(serde_json::from_str::<Value>(&result.content).unwrap(), expected);
}

fn plugin(name: &str, tools: &[(&str, &str)]) -> Source {
    let tool =
        |(name, description): &(&str, &str)| json!({ "name": name, "description": description });
    script("")
        .with("id", format!("test.{name}"))
        .with("name", name)
        .with("promptTemplate", format!("About {name}."))
        .with("tools", tools.iter().map(tool).collect::<Value>())
}

#[tokio::test]
async fn a_small_model_gets_the_tools_and_prompts_that_match_the_message() {
    let app = App::new().await;
    app.add(plugin("food", &[("pick_meal", "随机推荐今天吃什么"), ("getRecipe", "Get one")])).await;
    app.add(plugin("music", &[("play_song", "播放一首歌曲"), ("stop", "Get it to stop")])).await;
    app.add(plugin("persona", &[])).await;
    app.add(plugin("sky", &[("forecast", "查询城市的天气预报 Get the weather")])).await;
    let mut limits = ContextLimits::default();
    for (message, most, expected) in [
        ("北京明天的天气怎么样", 1, vec!["forecast"]),
        ("get me some recipes", 1, vec!["getRecipe"]),
        ("What is the WEATHER? And play songs", 2, vec!["play_song", "forecast"]),
        ("hello", 2, vec!["pick_meal", "getRecipe"]),
        ("天气", 0, vec![]),
    ] {
        (limits.relevant_to, limits.max_tools) = (Some(message.into()), Some(most));
        let tools = list(&app, ToolFormat::Mcp, &limits).await;
        assert_eq!(Vec::from_iter(tools.iter().map(|tool| &tool["name"])), expected, "{message}");
    }
    limits.max_tools = Some(1);
    let prompt = app.conversation("c").prompt(&limits).await.unwrap();
    assert!(
        prompt.contains("plugins: sky.") && prompt.ends_with("\n\nAbout persona.\n\nAbout sky.")
    );

    limits.max_prompt_chars = Some(60);
    let cut = app.conversation("c").prompt(&limits).await.unwrap();
    assert_eq!(cut.chars().count(), 60);
    assert!(cut.ends_with(&format!("…[cut from {} characters]", prompt.len())));
}

#[tokio::test]
async fn a_template_is_injected_verbatim_unless_the_user_or_its_default_says_no() {
    let app = App::new().await;
    assert_eq!(app.prompt().await.unwrap(), "");
    let switch = json!([{ "name": "inject_as_prompt", "type": "boolean", "default": false }]);
    let plugin =
        app.add(script("").with("promptTemplate", "{{x}} ${y}").with("config", switch)).await;
    assert_eq!(app.prompt().await.unwrap(), "");
    let on = Map::from_iter([("inject_as_prompt".to_owned(), json!(true))]);
    plugin.save_settings(on).await.unwrap();
    assert_eq!(app.prompt().await.unwrap(), "{{x}} ${y}");
    plugin.set_enabled(false).await.unwrap();
    assert_eq!(app.prompt().await.unwrap(), "");
}

#[tokio::test]
async fn a_template_is_told_the_name_that_its_tool_got_after_a_clash() {
    let app = App::new().await;
    app.add(plugin("first", &[("find", "")])).await;
    app.add(plugin("second", &[("find", "")]).with("promptTemplate", "Use find.")).await;
    let prompt = app.prompt().await.unwrap();
    assert!(prompt.ends_with("Use find.\n(Here, find means the tool second_find.)"));
}

#[tokio::test]
async fn what_gemini_is_asked_for_at_any_depth_reaches_the_tool_as_declared() {
    let parameters = json!({
        "rows": { "type": "array", "items": { "type": "object" } },
        "query": { "properties": { "filter": { "type": "object" }, "text": { "type": "string" } } },
        "maybe": { "anyOf": [{ "type": "null" }, { "type": "object" }] },
        "either": { "anyOf": [{ "type": "object" }, { "type": "string" }] },
        "level": { "enum": [1, 2] },
        "ids": { "items": { "type": "integer" } },
    });
    let tools = json!([{ "name": "echo", "description": "", "parameters": parameters }]);
    let app = App::with(|options| options.permission_mode = PermissionMode::Allow).await;
    app.add(script("exports.echo = (p) => p;").with("tools", tools)).await;
    let (chat, limits) = (app.conversation("c"), ContextLimits::default());
    let (text, object) = (r#"{"a":1}"#, json!({ "a": 1 }));
    let given = json!({
        "rows": [text, object], "query": { "filter": text, "text": text },
        "maybe": text, "either": text,
    });
    let expected = json!({
        "rows": [object, object], "query": { "filter": object, "text": text },
        "maybe": object, "either": text,
    });
    let result = chat.call("echo", &given.to_string(), &limits).await;
    assert_eq!(result.unwrap().content, expected.to_string());

    let listed = list(&app, ToolFormat::Gemini, &limits).await;
    let types = ["query", "level", "ids"]
        .map(|name| listed[0]["parameters"]["properties"][name]["type"].clone());
    assert_eq!(types, ["object", "integer", "array"]);
}
