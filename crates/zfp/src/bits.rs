//! Bit strings in bytes. Bits fill each byte from its low end.

use std::ops::Range;

use crate::Error;

/// The most bits that [`peek`] is sure to give, wherever in a byte they start.
pub(crate) const PEEK_BITS: u32 = 57;

pub(crate) fn length(bytes: &[u8]) -> u64 {
    8 * bytes.len() as u64
}

/// The lowest `count` bits, or all of them from 64 up.
#[inline(always)]
pub(crate) fn low(word: u64, count: u32) -> u64 {
    word & !u64::MAX.unbounded_shl(count)
}

/// The bits from `position` on, with zeros past the end of the bytes.
#[inline(always)]
pub(crate) fn peek(bytes: &[u8], position: u64) -> u64 {
    let at = (position / 8) as usize;
    let word = match bytes.get(at..at + 8) {
        Some(word) => bytemuck::pod_read_unaligned(word),
        None => last_word(bytes, at),
    };
    word >> (position % 8)
}

#[cold]
fn last_word(bytes: &[u8], at: usize) -> u64 {
    bytes
        .iter()
        .skip(at)
        .rev()
        .fold(0, |word, &byte| (word << 8) | u64::from(byte))
}

/// How many zeros `span` begins with.
#[inline(always)]
pub(crate) fn zeros_from_start(bytes: &[u8], span: Range<u64>) -> u64 {
    let (mut position, mut run) = (span.start, PEEK_BITS);
    while run == PEEK_BITS && position < span.end {
        run = peek(bytes, position).trailing_zeros().min(PEEK_BITS);
        position += u64::from(run);
    }
    position.min(span.end) - span.start
}

/// A field of up to [`PEEK_BITS`] bits.
pub(crate) fn read(bytes: &[u8], position: u64, width: u32) -> u64 {
    low(peek(bytes, position), width)
}

/// Writes a field of up to [`PEEK_BITS`] bits, and returns the position after it.
pub(crate) fn write(bytes: &mut [u8], position: u64, value: u64, width: u32) -> Result<u64, Error> {
    let end = position.saturating_add(width.into());
    let touched = bytes.get_mut((position / 8) as usize..end.div_ceil(8) as usize);
    let touched = touched.ok_or(Error::OutputTooSmall)?;
    let used = (position % 8) as u32;
    let earlier = touched.first().map_or(0, |&byte| low(byte.into(), used));
    touched.copy_from_slice(&(earlier | (value << used)).to_le_bytes()[..touched.len()]);
    Ok(end)
}

/// Fills `destination` with the bits of `source` from `position` on, which must all exist.
pub(crate) fn copy_from(destination: &mut [u8], source: &[u8], position: u64) {
    let (source, shift) = (&source[(position / 8) as usize..], (position % 8) as u32);
    if shift == 0 {
        return destination.copy_from_slice(&source[..destination.len()]);
    }
    let (words, rest) = destination.as_chunks_mut::<8>();
    let (lower, upper) = (source.as_chunks::<8>().0, source[1..].as_chunks::<8>().0);
    for ((word, lower), upper) in words.iter_mut().zip(lower).zip(upper) {
        let (lower, upper) = (u64::from_le_bytes(*lower), u64::from_le_bytes(*upper));
        *word = ((lower >> shift) | (upper << (8 - shift))).to_le_bytes();
    }
    let last = peek(source, 64 * words.len() as u64 + u64::from(shift));
    rest.copy_from_slice(&last.to_le_bytes()[..rest.len()]);
}
