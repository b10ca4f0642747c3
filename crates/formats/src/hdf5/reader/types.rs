//! Finds the [`DataType`] for the type of an HDF5 dataset.

use fieldpack_array::{Array, DataType, Element, Endian, NumberKind, with_element};
use fieldpack_dataset::Field;
use hdf5_pure::{
    CompoundMember, Datatype, DatatypeByteOrder, FixedPointType, FloatingPointType,
    MantissaNormalization,
};
use serde_json::Number;

use super::unusual::{BitField, Encoding, FloatBits, UnusualType};

/// IEEE's floats, from the narrowest.
const IEEE_FLOATS: [(DataType, FloatBits); 3] = [
    (DataType::F16, FloatBits::ieee(5, 10)),
    (DataType::F32, FloatBits::ieee(8, 23)),
    (DataType::F64, FloatBits::ieee(11, 52)),
];
/// No IEEE type has a wider exponent than `f64`.
const MAX_EXPONENT_BITS: u32 = 11;

/// How a dataset's elements lie in its file.
#[derive(Clone, Copy)]
pub(super) struct StoredType {
    /// The type that the bytes are read as. For an unusual type, it is the unsigned integer of
    /// the same size.
    pub raw: DataType,
    pub endian: Endian,
    unusual: Option<UnusualType>,
}

impl StoredType {
    /// `None` for what is not numbers. Complex numbers and booleans may be as h5py writes them.
    pub(super) fn of(datatype: &Datatype) -> Option<Self> {
        let size = datatype.type_size() as usize;
        match datatype {
            Datatype::FixedPoint(integer) => Self::of_integer(integer, size),
            Datatype::FloatingPoint(float) => Self::of_float(float),
            Datatype::Complex(complex) => Self::of_complex(&complex.component(), size),
            Datatype::Compound { members, .. } => Self::of_complex(complex_part(members)?, size),
            _ if is_boolean(datatype) && size == 1 => {
                Self::usual(DataType::Bool, DatatypeByteOrder::LittleEndian)
            }
            _ => None,
        }
    }

    fn of_integer(integer: &FixedPointType, size: usize) -> Option<Self> {
        let layout = integer.layout();
        let bits = BitField::new(layout.bit_offset(), layout.bit_precision())?;
        let unusual = if layout.signed() {
            UnusualType {
                encoding: Encoding::Signed(bits),
                widened: DataType::from_kind(NumberKind::Signed, size)?,
            }
        } else {
            UnusualType {
                encoding: Encoding::Unsigned(bits),
                widened: DataType::from_kind(NumberKind::Unsigned, size)?,
            }
        };
        if bits.count() as usize == 8 * size {
            return Self::usual(unusual.widened, integer.byte_order());
        }
        Self::unusual(unusual, size, integer.byte_order())
    }

    fn of_float(float: &FloatingPointType) -> Option<Self> {
        let size = float.size().get() as usize;
        let layout = float.layout();
        let bits = FloatBits {
            sign: BitField::new(layout.sign_location(), 1u8)?,
            exponent: BitField::new(layout.exponent_location(), layout.exponent_size())?,
            mantissa: BitField::new(layout.mantissa_location(), layout.mantissa_size())?,
            bias: i32::try_from(layout.exponent_bias()).ok()?,
        };
        if layout.mantissa_normalization() != MantissaNormalization::ImpliedLeadingOne
            || bits.exponent.count() > MAX_EXPONENT_BITS
        {
            return None;
        }

        let (data_type, ieee_bits) = IEEE_FLOATS.into_iter().find(|(data_type, ieee_bits)| {
            data_type.size() >= size && ieee_bits.holds_all_of(bits)
        })?;
        if data_type.size() == size && bits == ieee_bits {
            return Self::usual(data_type, float.byte_order());
        }
        let unusual = UnusualType {
            encoding: Encoding::Float(bits),
            widened: data_type,
        };
        Self::unusual(unusual, size, float.byte_order())
    }

    /// A complex number of `size` bytes must be just two usual floats.
    fn of_complex(part: &FloatingPointType, size: usize) -> Option<Self> {
        let part = Self::of_float(part)?;
        if part.unusual.is_some() || 2 * part.raw.size() != size {
            return None;
        }
        let raw = DataType::from_kind(NumberKind::Complex, size)?;
        Some(Self { raw, ..part })
    }

    fn usual(data_type: DataType, byte_order: DatatypeByteOrder) -> Option<Self> {
        Some(Self {
            raw: data_type,
            endian: endian(byte_order)?,
            unusual: None,
        })
    }

