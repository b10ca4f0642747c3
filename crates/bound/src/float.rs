//! What the kernels need of floating-point types.
//!
//! The kernels are plain loops that the compiler turns into vectors. Three habits let it do so.
//!
//! - They work on *blocks* that stay in the first cache, with one simple pass for each job.
//! - They select and never branch, and what they store does not depend on what was there. That would
//!   become a masked store, which some processors do twenty times as slowly.
//! - They take maxima of floats' bits as integers, since the compiler may not reorder those of floats.

use std::ops::{Add, BitOr, Div, Mul, Sub};

use fieldpack_array::Element;
use fieldpack_dataset::ValidRange;
use half::{f16, slice::HalfFloatSliceExt};

use crate::Errors;

/// The values that are worked on at a time.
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
    /// The bits of the significand, with the implied one.
    const SIGNIFICAND_BITS: u32;

    fn abs(self) -> Self;
    fn round_ties_even(self) -> Self;
    /// The largest value that is not above `value`.
    fn at_most(value: f64) -> Self;
    /// The nearest value whose last `count` bits are zero. A tie goes to the even one.
    fn without_last_bits(self, count: u32) -> Self;
    /// An integer that is in the same order as the floats are. For zero it is zero.
    fn rank(self) -> Self::Bits;
    /// The inverse of [`Float::rank`].
    fn from_rank(rank: Self::Bits) -> Self;
}

/// A type that arrays hold.
pub(crate) trait Stored: Element {
    /// The type to compute in, which holds every value of this one.
    type Wide: Float;
    /// The largest finite value.
    const LARGEST: Self::Wide;

    /// The values themselves, if they are a whole block of the type to compute in.
    fn as_block(_values: &[Self]) -> Option<&[Self::Wide; BLOCK]> {
        None
    }

    /// Fills `wide`, which is as long as `values`.
    fn widen(values: &[Self], wide: &mut [Self::Wide]);
    /// Replaces `values` with `wide`, whose numbers this type holds exactly and whose NaNs are those
    /// that `values` had.
    fn narrow(wide: &[Self::Wide], values: &mut [Self]);
}

macro_rules! native_floats {
    ($($float:ident: $bits:ty),+) => {$(
        impl Float for $float {
            type Bits = $bits;

            const ZERO: Self = 0.0;
            const NAN: Self = $float::NAN;
            const INFINITY: Self = $float::INFINITY;
            const SIGNIFICAND_BITS: u32 = $float::MANTISSA_DIGITS;

            #[inline(always)]
            fn abs(self) -> Self {
                self.abs()
            }

            #[inline(always)]
            fn round_ties_even(self) -> Self {
                self.round_ties_even()
            }

            /// The bits of negative floats are in the reverse order, so all but their sign is flipped.
            #[inline(always)]
            fn rank(self) -> $bits {
                let bits = self.to_bits() as $bits;
                if bits < 0 { bits ^ <$bits>::MAX } else { bits }
            }

            #[inline(always)]
            fn from_rank(rank: $bits) -> Self {
                Self::from_bits((if rank < 0 { rank ^ <$bits>::MAX } else { rank }) as _)
            }

            fn at_most(value: f64) -> Self {
                let nearest = Self::from_f64(value);
                if nearest.to_f64() > value { nearest.next_down() } else { nearest }
            }

            /// A float's bits count its steps from zero, so they can be rounded as an integer is. A
            /// carry out of the significand lands in the exponent, which is just right.
            #[inline(always)]
            fn without_last_bits(self, count: u32) -> Self {
                debug_assert!((1..Self::SIGNIFICAND_BITS).contains(&count));
                let bits = self.to_bits();
                let is_odd = (bits >> count) & 1;
                let below_half = (1 << (count - 1)) - 1;
                Self::from_bits((bits.wrapping_add(below_half + is_odd) >> count) << count)
            }
        }

        impl Stored for $float {
            type Wide = Self;
            const LARGEST: Self = $float::MAX;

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
    )+};
}
native_floats!(f32: i32, f64: i64);

impl Stored for f16 {
    type Wide = f32;
    const LARGEST: f32 = f16::MAX.to_f32_const();

    #[inline(always)]
    fn widen(values: &[Self], wide: &mut [f32]) {
        values.convert_to_f32_slice(wide);
    }

    #[inline(always)]
    fn narrow(wide: &[f32], values: &mut [Self]) {
        let mut narrowed = [Self::ZERO; BLOCK];
        narrowed[..wide.len()].convert_from_f32_slice(wide);
        // Converting sets the quiet bit of a NaN, so NaNs stay as they are.
        for (value, narrowed) in values.iter_mut().zip(narrowed) {
            *value = if value.is_nan() { *value } else { narrowed };
        }
    }
}

/// The least and the greatest finite value of `T` that is in a range. The limits of the range are
/// themselves values of that type.
pub(crate) fn finite_limits<T: Stored>(valid: ValidRange) -> [T::Wide; 2] {
    let largest = T::LARGEST.to_f64();
    [valid.min.max(-largest), valid.max.min(largest)].map(Element::from_f64)
}

/// `values` as a block, followed by copies of `padding`. It is made in `spare` if need be.
#[inline(always)]
pub(crate) fn load<'a, T: Stored>(
    values: &'a [T],
    padding: T::Wide,
    spare: &'a mut [T::Wide; BLOCK],
) -> &'a [T::Wide; BLOCK] {
    if let Some(block) = T::as_block(values) {
        return block;
    }
    let (used, rest) = spare.split_at_mut(values.len());
    T::widen(values, used);
    rest.fill(padding);
    spare
}

