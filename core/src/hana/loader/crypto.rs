//! The functions behind `node:crypto`; js/node/node.d.ts has their types.

use std::cell::RefCell;
use std::rc::Rc;

use md5::{Digest, Md5};
use ring::aead::{self, Aad, LessSafeKey, Nonce, UnboundKey};
use ring::{digest, hmac};
use rquickjs::{Ctx, Function, Object};

use super::ModuleNatives;
use super::bytes::Bytes;
use crate::error::{Result, error};
use crate::hana::require_fits_heap;
use crate::sandbox::natives::{Name, Text, define};
use crate::services::{Access, Budget};

const ROUNDS_AT_A_TIME: u32 = 1024;

pub(super) fn add<'js>(host: &Object<'js>, all: &Rc<ModuleNatives>) -> rquickjs::Result<()> {
    define! { host, all;
        "createHash" => |_natives, ctx, name: Text| hasher(ctx, &name.0),
        "pbkdf2" => |natives, ctx, name: Name, password: Bytes, salt: Bytes, rounds: u32, length: usize| {
            natives.serve(&ctx, |access, budget| {
                let unknown = || error!(InvalidInput, "Invalid digest: {}", name.0);
                let key = hmac::Key::new(hmac_named(&name.0).ok_or_else(unknown)?, &password.0);
                pbkdf2(&key, &salt.0, (rounds, length), access, budget)
            })
        },
        "aesGcm" => |_natives, _, seals: bool, key: Bytes, nonce: Bytes, extra: Bytes, data: Bytes| {
            aes_gcm(seals, &key.0, &nonce.0, &extra.0, data.0).map(Bytes)
        },
    }
    Ok(())
}

fn hmac_named(name: &str) -> Option<hmac::Algorithm> {
    Some(match name {
        "sha1" => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
        "sha256" => hmac::HMAC_SHA256,
        "sha384" => hmac::HMAC_SHA384,
        "sha512" => hmac::HMAC_SHA512,
        _ => return None,
    })
}

enum Hash {
    Md5(Md5),
    Sha(digest::Context),
}

/// A function that takes more bytes, or without any gives the digest so far.
fn hasher<'js>(ctx: Ctx<'js>, name: &str) -> rquickjs::Result<Option<Function<'js>>> {
    let state = RefCell::new(match hmac_named(name) {
        Some(algorithm) => Hash::Sha(digest::Context::new(algorithm.digest_algorithm())),
        None if name == "md5" => Hash::Md5(Md5::new()),
        None => return Ok(None),
    });
    let step = move |more: Option<Bytes>| {
        match (&mut *state.borrow_mut(), more) {
            (Hash::Md5(hash), Some(more)) => hash.update(more.0),
            (Hash::Sha(hash), Some(more)) => hash.update(&more.0),
            (Hash::Md5(hash), None) => return Some(Bytes(hash.clone().finalize().to_vec())),
            (Hash::Sha(hash), None) => return Some(Bytes(hash.clone().finish().as_ref().to_vec())),
        }
        None
    };
    Function::new(ctx, step).map(Some)
}

/// PBKDF2 of RFC 8018. ring has its own, but that could not be stopped at the deadline.
fn pbkdf2(
    key: &hmac::Key,
    salt: &[u8],
    (rounds, length): (u32, usize),
    access: &Access,
    budget: &Budget,
) -> Result<Bytes> {
    require_fits_heap(access.limits(), length as u64, "the key")?;
    let mut salted = hmac::Context::with_key(key);
    salted.update(salt);
    let mut derived = vec![0; length];
    let block_bytes = key.algorithm().digest_algorithm().output_len();
    for (block, number) in derived.chunks_mut(block_bytes).zip(1u32..) {
        let mut first = salted.clone();
        first.update(&number.to_be_bytes());
        let mut link = first.sign();
        for round in 0..rounds {
            if round.is_multiple_of(ROUNDS_AT_A_TIME) {
                budget.remaining()?;
            }
            block.iter_mut().zip(link.as_ref()).for_each(|(byte, other)| *byte ^= other);
            link = hmac::sign(key, link.as_ref());
        }
    }
    Ok(Bytes(derived))
}

/// Seals or opens data, with the tag after the ciphertext. `None` if the tag or a size is wrong.
fn aes_gcm(
    seals: bool,
    key: &[u8],
    nonce: &[u8],
    extra: &[u8],
    mut data: Vec<u8>,
) -> Option<Vec<u8>> {
    let algorithm = if key.len() == 16 { &aead::AES_128_GCM } else { &aead::AES_256_GCM };
    let key = LessSafeKey::new(UnboundKey::new(algorithm, key).ok()?);
    let (nonce, extra) = (Nonce::try_assume_unique_for_key(nonce).ok()?, Aad::from(extra));
    if seals {
        key.seal_in_place_append_tag(nonce, extra, &mut data).ok()?;
    } else {
        let length = key.open_in_place(nonce, extra, &mut data).ok()?.len();
        data.truncate(length);
    }
    Some(data)
}
