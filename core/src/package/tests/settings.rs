use super::*;
use crate::{ConfigField, ConfigKind};

fn field(declared: Value, warnings: &[&str]) -> ConfigField {
    let mut package = with(json!({"config": [declared]})).unwrap();
    assert_warnings(&package, warnings);
    package.manifest.config.remove(0)
}

#[test]
fn types_become_kinds() {
    for (written, kind, warnings) in [
        ("textarea", ConfigKind::Multiline, &[][..]),
        ("model", ConfigKind::Model, &[]),
        ("colour", ConfigKind::String, &["unknown type"]),
        ("select", ConfigKind::String, &["without options"]),
    ] {
        assert_eq!(field(json!({"name": "a", "type": written}), warnings).kind, kind);
    }
}

#[test]
fn credentials_are_secret() {
    let secret = |name: &str, kind: &str| field(json!({"name": name, "type": kind}), &[]).secret;
    for name in
        ["api_key", "apiKey", "APIKey", "APIKEY", "key2", "accessToken", "client-secret", "Cookie"]
    {
        assert!(secret(name, "string") && secret(name, "textarea"), "{name}");
    }
    for name in ["max_tokens", "maxTokens", "keyword", "monkey", "secretary"] {
        assert!(!secret(name, "string"), "{name}");
    }
    assert!(secret("pin", "password"));
    assert!(!secret("token_budget", "integer"));
    assert!(field(json!({"name": "pin", "type": "number", "sensitive": true}), &[]).secret);
}

#[test]
fn a_default_takes_the_type_of_its_field_or_is_dropped() {
    let default = |kind, written, warnings: &[&str]| {
        let options = json!(["a", {"value": 2, "label": "Two"}]);
        field(json!({"name": "a", "type": kind, "default": written, "options": options, "min": "1", "max": 9}), warnings).default
    };
    for (kind, written, expected) in [
        ("number", json!("5"), json!(5)),
        ("number", json!(1.5), json!(1.5)),
        ("integer", json!(5.0), json!(5)),
        ("boolean", json!("false"), json!(false)),
        ("string", json!(5), json!("5")),
        ("select", json!(2), json!("2")),
    ] {
        assert_eq!(default(kind, written, &[]), Some(expected));
    }
    for (kind, written, words) in [
        ("number", json!("NaN"), "not a number"),
        ("number", json!(10), "between min and max"),
        ("integer", json!(1.5), "whole number"),
        ("boolean", json!("maybe"), "true or false"),
        ("string", json!([]), "not text"),
        ("select", json!("b"), "one of the options"),
    ] {
        assert_eq!(default(kind, written, &[words]), None);
    }
    assert_eq!(default("number", json!(""), &[]), None);
}

#[test]
fn an_empty_range_loses_its_max() {
    let field =
        field(json!({"name": "a", "type": "number", "min": 5, "max": 1}), &["less than min"]);
    assert_eq!((field.min, field.max), (Some(5.0), None));
}
