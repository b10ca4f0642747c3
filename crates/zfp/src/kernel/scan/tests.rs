//! The scan must find the blocks that the reference makes, whether or not its guesses are good.

use fastrand::Rng;

use super::*;
use crate::{
    Mode, reference,
    testing::{Sample, random_block, test_on_each_path, to_bytes},
};

test_on_each_path!(the_references_blocks_are_found for types, 8 times);

fn the_references_blocks_are_found<S: Simd, T: Sample>(rng: &mut Rng) {
    let rank = rng.usize(1..=4);
    let params = Mode::Precision(rng.u32(4..24)).params(rank).unwrap();
    let format = Format::new(T::TYPE, rank, params);
    // A few blocks, repeated, make a stream that is long enough for crews. Their exponents are
    // unrelated, so the more kinds there are, the more guesses fail.
    let codes: Vec<Vec<bool>> = (0..rng.usize(1..12))
        .map(|_| reference::encode_block::<T>(&random_block(rng, rank, params), params))
        .collect();
    let mut stream = Vec::new();
    let mut expected = Vec::new();
    while stream.len() < 1 << 21 && expected.len() < 20_000 {
        let code = &codes[rng.usize(..codes.len())];
        for _ in 0..rng.usize(1..10) {
            stream.extend_from_slice(code);
            expected.push(code.len() as u16);
        }
    }

    let mut chain = Chain::starting_at(0);
    let scan = Scan {
        format: &format,
        stream: &to_bytes(&stream),
        chain: &mut chain,
        goal: Goal {
            blocks: expected.len(),
            position: stream.len() as u64,
        },
        ahead: &[],
        mean_length: stream.len().div_ceil(expected.len()) as u64,
    };
    scan.run::<S>();
    chain.truncate(expected.len());
    assert!(chain.lengths == expected, "rank {rank}, {params:?}");
    assert_eq!(chain.end, stream.len() as u64);
}
