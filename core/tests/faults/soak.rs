//! Mixed calls from many threads, while plugins are upgraded, disabled and put to sleep.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use carpel::{
    Carpel, ContextLimits, HostResult, HttpRequest, HttpResponse, HttpTransport, Result,
    ToolFormat, async_trait,
};
use fastrand::Rng;
use serde_json::json;

use crate::plan::{is_full, random, sized};
use crate::process::{alone, block_on, open_files, plugin_threads, status};
use crate::support::{App, Calls, Source, eventually, fakes, hana, script};
use crate::work;

const THREADS: u64 = 16;
const PLUGINS: usize = 12;
const SAMPLES: u64 = 100;
/// Longer than any deadline, so only a hang reaches it.
const HANG: Duration = Duration::from_secs(180);
/// A call can meet a disabled plugin, or find all the awake ones busy. The last two come when the
/// system holds a thread up for so long that a cancelled call seems not to stop.
const EXPECTED: [&str; 4] = ["plugin_disabled", "limit_exceeded", "interrupted", "quarantined"];

/// Unlike a fake, it keeps no record that would grow.
struct Mirror;

#[async_trait]
impl HttpTransport for Mirror {
    async fn send(&self, request: HttpRequest) -> HostResult<HttpResponse> {
        Ok(fakes::page(request.url.rsplit('/').next().unwrap()))
    }
}

fn is_hana(number: usize) -> bool {
    number % 6 == 5
}

/// Each tool gives back its argument `n`, by another road.
fn source(number: usize, release: u64) -> Source {
    let id = format!("p{number}");
    let source = if is_hana(number) {
        let source = hana(&id).onload("setInterval(() => {}, 1000);");
        source.tool("echo", "return String(input.n);")
    } else {
        let code = "exports.echo = (p) => p.n;
            exports.wait = (p) => new Promise((done) => setTimeout(done, 1, p.n));
            exports.store = (p) => (dataStore.set('k' + p.n % 50, p.n), dataStore.get('k' + p.n % 50));
            exports.get = (p) => Number(fetch('https://mirror.test/' + p.n).body);
            exports.log = (p) => (console.log(p.n), p.n);
            exports.fail = () => { throw new Error('as planned'); };
            function heard(event) { dataStore.set('heard', event.message); }";
        let source = script(code).with("id", id);
        let source = source.with("allowedHosts", json!(["mirror.test"]));
        if number < 2 { work::hearing(source) } else { source }
    };
    source.with("author", release.to_string())
}

async fn call(carpel: &Carpel, random: &mut Rng, n: u64) -> Result<()> {
    // The last plugins are called seldom, and each time put another to sleep.
    let number = random.usize(..PLUGINS - 3) + if random.u16(..200) == 0 { 3 } else { 0 };
    let (plugin, arguments) = (carpel.plugin(format!("p{number}")), json!({ "n": n }));
    if is_hana(number) {
        let result = plugin.run("echo", arguments).await?;
        assert_eq!(result["content"][0]["text"], n.to_string());
        return Ok(());
    }
    let tool = match random.u16(..1000) {
        0..700 => "echo",
        700..780 => "wait",
        780..840 => "store",
        840..870 => "get",
        870..890 => "log",
        890..940 => return plugin.get_data("k1").await.map(drop),
        940..970 => {
            let wait = Duration::from_millis(random.u64(..3));
            let cancelled = tokio::time::timeout(wait, plugin.run("wait", arguments)).await;
            return cancelled.map_or(Ok(()), |result| result.map(drop));
        }
        970..990 => {
            let error = plugin.fails("fail").await;
            return (error.code() == "plugin_error").then_some(()).ok_or(error);
        }
        990..994 => return work::say(carpel, n).await.map(drop),
        994..999 => {
            let (chat, limits) = (carpel.conversation("c"), ContextLimits::default());
            return chat.call("echo", "{}", &limits).await.map(drop);
        }
        _ => return carpel.tools(ToolFormat::OpenAi).await.map(drop),
    };
    assert_eq!(plugin.run(tool, arguments).await?, n);
    Ok(())
}

