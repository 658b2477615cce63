//! What a declarative page shows.

use carpel::{MessageEvent, MessageRole, PageOptions};
use serde_json::{Value, json};

use super::{Read, Touch, open, options, with_ui};
use crate::support::{App, Calls, assert_refused, script};

fn fruit() -> Value {
    json!({
        "item:b": {"name": "Lemon", "description": "Sour", "category": "citrus", "secret": "zz"},
        "item:a": {"name": "橘子", "description": ["x", 1], "category": "citrus", "origin": "CN"},
        "item:c": {"name": "Pear", "description": null, "category": "pome", "origin": "EU"},
        "other": "Plain text",
    })
}

fn listing(components: Value) -> Value {
    json!({
        "queries": {
            "items": {"type": "dataStore_list", "prefix": "item:"},
            "found": {"type": "dataStore_search", "prefix": "item:", "searchFields": ["secret"]},
            "one": {"type": "dataStore_get", "key": "other"},
            "none": {"type": "dataStore_get", "key": "item:"},
        },
        "components": components,
    })
}

/// Moves the keys beside `type` into `nest`.
fn nested(part: &Value, nest: &str) -> Value {
    let mut inner = part.as_object().unwrap().clone();
    json!({"type": inner.shift_remove("type"), nest: inner})
}

#[tokio::test]
async fn every_component_reads_the_same_in_both_spellings() {
    let flat = listing(json!([
        {"type": "stats", "items": [
            {"label": "fixed", "value": 7, "queryName": "items", "field": "name"},
            {"label": "rows", "queryName": "items", "field": "name"},
            {"label": "categories", "queryName": "items", "field": "unique"},
            {"label": "unsaid", "queryName": "items"},
            {"label": "counted", "queryName": "one", "compute": "count"},
            {"label": "origins", "queryName": "items", "compute": "unique", "field": "origin"},
        ]},
        {"type": "search_bar"},
        {"type": "filter_bar", "queryName": "items"},
        {"type": "card_list", "queryName": "items", "tagField": "_key"},
        {"type": "card_grid", "queryName": "one", "titleField": "value", "columns": 3},
        {"type": "card_list", "queryName": "none"},
        {"type": "button_row", "buttons": [{"label": "Again", "icon": "🔄", "action": "refresh"}]},
        {"type": "dialog_form", "triggerVariant": "other"},
        {"type": "section", "title": "More", "components": [
            {"type": "text", "content": "<b>small</b>", "style": "caption"},
        ]},
        {"type": "empty_state", "queryName": "items", "message": "Hidden"},
        {"type": "empty_state", "queryName": "none"},
        {"type": "empty_state", "message": "Always"},
    ]));
    let mut deep = flat.clone();
    for query in deep["queries"].as_object_mut().unwrap().values_mut() {
        *query = nested(query, "params");
    }
    for component in deep["components"].as_array_mut().unwrap() {
        *component = nested(component, "props");
    }
    deep["components"][3]["tagField"] = "loses".into();

    let app = App::new().await;
    let view = open(&app, with_ui(flat), fruit()).await.1.now().await;
    let expected = [
        "7 fixed, 3 rows, 2 categories, 0 unsaid, 1 counted, 2 origins",
        "Search (Search) ",
        "All*, citrus, pome",
        r#"橘子|["x",1]|item:a, Lemon|Sour|item:b, Pear||item:c"#,
        "Plain text||",
        "[🔄 Again] Secondary",
        "[Add] Tonal",
        "Title More",
        "Caption <b>small</b>",
        "Placeholder No data",
        "Placeholder Always",
    ];
    assert_eq!(view.outline(), expected);
    assert_eq!(view.title, "Manage");
    let grid = view.list("card_grid").unwrap();
    assert_eq!((grid.columns, grid.cards[0].initial.as_deref()), (3, Some("P")));

    let (plugin, page) = open(&app, with_ui(deep), json!({})).await;
    assert_eq!(page.now().await, view);
    let chinese = plugin.open_page(&options("ZH-Hans", 50)).await.unwrap();
    chinese.now().await.assert_shows("全部*, citrus");
}

#[tokio::test]
async fn search_and_filter_narrow_the_cards() {
    let ui = listing(json!([
        {"type": "search_bar"},
        {"type": "filter_bar", "queryName": "items"},
        {"type": "card_list", "queryName": "items"},
        {"type": "card_list", "queryName": "found"},
        {"type": "card_list", "queryName": "found", "filterField": "category"},
    ]));
    let app = App::new().await;
    let (plugin, page) = open(&app, with_ui(ui), fruit()).await;
    assert_eq!(page.input("search_bar", " sOUR ").await.titles("card_list"), ["Lemon"]);
    let view = page.input("search_bar", "ZZ").await;
    assert_eq!(view.titles("card_list-2"), ["Lemon"]);
    view.assert_shows("Placeholder No matches");

    page.input("search_bar", "").await;
    let view = page.tap("filter_bar/is/pome").await;
    assert_eq!(view.titles("card_list"), ["Pear"]);
    assert_eq!(view.titles("card_list-2").len(), 3);
    assert_eq!(view.titles("card_list-3"), ["Pear"]);
    plugin.delete_data("item:c").await.unwrap();
    page.now().await.assert_shows("All, citrus, pome*");
    assert_eq!(page.tap("filter_bar/all").await.titles("card_list").len(), 2);
}

