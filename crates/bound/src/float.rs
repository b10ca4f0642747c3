//! What the kernels need of floating-point types.
//!
//! An array holds a [`Stored`] type, and a kernel computes in its *wide* type, which is a
//! [`Float`]. The two differ only for `f16`, which is computed as `f32`.

use std::ops::{Add, BitOr, Div, Mul, Sub};

use fieldpack_array::Element;
use half::{f16, slice::HalfFloatSliceExt};

/// The number of values that a kernel works on at a time.
pub(crate) const BLOCK: usize = 512;

/// A type that processors compute in.
pub(crate) trait Float:
    Element + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// The signed integer of the same width.
    type Bits: Copy + Default + Ord + From<bool> + BitOr<Output = Self::Bits>;

    const ZERO: Self;
    const NAN: Self;
    const INFINITY: Self;
    const NEG_INFINITY: Self;
    /// The bits of the significand, with the implied one.
    const SIGNIFICAND_BITS: u32;

    fn abs(self) -> Self;

    fn round_ties_even(self) -> Self;

    /// The largest value that is not above `value`. A bound that is converted so is never loosened.
    fn at_most(value: f64) -> Self;

    /// The nearest value whose last `count` bits are zero. A tie goes to the even one.
    fn without_last_bits(self, count: u32) -> Self;

    /// An integer that sorts as the float does. That of zero is zero.
    ///
    /// The compiler may not reorder a maximum of floats, because of NaN, and so would take it one
    /// value at a time. It can take a maximum of these keys in vectors.
    fn sort_key(self) -> Self::Bits;

    /// The inverse of [`Float::sort_key`].
    fn from_sort_key(key: Self::Bits) -> Self;
}

/// A type that arrays hold.
pub(crate) trait Stored: Element {
    /// The type to compute in, which holds every value of this one.
    type Wide: Float;

    /// The largest finite value.
    const MAX_FINITE: Self::Wide;

    /// The values themselves, if they are a whole block of the type to compute in.
    fn as_block(_values: &[Self]) -> Option<&[Self::Wide; BLOCK]> {
        None
    }

    /// Fills `wide`, which is as long as `values`.
    fn widen(values: &[Self], wide: &mut [Self::Wide]);

    /// Replaces `values`, which are at most a block, with `wide`. This type must hold its numbers
    /// exactly, and its NaNs must be those that `values` had.
    fn narrow(wide: &[Self::Wide], values: &mut [Self]);
}

macro_rules! impl_native_float {
    ($float:ident, $bits:ident) => {
        impl Float for $float {
            type Bits = $bits;

            const ZERO: Self = 0.0;
            const NAN: Self = $float::NAN;
            const INFINITY: Self = $float::INFINITY;
            const NEG_INFINITY: Self = $float::NEG_INFINITY;
            const SIGNIFICAND_BITS: u32 = $float::MANTISSA_DIGITS;

            #[inline(always)]
            fn abs(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn round_ties_even(self) -> Self {
                self.round_ties_even()
            }

            fn at_most(value: f64) -> Self {
                let nearest = Self::from_f64(value);
                if nearest.to_f64() > value {
                    nearest.next_down()
                } else {
                    nearest
                }
            }

            /// A float's bits count its steps from zero, so they can be rounded as an integer is. A
            /// carry out of the significand lands in the exponent, which is just right.
            ///
            /// Adding just under half of the dropped range carries for all that is above a tie. The
            /// last kept bit adds the one more that carries a tie, if that bit is odd.
            #[inline(always)]
            fn without_last_bits(self, count: u32) -> Self {
                debug_assert!((1..Self::SIGNIFICAND_BITS).contains(&count));
                let bits = self.to_bits();
                let last_kept_bit = (bits >> count) & 1;
                let under_half = (1 << (count - 1)) - 1;
                let carried = bits.wrapping_add(under_half + last_kept_bit);
                Self::from_bits((carried >> count) << count)
            }

            /// The bits of positive floats are in their order already. Those of negative floats are
            /// in the reverse order, so all but their sign is flipped.
            #[inline(always)]
            fn sort_key(self) -> $bits {
                let bits = self.to_bits().cast_signed();
                if bits < 0 { bits ^ $bits::MAX } else { bits }
            }

            #[inline(always)]
            fn from_sort_key(key: $bits) -> Self {
                let bits = if key < 0 { key ^ $bits::MAX } else { key };
                Self::from_bits(bits.cast_unsigned())
            }
        }

        impl Stored for $float {
            type Wide = Self;

            const MAX_FINITE: Self = $float::MAX;

            #[inline(always)]
            fn as_block(values: &[Self]) -> Option<&[Self; BLOCK]> {
                values.try_into().ok()
            }

            #[inline(always)]
            fn widen(values: &[Self], wide: &mut [Self]) {
                wide.copy_from_slice(values);
            }

            #[inline(always)]
            fn narrow(wide: &[Self], values: &mut [Self]) {
                values.copy_from_slice(wide);
            }
        }
    };
}
impl_native_float!(f32, i32);
impl_native_float!(f64, i64);

/// Whole slices are converted, since only that uses the processor's vector conversions.
impl Stored for f16 {
    type Wide = f32;

    const MAX_FINITE: f32 = f16::MAX.to_f32_const();

    #[inline(always)]
    fn widen(values: &[Self], wide: &mut [f32]) {
        values.convert_to_f32_slice(wide);
    }

    #[inline(always)]
    fn narrow(wide: &[f32], values: &mut [Self]) {
        debug_assert!(wide.len() == values.len() && wide.len() <= BLOCK);
        let mut narrowed = [Self::ZERO; BLOCK];
        narrowed[..wide.len()].convert_from_f32_slice(wide);
        // Converting sets the quiet bit of a NaN, so NaNs stay as they are.
        for (value, narrowed) in values.iter_mut().zip(narrowed) {
            *value = if value.is_nan() { *value } else { narrowed };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sort_keys_are_in_the_order_of_their_floats() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let left = f32::from_bits(random.u32(..));
            let right = f32::from_bits(random.u32(..));
            assert_eq!(
                left.sort_key().cmp(&right.sort_key()),
                left.total_cmp(&right)
            );
            assert_eq!(
                f32::from_sort_key(left.sort_key()).to_bits(),
                left.to_bits()
            );
        }
    }

    #[test]
    fn dropping_bits_is_what_a_narrower_type_does() {
        let dropped_bits = f64::MANTISSA_DIGITS - f32::MANTISSA_DIGITS;
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..10_000 {
            // Half of these integers of 25 bits are ties for an `f32`.
            let tie_or_exact = f64::from(random.i32(1 << 24..1 << 25));
            for value in [tie_or_exact, -tie_or_exact, random.f64() + 0.5] {
                assert_eq!(
                    value.without_last_bits(dropped_bits),
                    f64::from(value as f32)
                );
            }
        }
    }

    #[test]
    fn a_converted_bound_is_never_larger() {
        assert_eq!(f32::at_most(0.5), 0.5);
        assert_eq!(f32::at_most(0.1), 0.1f32.next_down());
        assert_eq!(f32::at_most(1e300), f32::MAX);
        assert_eq!(f32::at_most(1e-300), 0.0);
    }
}
