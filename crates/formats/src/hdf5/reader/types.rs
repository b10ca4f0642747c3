//! Finds what the elements of an HDF5 dataset or attribute are to us.

use fieldpack_array::{DataType, NumberKind};
use fieldpack_dataset::Enumeration;
use rust_hdf5::{
    ByteOrder, DatatypeMessage,
    format::messages::datatype::{CompoundMember, EnumMember, IeeeFormat},
};
use serde_json::Number;

use crate::netcdf_conventions::element_to_json;

/// What the elements are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Elements {
    /// Numbers of a type that we have.
    Numbers(DataType),
    /// Numbers that no processor has, such as those of the N-bit filter. This type holds them exactly.
    UnusualNumbers(DataType),
    /// Strings of so many bytes.
    FixedStrings(usize),
    VariableStrings,
}

impl Elements {
    /// `None` for records, references and the like. Complex numbers and booleans may be as h5py
    /// writes them.
    pub(super) fn of(datatype: &DatatypeMessage) -> Option<Self> {
        match *datatype {
            DatatypeMessage::FixedPoint {
                size,
                signed,
                bit_precision,
                ..
            } => {
                let kind = if signed {
                    NumberKind::Signed
                } else {
                    NumberKind::Unsigned
                };
                let data_type = DataType::from_kind(kind, size as usize)?;
                if u32::from(bit_precision) == 8 * size {
                    return Some(Self::Numbers(data_type));
                }
                Some(Self::UnusualNumbers(data_type))
            }
            DatatypeMessage::BitField { size, .. } => {
                DataType::from_kind(NumberKind::Unsigned, size as usize).map(Self::Numbers)
            }
            DatatypeMessage::FloatingPoint { .. } => Self::of_float(datatype),
            DatatypeMessage::Compound { size, ref members } => {
                Self::of_complex(members, size as usize)
            }
            DatatypeMessage::Enum { .. } if is_boolean(datatype) => {
                Some(Self::Numbers(DataType::Bool))
            }
            DatatypeMessage::Enum { ref base, .. } => Self::of(base),
            DatatypeMessage::FixedString { size, .. } => Some(Self::FixedStrings(size as usize)),
            DatatypeMessage::VarLenString { .. } => Some(Self::VariableStrings),
            _ => None,
        }
    }

    fn of_float(datatype: &DatatypeMessage) -> Option<Self> {
        let &DatatypeMessage::FloatingPoint {
            exponent_size,
            mantissa_size,
            exponent_bias,
            ..
        } = datatype
        else {
            return None;
        };
        match datatype.ieee_format() {
            Some(IeeeFormat::Binary16) => return Some(Self::Numbers(DataType::F16)),
            Some(IeeeFormat::Binary32) => return Some(Self::Numbers(DataType::F32)),
            Some(IeeeFormat::Binary64) => return Some(Self::Numbers(DataType::F64)),
            None => {}
        }
        // A larger bias reaches closer to zero.
        let bias = i64::from(exponent_bias);
        let max_exponent = (1i64 << exponent_size.min(32)) - 2 - bias;
        let is_within = |mantissa_bits: u8, ieee_bias: i64| {
            mantissa_size <= mantissa_bits && bias <= ieee_bias && max_exponent <= ieee_bias
        };
        if is_within(23, 127) {
            return Some(Self::UnusualNumbers(DataType::F32));
        }
        is_within(52, 1023).then_some(Self::UnusualNumbers(DataType::F64))
    }

    /// A complex number of `size` bytes is just two usual floats, which are named `r` and `i`.
    fn of_complex(members: &[CompoundMember], size: usize) -> Option<Self> {
        let [real, imaginary] = members else {
            return None;
        };
        let Some(Self::Numbers(part)) = Self::of_float(&real.datatype) else {
            return None;
        };
        let is_complex = real.name == "r"
            && imaginary.name == "i"
            && real.offset == 0
            && real.datatype == imaginary.datatype
            && 2 * part.size() == size;
        DataType::from_kind(NumberKind::Complex, size)
            .filter(|_| is_complex)
            .map(Self::Numbers)
    }
}

/// Whether `datatype` is the enumeration that h5py writes for booleans.
fn is_boolean(datatype: &DatatypeMessage) -> bool {
    let DatatypeMessage::Enum { members, .. } = datatype else {
        return false;
    };
    let names = members.iter().map(|member| &*member.name);
    datatype.element_size() == 1 && names.eq(["FALSE", "TRUE"])
}

/// The names of the integers of an enumerated type. Its own name is not known here.
pub(super) fn enumeration(datatype: &DatatypeMessage) -> Option<Enumeration> {
    let DatatypeMessage::Enum { base, members } = datatype else {
        return None;
    };
    let member = |member: &EnumMember| {
        Some((
            member.name.clone(),
            number_in(&member.value, base)?.as_i64()?,
        ))
    };
    let members = members.iter().map(member).collect::<Option<_>>()?;
    (!is_boolean(datatype)).then_some(Enumeration {
        name: None,
        members,
    })
}

/// The bytes of one stored `element` of a usual real type, as little-endian.
pub(super) fn little_endian(element: &[u8], datatype: &DatatypeMessage) -> Vec<u8> {
    let mut bytes = element.to_vec();
    if datatype.contains_byte_order(ByteOrder::BigEndian) {
        bytes.reverse();
    }
    bytes
}

/// The number in one stored `element`, if it is usual, real and finite.
pub(super) fn number_in(element: &[u8], datatype: &DatatypeMessage) -> Option<Number> {
    let Some(Elements::Numbers(data_type)) = Elements::of(datatype) else {
        return None;
    };
    match element_to_json(&little_endian(element, datatype), data_type)? {
        serde_json::Value::Number(number) => Some(number),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fill_value_of_64_bits_is_exact() {
        let fill = u64::MAX - 1;
        let datatype = DatatypeMessage::u64_type();
        assert_eq!(number_in(&fill.to_le_bytes(), &datatype), Some(fill.into()));
        assert_eq!(number_in(&[1, 2], &datatype), None);
    }
}
