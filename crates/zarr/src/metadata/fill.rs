//! An array's `fill_value`, between JSON and the bytes of one element.

use fieldpack_array::{DataType, Element, NumberKind, with_element};
use fieldpack_dataset::number;
use fieldpack_runtime::{Result, bail};
use serde_json::{Number, Value};

use crate::sub_byte::SubByte;

/// The bytes of the element that `value` stands for. Null stands for zero.
pub(crate) fn parse(
    value: &Value,
    data_type: DataType,
    sub_byte: Option<SubByte>,
) -> Result<Vec<u8>> {
    let bytes = match value {
        Value::Null => Some(vec![0; data_type.size()]),
        Value::Array(parts) => parse_parts(parts, data_type, sub_byte),
        _ => parse_part(value, data_type, sub_byte),
    };
    match bytes {
        Some(bytes) if bytes.len() == data_type.size() => Ok(bytes),
        _ => bail!(Damaged, "the fill value {value} does not suit {data_type}"),
    }
}

/// The bytes of several numbers in a row, as of the two parts of a complex one.
fn parse_parts(parts: &[Value], data_type: DataType, sub_byte: Option<SubByte>) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    for part in parts {
        bytes.extend(parse_part(part, data_type, sub_byte)?);
    }
    Some(bytes)
}

/// The bytes of one number.
fn parse_part(value: &Value, data_type: DataType, sub_byte: Option<SubByte>) -> Option<Vec<u8>> {
    let size = data_type.part_size();
    let is_float = data_type.is_float() || data_type.is_complex();
    match value {
        Value::Null => Some(vec![0; size]),
        Value::Bool(truth) if size == 1 => Some(vec![u8::from(*truth)]),
        Value::Number(number) if is_float => Some(data_type.float_bytes(number.as_f64()?)),
        Value::Number(number) => Some(whole_number(number)?.to_le_bytes()[..size].to_vec()),
        Value::String(text) if is_float => parse_float_text(text, data_type, sub_byte),
        _ => None,
    }
}

/// The bytes of a float that is given as a word such as `NaN`, or as its bits in hexadecimal.
fn parse_float_text(text: &str, data_type: DataType, sub_byte: Option<SubByte>) -> Option<Vec<u8>> {
    let Some(digits) = text.strip_prefix("0x") else {
        return Some(data_type.float_bytes(text.parse().ok()?));
    };
    let bits = u64::from_str_radix(digits, 16).ok()?;
    Some(match sub_byte {
        Some(sub_byte) => data_type.float_bytes(sub_byte.value(bits as u8)),
        None => bits.to_le_bytes()[..data_type.part_size()].to_vec(),
    })
}

/// The integer that `number` is, even if it is written as a float.
pub(super) fn whole_number(number: &Number) -> Option<i128> {
    if let Some(integer) = number.as_i128() {
        return Some(integer);
    }
    let float = number.as_f64()?;
    (float.fract() == 0.0).then_some(float as i128)
}

/// The JSON for the bytes of one element.
pub(crate) fn to_json(element: &[u8], data_type: DataType) -> Value {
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

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn elements_wider_than_a_byte_become_json() {
        assert_eq!(to_json(&1.5f32.to_le_bytes(), DataType::F32), 1.5);
        assert_eq!(to_json(&u64::MAX.to_le_bytes(), DataType::U64), u64::MAX);
    }

    #[test]
    fn fill_values_come_back_from_their_bytes() {
        let cases = [
            (DataType::Bool, json!(true)),
            (DataType::I8, json!(-128)),
            (DataType::I64, json!(i64::MIN + 1)),
            (DataType::F16, json!(0.25)),
            (DataType::F32, json!("NaN")),
            (DataType::F64, json!("-Infinity")),
            (DataType::Complex64, json!([1.5, "NaN"])),
        ];
        for (data_type, value) in cases {
            let element = parse(&value, data_type, None).unwrap();
            assert_eq!(to_json(&element, data_type), value);
        }
    }

    #[test]
    fn other_writers_forms_are_read() {
        let bytes = |value, data_type| parse(&value, data_type, None).unwrap();
        assert_eq!(
            bytes(json!("0x7fc00001"), DataType::F32),
            [1, 0, 0xc0, 0x7f]
        );
        assert_eq!(bytes(json!(-2.0), DataType::I16), (-2i16).to_le_bytes());
        assert_eq!(bytes(Value::Null, DataType::Complex64), [0; 8]);
        let six = parse(&json!("0x07"), DataType::F16, "float4_e2m1fn".parse().ok());
        assert_eq!(to_json(&six.unwrap(), DataType::F16), 6.0);
    }

    #[test]
    fn a_fill_value_of_another_type_is_refused() {
        let cases = [
            (DataType::I32, json!(0.5)),
            (DataType::I32, json!("NaN")),
            (DataType::F32, json!(true)),
            (DataType::F32, json!([1, 2])),
            (DataType::Complex64, json!(1)),
        ];
        for (data_type, value) in cases {
            assert!(
                parse(&value, data_type, None).is_err(),
                "{value} as {data_type}"
            );
        }
    }
}