#[tokio::test]
async fn a_search_bar_can_name_its_query() {
    let ui = listing(json!([
        {"type": "search_bar", "filterQueryName": "one"},
        {"type": "card_list", "queryName": "items"},
        {"type": "card_list", "queryName": "one", "titleField": "value"},
    ]));
    let app = App::new().await;
    let (_, page) = open(&app, with_ui(ui), fruit()).await;
    let view = page.input("search_bar", "pear").await;
    assert_eq!(view.titles("card_list").len(), 3);
    assert_eq!(view.list("card_list-2"), None);
}

#[tokio::test]
async fn a_view_holds_one_window_with_stable_ids_and_short_texts() {
    let ui = listing(json!([
        {"type": "search_bar"},
        {"type": "filter_bar", "queryName": "items", "filterField": "name"},
        {"type": "card_list", "queryName": "items"},
    ]));
    let long = "橘".repeat(5000) + "end";
    let row = |n| json!({"name": format!("{n:03}"), "description": long});
    let data = Value::from_iter((0..120).map(|n| (format!("item:{n:03}"), row(n))));
    let app = App::new().await;
    let (plugin, _) = open(&app, with_ui(ui), data).await;
    let page = plugin.open_page(&options("en", 2)).await.unwrap();
    let view = page.scroll("card_list", 7).await;
    let list = view.list("card_list").unwrap();
    assert_eq!((list.total, list.offset), (120, 7));
    assert_eq!(view.titles("card_list"), ["007", "008"]);
    assert_eq!(list.cards[1].subtitle.chars().count(), 500);
    assert_eq!(view.outline()[1].split(", ").count(), 51);

    plugin.delete_data("item:000").await.unwrap();
    let moved = page.now().await;
    assert_eq!(moved.list("card_list").unwrap().cards[0], list.cards[1]);
    let end = page.scroll("card_list", u32::MAX).await;
    assert_eq!(end.list("card_list").unwrap().offset, 117);
    assert_eq!(page.input("search_bar", "end").await.titles("card_list"), ["001", "002"]);
    assert_refused(plugin.open_page(&options("en", 0)).await, "invalid_input", "window");
}

#[tokio::test]
async fn a_page_follows_tools_hooks_other_processes_upgrades_and_removal() {
    let code = "exports.add = () => dataStore.set('item:1', {name: 'tool'});
                exports.heard = (event) => dataStore.set('item:2', {name: event.message});";
    let source = script(code)
        .with("hooks", json!([{"event": "message_sent", "handler": "heard"}]))
        .with("ui", listing(json!([{"type": "card_list", "queryName": "items"}])));
    let app = App::new().await;
    let (plugin, page) = open(&app, source.clone(), json!({})).await;
    let mut changes = page.watch();
    plugin.get("add").await;
    assert!(changes.next().await);
    assert_eq!(page.now().await.titles("card_list"), ["tool"]);
    let message = MessageEvent::new(MessageRole::User, "hook");
    app.conversation("c").emit(message).await.unwrap();
    assert!(changes.next().await);
    assert_eq!(page.now().await.titles("card_list"), ["tool", "hook"]);

    let other = app.beside(|_| {}).await;
    other.plugin(plugin.id()).delete_data("item:1").await.unwrap();
    assert_eq!(page.now().await.titles("card_list"), ["hook"]);
    app.add(source.with("ui", json!({"title": "New"}))).await;
    assert!(changes.next().await);
    assert_eq!(page.now().await.title, "New");
    plugin.remove().await.unwrap();
    assert!(changes.next().await && page.now().await.is_finished);
    app.close().await.unwrap();
    assert!(!changes.next().await);
    assert_refused(page.view().await, "closed", "");
}

#[tokio::test]
async fn only_a_native_page_opens() {
    let (app, options) = (App::new().await, PageOptions::default());
    let plugin = app.plugin("test.plugin");
    assert_refused(plugin.open_page(&options).await, "plugin_not_found", "");
    assert_refused(plugin.open_settings(&options).await, "plugin_not_found", "");
    app.add(script("")).await;
    assert_refused(plugin.open_page(&options).await, "invalid_input", "no page");
    app.add(script("").with("customPageWebView", "a.html")).await;
    assert_refused(plugin.open_page(&options).await, "invalid_input", "WebView");
}

