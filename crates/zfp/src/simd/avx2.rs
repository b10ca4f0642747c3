//! AVX2: eight blocks at once. It lacks bit counts and 64-bit conversions, which are built here.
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
    avx512::require,
    pair::Pair,
    vector::{Mask, NibbleCodes, Simd, Vector, operators},
};

/// Runs intrinsics that touch no memory.
macro_rules! avx2 {
    ($intrinsics:expr) => {
        // SAFETY: the processor has these instructions; see the module's documentation.
        unsafe { $intrinsics }
    };
}

require!("avx2", "bmi1", "bmi2", "lzcnt", "popcnt");

pub(super) fn run<J: Job>(job: J) -> J::Output {
    assert!(is_supported());
    job.run::<Avx2>()
}

struct Avx2;

impl Simd for Avx2 {
    type U32 = U32x8;
    type U64 = Pair<U64x4>;

    #[inline(always)]
    fn vectorize<R>(kernel: impl FnOnce() -> R) -> R {
        avx2!(with_features(kernel))
    }

    #[inline(always)]
    fn prefetch<T>(address: *const T) {
        // SAFETY: a prefetch is only a hint, and never faults.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
    }
}

/// Each vector also serves as its own mask, with all ones in a true lane.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct U32x8(__m256i);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
struct U64x4(__m256i);

