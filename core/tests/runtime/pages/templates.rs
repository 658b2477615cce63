//! Whatever a user types stays text, in any template.

use serde_json::{Value, json};

use super::{Touch, open, stored, with_ui};
use crate::properties::for_all;
use crate::support::App;

const AWKWARD: &str =
    r#"("|\\|\$\{form\}|\$\{field\.b\}|\$\{|\}|,|:|\n|\x00|橘|😀|1|true|u| |\PC){0,8}"#;

/// Stores two fields through a template for many seeded pairs, and compares with `expected`.
fn check(template: &str, expected: impl Fn(&str, &str) -> Value) {
    let ui = json!({
        "actions": {"set": {"type": "dataStore_set", "key": "k", "value": template, "onSuccess": "none"}},
        "components": [{"type": "dialog_form", "submitAction": "set", "fields": [{"name": "a"}, {"name": "b"}]}],
    });
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let app = runtime.block_on(App::new());
    let (plugin, page) = runtime.block_on(open(&app, with_ui(ui), json!({})));
    runtime.block_on(page.tap("dialog_form/1"));
    for_all(&runtime, 128, (AWKWARD, AWKWARD), async |(a, b)| {
        page.input("field/a", &a).await;
        page.input("field/b", &b).await;
        assert_eq!(page.tap("submit").await.dialog.unwrap().error, None);
        assert_eq!(stored(&plugin, "k").await, expected(&a, &b));
    });
}

#[test]
fn text_is_filled_in_one_pass() {
    check("${field.a}", |a, _| a.into());
    check("[${field.a}] ${nope} $${field.b} ${", |a, b| format!("[{a}] ${{nope}} ${b} ${{").into());
    check(r#""\${field.a}""#, |a, _| format!(r#""\{a}""#).into());
}

#[test]
fn no_value_changes_the_json_around_it() {
    check("${form}", |a, b| json!({"a": a, "b": b}));
    let template = r#"{"q\"": "\\${field.a}-${field.b}", "f": ${form}, "s": "${form}"}"#;
    check(template, |a, b| {
        let form = json!({"a": a, "b": b});
        json!({"q\"": format!("\\{a}-{b}"), "s": form.to_string(), "f": form})
    });
}

#[test]
fn outside_quotes_a_value_is_one_number_boolean_or_string() {
    check("[${field.a}, 0]", |a, _| {
        let scalar = serde_json::from_str(a).ok();
        let scalar = scalar.filter(|v: &Value| a.trim() == a && (v.is_number() || v.is_boolean()));
        json!([scalar.unwrap_or(a.into()), 0])
    });
}
