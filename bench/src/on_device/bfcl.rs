//! The Berkeley Function Calling Leaderboard's cases, and its way of judging a call.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::Result;

#[derive(Clone, Deserialize)]
pub(super) struct Tool {
    pub name: String,
    pub description: String,
    pub parameters: Value,
}

#[derive(Deserialize)]
pub(super) struct Call {
    pub name: String,
    #[serde(default)]
    pub arguments: Value,
}

pub(super) struct Case {
    pub id: String,
    pub question: String,
    pub tools: Vec<Tool>,
    /// The right tool, and the allowed values of each argument. Without one, no call is right.
    pub answer: Option<(String, Map<String, Value>)>,
}

pub(super) fn read(toolchain: &Path, set: &str) -> Result<Vec<Case>> {
    let (folder, file) = (toolchain.join("bfcl"), format!("BFCL_v4_{set}.json"));
    let answers = match set {
        "irrelevance" => Vec::new(),
        _ => json_lines(&folder.join("possible_answer").join(&file))?,
    };
    let mut cases = Vec::new();
    for mut line in json_lines(&folder.join(&file))? {
        let mut tools: Vec<Tool> = serde_json::from_value(line["function"].take())?;
        for tool in &mut tools {
            tool.name = tool_name(&tool.name);
            to_json_schema(&mut tool.parameters);
        }
        let answer = answers.iter().find(|answer| answer["id"] == line["id"]);
        let answer = answer.and_then(|answer| {
            let (name, allowed) = answer["ground_truth"][0].as_object()?.iter().next()?;
            Some((tool_name(name), allowed.as_object()?.clone()))
        });
        if answer.is_none() && !answers.is_empty() {
            return Err(format!("{} has no answer", line["id"]).into());
        }
        let message = line["question"][0].as_array().and_then(|turn| turn.last());
        let question = message.and_then(|message| message["content"].as_str());
        cases.push(Case {
            id: line["id"].as_str().ok_or("a case has no id")?.to_owned(),
            question: question.ok_or("a case has no question")?.to_owned(),
            tools,
            answer,
        });
    }
    Ok(cases)
}

/// Every tool of these cases, by name. Of two with one name, the first stays.
pub(super) fn pool(cases: &[Case]) -> BTreeMap<String, Tool> {
    let tools = cases.iter().flat_map(|case| &case.tools).rev();
    let mut pool = BTreeMap::new();
    pool.extend(tools.map(|tool| (tool.name.clone(), tool.clone())));
    pool
}

fn json_lines(path: &Path) -> Result<Vec<Value>> {
    let text =
        std::fs::read_to_string(path).map_err(|cause| format!("{}: {cause}", path.display()))?;
    text.lines().map(|line| Ok(serde_json::from_str(line)?)).collect()
}

/// Providers take no dot in a tool's name, and BFCL replaces it for them in the same way.
fn tool_name(name: &str) -> String {
    name.replace('.', "_")
}

fn to_json_schema(schema: &mut Value) {
    let Some(keywords) = schema.as_object_mut() else {
        return;
    };
    keywords
        .retain(|keyword, value| keyword != "optional" && (keyword != "type" || value != "any"));
    for (keyword, value) in keywords {
        match (keyword.as_str(), value.as_str()) {
            ("type", Some("dict")) => *value = "object".into(),
            ("type", Some("float")) => *value = "number".into(),
            ("type", Some("tuple")) => *value = "array".into(),
            ("items", _) => to_json_schema(value),
            ("properties", _) => {
                let properties = value.as_object_mut().into_iter().flat_map(Map::values_mut);
                properties.for_each(to_json_schema);
            }
            _ => {}
        }
    }
}

impl Case {
    pub(super) fn is_answered_by(&self, calls: &[Call]) -> bool {
        let (Some((name, allowed)), [call]) = (&self.answer, calls) else {
            return self.answer.is_none() && calls.is_empty();
        };
        let tool = self.tools.iter().find(|tool| tool.name == *name);
        let (Some(tool), Some(given)) = (tool, call.arguments.as_object()) else {
            return false;
        };
        let required = tool.parameters["required"].as_array().into_iter().flatten();
        call.name == *name
            && required.filter_map(Value::as_str).all(|key| given.contains_key(key))
            && given.keys().all(|key| tool.parameters["properties"].get(key).is_some())
            && members_match(given, allowed)
    }
}

/// Each member has a list of allowed values, in which an empty string lets it be left out.
fn members_match(given: &Map<String, Value>, allowed: &Map<String, Value>) -> bool {
    given.keys().all(|key| allowed.contains_key(key))
        && allowed.iter().all(|(key, choices)| {
            let mut choices = choices.as_array().into_iter().flatten();
            match given.get(key) {
                Some(value) => choices.any(|choice| values_match(value, choice)),
                None => choices.any(|choice| choice == ""),
            }
        })
}

fn values_match(given: &Value, allowed: &Value) -> bool {
    match (given, allowed) {
        (Value::String(given), Value::String(allowed)) => normalised(given) == normalised(allowed),
        (Value::Number(given), Value::Number(allowed)) => given.as_f64() == allowed.as_f64(),
        (Value::Array(given), Value::Array(allowed)) => {
            given.len() == allowed.len()
                && given.iter().zip(allowed).all(|(a, b)| values_match(a, b))
        }
        (Value::Object(given), Value::Object(allowed)) => members_match(given, allowed),
        _ => given == allowed,
    }
}

fn normalised(text: &str) -> String {
    let bare = text.replace([' ', ',', '.', '/', '-', '_', '*', '^'], "");
    bare.to_lowercase().replace('\'', "\"")
}