/// For each value of a block, whether something is so. Flags as wide as the values need no packing.
pub(crate) struct Flags<F: Float>([F::Bits; BLOCK]);

impl<F: Float> Flags<F> {
    pub(crate) fn none() -> Self {
        Self([F::Bits::default(); BLOCK])
    }

    /// Flags each value for which `matches` holds with any of `markers`. Without markers the flags
    /// stay as they are, which is none.
    #[inline(always)]
    pub(crate) fn mark(
        &mut self,
        block: &[F; BLOCK],
        markers: &[f64],
        matches: impl Fn(F, F) -> bool,
    ) {
        if !markers.is_empty() {
            *self = Self::none();
        }
        for &marker in markers {
            let marker = F::from_f64(marker);
            for (flag, &value) in self.0.iter_mut().zip(block) {
                *flag = *flag | matches(value, marker).into();
            }
        }
    }

    #[inline(always)]
    pub(crate) fn is_set(&self, index: usize) -> bool {
        self.0[index] != F::Bits::default()
    }
}

/// The largest errors so far, as ranks.
pub(crate) struct LargestErrors<F: Float> {
    absolute: F::Bits,
    relative: F::Bits,
}

impl<F: Float> LargestErrors<F> {
    pub(crate) fn new() -> Self {
        Self {
            absolute: F::ZERO.rank(),
            relative: F::ZERO.rank(),
        }
    }

    /// Counts an `error` of a value of this `magnitude`. A NaN does not count.
    #[inline(always)]
    pub(crate) fn add(&mut self, error: F, magnitude: F) {
        let counts = error > F::ZERO;
        let absolute = if counts { error } else { F::ZERO };
        let relative = if counts & (magnitude > F::ZERO) {
            error / magnitude
        } else {
            F::ZERO
        };
        self.absolute = self.absolute.max(absolute.abs().rank());
        self.relative = self.relative.max(relative.abs().rank());
    }

    pub(crate) fn errors(&self) -> Errors {
        Errors {
            absolute: F::from_rank(self.absolute).to_f64(),
            relative: F::from_rank(self.relative).to_f64().min(f64::MAX),
        }
    }
}

#[cfg(test)]
pub(crate) mod testing {
    use fieldpack_array::{Array, DataType, with_float};
    use fieldpack_dataset::{ValidRange, markers::Ordinary};

    use super::Element;

    const MARKER: f64 = -96.0;

    /// With a marker, and half the time a valid range.
    pub(crate) fn awkward_ordinary(random: &mut fastrand::Rng) -> Ordinary {
        let narrow = ValidRange {
            min: -97.5,
            max: 41.125,
        };
        let valid_range = if random.bool() {
            narrow
        } else {
            ValidRange::ALL
        };
        Ordinary {
            markers: vec![MARKER],
            valid_range,
        }
    }

    /// Floats of a random type and length. Some are any bits at all, and some are the marker.
    pub(crate) fn awkward_values(random: &mut fastrand::Rng) -> Array {
        let data_type = [DataType::F16, DataType::F32, DataType::F64][random.usize(..3)];
        let mut values = Array::zeros(data_type, &[random.usize(1..1500)]).unwrap();
        random.fill(values.bytes_mut());
        let specials = [MARKER, MARKER * 1.0005, 0.0, -0.0, f64::INFINITY, f64::NAN];
        with_float!(data_type, T => {
            for value in values.values_mut::<T>() {
                match random.u8(..10) {
                    0 => *value = Element::from_f64(specials[random.usize(..specials.len())]),
                    1..5 => *value = Element::from_f64(200.0 * random.f64() - 100.0),
                    _ => {}
                }
            }
        });
        values
    }
}
