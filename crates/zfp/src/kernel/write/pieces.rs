//! Puts each lane's variable-length *pieces* of code into the stream.
//!
//! Shifting is done in lanes: a piece moves up to its place in its first byte, and takes along the
//! bits that earlier pieces left there. What remains for scalar code is one unaligned store a
//! piece, with no load and no branch.
//!
//! Each store writes zeros past the piece's end, which the next one overwrites. So the pieces are
//! logged first, and then stored in the order of the stream: all of one block, then the next.

use bytemuck::{Pod, Zeroable};

use crate::{
    Format, bits,
    simd::{Double, MAX_LANES, Mask, Vector},
    sink::Sink,
};

/// The sink has no room for a group.
pub(super) struct Full;

/// One piece of each lane. The first two vectors have the lanes' two words, adjacent in memory,
/// and the third has the byte offsets at which those go.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(super) struct Piece<V>([V; 3]);

impl<V: Vector> Piece<V> {
    /// The size of one lane's two words.
    const BYTES: usize = 2 * size_of::<V::Word>();

    #[inline(always)]
    fn new(code: Double<V>, byte_offsets: V) -> Self {
        let [first_lanes, last_lanes] = code.low.zip(code.high);
        Self([first_lanes, last_lanes, byte_offsets])
    }

    #[inline(always)]
    fn store(&self, lane: usize, stream: &mut [u8]) {
        let Self([_, _, byte_offsets]) = self;
        let offset = byte_offsets.lanes()[lane].into() as u32 as usize;
        let code = &bytemuck::bytes_of(self)[lane * Self::BYTES..][..Self::BYTES];
        stream[offset..offset + Self::BYTES].copy_from_slice(code);
    }
}

/// The pieces of one group. Positions count bits from the byte in which the group begins.
pub(super) struct Pieces<'a, V> {
    log: &'a mut [Piece<V>],
    logged: usize,
    /// Where each block begins, and where the last ends.
    starts: [u32; MAX_LANES + 1],
    /// Where each block's next piece goes.
    position: V,
    /// The bits that each block has yet to get. Whatever exceeds them is cut off, which is all
    /// that a bit budget takes.
    remaining: V,
    /// The bits before `position` in its byte.
    pending: V,
}

impl<'a, V: Vector> Pieces<'a, V> {
    /// The longest piece. Two words must hold it after up to seven pending bits.
    pub(super) const MAX_LENGTH: u32 = 2 * V::BITS - 8;

    /// Lays out blocks of `lengths` bits, budget and padding aside, from the sink's position.
    #[inline(always)]
    pub(super) fn new(format: &Format, sink: &Sink, lengths: V, log: &'a mut [Piece<V>]) -> Self {
        let remaining = lengths.min(V::of(format.max_bits));
        let padded = remaining.max(V::of(format.min_bits));
        let mut starts = [(sink.position % 8) as u32; MAX_LANES + 1];
        let mut position = V::zero();
        for lane in 0..V::LANES {
            position.lanes_mut()[lane] = starts[lane].into();
            starts[lane + 1] = starts[lane] + padded.lanes()[lane].into() as u32;
        }
        Self {
            log,
            logged: 0,
            starts,
            position,
            remaining,
            pending: V::zero(),
        }
    }

    /// The lanes whose blocks need more bits.
    #[inline(always)]
    pub(super) fn unfinished(&self) -> V::Mask {
        self.remaining.nonzero()
    }

    /// Appends `length` bits: the first `kept` bits of `code`, and then zeros.
    #[inline(always)]
    pub(super) fn push(&mut self, code: Double<V>, kept: V, length: V) {
        debug_assert!(length.all_within(Self::MAX_LENGTH) && !length.lt(kept).any());
        let kept = kept.min(self.remaining);
        let length = length.min(self.remaining);
        let low = code.low.low_bits(kept);
        // A shift by `BITS` or more gives zero, so this is empty if `kept` bits fit in `low`.
        let high = code.high & (V::ones() >> (V::of(2 * V::BITS) - kept));

        let shift = self.position & V::of(7);
        let shifted = Double {
            low: self.pending | (low << shift),
            high: V::funnel_shl(low, high, shift),
        };
        self.log[self.logged] = Piece::new(shifted, self.position.shr_by(3));
        self.logged += 1;

        // The last, partial byte lies in just one of the words. The other shift gives zero.
        let last_byte = (shift + length).and_not(V::of(7));
        self.pending = (shifted.low >> last_byte) | (shifted.high >> (last_byte - V::of(V::BITS)));
        self.position = self.position + length;
        self.remaining = self.remaining - length;
    }

    /// Appends a whole word.
    #[inline(always)]
    pub(super) fn push_word(&mut self, word: V) {
        self.push(Double::from_low(word), V::of(V::BITS), V::of(V::BITS));
    }

    /// Appends words as they are, until every block is complete.
    #[inline(always)]
    pub(super) fn push_raw_words(&mut self, words: &[V]) {
        for &word in words {
            if !self.unfinished().any() {
                break;
            }
            self.push_word(word);
        }
    }

    /// Writes the blocks of the first `blocks` lanes.
    #[inline(always)]
    pub(super) fn finish(
        &self,
        format: &Format,
        blocks: usize,
        sink: &mut Sink,
    ) -> Result<(), Full> {
        debug_assert!(!self.unfinished().any(), "the survey's lengths are wrong");
        let starts = &self.starts[..=blocks];
        let log = &self.log[..self.logged];
        let used = starts[blocks].div_ceil(8) as usize;
        let touched = used + Piece::<V>::BYTES;
        let first_byte = (sink.position / 8) as usize;
        let room = sink.bytes.get_mut(first_byte..).unwrap_or_default();
        if room.len() < used {
            return Err(Full);
        }
        sink.position += u64::from(starts[blocks] - starts[0]);
        // No piece covers a block's padding. A first byte that has earlier bits is kept.
        if format.min_bits > 1 {
            room[usize::from(starts[0] > 0)..used].fill(0);
        }
        if let Some(room) = room.get_mut(..touched) {
            store(log, starts, room);
        } else {
            // The last stores would reach past the end of the output, so they go to a copy.
            let mut copy = room[..used].to_vec();
            copy.resize(touched, 0);
            store(log, starts, &mut copy);
            room[..used].copy_from_slice(&copy[..used]);
        }
        Ok(())
    }
}

/// Stores the pieces of the blocks between `starts`. This needs no vector instructions, so one copy
/// serves all coders.
#[inline(never)]
fn store<V: Vector>(log: &[Piece<V>], starts: &[u32], stream: &mut [u8]) {
    let block_starts = &starts[..starts.len() - 1];
    for (lane, &start) in block_starts.iter().enumerate().take(V::LANES) {
        // The block's first byte is shared with the block before, which its pieces know nothing of.
        let first_byte = start as usize / 8;
        let earlier_bits = bits::low(stream[first_byte].into(), start % 8) as u8;
        for piece in log {
            piece.store(lane, stream);
        }
        stream[first_byte] |= earlier_bits;
    }
}
