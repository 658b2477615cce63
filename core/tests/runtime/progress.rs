//! What a tool is told about its call.

use serde_json::json;

use crate::support::{App, Calls, assert_refused, hana, script};

#[tokio::test]
async fn a_call_that_no_model_made_reports_to_nobody() {
    let app = App::new().await;
    let source = script(
        "exports.work = () => { const call = carpel.currentCall();
                                call.reportProgress('half', 0.5); return [call.id]; };",
    );
    assert_eq!(app.add(source).await.get("work").await, json!([null]));
    let source = hana("p").tool(
        "work",
        "ctx.reportProgress('half', 0.5); return ctx.toolCallId;",
    );
    let made_up = app.add(source).await.text("work").await;
    assert!(made_up.starts_with("call_"), "{made_up}");
}

#[tokio::test]
async fn a_script_takes_its_call_before_it_awaits() {
    let app = App::new().await;
    let source = script("exports.late = async () => { await 0; carpel.currentCall(); };");
    let called = app.add(source).await.call("late", "{}").await;
    assert_refused(called, "plugin_error", "before its first await");
}
