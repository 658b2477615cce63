//! A package's text: decoding it, and quoting it in messages.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use serde_json::Value;

use super::MANIFEST_FILE;
use crate::error::{Code, Error, Result, error};
use crate::limits::size;

const QUOTED_CHARACTERS: usize = 120;

/// Decodes a manifest or script: UTF-8, or whatever its byte order mark says.
pub(crate) fn decode_text<'a>(bytes: &'a [u8], file: &str) -> Result<Cow<'a, str>> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    if let Some(text) = encoding.decode_without_bom_handling_and_without_replacement(&bytes[mark..])
    {
        return Ok(text);
    }
    let code = match file {
        MANIFEST_FILE => Code::InvalidManifest,
        _ => Code::InvalidPackage,
    };
    let (file, encoding) = (quote(file), encoding.name());
    let reason = format!("{file} is not valid {encoding} text; save the file as UTF-8");
    Err(Error::new(code, reason))
}

/// As [`decode_text`], with no copy of UTF-8.
pub(super) fn into_text(bytes: Vec<u8>, file: &str) -> Result<String> {
    match String::from_utf8(bytes) {
        Ok(mut text) => {
            if text.starts_with('\u{feff}') {
                text.remove(0);
            }
            Ok(text)
        }
        Err(other) => decode_text(other.as_bytes(), file).map(Cow::into_owned),
    }
}

/// Refuses a file before it is read whole.
pub(super) fn check_file_size(file: &str, bytes: u64, limit: u64) -> Result<()> {
    if bytes > limit {
        let (file, limit) = (quote(file), size(limit));
        return Err(error!(LimitExceeded, "{file} is larger than the limit of {limit}"));
    }
    Ok(())
}

/// Text, or a map of it by language.
pub(super) fn localised(value: &Value) -> String {
    let first = || value.as_object()?.values().find_map(Value::as_str);
    let text = value.as_str().or(value["en"].as_str()).or_else(first);
    text.unwrap_or_default().trim().to_owned()
}

/// An author's text as a message shows it: quoted, short and on one line.
pub(crate) fn quote(text: &str) -> String {
    let mut characters = text.chars();
    let mut shown: String = characters.by_ref().take(QUOTED_CHARACTERS).collect();
    if characters.next().is_some() {
        shown.push('…');
    }
    format!("{shown:?}")
}

/// The candidate that `written` is most likely a slip for.
pub(super) fn closest<'a>(
    written: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let plain = |word: &str| word.to_lowercase().replace(['_', '-', ' '], "");
    let written = plain(written);
    let distance = |candidate: &'a str| {
        let meant = plain(candidate);
        let allowed = (meant.len() / 4).clamp(1, 3);
        if meant.len().abs_diff(written.len()) > allowed {
            return None;
        }
        let distance = strsim::osa_distance(&written, &meant);
        (distance <= allowed).then_some((distance, candidate))
    };
    let (_, best) = candidates.into_iter().filter_map(distance).min()?;
    Some(best)
}

/// The end of a message about an unknown word; empty when nothing is close.
pub(crate) fn did_you_mean<'a>(
    written: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> String {
    closest(written, candidates)
        .map(|meant| format!("; did you mean {}?", quote(meant)))
        .unwrap_or_default()
}
