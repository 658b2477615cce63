//! Two processes write, emit, run schedules and upgrade one plugin in one store.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use carpel::{Carpel, Options};
use serde_json::json;

use crate::plan::sized;
use crate::process::{again, role};
use crate::support::{App, Calls, ID, Source, script};
use crate::work;

const NAMES: [&str; 2] = ["a", "b"];
const MINUTE: i64 = 60_000;

/// Every run of a handler leaves a key of its own, so that two at once would show too.
fn plugin(author: &str) -> Source {
    let code = "const note = (what) => dataStore.set(`${what} ${Date.now()}-${Math.random()}`, 1);
        exports.put = (p) => note('put ' + p.name);
        function heard(event) { note('heard ' + event.message); }
        function tick(event) { note('tick ' + event.timestamp); }";
    let hooks = json!([
        { "event": "message_sent", "handler": "heard" },
        { "event": "daily_cron", "handler": "tick", "schedule": "* * * * *" },
    ]);
    script(code).with("hooks", hooks).with("author", author)
}

fn set_clock(options: &mut Options) -> Arc<AtomicI64> {
    let minute = Arc::new(AtomicI64::new(0));
    let clock = Arc::clone(&minute);
    options.clock = Some(Arc::new(move || clock.load(Ordering::SeqCst) * MINUTE));
    options.time_zone = Some("UTC".to_owned());
    minute
}

async fn take_part(folder: &str, name: &str, steps: i64) {
    let mut options = Options::default();
    let minute = set_clock(&mut options);
    let carpel = Carpel::open(folder, options).await.unwrap();
    for step in 1..=steps {
        let name = format!("{name}{step}");
        let put = carpel.plugin(ID).run("put", json!({ "name": name })).await;
        put.unwrap();
        assert_eq!(work::say(&carpel, &name).await.unwrap().queued_for, [ID]);
        if step % 2 == 0 {
            minute.store(step / 2, Ordering::SeqCst);
            carpel.run_due().await.unwrap();
        }
        if step % 10 == 0
            && let Err(error) = work::install(&carpel, &plugin(&name)).await
        {
            assert_eq!(error.code(), "stale_offer", "{error}");
        }
    }
    carpel.deliver_events().await.unwrap();
    carpel.pause().await.unwrap();
    carpel.deliver_events().await.unwrap();
    carpel.close().await.unwrap();
}

#[tokio::test]
async fn two_processes_lose_nothing_and_run_nothing_twice() {
    let steps = sized(30, 2500);
    if let Some(role) = role() {
        let (name, folder) = role.split_once(' ').unwrap();
        return take_part(folder, name, steps).await;
    }
    let app = App::with(|options| {
        set_clock(options);
        options.manual_delivery = true;
    });
    let app = app.await;
    let shared = app.add(plugin("first")).await;
    let children = NAMES.map(|name| {
        let mut child = again(&[], &format!("{name} {}", app.folder.path().display()));
        child.stdout(std::process::Stdio::null()).spawn().unwrap()
    });
    let endings = children.map(|mut child| child.wait().unwrap());
    assert!(endings.iter().all(|ending| ending.success()));

    let once_each = async |what: &str| {
        let keys = shared.data_keys(what).await.unwrap();
        let names = keys.iter().map(|key| key.split(' ').nth(1).unwrap());
        let names = BTreeSet::from_iter(names.map(str::to_owned));
        assert_eq!(names.len(), keys.len(), "a {what} ran twice");
        names
    };
    let all = (1..=steps).flat_map(|step| NAMES.map(|name| format!("{name}{step}")));
    let all = BTreeSet::from_iter(all);
    for what in ["put", "heard"] {
        assert_eq!(&all - &once_each(what).await, BTreeSet::new(), "{what}");
    }
    let ticks = once_each("tick").await.len();
    assert!(ticks > 0);
    assert_eq!(app.next_due().await.unwrap(), Some((steps / 2 + 1) * MINUTE));
    app.close().await.unwrap();
    work::check_database(app.folder.path());
    println!("  {0} calls, {0} events and {ticks} cron runs", all.len());
}
