//! Describes ZFP streams to the kernels, and launches those.

use bytemuck::{Pod, Zeroable};
use fieldpack_array::{Layout, stream::zfp_error};
use fieldpack_dataset::Coded;
use fieldpack_runtime::Result;
use fieldpack_zfp::{self as zfp, Header};

use crate::{
    Queue,
    queue::{Scratch, Threads, launch},
};

/// As in planes.cuh.
const CODERS: usize = 64;
/// A scan waits for its own last step, and a warp for its slowest thread. So warps stay part empty.
const SCANNERS: usize = 8;
/// The most that y of a grid can count.
pub(crate) const MOST_IN_A_LAUNCH: usize = 65535;

/// Mirrors the one in block.cuh.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Format {
    min_bits: u32,
    max_bits: u32,
    max_precision: u32,
    precision_offset: i32,
    exponent_bits: u32,
    reversible: u32,
}

/// Mirrors the one in zfp.cuh.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Stream {
    pub first_bit: u64,
    pub end_bit: u64,
    pub blocks: usize,
    pub first_position: usize,
    pub origin: isize,
    pub strides: [isize; 3],
    pub shape: [usize; 3],
    pub low: [usize; 3],
    pub high: [usize; 3],
    pub format: Format,
}

impl Stream {
    /// `place` is where the box of the stream that begins at `origin` is in the array.
    pub(crate) fn new(header: &Header, origin: &[usize], place: &Layout) -> Self {
        let own = header.format();
        let format = Format {
            min_bits: own.min_bits,
            max_bits: own.max_bits,
            max_precision: own.max_precision,
            precision_offset: own.precision_offset,
            exponent_bits: own.exponent_bits,
            reversible: own.reversible.into(),
        };
        let mut stream = Self {
            format,
            blocks: header.block_count(),
            origin: place.offset as isize,
            ..Self::zeroed()
        };
        for (x_first, axis) in (0..origin.len()).rev().enumerate() {
            stream.origin -= origin[axis] as isize * place.strides[axis];
            stream.strides[x_first] = place.strides[axis];
            stream.shape[x_first] = header.shape()[axis];
            stream.low[x_first] = origin[axis];
            stream.high[x_first] = origin[axis] + place.shape[axis];
        }
        stream
    }

    /// For a stream whose bytes begin at `first_byte` of the words.
    pub(crate) fn at(coded: &Coded, first_byte: usize) -> Self {
        let (
            Coded {
                decoder,
                origin,
                place,
            },
            start,
        ) = (coded, 8 * first_byte as u64);
        let (first_bit, end_bit) = (
            start + decoder.first_block(),
            start + 8 * decoder.stream().len() as u64,
        );
        Self {
            first_bit,
            end_bit,
            ..Self::new(decoder.header(), origin, place)
        }
    }

    /// How many positions of blocks it needs listed.
    pub(crate) fn listed(&self) -> usize {
        if self.fixed_length().is_some() {
            0
        } else {
            self.blocks
        }
    }

    /// The length of every block, if they are all the same.
    pub(crate) fn fixed_length(&self) -> Option<u64> {
        (self.format.min_bits == self.format.max_bits).then_some(self.format.max_bits.into())
    }
}

/// Which kernels code a stream: the width of its values, and its rank.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Kind(u32, usize);

impl Kind {
    pub(crate) fn of(header: &Header) -> Self {
        Self(header.scalar().bits(), header.shape().len())
    }

    fn kernel(self, verb: &str) -> String {
        format!("{verb}_{}_{}", self.0, self.1)
    }
}

/// Device addresses for a launch.
#[derive(Clone, Copy)]
pub(crate) struct Addresses {
    pub array: u64,
    pub words: u64,
    pub positions: u64,
    pub status: u64,
}

impl Queue {
    /// The address of a word in which kernels note their faults.
    pub(crate) fn fresh_status(&mut self) -> Result<u64> {
        let status = self.scratch(Scratch::Status, 4)?;
        // SAFETY: those bytes were just asked for.
        unsafe { self.clear(status, 4) }.map(|()| status)
    }

    /// Waits for the kernels, and reports what they noted.
    pub(crate) fn check_status(&mut self) -> Result<()> {
        let (address, mut status) = (self.scratch(Scratch::Status, 4)?, [0u32]);
        // SAFETY: those bytes were just asked for.
        unsafe { self.get(address, &mut status) }?;
        match status {
            [0] => Ok(()),
            [1] => Err(zfp_error(zfp::Error::Truncated)),
            _ => Err(zfp_error(zfp::Error::NotFinite)),
        }
    }

    /// Without `words`, it gives each block's length in `positions`. The addresses must hold what
    /// the stream says, and the words must be zero.
    pub(crate) unsafe fn start_encode(
        &self,
        kind: Kind,
        stream: &Stream,
        at: Addresses,
    ) -> Result<()> {
        let threads = Threads {
            count: stream.blocks,
            in_a_block: CODERS,
            rows: 1,
        };
        // SAFETY: the caller vouches for the addresses.
        unsafe {
            launch!(self, &kind.kernel("encode"), threads; *stream, at.array, at.words, at.positions, at.status)
        }
    }

    /// `copy` is the address of `streams` on the device. Unless `indexed`, their positions are
    /// found first. The addresses must hold what the streams say.
    pub(crate) unsafe fn start_decode(
        &self,
        kind: Kind,
        (streams, copy): (&[Stream], u64),
        indexed: bool,
        at: Addresses,
    ) -> Result<()> {
        let (count, size) = (streams.len() as u32, 1u32 << (2 * kind.1));
        let blocks = streams
            .iter()
            .map(|stream| stream.blocks)
            .max()
            .unwrap_or(0);
        // SAFETY: the caller vouches for the addresses.
        unsafe {
            if !indexed && streams.iter().any(|stream| stream.fixed_length().is_none()) {
                let threads = Threads {
                    count: streams.len(),
                    in_a_block: SCANNERS,
                    rows: 1,
                };
                launch!(self, "scan", threads; copy, count, kind.0, size, at.words, at.positions, at.status)?;
            }
            let threads = Threads {
                count: blocks,
                in_a_block: CODERS,
                rows: streams.len(),
            };
            launch!(self, &kind.kernel("decode"), threads; copy, at.words, at.positions, at.array)
        }
    }
}
