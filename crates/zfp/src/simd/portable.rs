//! Vectors as plain arrays of four lanes, which compilers map to NEON or SSE2.

use std::array::from_fn;

use bytemuck::{Pod, Zeroable};

use super::vector::{Mask, NibbleCodes, Simd, Vector, operators};

const LANES: usize = 4;

pub(super) struct Portable;

impl Simd for Portable {
    type U32 = U32x4;
    type U64 = U64x4;

    #[inline(never)]
    fn vectorize<R>(kernel: impl FnOnce() -> R) -> R {
        kernel()
    }
}

macro_rules! array_vector {
    ($name:ident, $word:ty, $signed:ty, $float:ty) => {
        /// Also serves as its own mask, with all ones in a true lane.
        #[derive(Clone, Copy, Pod, Zeroable)]
        #[repr(C, align(16))]
        pub(super) struct $name([$word; LANES]);

        impl $name {
            #[inline(always)]
            fn each(self, f: impl Fn($word) -> $word) -> Self {
                Self(from_fn(|lane| f(self.0[lane])))
            }

            #[inline(always)]
            fn with(self, other: Self, f: impl Fn($word, $word) -> $word) -> Self {
                Self(from_fn(|lane| f(self.0[lane], other.0[lane])))
            }
        }

        operators!([] $name, |a, b| {
            Add::add => a.with(b, <$word>::wrapping_add),
            Sub::sub => a.with(b, <$word>::wrapping_sub),
            BitAnd::bitand => a.with(b, |a, b| a & b),
            BitOr::bitor => a.with(b, |a, b| a | b),
            BitXor::bitxor => a.with(b, |a, b| a ^ b),
            Shl::shl => a.with(b, |a, b| if b < <$word>::BITS.into() { a << b } else { 0 }),
            Shr::shr => a.with(b, |a, b| if b < <$word>::BITS.into() { a >> b } else { 0 }),
        });

        impl std::ops::Not for $name {
            type Output = Self;

            #[inline(always)]
            fn not(self) -> Self {
                self.each(|a| !a)
            }
        }

        impl Mask for $name {
            #[inline(always)]
            fn any(self) -> bool {
                self.0.iter().fold(0, |all, lane| all | lane) != 0
            }
        }

        impl Vector for $name {
            type Word = $word;
            type Mask = Self;

            #[inline(always)]
            fn splat(value: u64) -> Self {
                Self([value as $word; LANES])
            }
            #[inline(always)]
            fn shl_by(self, count: u32) -> Self {
                self.each(|a| a << count)
            }
            #[inline(always)]
            fn shr_by(self, count: u32) -> Self {
                self.each(|a| a >> count)
            }
            #[inline(always)]
            fn halve(self) -> Self {
                self.each(|a| (a as $signed >> 1) as $word)
            }
            #[inline(always)]
            fn count_ones(self) -> Self {
                self.each(|a| a.count_ones().into())
            }
            #[inline(always)]
            fn leading_zeros(self) -> Self {
                self.each(|a| a.leading_zeros().into())
            }
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                self.with(other, |a, b| (a as $signed).min(b as $signed) as $word)
            }
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                self.with(other, |a, b| (a as $signed).max(b as $signed) as $word)
            }
            #[inline(always)]
            fn rough_max(self, other: Self) -> Self {
                self.with(other, Ord::max)
            }
            #[inline(always)]
            fn lt(self, other: Self) -> Self {
                self.with(other, |a, b| <$word>::from((a as $signed) < b as $signed).wrapping_neg())
            }
            #[inline(always)]
            fn eq(self, other: Self) -> Self {
                self.with(other, |a, b| <$word>::from(a == b).wrapping_neg())
            }
            #[inline(always)]
            fn select(mask: Self, yes: Self, no: Self) -> Self {
                Self::select_bits(mask, yes, no)
            }
            #[inline(always)]
            fn mask_bits(mask: Self) -> u32 {
                (0..LANES).map(|lane| u32::from(mask.0[lane] != 0) << lane).sum()
            }
            #[inline(always)]
            fn float_mul(self, other: Self) -> Self {
                self.with(other, |a, b| (<$float>::from_bits(a) * <$float>::from_bits(b)).to_bits())
            }
            #[inline(always)]
            fn float_sub(self, other: Self) -> Self {
                self.with(other, |a, b| (<$float>::from_bits(a) - <$float>::from_bits(b)).to_bits())
            }
            #[inline(always)]
            fn float_to_int(self) -> Self {
                self.each(|a| <$float>::from_bits(a) as $signed as $word)
            }
            #[inline(always)]
            fn int_to_float(self) -> Self {
                self.each(|a| (a as $signed as $float).to_bits())
            }
            #[inline(always)]
            fn zip(self, other: Self) -> [Self; 2] {
                let (a, b) = (self.0, other.0);
                [Self([a[0], b[0], a[1], b[1]]), Self([a[2], b[2], a[3], b[3]])]
            }
            #[inline(always)]
            fn unzip(self, other: Self) -> [Self; 2] {
                let (a, b) = (self.0, other.0);
                [Self([a[0], a[2], b[0], b[2]]), Self([a[1], a[3], b[1], b[3]])]
            }
            #[inline(always)]
            fn gather_pair(bytes: &[u8], offsets: Self) -> [Self; 2] {
                const SIZE: usize = size_of::<$word>();
                let word = |offset: $word, index: usize| {
                    let at = (offset as usize).min(bytes.len() - 2 * SIZE) + index * SIZE;
                    bytemuck::pod_read_unaligned::<$word>(&bytes[at..at + SIZE])
                };
                [offsets.each(|offset| word(offset, 0)), offsets.each(|offset| word(offset, 1))]
            }
            #[inline(always)]
            fn translate_nibbles(self, codes: &NibbleCodes) -> Self {
                self.each(|lane| {
                    (0..size_of::<$word>()).rev().fold(0, |joined, index| {
                        let nibble = (lane >> (4 * index)) as usize & 15;
                        (joined << codes.lengths[nibble]) | <$word>::from(codes.values[nibble])
                    })
                })
            }
        }
    };
}

array_vector!(U32x4, u32, i32, f32);
array_vector!(U64x4, u64, i64, f64);
