//! The blocks of an array or of a region, in stream order and a group at a time.

use std::ops::Range;

/// Blocks that are neighbours along x, and so also in the stream.
#[derive(Clone, Copy)]
pub(super) struct Run {
    /// The array coordinates of the first block's first value.
    pub corner: [usize; 4],
    /// The first block's number in the stream.
    pub index: usize,
    pub count: usize,
}

/// A box of blocks, and a place in it.
pub(crate) struct Walk {
    /// Blocks along each axis of the whole array.
    grid: [usize; 4],
    bounds: [Range<usize>; 4],
    next: [usize; 4],
    remaining: usize,
}

impl Walk {
    /// The blocks with these numbers.
    pub(crate) fn range(shape: [usize; 4], blocks: Range<usize>) -> Self {
        let grid = shape.map(|length| length.div_ceil(4));
        let coordinate = |axis| blocks.start / grid[..axis].iter().product::<usize>() % grid[axis];
        let next = std::array::from_fn(coordinate);
        Self {
            grid,
            bounds: grid.map(|count| 0..count),
            next,
            remaining: blocks.len(),
        }
    }

    /// The blocks that overlap the region of `extent` values from `origin`.
    pub(crate) fn region(shape: [usize; 4], origin: [usize; 4], extent: [usize; 4]) -> Self {
        let bounds: [_; 4] =
            std::array::from_fn(|axis| origin[axis] / 4..(origin[axis] + extent[axis]).div_ceil(4));
        Self {
            grid: shape.map(|length| length.div_ceil(4)),
            next: origin.map(|start| start / 4),
            remaining: bounds.iter().map(ExactSizeIterator::len).product(),
            bounds,
        }
    }

    pub(crate) fn remaining(&self) -> usize {
        self.remaining
    }

    /// How many blocks the stream has up to the box's last one.
    pub(crate) fn reach(&self) -> usize {
        self.index(self.bounds.clone().map(|bounds| bounds.end - 1)) + 1
    }

    fn index(&self, [x, y, z, w]: [usize; 4]) -> usize {
        x + self.grid[0] * (y + self.grid[1] * (z + self.grid[2] * w))
    }

    /// Replaces `runs` with up to `lanes` more blocks, and returns how many those are.
    #[inline]
    pub(super) fn next_group(&mut self, lanes: usize, runs: &mut Vec<Run>) -> usize {
        let blocks = lanes.min(self.remaining);
        self.remaining -= blocks;
        runs.clear();
        let mut wanted = blocks;
        while wanted > 0 {
            let count = wanted.min(self.bounds[0].end - self.next[0]);
            runs.push(Run {
                corner: self.next.map(|at| 4 * at),
                index: self.index(self.next),
                count,
            });
            wanted -= count;
            self.next[0] += count;
            for axis in 0..3 {
                if self.next[axis] < self.bounds[axis].end {
                    break;
                }
                self.next[axis] = self.bounds[axis].start;
                self.next[axis + 1] += 1;
            }
        }
        blocks
    }
}
