//! What a command prints on standard output.

use std::io::{ErrorKind, Write};

use serde::Serialize;
use serde_json::json;

use crate::failure::Result;
use crate::terminal::{self, harmless};

/// A result, for programs and for people.
#[derive(Default)]
pub(crate) struct Output {
    json: String,
    /// `None` if people get the JSON too.
    text: Option<String>,
    /// It is printed all the same, but the exit code is 1.
    is_failure: bool,
}

impl Output {
    pub(crate) fn new(value: &impl Serialize, text: impl Into<String>) -> Result<Self> {
        Ok(Self { json: serde_json::to_string(value)?, text: Some(text.into()), is_failure: false })
    }

    /// A line for each item.
    pub(crate) fn list<T: Serialize>(items: &[T], line: impl Fn(&T) -> String) -> Result<Self> {
        Self::new(&items, Vec::from_iter(items.iter().map(line)).join("\n"))
    }

    pub(crate) fn done(text: impl Into<String>) -> Result<Self> {
        Self::new(&json!({ "success": true }), text)
    }

    pub(crate) fn json(json: String) -> Result<Self> {
        Ok(Self { json, ..Self::default() })
    }

    pub(crate) fn failing_if(self, is_failure: bool) -> Self {
        Self { is_failure, ..self }
    }
}

/// Prints how the command ended, and gives the exit code.
pub(crate) fn finish(result: Result<Output>, prints_json: bool) -> i32 {
    let printed = match &result {
        Ok(Output { text: Some(text), .. }) if !prints_json => print(&harmless(text)),
        Ok(output) => print_json(&output.json),
        Err(failure) if prints_json => print_json(&failure.to_json().to_string()),
        Err(failure) => {
            terminal::say(format_args!("carpel: {} [{}]", failure.reason, failure.code));
            Ok(())
        }
    };
    if let Err(cause) = &printed {
        terminal::say(format_args!("carpel: cannot write the result: {cause}"));
    }
    i32::from(result.map_or(true, |output| output.is_failure) || printed.is_err())
}

pub(crate) fn print(text: &str) -> std::io::Result<()> {
    if text.is_empty() {
        return Ok(());
    }
    write(format_args!("{text}\n"))
}

/// JSON lets a string hold the control characters from U+007F on, some of which steer a terminal.
pub(crate) fn print_json(json: &str) -> std::io::Result<()> {
    let steers = |letter: char| matches!(letter, '\u{7f}'..='\u{9f}');
    let escaped = std::fmt::from_fn(|out| {
        json.split_inclusive(steers).try_for_each(|piece| {
            let mut letters = piece.chars();
            match letters.next_back().filter(|last| steers(*last)) {
                Some(last) => write!(out, "{}\\u{:04x}", letters.as_str(), u32::from(last)),
                None => out.write_str(piece),
            }
        })
    });
    if json.is_empty() { Ok(()) } else { write(format_args!("{escaped}\n")) }
}

/// Prints more of a model's words at once.
pub(crate) fn print_piece(text: &str) -> std::io::Result<()> {
    // A piece may end between the two characters of a line break.
    let text = harmless(&text.replace('\r', ""));
    terminal::note_printed(&text);
    write(format_args!("{text}"))
}

fn write(text: std::fmt::Arguments<'_>) -> std::io::Result<()> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_fmt(text).and_then(|()| stdout.flush()) {
        // The reader has all that it wants, as `head` does.
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

/// A time in the system's zone.
pub(crate) fn time(milliseconds: i64) -> String {
    time_in(milliseconds, &jiff::tz::TimeZone::system())
}

/// RFC 3339.
pub(crate) fn time_in(milliseconds: i64, zone: &jiff::tz::TimeZone) -> String {
    let time = jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default();
    format!("{:.0}", time.display_with_offset(zone.to_offset(time)))
}

/// Keeps a plugin's text from passing for further lines of a listing.
pub(crate) fn one_line(text: &str) -> String {
    on_one_line(text).collect()
}

pub(crate) fn on_one_line(text: &str) -> impl Iterator<Item = char> {
    text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1)
}
