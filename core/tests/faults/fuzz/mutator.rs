//! Makes new inputs from old ones: JSON by its values, and anything by its bytes.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::plan::random;

const LONGEST: usize = 32 * 1024;
const AWKWARD: [&str; 30] = [
    "", " ", "\0", "\n", "\"", "\\", "/", "..", "../", ".", "*", "%", ",", ":", "{", "}", "[", "]",
    "${", "${form}", "\\ud800", "😀", "橘", "e\u{301}", "İß", "”", "\u{2028}", "\u{feff}", "-1",
    "1e999",
];

pub(super) struct Mutator {
    random: Rng,
    inputs: Vec<Vec<u8>>,
    seeds: usize,
    words: Vec<String>,
    /// Every part of the seeds, to graft elsewhere.
    parts: Vec<Value>,
}

impl Mutator {
    pub(super) fn new(seeds: &[Vec<u8>], sources: &[&str]) -> Self {
        let mut words = BTreeSet::new();
        for source in sources {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(source);
            collect_words(&path, &mut words);
        }
        let mut parts =
            Vec::from_iter(seeds.iter().filter_map(|it| serde_json::from_slice(it).ok()));
        let mut next = 0;
        while let Some(part) = parts.get_mut(next) {
            let inner = Vec::from_iter(children(part).into_iter().map(|child| child.clone()));
            parts.extend(inner);
            next += 1;
        }
        let numbers = json!([0, -1, 0.5, 1e308, -1e308, u32::MAX, i64::MIN, u64::MAX]);
        let odd = json!([null, true, false, [], {}, [null], [[]], { "": {} }]);
        parts.extend([numbers, odd].iter().flat_map(|it| it.as_array().unwrap()).cloned());
        Self {
            random: random(0),
            inputs: seeds.to_vec(),
            seeds: seeds.len(),
            words: Vec::from_iter(words),
            parts,
        }
    }

    pub(super) fn keep(&mut self, input: Vec<u8>) {
        self.inputs.push(input);
    }

    pub(super) fn next(&mut self) -> Vec<u8> {
        // Most kept inputs are broken already, and only the seeds are sure to reach far.
        let among = if self.random.bool() { self.seeds } else { self.inputs.len() };
        let mut input = self.inputs[self.random.usize(..among)].clone();
        for _ in 0..self.random.u8(1..=4) {
            match serde_json::from_slice(&input) {
                Ok(mut json) if self.random.u8(..10) > 0 => {
                    self.change_value(&mut json, true);
                    input = json.to_string().into();
                }
                _ => self.change_bytes(&mut input),
            }
        }
        input.truncate(LONGEST);
        input
    }

    fn word(&mut self) -> String {
        match self.random.u8(..10) {
            0..6 => self.random.choice(&self.words).unwrap().clone(),
            6..9 => self.random.choice(AWKWARD).unwrap().to_owned(),
            _ => self.random.choice(AWKWARD).unwrap().repeat(1 << self.random.u8(..10)),
        }
    }

    fn value(&mut self) -> Value {
        match self.random.u8(..5) {
            0 | 1 => self.word().into(),
            2 => self.parts[self.parts.len() - self.random.usize(1..=16)].clone(),
            _ => self.random.choice(&self.parts).unwrap().clone(),
        }
    }

    fn change_value(&mut self, value: &mut Value, is_root: bool) {
        if self.random.u8(..4) > 0 {
            // A large part has more to break.
            let weighted = children(value).into_iter().map(|child| {
                let weight = (child.to_string().len() as f64).sqrt();
                (self.random.f64().powf(weight.recip()), child)
            });
            if let Some((_, child)) = weighted.max_by(|a, b| a.0.total_cmp(&b.0)) {
                return self.change_value(child, false);
            }
        }
        match (self.random.u8(u8::from(is_root)..4), value) {
            (1, Value::Object(members)) => {
                let gone = self.random.choice(members.keys()).cloned();
                members.shift_remove(&gone.unwrap_or_default());
            }
            (2 | 3, Value::Object(members)) => _ = members.insert(self.word(), self.value()),
            (1, Value::Array(items)) => items.retain(|_| self.random.u8(..4) > 0),
            (2, Value::Array(items)) => items.extend(self.random.choice(&*items).cloned()),
            (3, Value::Array(items)) => {
                items.insert(self.random.usize(..=items.len()), self.value())
            }
            (1 | 2, Value::String(text)) => {
                let mut bytes = std::mem::take(text).into_bytes();
                match serde_json::from_slice(&bytes) {
                    Ok(mut inner @ Value::Object(_)) => {
                        self.change_value(&mut inner, true);
                        bytes = inner.to_string().into();
                    }
                    _ => self.change_bytes(&mut bytes),
                }
                *text = String::from_utf8_lossy(&bytes).into();
            }
            (_, value) => *value = self.value(),
        }
    }

    fn change_bytes(&mut self, bytes: &mut Vec<u8>) {
        let start = self.random.usize(..=bytes.len());
        let end = bytes.len().min(start + self.random.usize(..8));
        match self.random.u8(..6) {
            0 => _ = bytes.drain(start..end),
            1 => bytes[start..end].fill(self.random.choice([0, 0x80, 0xff]).unwrap()),
            2 if start < end => bytes[start] = self.random.u8(..),
            3 => {
                let other = self.random.choice(&self.inputs).unwrap();
                let piece = other.iter().skip(self.random.usize(..=other.len())).take(40);
                bytes.splice(start..end, piece.copied());
            }
            _ => _ = bytes.splice(start..start, self.word().into_bytes()),
        }
    }
}

fn children(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    }
}

/// The string literals that are one word.
fn collect_words(path: &Path, words: &mut BTreeSet<String>) {
    if let Ok(entries) = fs::read_dir(path) {
        return entries.for_each(|entry| collect_words(&entry.unwrap().path(), words));
    }
    let is_word = |text: &&str| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/$#".contains(c);
        !text.is_empty() && text.chars().all(is_plain)
    };
    let code = fs::read_to_string(path).unwrap();
    words.extend(code.split('"').filter(is_word).map(str::to_owned));
}
