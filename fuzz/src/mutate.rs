//! Changes that suit formats full of sizes, as text and as binary numbers.

use fastrand::Rng;

/// Makes one change to bytes, of which there is at least one.
pub fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let is_digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
    let starts = (0..bytes.len()).filter(|&at| is_digit(at) && !is_digit(at.wrapping_sub(1)));
    let number = rng.choice(starts.collect::<Vec<_>>()).map(|start| {
        start
            ..(start..=bytes.len())
                .find(|&at| !is_digit(at))
                .unwrap_or(start)
    });
    let edge = if rng.bool() {
        rng.u64(..9)
    } else {
        (1u64 << rng.u32(..64))
            .wrapping_mul(rng.u64(1..3))
            .wrapping_sub(rng.u64(..2))
    };
    let at = rng.usize(..bytes.len());
    match (rng.u8(..10), number) {
        (0..4, Some(number)) => drop(bytes.splice(number, edge.to_string().into_bytes())),
        (4, Some(number)) => bytes[rng.usize(number)] = rng.digit(10) as u8,
        (5, _) => bytes.truncate(at + 1),
        (6..8, _) => {
            let replaced = bytes[at / 4 * 4..].iter_mut().take(4 << rng.u8(..2));
            replaced
                .zip(edge.to_le_bytes())
                .for_each(|(byte, new)| *byte = new);
        }
        _ => bytes[at] ^= 1 << rng.u8(..8),
    }
}

/// Defines a target of libFuzzer, which takes turns between its own changes and [`mutate`].
#[macro_export]
macro_rules! target {
    ($check:ident) => {
        libfuzzer_sys::fuzz_target!(|bytes: &[u8]| drop($crate::$check(bytes)));
        libfuzzer_sys::fuzz_mutator!(|room: &mut [u8], size: usize, most: usize, seed: u32| {
            if seed % 2 == 0 || size == 0 {
                return libfuzzer_sys::fuzzer_mutate(room, size, most);
            }
            let mut bytes = room[..size].to_vec();
            $crate::mutate(&mut bytes, &mut fastrand::Rng::with_seed(seed.into()));
            bytes.truncate(most);
            room[..bytes.len()].copy_from_slice(&bytes);
            bytes.len()
        });
    };
}
