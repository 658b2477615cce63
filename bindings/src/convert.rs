//! Numbers and records on their way between the core and an app.

use std::time::Duration;

use crate::error::{CarpelError, Result};

/// Declares the twins of records that cannot derive UniFFI in the core. `= name` gives a field's
/// name there if it differs, and `=> function` converts a field that `into` cannot.
///
/// The compiler reports a field that a twin lacks as "pattern requires `..`": add the field instead.
macro_rules! twins {
    (@convert $field:ident) => { $field.into() };
    (@convert $field:ident $convert:path) => { $convert($field) };
    ($(
        $(#[$about:meta])*
        struct $name:ident: carpel::$core:ident {$(
            $(#[$field_about:meta])*
            $field:ident: $type:ty $(= $source:ident)? $(=> $convert:path)?,
        )+}
    )+) => {$(
        $(#[$about])*
        #[derive(uniffi::Record)]
        pub(crate) struct $name {
            $($(#[$field_about])* $field: $type,)+
        }

        impl From<carpel::$core> for $name {
            fn from(core: carpel::$core) -> Self {
                let carpel::$core { $($($source:)? $field),+ } = core;
                Self { $($field: twins!(@convert $field $($convert)?)),+ }
            }
        }
    )+};
}

pub(crate) use twins;

pub(crate) fn each<T: Into<U>, U>(items: Vec<T>) -> Vec<U> {
    items.into_iter().map(Into::into).collect()
}

pub(crate) fn milliseconds(time: Duration) -> i64 {
    time.as_millis().try_into().unwrap_or(i64::MAX)
}

/// A count or size from an app.
pub(crate) fn unsigned<T: TryFrom<i64>>(name: &str, number: impl Into<i64>) -> Result<T> {
    let number = number.into();
    T::try_from(number).map_err(|_| CarpelError::invalid(format!("{name} cannot be {number}")))
}

pub(crate) fn count(name: &str, number: Option<i32>) -> Result<Option<u32>> {
    number.map(|number| unsigned(name, number)).transpose()
}

/// A time from an app, in milliseconds.
pub(crate) fn duration(name: &str, milliseconds: i64) -> Result<Duration> {
    unsigned(name, milliseconds).map(Duration::from_millis)
}

pub(crate) fn timeout(milliseconds: Option<i64>) -> Result<Option<Duration>> {
    milliseconds.map(|time| duration("timeoutMs", time)).transpose()
}
