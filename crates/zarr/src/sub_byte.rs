//! Types of fewer than 8 bits. In memory each is widened to a type that holds all its values.
//!
//! A *code* is the stored bits of one value, in the low end of a byte.

use std::str::FromStr;

use fieldpack_array::{Array, DataType, Element, with_element};
use fieldpack_runtime::{Error, Result, bail};

/// A stored type of 2, 4 or 6 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SubByte {
    name: &'static str,
    pub(crate) bits: u32,
    /// The type in memory.
    pub(crate) data_type: DataType,
    /// The width of a float's fraction. These floats have a sign, and neither NaN nor infinities.
    fraction_bits: u32,
}

const ALL: [SubByte; 7] = [
    SubByte::integer("int2", 2, DataType::I8),
    SubByte::integer("uint2", 2, DataType::U8),
    SubByte::integer("int4", 4, DataType::I8),
    SubByte::integer("uint4", 4, DataType::U8),
    SubByte::float("float4_e2m1fn", 2, 1),
    SubByte::float("float6_e2m3fn", 2, 3),
    SubByte::float("float6_e3m2fn", 3, 2),
];

/// How many codes the widest type has.
const MAX_CODES: usize = 1 << 6;

impl SubByte {
    const fn integer(name: &'static str, bits: u32, data_type: DataType) -> Self {
        Self {
            name,
            bits,
            data_type,
            fraction_bits: 0,
        }
    }

    const fn float(name: &'static str, exponent_bits: u32, fraction_bits: u32) -> Self {
        Self {
            name,
            bits: 1 + exponent_bits + fraction_bits,
            data_type: DataType::F16,
            fraction_bits,
        }
    }

    /// The type's name in Zarr.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The number that `code` stands for. Bits above the type's width are ignored.
    pub(crate) fn value(self, code: u8) -> f64 {
        let code = i32::from(code) & ((1 << self.bits) - 1);
        let sign_bit = 1 << (self.bits - 1);
        let is_negative = code & sign_bit != 0;
        match self.data_type {
            DataType::I8 if is_negative => (code - 2 * sign_bit).into(),
            DataType::I8 | DataType::U8 => code.into(),
            _ if is_negative => -self.float_magnitude(code - sign_bit),
            _ => self.float_magnitude(code),
        }
    }

    /// The float of a code without a sign. As in IEEE 754, an exponent of 0 is subnormal.
    fn float_magnitude(self, code: i32) -> f64 {
        let exponent_bits = self.bits - 1 - self.fraction_bits;
        let bias = (1 << (exponent_bits - 1)) - 1;
        let one = 1 << self.fraction_bits;
        let exponent = code / one;
        let fraction = code % one;
        let significand = if exponent == 0 {
            fraction
        } else {
            one + fraction
        };
        f64::from(significand) / f64::from(one) * 2f64.powi(exponent.max(1) - bias)
    }

    /// Fills `array`, which has this type's type in memory, from one code a byte.
    pub(crate) fn widen(self, codes: &[u8], array: &mut Array) {
        with_element!(self.data_type, T => self.widen_to::<T>(codes, array.values_mut()));
    }

    fn widen_to<T: Element>(self, codes: &[u8], values: &mut [T]) {
        let table: [T; MAX_CODES] = std::array::from_fn(|code| T::from_f64(self.value(code as u8)));
        for (value, &code) in values.iter_mut().zip(codes) {
            *value = table[usize::from(code) % MAX_CODES];
        }
    }

    /// The code of each element. A value that has none is an error: nothing is rounded.
    pub(crate) fn narrow(self, array: &Array) -> Result<Vec<u8>> {
        // Comparing bits tells -0 from 0.
        let table: Vec<u64> = (0..1 << self.bits)
            .map(|code| self.value(code).to_bits())
            .collect();
        let code_of = |value: f64| match table.iter().position(|&bits| bits == value.to_bits()) {
            Some(code) => Ok(code as u8),
            None => bail!(Unsupported, "{} cannot hold the value {value}", self.name),
        };
        array.to_f64().into_iter().map(code_of).collect()
    }
}

impl FromStr for SubByte {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        if let Some(known) = ALL.into_iter().find(|known| known.name == name) {
            return Ok(known);
        }
        let names = ALL.map(Self::name).join(", ");
        bail!(Usage, "unknown type {name:?}: use {names}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values_of(name: &str) -> Vec<f64> {
        let sub_byte: SubByte = name.parse().unwrap();
        (0..1 << sub_byte.bits)
            .map(|code| sub_byte.value(code))
            .collect()
    }

    #[test]
    fn codes_have_their_specified_values() {
        assert_eq!(values_of("int2"), [0.0, 1.0, -2.0, -1.0]);
        assert_eq!(values_of("uint2"), [0.0, 1.0, 2.0, 3.0]);
        let float4 = values_of("float4_e2m1fn");
        assert_eq!(float4[..8], [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0]);
        assert_eq!(float4[15], -6.0);
        assert_eq!(values_of("float6_e2m3fn")[31], 7.5);
        assert_eq!(values_of("float6_e3m2fn")[1], 0.0625);
        assert_eq!(values_of("float6_e3m2fn")[31], 28.0);
    }

    #[test]
    fn every_code_comes_back_from_its_value() {
        for sub_byte in ALL {
            let codes: Vec<u8> = (0..1 << sub_byte.bits).collect();
            let mut array = Array::zeros(sub_byte.data_type, &[codes.len()]).unwrap();
            sub_byte.widen(&codes, &mut array);
            assert_eq!(sub_byte.narrow(&array), Ok(codes));
        }
    }

    #[test]
    fn a_value_without_a_code_is_refused() {
        let int4: SubByte = "int4".parse().unwrap();
        let refusal = int4.narrow(&Array::vector(&[7i8, 8])).unwrap_err();
        assert_eq!(refusal.to_string(), "int4 cannot hold the value 8");
    }
}
