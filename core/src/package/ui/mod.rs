//! A declarative page, with its defaults filled in.

pub(crate) mod template;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::ConfigOption;

/// The field of every row that holds its key in the data store.
pub(crate) const KEY_FIELD: &str = "_key";

/// A page. An absent label gets a built-in one, and a query's or action's name may dangle.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Ui {
    pub title: Option<String>,
    /// Each section has become its heading, followed by what it held.
    pub components: Vec<Component>,
    pub queries: IndexMap<String, Query>,
    pub actions: IndexMap<String, Action>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Component {
    /// The component's type, numbered from the second of that type on: `text`, `text-2`.
    pub id: String,
    pub block: Block,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Block {
    Stats(Vec<Stat>),
    Search {
        placeholder: Option<String>,
        /// The one query whose cards the search narrows, if not all.
        query: Option<String>,
    },
    Filter {
        query: String,
        field: String,
        all_label: Option<String>,
    },
    Cards(Cards),
    Buttons {
        buttons: Vec<Button>,
        form: Option<Form>,
    },
    Text {
        content: String,
        emphasis: Emphasis,
    },
    Empty {
        query: Option<String>,
        message: Option<String>,
    },
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Emphasis {
    Headline,
    Title,
    Body,
    Caption,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Stat {
    pub label: String,
    pub figure: Figure,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Figure {
    Literal(String),
    Rows { query: String },
    Distinct { query: String, field: String },
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Cards {
    pub query: String,
    /// The number of a grid's columns, or `None` for a list.
    pub columns: Option<u32>,
    pub title_field: String,
    pub subtitle_field: String,
    pub tag_field: Option<String>,
    pub filter_field: Option<String>,
    pub image_field: Option<String>,
    pub delete: Option<RowAction>,
    pub click: Option<RowAction>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct RowAction {
    pub action: String,
    /// What `${key}` stands for.
    pub key_field: String,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Button {
    pub label: Option<String>,
    pub icon: Option<String>,
    pub variant: Variant,
    /// The button opens the form of its own row.
    pub opens_form: bool,
    pub action: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Variant {
    Primary,
    Secondary,
    Tonal,
    Text,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Form {
    pub title: Option<String>,
    pub fields: Vec<Field>,
    pub action: String,
    pub submit_label: Option<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Field {
    pub name: String,
    pub label: String,
    pub input: Input,
    pub required: bool,
    pub placeholder: String,
    pub default: String,
    pub options: Vec<ConfigOption>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Input {
    String,
    Multiline,
    Integer,
    Boolean,
    Select,
    Image,
    File,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Query {
    /// With `search_fields`, only the rows where one of them holds the page's search text.
    List {
        prefix: String,
        search_fields: Vec<String>,
    },
    Get {
        key: String,
    },
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Action {
    pub effect: ActionEffect,
    pub on_success: OnSuccess,
    pub confirmation: Option<Confirmation>,
}

/// What an action does. Its texts are templates, except for names.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ActionEffect {
    /// Without `key`, the key is the page's prefix and the form's `key_field`.
    Set {
        key: Option<String>,
        key_field: Option<String>,
        value: String,
    },
    /// Without `key`, the action deletes its row.
    Delete {
        key: Option<String>,
    },
    DeleteFile {
        name: String,
    },
    CallTool {
        tool: String,
        arguments: String,
    },
    CallAi {
        prompt: String,
    },
    Unsupported {
        kind: String,
    },
}

impl ActionEffect {
    pub(crate) fn templates(&self) -> Vec<&str> {
        match self {
            Self::Set { key, value, .. } => key.iter().chain([value]).map(String::as_str).collect(),
            Self::Delete { key } => Vec::from_iter(key.as_deref()),
            Self::DeleteFile { name: text }
            | Self::CallTool { arguments: text, .. }
            | Self::CallAi { prompt: text } => vec![text],
            Self::Unsupported { .. } => Vec::new(),
        }
    }
}

/// Queries follow the store by themselves, so all that is left to say is what closes.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OnSuccess {
    CloseForm,
    Stay,
    Leave,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub(crate) struct Confirmation {
    pub title: Option<String>,
    pub message: String,
}

impl Ui {
    /// The built-in action that reads the page again. A manifest need not declare it.
    pub(crate) const REFRESH: &str = "refresh";
    /// The built-in action that opens the first form. A manifest need not declare it.
    pub(crate) const ADD: &str = "add";

    pub(crate) fn first_form(&self) -> Option<&Form> {
        self.components.iter().find_map(|component| match &component.block {
            Block::Buttons { form, .. } => form.as_ref(),
            _ => None,
        })
    }

    /// Where a new record goes: under the prefix of the first cards, or else of the first list.
    pub(crate) fn prefix(&self) -> &str {
        let shown = self.components.iter().filter_map(|component| match &component.block {
            Block::Cards(cards) => self.queries.get(&cards.query),
            _ => None,
        });
        let prefix = shown.chain(self.queries.values()).find_map(|query| match query {
            Query::List { prefix, .. } => Some(prefix.as_str()),
            Query::Get { .. } => None,
        });
        prefix.unwrap_or_default()
    }
}
