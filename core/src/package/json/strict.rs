//! Parses JSON, refusing the repeated keys that `serde_json` would silently merge.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use crate::package::text::quote;

/// Well inside the 128 levels of `serde_json`, so that a stored manifest always reads back.
pub(super) const MOST_LEVELS: u32 = 64;

pub(super) fn parse(text: &str) -> serde_json::Result<Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = Strict { levels: 0 }.deserialize(&mut parser)?;
    parser.end()?;
    Ok(value)
}

#[derive(Clone, Copy)]
struct Strict {
    levels: u32,
}

impl Strict {
    fn deeper<E: Error>(self) -> Result<Self, E> {
        if self.levels == MOST_LEVELS {
            return Err(E::custom(format!("values nest more than {MOST_LEVELS} levels deep")));
        }
        Ok(Self { levels: self.levels + 1 })
    }
}

impl<'de> DeserializeSeed<'de> for Strict {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($method:ident: $scalar:ty),+) => {
        $(fn $method<E>(self, value: $scalar) -> Result<Value, E> {
            Ok(value.into())
        })+
    };
}

impl<'de> Visitor<'de> for Strict {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut items = Vec::new();
        while let Some(item) = access.next_element_seed(inner)? {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let inner = self.deeper()?;
        let mut members = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            if members.contains_key(&key) {
                return Err(Error::custom(format!("duplicate key {}; keep one", quote(&key))));
            }
            // `Value` gives such keys a meaning, so the stored manifest would not read back.
            if key.starts_with("$serde_json::private") {
                return Err(Error::custom(format!("the key {} is reserved", quote(&key))));
            }
            members.insert(key, access.next_value_seed(inner)?);
        }
        Ok(members.into())
    }
}
