//! The attributes that declare missing values, in the form that xarray wants in Zarr v3.

use base64::prelude::{BASE64_STANDARD, Engine};
use fieldpack_array::{DataType, NumberKind};
use fieldpack_dataset::{Attributes, Field, number};
use serde_json::{Number, Value};

use super::fill;

pub(super) const FILL_VALUE: &str = "_FillValue";
const MISSING_VALUE: &str = "missing_value";

/// The bytes of the fill value for the array that `field` is written to.
pub(crate) fn fill_for_field(field: &Field) -> Vec<u8> {
    let data_type = field.data_type();
    let declared = field.attrs().get(FILL_VALUE);
    let value = if let Some(unwritten) = &field.meaning.unwritten {
        Value::from(unwritten.clone())
    } else if let Some(integer) = declared.and_then(|value| as_integer(value, data_type)) {
        integer
    } else if data_type.is_float() {
        number(f64::NAN)
    } else {
        Value::Null
    };
    fill::parse(&value, data_type, None).unwrap_or_else(|_| vec![0; data_type.size()])
}

/// `value` as an integer, if `data_type` is an integer type that can hold it, with a sign or
/// without.
fn as_integer(value: &Value, data_type: DataType) -> Option<Value> {
    if !matches!(data_type.kind(), NumberKind::Signed | NumberKind::Unsigned) {
        return None;
    }
    let integer = fill::whole_number(value.as_number()?)?;
    let value_count = 1i128 << (8 * data_type.size());
    if !(-value_count / 2..value_count).contains(&integer) {
        return None;
    }
    Number::from_i128(integer).map(Value::from)
}

/// Gives the attributes that declare missing values the form that xarray wants. Those that have no
/// such form, such as NaN for integers, are removed and returned.
pub(super) fn encode(attrs: &mut Attributes, data_type: DataType) -> Attributes {
    let mut withheld = Attributes::new();
    for (name, value) in std::mem::take(attrs) {
        let encoded = match name.as_str() {
            FILL_VALUE => encode_fill_value(&value, data_type),
            MISSING_VALUE if value.is_string() => None,
            _ => {
                attrs.insert(name, value);
                continue;
            }
        };
        match encoded {
            Some(encoded) => attrs.insert(name, encoded),
            None => withheld.insert(name, value),
        };
    }
    withheld
}

fn encode_fill_value(value: &Value, data_type: DataType) -> Option<Value> {
    match (data_type.kind(), value) {
        (NumberKind::Float, _) => encode_float(value),
        (NumberKind::Complex, Value::Array(parts)) if parts.len() == 2 => {
            parts.iter().map(encode_float).collect()
        }
        (NumberKind::Bool, Value::Bool(_)) => Some(value.clone()),
        _ => as_integer(value, data_type),
    }
}

/// The base64 of a little-endian `f64`. `value` is a number, or the word for NaN or an infinity.
fn encode_float(value: &Value) -> Option<Value> {
    let float = match value {
        Value::String(word) => word.parse().ok().filter(|float: &f64| !float.is_finite())?,
        _ => value.as_f64()?,
    };
    Some(BASE64_STANDARD.encode(float.to_le_bytes()).into())
}

/// Turns xarray's form of a float `_FillValue` back into a number.
pub(super) fn decode(attrs: &mut Attributes, data_type: DataType) {
    let parts = match attrs.get_mut(FILL_VALUE) {
        Some(Value::Array(parts)) if data_type.is_complex() => &mut parts[..],
        Some(value) if data_type.is_float() => std::slice::from_mut(value),
        _ => return,
    };
    for part in parts {
        if let Some(float) = decode_float(part) {
            *part = number(float);
        }
    }
}

fn decode_float(value: &Value) -> Option<f64> {
    let bytes = BASE64_STANDARD.decode(value.as_str()?).ok()?;
    Some(f64::from_le_bytes(bytes.try_into().ok()?))
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;
    use serde_json::json;

    use super::*;

    fn attributes(object: Value) -> Attributes {
        serde_json::from_value(object).unwrap()
    }

    #[test]
    fn a_float_is_base64_and_comes_back() {
        let original = attributes(json!({"_FillValue": 1.0, "units": "K"}));
        let mut attrs = original.clone();
        assert!(encode(&mut attrs, DataType::F32).is_empty());
        assert_eq!(attrs[FILL_VALUE], "AAAAAAAA8D8=");
        decode(&mut attrs, DataType::F32);
        assert_eq!(attrs, original);
    }

    #[test]
    fn what_xarray_would_fail_on_is_withheld() {
        let unfit = attributes(json!({"_FillValue": "NaN", "missing_value": "none"}));
        let mut attrs = unfit.clone();
        assert_eq!(encode(&mut attrs, DataType::I16), unfit);
        assert!(attrs.is_empty());
    }

    #[test]
    fn an_array_of_integers_is_filled_with_its_declared_value_if_that_fits() {
        let fill_with = |declared: f64| {
            let field = Field::from_array("count", Array::vector(&[0i8]));
            fill_for_field(&field.with_attr(FILL_VALUE, declared))
        };
        assert_eq!(fill_with(-1.0), [255]);
        assert_eq!(fill_with(255.0), [255]);
        assert_eq!(fill_with(257.0), [0]);
        assert_eq!(fill_with(1.5), [0]);
    }
}
