//! A README as plain paragraphs, since a view has no rich text.

use super::TextStyle;
use super::screen::Drawing;

const MOST_BLOCKS: usize = 200;

impl Drawing {
    pub(crate) fn markdown(&mut self, id: &str, source: &str) {
        let mut blocks = blocks(source);
        if blocks.len() > MOST_BLOCKS {
            blocks.truncate(MOST_BLOCKS);
            blocks.push((TextStyle::Caption, "…".to_owned()));
        }
        for (number, (style, text)) in blocks.into_iter().enumerate() {
            self.text(&format!("{id}/{number}"), style, &text);
        }
    }
}

/// Splits Markdown into headings, paragraphs and code. What is inside a line stays as written.
fn blocks(source: &str) -> Vec<(TextStyle, String)> {
    let mut blocks: Vec<(TextStyle, String)> = Vec::new();
    let (mut is_code, mut is_open) = (false, false);
    for line in source.lines().map(str::trim_end) {
        let title = line.trim_start_matches('#').strip_prefix(' ');
        let item = ["- ", "* "].iter().find_map(|it| line.strip_prefix(it));
        let (style, text) = match (title.filter(|_| line.starts_with('#')), item) {
            _ if line.trim_start().starts_with("```") => {
                (is_code, is_open) = (!is_code, false);
                continue;
            }
            _ if is_code => (TextStyle::Caption, line.to_owned()),
            _ if line.is_empty() => {
                is_open = false;
                continue;
            }
            (Some(title), _) => (TextStyle::Title, title.to_owned()),
            (_, Some(item)) => (TextStyle::Body, format!("• {item}")),
            _ => (TextStyle::Body, line.to_owned()),
        };
        match blocks.last_mut() {
            Some((_, last)) if is_open && style != TextStyle::Title => last.extend(["\n", &text]),
            _ => blocks.push((style, text)),
        }
        if blocks.len() > MOST_BLOCKS {
            break;
        }
        is_open = style != TextStyle::Title;
    }
    blocks
}