#[tokio::test]
async fn slips_are_warnings_and_the_rest_of_the_page_works() {
    let source = script("exports.save = () => 1").with("ui", json!({
        "queries": {"items": {"type": "dataStore_list"}, "odd": {"type": "sql"}},
        "actions": {
            "call": {"type": "tool_call", "function": "sav", "params": "{${query.gone.a}"},
            "ask": {"type": "call_ai", "promptTemplate": "Hi", "refreshQueries": ["lost"]},
            "write": {"type": "file_write"},
        },
        "components": [
            {"type": "card_lists"},
            "text",
            {"type": "card_list", "queryName": "item", "deleteAction": "drop", "titelField": "a"},
            {"type": "button_row", "buttons": [{"action": "write"}, {"action": "nope"}, {"action": "add"}]},
        ],
    }));
    let app = App::new().await;
    let warnings = app.offer(&source).await.preview().package.warnings.clone();
    let expected = [
        r#"ui.queries.odd has the unknown type "sql""#,
        r#"ui.actions.call has the unknown tool "sav"; did you mean "save"?"#,
        "ui.actions.call has params that are not JSON",
        r#"unknown query "gone""#,
        r#"needs "ai_chat""#,
        r#"unknown query "lost""#,
        r#""file_write", which is unsupported"#,
        r#"did you mean "card_list"?"#,
        "ui.components[1] is not an object",
        r#"unknown query "item"; did you mean "items"?"#,
        r#"unknown action "drop""#,
        r#"did you mean "titleField"?"#,
        r#"buttons[1] has the unknown action "nope""#,
        "there is no form",
    ];
    assert_eq!(warnings.len(), expected.len(), "{warnings:#?}");
    for (warning, words) in warnings.iter().zip(expected) {
        assert!(warning.contains(words), "no {words:?} in {warning}");
    }
    let (_, page) = open(&app, source, json!({})).await;
    assert!(page.tap("button_row/1").await.error.unwrap().contains("unsupported"));
    assert!(page.tap("button_row/2").await.error.unwrap().contains("no action"));
}

#[tokio::test]
async fn the_notes_plugin_pins_imports_and_lists() {
    let app = App::new().await;
    let plugin = app.example("notes").await;
    let page = plugin.open_page(&PageOptions::default()).await.unwrap();
    page.now().await.assert_shows("No notes yet");
    page.tap("button_row/2").await.assert_shows("6 Notes, 2 Pinned, 4 Categories");
    page.tap("card_list/action/2/note:02").await.assert_shows("6 Notes, 3 Pinned");
    page.tap("button_row/2").await.assert_shows("6 Notes, 3 Pinned");

    page.tap("dialog_form-2/1").await;
    page.pick("field/file", "list.txt", b"\"Seville\"\n").await;
    page.tap("submit").await.assert_shows("list.txt|\"Seville\"|Ideas");
    let found = plugin.run("notes_list", json!({"query": "seville"})).await;
    assert_eq!(found.unwrap()["total"], 2);

    // Both notes about the home are pinned by now.
    let home = page.tap("filter_bar/is/Home").await;
    assert_eq!((home.titles("card_grid").len(), home.titles("card_list").len()), (2, 0));
    assert!(!home.outline().join("\n").contains("No matches"));
    page.tap("filter_bar/all").await;
    assert_eq!(page.input("search_bar", "travel").await.titles("card_grid"), ["🚆 Kyoto in April"]);
    page.tap("card_grid/row/pin:01").await;
    page.tap("detail/edit/pin:01").await;
    page.submit(&[("title", "Kyoto in May")]).await;
    page.tap("detail/delete/pin:01").await.assert_shows("6 Notes, 2 Pinned");
    assert_eq!(page.tap("undo").await.titles("card_grid"), ["Kyoto in May"]);
}

#[tokio::test]
async fn the_manuals_example_works() {
    let manual = include_str!("../../../../docs/pages.md");
    let example = manual.split("```json").nth(1).unwrap().split("```").next();
    let example: Value = serde_json::from_str(example.unwrap()).unwrap();
    let app = App::new().await;
    let (plugin, page) = open(&app, with_ui(example["ui"].clone()), json!({})).await;
    assert_eq!(plugin.info().await.unwrap().package.warnings, [""; 0]);
    page.tap("dialog_form/1").await;
    page.input("field/name", "Emma").await;
    assert_eq!(page.tap("submit").await.titles("card_list"), ["Emma"]);

    let examples = manual.split("```json ui\n").skip(1).map(|it| it.split("```").next().unwrap());
    let examples = Vec::from_iter(examples.map(|it| serde_json::from_str::<Value>(it).unwrap()));
    assert!(!examples.is_empty());
    for ui in examples {
        let source =
            script("exports.top = () => []; exports.drop = exports.keep = () => 1").with("ui", ui);
        assert_eq!(app.offer(&source).await.preview().package.warnings, [""; 0]);
    }
}
