//! Packages, backups, pages' messages and plugins' requests, each in the shape that takes the most
//! memory. At full size the limits are the defaults, and otherwise a sixteenth of them.

use std::io::{Cursor, Write};
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use carpel::{
    Backup, BusEvent, BusListener, HostResult, Limits, PageEvent, Result, WebPage, WebRequest,
};
use serde_json::{Value, json};
use zip::CompressionMethod;
use zip::write::SimpleFileOptions;

use crate::counters::peak_bytes;
use crate::plan::sized;
use crate::process::{alone, block_on};
use crate::support::{App, Calls, ID, Source, assert_refused, hana, script};
use crate::work::{install, with_page};

/// What this many MiB at full size are in this run, in bytes.
fn mib(count: usize) -> usize {
    count << sized(16, 20)
}

fn limits() -> Limits {
    let mut limits = Limits::default();
    for bytes in [
        &mut limits.unpacked_bytes,
        &mut limits.manifest_bytes,
        &mut limits.heap_bytes,
        &mut limits.response_bytes,
        &mut limits.value_bytes,
        &mut limits.bridge_bytes,
    ] {
        *bytes /= sized(16, 1);
    }
    // These tests measure memory, and a debug build can take a minute over such an input.
    limits.tool_timeout = Duration::from_secs(900);
    limits
}

fn with_app(test: impl AsyncFnOnce(&App)) {
    alone(&[], async { test(&App::with(|options| options.limits = limits()).await).await });
}

/// Fails if the work adds more than `most` bytes to the heap.
fn within<T: Send>(most: usize, what: &str, work: impl Future<Output = T> + Send) -> T {
    let run = || std::thread::scope(|scope| scope.spawn(|| block_on(work)).join().unwrap());
    let (result, peak) = peak_bytes(run);
    println!("  {what}: {} MiB", peak >> 20);
    assert!(peak <= most, "{what} took {peak} bytes, and may take {most}");
    result
}

fn bounded<T: Send>(what: &str, work: impl Future<Output = T> + Send) -> T {
    within(mib(220), what, work)
}

/// JSON of about this size whose tree is over a hundred times as large.
fn nests(bytes: usize) -> String {
    format!("[{}0]", "[[[[[[[[0]]]]]]]],".repeat(bytes / 18))
}

/// The same in JavaScript, where it takes next to no heap.
fn nests_in_script(bytes: usize) -> String {
    format!("Array({}).fill([[[[[[[[0]]]]]]]])", bytes / 18)
}

