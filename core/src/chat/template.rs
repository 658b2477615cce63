//! Lays messages out as one text, for a model that only completes text.

use super::paragraphs;
use crate::hosts::{ChatTemplate, ModelMessage, ModelRole};

impl ChatTemplate {
    /// Makes the prompt, which ends where the model's reply is to begin.
    pub(super) fn render(&self, messages: &[ModelMessage]) -> String {
        let (mut prompt, mut instructions) = (String::new(), String::new());
        for message in messages {
            let mut text = self.without_markers(message.text());
            let start = match message.role {
                ModelRole::System if self.system_start.is_empty() => {
                    instructions = paragraphs([instructions, text]);
                    continue;
                }
                ModelRole::System => &self.system_start,
                ModelRole::Assistant => &self.assistant_start,
                ModelRole::User | ModelRole::Tool => {
                    text = paragraphs([std::mem::take(&mut instructions), text]);
                    &self.user_start
                }
            };
            prompt.extend([start, &text, &self.end].map(String::as_str));
        }
        prompt + &self.assistant_start
    }

    /// What the model writes to end its reply. A model that sets no such marker may go on with the
    /// user's next message instead.
    pub(super) fn stop_marker(&self) -> Option<String> {
        let mut markers = [self.end.trim(), self.user_start.trim()].into_iter();
        markers.find(|it| !it.is_empty()).map(str::to_owned)
    }

    /// A space after its first character makes a marker plain text, so that no message can end
    /// itself or speak as another.
    fn without_markers(&self, mut text: String) -> String {
        let markers = [&self.system_start, &self.user_start, &self.assistant_start, &self.end];
        for marker in markers {
            // Of "<|im_start|>user", the tokenizer knows the part up to the bracket.
            let token = marker.trim().split_inclusive(['>', ']']).next();
            let mut letters = token.unwrap_or_default().chars();
            if let Some(first) = letters.next() {
                let rest = letters.as_str();
                text = text.replace(&format!("{first}{rest}"), &format!("{first} {rest}"));
            }
        }
        text
    }
}
