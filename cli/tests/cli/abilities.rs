//! `--ability`, with which an author stands in for the app.

use serde_json::json;

use crate::support::Home;

const LOCATION: &str = r#"--ability=location={"city":"Oslo"}"#;

#[test]
fn a_fixed_answer_is_behind_its_grant() {
    let home = Home::with(&[]);
    let keys = json!({ "tools": [{ "name": "city", "description": "Finds the city" }] });
    let folder = home.plugin(&keys, "exports.city = () => carpel.abilities.call('location');");
    let from_folder = ["call", &folder, "city", LOCATION, "--grant", "app:location"];
    assert_eq!(home.ok(&from_folder), json!({ "city": "Oslo" }));

    home.ok(&["install", &folder, "--yes"]);
    assert_eq!(home.fails(&["call", "mine", "city"]), "not_available");
    assert_eq!(home.fails(&["call", "mine", "city", LOCATION]), "not_granted");
    let pending = json!([{ "name": "app:location", "state": "pending" }]);
    assert_eq!(home.ok(&["show", "mine"])["grants"], pending);
    home.ok(&["grant", "mine", "app:location"]);
    assert_eq!(home.ok(&["call", "mine", "city", LOCATION])["city"], "Oslo");
}

#[test]
fn a_malformed_ability_is_refused() {
    let home = Home::with(&[]);
    for (given, words) in
        [("location", "NAME=JSON"), ("location=Oslo", "not JSON"), ("a b=1", "name")]
    {
        let ran = home.run(&["list", "--ability", given]);
        assert!(ran.code != 0 && ran.err.contains(words), "{ran:?}");
    }
}
