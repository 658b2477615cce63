//! Splits a model's text at markers, such as the tags around its reasoning, as the text streams.

use std::mem::take;

const TAGS: [&str; 3] = ["think", "thinking", "thought"];
const CLOSING_TAG: &str = "</think>";

/// Passes text on until a marker, and holds back whatever may be the marker's start.
pub(super) struct UntilMarker {
    marker: String,
    held: String,
}

impl UntilMarker {
    pub(super) fn new(marker: String) -> Self {
        Self { marker, held: String::new() }
    }

    /// Gives the text that is surely before the marker, and once that is found, the text after it.
    pub(super) fn push(&mut self, text: &str) -> (String, Option<String>) {
        let mut text = take(&mut self.held) + text;
        if let Some((before, after)) = text.split_once(&self.marker) {
            return (before.to_owned(), Some(after.to_owned()));
        }
        let mut places = text.len().saturating_sub(self.marker.len())..text.len();
        let may_begin = |at: &usize| text.get(*at..).is_some_and(|it| self.marker.starts_with(it));
        if let Some(at) = places.find(may_begin) {
            self.held = text.split_off(at);
        }
        (text, None)
    }

    pub(super) fn finish(self) -> String {
        self.held
    }
}

/// A reply's text, parted into its reasoning and its answer.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Split {
    pub reasoning: String,
    pub answer: String,
}

/// Takes a leading `<think>` block out of a reply. One further on belongs to the answer.
#[derive(Default)]
pub(super) enum ReasoningSplitter {
    #[default]
    AtStart,
    /// All of the reply so far may still lead to an opening tag.
    Undecided {
        blank: String,
        tag: String,
    },
    Thinking(UntilMarker),
    /// The white space after the block is neither reasoning nor answer.
    AfterThinking,
    /// The reply has opened no block, but its template may have.
    PerhapsAnswering,
    Answering,
}

impl ReasoningSplitter {
    pub(super) fn split(reply: &str) -> Split {
        let mut splitter = Self::default();
        let mut split = splitter.push(reply);
        let rest = splitter.finish();
        split.reasoning += &rest.reasoning;
        split.answer += &rest.answer;
        split
    }

    pub(super) fn push(&mut self, text: &str) -> Split {
        let mut split = Split::default();
        match self {
            Self::AtStart => {
                if let Some((reasoning, answer)) = split_at_lone_closing_tag(text) {
                    *self = Self::AfterThinking;
                    split.reasoning = reasoning.to_owned();
                    split.answer = self.push(answer).answer;
                    return split;
                }
                *self = Self::Undecided { blank: String::new(), tag: String::new() };
                return self.push(text);
            }
            Self::Undecided { blank, tag } => {
                let rest = if tag.is_empty() { text.trim_start() } else { text };
                blank.push_str(text.strip_suffix(rest).unwrap_or_default());
                tag.push_str(rest);
                let (mut opened, mut may_open) = (None, false);
                for name in TAGS {
                    let opening = format!("<{name}>");
                    may_open |= opening.starts_with(tag.as_str());
                    opened = opened.or(tag.strip_prefix(&opening).map(|it| (name, it.to_owned())));
                }
                if let Some((name, rest)) = opened {
                    *self = Self::Thinking(UntilMarker::new(format!("</{name}>")));
                    return self.push(&rest);
                } else if !may_open {
                    split.answer = take(blank) + tag;
                    *self = Self::PerhapsAnswering;
                }
            }
            Self::Thinking(until_closed) => {
                let (reasoning, after) = until_closed.push(text);
                if let Some(after) = after {
                    *self = Self::AfterThinking;
                    split = self.push(&after);
                }
                split.reasoning = reasoning;
            }
            Self::AfterThinking => {
                split.answer = text.trim_start().to_owned();
                if !split.answer.is_empty() {
                    *self = Self::Answering;
                }
            }
            Self::PerhapsAnswering | Self::Answering => split.answer = text.to_owned(),
        }
        split
    }

    /// Whether the last `fresh` bytes of a reply, which are not pushed yet, show that the text
    /// given as its answer was reasoning.
    pub(super) fn is_misled(&mut self, reply: &str, fresh: usize) -> bool {
        let near = reply.floor_char_boundary(reply.len().saturating_sub(fresh + CLOSING_TAG.len()));
        let has_tag = || reply.get(near..).is_some_and(|end| end.contains(CLOSING_TAG));
        if !matches!(self, Self::PerhapsAnswering) || !has_tag() {
            return false;
        }
        *self = Self::Answering;
        split_at_lone_closing_tag(reply).is_some()
    }

    fn finish(self) -> Split {
        let mut split = Split::default();
        match self {
            Self::Undecided { blank, tag } => split.answer = blank + &tag,
            Self::Thinking(until_closed) => split.reasoning = until_closed.finish(),
            _ => {}
        }
        split
    }
}

/// Some chat templates open the block themselves, so that the reply only closes it. A tag that is
/// spoken of has a space or a quotation mark before it.
fn split_at_lone_closing_tag(text: &str) -> Option<(&str, &str)> {
    let (before, after) = text.split_once(CLOSING_TAG)?;
    let is_spoken_of = before.ends_with([' ', '`', '"', '\'']) || before.contains("<think>");
    (!is_spoken_of).then_some((before, after))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_splits_the_same_in_pieces_as_whole() {
        for (reply, reasoning, answer) in [
            ("\n<think>a < b</th</think>\n\n四 ", "a < b</th", "四 "),
            ("<thinking>hm</thinking>ok", "hm", "ok"),
            ("<think>cut off</thi", "cut off</thi", ""),
            (" <b>use <think>x</think>", "", " <b>use <think>x</think>"),
            ("Write `</think>`.", "", "Write `</think>`."),
            ("<thi", "", "<thi"),
        ] {
            let expected = Split { reasoning: reasoning.into(), answer: answer.into() };
            assert_eq!(ReasoningSplitter::split(reply), expected);
            let mut splitter = ReasoningSplitter::default();
            let letters = reply.chars().map(String::from);
            let mut pieces = Vec::from_iter(letters.map(|letter| splitter.push(&letter)));
            pieces.push(splitter.finish());
            let joined = Split {
                reasoning: pieces.iter().map(|it| &*it.reasoning).collect(),
                answer: pieces.iter().map(|it| &*it.answer).collect(),
            };
            assert_eq!(joined, expected);
        }
    }

    #[test]
    fn a_block_that_the_template_opened_is_found_in_the_whole_reply() {
        let split = ReasoningSplitter::split("A sum.\n</think>\n\nFour.");
        assert_eq!((&*split.reasoning, &*split.answer), ("A sum.\n", "Four."));
    }
}
