//! What classic NetCDF and NetCDF-4, which is HDF5, have in common.

use fieldpack_array::DataType;
use serde_json::{Number, Value};

/// NetCDF's default fill value for both `float` and `double`.
const FLOAT_FILL: f64 = 9.969_209_968_386_869e36;

/// An attribute's value. A list of one element becomes that element, as in other NetCDF readers.
pub(crate) fn scalar_or_list(elements: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    let mut elements: Vec<Value> = elements.into_iter().map(Into::into).collect();
    if elements.len() == 1 {
        elements.remove(0)
    } else {
        Value::Array(elements)
    }
}

/// What NetCDF has where nothing was written, unless a variable declares another value.
///
/// The defaults of 8 and 16 bits are left out, since packed data often uses them as values.
pub(crate) fn default_fill(data_type: DataType) -> Option<Number> {
    match data_type {
        DataType::I32 => Some((i32::MIN + 1).into()),
        DataType::U32 => Some(u32::MAX.into()),
        DataType::I64 => Some((i64::MIN + 2).into()),
        DataType::U64 => Some((u64::MAX - 1).into()),
        DataType::F32 | DataType::F64 => Number::from_f64(FLOAT_FILL),
        _ => None,
    }
}
