//! Puts each lane's variable-length pieces of code into the stream.
//!
//! Shifting is done in lanes: a piece moves up to its place in its first byte, and takes along the
//! bits that earlier pieces left there. What remains for scalar code is one unaligned store a
//! piece. Each store writes zeros past the piece's end, which the next one overwrites.

use bytemuck::{Pod, Zeroable};

use crate::{
    bits,
    format::Format,
    simd::{MAX_LANES, Vector},
};

/// The end of a stream that is being written.
pub(crate) struct Sink<'a> {
    pub bytes: &'a mut [u8],
    pub position: u64,
}

impl Sink<'_> {
    /// Zeroes the bytes up to a multiple of eight, as far as they exist.
    pub(crate) fn pad(&mut self) {
        let padded = (self.position.div_ceil(64) as usize * 8).min(self.bytes.len());
        self.bytes[self.position.div_ceil(8) as usize..padded].fill(0);
    }
}

/// The sink has no room for a group.
pub(crate) struct Full;

/// Two words for each lane, adjacent in memory, and the byte offsets where they go.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Piece<V>([V; 3]);

pub(crate) struct Pieces<'a, V> {
    log: &'a mut [Piece<V>],
    logged: usize,
    starts: [u32; MAX_LANES + 1],
    position: V,
    /// The bits that each block has yet to get. Whatever exceeds them is cut off.
    remaining: V,
    /// The bits before `position` in its byte.
    pending: V,
}

impl<'a, V: Vector> Pieces<'a, V> {
    /// Lays out blocks of `lengths` bits, padding aside, from the sink's position.
    #[inline(always)]
    pub(crate) fn new(format: &Format, sink: &Sink, lengths: V, log: &'a mut [Piece<V>]) -> Self {
        let remaining = lengths.min(V::of(format.max_bits));
        let padded = remaining.max(V::of(format.min_bits));
        let (mut starts, mut position) = ([(sink.position % 8) as u32; MAX_LANES + 1], V::zero());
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

    #[inline(always)]
    pub(crate) fn unfinished(&self) -> V::Mask {
        self.remaining.nonzero()
    }

    /// Appends `length` bits, at most 8 fewer than two words: the first `kept` bits of `high:low`,
    /// then zeros.
    #[inline(always)]
    pub(crate) fn push(&mut self, [low, high]: [V; 2], kept: V, length: V) {
        let (kept, length) = (kept.min(self.remaining), length.min(self.remaining));
        let low = low.low_bits(kept);
        let high = high & (V::ones() >> (V::of(2 * V::BITS) - kept));

        let shift = self.position & V::of(7);
        let (low, high) = (
            self.pending | (low << shift),
            V::funnel_shl(low, high, shift),
        );
        let [first, second] = low.zip(high);
        self.log[self.logged] = Piece([first, second, self.position.shr_by(3)]);
        self.logged += 1;

        // The last, partial byte lies in just one of the words. The other shift gives zero.
        let whole_bytes = (shift + length).and_not(V::of(7));
        self.pending = (low >> whole_bytes) | (high >> (whole_bytes - V::of(V::BITS)));
        self.position = self.position + length;
        self.remaining = self.remaining - length;
    }

    /// Appends the first `length` bits of one word.
    #[inline(always)]
    pub(crate) fn push_word(&mut self, word: V, length: V) {
        self.push([word, V::zero()], length, length);
    }

    /// Writes the blocks of the first `count` lanes.
    #[inline(always)]
    pub(crate) fn finish(
        &self,
        format: &Format,
        count: usize,
        sink: &mut Sink,
    ) -> Result<(), Full> {
        let (starts, log) = (&self.starts[..=count], &self.log[..self.logged]);
        let used = starts[count].div_ceil(8) as usize;
        let touched = used + 2 * size_of::<V::Word>();
        let room = sink
            .bytes
            .get_mut((sink.position / 8) as usize..)
            .unwrap_or_default();
        if room.len() < used {
            return Err(Full);
        }
        sink.position += u64::from(starts[count] - starts[0]);
        if format.min_bits > 1 {
            room[usize::from(starts[0] > 0)..used].fill(0);
        }
        if let Some(room) = room.get_mut(..touched) {
            store(log, starts, room);
        } else {
            let mut roomier = room[..used].to_vec();
            roomier.resize(touched, 0);
            store(log, starts, &mut roomier);
            room[..used].copy_from_slice(&roomier[..used]);
        }
        Ok(())
    }
}

#[inline(never)]
fn store<V: Vector>(log: &[Piece<V>], starts: &[u32], bytes: &mut [u8]) {
    let size = 2 * size_of::<V::Word>();
    for (lane, &start) in starts[..starts.len() - 1].iter().enumerate().take(V::LANES) {
        // The block's first byte is shared with the block before, which its pieces know nothing of.
        let shared = bits::low(bytes[start as usize / 8].into(), start % 8) as u8;
        for Piece(piece) in log {
            let at = piece[2].lanes()[lane].into() as u32 as usize;
            bytes[at..at + size].copy_from_slice(&bytemuck::bytes_of(piece)[lane * size..][..size]);
        }
        bytes[start as usize / 8] |= shared;
    }
}
