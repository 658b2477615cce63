//! Keeps a view small, however much there is to show.

use std::collections::VecDeque;

/// The most characters in a caption, such as a tag or a button's label.
pub(crate) const LABEL: usize = 200;
/// The most characters in a card's title or subtitle.
pub(crate) const CARD_TEXT: usize = 500;
/// The most characters in a paragraph, a message or an error.
pub(super) const PARAGRAPH: usize = 10_000;

pub(crate) fn clip(text: &str, characters: usize) -> String {
    let mut ends = text.char_indices().skip(characters - 1);
    match (ends.next(), ends.next()) {
        (Some((end, _)), Some(_)) => format!("{}…", text.split_at(end).0),
        _ => text.to_owned(),
    }
}

/// Counts a list's items as they stream past, and keeps those in view. A window that would reach
/// past the end moves back, so it is full whenever the list is long enough.
pub(crate) struct Window<T> {
    size: usize,
    end: usize,
    pub total: usize,
    pub items: VecDeque<T>,
}

impl<T> Window<T> {
    pub(super) fn new(offset: u32, size: u32) -> Self {
        Self {
            size: size as usize,
            end: offset.saturating_add(size) as usize,
            total: 0,
            items: VecDeque::new(),
        }
    }

    pub(crate) fn push(&mut self, item: impl FnOnce() -> T) {
        if self.total < self.end {
            if self.items.len() == self.size {
                self.items.pop_front();
            }
            self.items.push_back(item());
        }
        self.total += 1;
    }

    pub(crate) fn with(mut self, items: impl IntoIterator<Item = T>) -> Self {
        items.into_iter().for_each(|item| self.push(|| item));
        self
    }

    /// Whether the items to come would only be counted.
    pub(crate) fn is_full(&self) -> bool {
        self.total >= self.end
    }

    pub(super) fn offset(&self) -> usize {
        self.total.min(self.end) - self.items.len()
    }
}
