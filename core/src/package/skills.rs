//! Finds the skills in a package of any format.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::format::Contents;
use super::front_matter::{Markdown, with_line_feeds};
use super::text::quote;
use super::warnings::Warnings;
use crate::error::{Result, error};
use crate::features;

pub(crate) const SKILL_FILE: &str = "SKILL.md";
const LARGEST_FILE: u64 = 1 << 20;
/// Each skill is a line of every prompt.
const MOST_SKILLS: usize = 256;
const NAME_CHARACTERS: usize = 64;
const DESCRIPTION_CHARACTERS: usize = 1024;

/// Instructions that a model loads when it needs them.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub(crate) struct Skill {
    pub name: String,
    /// The skill's description, on one line.
    pub description: String,
    /// The path of the skill's Markdown in the package.
    pub file: String,
    /// The model is not told of the skill, and only the user can invoke it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_user_only: bool,
}

impl Skill {
    /// The prefix of the skill's other files. A skill that is one loose file has none.
    pub(crate) fn folder(&self) -> Option<&str> {
        let name = self.file.rsplit('/').next()?;
        self.file.strip_suffix(name).filter(|_| name.eq_ignore_ascii_case(SKILL_FILE))
    }

    /// `place` is the name of the skill's folder or file, which stands in for a missing `name`.
    fn parse(text: &str, file: &str, place: &str, warnings: &mut Warnings) -> Result<Self> {
        features::SKILLS.require()?;
        let text = with_line_feeds(text);
        let markdown = Markdown::split(&text);
        let field = |key| markdown.field(key).map(|text| one_line(&text));
        let name = field("name").filter(|name| !name.is_empty());
        let name = name.unwrap_or_else(|| one_line(place));
        let refuse = |why: &str| error!(InvalidPackage, "{} {why}", quote(file));
        if name.is_empty() {
            return Err(refuse("needs a name in its front matter"));
        }
        let mut prose = markdown.body.lines().filter(|line| !line.starts_with('#'));
        let uncut = markdown.prose_with_hash("description").map(|text| one_line(&text));
        if uncut.is_some() {
            let why = "is kept whole, but other readers cut it at \" #\"; put it in quotes";
            warnings.add(|| format!("The description in {} {why}", quote(file)));
        }
        let description = uncut.or_else(|| field("description")).filter(|text| !text.is_empty());
        let description = description
            .or_else(|| prose.find_map(|line| Some(one_line(line)).filter(|l| !l.is_empty())))
            .ok_or_else(|| refuse("has neither a description nor any text"))?;
        Ok(Self {
            name: shortened(&name, NAME_CHARACTERS),
            description: shortened(&description, DESCRIPTION_CHARACTERS),
            file: file.to_owned(),
            is_user_only: is_user_only(&text),
        })
    }
}

/// The instructions in a skill's Markdown.
pub(crate) fn skill_body(text: &str) -> String {
    Markdown::split(&with_line_feeds(text)).body.to_owned()
}

/// Whether a skill's Markdown keeps the skill from the model.
pub(crate) fn is_user_only(text: &str) -> bool {
    let word = Markdown::split(&with_line_feeds(text)).field("disable-model-invocation");
    matches!(word.unwrap_or_default().trim().to_lowercase().as_str(), "true" | "yes" | "on" | "1")
}

fn shortened(text: &str, characters: usize) -> String {
    String::from_iter(text.chars().take(characters)).trim_end().to_owned()
}

fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ")
}

/// Reads `skills/NAME/SKILL.md` and `skills/NAME.md`. A broken skill costs only itself.
pub(super) fn read(contents: &Contents, warnings: &mut Warnings) -> Vec<Skill> {
    let files = contents.index.paths().filter_map(|path| {
        let inside = path.strip_prefix("skills/")?;
        let place = match inside.split_once('/') {
            Some((folder, file)) => file.eq_ignore_ascii_case(SKILL_FILE).then_some(folder),
            None => inside.strip_suffix(".md").filter(|s| !s.eq_ignore_ascii_case("readme")),
        };
        Some((path, place?))
    });
    read_each(contents, files, warnings)
}

/// Takes the path of each Markdown file, with the name of its place.
pub(super) fn read_each<'a>(
    contents: &Contents,
    files: impl Iterator<Item = (&'a str, &'a str)>,
    warnings: &mut Warnings,
) -> Vec<Skill> {
    let (mut skills, mut names) = (Vec::new(), HashSet::new());
    for (path, place) in files {
        let skill = read_one(contents, path, place, warnings).and_then(|skill| {
            let why = if skills.len() == MOST_SKILLS {
                format!("is past the limit of {MOST_SKILLS} skills")
            } else if !names.insert(skill.name.clone()) {
                format!("repeats the name {}", quote(&skill.name))
            } else {
                return Ok(skill);
            };
            Err(error!(InvalidPackage, "{} {why}", quote(path)))
        });
        match skill {
            Ok(skill) => skills.push(skill),
            Err(cause) => warnings.add(|| format!("A skill is left out: {cause}")),
        }
    }
    skills
}

fn read_one(
    contents: &Contents,
    path: &str,
    place: &str,
    warnings: &mut Warnings,
) -> Result<Skill> {
    contents.index.check_size(path, LARGEST_FILE)?;
    Skill::parse(&contents.text(path)?, path, place, warnings)
}
