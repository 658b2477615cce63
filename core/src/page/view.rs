//! A page as a renderer gets it, and the events that it sends back.
//!
//! Everything is resolved: a renderer draws the nodes in order, shows all text as plain text, and
//! reports what was touched by its id. An id is opaque, and stays the same from view to view.

use serde::{Deserialize, Serialize};

/// One state of a page.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PageView {
    /// For the top bar.
    pub title: String,
    /// From top to bottom.
    pub nodes: Vec<ViewNode>,
    /// Shown over the page. Closing it without a button is [`PageEvent::Dismiss`].
    pub dialog: Option<ViewDialog>,
    /// Why the last event failed. The next event clears it.
    pub error: Option<String>,
    /// An action is running.
    pub is_busy: bool,
    /// The page asks to be left.
    pub is_finished: bool,
}

/// One block of a page.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum ViewNode {
    /// A paragraph, or a section's heading.
    Text(ViewText),
    /// Figures side by side.
    Stats(ViewStats),
    /// Choices side by side, of which one is selected.
    Chips(ViewChips),
    /// A window of a list or a grid.
    Cards(ViewCards),
    /// Buttons side by side.
    Buttons(ViewButtons),
    /// An input, such as the search box or a setting.
    Field(ViewField),
}

/// A paragraph.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ViewText {
    /// The node's id.
    pub id: String,
    /// It may have several lines.
    pub text: String,
    /// How to draw it.
    pub style: TextStyle,
}

/// The role of a paragraph.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum TextStyle {
    /// The largest.
    Headline,
    /// A heading.
    Title,
    /// Ordinary text.
    Body,
    /// Small and faint.
    Caption,
    /// Something to take care over.
    Warning,
    /// Centred, in place of an empty list.
    Placeholder,
}

/// A row of figures.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ViewStats {
    /// The node's id.
    pub id: String,
    /// From left to right.
    pub items: Vec<ViewStat>,
}

/// One figure.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ViewStat {
    /// What it counts.
    pub label: String,
    /// The figure.
    pub value: String,
}

/// A row of choices.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ViewChips {
    /// The node's id.
    pub id: String,
    /// From left to right.
    pub chips: Vec<ViewChip>,
}

/// One choice.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ViewChip {
    /// For [`PageEvent::Tap`].
    pub id: String,
    /// Its caption.
    pub label: String,
    /// Whether it is the current choice.
    pub is_selected: bool,
}

/// The part of a list that is in view.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ViewCards {
    /// For [`PageEvent::Scroll`].
    pub id: String,
    /// 1 for a list, where a card has no picture.
    pub columns: u32,
    /// The length of the whole list.
    pub total: u32,
    /// The place of the first card in the whole list.
    pub offset: u32,
    /// At most a window of cards.
    pub cards: Vec<ViewCard>,
}

/// One row of a list, or one cell of a grid.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ViewCard {
    /// For [`PageEvent::Tap`], if it can be tapped.
    pub id: String,
    /// Its first line.
    pub title: String,
    /// May be empty.
    pub subtitle: String,
    /// A small label. May be empty.
    pub tag: String,
    /// For `Page::picture`.
    pub picture: Option<String>,
    /// In a grid, what to show without a picture, or until it has loaded.
    pub initial: Option<String>,
    /// Whether tapping it does something.
    pub is_tappable: bool,
    /// Such as "Delete".
    pub buttons: Vec<ViewButton>,
}

/// A row of buttons.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ViewButtons {
    /// The node's id.
    pub id: String,
    /// From left to right.
    pub buttons: Vec<ViewButton>,
}

/// One button.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ViewButton {
    /// For [`PageEvent::Tap`].
    pub id: String,
    /// Its caption, with any icon in it.
    pub label: String,
    /// How to draw it.
    pub style: ButtonRole,
}

/// How much a button stands out.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum ButtonRole {
    /// Filled.
    Primary,
    /// Outlined.
    Secondary,
    /// Lightly filled.
    Tonal,
    /// Only its caption.
    Text,
    /// Only its caption, in the colour of errors.
    Destructive,
}

/// One input.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ViewField {
    /// For [`PageEvent::Input`], or for an image or a file, [`PageEvent::Pick`].
    pub id: String,
    /// What it takes.
    pub kind: FieldKind,
    /// Its caption. A search box has it for screen readers only.
    pub label: String,
    /// Help for the user. May be empty.
    pub description: String,
    /// A hint for an empty box. May be empty.
    pub placeholder: String,
    /// `true` or `false` for a switch, and the chosen file's name for an image or a file.
    pub value: String,
    /// The choices of a select.
    pub options: Vec<crate::ConfigOption>,
    /// A dialog cannot be sent without it. Settings can still be saved one at a time.
    pub is_required: bool,
    /// What is wrong with the value.
    pub error: Option<String>,
}

/// The control for an input.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum FieldKind {
    /// The page's search box.
    Search,
    /// One line.
    Text,
    /// Several lines.
    Multiline,
    /// Hidden as it is typed.
    Password,
    /// Any number.
    Number,
    /// A whole number.
    Integer,
    /// On or off.
    Switch,
    /// One of the options.
    Select,
    /// A picture from the system's picker.
    Image,
    /// A file from the system's picker.
    File,
}

/// A form or a question.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ViewDialog {
    /// Its heading.
    pub title: String,
    /// May be empty.
    pub message: String,
    /// Empty for a question.
    pub fields: Vec<ViewField>,
    /// The one that cancels comes first.
    pub buttons: Vec<ViewButton>,
    /// Why sending it failed.
    pub error: Option<String>,
}

/// Something that the user did. One whose id is no longer on the page changes nothing.
#[derive(Clone, Debug, Deserialize, PartialEq)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum PageEvent {
    /// A button, chip or card was tapped.
    Tap {
        /// Its id.
        id: String,
    },
    /// A field's value changed.
    Input {
        /// The field's id.
        id: String,
        /// Its whole value.
        value: String,
    },
    /// A file was chosen for an image or file field.
    Pick {
        /// The field's id.
        id: String,
        /// The file's name.
        name: String,
        /// Its contents; in JSON, as Base64.
        #[serde(deserialize_with = "from_base64")]
        bytes: Vec<u8>,
    },
    /// A list needs another window.
    Scroll {
        /// The list's id.
        id: String,
        /// The place of the first card that is wanted.
        offset: u32,
    },
    /// The dialog was closed without a button.
    Dismiss,
}

fn from_base64<'de, D: serde::Deserializer<'de>>(json: D) -> Result<Vec<u8>, D::Error> {
    use base64::prelude::{BASE64_STANDARD, Engine};
    BASE64_STANDARD.decode(String::deserialize(json)?).map_err(serde::de::Error::custom)
}
