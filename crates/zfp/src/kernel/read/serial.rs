//! Finds the end of one block, with [`group_test`](super::group_test)'s trick in a plain word.

use std::num::Wrapping;

use super::group_test::data_ones;
use crate::{bits, format::Format, kernel::block_header::BlockHeader};

/// The bits parsed at once. One more is visible, for a test that follows the last.
const SPAN: u32 = bits::PEEK_BITS - 1;

/// The length in bits of the block at `start`.
#[inline(always)]
pub(in crate::kernel) fn block_length(format: &Format, stream: &[u8], start: u64) -> u32 {
    let header = BlockHeader::read_one(format, bits::peek(stream, start));
    let mut position = start + u64::from(header.length);
    let empty_planes =
        bits::peek(stream, position).trailing_zeros().min(header.precision.min(SPAN));
    position += u64::from(empty_planes);

    let (mut planes, mut significant) = (header.precision - empty_planes, 0);
    while planes > 0 && significant < format.size {
        (position, significant) =
            skip_tests(format.size, stream, position + u64::from(significant), significant);
        planes -= 1;
    }
    // Bits are used strictly in order, so a budget only cuts the block short.
    ((position - start) as u32 + planes * format.size).clamp(format.min_bits, format.max_bits)
}

/// Returns the plane's end, and the new count of significant coefficients.
#[inline(always)]
fn skip_tests(size: u32, stream: &[u8], mut position: u64, mut significant: u32) -> (u64, u32) {
    let mut bits = bits::peek(stream, position);
    loop {
        let ones = data_ones!(Wrapping(bits), Wrapping).0;
        let tests = (ones << 1) | 1;
        let failed = tests & !bits;
        let count = failed.trailing_zeros();
        let passed = significant + count - (ones & failed.wrapping_sub(1) & !failed).count_ones();
        if count < SPAN && passed < size {
            return (position + u64::from(count) + 1, passed);
        }
        let passed = significant + SPAN - bits::low(tests, SPAN).count_ones();
        if count >= SPAN && passed < size {
            // Go on at the next test or, within a run of zeros, pretend that one came just before.
            let pretend_test = !(tests >> SPAN) & 1;
            (position, significant) = (position + u64::from(SPAN) - pretend_test, passed);
            bits = bits::peek(stream, position) | pretend_test;
            continue;
        }
        // The plane runs up to the implied one. Each one on the way adds a test, which brings
        // more bits into view, until the length settles.
        let (mut length, mut previous) = (size - significant, 0);
        while length != previous {
            (length, previous) =
                (size - significant + bits::low(ones, length).count_ones(), length);
        }
        return (position + u64::from(length), size);
    }
}