/// Defines a two-operand instruction as inline assembly. The compiler wraps the variable-shift
/// intrinsics in a compare and a mask, though the instructions already give zero there.
macro_rules! instruction {
    ($name:ident) => {
        #[inline]
        #[target_feature(enable = "avx2")]
        fn $name(a: __m256i, b: __m256i) -> __m256i {
            let result;
            // SAFETY: the instruction touches only these three registers.
            unsafe {
                asm!(
                    concat!(stringify!($name), " {}, {}, {}"),
                    lateout(ymm_reg) result, in(ymm_reg) a, in(ymm_reg) b,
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

/// The operations that differ between the lane widths only in the intrinsic's name.
macro_rules! lanewise {
    ($name:ident, $word:ty {
        $splat:ident, $add:ident, $sub:ident, $shl:ident, $shr:ident, $shl_by:ident, $shr_by:ident,
        $gt:ident, $eq:ident, $movemask:ident, $mul:ident, $fsub:ident,
        $unpack_low:ident, $unpack_high:ident
    } $($own_methods:item)*) => {
        operators!([] $name, |a, b| {
            Add::add => Self(avx2!($add(a.0, b.0))),
            Sub::sub => Self(avx2!($sub(a.0, b.0))),
            BitAnd::bitand => Self(avx2!(_mm256_and_si256(a.0, b.0))),
            BitOr::bitor => Self(avx2!(_mm256_or_si256(a.0, b.0))),
            BitXor::bitxor => Self(avx2!(_mm256_xor_si256(a.0, b.0))),
            Shl::shl => Self(avx2!($shl(a.0, b.0))),
            Shr::shr => Self(avx2!($shr(a.0, b.0))),
        });

        impl std::ops::Not for $name {
            type Output = Self;

            #[inline(always)]
            fn not(self) -> Self {
                self ^ Self::ones()
            }
        }

        impl Mask for $name {
            #[inline(always)]
            fn any(self) -> bool {
                Self::mask_bits(self) != 0
            }
        }

        impl Vector for $name {
            type Word = $word;
            type Mask = Self;

            #[inline(always)]
            fn splat(value: u64) -> Self {
                Self(avx2!($splat(value as _)))
            }
            #[inline(always)]
            fn shl_by(self, count: u32) -> Self {
                Self(avx2!($shl_by(self.0, _mm_cvtsi32_si128(count as i32))))
            }
            #[inline(always)]
            fn shr_by(self, count: u32) -> Self {
                Self(avx2!($shr_by(self.0, _mm_cvtsi32_si128(count as i32))))
            }
            #[inline(always)]
            fn min(self, other: Self) -> Self {
                Self(avx2!(_mm256_min_epi32(self.0, other.0)))
            }
            #[inline(always)]
            fn max(self, other: Self) -> Self {
                Self(avx2!(_mm256_max_epi32(self.0, other.0)))
            }
            #[inline(always)]
            fn rough_max(self, other: Self) -> Self {
                Self(avx2!(_mm256_max_epu32(self.0, other.0)))
            }
            #[inline(always)]
            fn lt(self, other: Self) -> Self {
                Self(avx2!($gt(other.0, self.0)))
            }
            #[inline(always)]
            fn eq(self, other: Self) -> Self {
                Self(avx2!($eq(self.0, other.0)))
            }
            #[inline(always)]
            fn select(mask: Self, yes: Self, no: Self) -> Self {
                Self(avx2!(_mm256_blendv_epi8(no.0, yes.0, mask.0)))
            }
            #[inline(always)]
            fn only(self, mask: Self) -> Self {
                self & mask
            }
            #[inline(always)]
            fn mask_bits(mask: Self) -> u32 {
                avx2!($movemask(cast(mask))) as u32
            }
            #[inline(always)]
            fn float_mul(self, other: Self) -> Self {
                cast(avx2!($mul(cast(self), cast(other))))
            }
            #[inline(always)]
            fn float_sub(self, other: Self) -> Self {
                cast(avx2!($fsub(cast(self), cast(other))))
            }
            #[inline(always)]
            fn zip(self, other: Self) -> [Self; 2] {
                cast(swap_halves(avx2!([$unpack_low(self.0, other.0), $unpack_high(self.0, other.0)])))
            }

            $($own_methods)*
        }
    };
}

lanewise! {
    U32x8, u32 {
        _mm256_set1_epi32, _mm256_add_epi32, _mm256_sub_epi32, vpsllvd, vpsrlvd, _mm256_sll_epi32,
        _mm256_srl_epi32, _mm256_cmpgt_epi32, _mm256_cmpeq_epi32, _mm256_movemask_ps,
        _mm256_mul_ps, _mm256_sub_ps, _mm256_unpacklo_epi32, _mm256_unpackhi_epi32
    }

    #[inline(always)]
    fn halve(self) -> Self {
        Self(avx2!(_mm256_srai_epi32::<1>(self.0)))
    }

    #[inline(always)]
    fn count_ones(self) -> Self {
        avx2!({
            let pairs = _mm256_maddubs_epi16(count_ones_in_bytes(self.0), _mm256_set1_epi8(1));
            Self(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)))
        })
    }

    #[inline(always)]
    fn leading_zeros(self) -> Self {
        leading_zeros_or_158(self).min(Self::of(32))
    }

    #[inline(always)]
    fn float_to_int(self) -> Self {
        Self(avx2!(_mm256_cvttps_epi32(cast(self))))
    }

    #[inline(always)]
    fn int_to_float(self) -> Self {
        cast(avx2!(_mm256_cvtepi32_ps(self.0)))
    }

    #[inline(always)]
    fn unzip(self, other: Self) -> [Self; 2] {
        let [a, b] = cast(swap_halves([self.0, other.0]));
        cast(avx2!([_mm256_shuffle_ps::<0x88>(a, b), _mm256_shuffle_ps::<0xdd>(a, b)]))
    }

    /// Puts blocks `i` and `i + 4` in one register, so that the rest stays within its halves.
    #[inline(always)]
    fn deal([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let ([p, q], [r, s]) = (swap_halves([a.0, c.0]), swap_halves([b.0, d.0]));
        cast(transpose_within_halves([p, q, r, s]))
    }

    #[inline(always)]
    fn collect(rows: [Self; 4]) -> [Self; 4] {
        let [p, q, r, s] = transpose_within_halves(cast(rows));
        let ([a, c], [b, d]) = (swap_halves([p, q]), swap_halves([r, s]));
        cast([a, b, c, d])
    }

    #[inline(always)]
    fn gather_pair(bytes: &[u8], offsets: Self) -> [Self; 2] {
        let last = bytes.len().checked_sub(16).expect("a padded stream");
        let last = Self::splat(last.min(u32::MAX as usize) as u64);
        let offsets: [u32; 8] = cast(avx2!(_mm256_min_epu32(offsets.0, last.0)));
        let offsets = in_memory(&offsets);
        let mut rows = [Self::zero().0; 4];
        for (lane, row) in rows.iter_mut().enumerate() {
            // SAFETY: the offsets were clamped so that 16 bytes of the slice follow each.
            *row = unsafe { load_halves(bytes, offsets[lane], offsets[lane + 4]) };
        }
        let [first, second, ..] = transpose_within_halves(rows);
        [Self(first), Self(second)]
    }

    #[inline(always)]
    fn translate_nibbles(self, codes: &NibbleCodes) -> Self {
        join_four_codes(self.0, [0, 0, 1, 1, 4, 4, 5, 5, 8, 8, 9, 9, 12, 12, 13, 13], codes).0
    }
}

lanewise! {
    U64x4, u64 {
        _mm256_set1_epi64x, _mm256_add_epi64, _mm256_sub_epi64, vpsllvq, vpsrlvq, _mm256_sll_epi64,
        _mm256_srl_epi64, _mm256_cmpgt_epi64, _mm256_cmpeq_epi64, _mm256_movemask_pd,
        _mm256_mul_pd, _mm256_sub_pd, _mm256_unpacklo_epi64, _mm256_unpackhi_epi64
    }

    #[inline(always)]
    fn halve(self) -> Self {
        self.shr_by(1) | (self & Self::splat(1 << 63))
    }

    #[inline(always)]
    fn count_ones(self) -> Self {
        Self(avx2!(_mm256_sad_epu8(count_ones_in_bytes(self.0), _mm256_setzero_si256())))
    }

    #[inline(always)]
    fn leading_zeros(self) -> Self {
        let halves = Self(leading_zeros_or_158(U32x8(self.0)).0);
        (halves + Self::of(32)).min(halves.shr_by(32)).min(Self::of(64))
    }

    /// Shifts the significand from the top of the lane down to its place, then applies the sign.
    #[inline(always)]
    fn float_to_int(self) -> Self {
        let exponent = self.shl_by(1).shr_by(53);
        let magnitude = (self.shl_by(11) | Self::splat(1 << 63)) >> (Self::of(1086) - exponent);
        let negative = self.lt(Self::zero());
        (magnitude ^ negative) - negative
    }

    /// Plants each half in the significand of a float that gives it the right weight. Taking the
    /// planted offsets off the upper one is exact, so only the final sum rounds.
    #[inline(always)]
    fn int_to_float(self) -> Self {
        const TWO_52: u64 = 0x4330_0000_0000_0000;
        const TWO_84_63: u64 = 0x4530_0000_8000_0000;
        const TWO_84_63_52: u64 = 0x4530_0000_8010_0000;
        let high = self.shr_by(32) ^ Self::splat(TWO_84_63);
        cast(avx2!({
            let low = _mm256_blend_epi32::<0x55>(Self::splat(TWO_52).0, self.0);
            _mm256_add_pd(_mm256_sub_pd(cast(high), cast(Self::splat(TWO_84_63_52))), cast(low))
        }))
    }

    #[inline(always)]
    fn unzip(self, other: Self) -> [Self; 2] {
        let [a, b] = swap_halves([self.0, other.0]);
        cast(avx2!([_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)]))
    }

    #[inline(always)]
    fn deal([a, b, c, d]: [Self; 4]) -> [Self; 4] {
        let ([p, r], [q, s]) = (swap_halves([a.0, c.0]), swap_halves([b.0, d.0]));
        cast(avx2!([
            _mm256_unpacklo_epi64(p, q),
            _mm256_unpackhi_epi64(p, q),
            _mm256_unpacklo_epi64(r, s),
            _mm256_unpackhi_epi64(r, s),
        ]))
    }

    /// With four lanes, dealing is a square transpose and so its own inverse.
    #[inline(always)]
    fn collect(rows: [Self; 4]) -> [Self; 4] {
        Self::deal(rows)
    }

    #[inline(always)]
    fn gather_pair(bytes: &[u8], offsets: Self) -> [Self; 2] {
        let last = bytes.len().checked_sub(16).expect("a padded stream");
        let last = Self::splat(last.min(u32::MAX as usize) as u64);
        let offsets: [u32; 8] = cast(avx2!(_mm256_min_epu32(offsets.0, last.0)));
        let offsets = in_memory(&offsets);
        // SAFETY: the low half of each offset was clamped so that 16 bytes of the slice follow it.
        unsafe {
            let even = load_halves(bytes, offsets[0], offsets[4]);
            let odd = load_halves(bytes, offsets[2], offsets[6]);
            cast([_mm256_unpacklo_epi64(even, odd), _mm256_unpackhi_epi64(even, odd)])
        }
    }

    #[inline(always)]
    fn translate_nibbles(self, codes: &NibbleCodes) -> Self {
        let sources = [0, 0, 1, 1, 2, 2, 3, 3, 8, 8, 9, 9, 10, 10, 11, 11];
        let (values, lengths) = join_four_codes(self.0, sources, codes);
        let (values, low) = (Self(values.0), Self::of(u32::MAX));
        (values & low) | (values.shr_by(32) << (Self(lengths.0) & low))
    }
}

/// The low halves of both registers, then the high halves.
#[inline(always)]
fn swap_halves([a, b]: [__m256i; 2]) -> [__m256i; 2] {
    avx2!([
        _mm256_permute2x128_si256::<0x20>(a, b),
        _mm256_permute2x128_si256::<0x31>(a, b)
    ])
}

#[inline(always)]
fn transpose_within_halves(rows: [__m256i; 4]) -> [__m256i; 4] {
    avx2!({
        let low = [
            _mm256_unpacklo_epi32(rows[0], rows[1]),
            _mm256_unpacklo_epi32(rows[2], rows[3]),
        ];
        let high = [
            _mm256_unpackhi_epi32(rows[0], rows[1]),
            _mm256_unpackhi_epi32(rows[2], rows[3]),
        ];
        [
            _mm256_unpacklo_epi64(low[0], low[1]),
            _mm256_unpackhi_epi64(low[0], low[1]),
            _mm256_unpacklo_epi64(high[0], high[1]),
            _mm256_unpackhi_epi64(high[0], high[1]),
        ]
    })
}

/// Entry `index` of `table` for each byte, or zero where the index has its top bit set.
#[inline(always)]
fn look_up(table: [u8; 16], indices: __m256i) -> __m256i {
    avx2!(_mm256_shuffle_epi8(cast([table; 2]), indices))
}

#[inline(always)]
fn count_ones_in_bytes(bytes: __m256i) -> __m256i {
    const ONES: [u8; 16] = [0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4];
    let (bytes, nibble) = (U32x8(bytes), U32x8::of(0x0f0f_0f0f));
    let (low, high) = (bytes & nibble, bytes.shr_by(4) & nibble);
    avx2!(_mm256_add_epi8(look_up(ONES, low.0), look_up(ONES, high.0)))
}

/// Reads the leading one's place off the exponent of the lane as a float. Clearing the bit eight
/// below that one stops rounding from carrying into it, and a set sign saturates to zero.
#[inline(always)]
fn leading_zeros_or_158(words: U32x8) -> U32x8 {
    let exponent = words.and_not(words.shr_by(8)).int_to_float().shr_by(23);
    U32x8(avx2!(_mm256_subs_epu16(U32x8::of(158).0, exponent.0)))
}

/// Looks up both nibbles of the bytes `sources`, one to a byte. Then neighbouring codes join,
/// twice: the upper is shifted by the lower's length. Returns 32-bit codes and lengths.
#[inline(always)]
fn join_four_codes(words: __m256i, sources: [u8; 16], codes: &NibbleCodes) -> (U32x8, U32x8) {
    const POWERS_OF_TWO: [u8; 16] = [0, 1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0];
    avx2!({
        let doubled = U32x8(_mm256_shuffle_epi8(words, cast([sources; 2])));
        let nibbles =
            (doubled & U32x8::of(0x000f_000f)) | (doubled.shr_by(4) & U32x8::of(0x0f00_0f00));
        let values = U32x8(look_up(codes.values, nibbles.0));
        let lengths = U32x8(look_up(codes.lengths, nibbles.0));

        // There is no variable 16-bit shift, so double, and multiply by half the power of two.
        let low = U32x8::of(0x00ff_00ff);
        let upper = values.and_not(low).shr_by(7);
        let upper = _mm256_mullo_epi16(upper.0, look_up(POWERS_OF_TWO, (lengths & low).0));
        let values = (values & low) | U32x8(upper);
        let lengths = _mm256_maddubs_epi16(lengths.0, _mm256_set1_epi8(1));

        let low = U32x8::of(0xffff);
        let values = (values & low) | (values.shr_by(16) << (U32x8(lengths) & low));
        (
            values,
            U32x8(_mm256_madd_epi16(lengths, _mm256_set1_epi16(1))),
        )
    })
}

/// Loads 16 bytes from each of two offsets.
///
/// # Safety
///
/// At least 16 bytes of the slice must follow each offset.
#[inline(always)]
unsafe fn load_halves(bytes: &[u8], low: u32, high: u32) -> __m256i {
    // SAFETY: the caller vouches for the loads.
    unsafe {
        let [low, high] = [low, high].map(|offset| bytes.as_ptr().add(offset as usize));
        _mm256_loadu2_m128i(high.cast(), low.cast())
    }
}

/// Makes the compiler store a vector whole and load its lanes, which is cheaper than extracting.
#[inline(always)]
pub(super) fn in_memory<T>(value: &T) -> &T {
    let mut address = std::ptr::from_ref(value);
    // SAFETY: the assembly is empty, so the address is still that of `value`.
    unsafe {
        asm!("/* {} */", inout(reg) address, options(readonly, nostack, preserves_flags));
        &*address
    }
}
