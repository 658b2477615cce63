//! Stored values as a query's rows, whose fields are all text.

use std::borrow::Cow;
use std::ops::ControlFlow;

use indexmap::IndexMap;
use rusqlite::Connection;
use serde_json::value::RawValue;

use crate::error::Result;
use crate::json;
use crate::package::ui::{KEY_FIELD, Query};
use crate::services::data;
use crate::services::memory::terms::folded;

/// The field that names a row's own picture, which is deleted with it.
pub(super) const IMAGE_FIELD: &str = "imageFile";
/// A wider object is shown as one value, since a list of its fields would take too much memory.
const MOST_FIELDS: usize = 100_000;

/// A stored value as a row. A field is decoded only when it is asked for.
pub(super) struct Row<'a> {
    pub key: &'a str,
    fields: IndexMap<String, Cow<'a, RawValue>>,
}

impl<'a> Row<'a> {
    pub(super) fn new(key: &'a str, json: &'a str) -> Self {
        let of_object = fields_of(json);
        let fields = of_object
            .map(|fields| {
                fields.into_iter().map(|(name, value)| (name, Cow::Borrowed(value))).collect()
            })
            // OrangeChat stores only text, so its plugins stringify their objects.
            .or_else(|| {
                let text = serde_json::from_str::<String>(json).ok()?;
                let own = |(name, value): (_, &RawValue)| (name, Cow::Owned(value.to_owned()));
                fields_of(&text).map(|fields| fields.into_iter().map(own).collect())
            })
            .unwrap_or_else(|| {
                let value = serde_json::from_str(json).ok().map(Cow::Borrowed);
                IndexMap::from_iter(value.map(|value| ("value".to_owned(), value)))
            });
        Self { key, fields }
    }

    /// A field's text, which is empty if the field is absent or `null`.
    pub(super) fn get(&self, field: &str) -> Cow<'_, str> {
        if field == KEY_FIELD {
            return self.key.into();
        }
        match self.fields.get(field).map(|value| value.get()) {
            None | Some("null") => "".into(),
            Some(json) if json.starts_with('"') => serde_json::from_str(json)
                .map(Cow::Borrowed)
                .or_else(|_| serde_json::from_str(json).map(Cow::Owned))
                .unwrap_or(json.into()),
            Some(json) => json.into(),
        }
    }

    pub(super) fn to_fields(&self) -> IndexMap<String, String> {
        let names = self.fields.keys().map(String::as_str).chain([KEY_FIELD]);
        names.map(|name| (name.to_owned(), self.get(name).into_owned())).collect()
    }

    /// Whether one of `fields` holds the folded text `wanted`. Every row holds the empty text.
    pub(super) fn holds<'f>(
        &self,
        wanted: &str,
        fields: impl IntoIterator<Item = &'f String>,
    ) -> bool {
        let mut fields = fields.into_iter();
        wanted.is_empty() || fields.any(|field| folded(&self.get(field)).contains(wanted))
    }
}

fn fields_of(text: &str) -> Option<IndexMap<String, &RawValue>> {
    let is_narrow = text.len() <= MOST_FIELDS || json::breadth(text) <= MOST_FIELDS;
    (is_narrow && text.trim_start().starts_with('{')).then(|| serde_json::from_str(text).ok())?
}

/// Hands over a query's rows in the order of their keys, one at a time.
pub(super) fn visit(
    db: &Connection,
    plugin: &str,
    query: &Query,
    search: &str,
    mut visitor: impl FnMut(&Row<'_>) -> ControlFlow<()>,
) -> Result<()> {
    match query {
        Query::List { prefix, search_fields } => {
            let wanted = folded(search.trim());
            data::visit(db, plugin, prefix, |key, json| {
                let row = Row::new(key, json);
                if search_fields.is_empty() || row.holds(&wanted, search_fields) {
                    return visitor(&row);
                }
                ControlFlow::Continue(())
            })
        }
        Query::Get { key: wanted } => data::visit(db, plugin, wanted, |key, json| {
            if key == wanted {
                _ = visitor(&Row::new(key, json));
            }
            ControlFlow::Break(())
        }),
    }
}
