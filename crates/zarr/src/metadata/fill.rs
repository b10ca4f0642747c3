//! Fill values in JSON: the array's own, and xarray's `_FillValue` attribute.

use base64::prelude::{BASE64_STANDARD, Engine};
use fieldpack_array::{Array, DataType, Element, with_element};
use fieldpack_model::{Attributes, Result, error, number};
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
        Value::Number(number) if matches!(data_type.kind(), 'f' | 'c') => {
            number.as_f64().map(float)
        }
        Value::Number(number) => {
            let whole =
                || number.as_f64().filter(|value| value.fract() == 0.0).map(|value| value as i128);
            number.as_i128().or_else(whole).map(|integer| integer.to_le_bytes()[..size].to_vec())
        }
        Value::String(text) if matches!(data_type.kind(), 'f' | 'c') => {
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
        Value::Array(parts) => {
            parts.iter().map(part).collect::<Option<Vec<_>>>().map(|parts| parts.concat())
        }
        Value::Null => Some(vec![0; data_type.size()]),
        _ => part(value),
    };
    let wrong = || error!(Damaged, "the fill value {value} does not suit {data_type}");
    bytes.filter(|bytes| bytes.len() == data_type.size()).ok_or_else(wrong)
}

pub(super) fn to_json(element: &[u8], data_type: DataType) -> Value {
    let aligned = Array::vector(element);
    let parts = with_element!(data_type, T => aligned.values::<T>().iter().map(|&part| Element::to_f64(part)).collect::<Vec<_>>());
    match data_type.kind() {
        'b' => (element[0] != 0).into(),
        'f' => number(parts[0]),
        'c' => parts.into_iter().map(number).collect(),
        _ => with_element!(data_type, T => aligned.values::<T>()[0].to_string())
            .parse()
            .unwrap_or_default(),
    }
}

/// In version 3, xarray wants a float `_FillValue` as the base64 of a little-endian `f64`.
pub(crate) fn encode_fill_attribute(attrs: &mut Attributes, data_type: DataType) {
    let encode = |value: &Value| match value.as_f64().or_else(|| value.as_str()?.parse().ok()) {
        Some(fill) => BASE64_STANDARD.encode(f64::to_le_bytes(fill)).into(),
        None => value.clone(),
    };
    change_parts(attrs, data_type, encode);
}

pub(crate) fn decode_fill_attribute(attrs: &mut Attributes, data_type: DataType) {
    let decode = |value: &Value| {
        Some(number(f64::from_le_bytes(
            BASE64_STANDARD.decode(value.as_str()?).ok()?.try_into().ok()?,
        )))
    };
    change_parts(attrs, data_type, |value| decode(value).unwrap_or_else(|| value.clone()));
}

fn change_parts(attrs: &mut Attributes, data_type: DataType, change: impl Fn(&Value) -> Value) {
    match (attrs.get_mut("_FillValue"), data_type.kind()) {
        (Some(Value::Array(parts)), 'c') => parts.iter_mut().for_each(|part| *part = change(part)),
        (Some(value), 'f') => *value = change(value),
        _ => {}
    }
}
