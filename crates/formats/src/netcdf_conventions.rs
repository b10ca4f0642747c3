//! What classic NetCDF and NetCDF-4, which is HDF5, have in common.

use fieldpack_array::{DataType, Element, NumberKind, with_element};
use fieldpack_dataset::{markers::NETCDF_FILL, number};
use serde_json::{Number, Value};

/// In NetCDF-4, the attribute with the number of the dimension that a scale defines.
pub(crate) const NETCDF_DIMENSION_ID: &str = "_Netcdf4Dimid";
/// The attribute with the number of each of a variable's dimensions.
pub(crate) const NETCDF_COORDINATES: &str = "_Netcdf4Coordinates";
/// How the `NAME` of a scale begins if NetCDF has no variable for that dimension.
pub(crate) const ONLY_A_DIMENSION: &str = "This is a netCDF dimension but not a netCDF variable";
/// What comes before the name of a variable that shares it with an unrelated dimension.
pub(crate) const RENAMED_PREFIX: &str = "_nc4_non_coord_";

/// An attribute's value. A list of one element becomes that element, as in other NetCDF readers.
pub(crate) fn scalar_or_list(elements: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    let mut elements: Vec<Value> = elements.into_iter().map(Into::into).collect();
    if elements.len() == 1 {
        elements.remove(0)
    } else {
        Value::Array(elements)
    }
}

/// The value in the little-endian bytes of one element. `None` for a complex one, or a wrong length.
pub(crate) fn element_to_json(bytes: &[u8], data_type: DataType) -> Option<Value> {
    fn convert<T: Element>(bytes: &[u8], kind: NumberKind) -> Option<Value> {
        let value: T = bytemuck::try_pod_read_unaligned(bytes).ok()?;
        match kind {
            NumberKind::Bool => Some((bytes[0] != 0).into()),
            NumberKind::Float => Some(number(value.to_f64())),
            // An integer goes through text, since an `f64` would round one of 64 bits.
            _ => value.to_string().parse().ok(),
        }
    }
    with_element!(data_type, T => convert::<T>(bytes, data_type.kind()))
}

/// Text in an attribute. As in netCDF4-python, zeros are dropped, and bytes that are not UTF-8 replaced.
pub(crate) fn attribute_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace('\0', "")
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
        DataType::F32 | DataType::F64 => Number::from_f64(NETCDF_FILL),
        _ => None,
    }
}

/// Lengths or indices as HDF5 has them.
pub(crate) fn to_u64(numbers: &[usize]) -> Vec<u64> {
    numbers.iter().map(|&number| number as u64).collect()
}