    fn unusual(unusual: UnusualType, size: usize, byte_order: DatatypeByteOrder) -> Option<Self> {
        Some(Self {
            raw: DataType::from_kind(NumberKind::Unsigned, size)?,
            endian: endian(byte_order)?,
            unusual: Some(unusual),
        })
    }

    /// The numbers that a field of [`raw`](Self::raw) elements stands for.
    pub(super) fn numbers(self, raw: Field) -> Field {
        match self.unusual {
            Some(unusual) => unusual.widen_field(&raw),
            None => raw,
        }
    }

    /// The number in the stored bytes of one element, if it is real and finite.
    pub(super) fn number_in(self, element: &[u8]) -> Option<Number> {
        if element.len() != self.raw.size() {
            return None;
        }
        let mut raw = Array::zeros(self.raw, &[]).ok()?;
        raw.bytes_mut().copy_from_slice(element);
        self.endian.convert(self.raw, raw.bytes_mut());
        let scalar = self.numbers(Field::from_array("", raw)).read_all().ok()?;
        with_element!(scalar.data_type(), T => json_number::<T>(&scalar))
    }
}

/// The only element of `scalar`.
fn json_number<T: Element>(scalar: &Array) -> Option<Number> {
    let value = scalar.values::<T>()[0];
    match scalar.data_type().kind() {
        NumberKind::Float => Number::from_f64(value.to_f64()),
        // An integer goes through text, since an `f64` would round one of 64 bits.
        NumberKind::Signed | NumberKind::Unsigned => value.to_string().parse().ok(),
        _ => None,
    }
}

/// Whether `datatype` is the enumeration that h5py writes for booleans.
pub(super) fn is_boolean(datatype: &Datatype) -> bool {
    let Datatype::Enumeration { members, .. } = datatype else {
        return false;
    };
    let names = members.iter().map(|member| &*member.name);
    names.eq(["FALSE", "TRUE"])
}

/// The type of both parts, if `members` are those that h5py writes for a complex number.
fn complex_part(members: &[CompoundMember]) -> Option<&FloatingPointType> {
    let [real, imaginary] = members else {
        return None;
    };
    let is_complex = &*real.name == "r"
        && &*imaginary.name == "i"
        && real.byte_offset == 0
        && real.datatype == imaginary.datatype;
    match &real.datatype {
        Datatype::FloatingPoint(part) if is_complex => Some(part),
        _ => None,
    }
}

fn endian(byte_order: DatatypeByteOrder) -> Option<Endian> {
    match byte_order {
        DatatypeByteOrder::LittleEndian => Some(Endian::Little),
        DatatypeByteOrder::BigEndian => Some(Endian::Big),
        DatatypeByteOrder::Vax => None,
    }
}

#[cfg(test)]
mod tests {
    use hdf5_pure::{FloatingPointTypeBuilder, make_f32_type, make_f64_type, make_u64_type};

    use super::*;

    #[test]
    fn ieee_floats_are_read_as_they_are() {
        let raw_type = |datatype| StoredType::of(&datatype).unwrap().raw;
        assert_eq!(raw_type(make_f32_type()), DataType::F32);
        assert_eq!(raw_type(make_f64_type()), DataType::F64);
    }

    #[test]
    fn a_big_endian_bfloat16_is_widened_to_f32() {
        let bfloat16 = FloatingPointTypeBuilder::new()
            .size(2)
            .byte_order(DatatypeByteOrder::BigEndian)
            .mantissa_normalization(MantissaNormalization::ImpliedLeadingOne)
            .bit_offset(0)
            .bit_precision(16)
            .sign_location(15)
            .exponent_location(7)
            .exponent_size(8)
            .mantissa_location(0)
            .mantissa_size(7)
            .exponent_bias(127)
            .build()
            .unwrap();
        let stored = StoredType::of(&Datatype::FloatingPoint(bfloat16)).unwrap();
        assert_eq!(stored.raw, DataType::U16);
        assert_eq!(stored.unusual.unwrap().widened, DataType::F32);
        let upper_half = &(-2.5f32).to_be_bytes()[..2];
        assert_eq!(stored.number_in(upper_half), Number::from_f64(-2.5));
    }

    #[test]
    fn a_fill_value_of_64_bits_is_exact() {
        let stored = StoredType::of(&make_u64_type()).unwrap();
        let fill = u64::MAX - 1;
        assert_eq!(stored.number_in(&fill.to_le_bytes()), Some(fill.into()));
        assert_eq!(stored.number_in(&[1, 2]), None);
    }
}
