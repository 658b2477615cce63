//! Errors on their way to an app, and on their way back from its callbacks.

use carpel::{ErrorKind, Location};

pub(crate) type Result<T, E = CarpelError> = std::result::Result<T, E>;

/// What went wrong.
#[derive(Debug, uniffi::Record)]
pub(crate) struct ErrorDetails {
    /// The error's code, which stays the same in every release, such as `timeout`.
    pub code: String,
    /// What went wrong, for people, in English.
    pub reason: String,
    /// The failure's place in the plugin's files, when that is known.
    #[uniffi(default = None)]
    pub location: Option<Location>,
    /// The JavaScript stack, when the plugin threw.
    #[uniffi(default = None)]
    pub stack: Option<String>,
    /// The status that a server refused a request with.
    #[uniffi(default = None)]
    pub http_status: Option<i32>,
}

/// A failure, by what an app would do about it.
#[derive(Debug, thiserror::Error, uniffi::Error)]
#[error("{}", details.reason)]
pub(crate) enum CarpelError {
    /// The input is at fault: a package, a setting, arguments, or something past a limit.
    Invalid { details: ErrorDetails },
    /// The plugin, tool or record does not exist.
    NotFound { details: ErrorDetails },
    /// A grant, a setting or the user stands in the way.
    Denied { details: ErrorDetails },
    /// The plugin's code threw, ran too long or used too much.
    PluginFailed { details: ErrorDetails },
    /// Something that the work needs is missing or failing. It may work later.
    Unavailable { details: ErrorDetails },
    /// The runtime was shut down, or ended the work.
    Cancelled { details: ErrorDetails },
    /// The store could not be read or written.
    Storage { details: ErrorDetails },
}

impl CarpelError {
    pub(crate) fn invalid(reason: String) -> Self {
        let details = ErrorDetails::plain("invalid_input", reason);
        Self::Invalid { details }
    }

    pub(crate) fn no_thread(cause: &std::io::Error) -> Self {
        let details = ErrorDetails::plain("internal", format!("cannot start a thread: {cause}"));
        Self::Unavailable { details }
    }
}

impl ErrorDetails {
    fn plain(code: &str, reason: String) -> Self {
        Self { code: code.to_owned(), reason, location: None, stack: None, http_status: None }
    }
}

impl From<carpel::Error> for ErrorDetails {
    fn from(error: carpel::Error) -> Self {
        Self {
            code: error.code().to_owned(),
            reason: error.reason().to_owned(),
            location: error.location().cloned(),
            stack: error.stack().map(str::to_owned),
            http_status: error.http_status().map(Into::into),
        }
    }
}

impl From<carpel::Error> for CarpelError {
    fn from(error: carpel::Error) -> Self {
        let (kind, details) = (error.kind(), error.into());
        match kind {
            ErrorKind::Invalid => Self::Invalid { details },
            ErrorKind::NotFound => Self::NotFound { details },
            ErrorKind::Denied => Self::Denied { details },
            ErrorKind::PluginFailed => Self::PluginFailed { details },
            ErrorKind::Unavailable => Self::Unavailable { details },
            ErrorKind::Cancelled => Self::Cancelled { details },
            ErrorKind::Storage => Self::Storage { details },
        }
    }
}

/// An error for an app's callback to throw. Any other error works too, and is passed on as its
/// description.
#[derive(Debug, thiserror::Error, uniffi::Error)]
pub(crate) enum HostError {
    /// The callback failed. The plugin may see the reason.
    #[error("{reason}")]
    Failed { reason: String },
}

impl From<uniffi::UnexpectedUniFFICallbackError> for HostError {
    fn from(thrown: uniffi::UnexpectedUniFFICallbackError) -> Self {
        let reason = thrown.reason;
        Self::Failed { reason }
    }
}