async fn disturb(carpel: &Carpel, random: &mut Rng, turn: u64) -> Result<()> {
    let number = random.usize(..PLUGINS);
    let plugin = carpel.plugin(format!("p{number}"));
    match turn % 5 {
        0 => _ = work::install(carpel, &source(number, turn)).await?,
        1 => {
            plugin.set_enabled(false).await?;
            plugin.set_enabled(true).await?;
        }
        2 => carpel.release_memory(),
        3 => {
            work::install(carpel, &source(number, turn)).await?;
            plugin.rollback().await?;
        }
        _ => {
            carpel.pause().await?;
            carpel.resume();
        }
    }
    Ok(())
}

#[derive(Default)]
struct Progress {
    begun: AtomicU64,
    changes: AtomicU64,
    refusals: Mutex<BTreeMap<&'static str, u64>>,
}

impl Progress {
    fn note(&self, outcome: Result<()>) {
        if let Err(error) = outcome {
            assert!(EXPECTED.contains(&error.code()), "{}: {error}", error.code());
            *self.refusals.lock().unwrap().entry(error.code()).or_default() += 1;
        }
    }
}

/// Gives samples of resident KiB, threads and open files, evenly spread over the calls.
fn run(carpel: &Carpel, calls: u64, progress: &Arc<Progress>) -> Vec<[u64; 3]> {
    let start = |stream: u64| {
        let (carpel, progress, mut random) = (carpel.clone(), progress.clone(), random(stream));
        let calls_a_change = sized(100, 500);
        let work = async move {
            // The first thread makes the changes, at the pace of the others' calls.
            while stream == 0 && progress.begun.load(Ordering::SeqCst) < calls {
                let turn = progress.changes.load(Ordering::SeqCst);
                if progress.begun.load(Ordering::SeqCst) < turn * calls_a_change {
                    tokio::time::sleep(Duration::from_millis(5)).await;
                } else {
                    progress.note(disturb(&carpel, &mut random, turn).await);
                    progress.changes.fetch_add(1, Ordering::SeqCst);
                }
            }
            while let n = progress.begun.fetch_add(1, Ordering::SeqCst)
                && n < calls
            {
                progress.note(call(&carpel, &mut random, n).await);
            }
        };
        thread::spawn(|| block_on(work))
    };
    let mut threads = Vec::from_iter((0..=THREADS).map(start));
    let (mut samples, mut moved) = (Vec::new(), (0, Instant::now()));
    while !threads.is_empty() {
        thread::sleep(Duration::from_millis(20));
        for ended in threads.extract_if(.., |thread| thread.is_finished()) {
            ended.join().unwrap();
        }
        let begun = progress.begun.load(Ordering::SeqCst).min(calls);
        if begun != moved.0 {
            moved = (begun, Instant::now());
        }
        assert!(moved.1.elapsed() < HANG, "it hangs after {begun} calls");
        while (samples.len() as u64) < begun * SAMPLES / calls {
            samples.push([status("VmRSS"), status("Threads"), open_files()]);
        }
    }
    samples
}

#[test]
fn mixed_calls_never_hang_and_resources_level_off() {
    alone(&[], async {
        let (calls, files_before) = (sized(2000, 1_000_000), open_files());
        let app = App::with(|options| {
            options.limits.awake_plugins = PLUGINS as u32 - 2;
            options.hosts.transport = Some(Arc::new(Mirror));
        });
        let app = app.await;
        for number in 0..PLUGINS {
            app.add(source(number, 0)).await;
        }
        let progress = Arc::new(Progress::default());
        let samples = run(&app, calls, &progress);

        let (changes, refusals) = (&progress.changes, progress.refusals.lock().unwrap().clone());
        println!("  {calls} calls and {changes:?} changes; refused: {refusals:?}");
        for (place, name) in ["resident KiB", "threads", "open files"].iter().enumerate() {
            let fifths = Vec::from_iter(samples.chunks(samples.len() / 5).map(|fifth| {
                let mut values = Vec::from_iter(fifth.iter().map(|sample| sample[place]));
                values.sort_unstable();
                values[values.len() / 2]
            }));
            println!("  {name}, the median of each fifth: {fifths:?}");
            assert!(!is_full() || fifths[4] <= fifths[1] * 6 / 5 + 4, "{name} grew");
        }
        assert!(!is_full() || refusals.values().sum::<u64>() < calls / 20);
        app.close().await.unwrap();
        eventually(async || (plugin_threads() == 0 && open_files() == files_before).then_some(()))
            .await;
        work::check_database(app.folder.path());
    });
}
