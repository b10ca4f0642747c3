//! AVX-512: sixteen blocks at once.
//!
//! # Safety
//!
//! The types here are private, and only [`run`] hands them to a kernel, after it has checked the
//! processor. So wherever one of their methods runs, its instructions exist.

#![allow(unsafe_code, clippy::wildcard_imports)]

use std::arch::{asm, x86_64::*};

use bytemuck::{Pod, Zeroable, cast};

use super::{
    Job,
    pair::Pair,
    vector::{Mask, NibbleCodes, Simd, Vector, operators},
};

/// Runs intrinsics that touch no memory.
macro_rules! avx512 {
    ($intrinsics:expr) => {
        // SAFETY: the processor has these instructions; see the module's documentation.
        unsafe { $intrinsics }
    };
}

/// Names the features once, for both the check and the compiler.
macro_rules! require {
    ($($feature:tt),+) => {
        pub(super) fn is_supported() -> bool {
            $(is_x86_feature_detected!($feature))&&+
        }

        $(#[target_feature(enable = $feature)])+
        #[inline(never)]
        fn with_features<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
    };
}
pub(super) use require;

require!(
    "avx512f",
    "avx512bw",
    "avx512cd",
    "avx512dq",
    "avx512vl",
    "avx512vbmi",
    "avx512vbmi2",
    "avx512vpopcntdq",
    "bmi1",
    "bmi2",
    "lzcnt",
    "popcnt"
);

pub(super) fn run<J: Job>(job: J) -> J::Output {
    assert!(is_supported());
    job.run::<Avx512>()
}

struct Avx512;

impl Simd for Avx512 {
    type U32 = U32x16;
    type U64 = Pair<U64x8>;

    #[inline(always)]
    fn vectorize<R>(kernel: impl FnOnce() -> R) -> R {
        avx512!(with_features(kernel))
    }

    #[inline(always)]
    fn prefetch<T>(address: *const T) {
        // SAFETY: a prefetch is only a hint, and never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct U32x16(__m512i);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct U64x8(__m512i);

/// Defines a two-operand instruction as inline assembly. The compiler wraps the variable-shift
/// intrinsics in a compare and a mask, though the instructions already give zero there.
macro_rules! instruction {
    ($name:ident) => {
        #[inline]
        #[target_feature(enable = "avx512f")]
        fn $name(a: __m512i, b: __m512i) -> __m512i {
            let result;
            // SAFETY: the instruction touches only these three registers.
            unsafe {
                asm!(
                    concat!(stringify!($name), " {}, {}, {}"),
                    lateout(zmm_reg) result, in(zmm_reg) a, in(zmm_reg) b,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            result
        }
    };
}
instruction!(vpsllvd);
instruction!(vpsrlvd);
instruction!(vpsllvq);
instruction!(vpsrlvq);

/// A constant vector of `$lanes` words, each from its index.
macro_rules! table {
    ([$word:ty; $lanes:expr], |$index:ident| $value:expr) => {
        cast::<[$word; $lanes], __m512i>(
            const {
                let mut table = [0; $lanes];
                let mut $index = 0;
                while $index < $lanes {
                    table[$index] = $value as $word;
                    $index += 1;
                }
                table
            },
        )
    };
}

/// The operations that differ between the lane widths only in the intrinsic's name.
macro_rules! lanewise {
    ($name:ident, $word:ty, $mask:ty, $lanes:literal {
        $splat:ident, $add:ident, $sub:ident, $shl:ident, $shr:ident, $shl_by:ident, $shr_by:ident,
        $sar:ident, $popcount:ident, $lzcnt:ident, $lt:ident, $eq:ident, $blend:ident,
        $funnel_shr:ident, $funnel_shl:ident, $permute:ident, $mul:ident, $fsub:ident,
        $to_int:ident, $to_float:ident
    } $($own_methods:item)*) => {
        operators!([] $name, |a, b| {
            Add::add => Self(avx512!($add(a.0, b.0))),
            Sub::sub => Self(avx512!($sub(a.0, b.0))),
            BitAnd::bitand => Self(avx512!(_mm512_and_si512(a.0, b.0))),
            BitOr::bitor => Self(avx512!(_mm512_or_si512(a.0, b.0))),
            BitXor::bitxor => Self(avx512!(_mm512_xor_si512(a.0, b.0))),
            Shl::shl => Self(avx512!($shl(a.0, b.0))),
            Shr::shr => Self(avx512!($shr(a.0, b.0))),
        });

        impl Mask for $mask {
            #[inline(always)]
            fn any(self) -> bool {
                self != 0
            }
        }

        impl Vector for $name {
            type Word = $word;
            type Mask = $mask;

            #[inline(always)]
            fn splat(value: u64) -> Self {
                Self(avx512!($splat(value as _)))
            }
            #[inline(always)]
            fn shl_by(self, count: u32) -> Self {
                Self(avx512!($shl_by(self.0, _mm_cvtsi32_si128(count as i32))))
            }
            #[inline(always)]
            fn shr_by(self, count: u32) -> Self {
                Self(avx512!($shr_by(self.0, _mm_cvtsi32_si128(count as i32))))
            }
            #[inline(always)]
            fn halve(self) -> Self {
                Self(avx512!($sar::<1>(self.0)))
            }
            #[inline(always)]
            fn count_ones(self) -> Self {
                Self(avx512!($popcount(self.0)))
            }
            #[inline(always)]
            fn leading_zeros(self) -> Self {
                Self(avx512!($lzcnt(self.0)))
            }
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                Self(avx512!(_mm512_min_epi32(self.0, other.0)))
            }
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                Self(avx512!(_mm512_max_epi32(self.0, other.0)))
            }
            #[inline(always)]
            fn rough_max(self, other: Self) -> Self {
                Self(avx512!(_mm512_max_epu32(self.0, other.0)))
            }
            #[inline(always)]
            fn lt(self, other: Self) -> $mask {
                avx512!($lt(self.0, other.0))
            }
            #[inline(always)]
            fn eq(self, other: Self) -> $mask {
                avx512!($eq(self.0, other.0))
            }
            #[inline(always)]
            fn select(mask: $mask, yes: Self, no: Self) -> Self {
                Self(avx512!($blend(mask, no.0, yes.0)))
            }
            #[inline(always)]
            fn select_bits(mask: Self, yes: Self, no: Self) -> Self {
                Self(avx512!(_mm512_ternarylogic_epi32::<0xe4>(yes.0, no.0, mask.0)))
            }
            #[inline(always)]
            fn mask_bits(mask: $mask) -> u32 {
                mask.into()
            }
            #[inline(always)]
            fn funnel_shr(low: Self, high: Self, count: Self) -> Self {
                Self(avx512!($funnel_shr(low.0, high.0, count.0)))
            }
            #[inline(always)]
            fn funnel_shl(low: Self, high: Self, count: Self) -> Self {
                Self(avx512!($funnel_shl(high.0, low.0, count.0)))
            }
            #[inline(always)]
            fn float_mul(self, other: Self) -> Self {
                cast(avx512!($mul(cast(self), cast(other))))
            }
            #[inline(always)]
            fn float_sub(self, other: Self) -> Self {
                cast(avx512!($fsub(cast(self), cast(other))))
            }
            #[inline(always)]
            fn float_to_int(self) -> Self {
                Self(avx512!($to_int(cast(self))))
            }
            #[inline(always)]
            fn int_to_float(self) -> Self {
                cast(avx512!($to_float(self.0)))
            }
            #[inline(always)]
            fn zip(self, other: Self) -> [Self; 2] {
                let low = table!([$word; $lanes], |i| i / 2 + i % 2 * $lanes);
                let high = table!([$word; $lanes], |i| i / 2 + i % 2 * $lanes + $lanes / 2);
                cast(avx512!([$permute(self.0, low, other.0), $permute(self.0, high, other.0)]))
            }
            #[inline(always)]
            fn unzip(self, other: Self) -> [Self; 2] {
                let even = table!([$word; $lanes], |i| 2 * i);
                let odd = table!([$word; $lanes], |i| 2 * i + 1);
                cast(avx512!([$permute(self.0, even, other.0), $permute(self.0, odd, other.0)]))
            }

            $($own_methods)*
        }
    };
}

lanewise! {
    U32x16, u32, __mmask16, 16 {
        _mm512_set1_epi32, _mm512_add_epi32, _mm512_sub_epi32, vpsllvd, vpsrlvd, _mm512_sll_epi32,
        _mm512_srl_epi32, _mm512_srai_epi32, _mm512_popcnt_epi32, _mm512_lzcnt_epi32,
        _mm512_cmplt_epi32_mask, _mm512_cmpeq_epi32_mask, _mm512_mask_blend_epi32,
        _mm512_shrdv_epi32, _mm512_shldv_epi32, _mm512_permutex2var_epi32, _mm512_mul_ps, _mm512_sub_ps,
        _mm512_cvttps_epi32, _mm512_cvtepi32_ps
    }

    /// Whole bytes move in one permute each; bits take a shift and a bitwise select.
    #[inline(always)]
    fn swap_bits(self, other: Self, width: u32) -> [Self; 2] {
        let (first, second) = match width {
            8 => (
                table!([u8; 64], |i| i + (i & 1) * 63),
                table!([u8; 64], |i| i + 1 + (i & 1) * 63),
            ),
            16 => (
                table!([u8; 64], |i| i + (i & 2) * 31),
                table!([u8; 64], |i| i + 2 + (i & 2) * 31),
            ),
            _ => {
                let lower = Self::splat(u64::MAX / ((1 << width) + 1));
                return [
                    Self::select_bits(lower, self, other.shl_by(width)),
                    Self::select_bits(lower, self.shr_by(width), other),
                ];
            }
        };
        cast(avx512!([
            _mm512_permutex2var_epi8(self.0, first, other.0),
            _mm512_permutex2var_epi8(self.0, second, other.0),
        ]))
    }

    #[inline(always)]
    fn gather_pair(bytes: &[u8], offsets: Self) -> [Self; 2] {
        let last = bytes.len().checked_sub(16).expect("a padded stream");
        let last = Self::splat(last.min(u32::MAX as usize) as u64);
        let offsets = Spilled::new(avx512!(_mm512_min_epu32(offsets.0, last.0)));
        let mut rows = [Self::zero().0; 4];
        for (place, row) in rows.iter_mut().enumerate() {
            let at = |quarter: usize| offsets.word::<u32>(4 * quarter + place) as usize;
            let stream = bytes.as_ptr();
            // SAFETY: the offsets were clamped so that 16 bytes of the slice follow each.
            unsafe {
                *row = load_quarters([0, 1, 2, 3].map(|quarter| stream.add(at(quarter))));
            }
        }
        cast(avx512!({
            let first = _mm512_unpacklo_epi32(rows[0], rows[1]);
            let second = _mm512_unpacklo_epi32(rows[2], rows[3]);
            [_mm512_unpacklo_epi64(first, second), _mm512_unpackhi_epi64(first, second)]
        }))
    }

    #[inline(always)]
    fn translate_nibbles(self, codes: &NibbleCodes) -> Self {
        Self(join_four_codes(self.0, 0x2c28_2420_0c08_0400, codes).0)
    }
}

lanewise! {
    U64x8, u64, __mmask8, 8 {
        _mm512_set1_epi64, _mm512_add_epi64, _mm512_sub_epi64, vpsllvq, vpsrlvq, _mm512_sll_epi64,
        _mm512_srl_epi64, _mm512_srai_epi64, _mm512_popcnt_epi64, _mm512_lzcnt_epi64,
        _mm512_cmplt_epi64_mask, _mm512_cmpeq_epi64_mask, _mm512_mask_blend_epi64,
        _mm512_shrdv_epi64, _mm512_shldv_epi64, _mm512_permutex2var_epi64, _mm512_mul_pd, _mm512_sub_pd,
        _mm512_cvttpd_epi64, _mm512_cvtepi64_pd
    }

    /// Eight plain 16-byte loads fetch what would take two slow gather instructions.
    #[inline(always)]
    fn gather_pair(bytes: &[u8], offsets: Self) -> [Self; 2] {
        let last = Self::splat(bytes.len().checked_sub(16).expect("a padded stream") as u64);
        let offsets = Spilled::new(avx512!(_mm512_min_epu64(offsets.0, last.0)));
        let mut pairs = [Self::zero().0; 2];
        for (parity, pairs) in pairs.iter_mut().enumerate() {
            let at = |quarter: usize| offsets.word::<u64>(2 * quarter + parity) as usize;
            let stream = bytes.as_ptr();
            // SAFETY: the offsets were clamped so that 16 bytes of the slice follow each.
            unsafe {
                *pairs = load_quarters([0, 1, 2, 3].map(|quarter| stream.add(at(quarter))));
            }
        }
        let [even, odd] = pairs;
        cast(avx512!([_mm512_unpacklo_epi64(even, odd), _mm512_unpackhi_epi64(even, odd)]))
    }

    #[inline(always)]
    fn translate_nibbles(self, codes: &NibbleCodes) -> Self {
        let (values, lengths) = join_four_codes(self.0, 0x1c18_1410_0c08_0400, codes);
        let (values, low) = (Self(values), Self::of(u32::MAX));
        (values & low) | (values.shr_by(32) << (Self(lengths) & low))
    }
}

/// Looks up the nibbles at the bit offsets `nibbles`, one to a byte. Then neighbouring codes
/// join, twice: the upper is shifted by the lower's length. Returns 32-bit codes and lengths.
#[inline(always)]
fn join_four_codes(words: __m512i, nibbles: i64, codes: &NibbleCodes) -> (__m512i, __m512i) {
    avx512!({
        let nibbles = _mm512_multishift_epi64_epi8(_mm512_set1_epi64(nibbles), words);
        let values = _mm512_permutexvar_epi8(nibbles, cast([codes.values; 4]));
        let lengths = _mm512_permutexvar_epi8(nibbles, cast([codes.lengths; 4]));

        let low = _mm512_set1_epi16(0xff);
        let upper = _mm512_srli_epi16::<8>(values);
        let upper = _mm512_sllv_epi16(upper, _mm512_and_si512(lengths, low));
        let values = U32x16(_mm512_or_si512(_mm512_and_si512(values, low), upper));
        let lengths = _mm512_maddubs_epi16(lengths, _mm512_set1_epi8(1));

        let low = U32x16::of(0xffff);
        let values = (values & low) | (values.shr_by(16) << (U32x16(lengths) & low));
        (values.0, _mm512_madd_epi16(lengths, _mm512_set1_epi16(1)))
    })
}

/// Loads 16 bytes from each address.
///
/// # Safety
///
/// Each address must be readable for 16 bytes.
#[inline]
#[target_feature(enable = "avx512f")]
unsafe fn load_quarters([a, b, c, d]: [*const u8; 4]) -> __m512i {
    // SAFETY: the caller vouches for the reads.
    let [a, b, c, d] = [a, b, c, d].map(|address| unsafe { _mm_loadu_si128(address.cast()) });
    let vector = _mm512_inserti32x4::<1>(_mm512_castsi128_si512(a), b);
    _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(vector, c), d)
}

/// A vector put in memory so that its lanes can be loaded, which is cheaper than extracting them.
struct Spilled([__m256i; 2]);

impl Spilled {
    /// Stores two halves, since Ice Lake cannot forward the upper half of a 64-byte store.
    #[inline(always)]
    fn new(vector: __m512i) -> Self {
        Self(cast(vector))
    }

    #[inline(always)]
    fn word<W: Pod>(&self, lane: usize) -> W {
        let word: &W = &bytemuck::cast_slice(&self.0)[lane];
        // SAFETY: a reference is valid for reads. Volatile keeps the compiler from extracting.
        unsafe { std::ptr::read_volatile(word) }
    }
}
