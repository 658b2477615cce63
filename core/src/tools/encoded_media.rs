//! Takes Base64 out of a result's text. A model cannot read it, and one picture fills its context.

use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, Engine, GeneralPurpose, GeneralPurposeConfig};

use crate::parts::{self, MessagePart};

/// The smallest picture has more.
const SHORTEST_PICTURE: usize = 32;
/// Anything shorter may be a key or a cursor, which the model has to pass on.
const SHORTEST_UNKNOWN: usize = 1024;
/// PEM breaks its lines after 64 characters, MIME after 76, and Ruby after 60.
const WRAPPED_LINE: std::ops::RangeInclusive<usize> = 60..=76;
const LONGEST_URL_HEAD: usize = 128;

const FORGIVING: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Decodes a field that is meant to be Base64, or a `data:` URL of it.
pub(crate) fn decode(text: &str, media_type: &str) -> Option<MessagePart> {
    let (head, encoded) = text.split_once(";base64,").unwrap_or(("", text));
    let media_type = head.strip_prefix("data:").unwrap_or(media_type);
    let data = digits_decoded(encoded.bytes().filter(|b| !b.is_ascii_whitespace()))?;
    Some(part(media_type, data))
}

/// Puts a placeholder where each encoded file was, and gives the files. JSON stays JSON.
pub(super) fn extract(text: &mut String) -> Vec<MessagePart> {
    let (mut files, mut kept) = (Vec::new(), String::new());
    let (bytes, mut at, mut copied) = (text.as_bytes(), 0, 0);
    while let Some(byte) = bytes.get(at) {
        let run = Run::at(bytes, at);
        if run.end == at {
            // The letter of an escape such as \n starts no run.
            at += if *byte == b'\\' { 2 } else { 1 };
            continue;
        }
        let before = text.get(copied..at).unwrap_or_default();
        let (before, media_type) = without_url_head(before);
        if let Some(file) = run.file(bytes, media_type) {
            kept.extend([before, &file.placeholder().unwrap_or_default()]);
            files.push(file);
            copied = run.end;
        }
        at = run.end;
    }
    if !files.is_empty() {
        *text = kept + text.get(copied..).unwrap_or_default();
    }
    files
}

/// Splits `data:image/png;base64,` off the end of a text, and gives its media type.
fn without_url_head(text: &str) -> (&str, Option<&str>) {
    let split = || {
        let rest = text.strip_suffix(";base64,")?;
        let near = rest.floor_char_boundary(rest.len().saturating_sub(LONGEST_URL_HEAD));
        let (_, head) = rest.get(near..)?.rsplit_once("data:")?;
        let before = rest.strip_suffix(head)?.strip_suffix("data:")?;
        (!head.contains(['"', ' '])).then_some((before, head.split(';').next()))
    };
    split().unwrap_or((text, None))
}

/// A stretch of Base64's digits, with any line breaks and padding.
struct Run {
    start: usize,
    end: usize,
}

impl Run {
    fn at(bytes: &[u8], start: usize) -> Self {
        let (mut end, mut line) = (start, 0_usize);
        loop {
            let rest = &bytes[end..];
            let breaks: [&[u8]; 4] = [b"\n", b"\r\n", br"\n", br"\r\n"];
            let goes_on = |it: &&[u8]| rest.strip_prefix(*it).is_some_and(starts_with_digit);
            let is_full = WRAPPED_LINE.contains(&line) && line.is_multiple_of(4);
            if starts_with_digit(rest) {
                (end, line) = (end + if rest[0] == b'\\' { 2 } else { 1 }, line + 1);
            } else if is_full && let Some(line_break) = breaks.into_iter().find(goes_on) {
                (end, line) = (end + line_break.len(), 0);
            } else {
                let padding = rest.iter().take(2).take_while(|byte| **byte == b'=');
                let end = end + if end > start { padding.count() } else { 0 };
                return Self { start, end };
            }
        }
    }

