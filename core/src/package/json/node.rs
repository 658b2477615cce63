//! Typed access to a document's values. `null` counts as absent throughout.

use std::fmt::Display;

use serde_json::{Map, Value};

use super::{Document, Step};
use crate::error::{Error, Result};
use crate::package::text::{closest, did_you_mean, quote};
use crate::package::warnings::Warnings;

/// A value, and its path in the document.
#[derive(Clone)]
pub(in crate::package) struct Node<'a> {
    document: &'a Document,
    path: Vec<Step<'a>>,
    value: &'a Value,
}

pub(in crate::package) struct Object<'a> {
    node: Node<'a>,
    members: &'a Map<String, Value>,
}

impl<'a> Node<'a> {
    pub(super) fn root(document: &'a Document) -> Self {
        Self { document, path: Vec::new(), value: &document.value }
    }

    fn child(&self, step: Step<'a>, value: &'a Value) -> Option<Self> {
        (!value.is_null()).then(|| Self {
            document: self.document,
            path: [&self.path[..], &[step]].concat(),
            value,
        })
    }

    pub(in crate::package) fn value(&self) -> &'a Value {
        self.value
    }

    /// The value as the file spells it: `1.10` stays `1.10`. Parses the file again.
    pub(in crate::package) fn written(&self) -> Option<&'a str> {
        self.document.written(&self.path)
    }

    pub(in crate::package) fn text(&self) -> Result<&'a str> {
        self.value.as_str().ok_or_else(|| self.must_be("a string"))
    }

    /// Text that identifies something, and so is neither blank nor invisible.
    pub(in crate::package) fn name(&self) -> Result<&'a str> {
        match self.text()? {
            name if name.trim().is_empty() => Err(self.error("is empty")),
            name if name.contains(char::is_control) => Err(self.error("has a control character")),
            name => Ok(name),
        }
    }

    /// A string, or a number or boolean as text.
    pub(in crate::package) fn as_text(&self) -> Option<String> {
        match self.value {
            Value::String(text) => Some(text.clone()),
            Value::Number(_) | Value::Bool(_) => Some(self.value.to_string()),
            _ => None,
        }
    }

    /// A boolean, also in quotes or as 0 or 1.
    pub(in crate::package) fn as_flag(&self) -> Option<bool> {
        match self.as_text()?.trim().to_ascii_lowercase().as_str() {
            "true" | "1" => Some(true),
            "false" | "0" => Some(false),
            _ => None,
        }
    }

    pub(in crate::package) fn list(&self) -> Result<Vec<Self>> {
        let items = self.value.as_array().ok_or_else(|| self.must_be("an array"))?;
        let node = |(index, item)| self.child(Step::Index(index), item);
        Ok(items.iter().enumerate().filter_map(node).collect())
    }

    pub(in crate::package) fn object(&self) -> Result<Object<'a>> {
        let members = self.value.as_object().ok_or_else(|| self.must_be("an object"))?;
        Ok(Object { node: self.clone(), members })
    }

    pub(in crate::package) fn must_be(&self, expected: &str) -> Error {
        let found = match self.value {
            Value::Null => "null",
            Value::Bool(_) => "a boolean",
            Value::Number(_) => "a number",
            Value::String(_) => "a string",
            Value::Array(_) => "an array",
            Value::Object(_) => "an object",
        };
        self.error(format_args!("must be {expected}, not {found}"))
    }

    /// `fault` continues a sentence that starts with the value's path.
    pub(in crate::package) fn error(&self, fault: impl Display) -> Error {
        self.document.error_in(&self.path, &format!("{} {fault}", self.subject()))
    }

    /// `fault` continues a sentence that starts with the value's path.
    pub(in crate::package) fn warn(&self, warnings: &mut Warnings, fault: impl Display) {
        warnings.add(|| format!("{}: {} {fault}", self.document.file, self.subject()));
    }

    fn subject(&self) -> String {
        if self.path.is_empty() {
            return "the manifest".to_owned();
        }
        let is_plain =
            |key: &str| key.len() <= 64 && key.chars().all(|c| c.is_alphanumeric() || c == '_');
        let step = |step: &Step| match *step {
            Step::Key(key) if is_plain(key) => format!(".{key}"),
            Step::Key(key) => format!("[{}]", quote(key)),
            Step::Index(index) => format!("[{index}]"),
        };
        let path: String = self.path.iter().map(step).collect();
        path.trim_start_matches('.').to_owned()
    }
}

impl<'a> Object<'a> {
    pub(in crate::package) fn get(&self, key: &str) -> Option<Node<'a>> {
        let (key, value) = self.members.get_key_value(key)?;
        self.node.child(Step::Key(key), value)
    }

    pub(in crate::package) fn members(&self) -> impl Iterator<Item = (&'a str, Node<'a>)> {
        self.members.iter().filter_map(|(key, value)| {
            Some((key.as_str(), self.node.child(Step::Key(key), value)?))
        })
    }

    pub(in crate::package) fn required(&self, key: &str) -> Result<Node<'a>> {
        self.get(key).ok_or_else(|| {
            let slip = closest(key, self.members().map(|(written, _)| written));
            let hint = slip.map(|slip| format!("; is {} a misspelling of it?", quote(slip)));
            self.node
                .error(format_args!("lacks the required key {key:?}{}", hint.unwrap_or_default()))
        })
    }

    pub(in crate::package) fn text(&self, key: &str) -> Result<Option<String>> {
        let text = |node: Node| node.as_text().ok_or_else(|| node.must_be("a string"));
        self.get(key).map(text).transpose()
    }

    /// Text that the format asks for but that nothing depends on.
    pub(in crate::package) fn expected_text(
        &self,
        key: &str,
        warnings: &mut Warnings,
    ) -> Result<String> {
        Ok(self.text(key)?.unwrap_or_else(|| {
            self.node.warn(warnings, format_args!("has no {key:?}"));
            String::new()
        }))
    }

    /// A key's boolean, which is false if the key is absent.
    pub(in crate::package) fn flag(&self, key: &str) -> Result<bool> {
        let flag = |node: Node| node.as_flag().ok_or_else(|| node.must_be("true or false"));
        self.get(key).map_or(Ok(false), flag)
    }

    /// A key's items, of which an absent key has none.
    pub(in crate::package) fn list(&self, key: &str) -> Result<Vec<Node<'a>>> {
        self.get(key).map_or(Ok(Vec::new()), |node| node.list())
    }

    pub(in crate::package) fn warn_of_unknown_keys(&self, known: &[&str], warnings: &mut Warnings) {
        for (key, _) in self.members().filter(|(key, _)| !known.contains(key)) {
            let (key, hint) = (quote(key), did_you_mean(key, known.iter().copied()));
            self.node
                .warn(warnings, format_args!("has the unknown key {key}, which is ignored{hint}"));
        }
    }
}
