//! Bytes on their way between JavaScript and Rust.

use rquickjs::{Ctx, FromJs, IntoJs, TypedArray, Value};

/// A copy of a `Uint8Array`, or what becomes one.
pub(super) struct Bytes(pub Vec<u8>);

impl<'js> FromJs<'js> for Bytes {
    #[allow(unsafe_code)]
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> rquickjs::Result<Self> {
        let array = TypedArray::<u8>::from_js(ctx, value)?;
        // SAFETY: the slice is copied before any JavaScript runs.
        let bytes = unsafe { array.as_bytes() };
        Ok(Self(bytes.unwrap_or_default().to_vec()))
    }
}

impl<'js> IntoJs<'js> for Bytes {
    /// Copies the bytes, so that the heap limit counts them.
    fn into_js(self, ctx: &Ctx<'js>) -> rquickjs::Result<Value<'js>> {
        TypedArray::<u8>::new_copy(ctx.clone(), self.0)?.into_js(ctx)
    }
}

/// Searches an array without a copy, since a parser does so once for each line.
#[allow(unsafe_code)]
pub(super) fn find(within: &TypedArray<'_, u8>, wanted: &[u8], from: usize) -> Option<usize> {
    // SAFETY: no JavaScript runs while the slice is in use.
    let rest = unsafe { within.as_bytes() }?.get(from..)?;
    memchr::memmem::find(rest, wanted).map(|at| from + at)
}
