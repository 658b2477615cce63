//! From the core's types to the ones that cross the boundary.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use crate::error::{CarpelError, Result};

/// Like `Into`, but also for lists and optional values.
pub(crate) trait Convert<T> {
    fn convert(self) -> T;
}

macro_rules! conversions {
    ($($from:ty => $to:ty: $convert:expr,)+) => {$(
        impl Convert<$to> for $from {
            fn convert(self) -> $to {
                let convert: fn($from) -> $to = $convert;
                convert(self)
            }
        }
    )+};
}

conversions! {
    () => (): |unit| unit,
    bool => bool: |is_true| is_true,
    u8 => u8: |byte| byte,
    i64 => i64: |number| number,
    f64 => f64: |number| number,
    String => String: |text| text,
    u16 => i32: i32::from,
    u32 => i32: |number| number.try_into().unwrap_or(i32::MAX),
    u64 => i64: |number| number.try_into().unwrap_or(i64::MAX),
    Duration => i64: |time| time.as_millis().try_into().unwrap_or(i64::MAX),
    serde_json::Value => String: |json| json.to_string(),
    BTreeMap<String, String> => HashMap<String, String>: HashMap::from_iter,
}

impl<T: Convert<U>, U> Convert<Vec<U>> for Vec<T> {
    fn convert(self) -> Vec<U> {
        self.into_iter().map(T::convert).collect()
    }
}

impl<T: Convert<U>, U> Convert<Option<U>> for Option<T> {
    fn convert(self) -> Option<U> {
        self.map(T::convert)
    }
}

impl<T, U: From<T>> Convert<Arc<U>> for T {
    fn convert(self) -> Arc<U> {
        Arc::new(self.into())
    }
}

/// Declares records that mirror the core's. `= name` gives a field's name there, if it differs.
macro_rules! records {
    (@source $core:ident $field:ident) => { $core.$field };
    (@source $core:ident $field:ident $source:ident) => { $core.$source };
    ($(
        $(#[$about:meta])*
        struct $name:ident: $core:ty {
            $($(#[$field_about:meta])* $field:ident: $type:ty $(= $source:ident)?,)+
        }
    )+) => {$(
        $(#[$about])*
        #[derive(Clone, Debug, uniffi::Record)]
        pub(crate) struct $name {
            $($(#[$field_about])* pub $field: $type,)+
        }

        impl $crate::convert::Convert<$name> for $core {
            fn convert(self) -> $name {
                let core = self;
                $name { $($field: records!(@source core $field $($source)?).convert(),)+ }
            }
        }
    )+};
}

/// Declares enums that mirror the core's. `else` names the stand-in for a variant added there.
macro_rules! enums {
    ($(
        $(#[$about:meta])*
        enum $name:ident: $core:ty $(, else $fallback:ident)? {
            $($(#[$variant_about:meta])* $variant:ident,)+
        }
    )+) => {$(
        $(#[$about])*
        #[derive(Clone, Copy, Debug, uniffi::Enum)]
        pub(crate) enum $name {
            $($(#[$variant_about])* $variant,)+
        }

        impl $crate::convert::Convert<$name> for $core {
            fn convert(self) -> $name {
                match self {
                    $(Self::$variant => $name::$variant,)+
                    $(_ => $name::$fallback,)?
                }
            }
        }

        impl From<$name> for $core {
            fn from(variant: $name) -> Self {
                match variant {
                    $($name::$variant => Self::$variant,)+
                }
            }
        }
    )+};
}

/// Declares objects that wrap the core's.
macro_rules! objects {
    ($($(#[$about:meta])* struct $name:ident($core:ty);)+) => {$(
        $(#[$about])*
        #[derive(uniffi::Object)]
        pub(crate) struct $name(pub $core);

        impl From<$core> for $name {
            fn from(core: $core) -> Self {
                Self(core)
            }
        }
    )+};
}

pub(crate) use {enums, objects, records};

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
