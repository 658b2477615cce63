//! Text with `${…}` placeholders, filled in one pass: a value is never read as a template, and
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
    /// The whole form, as JSON.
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
    Placeholder(Placeholder<'a>),
}

pub(crate) struct Template<'a>(Vec<Piece<'a>>);

impl<'a> Template<'a> {
    /// What is not a known placeholder stays as it is written.
    pub(crate) fn new(text: &'a str) -> Self {
        let mut parts = text.split("${");
        let mut pieces = Vec::from_iter(parts.next().map(Piece::Text));
        for part in parts {
            let placeholder = part.split_once('}').and_then(|(name, rest)| {
                Some([Piece::Placeholder(Placeholder::named(name)?), Piece::Text(rest)])
            });
            pieces.extend(placeholder.unwrap_or([Piece::Text("${"), Piece::Text(part)]));
        }
        Self(pieces)
    }

    pub(crate) fn placeholders(&self) -> impl Iterator<Item = Placeholder<'a>> {
        self.0.iter().filter_map(|piece| match piece {
            Piece::Placeholder(placeholder) => Some(*placeholder),
            Piece::Text(_) => None,
        })
    }

    /// Whether the template is JSON whatever its placeholders hold. A lone field is text.
    pub(crate) fn is_json(&self) -> bool {
        let mut sample = String::new();
        for (piece, is_quoted) in self.pieces() {
            sample += match piece {
                Piece::Text(text) => text,
                // These samples continue no escape and no number.
                Piece::Placeholder(_) if is_quoted => "_",
                Piece::Placeholder(Placeholder::Form) => "{}",
                Piece::Placeholder(_) => "null",
            };
        }
        sample.trim() != "null" && serde_json::from_str::<IgnoredAny>(&sample).is_ok()
    }

    pub(crate) fn text<'v>(
        &self,
        value: impl Fn(Placeholder<'_>) -> Cow<'v, str>,
        limits: &Limits,
    ) -> Result<String> {
        self.fill(limits, |placeholder, _| value(placeholder))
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
        self.fill(limits, |placeholder, is_quoted| {
            let value = value(placeholder);
            if !is_quoted && (placeholder == Placeholder::Form || is_scalar(&value)) {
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
                Piece::Placeholder(placeholder) => filled += &value(*placeholder, is_quoted),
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
