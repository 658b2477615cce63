//! Arguments are checked and mended at every depth.

use carpel::ContextLimits;
use serde_json::{Value, json};

use crate::schemas::{echoing, serving};
use crate::support::{App, ID, assert_refused};
use crate::web::{ask, open, with_page};

/// What the first tool gets, or the problems in its refusal.
async fn outcome(app: &App, arguments: &Value) -> Value {
    match app.plugin("p").call("t0", &arguments.to_string()).await {
        Ok(json) => {
            let result: Value = serde_json::from_str(&json).unwrap();
            serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap()
        }
        Err(error) => {
            assert_eq!(error.code(), "invalid_arguments");
            let problems = error.reason().split_once("tool t0: ").unwrap().1;
            problems.split_once(". Expected").unwrap().0.into()
        }
    }
}

/// Each case is the arguments and their outcome, which is left out where they pass as they are.
async fn assert_outcomes(schema: Value, cases: Value) {
    let app = echoing(&[schema]).await;
    for case in cases.as_array().unwrap() {
        let expected = case.get(1).unwrap_or(&case[0]);
        assert_eq!(&outcome(&app, &case[0]).await, expected, "{}", case[0]);
    }
}

#[tokio::test]
async fn nested_values_are_mended_or_refused_with_their_path() {
    let stop = json!({
        "type": "object",
        "properties": { "city": { "type": "string" }, "days": { "type": "integer" }, "by": { "enum": ["bus"] } },
        "required": ["city"],
    });
    let properties = json!({
        "stops": { "type": "array", "items": { "$ref": "#/$defs/Stop" } },
        "pair": { "prefixItems": [{ "type": "string" }, { "type": "number" }] },
        "costs": { "type": "object", "additionalProperties": { "type": "number" } },
        "version": { "const": 2 },
    });
    let cases = json!([
        [{ "stops": [{ "city": 1, "days": "2", "by": null }] }, { "stops": [{ "city": "1", "days": 2 }] }],
        [{ "stops": "[\"{\\\"city\\\": 1}\"]" }, { "stops": [{ "city": "1" }] }],
        [{ "pair": [1, "2", "3"], "costs": { "a": "4" } }, { "pair": ["1", 2, "3"], "costs": { "a": 4 } }],
        [
            { "stops": [{ "city": "a" }, { "days": "x", "by": "air" }] },
            r#""stops[1].city" is required; "stops[1].days" must be integer, not "x"; "stops[1].by" must be "bus", not "air""#,
        ],
        [{ "stops": [null] }, r#""stops[0]" must be object, not null"#],
        [{ "costs": { "a": [] }, "version": 1 }, r#""costs.a" must be number, not []; "version" must be 2, not 1"#],
    ]);
    assert_outcomes(json!({ "properties": properties, "$defs": { "Stop": stop } }), cases).await;
}

#[tokio::test]
async fn loose_schemas_refuse_nothing_that_their_authors_would_want() {
    let inner = json!({
        "count": { "type": "integer", "maximum": 5 },
        "code": { "type": "string", "pattern": "^a$" },
        "ratio": { "type": "float" },
        "tags": { "type": "array", "enum": ["a", "b"] },
        "size": { "type": "integer", "default": 1 },
        "overlap": { "oneOf": [{ "type": "number" }, { "type": "integer" }] },
    });
    let options = json!({ "properties": inner, "required": ["size", "misspelt"], "additionalProperties": false });
    let schema = json!({ "properties": { "list": { "type": "array" }, "options": options } });
    let cases = json!([
        [{ "list": [1, "2", null, { "a": [] }] }],
        [{ "options": { "count": 9, "code": "b", "ratio": 0.5, "tags": ["a"], "overlap": 1, "more": 1 } }],
        [{ "options": { "more": null } }, { "options": {} }],
        [{ "options": "plain" }],
    ]);
    assert_outcomes(schema, cases).await;
}

#[tokio::test]
async fn a_plugins_own_page_may_disagree_with_the_manifest_within_an_argument() {
    let rows = json!({ "name": "rows", "type": "array", "items": { "type": "string" } });
    let tools = json!([{ "name": "echo", "description": "", "parameters": [rows] }]);
    let app = App::new().await;
    let page = open(&app, with_page("exports.echo = (p) => p;").with("tools", tools)).await;
    let arguments = r#"{"rows":[{"a":1},2]}"#;
    for method in ["callTool", "callJSFunction"] {
        assert_eq!(ask(&page, method, &["echo", arguments]).await, arguments);
        assert_eq!(ask(&page, method, &["echo", r#"{"rows":1}"#]).await, "!invalid_arguments");
    }
    assert_refused(app.plugin(ID).call("echo", arguments).await, "invalid_arguments", "rows[0]");
}

#[tokio::test]
async fn null_stays_only_where_the_schema_allows_it() {
    let allowing = json!([
        { "type": ["string", "null"] },
        { "anyOf": [{ "type": "string" }, { "type": "null" }] },
        { "type": "string", "enum": ["a"], "nullable": true },
        { "enum": ["a", null] },
        { "$ref": "#/$defs/Maybe" },
        { "description": "Anything" },
    ]);
    let forbidding = json!([
        { "type": "string" },
        { "type": ["string", "null"], "enum": ["a"] },
        { "oneOf": [{ "type": "string" }, { "const": 1 }] },
        { "allOf": [{ "$ref": "#/$defs/Maybe" }, { "type": "string" }] },
    ]);
    let schema = |one: &Value| {
        let inner = json!({ "properties": { "c": one } });
        let definitions = json!({ "Maybe": allowing[0] });
        json!({ "properties": { "a": one, "b": one, "in": inner }, "required": ["a"], "$defs": definitions })
    };
    for one in allowing.as_array().unwrap() {
        let cases =
            json!([[{ "a": null, "b": null, "in": { "c": null } }], [{}, "\"a\" is required"]]);
        assert_outcomes(schema(one), cases).await;
    }
    for one in forbidding.as_array().unwrap() {
        let cases = json!([
            [{ "a": "a", "b": null, "in": { "c": null } }, { "a": "a", "in": {} }],
            [{ "a": null }, "\"a\" is required"],
        ]);
        assert_outcomes(schema(one), cases).await;
    }
}

#[tokio::test]
async fn a_union_takes_the_variant_that_is_meant() {
    let variant = |tag: &str, field: &str| {
        let properties = json!({ "kind": { "const": tag }, field: { "type": "integer" } });
        json!({ "properties": properties, "required": ["kind", field] })
    };
    let id = json!({ "anyOf": [{ "type": "integer" }, { "type": "string" }] });
    let schema = json!({ "properties": { "id": id }, "oneOf": [variant("post", "box"), variant("fax", "number")] });
    let cases = json!([
        [{ "kind": "fax", "number": "1", "id": "2" }, { "kind": "fax", "number": 1, "id": "2" }],
        [{ "kind": "fax", "box": 1 }, "\"number\" is required"],
        [{ "kind": "post", "box": 1, "id": [] }, "\"id\" must be integer | string, not []"],
        [
            { "kind": "mail", "box": 1, "number": 1 },
            r#""kind" must be "post", not "mail", or "kind" must be "fax", not "mail""#,
        ],
    ]);
    assert_outcomes(schema.clone(), cases).await;
    assert_refused(
        echoing(&[schema]).await.plugin("p").call("t0", "{}").await,
        "invalid_arguments",
        r#"Expected {id?: integer | string, kind: "post", box: integer} | {id?: integer | string, kind: "fax", number: integer}"#,
    );
}

#[tokio::test]
async fn recursive_schemas_are_followed_and_come_to_an_end() {
    let node = |name: &str| json!({ "$ref": format!("#/$defs/{name}") });
    let tagged = |tag: &str| json!({ "type": "object", "properties": { "of": node("Tagged"), "op": { "const": tag } } });
    let list = json!({ "type": "array", "items": node("Doubling") });
    let schema = json!({
        "properties": { "tagged": node("Tagged"), "doubling": node("Doubling"), "loop": node("Loop"), "last": { "type": "integer" } },
        "$defs": {
            "Tagged": { "anyOf": [tagged("not"), tagged("abs"), { "type": "number" }] },
            "Doubling": { "allOf": [list, list] },
            "Loop": { "allOf": [node("Loop"), node("Loop")] },
        },
    });
    let nested = |leaf: Value| (0..40).fold(leaf, |of, _| json!({ "of": of, "op": "abs" }));
    let lists = (0..60).fold(json!([]), |inner, _| json!([inner]));
    let cases = json!([
        [{ "tagged": nested(json!("1")) }, { "tagged": nested(json!(1)) }],
        [{ "doubling": lists }],
        [{ "loop": 1, "last": "x" }, "\"last\" must be integer, not \"x\""],
    ]);
    assert_outcomes(schema, cases).await;
}

#[tokio::test]
async fn arguments_that_are_encoded_twice_reach_a_server_with_their_digits() {
    let ids = json!({ "type": "array", "items": { "type": "integer" } });
    let (app, server) =
        serving(json!({ "properties": { "ids": ids, "城市": { "type": "string" } } })).await;
    let arguments = r#"{"ids": "[ 9007199254740993,\"18446744073709551615\" ]", "城市": 1.50}"#;
    let (chat, limits) = (app.conversation("c"), ContextLimits::default());
    let twice = Value::from(arguments).to_string();
    let result = chat.call("s_t", &twice, &limits).await.unwrap();
    assert_eq!(result.error_code, None);
    let sent: Value = serde_json::from_slice(&server.requests().pop().unwrap().body).unwrap();
    assert_eq!(
        sent["params"]["arguments"].to_string(),
        r#"{"ids":[9007199254740993,18446744073709551615],"城市":"1.50"}"#
    );
    assert_outcomes(
        json!({}),
        json!([["{\"a\":1}", { "a": 1 }], ["[1]", "the arguments must be a JSON object"]]),
    )
    .await;
}
