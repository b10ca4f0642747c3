//! Runs of blocks, and how they grow without lanes.

use crate::{bits, format::Format, kernel::read::serial};

/// Blocks that follow each other. Positions count bits.
#[derive(Default)]
pub(crate) struct Chain {
    pub start: u64,
    pub lengths: Vec<u16>,
    pub end: u64,
}

/// Where a chain may stop growing: at whichever comes first.
#[derive(Clone, Copy)]
pub(crate) struct Goal {
    pub blocks: usize,
    pub position: u64,
}

impl Chain {
    pub(crate) fn at(start: u64) -> Self {
        Self {
            start,
            lengths: Vec::new(),
            end: start,
        }
    }

    #[inline(always)]
    fn push(&mut self, length: u32) {
        self.lengths.push(length as u16);
        self.end += u64::from(length);
    }

    #[inline(always)]
    pub(super) fn is_short_of(&self, goal: Goal) -> bool {
        self.lengths.len() < goal.blocks && self.end < goal.position
    }

    /// Takes the one-bit blocks that come next, before `limit`.
    #[inline(always)]
    fn skip_empty_blocks(&mut self, format: &Format, stream: &[u8], limit: u64) {
        if format.has_one_bit_blocks() && bits::peek(stream, self.end) & 1 == 0 {
            let run = bits::zeros_from_start(stream, self.end..limit);
            self.lengths.resize(self.lengths.len() + run as usize, 1);
            self.end += run;
        }
    }

    /// Adds blocks one at a time.
    #[inline(always)]
    pub(super) fn walk(&mut self, format: &Format, stream: &[u8], goal: Goal) {
        while self.is_short_of(goal) {
            let limit = goal
                .position
                .min(self.end + (goal.blocks - self.lengths.len()) as u64);
            self.skip_empty_blocks(format, stream, limit);
            if self.end < limit {
                self.push(serial::block_length(format, stream, self.end));
            }
        }
    }

    /// Walks until it meets `other`, whose positions count from `base`, and takes the rest of that.
    #[inline(always)]
    pub(super) fn join(
        &mut self,
        format: &Format,
        stream: &[u8],
        blocks: usize,
        other: &Self,
        base: u64,
    ) {
        let mut position = base.wrapping_add(other.start);
        for (index, &length) in other.lengths.iter().enumerate() {
            self.walk(format, stream, Goal { blocks, position });
            if self.end == position {
                self.lengths.extend_from_slice(&other.lengths[index..]);
                self.end = base.wrapping_add(other.end);
                return;
            }
            position += u64::from(length);
        }
    }

    /// The first bits of the latest block that is not empty, if one is near.
    pub(super) fn latest_header(&self, stream: &[u8]) -> Option<u64> {
        let starts = self
            .lengths
            .iter()
            .rev()
            .take(256)
            .scan(self.end, |position, &length| {
                *position -= u64::from(length);
                Some(*position)
            });
        starts
            .map(|start| bits::peek(stream, start))
            .find(|header| header & 1 == 1)
    }

    /// Drops the blocks past the first `blocks`.
    pub(crate) fn truncate(&mut self, blocks: usize) {
        let excess = self.lengths.drain(blocks.min(self.lengths.len())..);
        self.end -= excess.map(u64::from).sum::<u64>();
    }
}
