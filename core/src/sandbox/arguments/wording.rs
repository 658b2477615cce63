//! The words of a refusal.

use std::fmt;

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use crate::json_schema::Shape;

const LONGEST_QUOTE: usize = 40;
/// How many schemas one description takes in, since references can recur and multiply.
const MOST_SCHEMAS: usize = 256;

/// Where a value is within the arguments, such as `stops[2].city`.
#[derive(Clone, Copy)]
pub(super) enum Path<'a> {
    Root,
    Member(&'a Path<'a>, &'a str),
    Item(&'a Path<'a>, usize),
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => out.write_str("the arguments"),
            Self::Member(Self::Root, name) => out.write_str(name),
            Self::Member(parent, name) => write!(out, "{parent}.{}", quoted(name)),
            Self::Item(parent, index) => write!(out, "{parent}[{index}]"),
        }
    }
}

pub(super) fn missing(path: Path<'_>) -> String {
    format!("{:?} is required", path.to_string())
}

pub(super) fn mismatch(root: &Value, schema: &Value, json: &str, path: Path<'_>) -> String {
    let (path, wanted) = (path.to_string(), wanted(root, schema));
    format!("{path:?} must be {wanted}, not {}", quoted(json))
}

/// Whether a problem is that of the value at this path as a whole.
pub(super) fn is_mismatch(problem: &str, path: Path<'_>) -> bool {
    problem.starts_with(&format!("{:?} must be ", path.to_string()))
}

fn quoted(json: &str) -> String {
    let mut quote: String = json.chars().take(LONGEST_QUOTE).collect();
    if quote.len() < json.len() {
        quote.push('…');
    }
    quote
}

/// The parameters in words, such as `{city: string, days?: integer}`, once for each variant.
pub(super) fn parameters(root: &Value) -> String {
    let mut room = MOST_SCHEMAS;
    let common = with_parts(root, root, &mut room);
    let mut forms = IndexSet::new();
    for variant in common.iter().flat_map(Shape::variants) {
        let own = with_parts(root, variant, &mut room);
        if !own.is_empty() {
            forms.insert(form(root, common.iter().chain(&own)));
        }
    }
    if forms.is_empty() {
        return form(root, common.iter());
    }
    Vec::from_iter(forms).join(" | ")
}

fn with_parts<'a>(root: &'a Value, schema: &'a Value, room: &mut usize) -> Vec<Shape<'a>> {
    if *room == 0 {
        return Vec::new();
    }
    *room -= 1;
    let shape = Shape::of(schema);
    let parts = shape.parts(root);
    let mut shapes = vec![shape];
    parts.for_each(|part| shapes.extend(with_parts(root, part, room)));
    shapes
}

fn form<'a>(root: &Value, shapes: impl Iterator<Item = &'a Shape<'a>>) -> String {
    let (mut properties, mut required) = (IndexMap::new(), IndexSet::new());
    for shape in shapes {
        properties.extend(shape.members());
        required.extend(shape.required_names());
    }
    let members = properties.into_iter().map(|(name, property)| {
        let optional = if required.contains(name.as_str()) { "" } else { "?" };
        format!("{name}{optional}: {}", wanted(root, property))
    });
    format!("{{{}}}", Vec::from_iter(members).join(", "))
}

fn wanted(root: &Value, schema: &Value) -> String {
    let (mut words, mut room) = (IndexSet::new(), MOST_SCHEMAS);
    add_wanted(root, schema, &mut words, &mut room);
    if words.is_empty() {
        return "any".to_owned();
    }
    Vec::from_iter(words).join(" | ")
}

fn add_wanted(root: &Value, schema: &Value, words: &mut IndexSet<String>, room: &mut usize) {
    let shapes = with_parts(root, schema, room);
    if let Some(shape) = shapes.iter().find(|shape| !shape.choices.is_empty()) {
        words.extend(shape.choices.iter().map(Value::to_string));
        return;
    }
    let before = words.len();
    for variant in shapes.iter().flat_map(Shape::variants) {
        add_wanted(root, variant, words, room);
    }
    if words.len() == before
        && let Some(shape) = shapes.iter().find(|shape| !shape.types.is_empty())
    {
        words.extend(shape.types.iter().map(|name| (*name).to_owned()));
    }
}
