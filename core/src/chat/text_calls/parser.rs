//! Reads tool calls out of a model's own text as it streams.

use std::collections::HashSet;
use std::mem::take;

use super::ModelTool;
use super::prompt::{ANSWER_KEY, CALL_CLOSE, CALL_OPEN};
use crate::chat::reply::MOST_PARTS;
use crate::json_text::JsonText;

/// Stands in for a name that cannot be read, since servers refuse a history with an empty one.
const UNNAMED: &str = "unnamed_tool";
const FENCES: [&str; 3] = ["```json", "```", ""];
const BARE_STARTS: [&str; 3] = ["{\"", "[{\"", "[]"];

/// What remained of a reply when it ended.
#[derive(Debug, Default, PartialEq)]
pub(in crate::chat) struct ParsedReply {
    /// The text that `push` had not yet given.
    pub text: String,
    /// Each call's name, and its arguments as the model wrote them, which may not be valid JSON.
    pub calls: Vec<(String, String)>,
    /// The model wrote an empty list, and no call.
    pub declined: bool,
}

/// Lets a reply's prose through and holds its calls back. It takes one character at a time, so the
/// way that the reply was split into chunks cannot matter.
pub(in crate::chat) struct CallReader {
    offered: HashSet<String>,
    state: State,
    /// Characters whose meaning is not yet known.
    held: String,
    /// White space that is shown only if more prose follows, or if the reply has no block.
    gap: String,
    has_block: bool,
    has_prose: bool,
    read: ParsedReply,
}

enum State {
    /// The reply may yet prove to be untagged JSON. `lead` is its start, without white space.
    Opening {
        lead: String,
    },
    /// The reply has been only JSON so far.
    Bare {
        lead: String,
        nesting: Nesting,
    },
    /// The reader is inside the string of a wrapped answer.
    Answer,
    AfterAnswer,
    Prose,
    /// The reader is inside a `<tool_call>` block.
    Block(Nesting),
}

impl CallReader {
    pub(in crate::chat) fn new(tools: &[ModelTool]) -> Self {
        Self {
            offered: tools.iter().map(|tool| tool.name.clone()).collect(),
            state: State::Opening { lead: String::new() },
            held: String::new(),
            gap: String::new(),
            has_block: false,
            has_prose: false,
            read: ParsedReply::default(),
        }
    }

    /// Takes the next piece of the reply, and gives the text that is now safe to show.
    pub(in crate::chat) fn push(&mut self, text: &str) -> String {
        self.feed(text);
        take(&mut self.read.text)
    }

    pub(in crate::chat) fn finish(mut self) -> ParsedReply {
        if matches!(self.state, State::Opening { .. } | State::Bare { .. }) {
            if let Some(calls) = self.bare_calls() {
                return ParsedReply { text: String::new(), declined: calls.is_empty(), calls };
            }
            self.reread_as_prose();
        }
        if matches!(self.state, State::Block(_)) {
            let written = |length: &usize| {
                CALL_CLOSE.get(..*length).is_some_and(|start| self.held.ends_with(start))
            };
            let cut_tag = (1..CALL_CLOSE.len()).rfind(written).unwrap_or(0);
            self.end_block(cut_tag);
        }
        if matches!(self.state, State::Prose) {
            self.show_held();
        }
        if !self.has_block {
            self.read.text += &self.gap;
        }
        self.read.declined &= self.read.calls.is_empty();
        self.read
    }

    fn feed(&mut self, text: &str) {
        for character in text.chars() {
            self.held.push(character);
            match &mut self.state {
                State::Opening { lead } if !character.is_whitespace() => {
                    lead.push(character);
                    self.read_opening();
                }
                State::Opening { .. } => {}
                State::Bare { lead, nesting } => {
                    if nesting.depth == 0 && !is_between_values(character) {
                        self.reread_as_prose();
                        continue;
                    }
                    nesting.step(character);
                    if lead.len() < 2 * ANSWER_KEY.len() && !character.is_whitespace() {
                        lead.push(character);
                        if opens_answer(lead) {
                            self.held.clear();
                            self.state = State::Answer;
                        }
                    }
                }
                State::Answer => self.read_answer(),
                State::AfterAnswer => self.held.clear(),
                State::Prose => self.read_prose(character),
                State::Block(nesting) => {
                    nesting.step(character);
                    if nesting.in_string {
                        continue;
                    }
                    if self.held.ends_with(CALL_CLOSE) {
                        self.end_block(CALL_CLOSE.len());
                    } else if self.held.ends_with(CALL_OPEN) {
                        self.end_block(CALL_OPEN.len());
                        self.state = State::Block(Nesting::default());
                    }
                }
            }
        }
    }

