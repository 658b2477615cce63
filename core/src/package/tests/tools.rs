use super::*;

fn with_parameters(parameters: Value) -> Result<Package> {
    with(json!({"tools": [{"name": "a", "description": "A.", "parameters": parameters}]}))
}

#[test]
fn every_spelling_gives_one_schema_in_declared_order() {
    let schema = json!({
        "type": "object",
        "properties": {
            "zone": {"type": "string", "description": "Where.", "enum": ["n", "s"]},
            "days": {"type": "array", "items": {"type": "integer"}, "default": [1]},
            "at": {"type": "object", "properties": {"x": {"type": "number"}}, "required": ["x"]},
        },
        "required": ["zone"],
    });
    let list = json!([
        {"name": "zone", "type": "String", "description": "Where.", "enum": ["n", "s"], "required": "true"},
        {"name": "days", "type": "array", "items": "integer", "default": [1], "required": false, "description": null},
        {"name": "at", "type": "object", "properties": {"x": {"type": "number", "required": true}}},
    ]);
    let mut by_name = schema["properties"].clone();
    by_name["zone"]["required"] = true.into();
    for written in [list, by_name, schema.clone()] {
        let package = with_parameters(written).unwrap();
        assert_warnings(&package, &[]);
        assert_eq!(package.manifest.tools[0].parameters.to_string(), schema.to_string());
    }
    for written in [json!(null), json!([]), json!({}), json!({"type": "object"})] {
        let tools = with_parameters(written).unwrap().manifest.tools;
        assert_eq!(
            tools[0].parameters,
            json!({"type": "object", "properties": {}, "required": []})
        );
    }
}

#[test]
fn an_unknown_type_is_left_out() {
    let package = with_parameters(json!([{"name": "a", "type": "strnig"}])).unwrap();
    assert_warnings(&package, &["did you mean \"string\""]);
    assert_eq!(package.manifest.tools[0].parameters["properties"], json!({"a": {}}));
}

#[test]
fn a_tool_is_read_only_when_it_says_so() {
    let package = with(json!({"tools": [{"name": "a", "readOnly": true}, {"name": "b"}]})).unwrap();
    let read_only: Vec<_> = package
        .manifest
        .tools
        .iter()
        .map(|tool| tool.effect == crate::package::Effect::ReadOnly)
        .collect();
    assert_eq!(read_only, [true, false]);
}

#[test]
fn duplicate_names_are_refused() {
    let twice = json!([{"name": "a"}, {"name": "a"}]);
    for (result, path) in [
        (with(json!({"tools": twice})), "tools[1].name"),
        (with(json!({"config": twice})), "config[1].name"),
        (with_parameters(twice), "tools[0].parameters[1].name"),
    ] {
        assert_refused(result, "invalid_manifest", &format!("{path} is a duplicate"));
    }
}
