//! JSON written by hand, with errors and warnings that point into it.

mod node;
mod strict;
mod syntax;

use std::collections::HashMap;

use serde_json::Value;
use serde_json::value::RawValue;

use crate::error::{Error, Location, Result, error};
pub(super) use node::{Node, Object};

pub(super) struct Document {
    file: &'static str,
    text: String,
    value: Value,
}

#[derive(Clone, Copy)]
enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl Document {
    /// About how much memory [`parse`](Self::parse) would take.
    pub(super) fn weight(text: &str) -> u64 {
        crate::json::weight_until(text, strict::MOST_LEVELS)
    }

    pub(super) fn parse(file: &'static str, text: String) -> Result<Self> {
        let mut document = Self { file, text, value: Value::Null };
        document.value = strict::parse(&document.text).map_err(|failure| {
            let (offset, cause) = syntax::explain(&document.text, &failure);
            document.error_at(offset, &cause)
        })?;
        Ok(document)
    }

    pub(super) fn root(&self) -> Node<'_> {
        Node::root(self)
    }

    /// The text of the value at a path. Only messages need it, so the tree keeps no positions.
    fn written(&self, path: &[Step]) -> Option<&str> {
        path.iter().try_fold(self.text.trim(), |text, step| {
            let child: &RawValue = match *step {
                Step::Key(key) => {
                    serde_json::from_str::<HashMap<String, _>>(text).ok()?.remove(key)?
                }
                Step::Index(index) => {
                    serde_json::from_str::<Vec<&RawValue>>(text).ok()?.get(index)?
                }
            };
            Some(child.get())
        })
    }

    fn error_in(&self, path: &[Step], cause: &str) -> Error {
        let offset = |part: &str| part.as_ptr().addr() - self.text.as_ptr().addr();
        self.error_at(self.written(path).map_or(0, offset), cause)
    }

    fn error_at(&self, offset: usize, cause: &str) -> Error {
        let before = self.text.get(..offset).unwrap_or_default();
        let from_one = |count: usize| u32::try_from(count + 1).unwrap_or(u32::MAX);
        let line = from_one(before.matches('\n').count());
        let column = from_one(before.chars().rev().take_while(|&c| c != '\n').count());
        let file = self.file.to_owned();
        error!(InvalidManifest, "{file}, line {line}, column {column}: {cause}").at(Location {
            file,
            line,
            column,
        })
    }
}
