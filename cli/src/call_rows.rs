//! A model's calls, as rows on standard error.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;

use carpel::{Carpel, ChatToolCall, MessagePart, ToolProgress, ToolResult};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::output::{on_one_line, one_line};
use crate::terminal::say;

const LONGEST_VALUE: usize = 40;
const LONGEST_DETAIL: usize = 200;
/// Longer JSON is shown as it is, since its tree and its indentation take many times its size.
const LONGEST_LAID_OUT: usize = 128 * 1024;
/// A tool can report each percent, which would fill the screen.
const PROGRESS_STEPS: f64 = 10.0;
/// A tool chooses the media type, and must not thereby choose an extension that a system runs.
const EXTENSIONS: [(&str, &str); 8] = [
    ("image/png", ".png"),
    ("image/jpeg", ".jpg"),
    ("image/gif", ".gif"),
    ("image/webp", ".webp"),
    ("audio/wav", ".wav"),
    ("audio/mpeg", ".mp3"),
    ("audio/ogg", ".ogg"),
    ("application/pdf", ".pdf"),
];

#[derive(Clone, clap::Args)]
pub(crate) struct RowOptions {
    /// Show each call's whole arguments and result, and the model's reasoning and tokens
    #[arg(long, short)]
    pub verbose: bool,
    /// Save the pictures and files in results here, and not in the temporary folder
    #[arg(long, value_name = "DIR")]
    media_dir: Option<PathBuf>,
}

pub(crate) struct CallRows {
    carpel: Carpel,
    options: RowOptions,
    /// By call id.
    running: HashMap<String, Running>,
}

struct Running {
    name: String,
    /// The message and the step that were last shown.
    progress: (String, Option<u32>),
}

impl CallRows {
    pub(crate) fn new(carpel: &Carpel, options: &RowOptions) -> Self {
        Self { carpel: carpel.clone(), options: options.clone(), running: HashMap::new() }
    }

    pub(crate) fn start(&mut self, call: &ChatToolCall) {
        let name = shortened(&call.name, LONGEST_DETAIL);
        if self.options.verbose {
            say_opened(format!("→ {name}"), &call.arguments_json);
        } else {
            say(format_args!("→ {name}({})", brief(&call.arguments_json)));
        }
        let progress = Default::default();
        self.running.insert(call.id.clone(), Running { name, progress });
    }

    pub(crate) fn advance(&mut self, report: &ToolProgress) {
        let Some(call) = self.running.get_mut(&report.call_id) else {
            return;
        };
        let step = report.fraction.map(|it| (it * PROGRESS_STEPS) as u32);
        let progress = (report.message.clone(), step);
        if call.progress != progress {
            call.progress = progress;
            say(format_args!("… {}: {}", call.name, how_far(report)));
        }
    }

    pub(crate) async fn end(&mut self, result: &ToolResult) {
        self.running.remove(&result.call_id);
        let name = shortened(&result.tool_name, LONGEST_DETAIL);
        let row = match complaint(result) {
            Some(why) => format!("✗ {name} failed: {why}"),
            None => format!("✓ {name} done"),
        };
        say_opened(row, if self.options.verbose { &result.content } else { "" });
        for line in self.shown_with(result).await {
            say(format_args!("  {}", one_line(&line)));
        }
    }

    /// A terminal can only name a result's card, pictures and files.
    async fn shown_with(&self, result: &ToolResult) -> Vec<String> {
        let mut lines = Vec::from_iter(result.card.iter().map(|card| {
            let texts = [&card.title, &card.description].into_iter().flatten();
            let texts = Vec::from_iter(texts.map(String::as_str));
            format!("card: {}", texts.join(": "))
        }));
        for file in &result.files {
            let plugin = self.carpel.plugin(&file.plugin_id);
            let place = plugin.locate_file(&file.path).await;
            let place = place.unwrap_or_else(|_| PathBuf::from(&file.path));
            lines.push(format!("file: {} ({})", file.label, place.display()));
        }
        lines.extend(result.parts.iter().filter_map(|part| self.hand_over(part)));
        lines
    }

