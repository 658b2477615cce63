//! A tool's call id and progress, from the dispatcher down.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Carpel, InstallOptions, Options};
use crate::sandbox::ToolCall;
use crate::services::RunningCall;

type Reports = Vec<(String, Option<f64>)>;

/// The first call waits for the second, so each has code that runs in a turn of the other.
const MEETING: &str = "
    reportProgress(`${name} begins`, 0);
    if (globalThis.wake) wake(); else await new Promise((resolve) => (globalThis.wake = resolve));
    reportProgress(`${name} has met`, 0.5);
    await new Promise((resolve) => setTimeout(resolve, 1));
    reportProgress(`${name} ends`);
    return id;";

async fn with_plugin(manifest: Value, file: &str, code: &str) -> (Carpel, TempDir) {
    let folder = TempDir::new().unwrap();
    let source = folder.path().join("source");
    std::fs::create_dir_all(source.join("tools")).unwrap();
    std::fs::write(source.join("manifest.json"), manifest.to_string()).unwrap();
    std::fs::write(source.join(file), code).unwrap();
    let store = folder.path().join("store");
    let carpel = Carpel::open(store, Options::default()).await.unwrap();
    let offer = carpel.inspect(source).await.unwrap();
    let options = InstallOptions::default();
    carpel.install(&offer, options).await.unwrap();
    (carpel, folder)
}

async fn with_script(body: &str) -> (Carpel, TempDir) {
    let manifest = json!({
        "id": "worker", "name": "Worker", "description": "", "version": "1.0.0",
        "author": "Tests", "icon": "🧪", "entry": "main.js",
        "tools": [{ "name": "work", "description": "Works" }],
        "config": [{ "name": "token", "label": "Token", "type": "password" }],
    });
    let code = format!(
        "exports.work = async ({{ name }}) => {{
           const {{ id, reportProgress }} = carpel.currentCall(); {body} }};"
    );
    with_plugin(manifest, "main.js", &code).await
}

/// Gives the result, and the list that the call's reports go to.
async fn work(carpel: &Carpel, name: &str) -> (String, Arc<Mutex<Reports>>) {
    let reports = Arc::<Mutex<Reports>>::default();
    let heard = Arc::clone(&reports);
    let call = ToolCall {
        plugin: "worker",
        tool: "work",
        arguments: &json!({ "name": name }).to_string(),
        timeout: None,
        conversation: None,
        running: Some(RunningCall {
            id: format!("call_{name}"),
            report: Arc::new(move |message, fraction| heard.lock().push((message, fraction))),
        }),
    };
    (carpel.0.dispatcher.call_tool(call).await.unwrap(), reports)
}

async fn assert_each_call_hears_its_own(carpel: &Carpel) {
    let (first, second) = tokio::join!(work(carpel, "a"), work(carpel, "b"));
    for (name, (result, reports)) in [("a", first), ("b", second)] {
        assert!(result.contains(&format!("\"call_{name}\"")), "{result}");
        let expected = [
            (format!("{name} begins"), Some(0.0)),
            (format!("{name} has met"), Some(0.5)),
            (format!("{name} ends"), None),
        ];
        assert_eq!(*reports.lock(), expected);
    }
}

#[tokio::test]
async fn a_scripts_interleaved_calls_keep_their_ids_and_reports() {
    let (carpel, _folder) = with_script(MEETING).await;
    assert_each_call_hears_its_own(&carpel).await;
}

#[cfg(feature = "hana")]
#[tokio::test]
async fn a_hana_tools_interleaved_calls_keep_their_ids_and_reports() {
    let code = format!(
        "export const name = 'work', description = 'Works';
         export async function execute({{ name }}, {{ toolCallId: id, reportProgress }}) {{ {MEETING} }}"
    );
    let manifest = json!({ "id": "worker", "manifestVersion": 1 });
    let (carpel, _folder) = with_plugin(manifest, "tools/work.js", &code).await;
    assert_each_call_hears_its_own(&carpel).await;
}

#[tokio::test]
async fn a_report_is_masked_and_bounded_and_ends_with_its_call() {
    let (carpel, _folder) = with_script(
        "globalThis.earlier?.('too late');
         globalThis.earlier = reportProgress;
         reportProgress('字'.repeat(196) + config.token, 7);
         reportProgress('😀'.slice(0, 1), -1);
         reportProgress(undefined, NaN);
         reportProgress(3, 'half');",
    )
    .await;
    let settings = serde_json::Map::from_iter([("token".into(), "open sesame".into())]);
    let plugin = carpel.plugin("worker");
    plugin.save_settings(settings).await.unwrap();
    let expected = [
        ("字".repeat(196) + "****", Some(1.0)),
        ("\u{fffd}".into(), Some(0.0)),
        (String::new(), None),
        ("3".into(), None),
    ];
    for (_, reports) in [work(&carpel, "a").await, work(&carpel, "b").await] {
        assert_eq!(*reports.lock(), expected);
    }
}
