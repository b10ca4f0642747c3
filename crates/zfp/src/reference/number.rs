//! What the plain coder needs to know about the four types.

use std::{
    fmt::Debug,
    num::Wrapping,
    ops::{Add, Shr, Sub},
};

use bytemuck::Pod;

use crate::Scalar;

/// A signed integer of 32 or 64 bits, whose arithmetic wraps.
pub(crate) trait Int:
    Pod + Debug + PartialEq + Add<Output = Self> + Sub<Output = Self> + Shr<usize, Output = Self>
{
    const BITS: u32 = 8 * size_of::<Self>() as u32;

    /// Takes as many low bits as fit.
    fn from_bits(bits: u64) -> Self {
        bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<Self>()])
    }

    /// The bits, with zeros above them.
    fn to_bits(self) -> u64 {
        let mut bytes = [0; 8];
        bytes[..size_of::<Self>()].copy_from_slice(bytemuck::bytes_of(&self));
        u64::from_le_bytes(bytes)
    }
}

impl Int for Wrapping<i32> {}
impl Int for Wrapping<i64> {}

/// An element of an array.
pub(crate) trait Value: Scalar + Debug {
    /// The integer of the same width.
    type Int: Int;

    /// Zero for integers, to which the constants after `IS_FLOAT` do not apply.
    const EXPONENT_BITS: u32;
    const IS_FLOAT: bool = Self::EXPONENT_BITS > 0;
    const EXPONENT_BIAS: i32 = ((1 << Self::EXPONENT_BITS) - 1) / 2;
    const FRACTION_BITS: i32 = (Self::Int::BITS - 1 - Self::EXPONENT_BITS) as i32;
    /// The least subnormal number is two to this power.
    const LEAST_POWER: i32 = 1 - Self::EXPONENT_BIAS - Self::FRACTION_BITS;
    /// The integers of a block of floats are below two to this power.
    const INTEGER_BITS: i32 = Self::Int::BITS as i32 - 2;

    fn to_f64(self) -> f64;
    fn from_f64(value: f64) -> Self;
    fn from_int(int: Self::Int) -> Self;
}

macro_rules! impl_value {
    ($type:ty, int: $int:ty, exponent_bits: $exponent_bits:literal) => {
        impl Value for $type {
            type Int = Wrapping<$int>;

            const EXPONENT_BITS: u32 = $exponent_bits;

            fn to_f64(self) -> f64 {
                self as f64
            }
            fn from_f64(value: f64) -> Self {
                value as Self
            }
            fn from_int(Wrapping(int): Self::Int) -> Self {
                int as Self
            }
        }
    };
}
impl_value!(i32, int: i32, exponent_bits: 0);
impl_value!(i64, int: i64, exponent_bits: 0);
impl_value!(f32, int: i32, exponent_bits: 8);
impl_value!(f64, int: i64, exponent_bits: 11);

/// `value` × 2^`power`, in two steps, since that power of two may itself be out of range.
pub(crate) fn ldexp(value: f64, power: i32) -> f64 {
    value * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
}
