//! Fill values in JSON: the array's own, and xarray's `_FillValue` attribute.

use base64::prelude::{BASE64_STANDARD, Engine};
use fieldpack_array::{DataType, Element, NumberKind, with_element};
use fieldpack_dataset::{Attributes, Field, number};
use fieldpack_runtime::{Result, error};
use serde_json::Value;

use super::SubByte;

/// The bytes of the element that `value` stands for. Null stands for zero.
pub(super) fn parse(
    value: &Value,
    data_type: DataType,
    sub_byte: Option<SubByte>,
) -> Result<Vec<u8>> {
    let size = data_type.part_size();
    let float = |value: f64| data_type.float_bytes(value);
    let part = |value: &Value| match value {
        Value::Null => Some(vec![0; size]),
        Value::Bool(truth) if size == 1 => Some(vec![u8::from(*truth)]),
        Value::Number(number)
            if matches!(data_type.kind(), NumberKind::Float | NumberKind::Complex) =>
        {
            number.as_f64().map(float)
        }
        Value::Number(number) => {
            let whole = || {
                number
                    .as_f64()
                    .filter(|value| value.fract() == 0.0)
                    .map(|value| value as i128)
            };
            number
                .as_i128()
                .or_else(whole)
                .map(|integer| integer.to_le_bytes()[..size].to_vec())
        }
        Value::String(text)
            if matches!(data_type.kind(), NumberKind::Float | NumberKind::Complex) =>
        {
            match text.strip_prefix("0x") {
                Some(digits) => u64::from_str_radix(digits, 16).ok().map(|bits| {
                    sub_byte.map_or_else(
                        || bits.to_le_bytes()[..size].to_vec(),
                        |small| float(small.value(bits as u8)),
                    )
                }),
                None => text.parse().ok().map(float),
            }
        }
        _ => None,
    };
    let bytes = match value {
        Value::Array(parts) => parts
            .iter()
            .map(part)
            .collect::<Option<Vec<_>>>()
            .map(|parts| parts.concat()),
        Value::Null => Some(vec![0; data_type.size()]),
        _ => part(value),
    };
    let wrong = || error!(Damaged, "the fill value {value} does not suit {data_type}");
    bytes
        .filter(|bytes| bytes.len() == data_type.size())
        .ok_or_else(wrong)
}

pub(super) fn to_json(element: &[u8], data_type: DataType) -> Value {
    with_element!(data_type, T => element_to_json::<T>(element, data_type.kind()))
}

fn element_to_json<T: Element>(element: &[u8], kind: NumberKind) -> Value {
    let parts: Vec<T> = bytemuck::pod_collect_to_vec(element);
    match kind {
        NumberKind::Bool => (element[0] != 0).into(),
        NumberKind::Float => number(parts[0].to_f64()),
        NumberKind::Complex => parts.iter().map(|part| number(part.to_f64())).collect(),
        // Digits keep the integers that an `f64` cannot hold.
        _ => parts[0].to_string().parse().unwrap_or_default(),
    }
}

const ATTRIBUTE: &str = "_FillValue";

/// An array's fill value, if it is a finite number.
pub(crate) fn unwritten(element: &[u8], data_type: DataType) -> Option<serde_json::Number> {
    to_json(element, data_type).as_number().cloned()
}

/// The fill value for the array that `field` is written to.
pub(crate) fn written_fill(field: &Field) -> Vec<u8> {
    let data_type = field.data_type();
    let declared = field
        .attrs()
        .get(ATTRIBUTE)
        .and_then(|fill| as_integer(fill, data_type));
    let unwritten = field.meaning.unwritten.clone().map(Value::from);
    let fill = match unwritten.or(declared) {
        None if data_type.is_float() => number(f64::NAN),
        fill => fill.unwrap_or_default(),
    };
    parse(&fill, data_type, None).unwrap_or_else(|_| vec![0; data_type.size()])
}

/// The same number as an integer, if the integer type can hold it, with a sign or without.
fn as_integer(value: &Value, data_type: DataType) -> Option<Value> {
    let number = value
        .as_number()
        .filter(|_| matches!(data_type.kind(), NumberKind::Signed | NumberKind::Unsigned))?;
    let whole = number
        .as_f64()
        .filter(|float| float.fract() == 0.0)
        .map(|float| float as i128);
    let integer = number.as_i128().or(whole)?;
    let count = 1i128 << (8 * data_type.size());
    let fits = (-count / 2..count).contains(&integer);
    serde_json::Number::from_i128(integer)
        .filter(|_| fits)
        .map(Value::from)
}

/// Gives the attributes that declare missing values the form that xarray wants. Those that have no
/// such form, such as NaN for integers, are removed and returned.
pub(super) fn encode_attributes(attrs: &mut Attributes, data_type: DataType) -> Attributes {
    // A float is the base64 of a little-endian `f64`.
    let float = |value: &Value| {
        let word = value
            .as_str()
            .and_then(|word| word.parse().ok())
            .filter(|word: &f64| !word.is_finite());
        Some(Value::from(
            BASE64_STANDARD.encode(value.as_f64().or(word)?.to_le_bytes()),
        ))
    };
    let mut withheld = Attributes::new();
    attrs.retain(|name, value| {
        let encoded = match (&**name, data_type.kind(), &*value) {
            (ATTRIBUTE, NumberKind::Float, _) => float(value),
            (ATTRIBUTE, NumberKind::Complex, Value::Array(parts)) if parts.len() == 2 => {
                parts.iter().map(float).collect()
            }
            (ATTRIBUTE, NumberKind::Bool, Value::Bool(_)) => return true,
            (ATTRIBUTE, ..) => as_integer(value, data_type),
            ("missing_value", _, Value::String(_)) => None,
            _ => return true,
        };
        let Some(encoded) = encoded else {
            withheld.insert(name.clone(), value.take());
            return false;
        };
        *value = encoded;
        true
    });
    withheld
}

/// Turns xarray's form of a float `_FillValue` back into a number.
pub(super) fn decode_attribute(attrs: &mut Attributes, data_type: DataType) {
    let parts = match (attrs.get_mut(ATTRIBUTE), data_type.kind()) {
        (Some(Value::Array(parts)), NumberKind::Complex) => &mut parts[..],
        (Some(value), NumberKind::Float) => std::slice::from_mut(value),
        _ => &mut [],
    };
    for part in parts {
        let bytes = part
            .as_str()
            .and_then(|text| BASE64_STANDARD.decode(text).ok());
        if let Some(bytes) = bytes.and_then(|bytes| bytes.try_into().ok()) {
            *part = number(f64::from_le_bytes(bytes));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elements_wider_than_a_byte_become_json() {
        assert_eq!(to_json(&1.5f32.to_le_bytes(), DataType::F32), 1.5);
        assert_eq!(to_json(&u64::MAX.to_le_bytes(), DataType::U64), u64::MAX);
    }
}
