//! Between coefficients and bit planes: a bit-matrix transpose in every lane.
//!
//! A block's planes form one bit string, most significant plane first, with coefficient `i` of
//! plane `k` at bit `k * size + i`. It is cut into 32-bit words for blocks of 4 or 16 values, and
//! into 64-bit words for larger ones. Vector `j` holds word `j` of every block.
//!
//! A bit's address is its vector's number and its place in the lane. [`Vector::swap_bits`] trades
//! one digit of the first for one of the second, so five rounds turn 32 planes of 32 coefficients
//! around. Putting coefficients in coding order costs nothing: it only picks the vectors to load.

use crate::{
    coefficient_order,
    simd::{Simd, Vector, Word},
};

const NEGABINARY: u64 = 0xaaaa_aaaa_aaaa_aaaa;

/// In base −2, small numbers of either sign have leading zeros.
#[inline(always)]
fn to_negabinary<V: Vector>(value: V) -> V {
    (value + V::splat(NEGABINARY)) ^ V::splat(NEGABINARY)
}

/// Converts a block, and returns the digits that are one in any coefficient but the first.
#[inline(always)]
pub(super) fn all_to_negabinary<V: Vector>(values: &mut [V]) -> V {
    let (mut detail, mut first_too) = (V::zero(), V::zero());
    for [a, b, c, d] in values.as_chunks_mut().0 {
        (*a, *b, *c, *d) = (
            to_negabinary(*a),
            to_negabinary(*b),
            to_negabinary(*c),
            to_negabinary(*d),
        );
        (detail, first_too) = (detail | ((*a & first_too) | *b | (*c | *d)), V::ones());
    }
    detail
}

#[inline(always)]
pub(super) fn from_negabinary<V: Vector>(digits: V) -> V {
    (digits ^ V::splat(NEGABINARY)) - V::splat(NEGABINARY)
}

/// How many `S::U32` hold the planes of a group, with two words to spare for loops that overshoot.
pub(super) fn storage(size: u32, word_bits: u32) -> usize {
    (size * word_bits / 32) as usize + 4
}

/// [`inverse`] reads whole multiples of this many planes.
pub(super) const fn granule(size: u32) -> u32 {
    if size < 64 { 32 } else { 8 }
}

/// Writes at least `count` planes, from each lane's first `skipped` on. `scratch` needs `SIZE` vectors.
#[inline(always)]
pub(super) fn forward<S: Simd, W: Word, const SIZE: usize>(
    digits: &[W::Vector<S>],
    skipped: W::Vector<S>,
    count: u32,
    planes: &mut [S::U32],
    scratch: &mut [S::U32],
) {
    let order = &coefficient_order(SIZE.ilog(4) as usize)[..SIZE];
    let (digits, scratch) = (&digits[..SIZE], &mut scratch[..SIZE]);
    // A 64-bit coefficient is two 32-bit ones, and often only the upper one is needed.
    for half in 0..W::BITS as usize / 32 {
        let count = count.saturating_sub(32 * half as u32).min(32) as usize;
        if count == 0 {
            break;
        }
        let planes = &mut planes[half * SIZE..][..SIZE];
        macro_rules! load {
            ($rank:expr) => {
                W::halves::<S>(digits[order[$rank] as usize % SIZE] << skipped)[half]
            };
        }
        if SIZE < 64 {
            let mut rows = [S::U32::zero(); SIZE];
            for i in 0..SIZE {
                rows[i] = load!(i);
            }
            transpose_small::<S::U32, SIZE, true>(&mut rows);
            for i in 0..SIZE {
                planes[small_word::<SIZE>(i)] = rows[i];
            }
            continue;
        }
        // First gather bytes: each lane gets the same byte of coefficients i, i+8, i+16 and i+24.
        for first in 0..SIZE / 4 {
            let i = first / 8 * 32 + first % 8;
            let bytes = transpose_bytes([load!(i), load!(i + 8), load!(i + 16), load!(i + 24)]);
            for byte in 0..4 {
                scratch[(3 - byte) * SIZE / 4 + first] = bytes[byte];
            }
        }
        // Then only the bytes that are wanted are taken apart, into eight planes each.
        let words: &mut [S::U64] = bytemuck::cast_slice_mut(planes);
        let octets = scratch.as_chunks::<8>().0.as_chunks::<2>().0;
        for (index, [low, high]) in octets[..count.div_ceil(8) * SIZE / 64].iter().enumerate() {
            let (byte, word) = (index / (SIZE / 64), index % (SIZE / 64));
            let (low, high) = (transpose_octet(*low), transpose_octet(*high));
            for bit in 0..8 {
                words[(8 * byte + 7 - bit) * (SIZE / 64) + word] = S::join(low[bit], high[bit]);
            }
        }
    }
}