    /// `None` for a run that may be meant for the model, such as a word, a hash or a key.
    fn file(&self, bytes: &[u8], media_type: Option<&str>) -> Option<MessagePart> {
        let run = &bytes[self.start..self.end];
        if media_type.is_none() && run.len() < SHORTEST_PICTURE {
            return None;
        }
        let digits = || {
            let escapes = std::iter::once(&b' ').chain(run);
            let unescaped = escapes.zip(run).filter(|pair| match pair {
                (b'\\', byte) => **byte == b'/',
                (_, byte) => !b"\\\r\n".contains(byte),
            });
            unescaped.map(|(_, byte)| *byte)
        };
        let is_picture = || Some(parts::image_type(&digits_decoded(digits().take(16))?).is_some());
        let kinds = [
            u8::is_ascii_uppercase,
            u8::is_ascii_lowercase,
            u8::is_ascii_digit,
        ];
        // Hexadecimal, a list of hashes say, is text that a model can read.
        let is_data = || {
            kinds.iter().all(|is_one| run.iter().any(is_one))
                && digits().any(|digit| !digit.is_ascii_hexdigit())
        };
        let is_file = media_type.is_some()
            || is_picture() == Some(true)
            || run.len() >= SHORTEST_UNKNOWN && is_data();
        let data = is_file.then(|| digits_decoded(digits()))??;
        Some(part(
            &media_type.unwrap_or_default().replace('\\', ""),
            data,
        ))
    }
}

/// Some encoders of JSON write a slash as `\/`.
fn starts_with_digit(bytes: &[u8]) -> bool {
    let is_digit = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/-_".contains(byte);
    bytes.first().is_some_and(is_digit) || bytes.starts_with(br"\/")
}

/// Takes both alphabets, and data that was cut short.
fn digits_decoded(digits: impl Iterator<Item = u8>) -> Option<Vec<u8>> {
    let standard = digits
        .filter(|digit| *digit != b'=')
        .map(|digit| match digit {
            b'-' => b'+',
            b'_' => b'/',
            digit => digit,
        });
    let mut digits = Vec::from_iter(standard);
    digits.truncate(digits.len() - usize::from(digits.len() % 4 == 1));
    FORGIVING.decode(digits).ok().filter(|it| !it.is_empty())
}

/// A picture's bytes say more of its type than its label does.
fn part(media_type: &str, data: Vec<u8>) -> MessagePart {
    MessagePart::media(parts::image_type(&data).unwrap_or(media_type), data)
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
    use serde_json::json;

    use super::*;

    fn noise(head: &[u8], length: usize) -> Vec<u8> {
        let mut random = fastrand::Rng::with_seed(7);
        let noise = (0..length).map(|_| random.u8(..));
        head.iter().copied().chain(noise).collect()
    }

    #[test]
    fn a_picture_is_taken_out_in_every_spelling() {
        let picture = noise(b"\x89PNG", 400);
        let plain = BASE64_STANDARD.encode(&picture);
        let lines = plain
            .as_bytes()
            .chunks(76)
            .map(|it| str::from_utf8(it).unwrap());
        let lines = Vec::from_iter(lines);
        for spelling in [
            plain.clone(),
            format!("data:image/jpeg;base64,{plain}"),
            lines.join("\n"),
            lines.join("\r\n"),
            BASE64_URL_SAFE_NO_PAD.encode(&picture),
        ] {
            let json = json!({ "a": format!("图\n{spelling}"), "b": 1 }).to_string();
            for mut text in [json.replace('/', r"\/"), json] {
                let expected = MessagePart::media("image/png", picture.clone());
                assert_eq!(extract(&mut text), [expected]);
                assert_eq!(text, r#"{"a":"图\n[image]","b":1}"#);
            }
        }
    }

    #[test]
    fn other_data_becomes_a_file_if_it_is_long_or_labelled() {
        let long = BASE64_STANDARD.encode(noise(b"", 900));
        let mut text = format!("{long} and data:audio/wav;base64,AAAA.");
        assert_eq!(extract(&mut text).len(), 2);
        assert_eq!(text, "[a file of 900 bytes] and [audio].");
    }

    #[test]
    fn what_a_model_can_use_stays() {
        let token = BASE64_STANDARD.encode(noise(b"", 500));
        let hashes = format!("{}\n", "aB3f".repeat(16)).repeat(40);
        for text in [token, hashes, "x".repeat(9000), "橘\\".into(), "a=b".into()] {
            let mut after = text.clone();
            assert_eq!((extract(&mut after), after), (Vec::new(), text));
        }
    }
}
