//! Masks secrets in what a plugin logs or throws.

use std::cmp::Reverse;
use std::ops::Range;

use indexmap::IndexSet;

pub(super) const MASK: &str = "********";
/// Masking anything shorter would garble ordinary text, and so give the secret away.
const SHORTEST_SECRET: usize = 4;

/// A plugin can make up secrets without end. Past either bound, the least like a key are forgotten.
const MOST_SECRETS: usize = 1024;
const MOST_BYTES: usize = 1 << 20;
/// The first secrets are those that the plugin started with, which the user may have entered.
const KEPT_FIRST: usize = 64;

/// The secrets, oldest first.
#[derive(Default)]
pub(crate) struct Redactor(IndexSet<String>);

impl Redactor {
    pub(crate) fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let mut redactor = Self::default();
        redactor.add(secrets);
        redactor
    }

    pub(crate) fn add(&mut self, secrets: impl IntoIterator<Item = String>) {
        for secret in secrets {
            let secret = without_scheme(secret.trim());
            if secret.len() < SHORTEST_SECRET || self.0.contains(secret) {
                continue;
            }
            while self.0.iter().map(String::len).sum::<usize>() > MOST_BYTES {
                let longest = self.0.iter().enumerate().rev().max_by_key(|(_, it)| it.len());
                self.0.shift_remove_index(longest.map_or(0, |(place, _)| place));
            }
            if self.0.len() == MOST_SECRETS {
                self.0.shift_remove_index(KEPT_FIRST);
            }
            self.0.insert(secret.to_owned());
        }
    }

    /// Finds a secret as it is, inside JSON, and in every spelling that a URL can give it.
    pub(crate) fn apply(&self, text: &str) -> String {
        let mut spellings = Vec::new();
        for secret in self.0.iter().filter(|secret| secret.len() <= text.len()) {
            let json = serde_json::Value::from(secret.as_str()).to_string();
            let in_json = json.strip_prefix('"').and_then(|it| it.strip_suffix('"'));
            spellings.extend(in_json.filter(|it| it != secret).map(str::to_owned));
            spellings.push(secret.clone());
        }
        // Longest first, or a secret that holds another would be half shown.
        spellings.sort_by_key(|spelling| Reverse(spelling.len()));
        // Exact spellings go first, since a stray `%` before one changes how it decodes.
        let exact = spellings.iter().fold(text.to_owned(), |text, it| text.replace(it, MASK));
        if spellings.is_empty() {
            return exact;
        }
        mask_decoded(&exact, &spellings)
    }
}

fn mask_decoded(text: &str, spellings: &[String]) -> String {
    // Each byte becomes one character, so that the standard library's linear search can be used.
    let plain = |text: &str| String::from_iter(decoded(text).map(|(_, byte)| char::from(byte)));
    let (haystack, mut found) = (plain(text), Vec::new());
    for needle in spellings.iter().map(|it| plain(it)).filter(|it| it.len() >= SHORTEST_SECRET) {
        found.extend(haystack.match_indices(&needle).map(|(at, _)| (at, at + needle.len())));
    }
    found.sort_unstable();
    let (mut found, mut masked) = (found.into_iter().peekable(), Vec::new());
    let (mut at, mut hidden_until, mut copied) = (0, 0, 0);
    for (source, byte) in decoded(text) {
        if at >= hidden_until && found.peek().is_some_and(|next| next.0 == at) {
            masked.extend(&text.as_bytes()[copied..source.start]);
            masked.extend(MASK.as_bytes());
        }
        while let Some((_, end)) = found.next_if(|next| next.0 == at) {
            hidden_until = hidden_until.max(end);
        }
        if at < hidden_until {
            copied = source.end;
        }
        at += char::from(byte).len_utf8();
    }
    masked.extend(&text.as_bytes()[copied..]);
    String::from_utf8_lossy(&masked).into_owned()
}

/// The text's bytes with what a URL can do to them undone, each with its place in the text. A URL
/// escapes bytes, perhaps more than once, has `+` for a space, lowers a host's case, turns
/// backslashes over, and drops tabs and line breaks.
fn decoded(text: &str) -> impl Iterator<Item = (Range<usize>, u8)> {
    let (bytes, mut at) = (text.as_bytes(), 0);
    let escaped = |at: usize| {
        let digit = |at: usize| char::from(*bytes.get(at)?).to_digit(16);
        u8::try_from(digit(at)? * 16 + digit(at + 1)?).ok()
    };
    let next = move || {
        let (start, mut byte) = (at, *bytes.get(at)?);
        at += 1;
        while byte == b'%'
            && let Some(meant) = escaped(at)
        {
            (byte, at) = (meant, at + 2);
        }
        Some((
            start..at,
            match byte {
                b'+' => b' ',
                b'\\' => b'/',
                other => other.to_ascii_lowercase(),
            },
        ))
    };
    std::iter::from_fn(next).filter(|(_, byte)| !b"\t\n\r".contains(byte))
}

/// People paste `Bearer KEY`, and plugins take the key out of it.
fn without_scheme(secret: &str) -> &str {
    match secret.split_once(' ') {
        Some((scheme, key))
            if scheme.eq_ignore_ascii_case("bearer") && key.trim().len() >= SHORTEST_SECRET =>
        {
            key.trim()
        }
        _ => secret,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use url::{Url, form_urlencoded};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn no_part_of_a_url_spells_a_secret_out(secret in "K[ -\"$&-.0->@-~é茶]{4,12}Z") {
            let redactor = Redactor::new([secret.clone()]);
            let form = |text: &str| String::from_iter(form_urlencoded::byte_serialize(text.as_bytes()));
            let mut url = Url::parse("https://a.test/").unwrap();
            url.set_query(Some(&secret));
            url.set_fragment(Some(&secret));
            url.set_password(Some(&secret)).unwrap();
            let parts = [url.query(), url.fragment(), url.password()].map(Option::unwrap);
            for spelling in parts.into_iter().chain([&*form(&secret), &form(&form(&secret))]) {
                let masked = redactor.apply(&format!("茶 k={spelling}&n=1"));
                prop_assert_eq!(masked, "茶 k=********&n=1");
            }
        }
    }

    #[test]
    fn other_text_stays_as_it_is() {
        let redactor = Redactor::new(["ab12cd".to_owned(), "one two".to_owned()]);
        let masked = redactor.apply("50%ab12cd, 100%25 A+B\n%zz one+twoone%20two é");
        assert_eq!(masked, "50%********, 100%25 A+B\n%zz **************** é");
    }

    #[test]
    fn endless_secrets_push_out_neither_the_first_nor_the_last() {
        let mut redactor = Redactor::new(["the user's".to_owned()]);
        redactor.add((0..2000).map(|n| format!("short {n:04}")));
        redactor.add((0..40).map(|n| format!("{n}{}", "x".repeat(100_000))));
        assert!(redactor.0.len() <= MOST_SECRETS);
        assert!(redactor.0.iter().map(String::len).sum::<usize>() < MOST_BYTES + 100_010);
        let text = format!("the user's short 1999 39{}", "x".repeat(100_000));
        assert_eq!(redactor.apply(&text), [MASK; 3].join(" "));
    }
}
