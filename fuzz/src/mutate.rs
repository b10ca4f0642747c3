//! Changes that suit formats full of sizes, as text and as binary numbers.

use std::ops::Range;

use fastrand::Rng;

/// Makes one change to `bytes`, of which there must be at least one.
pub fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let digits = random_decimal_number(bytes, rng);
    let edge = edge_value(rng);
    let offset = rng.usize(..bytes.len());
    match (rng.u8(..10), digits) {
        (0..4, Some(digits)) => _ = bytes.splice(digits, edge.to_string().into_bytes()),
        (4, Some(digits)) => bytes[rng.usize(digits)] = rng.digit(10) as u8,
        (5, _) => bytes.truncate(offset + 1),
        (6..8, _) => {
            // This overwrites an aligned integer of 32 or 64 bits, as far as the bytes reach.
            let width = 4 << rng.u8(..2);
            let integer = bytes[offset / 4 * 4..].iter_mut().take(width);
            for (byte, replacement) in integer.zip(edge.to_le_bytes()) {
                *byte = replacement;
            }
        }
        _ => bytes[offset] ^= 1 << rng.u8(..8),
    }
}

/// The offsets of one run of digits, if there is any.
fn random_decimal_number(bytes: &[u8], rng: &mut Rng) -> Option<Range<usize>> {
    let starts_a_number = |&offset: &usize| {
        bytes[offset].is_ascii_digit() && (offset == 0 || !bytes[offset - 1].is_ascii_digit())
    };
    let starts: Vec<usize> = (0..bytes.len()).filter(starts_a_number).collect();
    let start = rng.choice(starts)?;
    let length = bytes[start..]
        .iter()
        .take_while(|byte| byte.is_ascii_digit())
        .count();
    Some(start..start + length)
}

/// A number at which checks tend to fail: a very small one, a power of two, or one less than that.
fn edge_value(rng: &mut Rng) -> u64 {
    if rng.bool() {
        return rng.u64(..9);
    }
    // The doubling can wrap to 0, and one less than that is the largest number.
    let power = (1u64 << rng.u32(..64)).wrapping_mul(rng.u64(1..3));
    power.wrapping_sub(rng.u64(..2))
}

/// Defines a target of libFuzzer, which takes turns between its own changes and [`mutate`].
#[macro_export]
macro_rules! target {
    ($check:ident) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop($crate::$check(bytes)));
        libfuzzer_sys::fuzz_mutator!(|buffer: &mut [u8],
                                      size: usize,
                                      max_size: usize,
                                      seed: u32| {
            if seed % 2 == 0 || size == 0 {
                return libfuzzer_sys::fuzzer_mutate(buffer, size, max_size);
            }
            let mut bytes = buffer[..size].to_vec();
            $crate::mutate(&mut bytes, &mut fastrand::Rng::with_seed(seed.into()));
            bytes.truncate(max_size);
            buffer[..bytes.len()].copy_from_slice(&bytes);
            bytes.len()
        });
    };
}