    fn read_opening(&mut self) {
        let State::Opening { lead } = &self.state else {
            return;
        };
        let json = without_fence(lead);
        if BARE_STARTS.contains(&json) {
            let mut nesting = Nesting::default();
            json.chars().for_each(|character| nesting.step(character));
            self.state = State::Bare { lead: json.to_owned(), nesting };
        } else if !FENCES.iter().any(|fence| fence.starts_with(lead.as_str()))
            && !BARE_STARTS.iter().any(|start| start.starts_with(json))
        {
            self.reread_as_prose();
        }
    }

    fn reread_as_prose(&mut self) {
        self.state = State::Prose;
        let held = take(&mut self.held);
        self.feed(&held);
    }

    fn read_prose(&mut self, last: char) {
        if self.held == CALL_OPEN {
            self.held.clear();
            self.has_block = true;
            self.state = State::Block(Nesting::default());
        } else if !CALL_OPEN.starts_with(&self.held) {
            // `<` is only at the start of the tag, so no other character can begin it anew.
            let begins_tag = last == '<';
            if begins_tag {
                self.held.pop();
            }
            self.show_held();
            self.held.extend(begins_tag.then_some(last));
        }
    }

    fn show_held(&mut self) {
        for character in self.held.drain(..) {
            if character.is_whitespace() {
                self.gap.push(character);
                continue;
            }
            if self.has_prose || !self.has_block {
                self.read.text += &self.gap;
            }
            self.gap.clear();
            self.read.text.push(character);
            self.has_prose = true;
        }
    }

    /// `held` is one character of a JSON string, or an escape that may be incomplete.
    fn read_answer(&mut self) {
        const LONGEST_ESCAPE: usize = r"\ud83d\ude00".len();
        if self.held == "\"" {
            self.state = State::AfterAnswer;
        } else if !self.held.starts_with('\\') {
            self.read.text += &self.held;
        } else if let Ok(decoded) = serde_json::from_str::<String>(&format!("\"{}\"", self.held)) {
            self.read.text += &decoded;
        } else if self.held.len() < LONGEST_ESCAPE && self.held.chars().all(is_in_unicode_escape) {
            return;
        } else {
            self.read.text.push(char::REPLACEMENT_CHARACTER);
            // The character that broke the escape is the answer's next.
            if let Some(next) = self.held.pop().filter(|last| !is_in_unicode_escape(*last)) {
                self.held = next.into();
                self.read_answer();
            }
        }
        self.held.clear();
    }

    /// `tag_length` is how much of `held` is the tag that ended the block.
    fn end_block(&mut self, tag_length: usize) {
        let mut body = take(&mut self.held);
        body.truncate(body.len() - tag_length);
        let (objects, rest) = split_objects(&body);
        self.state = State::Prose;
        if self.read.calls.len() >= MOST_PARTS {
            self.held = body;
            return self.show_held();
        } else if !objects.is_empty() {
            for object in objects {
                let call = call_of(JsonText::of(object));
                self.read.calls.push(call.unwrap_or_else(|| self.broken_call(object)));
            }
        } else if rest.is_empty() || body.trim_start().starts_with("[]") {
            self.read.declined = true;
        } else {
            self.read.calls.push(self.broken_call(body.trim()));
            return;
        }
        self.held = rest.to_owned();
        self.show_held();
    }

    /// The whole text stands as the arguments, so that the call fails and the model hears why.
    fn broken_call(&self, text: &str) -> (String, String) {
        // Valid JSON could pass as arguments, and run a tool that it merely mentions.
        let is_json = JsonText::checked(text).is_ok();
        let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-');
        let name = words.find(|word| !is_json && self.offered.contains(*word));
        (name.unwrap_or(UNNAMED).to_owned(), text.to_owned())
    }

    /// The calls of a reply that is nothing but JSON, if it is an empty list or names an offered tool.
    fn bare_calls(&self) -> Option<Vec<(String, String)>> {
        if !matches!(&self.state, State::Bare { nesting, .. } if nesting.depth == 0) {
            return None;
        }
        let (objects, "") = split_objects(&self.held) else {
            return None;
        };
        let calls = objects.into_iter().map(|object| {
            let object = JsonText::of(object);
            // With other keys, such as a description, it is data about a tool.
            let is_call_key = |(key, _): (String, _)| {
                matches!(key.as_str(), "name" | "arguments" | "parameters" | "type" | "id")
            };
            call_of(object).filter(|_| object.members().all(is_call_key))
        });
        let calls: Vec<_> = calls.collect::<Option<_>>()?;
        let is_offered = calls.iter().any(|(name, _)| self.offered.contains(name));
        (is_offered || calls.is_empty()).then_some(calls)
    }
}

