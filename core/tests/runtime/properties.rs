//! Seeded properties of what crosses the sandbox: JSON values, and requests under host grants.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::support::fakes::{Web, page};
use crate::support::{App, Calls, script};

/// Checks an asynchronous property on the same cases in every run.
pub(crate) fn for_all<S: Strategy>(
    runtime: &Runtime,
    cases: u32,
    strategy: S,
    property: impl AsyncFn(S::Value),
) {
    let mut runner = TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    });
    let outcome = runner.run(&strategy, |case| {
        runtime.block_on(property(case));
        Ok(())
    });
    outcome.unwrap();
}

/// Its numbers are those that JavaScript holds exactly and writes as `serde_json` reads them.
fn any_json() -> impl Strategy<Value = Value> {
    const TEXT: &str =
        r#"("|\\|\\ud83d|\\u|\[|\{|\n|\x00|\x{2028}|\x{feff}|😀|__proto__|toJSON|0|\PC){0,5}"#;
    let is_fraction = |number: &f64| number.fract() != 0.0 || number.abs() >= 1e21;
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map_into(),
        (-(1_i64 << 53)..=1 << 53).prop_map_into(),
        any::<f64>().prop_filter("a whole number", is_fraction).prop_map_into(),
        TEXT.prop_map_into(),
    ];
    leaf.prop_recursive(4, 32, 5, |inner| {
        prop_oneof![
            vec(inner.clone(), 0..5).prop_map_into(),
            btree_map(TEXT, inner, 0..5).prop_map(Value::from_iter),
        ]
    })
}

#[test]
fn json_survives_arguments_results_and_the_data_store_from_either_side() {
    let runtime = Runtime::new().unwrap();
    let app = runtime.block_on(App::new());
    let code = "exports.swap = (p) => (dataStore.set('script', p.value), [p.value, dataStore.get('app')]);";
    let plugin = runtime.block_on(app.add(script(code)));
    for_all(&runtime, 256, any_json(), async |value| {
        plugin.set_data("app", &format!("{value:#}")).await.unwrap();
        let result = plugin.run("swap", json!({ "value": value })).await;
        assert_eq!(result.unwrap(), json!([value, value]));
        let stored = plugin.stored("script").await;
        assert_eq!(serde_json::from_str::<Value>(&stored).unwrap(), value);
    });
}

#[test]
fn a_request_goes_by_the_nearest_decision_however_its_url_is_written() {
    const HOST: &str = r"((a|b|ab|a-b)\.){1,3}test";
    let (runtime, web) = (Runtime::new().unwrap(), Web::always(page("")));
    let app = runtime.block_on(App::with(|it| it.hosts.transport = Some(web.clone())));
    let source = script("exports.get = (p) => fetch(p.url).ok;");
    let decisions = btree_map(r"\*|((a|b|ab)\.){0,2}test", any::<bool>(), 0..6);
    let url = ("https?://(a\\.test(:b)?@)?", HOST, r"\.?(:8443)?([/?#\\]@?b\.test)?");
    let cases = (decisions, vec((url, any::<bool>()), 8));
    for_all(&runtime, 32, cases, async |(decisions, urls)| {
        let plugin = app.add(source.clone()).await;
        for (pattern, is_granted) in &decisions {
            let grant = format!("host:{pattern}");
            match is_granted {
                true => plugin.grant(&grant).await.unwrap(),
                false => plugin.revoke(&grant).await.unwrap(),
            }
        }
        for ((front, host, back), is_upper_case) in urls {
            let labels = Vec::from_iter(host.split('.'));
            let parents = (0..labels.len()).map(|skipped| labels[skipped..].join("."));
            let nearest = parents.chain(["*".to_owned()]).find_map(|it| decisions.get(&it));
            let mut url = format!("{front}{host}{back}");
            if is_upper_case {
                url.make_ascii_uppercase();
            }
            let before = web.asked().len();
            let outcome = plugin.run("get", json!({ "url": url })).await;
            let is_allowed = nearest == Some(&true);
            let expected = is_allowed.then_some(json!(true)).ok_or("host_not_allowed");
            assert_eq!(outcome.map_err(|error| error.code()), expected, "{url}");
            assert_eq!(web.asked().len() - before, usize::from(is_allowed));
        }
        plugin.purge().await.unwrap();
    });
}
