//! Each limit on size, just under and just over, in a process whose memory is capped.
//! At full size the limits are the defaults.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use carpel::{Limits, Result};
use futures_util::future::join_all;
use serde_json::json;

use crate::plan::{is_full, random, sized};
use crate::process::{alone, status};
use crate::support::server::{Server, response};
use crate::support::{App, Calls, ID, Source, assert_refused, script};
use crate::work::{self, bridge, hearing, with_page};

const MIB: usize = 1 << 20;
/// On writable memory, with the threads' stacks and the test's own copies of its input.
const CAP: &str = "--data=805306368";

fn limits() -> Limits {
    let mut limits = Limits::default();
    if !is_full() {
        for bytes in [
            &mut limits.zip_bytes,
            &mut limits.unpacked_bytes,
            &mut limits.manifest_bytes,
            &mut limits.response_bytes,
            &mut limits.value_bytes,
            &mut limits.data_bytes,
            &mut limits.files_bytes,
        ] {
            *bytes /= 256;
        }
        (limits.heap_bytes, limits.total_heap_bytes) = (16 << 20, 64 << 20);
        (limits.package_files, limits.awake_plugins) = (20, 6);
        (limits.queued_events, limits.log_lines) = (10, 10);
    }
    limits
}

fn capped(test: impl AsyncFnOnce(&App, Limits)) {
    alone(&["prlimit", CAP], async {
        let app = App::with(|options| (options.limits, options.manual_delivery) = (limits(), true));
        test(&app.await, limits()).await;
        println!("  peak memory {} MiB", status("VmHWM") >> 10);
    });
}

/// `attempt` takes a size, which works at `limit` and is refused at one more.
async fn check_edge<T>(limit: u64, words: &str, attempt: impl AsyncFn(usize) -> Result<T>) {
    assert_refused(attempt(limit as usize + 1).await, "limit_exceeded", words);
    attempt(limit as usize).await.unwrap();
}

fn empty() -> Source {
    script("")
}

#[test]
fn a_zip() {
    capped(async |app, limits| {
        let zip = |padding: usize| {
            let mut noise = vec![0; padding];
            random(0).fill(&mut noise);
            let mut zip = zip::ZipWriter::new_append(std::io::Cursor::new(empty().zip())).unwrap();
            let stored = zip::write::SimpleFileOptions::default()
                .compression_method(zip::CompressionMethod::STORE);
            zip.start_file("noise", stored).unwrap();
            zip.write_all(&noise).unwrap();
            zip.finish().unwrap().into_inner()
        };
        let frame = zip(1000).len() - 1000;
        let install = async |size| {
            let offer = app.inspect_bytes(zip(size - frame)).await?;
            app.install(&offer, Default::default()).await
        };
        check_edge(limits.zip_bytes, "zip_bytes", install).await;
    });
}

#[test]
fn a_package_unpacked() {
    capped(async |app, limits| {
        let frame = app.offer(&empty()).await.preview().unpacked_bytes as usize;
        let install =
            async |size| work::install(app, &empty().file("zeros", vec![0; size - frame])).await;
        check_edge(limits.unpacked_bytes, "unpacked_bytes", install).await;
    });
}

#[test]
fn the_files_of_a_package() {
    capped(async |app, limits| {
        let install = async |count| {
            let source = (2..count).fold(empty(), |source, n| source.file(&format!("{n}"), "x"));
            work::install(app, &source).await
        };
        check_edge(limits.package_files.into(), "package_files", install).await;
    });
}

#[test]
fn a_manifest() {
    capped(async |app, limits| {
        let padded = |size| empty().with("promptTemplate", "x".repeat(size));
        let frame = app.offer(&padded(0)).await.preview().unpacked_bytes as usize;
        let install = async |size| work::install(app, &padded(size - frame)).await;
        check_edge(limits.manifest_bytes, "manifest_bytes", install).await;
    });
}

