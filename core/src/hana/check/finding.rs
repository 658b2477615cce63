//! What reading a plugin's code shows its author.

use std::fmt;

use serde::Serialize;

use crate::error::Location;

/// A place in a HanaAgent plugin that does not load, or cannot work on a phone.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Finding {
    /// The place in the plugin's files.
    #[serde(flatten)]
    pub location: Location,
    /// What is wrong there, in English.
    pub reason: String,
    /// The file does not load, nor any that imports it. Otherwise only the code that gets here
    /// fails.
    pub stops_loading: bool,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.location, self.reason)
    }
}
