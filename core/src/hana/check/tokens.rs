//! Splits JavaScript just far enough to tell code from comments, strings and regular expressions.

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Token<'a> {
    /// A name, a keyword or a number.
    Word(&'a str),
    /// A string, or a piece of a template, with its escapes as written.
    Text(&'a str),
    Mark(u8),
    Pattern,
}

/// The words after which a slash begins a regular expression.
const OPERATOR_WORDS: [&str; 12] = [
    "await", "case", "delete", "do", "else", "in", "new", "of", "return", "typeof", "void", "yield",
];

/// The source's tokens, and the offset at which each begins.
pub(super) fn split(source: &str) -> (Vec<Token<'_>>, Vec<usize>) {
    let (bytes, mut at) = (source.as_bytes(), 0);
    let (mut tokens, mut offsets) = (Vec::new(), Vec::new());
    // For each open brace, whether it is a template's.
    let mut braces = Vec::new();
    let text = |from, to| source.get(from..to).unwrap_or_default();
    while let Some(rest @ [first, ..]) = bytes.get(at..) {
        let (token, end) = match rest {
            [b'/', b'/', ..] | [b'#', b'!', ..] => (None, after(bytes, at, b"\n")),
            [b'/', b'*', ..] => (None, after(bytes, at + 2, b"*/")),
            _ if first.is_ascii_whitespace() => (None, at + 1),
            [b'"' | b'\'', ..] => {
                let end = unescaped(bytes, at + 1, |it| it[0] == *first || it[0] == b'\n');
                (Some(Token::Text(text(at + 1, end))), end + 1)
            }
            _ if *first == b'`' || (*first == b'}' && braces.pop() == Some(true)) => {
                let end = unescaped(bytes, at + 1, |it| it[0] == b'`' || it.starts_with(b"${"));
                let piece = Token::Text(text(at + 1, end));
                if bytes.get(end) == Some(&b'$') {
                    braces.push(true);
                    tokens.push(piece);
                    offsets.push(at);
                    (Some(Token::Mark(b'+')), end + 2)
                } else {
                    (Some(piece), end + 1)
                }
            }
            [b'/', ..] if expects_value(tokens.last()) => {
                let mut is_in_class = false;
                let end = unescaped(bytes, at + 1, |it| {
                    is_in_class = it[0] == b'[' || (is_in_class && it[0] != b']');
                    it[0] == b'\n' || (it[0] == b'/' && !is_in_class)
                });
                (Some(Token::Pattern), end + 1)
            }
            _ if is_in_word(*first) => {
                let end = at + rest.iter().take_while(|byte| is_in_word(**byte)).count();
                (Some(Token::Word(text(at, end))), end)
            }
            _ => {
                braces.extend((*first == b'{').then_some(false));
                (Some(Token::Mark(*first)), at + 1)
            }
        };
        offsets.extend(token.map(|_| at));
        tokens.extend(token);
        at = end;
    }
    (tokens, offsets)
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || byte == b'_' || byte == b'$'
}

fn expects_value(last: Option<&Token>) -> bool {
    match last {
        None => true,
        Some(Token::Mark(mark)) => !b")]".contains(mark),
        Some(Token::Word(word)) => OPERATOR_WORDS.contains(word),
        Some(_) => false,
    }
}

fn after(bytes: &[u8], from: usize, end: &[u8]) -> usize {
    let found = bytes[from..].windows(end.len()).position(|it| it == end);
    found.map_or(bytes.len(), |length| from + length + end.len())
}

/// The first place that is an end and follows no backslash.
fn unescaped(bytes: &[u8], mut at: usize, mut is_end: impl FnMut(&[u8]) -> bool) -> usize {
    while let Some(rest @ [first, ..]) = bytes.get(at..) {
        match first {
            b'\\' => at += 2,
            _ if is_end(rest) => return at,
            _ => at += 1,
        }
    }
    bytes.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_code_gives_words() {
        let source = r#"a /* x */ / b / c; // x
            d = /['"/]x\//; e = 'x\'x' + `x${f({ g: `x${h}` })}x'` + i"#;
        let words = split(source).0.into_iter().filter_map(|token| match token {
            Token::Word(word) => Some(word),
            _ => None,
        });
        assert_eq!(String::from_iter(words), "abcdefghi");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_gives_tokens_that_begin_at_characters(source in r#"[a字 \n/*\\'"`${}\[\]]{0,30}"#) {
            let (tokens, offsets) = split(&source);
            prop_assert_eq!(tokens.len(), offsets.len());
            prop_assert!(offsets.iter().all(|at| source.is_char_boundary(*at)));
        }
    }
}
