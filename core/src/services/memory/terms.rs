//! Splits text into the terms that word ranking compares, with no dictionary.
//!
//! The word index stores these terms, so a change to them needs a migration that rebuilds it.

use unicode_normalization::char::decompose_compatible;

/// Words and characters that shape a question and say little about its subject.
const FUNCTION_WORDS: &str = "a about am an and any are as at be been but by can could did do does \
    for from had has have he her his how i if in is it its me my of on or our s she should so t \
    that the their them there they this to was we were what when where which who whom whose why \
    will with would you your";
const FUNCTION_CHARACTERS: &str =
    "的了是在有和与吗呢吧啊我你他她它们这那哪什么怎谁几个些就都也还要";

/// A piece of folded text.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Term<'a> {
    /// Letters or digits between separators.
    Word(&'a str),
    /// One character of a script that puts no spaces between words.
    Character(char),
    /// Two such characters in a row, which is what most Chinese words are.
    Pair(char, char),
}

impl Term<'_> {
    /// The term's key, the same for all forms of a word. The index holds keys in place of text.
    pub(crate) fn key(self) -> u32 {
        match self {
            Self::Word(word) => hash(stem(word).chars()),
            Self::Character(only) => hash([only]),
            Self::Pair(first, second) => hash([first, second]),
        }
    }

    pub(crate) fn is_function_word(self) -> bool {
        let is_listed = |character| FUNCTION_CHARACTERS.contains(character);
        match self {
            Self::Word(word) => FUNCTION_WORDS.split(' ').any(|listed| listed == word),
            Self::Character(only) => is_listed(only),
            Self::Pair(first, second) => is_listed(first) || is_listed(second),
        }
    }
}

/// FNV-1a. Hashes are stored, so this cannot be the standard library's, which may change.
pub(crate) fn hash(text: impl IntoIterator<Item = char>) -> u32 {
    let bytes = text.into_iter().flat_map(|c| u32::from(c).to_le_bytes());
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

fn is_unspaced(character: char) -> bool {
    matches!(character,
        '\u{0e01}'..='\u{0e4e}' // Thai
        | '\u{3041}'..='\u{30fa}' | 'ー' // Kana
        | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{3ffff}' | '々' | '〇' // Han
        | '\u{ac00}'..='\u{d7a3}' // Hangul, which joins particles to its words
    )
}

/// The text without case, accents and full-width forms.
pub(crate) fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let mut folded = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_ascii() || is_unspaced(character) {
            folded.push(character.to_ascii_lowercase());
            continue;
        }
        decompose_compatible(character, |part| {
            if !matches!(part, '\u{300}'..='\u{36f}') {
                folded.extend(part.to_lowercase());
            }
        });
    }
    folded
}

/// Visits the terms of folded text in order.
pub(crate) fn each<'a>(folded: &'a str, mut visit: impl FnMut(Term<'a>)) {
    let is_in_word = |c: char| !is_unspaced(c) && (c.is_alphanumeric() || is_emoji(c));
    let (mut rest, mut previous) = (folded, None);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if is_unspaced(first) {
            visit(Term::Character(first));
            if let Some(previous) = previous {
                visit(Term::Pair(previous, first));
            }
        } else if is_in_word(first) {
            if !is_emoji(first) {
                length = rest.find(|c| !is_in_word(c) || is_emoji(c)).unwrap_or(rest.len());
            }
            visit(Term::Word(rest.split_at(length).0));
        }
        previous = Some(first).filter(|c| is_unspaced(*c));
        rest = rest.split_at(length).1;
    }
}

fn is_emoji(character: char) -> bool {
    matches!(character, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}')
}

/// Cuts English inflections, so that "hike", "hikes", "hiked" and "hiking" meet.
pub(crate) fn stem(word: &str) -> &str {
    fn cut<'a>(word: &'a str, endings: &[&str]) -> Option<&'a str> {
        let mut stems = endings.iter().filter_map(|ending| word.strip_suffix(ending));
        stems.find(|stem| stem.len() >= 3 && stem.contains(['a', 'e', 'i', 'o', 'u', 'y']))
    }
    if !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        return word;
    }
    let singular = cut(word, &["s"]).filter(|stem| !stem.ends_with(['s', 'u']));
    let word = singular.unwrap_or(word);
    let word = cut(word, &["ing", "ied", "ed", "ie", "e", "y"]).unwrap_or(word);
    let word = cut(word, &["y"]).unwrap_or(word);
    match word.as_bytes() {
        [_, _, .., before, last] if before == last => word.split_at(word.len() - 1).0,
        _ => word,
    }
}

#[cfg(test)]
mod tests {
    use super::Term::{Character, Pair, Word};
    use super::*;

    #[test]
    fn mixed_text_splits_into_words_characters_and_pairs() {
        let text = folded("ＣＡＦÉ拿铁，好 A-12☕x");
        let mut terms = Vec::new();
        each(&text, |term| terms.push(term));
        let chinese = [Character('拿'), Character('铁'), Pair('拿', '铁'), Character('好')];
        let rest = ["a", "12", "☕", "x"].map(Word);
        assert_eq!(terms, [&[Word("cafe")][..], &chinese, &rest].concat());
    }

    #[test]
    fn forms_of_a_word_share_a_stem_and_other_words_do_not() {
        let families = [
            "hike hikes hiked hiking",
            "run runs running",
            "study studies studied studying",
            "class classes",
            "movie movies",
            "play plays played playing",
            "call calls called",
            "ring rings",
            "red",
        ];
        let mut seen = std::collections::HashSet::new();
        for family in families {
            let mut stems: Vec<_> = family.split(' ').map(stem).collect();
            stems.dedup();
            assert_eq!(stems.len(), 1, "{stems:?}");
            assert!(seen.insert(stems[0]), "{family}");
        }
    }
}
