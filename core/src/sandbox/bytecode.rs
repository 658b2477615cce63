//! Compiled JavaScript, so that waking a plugin parses nothing that was parsed before.
//!
//! QuickJS trusts bytecode as it would machine code. So none comes from a package: it is what this
//! engine wrote before any of the plugin's code ran, under a checksum that also covers the engine's
//! version and the package.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};

use rquickjs::{Ctx, Value, qjs};
use sha2::{Digest, Sha256};

/// A larger script is compiled each time, which keeps the store small.
const MOST_BYTES: usize = 4 << 20;

/// A global script that has not run yet.
pub(super) struct Script<'js>(Value<'js>);

impl<'js> Script<'js> {
    /// Compiles in sloppy mode. After a failure, the context holds what was thrown.
    pub(super) fn compile(ctx: &Ctx<'js>, file: &str, source: String) -> rquickjs::Result<Self> {
        let (file, length) = (CString::new(file)?, source.len());
        let source = source + "\0";
        let flags = qjs::JS_EVAL_TYPE_GLOBAL | qjs::JS_EVAL_FLAG_COMPILE_ONLY;
        let (raw, text) = (ctx.as_raw().as_ptr(), source.as_ptr().cast());
        // SAFETY: both texts end with a NUL, and the result is a new reference.
        unsafe {
            let compiled = qjs::JS_Eval(raw, text, length as _, file.as_ptr(), flags as _);
            owned(ctx, compiled).map(Self)
        }
    }

    /// Reads a script back, if this engine's [`save`](Self::save) made the bytes for this package.
    pub(super) fn restore(ctx: &Ctx<'js>, digest: &str, saved: &[u8]) -> Option<Self> {
        let (code, sum) = saved.split_last_chunk()?;
        if checksum(digest, code) != *sum {
            return None;
        }
        let (raw, flags) = (ctx.as_raw().as_ptr(), qjs::JS_READ_OBJ_BYTECODE);
        // SAFETY: the checksum shows that the engine wrote this, and the result is a new reference.
        let read = unsafe {
            let read = qjs::JS_ReadObject(raw, code.as_ptr(), code.len() as _, flags as _);
            owned(ctx, read)
        };
        read.inspect_err(|_| drop(ctx.catch())).ok().map(Self)
    }

    pub(super) fn save(&self, digest: &str) -> Option<Vec<u8>> {
        let (ctx, flags) = (self.0.ctx(), qjs::JS_WRITE_OBJ_BYTECODE);
        let (raw, mut length) = (ctx.as_raw().as_ptr(), 0);
        // SAFETY: the context and the value are alive.
        let buffer = unsafe { qjs::JS_WriteObject(raw, &mut length, self.0.as_raw(), flags as _) };
        if buffer.is_null() {
            drop(ctx.catch());
            return None;
        }
        // SAFETY: the buffer has that length, and is freed after its last use.
        unsafe {
            let code = std::slice::from_raw_parts(buffer, length as _);
            let saved =
                (code.len() <= MOST_BYTES).then(|| [code, &checksum(digest, code)].concat());
            qjs::js_free(raw, buffer.cast());
            saved
        }
    }

    /// Runs the script. After a failure, the context holds what was thrown.
    pub(super) fn run(self) -> rquickjs::Result<()> {
        let ctx = self.0.ctx();
        let raw = ctx.as_raw().as_ptr();
        // SAFETY: the call takes over the reference that it is given, and gives a new one.
        unsafe {
            let result = qjs::JS_EvalFunction(raw, qjs::JS_DupValue(raw, self.0.as_raw()));
            owned(ctx, result).map(drop)
        }
    }
}

/// # Safety
///
/// `value` is a reference of this context that nothing else will free.
unsafe fn owned<'js>(ctx: &Ctx<'js>, value: qjs::JSValue) -> rquickjs::Result<Value<'js>> {
    // SAFETY: the caller's promise.
    unsafe {
        if qjs::JS_IsException(value) {
            return Err(rquickjs::Error::Exception);
        }
        Ok(Value::from_raw(ctx.clone(), value))
    }
}

fn checksum(digest: &str, code: &[u8]) -> [u8; 32] {
    // SAFETY: the version is a static C string.
    let engine = unsafe { CStr::from_ptr(qjs::JS_GetVersion()) };
    Sha256::new()
        .chain_update(engine.to_bytes_with_nul())
        .chain_update(env!("CARGO_PKG_VERSION"))
        .chain_update(std::env::consts::ARCH)
        .chain_update(digest)
        .chain_update(code)
        .finalize()
        .into()
}

#[cfg(test)]
mod tests {
    use rquickjs::{Context, Runtime};

    use super::*;

    fn in_new_engine<T>(work: impl FnOnce(Ctx<'_>) -> T) -> T {
        Context::full(&Runtime::new().unwrap()).unwrap().with(work)
    }

    #[test]
    fn only_intact_bytecode_of_the_same_package_is_restored() {
        let saved = in_new_engine(|ctx| {
            let script = Script::compile(&ctx, "main.js", "answer = 6 * 7".into());
            script.unwrap().save("one").unwrap()
        });
        in_new_engine(|ctx| {
            assert!(Script::restore(&ctx, "another", &saved).is_none());
            for at in 0..saved.len() {
                let mut damaged = saved.clone();
                damaged[at] ^= 1;
                assert!(Script::restore(&ctx, "one", &damaged).is_none());
                assert!(Script::restore(&ctx, "one", &saved[..at]).is_none());
            }
            Script::restore(&ctx, "one", &saved).unwrap().run().unwrap();
            assert_eq!(ctx.globals().get::<_, i32>("answer").unwrap(), 42);
        });
    }
}
