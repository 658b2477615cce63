//! A plugin that is running when the process dies, twice in a row, is set aside.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use carpel::{Carpel, Options, PageEvent, PageOptions};
use serde_json::json;

use crate::process::{again, block_on, processor_time, role};
use crate::support::{App, Calls, Source, assert_refused, eventually, script};
use crate::work;

const ID: &str = "test.plugin";
/// Each function but the last goes on for ever in its own way.
const CODE: &str = "
    exports.spin = () => { for (;;); };
    exports.wait = () => new Promise(() => console.log('waiting'));
    exports.fetch = (p) => { fetch(p.url); };
    exports.works = () => 1;";

fn source() -> Source {
    script(CODE).with("allowedHosts", json!(["127.0.0.1"]))
}

/// The child's part: it starts the work, and says when that has begun.
async fn victim(role: &str) {
    let [work, folder] = role.splitn(2, ' ').collect::<Vec<_>>()[..] else { panic!("{role}") };
    let mut options = Options::default();
    options.manual_delivery = true;
    let carpel = Carpel::open(folder, options).await.unwrap();
    let plugin = carpel.plugin(ID);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let arguments =
        json!({ "url": format!("http://{}/", silent.local_addr().unwrap()) }).to_string();
    let start = processor_time();
    let run = async {
        match work.trim_end_matches("+pause") {
            "built-in" => {
                let offer = carpel.inspect_bytes(script("for (;;);").zip()).await.unwrap();
                drop(carpel.install_built_in(&offer).await);
            }
            tool => drop(plugin.call(tool, &arguments).await),
        }
    };
    let announce = async {
        match work {
            "wait" => {
                eventually(async || plugin.logs(0).await.unwrap().pop()).await;
                // This is refused only once the turn that logged has ended.
                plugin.call("missing", "{}").await.unwrap_err();
            }
            "fetch" => {
                drop(tokio::task::spawn_blocking(move || std::mem::forget(silent.accept())).await)
            }
            // Only a script that spins takes this much processor time.
            _ => {
                eventually(async || {
                    (processor_time() - start > Duration::from_millis(500)).then_some(())
                })
                .await
            }
        }
        if work.ends_with("+pause") {
            carpel.pause().await.unwrap();
        }

        println!("begun");
        std::future::pending::<()>().await;
    };
    tokio::join!(run, announce);
}

/// Kills a process in the middle of each piece of work, and then opens the store again.
async fn kill_during(app: &mut App, works: &[&str]) {
    for work in works {
        let role = format!("{work} {}", app.folder.path().display());
        let mut child = again(&[], &role).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap() == "begun"), "{work}");
        child.kill().unwrap();
        child.wait().unwrap();
    }
    app.restart(|options| options.manual_delivery = true).await;
}

/// Runs the test, or in a process that it has started, the victim.
fn scenario(test: impl AsyncFnOnce(&mut App)) {
    block_on(async {
        match role() {
            Some(role) => victim(&role).await,
            None => test(&mut App::new().await).await,
        }
    });
}

async fn installed(app: &mut App) {
    app.add(source()).await;
    app.restart(|_| {}).await;
}

async fn is_set_aside(app: &App) -> bool {
    app.plugin(ID).info().await.unwrap().is_set_aside
}

#[test]
fn two_deaths_in_a_row_set_a_plugin_aside_until_the_user_tries_again() {
    scenario(async |app| {
        installed(app).await;
        kill_during(app, &["spin"]).await;
        assert!(!is_set_aside(app).await);
        kill_during(app, &["spin"]).await;
        let plugin = app.plugin(ID);
        assert!(is_set_aside(app).await && !plugin.info().await.unwrap().enabled);
        assert_refused(
            plugin.call("works", "{}").await,
            "plugin_disabled",
            "enable it to try again",
        );
        assert!(app.inventory().await.unwrap()[0].problem.is_some());

        let page = plugin.open_settings(&PageOptions::default()).await.unwrap();
        page.send(PageEvent::Tap { id: "retry".into() }).await.unwrap();
        assert!(!is_set_aside(app).await);
        assert_eq!(plugin.get("works").await, 1);
    });
}

#[test]
fn waiting_events_outlast_the_time_aside() {
    scenario(async |app| {
        let hooks = json!([{ "event": "message_sent", "handler": "works" }]);
        app.add(source().with("hooks", hooks)).await;
        app.restart(|options| options.manual_delivery = true).await;
        work::say(app, 1).await.unwrap();
        kill_during(app, &["spin", "spin"]).await;
        assert_eq!(app.deliver_events().await.unwrap(), []);
        app.plugin(ID).set_enabled(true).await.unwrap();
        assert_eq!(app.deliver_events().await.unwrap()[0].error_code, None);
    });
}

#[test]
fn a_new_version_gets_a_fresh_start() {
    scenario(async |app| {
        installed(app).await;
        kill_during(app, &["spin", "spin"]).await;
        assert!(app.add(source()).await.info().await.unwrap().is_set_aside);
        assert_eq!(app.add(source().with("version", "2.0.0")).await.get("works").await, 1);
    });
}

#[test]
fn a_kill_counts_against_no_plugin_that_waits_or_was_frozen() {
    scenario(async |app| {
        installed(app).await;
        for innocent in ["wait", "fetch", "spin+pause"] {
            kill_during(app, &["spin", innocent]).await;
            assert!(!is_set_aside(app).await, "{innocent}");
        }
    });
}

#[test]
fn a_built_in_plugin_that_dies_on_trial_is_not_tried_at_every_start() {
    scenario(async |app| {
        kill_during(app, &["built-in", "built-in"]).await;
        let offer = app.offer(&script("for (;;);")).await;
        assert_refused(app.install_built_in(&offer).await, "load_failed", "not tried again");
    });
}
