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

/// How far `each_place` sees. Code has too many tokens to keep them all.
const AHEAD: usize = 64;

/// Visits each token, at the head of some that follow it, and its offset.
pub(super) fn each_place(source: &str, visit: &mut dyn FnMut(&[Token<'_>], usize)) {
    let (mut tokens, mut offsets) = (Vec::new(), Vec::new());
    each(source, &mut |token, offset| {
        tokens.push(token);
        offsets.push(offset);
        if tokens.len() == 2 * AHEAD {
            offsets
                .drain(..AHEAD)
                .enumerate()
                .for_each(|(at, offset)| visit(&tokens[at..], offset));
            tokens.drain(..AHEAD);
        }
    });
    offsets.into_iter().enumerate().for_each(|(at, offset)| visit(&tokens[at..], offset));
}

/// Visits each token, and the offset at which it begins.
pub(super) fn each<'a>(source: &'a str, visit: &mut dyn FnMut(Token<'a>, usize)) {
    let (bytes, mut at, mut last) = (source.as_bytes(), 0, None);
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
                    visit(piece, at);
                    (Some(Token::Mark(b'+')), end + 2)
                } else {
                    (Some(piece), end + 1)
                }
            }
            [b'/', ..] if expects_value(last.as_ref()) => {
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
        if let Some(token) = token {
            visit(token, at);
            last = Some(token);
        }
        at = end;
    }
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
        let mut words = String::new();
        each_place(&format!("{source};").repeat(20), &mut |code, _| {
            if let Token::Word(word) = code[0] {
                words += word;
            }
        });
        assert_eq!(words, "abcdefghi".repeat(20));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_gives_tokens_that_begin_at_characters(source in r#"[a字 \n/*\\'"`${}\[\]]{0,30}"#) {
            let mut offsets = Vec::new();
            each(&source, &mut |_, offset| offsets.push(offset));
            prop_assert!(offsets.iter().all(|at| source.is_char_boundary(*at)));
        }
    }
}
