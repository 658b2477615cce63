//! Reads JSON Schema as authors write it, for both the argument check and the tool lists.
//!
//! A malformed keyword counts as absent.

use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

const TYPES: [&str; 7] = ["string", "number", "integer", "boolean", "object", "array", "null"];

/// The known names in a `type` keyword, in a fixed order.
pub(crate) fn type_names(kind: &Value) -> impl Iterator<Item = &'static str> {
    let written = Vec::from_iter(one_or_many(kind).iter().filter_map(type_name));
    TYPES.into_iter().filter(move |name| written.contains(name))
}

fn type_name(written: &Value) -> Option<&'static str> {
    let written = written.as_str()?;
    TYPES.into_iter().find(|name| name.eq_ignore_ascii_case(written))
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(many) => many,
        one => std::slice::from_ref(one),
    }
}

/// Whether no value fits. Zod writes an optional value as a union with `{"not": {}}`.
pub(crate) fn is_never(schema: &Value) -> bool {
    *schema == false || schema["not"].as_object().is_some_and(|not| not.is_empty())
}

/// What a `$ref` within the same document points at.
pub(crate) fn target<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    if root["$id"] == reference {
        return Some(root);
    }
    let pointer = percent_decode_str(reference.strip_prefix('#')?);
    root.pointer(&pointer.decode_utf8_lossy())
}

/// The keywords that give a value its shape. One pass finds them sooner than a look-up for each.
#[derive(Default)]
pub(crate) struct Shape<'a> {
    /// The allowed types. Empty where any will do, as it will for a type that nobody knows.
    pub types: Vec<&'static str>,
    /// Whether `type` is there at all, known or not.
    pub states_type: bool,
    /// OpenAPI's `nullable`.
    pub is_nullable: bool,
    /// The values that `enum` or `const` allows.
    pub choices: &'a [Value],
    pub has_default: bool,
    pub properties: Option<&'a Map<String, Value>>,
    pub required: &'a [Value],
    /// The schema of the members that `properties` does not name.
    pub other_members: Option<&'a Value>,
    /// A tuple's schemas, in either spelling.
    pub positions: &'a [Value],
    /// The schema of the items after the positions.
    pub other_items: Option<&'a Value>,
    pub reference: Option<&'a str>,
    pub all_of: &'a [Value],
    /// The variants of `anyOf` and of `oneOf`.
    pub unions: [&'a [Value]; 2],
}

impl<'a> Shape<'a> {
    pub(crate) fn of(schema: &'a Value) -> Self {
        let mut shape = Self::default();
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                ("type", _) => {
                    shape.states_type = true;
                    let names: Option<_> = one_or_many(value).iter().map(type_name).collect();
                    shape.types = names.unwrap_or_default();
                }
                ("nullable", Value::Bool(flag)) => shape.is_nullable = *flag,
                ("enum", Value::Array(choices)) if shape.choices.is_empty() => {
                    shape.choices = choices;
                }
                ("const", _) => shape.choices = std::slice::from_ref(value),
                ("default", _) => shape.has_default = !value.is_null(),
                ("properties", _) => shape.properties = value.as_object(),
                ("required", Value::Array(names)) => shape.required = names,
                ("additionalProperties", _) if schema.get("patternProperties").is_none() => {
                    shape.other_members = Some(value);
                }
                ("prefixItems", Value::Array(positions)) => shape.positions = positions,
                ("items", Value::Array(positions)) => {
                    shape.positions = positions;
                    shape.other_items = schema.get("additionalItems");
                }
                ("items", _) => shape.other_items = Some(value),
                ("$ref", _) => shape.reference = value.as_str(),
                ("allOf", Value::Array(parts)) => shape.all_of = parts,
                ("anyOf", Value::Array(variants)) => shape.unions[0] = variants,
                ("oneOf", Value::Array(variants)) => shape.unions[1] = variants,
                _ => {}
            }
        }
        shape
    }

    /// Whether the schema states its type, and involves no other schema of the same value.
    pub(crate) fn is_simple(&self) -> bool {
        !self.types.is_empty()
            && self.reference.is_none()
            && self.all_of.is_empty()
            && self.variants().next().is_none()
    }

    /// The other schemas that a value must fit too: the reference's target, and `allOf`.
    pub(crate) fn parts(&self, root: &'a Value) -> impl Iterator<Item = &'a Value> + use<'a> {
        let target = self.reference.and_then(|reference| target(root, reference));
        target.into_iter().chain(self.all_of)
    }

    pub(crate) fn variants(&self) -> impl Iterator<Item = &'a Value> + use<'a> {
        self.unions.into_iter().flatten()
    }

    pub(crate) fn members(&self) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        self.properties.into_iter().flatten()
    }

    pub(crate) fn required_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.required.iter().filter_map(Value::as_str)
    }

    pub(crate) fn declares(&self, name: &str) -> bool {
        self.properties.is_some_and(|all| all.contains_key(name))
    }

    /// The type that a schema without `type` is plainly about.
    pub(crate) fn implied_type(&self) -> Option<&'static str> {
        if self.properties.is_some() || self.other_members.is_some_and(Value::is_object) {
            Some("object")
        } else if self.other_items.is_some() || !self.positions.is_empty() {
            Some("array")
        } else {
            None
        }
    }
}
