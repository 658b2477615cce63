//! Text with `${…}` slots. It is filled in one pass, so a value is never read as a template, and
//! in JSON no value can change the structure around it.

use std::borrow::Cow;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::error::Result;
use crate::json;
use crate::limits::Limits;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placeholder<'a> {
    Field(&'a str),
    /// Its value is JSON.
    Form,
    Timestamp,
    Key,
    Query {
        name: &'a str,
        field: &'a str,
    },
}

impl<'a> Placeholder<'a> {
    fn named(name: &'a str) -> Option<Self> {
        match name.split_once('.') {
            Some(("field", name)) => Some(Self::Field(name)),
            Some(("query", path)) => {
                path.split_once('.').map(|(name, field)| Self::Query { name, field })
            }
            _ if name == "form" => Some(Self::Form),
            _ if name == "timestamp" => Some(Self::Timestamp),
            _ => (name == "key").then_some(Self::Key),
        }
    }
}

enum Piece<'a> {
    Text(&'a str),
    Slot(Placeholder<'a>),
}

pub(crate) struct Template<'a>(Vec<Piece<'a>>);

impl<'a> Template<'a> {
    /// What is not a known slot stays as it is written.
    pub(crate) fn new(text: &'a str) -> Self {
        let mut parts = text.split("${");
        let mut pieces = Vec::from_iter(parts.next().map(Piece::Text));
        for part in parts {
            let slot = part.split_once('}').and_then(|(name, rest)| {
                Some([Piece::Slot(Placeholder::named(name)?), Piece::Text(rest)])
            });
            pieces.extend(slot.unwrap_or([Piece::Text("${"), Piece::Text(part)]));
        }
        Self(pieces)
    }

    pub(crate) fn slots(&self) -> impl Iterator<Item = Placeholder<'a>> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Slot(slot) => Some(*slot),
            Piece::Text(_) => None,
        })
    }

    /// Whether it is JSON whatever its slots hold. One that is only a field is text.
    pub(crate) fn is_json(&self) -> bool {
        let mut sample = String::new();
        for (piece, is_quoted) in self.pieces() {
            sample += match piece {
                Piece::Text(text) => text,
                // No escape and no number goes on with these.
                Piece::Slot(_) if is_quoted => "_",
                Piece::Slot(Placeholder::Form) => "{}",
                Piece::Slot(_) => "null",
            };
        }
        sample.trim() != "null" && serde_json::from_str::<IgnoredAny>(&sample).is_ok()
    }

    pub(crate) fn text<'v>(
        &self,
        value: impl Fn(Placeholder<'_>) -> Cow<'v, str>,
        limits: &Limits,
    ) -> Result<String> {
        self.fill(limits, |slot, _| value(slot))
    }

    /// A template that is not JSON gives its text as a JSON string.
    pub(crate) fn json<'v>(
        &self,
        value: impl Fn(Placeholder<'_>) -> Cow<'v, str>,
        limits: &Limits,
    ) -> Result<String> {
        if !self.is_json() {
            return Ok(Value::from(self.text(value, limits)?).to_string());
        }
        self.fill(limits, |slot, is_quoted| {
            let value = value(slot);
            if !is_quoted && (slot == Placeholder::Form || is_scalar(&value)) {
                return value;
            }
            let mut string = Value::from(value).to_string();
            if is_quoted {
                string.pop();
                string.remove(0);
            }
            string.into()
        })
    }

    fn fill<'v>(
        &self,
        limits: &Limits,
        value: impl Fn(Placeholder<'_>, bool) -> Cow<'v, str>,
    ) -> Result<String> {
        let mut filled = String::new();
        for (piece, is_quoted) in self.pieces() {
            match piece {
                Piece::Text(text) => filled += text,
                Piece::Slot(slot) => filled += &value(*slot, is_quoted),
            }
            json::check_size(filled.len(), limits, "the filled template")?;
        }
        Ok(filled)
    }

    /// Each piece, and whether it ends inside a JSON string.
    fn pieces(&self) -> impl Iterator<Item = (&Piece<'a>, bool)> {
        self.0.iter().scan(false, |is_quoted, piece| {
            if let Piece::Text(text) = piece {
                let mut bytes = text.bytes();
                while let Some(byte) = bytes.next() {
                    match byte {
                        b'"' => *is_quoted = !*is_quoted,
                        b'\\' => _ = bytes.next(),
                        _ => {}
                    }
                }
            }
            Some((piece, *is_quoted))
        })
    }
}

fn is_scalar(text: &str) -> bool {
    matches!(text, "true" | "false") || text.parse::<serde_json::Number>().is_ok()
}
