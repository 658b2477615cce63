//! What UniFFI's derives on the public records and enums need from their crate.
//!
//! A type that Kotlin and Swift see in another shape has a twin in `bindings/`. Such a type is not
//! `non_exhaustive` with this feature, so that the twin's conversion has to name every field.

// UniFFI's conversion traits are unsafe, since the bytes must be what the metadata says.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use uniffi::{FfiConverter, Lift, Lower, MetadataBuffer, TypeId};

/// The derives file a type under the crate that this macro names. Shadowing it puts the core's types
/// in the bindings' namespace, so that each language gets one file and one set of helpers.
macro_rules! module_path {
    () => {
        "carpel_ffi"
    };
}

/// Tells this crate's conversions of foreign types from any other crate's.
pub(crate) struct UniFfiTag;

/// Has a field's type cross as one that UniFFI knows. `custom_type!` would give it a name of its own
/// in Kotlin and Swift.
macro_rules! crosses_as {
    ($own:ty => $known:ty, $lower:expr, $lift:expr) => {
        // SAFETY: The metadata, the writing and the reading are all those of the known type.
        unsafe impl FfiConverter<UniFfiTag> for $own {
            uniffi::ffi_converter_rust_buffer_lift_and_lower!(UniFfiTag);

            const TYPE_ID_META: MetadataBuffer = <$known as TypeId<UniFfiTag>>::TYPE_ID_META;

            fn write(own: Self, buffer: &mut Vec<u8>) {
                <$known as Lower<UniFfiTag>>::write($lower(own), buffer);
            }

            fn try_read(buffer: &mut &[u8]) -> uniffi::Result<Self> {
                <$known as Lift<UniFfiTag>>::try_read(buffer).and_then($lift)
            }
        }

        uniffi::derive_ffi_traits!(local $own);
    };
}

crosses_as!(Value => String, |json: Value| json.to_string(), |text| Ok(text.parse()?));
crosses_as!(
    BTreeMap<String, String> => HashMap<String, String>,
    HashMap::from_iter,
    |map| Ok(BTreeMap::from_iter(map))
);
