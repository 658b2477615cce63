//! Words a JSON syntax error as the slip that caused it.

use serde_json::error::Category;
use unicode_normalization::UnicodeNormalization;

const CURLY_QUOTES: [char; 6] = ['“', '”', '‘', '’', '「', '」'];
const JSON_SPACE: [char; 4] = [' ', '\t', '\r', '\n'];

/// The byte offset of the slip, and what it is.
pub(super) fn explain(text: &str, failure: &serde_json::Error) -> (usize, String) {
    let message = failure.to_string();
    let message = message.rsplit_once(" at line ").map_or(&*message, |(start, _)| start);
    // The parser counts bytes, and points at the last one that it looked at.
    let lines = text.split_inclusive('\n').take(failure.line().saturating_sub(1));
    let end = lines.map(str::len).sum::<usize>() + failure.column();
    let offset = text.floor_char_boundary(end.saturating_sub(1));
    let (before, rest) = text.split_at(offset);
    match failure.classify() {
        Category::Eof if text.trim().is_empty() => (0, "the file is empty".to_owned()),
        Category::Eof => (
            text.trim_end().len(),
            "the file ends too soon; a closing brace, bracket or quote is missing".to_owned(),
        ),
        Category::Syntax => {
            slip(before, rest, message).unwrap_or_else(|| (offset, message.to_owned()))
        }
        Category::Data | Category::Io => (offset, message.to_owned()),
    }
}

fn slip(before: &str, rest: &str, message: &str) -> Option<(usize, String)> {
    let found = rest.chars().next()?;
    let here = |cause: &str| Some((before.len(), cause.to_owned()));
    let previous = before.trim_end_matches(JSON_SPACE);
    if message.starts_with("control character") {
        return curly_closing_quote(before).or_else(|| {
            here("a line break or tab inside a string; close the string, or write \\n or \\t")
        });
    }
    if message.contains("escape") {
        return here("invalid escape in a string; write a backslash as \\\\");
    }
    if let Some(cause) = foreign_character(found) {
        return here(&cause);
    }
    let wants_comma = message.starts_with("expected `,`");
    match found {
        '/' | '#' => here("JSON allows no comments; remove this one"),
        '`' => here("a backtick, as of a Markdown code fence; remove it"),
        '\'' => here("single quotes; JSON needs double quotes (\")"),
        '}' | ']' if previous.ends_with(',') => {
            Some((previous.len() - 1, format!("trailing comma before {found}; remove it")))
        }
        '}' | ']' => None,
        _ if wants_comma && found != '"' && before.ends_with('"') => {
            curly_closing_quote(before.strip_suffix('"')?).or_else(|| {
                here("text after a closing quote; write a quote inside a string as \\\"")
            })
        }
        _ if wants_comma => Some((previous.len(), "missing comma after this value".to_owned())),
        _ if message.starts_with("expected `:`") => {
            before.strip_suffix('"').and_then(curly_closing_quote)
        }
        _ if message.starts_with("key must be") => here("a key needs double quotes (\")"),
        _ => None,
    }
}

fn foreign_character(found: char) -> Option<String> {
    let code = u32::from(found);
    let plain = match found {
        _ if CURLY_QUOTES.contains(&found) => return Some(curly_quote(found)),
        '\u{3000}' => return Some("full-width space; use a plain space".to_owned()),
        '\u{a0}' | '\u{2000}'..='\u{200f}' | '\u{feff}' => {
            return Some(format!("invisible character U+{code:04X}; remove it"));
        }
        '、' | '。' => ',',
        '【' => '[',
        '】' => ']',
        '！'..='～' => found.nfkc().next()?,
        _ => return None,
    };
    Some(format!("full-width punctuation {found} (U+{code:04X}); type {plain} instead"))
}

/// A string that a curly quote was meant to close runs on, and fails further along.
fn curly_closing_quote(before: &str) -> Option<(usize, String)> {
    let (_, string) = before.rsplit_once('"')?;
    let content = string.trim_end_matches([' ', ',', '，', ':', '：', '}', ']']);
    let last = content.chars().next_back().filter(|last| CURLY_QUOTES.contains(last))?;
    let offset = before.len() - string.len() + content.len() - last.len_utf8();
    Some((offset, curly_quote(last)))
}

fn curly_quote(found: char) -> String {
    format!("curly quote {found} (full-width punctuation); type a straight \" instead")
}