    fn hand_over(&self, part: &MessagePart) -> Option<String> {
        let (kind, media_type, data) = match part {
            MessagePart::Image { media_type, data } => ("image", media_type, data),
            MessagePart::Audio { media_type, data } => ("audio", media_type, data),
            MessagePart::Resource { uri, data, .. } if data.is_empty() => {
                return Some(format!("link: {uri}"));
            }
            MessagePart::Resource { media_type, data, .. } => ("file", media_type, data),
            _ => return None,
        };
        Some(match self.save(media_type, data) {
            Ok(path) => format!("{kind}: {}", path.display()),
            Err(cause) => format!("{kind}: not saved: {cause}"),
        })
    }

    fn save(&self, media_type: &str, data: &[u8]) -> std::io::Result<PathBuf> {
        let folder = self.options.media_dir.clone();
        let folder = folder.unwrap_or_else(std::env::temp_dir);
        std::fs::create_dir_all(&folder)?;
        let known = EXTENSIONS.iter().find(|(kind, _)| *kind == media_type);
        let mut file = tempfile::Builder::new()
            .prefix("carpel-")
            .suffix(known.map_or(".bin", |(_, extension)| extension))
            .tempfile_in(folder)?;
        file.write_all(data)?;
        Ok(file.keep()?.1)
    }
}

pub(crate) fn how_far(report: &ToolProgress) -> String {
    let percent = report.fraction.map(|it| format!("{:.0}%", it * 100.0));
    let text = format!("{} {}", percent.unwrap_or_default(), report.message);
    shortened(&text, LONGEST_DETAIL)
}

/// Why a call failed, also when a script says so only by `{"success":false}`.
fn complaint(result: &ToolResult) -> Option<String> {
    #[derive(Default, Deserialize)]
    struct Ending<'a> {
        #[serde(borrow)]
        success: Option<&'a RawValue>,
        error: Option<&'a RawValue>,
    }
    let object = Some(result.content.trim_start()).filter(|json| json.starts_with('{'));
    let ending: Ending<'_> = serde_json::from_str(object.unwrap_or_default()).unwrap_or_default();
    let why = ending.error.and_then(|error| serde_json::from_str::<String>(error.get()).ok());
    let why = shortened(why.as_deref().unwrap_or(&result.content), LONGEST_DETAIL);
    match &result.error_code {
        Some(code) => Some(format!("{why} [{code}]")),
        None => ending.success.is_some_and(|it| it.get() == "false").then_some(why),
    }
}

/// Such as `city: Oslo, days: 3`.
fn brief(arguments_json: &str) -> String {
    let Some(Value::Object(arguments)) = tree(arguments_json) else {
        return shortened(arguments_json, LONGEST_VALUE);
    };
    let each = arguments.iter().map(|(name, value)| {
        let text = value.as_str().map_or_else(|| value.to_string(), Into::into);
        format!("{name}: {}", shortened(&text, LONGEST_VALUE))
    });
    shortened(&Vec::from_iter(each).join(", "), LONGEST_DETAIL)
}

fn tree(json: &str) -> Option<Value> {
    serde_json::from_str(Some(json).filter(|json| json.len() <= LONGEST_LAID_OUT)?).ok()
}

/// Says a row, and then the whole text on lines of its own, each behind a bar so that none can pass
/// for a row.
fn say_opened(mut lines: String, text: &str) {
    let laid_out = tree(text).map(|value| format!("{value:#}"));
    for line in laid_out.as_deref().unwrap_or(text).lines() {
        if lines.len() > LONGEST_LAID_OUT {
            say(std::mem::take(&mut lines));
        }
        lines.extend([if lines.is_empty() { "  │ " } else { "\n  │ " }, line]);
    }
    say(lines);
}

fn shortened(text: &str, most_chars: usize) -> String {
    let mut letters = on_one_line(text);
    let mut line = String::from_iter(letters.by_ref().take(most_chars));
    line.extend(letters.next().map(|_| '…'));
    line
}
