//! Tool lists, events, memories and chat.

use serde_json::{Value, json};

use crate::model::{calling, calls};
use crate::server::{Server, response};
use crate::support::{Home, each};

const JOURNAL: &str = "dev.carpel.journal";

#[test]
fn tools_and_the_prompt_fit_a_small_model_and_a_private_conversation_gets_none() {
    let home = Home::with(&["plugins/journal", "plugins/weather"]);
    assert_eq!(home.run(&["tools"]).json()[2]["function"]["name"], "get_weather");
    let one = ["--max-tools", "1", "--relevant-to", "明天的天气"];
    let tools = home.ok(&[&["tools", "--format", "anthropic"][..], &one].concat());
    assert_eq!(each(&tools, "name"), json!(["get_weather"]));
    assert!(home.run(&["prompt"]).out.contains("keeps a journal"));
    assert!(!home.run(&[&["prompt"][..], &one].concat()).out.contains("journal"));

    home.ok(&["conversation", "c1", "--private", "true"]);
    assert_eq!(home.ok(&["tools", "--conversation", "c1"]), json!([]));
    let message = r#"{"message":"hush","conversation_id":"c1"}"#;
    assert_eq!(home.ok(&["emit", "message_sent", message]), json!([]));
    let misspelt = message.replace("_id", "Id");
    assert_eq!(home.fails(&["emit", "message_sent", &misspelt]), "invalid_input");
}

#[test]
fn a_message_and_a_night_make_a_memory() {
    let home = Home::with(&["plugins/journal"]);
    let runs = home.ok(&["emit", "message_sent", r#"{"message":"用户喜欢喝拿铁","timestamp":0}"#]);
    assert_eq!((&runs[0]["pluginId"], &runs[0]["errorCode"]), (&json!(JOURNAL), &Value::Null));
    assert_eq!(home.fails(&["emit", "message_sent", "{}"]), "invalid_input");
    home.ok(&["emit", "daily_cron", r#"{"date":"1970-01-01"}"#]);
    assert_eq!(home.ok(&["memory", "search"]), json!([]));

    let cron = |action| {
        home.ok(&["cron", action, "--now", "2200-06-01T12:00:00Z", "--zone", "Asia/Shanghai"])
    };
    assert_eq!(each(&cron("run"), "target"), json!(["fileNotes"]));
    assert_eq!(cron("run"), json!([]));
    assert_eq!(cron("next")["next"], "2200-06-02T03:00:00+08:00");
    assert_eq!(each(&cron("history"), "kind"), json!(["cron", "cron"]));

    home.ok(&["memory", "save", "用户养了一只猫"]);
    let recalled = home.ok(&["memory", "recall", "用户喜欢什么咖啡"]);
    assert_eq!(recalled[0]["content"], "1970-01-01\n用户喜欢喝拿铁");
    assert_eq!(home.run(&["memory", "search", "铁"]).out, "1\t1970-01-01 用户喜欢喝拿铁\n");
    home.ok(&["memory", "delete", "1"]);
    assert_eq!(home.fails(&["memory", "delete", "1"]), "invalid_input");
}

#[test]
fn an_embedding_endpoint_makes_recall_semantic() {
    let server = Server::start(|request| {
        let body: Value = serde_json::from_slice(&request.body).unwrap();
        let data = body["input"].as_array().unwrap().iter().enumerate().map(|(index, text)| {
            let is_drink = text == "拿铁" || text == "coffee";
            json!({ "index": index, "embedding": [i32::from(is_drink), i32::from(!is_drink)] })
        });
        response(200, &[], json!({ "data": data.collect::<Value>() }).to_string())
    });
    let (home, url) = (Home::with(&[]), server.url("/v1"));
    for text in ["拿铁", "猫"] {
        home.ok(&["memory", "save", text]);
    }
    assert_eq!(home.ok(&["memory", "recall", "coffee"]), json!([]));
    assert_eq!(
        home.ok(&["memory", "recall", "coffee", "--embedding-url", &url])[0]["content"],
        "拿铁"
    );
    assert_eq!(home.ok(&["memory", "embed", "--embedding-url", &url])["embedded"], 2);
}

#[test]
fn chat_carries_a_question_through_a_tool_to_an_answer() {
    let server = calling(calls(&[("say_hello", r#"{"name":"world"}"#)]));
    let (home, url) = (Home::with(&["plugins/hello", "plugins/journal"]), server.url("/v1"));
    assert_eq!(home.fails(&["chat", "Hi"]), "not_available");

    let ran = home.run_with_input(&["chat", "--model-url", &url], "Greet the world\n\nAgain\n");
    let greeting =
        |count| format!("{{\"success\":true,\"greeting\":\"Hello, world!\",\"count\":{count}}}\n");
    assert_eq!((ran.code, ran.out), (0, greeting(1) + &greeting(2)));
    assert!(ran.err.starts_with("→ say_hello(name: world)\n✓ say_hello done\n"));
    assert_eq!(home.ok(&["data", JOURNAL, "list"]).as_array().unwrap().len(), 2);

    let asked =
        home.ok(&["chat", "Greet", "--model-url", &url, "--mode", "ask", "--conversation", "kept"]);
    assert!(asked["reply"].as_str().unwrap().contains("not_approved"));
    let history = home.ok(&["conversation", "kept"]);
    assert_eq!(
        each(&history["messages"], "role"),
        json!(["user", "assistant", "tool", "assistant"])
    );
}
