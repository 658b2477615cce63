//! A schema's meaning survives each provider's clean-up, or is told in its description.

use carpel::{ContextLimits, PermissionMode, ToolFormat};
use serde_json::{Map, Value, json};

use crate::support::server::{Server, response};
use crate::support::{App, hana};

const FORMATS: [ToolFormat; 4] =
    [ToolFormat::OpenAi, ToolFormat::Anthropic, ToolFormat::Mcp, ToolFormat::Gemini];

/// An app with a tool for each schema, from `p_t0` on, that answers with its arguments.
pub(crate) async fn echoing(schemas: &[Value]) -> App {
    let app = App::with(|options| options.permission_mode = PermissionMode::Allow).await;
    let mut source = hana("p");
    for (number, schema) in schemas.iter().enumerate() {
        let code = format!(
            "export const name = 't{number}', description = 'Echoes', parameters = {schema};
             export const execute = (input) => JSON.stringify(input);"
        );
        source = source.file(&format!("tools/{number:03}.js"), code);
    }
    app.add(source).await;
    app
}

/// An app with an MCP server whose tool `s_t` answers with the request's text.
pub(crate) async fn serving(schema: Value) -> (App, Server) {
    let server = Server::start(move |request| {
        let message: Value = serde_json::from_slice(&request.body).unwrap_or_default();
        let result = match message["method"].as_str() {
            _ if message["id"].is_null() => return response(202, &[], ""),
            Some("tools/list") => json!({ "tools": [{ "name": "t", "inputSchema": schema }] }),
            Some("tools/call") => json!({ "content": [{ "type": "text", "text": "done" }] }),
            _ => json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} } }),
        };
        let answer = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
        response(200, &[("Content-Type", "application/json")], answer.to_string())
    });
    let app = App::with(|options| options.permission_mode = PermissionMode::Allow).await;
    let url = server.url("/mcp");
    app.mcp_server("s").connect(&url, vec![]).await.unwrap();
    (app, server)
}

/// Each tool's schema, once it has been held to the provider's rules.
async fn listed(app: &App, format: ToolFormat) -> Vec<Value> {
    let limits = ContextLimits::default();
    let json = app.conversation("c").tools(format, &limits).await.unwrap();
    let pointer = match format {
        ToolFormat::OpenAi => "/function/parameters",
        ToolFormat::Anthropic => "/input_schema",
        ToolFormat::Mcp => "/inputSchema",
        _ => "/parameters",
    };
    let tools: Vec<Value> = serde_json::from_str(&json).unwrap();
    let schemas = tools.iter().filter_map(|tool| tool.pointer(pointer));
    let schemas = Vec::from_iter(schemas.cloned());
    for root in &schemas {
        assert!(root["type"] == "object" && root["properties"].is_object(), "{root}");
        for keyword in ["anyOf", "oneOf", "enum", "const"] {
            assert!(root.get(keyword).is_none(), "{root}");
        }
        check(root, format == ToolFormat::Gemini);
    }
    schemas
}

fn check(schema: &Value, is_gemini: bool) {
    let types = json!([schema["type"]]).to_string();
    let properties = schema["properties"].as_object();
    assert!(!types.contains("array") || schema["items"].is_object(), "{schema}");
    if is_gemini {
        let has_properties = properties.is_some_and(|all| !all.is_empty());
        assert!(schema["type"].is_string() && schema["type"] != "null", "{schema}");
        assert_eq!(schema["type"] == "object", has_properties, "{schema}");
    }
    for (keyword, value) in schema.as_object().unwrap() {
        let listed = || value.as_array().unwrap().iter();
        let is_sound = match keyword.as_str() {
            "type" | "default" => true,
            "description" => value.is_string(),
            "minimum" | "maximum" | "minItems" | "maxItems" => value.is_number(),
            "required" => {
                listed().all(|name| properties.unwrap().contains_key(name.as_str().unwrap()))
            }
            "enum" => listed().len() > 0 && (!is_gemini || listed().all(Value::is_string)),
            "nullable" => is_gemini,
            "const" | "format" | "exclusiveMinimum" | "uniqueItems" => !is_gemini,
            "additionalProperties" if value.is_boolean() => !is_gemini,
            "properties" | "items" | "additionalProperties" | "anyOf" | "oneOf" => {
                let inner = match keyword.as_str() {
                    "properties" => Vec::from_iter(properties.unwrap().values()),
                    "anyOf" | "oneOf" => listed().collect(),
                    _ => vec![value],
                };
                inner.into_iter().for_each(|one| check(one, is_gemini));
                !is_gemini || keyword == "properties" || keyword == "items"
            }
            _ => false,
        };
        assert!(is_sound, "{keyword} in {schema}");
    }
}

