//! Reads the JSON of Zarr's metadata.

use fieldpack_runtime::{Context, Result};
use jiter::JsonValue;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Parses JSON as Python writes it. A bare `NaN` or `Infinity` becomes a string.
pub(crate) fn parse(bytes: &[u8]) -> Result<Value> {
    // An editor on Windows may add a byte order mark, which Python passes over.
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    let allow_inf_nan = true;
    let parsed = JsonValue::parse(bytes, allow_inf_nan).or_damaged("it is not valid JSON")?;
    Ok(to_serde(&parsed))
}

fn to_serde(parsed: &JsonValue) -> Value {
    match parsed {
        JsonValue::Null => Value::Null,
        JsonValue::Bool(truth) => (*truth).into(),
        JsonValue::Int(number) => (*number).into(),
        JsonValue::BigInt(number) => number.to_string().parse().unwrap_or_default(),
        JsonValue::Float(number) => fieldpack_dataset::number(*number),
        JsonValue::Str(text) => text.as_ref().into(),
        JsonValue::Array(items) => items.iter().map(to_serde).collect(),
        JsonValue::Object(members) => members
            .iter()
            .map(|(name, value)| (name.as_ref(), to_serde(value)))
            .collect(),
    }
}

/// Converts a member of a JSON object. A missing member counts as null, which an `Option` takes.
pub(crate) fn member<T: DeserializeOwned>(object: &Value, name: &str) -> Result<T> {
    T::deserialize(&object[name]).or_damaged(format_args!("{name:?} is wrong"))
}

/// How Zarr v3 names a codec, a data type, a chunk grid and the like.
#[derive(Clone, Copy)]
pub(crate) struct Extension<'a> {
    /// Empty if the JSON has no name.
    pub name: &'a str,
    /// Null if the JSON has no configuration.
    pub configuration: &'a Value,
}

impl<'a> Extension<'a> {
    /// Reads `{"name": ..., "configuration": ...}`, or a name alone.
    pub(crate) fn of(value: &'a Value) -> Self {
        let name = value.as_str().or(value["name"].as_str());
        Self {
            name: name.unwrap_or_default(),
            configuration: &value["configuration"],
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn pythons_bare_words_become_strings_and_large_integers_stay_exact() {
        let parsed = parse(b"[NaN, -Infinity, 18446744073709551615, 0.1]").unwrap();
        assert_eq!(parsed, json!(["NaN", "-Infinity", u64::MAX, 0.1]));
        assert!(parse(b"[1,").is_err());
    }

    #[test]
    fn an_extension_may_be_a_name_alone() {
        assert_eq!(Extension::of(&json!("crc32c")).name, "crc32c");
        assert_eq!(Extension::of(&json!({"name": "crc32c"})).name, "crc32c");
        assert_eq!(Extension::of(&json!(7)).name, "");
    }
}
