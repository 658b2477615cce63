//! `call`.

use serde_json::json;

use crate::support::{Home, PROBE};

#[test]
fn a_path_runs_from_a_store_that_is_thrown_away() {
    let home = Home::with(&[]);
    for _ in 0..2 {
        let ran = home.run(&[
            "call",
            "plugins/hello",
            "say_hello",
            r#"{"name":"世界"}"#,
            "--config",
            "greeting=你好",
        ]);
        assert_eq!((ran.code, &*ran.err), (0, ""));
        assert_eq!(ran.out, "{\"success\":true,\"greeting\":\"你好, 世界!\",\"count\":1}\n");
    }
    assert!(!std::path::Path::new(&home.path("store")).exists());
}

#[test]
fn a_failure_is_json_and_logs_go_to_standard_error() {
    let home = Home::with(&["tests/plugins/probe"]);
    let thrown = home.run(&["call", PROBE, "fail"]);
    let json = thrown.json();
    assert_eq!(
        (thrown.code, &json["code"], &json["location"]["line"]),
        (1, &json!("plugin_error"), &json!(1))
    );
    assert_eq!(home.fails(&["call", PROBE, "download", "{"]), "invalid_arguments");
    assert_eq!(home.fails(&["call", PROBE, "nothing"]), "tool_not_found");
    assert_eq!(home.fails(&["call", PROBE, "echo", "--grant", "music"]), "invalid_input");

    let echo = home.run_with_input(&["call", PROBE, "echo", "-"], "\u{feff}{\"text\":\"hi\"}\r\n");
    assert_eq!((&*echo.out, &*echo.err), ("\"hi\"\n", "warn: [test.probe] hi\n"));
}

#[test]
fn a_timeout_is_given_for_one_call_or_kept_for_the_plugin() {
    let home = Home::with(&["tests/plugins/probe"]);
    assert_eq!(home.fails(&["call", PROBE, "spin", "--timeout", "0.2"]), "timeout");
    home.ok(&["timeout", PROBE, "0.3"]);
    assert!(home.run(&["call", PROBE, "spin"]).out.contains("limit of 0.3 s"));
}

#[test]
fn a_model_setting_names_a_model_at_the_chat_endpoint() {
    let home = Home::with(&[]);
    let call = ["call", "tests/plugins/probe", "model", "--config", "brain=small"];
    assert_eq!(home.fails(&call), "not_available");
    let mut command = home.command(&call);
    command.env("CARPEL_MODEL_URL", "https://llm.test").env("CARPEL_MODEL_KEY", "key");
    assert_eq!(command.output().unwrap().stdout, b"[\"small\",\"https://llm.test\",\"key\"]\n");
}