/// `hold` keeps this many bytes, and stays busy until `go` is stored.
fn holder(number: usize) -> Source {
    let code = "let kept;
        exports.hold = async (p) => {
          kept = new Uint8Array(p.bytes).fill(1);
          dataStore.set('holds', 1);
          while (p.stays && !dataStore.get('go')) await new Promise((done) => setTimeout(done, 100));
        };";
    script(code).with("id", format!("p{number}"))
}

/// Keeps `count` plugins busy with `bytes` each, while one more is refused `more` bytes.
async fn check_crowd(app: &App, count: usize, [bytes, more]: [usize; 2], refusal: [&str; 2]) {
    let mut plugins = Vec::new();
    for number in 0..=count {
        plugins.push(app.add(holder(number)).await);
    }
    let (last, arguments) = (plugins.pop().unwrap(), json!({ "bytes": bytes, "stays": true }));
    let busy = join_all(plugins.iter().map(|it| it.run("hold", arguments.clone())));
    let (held, ()) = tokio::join!(busy, async {
        join_all(plugins.iter().map(|plugin| plugin.stored("holds"))).await;
        let refused = last.run("hold", json!({ "bytes": more })).await;
        assert_refused(refused, refusal[0], refusal[1]);
        join_all(plugins.iter().map(|plugin| plugin.set_data("go", "1"))).await;
    });
    held.into_iter().for_each(|outcome| _ = outcome.unwrap());
    last.run("hold", json!({ "bytes": more })).await.unwrap();
}

#[test]
fn one_heap() {
    capped(async |app, limits| {
        let (plugin, most) = (app.add(holder(0)).await, limits.heap_bytes as usize);
        let over = plugin.run("hold", json!({ "bytes": most })).await;
        assert_refused(over, "out_of_memory", "heap limit");
        // The engine itself takes part of the last MiB.
        let under = plugin.run("hold", json!({ "bytes": most - MIB })).await;
        under.unwrap();
    });
}

#[test]
fn all_heaps() {
    capped(async |app, limits| {
        let count = (limits.total_heap_bytes / limits.heap_bytes) as usize;
        let sizes = [limits.heap_bytes as usize - MIB, count * MIB];
        check_crowd(app, count, sizes, ["out_of_memory", "all plugins"]).await;
    });
}

#[test]
fn plugins_awake() {
    capped(async |app, limits| {
        let count = limits.awake_plugins as usize;
        check_crowd(app, count, [0, 0], ["limit_exceeded", "awake"]).await;
    });
}

