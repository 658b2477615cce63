//! The places where a plugin's routes are shown.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// What a WebView shows of a plugin.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Enum), uniffi(name = "PluginSurface"))]
#[serde(rename_all = "lowercase")]
pub enum Surface {
    /// The plugin's page.
    #[default]
    Page,
    /// A HanaAgent plugin's side panel.
    Widget,
    /// A card in a chat, from one of a HanaAgent plugin's tools.
    Card {
        /// The route as the card gives it, with any query.
        route: String,
    },
}

/// A page or a widget that a HanaAgent plugin declares.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "uniffi", derive(uniffi::Record))]
#[non_exhaustive]
pub struct SurfaceInfo {
    /// The surface to open the page or widget with.
    pub surface: Surface,
    /// The title, in English if the plugin has that. May be empty.
    pub title: String,
    /// The titles by language, such as `zh`, if the plugin has several.
    pub titles: BTreeMap<String, String>,
    /// The plugin's own SVG text, or empty. Draw it as an image, and never put it into a page.
    pub icon: String,
    /// The route that serves the page or widget.
    pub route: String,
}