/// Each case is a parameter, what JSON Schema providers get, and what Gemini gets.
async fn assert_respelt(definitions: Value, cases: Value) {
    let cases = cases.as_array().unwrap();
    let schema = |case: &Value| json!({ "properties": { "a": case[0] }, "$defs": definitions });
    let app = echoing(&Vec::from_iter(cases.iter().map(schema))).await;
    for format in FORMATS {
        let schemas = listed(&app, format).await;
        assert_eq!(schemas.len(), cases.len());
        for (schema, case) in schemas.iter().zip(cases) {
            let expected = &case[if format == ToolFormat::Gemini { 2 } else { 1 }];
            let got = &schema["properties"]["a"];
            assert!(got == expected, "{format:?} of {}:\n{got}", case[0]);
        }
    }
}

#[tokio::test]
async fn a_plain_schema_is_listed_as_written_and_gains_no_null() {
    let city = r#"{"description":"Where","type":"string","enum":["a"]}"#;
    let written = format!(r#"{{"properties":{{"city":{city}}},"type":"object"}}"#);
    let app = echoing(&[serde_json::from_str(&written).unwrap()]).await;
    for format in [ToolFormat::OpenAi, ToolFormat::Anthropic, ToolFormat::Mcp] {
        assert_eq!(listed(&app, format).await[0].to_string(), written);
    }
    assert_eq!(
        listed(&app, ToolFormat::Gemini).await[0].to_string(),
        r#"{"type":"object","properties":{"city":{"type":"string","description":"Where","enum":["a"]}},"required":[]}"#
    );
}

#[tokio::test]
async fn choices_and_null_survive() {
    let consts =
        json!({ "anyOf": [{ "const": "tsv", "description": "Tabs" }, { "const": "yaml" }] });
    let maybe = json!({ "anyOf": [{ "type": "integer", "minimum": 1 }, { "type": "null" }] });
    let cases = json!([
        [consts, consts, { "type": "string", "description": "\"tsv\": Tabs", "enum": ["tsv", "yaml"] }],
        [{ "const": 2 }, { "const": 2 }, { "type": "integer", "description": "One of [2]." }],
        [maybe, maybe, { "type": "integer", "minimum": 1, "nullable": true }],
        [
            { "type": "string", "enum": ["a"], "nullable": true },
            { "type": ["string", "null"], "enum": ["a", null] },
            { "type": "string", "enum": ["a"], "nullable": true },
        ],
    ]);
    assert_respelt(json!({}), cases).await;
}

#[tokio::test]
async fn what_is_left_out_is_told() {
    let (number, text) = (json!({ "type": "number" }), json!({ "type": "string" }));
    let pair = json!({ "type": "array", "items": number, "maxItems": 2, "description": "In order: number (x), number." });
    let positions = json!([{ "type": "number", "description": "x" }, number]);
    let map = json!({ "type": "object", "additionalProperties": number });
    let map_as_text = format!("Schema: {map}. A JSON object, as text.");
    let keys = "Keys that match /^x/ hold number.";
    let cases = json!([
        [{ "type": "array", "prefixItems": positions, "items": false }, pair, pair],
        [{ "type": "array", "items": positions, "additionalItems": false }, pair, pair],
        [
            { "type": "string", "pattern": "^\\d+$", "format": "date", "description": "Day." },
            { "type": "string", "format": "date", "description": "Day. Matches /^\\d+$/." },
            { "type": "string", "description": "Day. Matches /^\\d+$/. Format: date." },
        ],
        [
            { "type": "number", "multipleOf": 5, "minimum": 0, "exclusiveMinimum": true },
            { "type": "number", "exclusiveMinimum": 0, "description": "A multiple of 5." },
            { "type": "number", "description": "A multiple of 5. More than 0." },
        ],
        [map, map, { "type": "string", "description": map_as_text }],
        [
            { "type": "object", "patternProperties": { "^x": number }, "additionalProperties": false },
            { "type": "object", "additionalProperties": number, "description": keys },
            { "type": "string", "description": format!("{keys} {map_as_text}") },
        ],
        [{ "anyOf": [{ "not": {} }, text] }, { "anyOf": [text] }, text],
    ]);
    assert_respelt(json!({}), cases).await;
}

#[tokio::test]
async fn references_and_all_of_are_unfolded_and_a_cycle_is_named() {
    let definitions = json!({
        "Day count": { "type": "number", "minimum": 0, "description": "Days." },
        "Node": { "type": "object", "properties": { "next": { "$ref": "#/$defs/Node" } } },
    });
    let days = json!({ "type": "integer", "minimum": 1, "description": "Days. To stay." });
    let (called, another) = ("This shape is called Node.", "Another Node.");
    let next_as_text =
        json!({ "type": "string", "description": format!("{another} A JSON object, as text.") });
    let cases = json!([
        [
            { "allOf": [{ "$ref": "#/$defs/Day%20count" }, { "type": "integer", "minimum": 1 }], "description": "To stay." },
            days,
            days,
        ],
        [
            { "$ref": "#/$defs/Node" },
            { "type": "object", "description": called, "properties": { "next": { "type": "object", "description": another } } },
            { "type": "object", "description": called, "properties": { "next": next_as_text }, "required": [] },
        ],
    ]);
    assert_respelt(definitions, cases).await;
}

#[tokio::test]
async fn a_union_at_the_root_becomes_properties_with_its_forms_told() {
    let variant = |tag: &str, field: &str| {
        let properties =
            json!({ "kind": { "type": "string", "const": tag }, field: { "type": "string" } });
        json!({ "type": "object", "properties": properties, "required": ["kind", field] })
    };
    let schema = json!({
        "oneOf": [variant("post", "street"), { "$ref": "#/definitions/Fax" }],
        "definitions": { "Fax": variant("fax", "number") },
    });
    let expected = json!({
        "type": "object",
        "description": r#"Takes one of these forms: {kind: "post", street}; {kind: "fax", number}."#,
        "properties": {
            "kind": { "type": "string", "enum": ["post", "fax"] },
            "street": { "type": "string" },
            "number": { "type": "string" },
        },
        "required": ["kind"],
    });
    let plugin = echoing(std::slice::from_ref(&schema)).await;
    for app in [plugin, serving(schema).await.0] {
        for format in FORMATS {
            assert_eq!(listed(&app, format).await[0], expected);
        }
    }
}

#[tokio::test]
async fn an_untyped_array_takes_any_item_from_every_provider() {
    let either = json!({ "type": ["string", "array"], "items": { "type": "string" } });
    let properties =
        json!({ "list": { "type": "array" }, "either": either, "text": { "type": "string" } });
    let app = echoing(&[json!({ "properties": properties })]).await;
    let items = &listed(&app, ToolFormat::OpenAi).await[0]["properties"]["list"]["items"];
    let types = Vec::from_iter(items["anyOf"].as_array().unwrap().iter().map(|it| &it["type"]));
    assert_eq!(types, ["string", "number", "boolean", "null", "object", "array"]);

    let told = &listed(&app, ToolFormat::Gemini).await[0]["properties"];
    for schema in [&told["list"]["items"], &told["either"]] {
        assert!(schema["description"].as_str().unwrap().contains("json:"));
    }
    let given = json!({ "list": ["1", "json:1", "json:{}", "json:?"], "either": "json:[\"a\"]", "text": "json:1" });
    let expected = json!({ "list": ["1", 1, {}, "json:?"], "either": ["a"], "text": "json:1" });
    let (chat, limits) = (app.conversation("c"), ContextLimits::default());
    let result = chat.call("p_t0", &given.to_string(), &limits).await;
    assert_eq!(result.unwrap().content, expected.to_string());
}

#[tokio::test]
async fn schemas_that_multiply_stay_small() {
    let level = |n: usize| {
        let next = json!({ "$ref": format!("#/$defs/{}", n + 1) });
        let properties = Map::from_iter(('a'..='j').map(|name| (name.into(), next.clone())));
        (n.to_string(), json!({ "type": "object", "properties": properties }))
    };
    let definitions = Map::from_iter((0..30).map(level));
    let references = json!({ "$ref": "#/$defs/0", "$defs": definitions });
    let conditions = (0..35).fold(
        json!({ "const": "\"" }),
        |inner, _| json!({ "allOf": [{ "if": {}, "then": inner }] }),
    );
    let app = echoing(&[references, json!({ "properties": { "a": conditions } })]).await;
    for format in FORMATS {
        let schemas = listed(&app, format).await;
        assert!(schemas[0]["properties"]["j"]["properties"]["j"].is_object());
        assert!(json!(schemas).to_string().len() < 200_000);
    }
}

fn random_schema(random: &mut fastrand::Rng, depth: usize) -> Value {
    let leaves = json!([
        ["type", "object"],
        ["type", "array"],
        ["type", "string"],
        ["type", ["integer", "null"]],
        ["type", "dict"],
        ["enum", ["a", 1, null]],
        ["enum", []],
        ["const", "b"],
        ["nullable", true],
        ["required", ["a", "b-c", 1]],
        ["required", null],
        ["properties", 1],
        ["description", 1],
        ["$ref", "#"],
        ["$ref", "#/properties/a"],
        ["$ref", "#/type"],
        ["$ref", "other.json"],
        ["exclusiveMinimum", true],
        ["pattern", "x"],
        ["items", false],
        ["anyOf", []],
    ]);
    if random.u8(..12) == 0 {
        return random.bool().into();
    }
    let mut schema = json!({});
    for _ in 0..random.u8(..4) {
        let leaf = random.choice(leaves.as_array().unwrap()).unwrap();
        schema[leaf[0].as_str().unwrap()] = leaf[1].clone();
    }
    let keywords = "properties properties patternProperties anyOf oneOf allOf prefixItems items additionalProperties if then";
    for _ in 0..random.usize(..=depth) {
        let keyword = random.choice(Vec::from_iter(keywords.split(' '))).unwrap();
        let [first, second] = [(); 2].map(|()| random_schema(random, depth - 1));
        schema[keyword] = match keyword {
            "properties" | "patternProperties" => json!({ "a": first, "b-c": second }),
            "anyOf" | "oneOf" | "allOf" | "prefixItems" => json!([first, second]),
            _ => first,
        };
    }
    schema
}

#[tokio::test]
async fn any_schema_is_listed_within_each_providers_rules_and_can_be_called() {
    let mut random = fastrand::Rng::with_seed(11);
    let schemas = Vec::from_iter((0..200).map(|_| {
        let mut root = random_schema(&mut random, 3);
        if root.is_object() && random.bool() {
            root["properties"] = json!({ "a": random_schema(&mut random, 3) });
        }
        root
    }));
    let app = echoing(&schemas).await;
    for format in FORMATS {
        assert!(listed(&app, format).await.len() > 50);
    }
    let arguments = r#"{"a": [{"a": null}, "1", [ 2 ]], "b-c": {"a": "{}"}}"#;
    for number in 0..schemas.len() {
        if let Err(error) = app.plugin("p").call(&format!("t{number}"), arguments).await {
            assert_eq!(error.code(), "invalid_arguments", "{error}");
        }
    }
}