#[test]
fn json_depth() {
    capped(async |app, limits| {
        let code = "const nested = (depth) => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
            exports.take = () => 1;
            exports.give = (p) => nested(p.size);
            exports.store = (p) => dataStore.set('k', nested(p.size));";
        let (plugin, limit) = (app.add(script(code)).await, limits.json_depth.into());
        let take = async |depth: usize| {
            let list = "[".repeat(depth - 1) + &"]".repeat(depth - 1);
            plugin.call("take", &format!(r#"{{"a":{list}}}"#)).await
        };
        check_edge(limit, "128 levels", take).await;
        for tool in ["give", "store"] {
            let call = async |size| plugin.call(tool, &json!({ "size": size }).to_string()).await;
            check_edge(limit, "128 levels", call).await;
        }
    });
}

#[test]
fn arguments_a_result_and_a_stored_value() {
    capped(async |app, limits| {
        let code = "exports.take = (p) => p.a.length;
            exports.give = (p) => 'x'.repeat(p.size - 2);
            exports.store = (p) => {
              dataStore.set('k', 'x'.repeat(p.size - 2));
              return dataStore.get('k').length;
            };";
        let plugin = app.add(script(code)).await;
        let take =
            async |size: usize| plugin.run("take", json!({ "a": "x".repeat(size - 8) })).await;
        check_edge(limits.value_bytes, "arguments", take).await;
        for (tool, words) in [("give", "result"), ("store", "value to store")] {
            let call = async |size| plugin.run(tool, json!({ "size": size })).await;
            check_edge(limits.value_bytes, words, call).await;
        }
    });
}

#[test]
fn a_response() {
    capped(async |app, limits| {
        let server = Server::start(|request| {
            let (coding, size) = request.path.rsplit_once('/').unwrap();
            let body = vec![b'x'; size.parse().unwrap()];
            if coding != "/gzip" {
                return response(200, &[], body);
            }
            let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
            gzip.write_all(&body).unwrap();
            response(200, &[("Content-Encoding", "gzip")], gzip.finish().unwrap())
        });
        let source = script("exports.get = (p) => fetch(p.url).body.length;");
        let plugin = app.add(source.with("allowedHosts", json!(["127.0.0.1"]))).await;
        for coding in ["plain", "gzip"] {
            let get = async |size| {
                let url = server.url(&format!("/{coding}/{size}"));
                let length = plugin.run("get", json!({ "url": url })).await;
                length.map(|length| assert_eq!(length, size))
            };
            check_edge(limits.response_bytes, "response", get).await;
        }
    });
}

#[test]
fn a_plugins_data() {
    capped(async |app, limits| {
        let (plugin, piece) = (app.add(empty()).await, limits.data_bytes as usize / 32);
        // The key and the quotes count.
        let set = async |key: usize, size: usize| {
            let json = format!("\"{}\"", "x".repeat(size - 4));
            plugin.set_data(&format!("{key:02}"), &json).await
        };
        for key in 1..32 {
            set(key, piece).await.unwrap();
        }
        check_edge(piece as u64, "quota", async |size| set(0, size).await).await;
        assert_eq!(plugin.info().await.unwrap().data_bytes, limits.data_bytes);
    });
}

#[test]
fn a_plugins_files() {
    capped(async |app, limits| {
        let (plugin, count) = (app.add(with_page(empty())).await, sized(4, 64));
        let piece = BASE64_STANDARD.encode(vec![1; limits.files_bytes as usize / count]);
        for name in 0..count {
            let written = bridge(&plugin, "writeFile", &[&name.to_string(), &piece]).await;
            written.unwrap();
        }
        let one_byte = async || bridge(&plugin, "writeFile", &["more", "AA=="]).await;
        let refusal = one_byte().await.unwrap_err();
        assert!(refusal.starts_with("limit_exceeded") && refusal.contains("quota"));
        bridge(&plugin, "deleteFile", &["0"]).await.unwrap();
        one_byte().await.unwrap();
    });
}

#[test]
fn the_hook_queue() {
    capped(async |app, limits| {
        let code = "function heard(event) { dataStore.set('last', event.message); }";
        let (plugin, most) = (app.add(hearing(script(code))).await, limits.queued_events);
        for number in 1..=most {
            assert_eq!(work::say(app, number).await.unwrap().queued_for, [ID]);
        }
        assert_eq!(work::say(app, "over").await.unwrap().refused_for, [ID]);
        assert_eq!(app.deliver_events().await.unwrap().len(), most as usize);
        assert_eq!(plugin.stored("last").await, format!("\"{most}\""));
    });
}

#[test]
fn the_log() {
    capped(async |app, limits| {
        let code = "exports.log = (p) => { while (p.lines--) console.log('x'.repeat(p.bytes)); };";
        let (plugin, bytes) = (app.add(script(code)).await, limits.log_line_bytes);
        for (lines, bytes, first, is_cut) in
            [(limits.log_lines, bytes, 1, false), (1, bytes + 1, 2, true)]
        {
            let arguments = json!({ "lines": lines, "bytes": bytes });
            plugin.run("log", arguments).await.unwrap();
            let kept = plugin.logs(0).await.unwrap();
            assert_eq!((kept.len(), kept[0].sequence), (limits.log_lines as usize, first));
            let last = &kept.last().unwrap().text;
            assert_eq!(last.len() as u64, limits.log_line_bytes);
            assert_eq!(last.ends_with("[cut]"), is_cut);
        }
    });
}