fn zip_of(method: CompressionMethod, files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        zip.start_file(*name, SimpleFileOptions::default().compression_method(method)).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

fn manifest(id: &str, more: &str) -> String {
    format!(r#"{{"id":"{id}","name":"N","version":"1","entry":"main.js","tools":[]{more}}}"#)
}

fn saved_plugin(id: &str) -> Value {
    json!({ "id": id, "enabled": true, "builtIn": false, "settings": {}, "secrets": {}, "files": [] })
}

fn inspect_backup(app: &App, most: usize, what: &str, files: &[(&str, &[u8])]) -> Result<Backup> {
    let path = app.folder.path().join("test.backup");
    let files = [files, &[("memories.jsonl", b"")]].concat();
    std::fs::write(&path, zip_of(CompressionMethod::DEFLATE, &files)).unwrap();
    within(most, what, app.inspect_backup(path))
}

#[test]
fn a_backups_json() {
    with_app(async |app| {
        let contents = format!(r#"{{"format":2,"servers":[{{"x":{}}}]}}"#, nests(mib(16)));
        let files = [("backup.json", contents.as_bytes())];
        assert_refused(
            inspect_backup(app, mib(220), "contents", &files),
            "limit_exceeded",
            "128 MiB",
        );

        let line = |fields: &str| {
            let message = format!(r#"{{"role":"assistant",{fields}}}"#);
            format!(r#"{{"message":{{"timeMs":0,"audience":"both","message":{message}}}}}"#)
        };
        let calls = line(&format!(r#""tool_calls":[{}0]"#, "0,".repeat(mib(2))));
        let quoted = format!(r#"{{"message":"{}"}}"#, "\x7f".repeat(mib(96)));
        for (what, line, code) in
            [("calls", calls, "limit_exceeded"), ("a quoted string", quoted, "invalid_backup")]
        {
            let files = [("backup.json", FORMAT_1), ("conversations.jsonl", line.as_bytes())];
            assert_refused(inspect_backup(app, mib(220), what, &files), code, "conversations");
        }
    });
}

const FORMAT_1: &[u8] = br#"{"format":1,"createdAtMs":0,"plugins":[]}"#;

fn restore(app: &App, what: &str, files: &[(&str, &[u8])]) {
    let backup = inspect_backup(app, mib(220), what, files).unwrap();
    assert_eq!(bounded(what, app.restore(&backup, Default::default())).unwrap().failures, []);
}

#[test]
fn a_restored_message() {
    with_app(async |app| {
        let text = format!(r#""content":"{}""#, r"\u0001".repeat(mib(16)));
        for (id, field) in [("escapes", text), ("nests", format!(r#""card":{}"#, nests(mib(16))))] {
            let heading = json!({ "conversation": {
                "id": id, "isPrivate": false, "isHidden": false, "plugins": [], "skills": [], "facts": {}
            } });
            let message = format!(r#""audience":"both","message":{{"role":"user",{field}}}"#);
            let lines = format!("{heading}\n{{\"message\":{{\"timeMs\":0,{message}}}}}");
            restore(
                app,
                id,
                &[("backup.json", FORMAT_1), ("conversations.jsonl", lines.as_bytes())],
            );
            assert_eq!(bounded("its listing", app.conversation(id).messages(0)).unwrap().len(), 1);
        }
    });
}

#[test]
fn restored_settings() {
    with_app(async |app| {
        let names = Vec::from_iter((0..15).map(|n| format!("k{n}")));
        let fields = Value::from_iter(names.iter().map(|name| (name, json!({ "type": "array" }))));
        let contributes = json!({ "configuration": { "properties": fields } });
        let package = hana("p").with("contributes", contributes).onload("").zip();
        let values = Vec::from_iter(names.iter().map(|it| format!(r#""{it}":{}"#, nests(mib(1)))));
        let contents = json!({ "format": 1, "createdAtMs": 0, "plugins": [saved_plugin("p")] });
        let settings = format!(r#""settings":{{{}}}"#, values.join(","));
        let contents = contents.to_string().replace(r#""settings":{}"#, &settings);
        let files = [
            ("backup.json", contents.as_bytes()),
            ("plugins/0/package.zip", &package),
            ("plugins/0/data.jsonl", b""),
            ("plugins/0/memories.jsonl", b""),
        ];
        restore(app, "settings", &files);

        let contents = json!({ "format": 2, "createdAtMs": 0, "plugins": [saved_plugin("q")] });
        let (contents, package) = (contents.to_string(), hana("q").onload("").zip());
        let lines = String::from_iter((0..15).map(|n| format!("[\"k{n}\",{}]\n", nests(mib(15)))));
        let files = [
            ("backup.json", contents.as_bytes()),
            ("plugins/0/package.zip", &package),
            ("plugins/0/data.jsonl", b""),
            ("plugins/0/memories.jsonl", b""),
            ("plugins/0/settings.jsonl", lines.as_bytes()),
        ];
        restore(app, "lines of settings", &files);
    });
}

/// These bounds are fixed, so the test has one size.
#[test]
fn a_backups_packages() {
    alone(&[], async {
        let app = App::new().await;
        let inspect = |most, what, packages: Vec<Vec<u8>>| {
            let plugins =
                Vec::from_iter((0..packages.len()).map(|n| saved_plugin(&format!("p{n}"))));
            let contents = json!({ "format": 2, "createdAtMs": 0, "plugins": plugins });
            let mut files = vec![("backup.json".to_owned(), contents.to_string().into_bytes())];
            for (n, package) in packages.into_iter().enumerate() {
                files.push((format!("plugins/{n}/package.zip"), package));
                files.extend(
                    ["data", "memories"].map(|it| (format!("plugins/{n}/{it}.jsonl"), vec![])),
                );
            }
            let files = Vec::from_iter(files.iter().map(|(name, bytes)| (&**name, &**bytes)));
            inspect_backup(&app, most, what, &files)
        };
        let package = |n, more: &str, padding: &[u8]| {
            let manifest = manifest(&format!("p{n}"), more);
            let files =
                [("manifest.json", manifest.as_bytes()), ("main.js", b""), ("pad", padding)];
            zip_of(CompressionMethod::STORE, &files)
        };
        let large = vec![package(0, "", &vec![0; sized(17, 199) << 20])];
        inspect(4 << 20, "a large package", large).unwrap();
        let hooks = format!(r#","hookConfigs":{{"a":{{"b":{}}}}}"#, nests(120_000));
        let many = Vec::from_iter((0..9).map(|n| package(n, &hooks, b"")));
        assert_refused(inspect(100 << 20, "manifests", many), "limit_exceeded", "128 MiB");
    });
}

#[test]
fn a_zips_table_of_contents() {
    with_app(async |app| {
        // Headers alone, each with as many empty extra fields as it can hold.
        let (count, fields) = (sized(100_u16, 780), b"\xcd\xab\0\0".repeat(16_383));
        let header =
            [b"PK\x01\x02", &[0; 24][..], b"\x01\0\xfc\xff", &[0; 14], b"a", &fields].concat();
        let table = header.repeat(count.into());
        let (count, size) = (count.to_le_bytes(), (table.len() as u32).to_le_bytes());
        let zip = [&table[..], b"PK\x05\x06\0\0\0\0", &count, &count, &size, &[0; 6]].concat();
        assert_refused(
            bounded("a table", app.inspect_bytes(zip)),
            "limit_exceeded",
            "table of contents",
        );
    });
}

#[test]
fn a_packages_files() {
    with_app(async |app| {
        let add = |what, source: Source| {
            let zip = source.zip();
            bounded(what, async {
                app.install(&app.inspect_bytes(zip).await?, Default::default()).await
            })
        };
        let comment = |bytes| format!("/*{}*/", " ".repeat(bytes - 4));
        add("a script", script(&comment(mib(64)))).unwrap();
        assert_refused(add("a longer one", script(&comment(mib(65)))), "limit_exceeded", "main.js");
        let nested: Value = serde_json::from_str(&nests(mib(1) - 1000)).unwrap();
        let source = script("").with("hookConfigs", json!({ "a": { "b": nested } }));
        assert_refused(add("a manifest", source), "limit_exceeded", "of memory");

        let importing = |name: &str| {
            let body = format!("return import('{name}').then(() => 'loaded', (e) => e.message)");
            hana("p").tool("t", &body)
        };
        let check = |what, source, words| {
            add(what, source).unwrap();
            let said = bounded(what, async { app.plugin("p").text("t").await });
            assert!(said.contains(words), "{said}");
        };
        let package = format!(r#"{{"type":"module","x":{}}}"#, nests(mib(15)));
        check(
            "package.json",
            importing("d").file("node_modules/d/package.json", package),
            "too many values",
        );
        check("a JSON module", importing("../a.json").file("a.json", vec![1; mib(40)]), "");
        let link = |next| format!("import './{next}.js';{}", comment(mib(33)));
        let chain = importing("../a.js").file("a.js", link("b")).file("b.js", link("c"));
        check("a chain of modules", chain.file("c.js", ""), "with its importers");

        let offer = app.offer(&hana("q").file("tools/t.js", ";".repeat(mib(sized(8, 60))))).await;
        bounded("checking", app.check(&offer)).unwrap();
    });
}

#[test]
fn a_marketplaces_index() {
    with_app(async |app| {
        let list = |what, entries: String| {
            let path = app.folder.path().join("index.json");
            std::fs::write(&path, format!(r#"{{"plugins":[{entries}]}}"#)).unwrap();
            bounded(what, app.marketplace(path.to_str().unwrap()).unwrap().list())
        };
        let listing =
            list("an entry", format!(r#"{{"id":"a"}},{{"id":"b","x":{}}}"#, nests(mib(15))))
                .unwrap();
        assert_eq!((listing.plugins.len(), listing.warnings.len()), (1, 1));
        let words = r#""a","#.repeat(mib(1) / 4);
        let entries = (0..15).map(|n| format!(r#"{{"id":"p{n}","permissions":[{words}0]}}"#));
        assert_refused(
            list("many words", Vec::from_iter(entries).join(",")),
            "limit_exceeded",
            "the index",
        );
    });
}

fn send(page: &WebPage, what: &str, method: &str, args: Value) -> Value {
    let message = json!({ "id": 1, "method": method, "args": args }).to_string();
    drop(args);
    // The app holds the message meanwhile, and has no use for a vector's spare room.
    let most = mib(220).min(mib(260) - message.len() * 2);
    serde_json::from_str(&within(most, what, page.answer(&message))).unwrap()
}

#[test]
fn a_pages_messages() {
    with_app(async |app| {
        let plugin = install(app, &with_page(script(""))).await.unwrap();
        let page = plugin.open_web_page(&Default::default()).await.unwrap();
        let file = BASE64_STANDARD.encode(vec![7; mib(47)]);
        assert_eq!(send(&page, "writing", "writeFile", json!(["a", file]))["value"], "/data/a");
        assert!(send(&page, "reading", "readFile", json!(["a"]))["value"] == file);
        drop(file);
        for (what, args, code) in [
            ("arguments", json!(vec!["a"; mib(2)]), "limit_exceeded"),
            ("a key", json!(["\u{300}".repeat(mib(31))]), "limit_exceeded"),
            ("no array", json!("\u{300}".repeat(mib(31))), "invalid_input"),
        ] {
            assert_eq!(send(&page, what, "getData", args)["code"], code);
        }

        let routed =
            hana("p").with("trust", "full-access").file("routes/a.js", "export default () => {};");
        let routed = routed.with("contributes", json!({ "page": { "route": "/a" } }));
        let page = app.add(routed).await.open_web_page(&Default::default()).await.unwrap();
        let posted = send(&page, "a posted message", "parentMessage", json!([nests(mib(60))]));
        assert_eq!(posted["code"], "limit_exceeded");
        let headers = format!("[{}]", [r#"["",""]"#].repeat(mib(5)).join(","));
        let begun = send(&page, "headers", "routeBegin", json!(["1", "GET", page.url(), headers]));
        assert_eq!(begun["code"], "limit_exceeded");
    });
}

#[test]
fn a_large_file_of_a_page() {
    with_app(async |app| {
        let film = Vec::from_iter((0..mib(190)).map(|at| (at >> 16) as u8));
        let plugin = app.add(with_page(script("")).file("film.mp4", film)).await;
        let page = plugin.open_web_page(&Default::default()).await.unwrap();
        let mut request = WebRequest::new(format!("{}/film.mp4", page.origin()));
        assert_eq!(bounded("all of it", page.serve(request.clone())).unwrap().status, 403);
        for last in [65_535, mib(160) - 1, mib(189) - 1] {
            request.headers = vec![("range".into(), format!("bytes={last}-{}", last + 1))];
            let served = within(mib(140), "a range", page.serve(request.clone())).unwrap();
            assert_eq!(served.body, [last, last + 1].map(|at| (at >> 16) as u8));
        }
    });
}

#[test]
fn a_row_of_a_native_page() {
    with_app(async |app| {
        let ui = json!({
            "queries": { "all": { "type": "dataStore_list", "prefix": "" } },
            "components": [{ "type": "card_list", "queryName": "all" }],
        });
        let plugin = app.add(script("").with("ui", ui)).await;
        let fields = (0..mib(16) / 10 - 1).map(|n| format!(r#""{n:x}":0"#));
        let row = format!("{{{}}}", Vec::from_iter(fields.take(1_500_000)).join(","));
        plugin.set_data("wide", &row).await.unwrap();
        let view = async { app.plugin(ID).open_page(&Default::default()).await?.view().await };
        bounded("a wide row", view).unwrap();
    });
}

/// Each page uses one long text, or one long list, in as many places as it can. These bounds are
/// fixed, so the test has one size.
#[test]
fn a_native_pages_repeats() {
    alone(&[], async {
        let app = App::new().await;
        let long = "x".repeat(200_000);
        let show = async |what, components: Vec<Value>, rows: Vec<Value>| {
            let list = json!({ "type": "dataStore_list" });
            let mut queries = Value::from_iter((0..1000).map(|n| (format!("q{n}"), list.clone())));
            queries["all"] = list;
            let actions = json!({ "add": { "type": "dataStore_set" } });
            let ui = json!({ "queries": queries, "actions": actions, "components": components });
            let source = script("").with("translations", json!({ "en": { "short": long } }));
            let plugin = app.add(source.with("ui", ui)).await;
            for (n, row) in rows.iter().enumerate() {
                plugin.set_data(&n.to_string(), &row.to_string()).await.unwrap();
            }
            let details = PageEvent::Tap { id: "card_list/row/0".into() };
            let view = async { plugin.open_page(&Default::default()).await?.send(details).await };
            within(30 << 20, what, view).unwrap();
            plugin.purge().await.unwrap();
        };
        let stats = |items: Vec<Value>| json!({ "type": "stats", "items": items });
        show("a translation", vec![stats(vec![json!({ "label": "short" }); 100]); 5], vec![]).await;

        let first = |n| json!({ "queryName": format!("q{n}"), "compute": "first" });
        let firsts = (0..10).map(|n| stats((n * 100..n * 100 + 100).map(first).collect()));
        show("first values", firsts.collect(), vec!["🍊".repeat(10_000).into()]).await;

        let chart = json!({ "type": "line_chart", "queryName": "all", "groupField": "value", "suffix": long });
        show("a unit", vec![chart], (0..200).map(Value::from).collect()).await;

        let names = Vec::from_iter((0..100).map(|n| format!("f{n}")));
        let fields = names.iter().map(|name| json!({ "name": name, "type": "markdown" }));
        let cards = json!({ "type": "card_list", "queryName": "all", "detailFields": Value::from_iter(fields) });
        let link = format!("[{}](https://a.test/{})", "*a* ".repeat(1500), "x".repeat(20_000));
        show("a link", vec![cards.clone()], vec![json!({ "f0": link })]).await;
        let row = names.iter().take(20).map(|name| (name, "a\n\n".repeat(5000)));
        show("paragraphs", vec![cards], vec![Value::from_iter(row)]).await;

        let fields = json!([{ "name": "a", "placeholder": long.repeat(2) }]);
        let mut components =
            vec![json!({ "type": "card_list", "queryName": "all", "onClickAction": "edit" }); 99];
        components.push(json!({ "type": "dialog_form", "submitAction": "add", "fields": fields }));
        show("a form", components, vec![json!({})]).await;
    });
}

struct Deaf;

#[async_trait::async_trait]
impl BusListener for Deaf {
    async fn hear(&self, _: BusEvent) -> HostResult<()> {
        std::future::pending().await
    }
}

#[test]
fn a_plugins_requests() {
    with_app(async |app| {
        app.bus().set_listener(Some(Arc::new(Deaf))).unwrap();
        let (large, record) = (nests_in_script(mib(8)), nests_in_script(sized(4_000, 60_000)));
        let controls = format!("'\\x01'.repeat({})", mib(20));
        let tasks = format!(
            "for (let n = 0; n < 40; n++) {{
               await ctx.bus.request('task:register', {{ taskId: 't' + n, type: 'a', meta: {record} }});
             }}"
        );
        let cases = [
            (
                "payload",
                format!("await ctx.bus.request('task:register', {{ meta: {large} }})"),
                "limit",
            ),
            ("tasks", tasks, "done"),
            (
                "events",
                format!(
                    "for (let n = 0; n < 60; n++) ctx.bus.emit({{ type: 'a', text: 'x'.repeat({}) }})",
                    mib(4)
                ),
                "done",
            ),
            ("url", format!("new URL('http://a/' + {controls} + 'a')"), "limit"),
            (
                "text",
                format!("new TextDecoder().decode(new Uint8Array({}).fill(255))", mib(30)),
                "limit",
            ),
        ];
        let capabilities = json!(["task.write", "task.read"]);
        let source =
            cases.iter().fold(hana("p").with("trust", "full-access"), |source, (name, code, _)| {
                source.tool(
                    name,
                    &format!("try {{ {code}; return 'done'; }} catch (e) {{ return e.message; }}"),
                )
            });
        let plugin = app.add(source.with("capabilities", capabilities)).await;
        plugin.grant("bus").await.unwrap();
        for (name, _, words) in cases {
            let said = bounded(name, async { plugin.text(name).await });
            assert!(said.contains(words), "{name}: {said}");
        }
        let list = bounded("the list of tasks", app.bus().request("task:list", "{}")).unwrap();
        assert_eq!(list.matches("taskId").count(), 40);
    });
}
