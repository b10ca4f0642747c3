//! Finds the end of one block, with [`group_test`](super::group_test)'s trick in a plain word.

use std::num::Wrapping;

use super::group_test::failed_tests;
use crate::{bits, format::Format, kernel::block_header::BlockHeader};

/// The bits parsed at once. One more is visible, for a test that follows the last.
const SPAN: u32 = bits::PEEK_BITS - 1;

/// The length in bits of the block at `start`.
#[inline(always)]
pub(in crate::kernel) fn block_length(format: &Format, stream: &[u8], start: u64) -> u32 {
    let header = BlockHeader::read_one(format, bits::peek(stream, start));
    let position = start + u64::from(header.length);
    let lead = bits::peek(stream, position)
        .trailing_zeros()
        .min(header.precision.min(SPAN));
    let (mut position, mut planes, mut significant) =
        (position + u64::from(lead), header.precision - lead, 0);
    // From here on `position` is that of a plane's first test, which keeps the chain of steps short.
    while planes > 0 && significant < format.size {
        (position, significant) = skip_tests(format.size, stream, position, significant);
        planes -= 1;
    }
    position -= u64::from(significant);
    // Bits are used strictly in order, so a budget only cuts the block short.
    ((position - start) as u32 + planes * format.size).clamp(format.min_bits, format.max_bits)
}

/// Returns the end of the next plane's raw bits, and their number.
#[inline(always)]
fn skip_tests(size: u32, stream: &[u8], mut position: u64, mut significant: u32) -> (u64, u32) {
    let mut bits = bits::peek(stream, position);
    // Planes with nothing new come in long stretches, where a predicted branch beats the parse.
    if bits & 1 == 0 {
        return (position + u64::from(significant) + 1, significant);
    }
    loop {
        let failed = failed_tests!(Wrapping(bits), Wrapping).0;
        let (count, code) = (
            failed.trailing_zeros(),
            bits & (failed ^ failed.wrapping_sub(1)),
        );
        let (reach, ones) = (significant + count, code.count_ones() / 2);
        if count < SPAN && reach - ones < size {
            return (
                position + u64::from(count + 1 + reach) - u64::from(ones),
                reach - ones,
            );
        }
        // Tests and data ones alternate, so up to any place there are this many tests.
        let tests = |length: u32| bits::low(code, length).count_ones().div_ceil(2);
        let passed = significant + SPAN - tests(SPAN);
        if count >= SPAN && passed < size {
            // Go on at the next test or, within a run of zeros, pretend that one came just before.
            let pretend_test = u64::from(bits::low(code, SPAN).count_ones() % 2);
            (position, significant) = (position + u64::from(SPAN) - pretend_test, passed);
            bits = bits::peek(stream, position) | pretend_test;
            continue;
        }
        // The plane runs up to the implied one. Each one on the way adds a test, which brings
        // more bits into view, until the length settles.
        let (mut length, mut previous) = (size - significant, 0);
        while length != previous {
            (length, previous) = (
                size - significant + bits::low(code, length).count_ones() / 2,
                length,
            );
        }
        return (position + u64::from(length + size), size);
    }
}
