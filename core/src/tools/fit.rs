//! Makes what a model gets fit a small context.

/// How much a model can take. The default sets no bounds.
///
/// Sizes are in characters. Reckon a token for each Chinese character, or four English ones.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[cfg_attr(not(feature = "uniffi"), non_exhaustive)]
pub struct ContextLimits {
    /// Offer only this many tools, and only their plugins' prompts.
    pub max_tools: Option<u32>,
    /// With `max_tools`, choose the tools that best match this text: the user's message. Pinned
    /// and recently used tools stay.
    pub relevant_to: Option<String>,
    /// The most characters in the plugins' part of the system prompt.
    pub max_prompt_chars: Option<u32>,
    /// The most characters in one tool result.
    pub max_result_chars: Option<u32>,
}

/// Shortens text to `most` characters, the mark included. Gives whether the text was cut.
pub(crate) fn cut(text: &mut String, most: Option<u32>) -> bool {
    cut_again(text, most, 0)
}

/// As [`cut`], for a text that may be what is left of one of `whole` characters.
pub(crate) fn cut_again(text: &mut String, most: Option<u32>, whole: usize) -> bool {
    let Some(most) = most.map(|most| most as usize) else {
        return false;
    };
    let length = text.chars().count();
    if length <= most {
        return false;
    }
    let length = length.max(whole);
    let marks = [format!("…[cut from {length} characters]"), "…".to_owned()];
    let mark = marks.into_iter().find(|mark| mark.chars().count() <= most).unwrap_or_default();
    let kept = text.char_indices().nth(most - mark.chars().count());
    text.truncate(kept.map_or(0, |(end, _)| end));
    text.push_str(&mark);
    text.shrink_to_fit();
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cut_text_is_marked_and_never_over_the_limit() {
        for most in 0..=61 {
            let mut text = "汉😀a".repeat(20);
            assert_eq!(cut(&mut text, Some(most)), most < 60);
            assert_eq!(text.chars().count(), most.min(60) as usize);
            assert_eq!(text.contains('…'), (1..60).contains(&most));
        }
    }
}
