//! Reads a ZIP's names where it does not say how they are encoded.
//!
//! Finder and some libraries write UTF-8 without saying so, and Chinese Windows writes GB18030.
//! A short GB18030 name such as 图片 is also UTF-8, for two letters below U+0800, so such a name
//! follows the other names of its ZIP.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use zip::System;
use zip::read::ZipFileEntry;

use super::text::quote;
use crate::error::{Result, error};

const UTF8_FLAG: u16 = 1 << 11;
const ACCENTED_LATIN: RangeInclusive<char> = 'À'..='ɏ';
/// Greek, Cyrillic, Hebrew and Arabic.
const ALPHABETS: [RangeInclusive<char>; 4] =
    ['\u{386}'..='\u{3ce}', '\u{400}'..='\u{45f}', '\u{5d0}'..='\u{5ea}', '\u{621}'..='\u{64a}'];

/// What the names of one ZIP show together.
#[derive(Default)]
pub(super) struct NameEncoding {
    has_non_utf8: bool,
    has_plain_utf8: bool,
}

impl NameEncoding {
    pub(super) fn learn_from(&mut self, entry: &ZipFileEntry<'_>) {
        match str::from_utf8(entry.name_raw()) {
            // Windows flags only the names that its code page cannot hold.
            _ if is_flagged(entry) => {}
            Ok(name) => self.has_plain_utf8 |= has_wide_letter(name) || has_word(name),
            Err(_) => self.has_non_utf8 = true,
        }
    }

    pub(super) fn decode<'a>(&self, entry: &'a ZipFileEntry<'_>) -> Result<Cow<'a, str>> {
        let raw = entry.name_raw();
        let is_legacy =
            self.has_non_utf8 || (entry.system() == System::Dos && !self.has_plain_utf8);
        if let Ok(name) = str::from_utf8(raw)
            && (is_flagged(entry) || has_wide_letter(name) || !is_legacy)
        {
            return Ok(name.into());
        }
        encoding_rs::GB18030.decode_without_bom_handling_and_without_replacement(raw).ok_or_else(
            || {
                let name = quote(&String::from_utf8_lossy(raw));
                error!(
                    InvalidPackage,
                    "the name {name} is neither UTF-8 nor GB18030; rename the file"
                )
            },
        )
    }
}

fn is_flagged(entry: &ZipFileEntry<'_>) -> bool {
    entry.flags().as_u16() & UTF8_FLAG != 0
}

fn has_wide_letter(name: &str) -> bool {
    name.chars().any(|letter| letter.len_utf8() > 2)
}

/// Whether a name has a word such as `café` or `привет`. GB18030 read as UTF-8 mixes alphabets.
fn has_word(name: &str) -> bool {
    let mut words = name.split(|c: char| c.is_ascii() && !c.is_ascii_alphabetic());
    words.any(|word| {
        let is_in = |letters: &RangeInclusive<char>| {
            word.chars().all(|letter| letter.is_ascii() || letters.contains(&letter))
        };
        let plain = word.bytes().filter(u8::is_ascii).count();
        let others = word.chars().count() - plain;
        (others > 0 && plain > others && is_in(&ACCENTED_LATIN))
            || (others > 2 && ALPHABETS.iter().any(is_in))
    })
}