/// Follows JSON's strings and brackets, whether or not the JSON is valid.
#[derive(Default)]
struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    fn step(&mut self, character: char) {
        match (self.in_string, character) {
            _ if self.escaped => self.escaped = false,
            (true, '\\') => self.escaped = true,
            (_, '"') if self.depth > 0 => self.in_string = !self.in_string,
            (false, '{' | '[') => self.depth += 1,
            (false, '}' | ']') => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}

fn without_fence(text: &str) -> &str {
    FENCES.iter().find_map(|fence| text.strip_prefix(fence)).unwrap_or(text)
}

fn opens_answer(lead: &str) -> bool {
    lead.strip_prefix("{\"").and_then(|rest| rest.strip_prefix(ANSWER_KEY)) == Some("\":\"")
}

fn is_in_unicode_escape(character: char) -> bool {
    matches!(character, '\\' | 'u') || character.is_ascii_hexdigit()
}

fn is_between_values(character: char) -> bool {
    character.is_whitespace() || matches!(character, ',' | '`' | '{')
}

/// The objects that `text` starts with, in a list or not, and what follows them. The last object
/// may be unfinished. Objects past the limit on a reply's parts count as what follows.
fn split_objects(text: &str) -> (Vec<&str>, &str) {
    let is_filler = |c: char| c.is_whitespace() || matches!(c, ',' | '`' | '[' | ']' | '}');
    let mut objects = Vec::new();
    let mut rest = without_fence(text.trim_start());
    loop {
        rest = rest.trim_start_matches(is_filler);
        if !rest.starts_with('{') || objects.len() == MOST_PARTS {
            return (objects, rest);
        }
        let mut nesting = Nesting::default();
        let last = rest.find(|character| {
            nesting.step(character);
            nesting.depth == 0
        });
        let (object, after) = rest.split_at(last.map_or(rest.len(), |last| last + 1));
        objects.push(object);
        rest = after;
    }
}

fn call_of(object: JsonText<'_>) -> Option<(String, String)> {
    let [name, arguments, parameters] = object.pick(["name", "arguments", "parameters"]);
    let (name, written) = (name.text()?, if arguments.is_null() { parameters } else { arguments });
    let arguments = match written.as_json() {
        "null" | "\"\"" => "{}".to_owned(),
        json => written.text().unwrap_or_else(|| json.to_owned()),
    };
    (!name.is_empty()).then_some((name, arguments))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ADD: &str = r#"{"name": "add", "arguments": {"title": "a"}}"#;

    fn reader() -> CallReader {
        let tool = |name: &str| ModelTool {
            name: name.into(),
            description: String::new(),
            parameters_json: "{}".into(),
        };
        CallReader::new(&[tool("add"), tool("list")])
    }

    fn read_chunks<'a>(chunks: impl IntoIterator<Item = &'a str>) -> ParsedReply {
        let mut reader = reader();
        let shown: String = chunks.into_iter().map(|chunk| reader.push(chunk)).collect();
        let rest = reader.finish();
        ParsedReply { text: shown + &rest.text, ..rest }
    }

    #[track_caller]
    fn assert_reads(reply: &str, text: &str, calls: &[(&str, &str)]) {
        let calls = calls.iter().map(|&(name, json)| (name.into(), json.into())).collect();
        assert_eq!(
            read_chunks([reply]),
            ParsedReply { text: text.into(), calls, declined: false },
            "{reply}"
        );
    }

    #[test]
    fn reads_a_call_in_each_form() {
        for form in [
            "<tool_call>@</tool_call>",
            "\n<tool_call>\n[@,\n]\n</tool_call>\n",
            "<tool_call>[@]",
            "<tool_call>[@",
            "<tool_call>@</tool_",
            "<tool_call>@}</tool_call>",
            "<tool_call>```json\n@\n```</tool_call>",
            "<tool_call>[]</tool_call><tool_call>@",
            "@",
            " [ @ ]\n",
            "```json\n@\n```",
            "```\n[@]\n```\n",
            r#"{"type": "function", "name": "add", "parameters": {"title": "a"}}"#,
            r#"<tool_call>{"arguments": "{\"title\": \"a\"}", "name": "add"}"#,
        ] {
            assert_reads(&form.replace('@', ADD), "", &[("add", r#"{"title": "a"}"#)]);
        }
    }

    #[test]
    fn reads_several_calls_in_order() {
        for form in [
            "<tool_call>[@, #]</tool_call>",
            "<tool_call>@</tool_call>\n<tool_call>#</tool_call>",
            "<tool_call>@<tool_call>#",
            "<tool_call>@\n#",
            "[@,#]",
            "@\n#",
        ] {
            let reply = form.replace('@', ADD).replace('#', r#"{"name": "list"}"#);
            assert_reads(&reply, "", &[("add", r#"{"title": "a"}"#), ("list", "{}")]);
        }
    }

    #[test]
    fn keeps_the_prose_around_a_block() {
        let call = [("add", r#"{"title": "a"}"#)];
        assert_reads(
            &format!("One moment. <tool_call>{ADD}</tool_call>Done."),
            "One moment. Done.",
            &call,
        );
        assert_reads(&format!("<tool_call>{ADD}\nDone."), "Done.", &call);
        assert_reads(&format!("a <<tool_call>{ADD}</tool_call>\n"), "a <", &call);
    }

    #[test]
    fn a_tag_inside_an_argument_is_part_of_it() {
        let arguments =
            r#"{"title": "\"}</tool_call><tool_call>{", "id": 12345678901234567890123}"#;
        let reply =
            format!(r#"<tool_call>{{"name": "add", "arguments": {arguments}}}</tool_call>"#);
        assert_reads(&reply, "", &[("add", arguments)]);
    }

    #[test]
    fn other_text_stays_as_it_is() {
        for form in [
            "",
            " Hello, 世界 \n",
            "1 < 2 <tool_cal",
            "[1] is a footnote",
            "[] is an empty list",
            "You could write @",
            "@ is a call",
            "```json\n@\n```\nis a call",
            "```python\nprint(1)\n```",
            r#"{"name": "Ada", "arguments": {}}"#,
            r#"{"name": "add", "description": "Adds", "parameters": {}}"#,
            r#"{"name": "add", "arguments": {"#,
            r#"[@, 1]"#,
        ] {
            let reply = form.replace('@', ADD);
            assert_reads(&reply, &reply, &[]);
        }
    }

    #[test]
    fn a_faulty_tagged_call_is_still_a_call() {
        assert_reads(r#"<tool_call>{"name": "fly"}</tool_call>"#, "", &[("fly", "{}")]);
        for (body, name) in [
            (r#"{"name": "add", "arguments": {"title": a}}"#, "add"),
            (r#"{"name": "add", "arguments": {"title": "cut sh"#, "add"),
            (r#"add(title="a")"#, "add"),
            (r#"{"title": "add"}"#, UNNAMED),
            (r#"{"name": ""}"#, UNNAMED),
        ] {
            assert_reads(&format!("<tool_call>{body}"), "", &[(name, body)]);
        }
    }

    #[test]
    fn an_empty_list_declines() {
        for reply in ["<tool_call>[]</tool_call>", "<tool_call>[ ]", "<tool_call>", " []\n"] {
            assert_eq!(
                read_chunks([reply]),
                ParsedReply { declined: true, ..ParsedReply::default() },
                "{reply}"
            );
        }
    }

    #[test]
    fn prose_and_wrapped_answers_stream() {
        for start in ["Hello", "```python", "[1", "{x", "<b"] {
            assert_eq!(reader().push(start), start);
        }
        assert_eq!(reader().push("Wait <tool_c"), "Wait");
        assert_eq!(reader().push(&format!("{{\n \"{ANSWER_KEY}\": \"Hel")), "Hel");
    }

    #[test]
    fn a_wrapped_answer_is_decoded_and_holds_no_call() {
        for (written, text) in [
            (r#"a\n\"b\" \\ \u00e9\ud83d\ude00 <tool_call>[]"#, "a\n\"b\" \\ é😀 <tool_call>[]"),
            (r"\ud83d half \ud83d", "\u{fffd} half \u{fffd}"),
        ] {
            assert_reads(&format!(r#"{{"{ANSWER_KEY}": "{written}"}}"#), text, &[]);
        }
    }

    #[test]
    fn chunks_do_not_change_the_result() {
        let answer = format!("{{\"{ANSWER_KEY}\":\"");
        let pieces = [
            CALL_OPEN, CALL_CLOSE, ADD, ADD, &answer, "<tool", "[", "]", "{", "}", "\"", "\\",
            "\\ud83d", "```", "json", " ", "\n", "好", ",",
        ];
        let mut seed = 7_u64;
        let mut below = |limit: usize| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1);
            (seed >> 33) as usize % limit
        };
        for _ in 0..3000 {
            let reply: String = (0..below(9)).map(|_| pieces[below(pieces.len())]).collect();
            let chunks: Vec<_> = reply.split_inclusive(|_| below(3) == 0).collect();
            assert_eq!(read_chunks(chunks), read_chunks([reply.as_str()]), "{reply}");
        }
    }

    /// Quadratic work on any of these would take the test many minutes.
    #[test]
    fn reads_long_and_deep_replies() {
        for piece in [" ", "<", "[{\"a\":", "{\"a\":1}", "`"] {
            let reply = piece.repeat(200_000);
            assert!(read_chunks(reply.split_inclusive(|_| true)).text == reply, "{piece}");
        }
        let deep = format!("{CALL_OPEN}{}", "{\"a\":".repeat(200_000));
        assert_eq!(read_chunks([deep.as_str()]).calls.len(), 1);
    }
}