/// Rebuilds the coefficients from `count` planes, a multiple of the [`granule`], that come after
/// each lane's first `skipped`.
#[inline(always)]
pub(super) fn inverse<S: Simd, W: Word, const SIZE: usize>(
    planes: &[S::U32],
    skipped: W::Vector<S>,
    count: u32,
    coefficients: &mut [W::Vector<S>],
    scratch: &mut [S::U32],
) {
    let order = &coefficient_order(SIZE.ilog(4) as usize)[..SIZE];
    let coefficients = &mut coefficients[..SIZE];
    let (zero, wide) = (S::U32::zero(), W::BITS == 64 && count > 32);
    macro_rules! store {
        ($rank:expr, $high:expr, $low:expr) => {
            coefficients[order[$rank] as usize % SIZE] =
                from_negabinary(W::from_halves::<S>([$high, $low]) >> skipped)
        };
    }
    if SIZE < 64 {
        let mut halves = [[zero; SIZE]; 2];
        for half in 0..=usize::from(wide) {
            let planes = &planes[half * SIZE..][..SIZE];
            let mut rows = [zero; SIZE];
            for i in 0..SIZE {
                rows[i] = planes[small_word::<SIZE>(i)];
            }
            transpose_small::<S::U32, SIZE, false>(&mut rows);
            halves[half] = rows;
        }
        for i in 0..SIZE {
            store!(i, halves[0][i], halves[1][i]);
        }
        return;
    }
    let scratch = &mut scratch[..SIZE * W::BITS as usize / 32];
    let (used, unused) =
        scratch[..SIZE << u32::from(wide)].split_at_mut(count as usize / 8 * SIZE / 4);
    unused.fill(zero);
    let words: &[S::U64] = bytemuck::cast_slice(planes);
    for (index, [low, high]) in used
        .as_chunks_mut::<8>()
        .0
        .as_chunks_mut::<2>()
        .0
        .iter_mut()
        .enumerate()
    {
        let (byte, word) = (index / (SIZE / 64), index % (SIZE / 64));
        let words = &words[8 * byte * (SIZE / 64) + word..][..=7 * (SIZE / 64)];
        let (mut lows, mut highs) = ([zero; 8], [zero; 8]);
        for bit in 0..8 {
            [lows[bit], highs[bit]] = S::split(words[(7 - bit) * (SIZE / 64)]);
        }
        (*low, *high) = (transpose_octet(lows), transpose_octet(highs));
    }
    for first in 0..SIZE / 4 {
        macro_rules! half {
            ($half:expr) => {{
                let at = $half * SIZE + first;
                transpose_bytes([
                    scratch[at + 3 * SIZE / 4],
                    scratch[at + SIZE / 2],
                    scratch[at + SIZE / 4],
                    scratch[at],
                ])
            }};
        }
        let (high, low) = (half!(0), if wide { half!(1) } else { [zero; 4] });
        for quarter in 0..4 {
            store!(
                first / 8 * 32 + first % 8 + 8 * quarter,
                high[quarter],
                low[quarter]
            );
        }
    }
}

/// Transposes the 4 × 4 bytes of four lanes.
#[inline(always)]
fn transpose_bytes<V: Vector>([a, b, c, d]: [V; 4]) -> [V; 4] {
    let ([a, c], [b, d]) = (a.swap_bits(c, 16), b.swap_bits(d, 16));
    let ([a, b], [c, d]) = (a.swap_bits(b, 8), c.swap_bits(d, 8));
    [a, b, c, d]
}

/// Transposes the 8 × 8 bits in each byte of eight lanes.
#[inline(always)]
fn transpose_octet<V: Vector>(mut rows: [V; 8]) -> [V; 8] {
    swap_round(&mut rows, 1, 1, false);
    swap_round(&mut rows, 2, 2, false);
    swap_round(&mut rows, 4, 4, false);
    rows
}

/// Transposes 32 planes of 4 or 16 coefficients. The first rounds bring the coefficient's number
/// into the lane. The others bring the plane's low digits back above it, inverted, because the
/// more significant plane comes first.
#[inline(always)]
fn transpose_small<V: Vector, const SIZE: usize, const FORWARD: bool>(rows: &mut [V; SIZE]) {
    macro_rules! rounds {
        ($($step:literal)+) => {$(
            let (round, digits) = (if FORWARD { $step } else { 4 - $step }, SIZE.ilog2());
            swap_round(rows, 1 << (round % digits), 1 << round, round / digits == 1);
        )+};
    }
    rounds!(0 1 2 3 4);
}

/// Which word row `row` is after [`transpose_small`]. The plane's high digits are left in the
/// row's number, rotated by the last round, and some are yet to be inverted.
#[inline(always)]
const fn small_word<const SIZE: usize>(row: usize) -> usize {
    let digits = SIZE.ilog2() as usize;
    let rotated = (row >> 1) | ((row & 1) << (digits - 1));
    rotated ^ if SIZE == 4 { 0b10 } else { 0b0111 }
}

/// Swaps `width` bits between the rows that are `distance` apart.
#[inline(always)]
fn swap_round<V: Vector, const ROWS: usize>(
    rows: &mut [V; ROWS],
    distance: usize,
    width: u32,
    inverted: bool,
) {
    for pair in 0..ROWS / 2 {
        let low = pair / distance * 2 * distance + pair % distance;
        let (a, b) = if inverted {
            (low + distance, low)
        } else {
            (low, low + distance)
        };
        [rows[a], rows[b]] = rows[a].swap_bits(rows[b], width);
    }
}
