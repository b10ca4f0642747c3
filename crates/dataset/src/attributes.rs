//! The attributes of datasets and fields, which are kept as JSON.

use serde_json::Value;

/// Names and JSON values, in the order of their source.
pub type Attributes = serde_json::Map<String, Value>;

/// A number as an attribute. JSON lacks NaN and the infinities, so those become Zarr's words.
pub fn number(value: f64) -> Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => value.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_that_json_lacks_become_words() {
        assert_eq!(number(-2.5), -2.5);
        assert_eq!(number(f64::NAN), "NaN");
        assert_eq!(number(f64::INFINITY), "Infinity");
        assert_eq!(number(f64::NEG_INFINITY), "-Infinity");
    }
}
