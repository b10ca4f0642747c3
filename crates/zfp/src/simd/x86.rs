//! What AVX2 and AVX-512 have in common.

#![allow(unsafe_code)]

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use super::vector::Vector;

/// Defines `is_supported`, which checks for these features, and `with_features`, which is compiled
/// with them. Naming them once keeps the two in step.
macro_rules! require_features {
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
pub(super) use require_features;

/// Defines a function for each of these shifts by a count in every lane, as inline assembly. The
/// compiler wraps their intrinsics in a compare and a mask, to give zero for a large count, though
/// the instructions already do. That would slow the coders' commonest step.
macro_rules! variable_shifts {
    ($feature:literal, $vector:ty, $register:ident: $($instruction:ident),+) => {$(
        #[inline]
        #[target_feature(enable = $feature)]
        fn $instruction(words: $vector, counts: $vector) -> $vector {
            let shifted;
            // SAFETY: the instruction touches only these three registers.
            unsafe {
                std::arch::asm!(
                    concat!(stringify!($instruction), " {}, {}, {}"),
                    lateout($register) shifted, in($register) words, in($register) counts,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            shifted
        }
    )+};
}
pub(super) use variable_shifts;

#[inline(always)]
pub(super) fn prefetch<T>(address: *const T) {
    // SAFETY: a prefetch is only a hint, and never faults.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

/// The last offset from which 16 bytes can be loaded.
#[inline(always)]
pub(super) fn last_load_offset(bytes: &[u8]) -> usize {
    bytes.len().checked_sub(16).expect("a padded stream")
}

/// A variable-length code in each lane.
pub(super) struct Codes<V> {
    pub values: V,
    pub lengths: V,
}

/// Joins the two codes of each lane, where each half of a lane has a value and a length.
#[inline(always)]
pub(super) fn join_halves<V: Vector>(values: V, lengths: V) -> V {
    let half = V::BITS / 2;
    let lower = V::splat((1 << half) - 1);
    (values & lower) | (values.shr_by(half) << (lengths & lower))
}
