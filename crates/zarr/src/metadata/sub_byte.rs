//! Types of fewer than 8 bits. In memory each is widened to a type that holds all its values.

use std::str::FromStr;

use fieldpack_array::{Array, DataType, Element, with_element};
use fieldpack_runtime::{Error, Result, bail, error};

/// A stored type of 2, 4 or 6 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SubByte {
    name: &'static str,
    pub(crate) bits: u32,
    /// The type in memory.
    pub(crate) data_type: DataType,
    /// For floats, which have a sign, and neither NaN nor infinities.
    fraction_bits: u32,
}

const fn sub_byte(
    name: &'static str,
    bits: u32,
    data_type: DataType,
    fraction_bits: u32,
) -> SubByte {
    SubByte {
        name,
        bits,
        data_type,
        fraction_bits,
    }
}

const ALL: [SubByte; 7] = [
    sub_byte("int2", 2, DataType::I8, 0),
    sub_byte("uint2", 2, DataType::U8, 0),
    sub_byte("int4", 4, DataType::I8, 0),
    sub_byte("uint4", 4, DataType::U8, 0),
    sub_byte("float4_e2m1fn", 4, DataType::F16, 1),
    sub_byte("float6_e2m3fn", 6, DataType::F16, 3),
    sub_byte("float6_e3m2fn", 6, DataType::F16, 2),
];

impl SubByte {
    /// Its name in Zarr.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The number that the low bits of `code` stand for.
    pub(crate) fn value(self, code: u8) -> f64 {
        let (sign, code) = (
            1 << (self.bits - 1),
            i32::from(code) & ((1 << self.bits) - 1),
        );
        match self.data_type {
            DataType::U8 => code.into(),
            DataType::I8 => ((code ^ sign) - sign).into(),
            _ => {
                let (unit, bias) = (
                    1 << self.fraction_bits,
                    (1 << (self.bits - self.fraction_bits - 2)) - 1,
                );
                let (exponent, fraction) = ((code & !sign) / unit, code % unit);
                let significand = f64::from(fraction + unit * exponent.min(1)) / f64::from(unit);
                significand
                    * 2f64.powi(exponent.max(1) - bias)
                    * if code & sign == 0 { 1.0 } else { -1.0 }
            }
        }
    }

    /// From one code a byte to the elements of `array`.
    pub(crate) fn widen(self, codes: &[u8], array: &mut Array) {
        with_element!(self.data_type, T => {
            let table: [T; 64] = std::array::from_fn(|code| Element::from_f64(self.value(code as u8)));
            array.values_mut::<T>().iter_mut().zip(codes).for_each(|(value, &code)| *value = table[usize::from(code) % 64]);
        });
    }

    /// One code a byte. Nothing is rounded.
    pub(crate) fn narrow(self, array: &Array) -> Result<Vec<u8>> {
        let table: Vec<u64> = (0..1 << self.bits)
            .map(|code| self.value(code).to_bits())
            .collect();
        let code = |value: f64| match table.iter().position(|&bits| bits == value.to_bits()) {
            Some(code) => Ok(code as u8),
            None => bail!(Unsupported, "{} cannot hold the value {value}", self.name),
        };
        array.to_f64().into_iter().map(code).collect()
    }
}

impl FromStr for SubByte {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let unknown = || {
            error!(
                Usage,
                "unknown type {name:?}: use {}",
                ALL.map(Self::name).join(", ")
            )
        };
        ALL.into_iter()
            .find(|known| known.name == name)
            .ok_or_else(unknown)
    }
}
