//! Numbers that no processor has, such as those of the N-bit filter.
//!
//! HDF5 lets an integer, or each part of a float, take any bits of its element. Such *unusual*
//! elements are read as unsigned integers, and *widened* here to a type that holds them exactly.

use fieldpack_array::{Array, DataType, Element, Region, ViewMut, with_float};
use fieldpack_dataset::{Field, Source, Tiling};
use fieldpack_runtime::Result;

/// Neighbouring bits of an element, counted from the lowest. There is at least one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct BitField {
    start: u32,
    count: u32,
}

impl BitField {
    /// `None` unless the bits lie within an element of 64.
    pub(super) fn new(start: impl Into<u32>, count: impl Into<u32>) -> Option<Self> {
        let start = start.into();
        let count = count.into();
        if count == 0 || start + count > u64::BITS {
            return None;
        }
        Some(Self { start, count })
    }

    pub(super) fn count(self) -> u32 {
        self.count
    }

    /// The value with all bits set.
    pub(super) fn max_value(self) -> u64 {
        u64::MAX >> (u64::BITS - self.count)
    }

    fn extract(self, element: u64) -> u64 {
        (element >> self.start) & self.max_value()
    }

    /// As [`BitField::extract`], with the highest bit as the sign of a two's complement.
    fn extract_signed(self, element: u64) -> i64 {
        let unused_bits = u64::BITS - self.count;
        (self.extract(element) << unused_bits) as i64 >> unused_bits
    }
}

/// Where the parts of a float are in its element. They mean what they do in IEEE 754.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct FloatBits {
    pub sign: BitField,
    pub exponent: BitField,
    pub mantissa: BitField,
    pub bias: i32,
}

impl FloatBits {
    /// The bits of IEEE 754's own types: the mantissa lowest, then the exponent, then the sign.
    pub(super) const fn ieee(exponent_bits: u32, mantissa_bits: u32) -> Self {
        Self {
            mantissa: BitField {
                start: 0,
                count: mantissa_bits,
            },
            exponent: BitField {
                start: mantissa_bits,
                count: exponent_bits,
            },
            sign: BitField {
                start: mantissa_bits + exponent_bits,
                count: 1,
            },
            bias: (1 << (exponent_bits - 1)) - 1,
        }
    }

    /// Whether every value of `other` is also one of these floats.
    pub(super) fn holds_all_of(self, other: Self) -> bool {
        // A larger bias reaches closer to zero.
        other.mantissa.count <= self.mantissa.count
            && other.max_exponent() <= self.max_exponent()
            && other.bias <= self.bias
    }

    /// The power of two of the largest finite values.
    fn max_exponent(self) -> i32 {
        self.exponent.max_value() as i32 - 1 - self.bias
    }

    fn decode(self, element: u64) -> f64 {
        let mantissa = self.mantissa.extract(element);
        let fraction = mantissa as f64 / (self.mantissa.max_value() + 1) as f64;
        let exponent = self.exponent.extract(element);
        let is_subnormal = exponent == 0;
        let is_finite = exponent < self.exponent.max_value();

        let magnitude = if is_subnormal {
            fraction * 2f64.powi(1 - self.bias)
        } else if is_finite {
            (1.0 + fraction) * 2f64.powi(exponent as i32 - self.bias)
        } else if mantissa == 0 {
            f64::INFINITY
        } else {
            f64::NAN
        };
        let is_negative = self.sign.extract(element) == 1;
        if is_negative { -magnitude } else { magnitude }
    }
}

/// What the bits of an element mean.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Unsigned(BitField),
    Signed(BitField),
    Float(FloatBits),
}

/// An unusual type, and the type that it is widened to.
#[derive(Clone, Copy)]
pub(super) struct UnusualType {
    pub encoding: Encoding,
    pub widened: DataType,
}

impl UnusualType {
    /// The numbers that `raw`, a field of unsigned integers, encodes.
    pub(super) fn widen_field(self, raw: &Field) -> Field {
        let source = Widened {
            raw: raw.clone(),
            unusual: self,
        };
        Field::new(&raw.name, self.widened, raw.shape(), source)
    }

    /// Writes the number in `element` to `output`, which is one element of the widened type.
    fn widen(self, element: u64, output: &mut [u8]) {
        match self.encoding {
            Encoding::Unsigned(bits) => {
                output.copy_from_slice(&bits.extract(element).to_le_bytes()[..output.len()]);
            }
            Encoding::Signed(bits) => {
                output.copy_from_slice(&bits.extract_signed(element).to_le_bytes()[..output.len()]);
            }
            Encoding::Float(bits) => {
                let value = bits.decode(element);
                with_float!(self.widened, T => write_float::<T>(value, output));
            }
        }
    }
}

fn write_float<T: Element>(value: f64, output: &mut [u8]) {
    output.copy_from_slice(bytemuck::bytes_of(&T::from_f64(value)));
}

struct Widened {
    raw: Field,
    unusual: UnusualType,
}

impl Source for Widened {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let raw = self.raw.read(region)?;
        let mut widened = Array::zeros(self.unusual.widened, &region.shape)?;
        let raw_elements = raw.bytes().chunks(raw.data_type().size());
        let widened_elements = widened.bytes_mut().chunks_mut(self.unusual.widened.size());
        for (raw_element, widened_element) in raw_elements.zip(widened_elements) {
            let mut bytes = [0; size_of::<u64>()];
            bytes[..raw_element.len()].copy_from_slice(raw_element);
            self.unusual
                .widen(u64::from_le_bytes(bytes), widened_element);
        }
        output.copy_from(&widened.view());
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(self.raw.tiling())
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::f16;

    use super::*;

    #[test]
    fn every_half_precision_float_is_decoded() {
        let half = FloatBits::ieee(5, 10);
        for bits in 0..=u16::MAX {
            let expected = f16::from_bits(bits).to_f64();
            let decoded = half.decode(bits.into());
            if expected.is_nan() {
                assert!(decoded.is_nan());
            } else {
                assert_eq!(decoded.to_bits(), expected.to_bits());
            }
        }
    }

    #[test]
    fn bits_around_an_integer_are_ignored_and_its_sign_is_extended() {
        let middle_byte = BitField::new(4u8, 8u8).unwrap();
        let raw = Field::from_array("raw", Array::vector(&[0xa7f5u16, 0x580a, 0x0ff0]));
        let read = |encoding, widened| {
            let field = UnusualType { encoding, widened }.widen_field(&raw);
            field.read_all().unwrap().to_f64()
        };
        assert_eq!(
            read(Encoding::Signed(middle_byte), DataType::I16),
            [127.0, -128.0, -1.0]
        );
        assert_eq!(
            read(Encoding::Unsigned(middle_byte), DataType::U16),
            [127.0, 128.0, 255.0]
        );
    }
}
