//! The embedded decoder: from the stream to bit planes.
//!
//! [`write`](mod@super::write) describes the code. Where a plane ends decides where the next is loaded
//! from, so each lane is one long chain of dependent steps. Several groups take turns, a word of
//! planes each, to keep the processor busy meanwhile.

pub(super) mod group_test;
mod narrow;
pub(super) mod serial;
mod wide;

use bytemuck::Zeroable;

use super::{block_header::BlockHeader, lead::Lead, planes};
use crate::{
    format::Format,
    simd::{Mask, Simd, Vector},
};

/// Bytes that must come before the first block given to a [`Reader`], and after the last.
pub(super) const MARGIN: [u8; 32] = [0; 32];

/// How far each lane has come in its block. Positions count bits.
#[derive(Clone, Copy)]
pub(super) struct Cursor<V> {
    position: V,
    /// Where the block's budget ends.
    limit: V,
    /// How many planes the block has after its lead, and how many of them have been read.
    precision: V,
    done: V,
    significant: V,
    /// The group-tested code so far without its failed tests, the latest at the top.
    tested: [V; 2],
}

/// What a block's header and lead say.
#[derive(Clone, Copy, Zeroable)]
pub(super) struct Opening<V> {
    pub exponent: V,
    pub lead: Lead<V>,
}

/// Reads groups of blocks whose positions are known.
pub(super) struct Reader<V> {
    pub cursors: Vec<Cursor<V>>,
    /// Room for the planes of each group, `stride` words apart.
    words: Vec<V>,
    /// For each word, the bits that were group tested.
    fresh: Vec<V>,
    stride: usize,
    /// How many words each group has.
    filled: [usize; MOST_GROUPS],
}

/// How many groups take turns.
pub(super) const MOST_GROUPS: usize = 4;

impl<V: Vector> Reader<V> {
    pub(super) fn new(format: &Format) -> Self {
        let stride = planes::storage(format.size, format.word_bits) * 32 / V::BITS as usize;
        Self {
            cursors: Vec::with_capacity(MOST_GROUPS),
            words: vec![V::zeroed(); MOST_GROUPS * stride],
            fresh: vec![
                V::zeroed();
                if format.size <= 64 {
                    MOST_GROUPS * stride
                } else {
                    0
                }
            ],
            stride,
            filled: [0; MOST_GROUPS],
        }
    }

    /// Adds a group of blocks. Lanes that start at zero are idle.
    #[inline(always)]
    pub(super) fn begin(&mut self, format: &Format, bytes: &[u8], starts: V) -> Opening<V> {
        let [low, high] = window(bytes, starts);
        let BlockHeader {
            length,
            precision,
            exponent,
        } = BlockHeader::read(format, low);
        let (precision, budget) = (precision.only(starts.nonzero()), V::of(format.max_bits));
        let lead = Lead::read(V::funnel_shr(low, high, length), precision, budget - length);
        self.cursors.push(Cursor {
            position: starts + length + lead.length,
            limit: starts + budget,
            precision: precision - lead.planes,
            done: V::zero(),
            significant: lead.significant,
            tested: [
                V::zero(),
                (V::zero() - lead.significant).shl_by(V::BITS - 2),
            ],
        });
        Opening { exponent, lead }
    }

    /// Reads most planes of all groups, which take turns.
    pub(super) fn read<S: Simd, const SIZE: usize>(&mut self, bytes: &[u8]) {
        let Self {
            cursors,
            words,
            fresh,
            stride,
            filled,
        } = self;
        *filled = [0; MOST_GROUPS];
        if SIZE <= 64 {
            S::vectorize(
                #[inline(always)]
                || {
                    narrow::read_ordinary_planes::<V, SIZE>(
                        bytes, cursors, words, fresh, *stride, filled,
                    );
                },
            );
        }
    }

    /// Reads the rest of a group. Returns where its codes end, and its planes and their number,
    /// made up with zeros to a multiple of the granule.
    #[inline(always)]
    pub(super) fn finish<S: Simd, const SIZE: usize>(
        &mut self,
        bytes: &[u8],
        group: usize,
    ) -> (V, &[V], u32) {
        let own = group * self.stride..(group + 1) * self.stride;
        let (cursor, filled) = (&mut self.cursors[group], &mut self.filled[group]);
        let words = &mut self.words[own.clone()];
        S::vectorize(
            #[inline(always)]
            || {
                if SIZE <= 64 {
                    narrow::finish::<V, SIZE>(bytes, cursor, words, &self.fresh[own][..*filled]);
                }
                if SIZE >= 64 {
                    wide::read::<V, SIZE>(bytes, cursor, words, filled);
                }
                read_raw_planes::<V, SIZE>(bytes, cursor, words, filled);
            },
        );
        let count = (*filled as u32 * V::BITS)
            .div_ceil(SIZE as u32)
            .next_multiple_of(planes::granule(SIZE as u32));
        extend(words, filled, (count * SIZE as u32 / V::BITS) as usize);
        (cursor.position, words, count)
    }
}

/// Once every coefficient is significant, the rest of a block is its planes as they are.
#[inline(always)]
fn read_raw_planes<V: Vector, const SIZE: usize>(
    bytes: &[u8],
    cursor: &mut Cursor<V>,
    words: &mut [V],
    filled: &mut usize,
) {
    let Cursor {
        position,
        limit,
        precision,
        done,
        ..
    } = *cursor;
    let length = (precision - done)
        .shl_by(SIZE.ilog2())
        .min(limit - position);
    cursor.position = position + length;
    if !length.nonzero().any() {
        return;
    }
    let (start, width) = (done.shl_by(SIZE.ilog2()), V::of(V::BITS));
    let first = (start.lowest(length.nonzero()) / V::BITS) as usize;
    let last = (start + length)
        .only(length.nonzero())
        .highest()
        .div_ceil(V::BITS) as usize;
    extend(words, filled, last);

    // All lanes fill the same word at once, each from where that word would lie in its stream.
    let mut unwanted_below = start - V::of(first as u32 * V::BITS);
    let mut unwanted_above = width - unwanted_below - length;
    let mut source = position - unwanted_below;
    let shift = source & V::of(7);
    let mut loaded = V::gather_pair(bytes, source.shr_by(3));
    for pair in words[first..=last].as_chunks_mut::<2>().0 {
        source = source + width + width;
        let next = V::gather_pair(bytes, source.shr_by(3));
        let bits = [
            V::funnel_shr(loaded[0], loaded[1], shift),
            V::funnel_shr(loaded[1], next[0], shift),
        ];
        for half in 0..2 {
            let from = V::ones() << unwanted_below.max(V::zero());
            pair[half] =
                pair[half] | (bits[half] & from & (V::ones() >> unwanted_above.max(V::zero())));
            (unwanted_below, unwanted_above) = (unwanted_below - width, unwanted_above + width);
        }
        loaded = next;
    }
}

/// The stream from each lane's position on: two words, less up to seven bits.
#[inline(always)]
pub(super) fn window<V: Vector>(bytes: &[u8], positions: V) -> [V; 2] {
    let ([low, high], shift) = (
        V::gather_pair(bytes, positions.shr_by(3)),
        positions & V::of(7),
    );
    [V::funnel_shr(low, high, shift), high >> shift]
}

/// Adds words of zeros until `wanted` are filled.
#[inline(always)]
fn extend<V: Vector>(words: &mut [V], filled: &mut usize, wanted: usize) {
    while *filled < wanted {
        words[*filled] = V::zero();
        *filled += 1;
    }
}
