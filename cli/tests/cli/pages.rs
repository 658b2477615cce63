//! `page`.

use serde_json::{Value, json};

use crate::support::{HELLO, Home, each};

const NOTES: &str = "dev.carpel.notes";

fn titles(view: &Value) -> Value {
    let mut nodes = view["nodes"].as_array().unwrap().iter();
    let list = nodes.find(|node| node["id"] == "card_list");
    list.map_or(json!([]), |list| each(&list["cards"], "title"))
}

#[test]
fn events_are_replayed_from_an_array_or_from_lines() {
    let home = Home::with(&["plugins/notes"]);
    let events = json!([
        {"type": "tap", "id": "button_row/1"},
        {"type": "input", "id": "field/title", "value": "买橘子"},
        {"type": "tap", "id": "submit"},
        {"type": "tap", "id": "dialog_form-2/1"},
        {"type": "pick", "id": "field/file", "name": "a.txt", "bytes": "aGk="},
        {"type": "tap", "id": "submit"},
    ]);
    let file = home.path("events.json");
    std::fs::write(&file, events.to_string()).unwrap();
    let view = home.run(&["page", NOTES, "--events", &file]).json();
    assert_eq!(titles(&view), json!(["买橘子", "a.txt"]));

    let lines = r#"{"type": "input", "id": "search_bar", "value": "nothing"}
                   {"type": "input", "id": "search_bar", "value": "HI"}"#;
    let ran = home.run_with_input(&["page", NOTES, "--events", "-"], lines);
    assert_eq!(titles(&ran.json()), json!(["a.txt"]));
}

#[test]
fn the_built_in_pages_open_in_either_language() {
    let home = Home::with(&["plugins/hello"]);
    let settings = home.ok(&["page", HELLO, "--settings", "--language", "zh-CN"]);
    assert_eq!(settings["title"], "插件设置");
    assert_eq!(home.ok(&["page", HELLO, "--logs"])["title"], "Hello: logs");
    assert_eq!(home.fails(&["page", HELLO]), "invalid_input");
    assert_eq!(home.run(&["page", HELLO, "--logs", "--settings"]).code, 2);
}

#[test]
fn a_file_with_a_bad_event_sends_none() {
    let home = Home::with(&["plugins/notes"]);
    let lines = r#"{"type": "tap", "id": "button_row/2"} {"type": "shake"}"#;
    let ran = home.run_with_input(&["page", NOTES, "--events", "-"], lines);
    assert_eq!((ran.code, &ran.json()["code"]), (1, &json!("invalid_input")));
    assert_eq!(titles(&home.ok(&["page", NOTES])), json!([]));
}
