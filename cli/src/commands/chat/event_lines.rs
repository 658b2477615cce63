//! A turn for a program: a line of JSON for each event.

use carpel::TurnEvent;
use serde_json::{Value, json};

use crate::failure::Failure;
use crate::output;

pub(super) fn print(event: &TurnEvent) -> std::io::Result<()> {
    let (kind, fields) = match event {
        TurnEvent::Text(text) => ("text", json!({ "text": text })),
        TurnEvent::TextWithdrawn => ("textWithdrawn", json!({})),
        TurnEvent::Reasoning(text) => ("reasoning", json!({ "text": text })),
        TurnEvent::CallStarted(call) => ("callStarted", json!(call)),
        TurnEvent::CallProgress(report) => ("callProgress", json!(report)),
        TurnEvent::CallEnded(result) => ("callEnded", json!(result)),
        TurnEvent::Usage(usage) => ("usage", json!(usage)),
        TurnEvent::Trimmed(trim) => ("trimmed", json!(trim)),
        TurnEvent::Retrying { failure, wait } => {
            let mut fields = Failure::from(failure.clone()).to_json();
            fields["waitMs"] = json!(wait.as_millis());
            ("retrying", fields)
        }
        TurnEvent::Command(card) => ("command", json!(card)),
        TurnEvent::Finished { answer, reason } => {
            ("finished", json!({ "answer": answer, "stopReason": reason }))
        }
        _ => return Ok(()),
    };
    print_line(kind, fields)
}

pub(super) fn print_failure(failure: &Failure) -> std::io::Result<()> {
    print_line("failed", failure.to_json())
}

fn print_line(kind: &str, mut fields: Value) -> std::io::Result<()> {
    if let Value::Object(fields) = &mut fields {
        fields.shift_insert(0, "type".to_owned(), kind.into());
    }
    output::print_json(&fields.to_string())
}
