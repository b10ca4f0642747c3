//! Copies between the caller's array and a *tile*, which holds a group's blocks side by side.
//!
//! Row `y + 4z + 16w` of a tile has that row of every block in turn. Strides, padding and clipping
//! all end here, so the later stages see only whole blocks.

use super::walk::Run;
use crate::{
    simd::{Simd, Word},
    view::Layout,
};

/// `pad_block`: which of its `n` values fills each place along an axis of a partial block.
const PADDING: [[usize; 4]; 5] = [[0; 4], [0; 4], [0, 1, 1, 0], [0, 1, 2, 0], [0, 1, 2, 3]];

/// Where one row is in the tile, and in the array relative to its block's corner.
#[derive(Clone, Copy)]
struct Row {
    tile: usize,
    array: isize,
}

/// Moves the blocks of one array.
pub(super) struct Tiler {
    layout: Layout,
    /// The coordinates of the array's first value in the stream, where it is a region.
    origin: [usize; 4],
    row_length: usize,
    whole_rows: Vec<Row>,
    edge_rows: Vec<Row>,
}

impl Tiler {
    pub(super) fn new(layout: Layout, origin: [usize; 4], lanes: usize) -> Self {
        let row_length = 4 * lanes;
        let mut tiler = Self {
            layout,
            origin,
            row_length,
            whole_rows: vec![],
            edge_rows: vec![],
        };
        tiler.list_rows(|_, place| Some(place));
        std::mem::swap(&mut tiler.whole_rows, &mut tiler.edge_rows);
        tiler
    }

    /// Sets `edge_rows`. `source` says which coordinate of the block each place along an axis
    /// stands for, if any.
    fn list_rows(&mut self, source: impl Fn(usize, usize) -> Option<usize>) {
        let places = |axis: usize| {
            let (source, stride) = (&source, self.layout.strides[axis]);
            let count = if axis < self.layout.rank { 4 } else { 1 };
            (0..count).filter_map(move |at| Some((at, source(axis, at)? as isize * stride)))
        };
        self.edge_rows.clear();
        for (w, w_offset) in places(3) {
            for (z, z_offset) in places(2) {
                self.edge_rows.extend(places(1).map(|(y, y_offset)| Row {
                    tile: (y + 4 * z + 16 * w) * self.row_length,
                    array: y_offset + z_offset + w_offset,
                }));
            }
        }
    }

    /// The corner of `run` in the array's coordinates, its offset, and whether all its rows exist.
    #[inline(always)]
    fn locate(&self, run: &Run) -> ([isize; 4], isize, bool) {
        let Layout {
            rank,
            shape,
            strides,
            offset,
        } = self.layout;
        let (mut corner, mut offset, mut whole) = ([0; 4], offset as isize, true);
        for axis in 0..4 {
            corner[axis] = run.corner[axis] as isize - self.origin[axis] as isize;
            offset += corner[axis] * strides[axis];
            let inside = corner[axis] >= 0 && corner[axis] + 4 <= shape[axis] as isize;
            whole &= inside || axis == 0 || axis >= rank;
        }
        (corner, offset, whole)
    }

    /// How far on the next group's values are from those at `x`: further along the row, or in the
    /// next row of blocks. It is only for prefetching, so it need not be exact.
    #[inline(always)]
    fn ahead(&self, x: isize) -> isize {
        let (group, width) = (self.row_length as isize, self.layout.shape[0] as isize);
        if x + group < width {
            group
        } else {
            4 * self.layout.strides[1] + (group - width).min(0)
        }
    }

    /// Fills the tile's first lanes with `runs`, padding partial blocks.
    #[inline(always)]
    pub(super) fn load<S: Simd, W: Word>(&mut self, tile: &mut [W], array: &[W], runs: &[Run]) {
        let (shape, step) = (self.layout.shape, self.layout.strides[0]);
        let mut column = 0;
        for run in runs {
            let (corner, offset, whole) = self.locate(run);
            let left = |axis: usize| shape[axis] - run.corner[axis];
            if !whole {
                self.list_rows(|axis, place| Some(PADDING[left(axis).min(4)][place]));
            }
            let rows = if whole {
                &self.whole_rows
            } else {
                &self.edge_rows
            };
            let width = left(0).min(4 * run.count);
            let span = Span {
                column,
                offset,
                width,
                step,
                ahead: self.ahead(corner[0]),
            };
            span.copy::<S, W>(
                rows,
                array.as_ptr(),
                #[inline(always)]
                |to, from, count| tile[to..to + count].copy_from_slice(&array[from..from + count]),
            );
            if width % 4 != 0 {
                for row in rows {
                    let block = &mut tile[row.tile + column + width / 4 * 4..][..4];
                    let padded = PADDING[width % 4].map(|place| block[place]);
                    block.copy_from_slice(&padded);
                }
            }
            column += 4 * run.count;
        }
    }

    /// Copies the values of `runs` that lie within the array.
    #[inline(always)]
    pub(super) fn store<S: Simd, W: Word>(&mut self, tile: &[W], array: &mut [W], runs: &[Run]) {
        let (shape, step) = (
            self.layout.shape.map(|length| length as isize),
            self.layout.strides[0],
        );
        let mut column = 0;
        for run in runs {
            let (corner, offset, whole) = self.locate(run);
            if !whole {
                self.list_rows(|axis, place| {
                    (0..shape[axis])
                        .contains(&(corner[axis] + place as isize))
                        .then_some(place)
                });
            }
            let rows = if whole {
                &self.whole_rows
            } else {
                &self.edge_rows
            };
            let skipped = (-corner[0]).max(0);
            let width = ((shape[0] - corner[0]).min(4 * run.count as isize) - skipped) as usize;
            let span = Span {
                column: column + skipped as usize,
                offset: offset + skipped * step,
                width,
                step,
                ahead: self.ahead(corner[0]),
            };
            span.copy::<S, W>(
                rows,
                array.as_ptr(),
                #[inline(always)]
                |from, to, count| array[to..to + count].copy_from_slice(&tile[from..from + count]),
            );
            column += 4 * run.count;
        }
    }
}

/// The values along x that one run moves in each of its rows.
struct Span {
    column: usize,
    offset: isize,
    width: usize,
    step: isize,
    ahead: isize,
}

impl Span {
    /// Calls `copy(tile index, array index, count)` to cover every row. Each count is a constant,
    /// so that a copy is a load and a store; the last piece overlaps the one before.
    #[inline(always)]
    fn copy<S: Simd, W>(
        &self,
        rows: &[Row],
        array: *const W,
        mut copy: impl FnMut(usize, usize, usize),
    ) {
        macro_rules! in_pieces_of {
            ($count:expr) => {
                for piece in 0..self.width.div_ceil($count) {
                    let x = (piece * $count).min(self.width - $count);
                    let (column, offset) = (self.column + x, self.offset + x as isize * self.step);
                    for row in rows {
                        let at = (offset + row.array) as usize;
                        for line in 0..$count * size_of::<W>() / 64 {
                            let next = array.wrapping_add(at.wrapping_add_signed(self.ahead));
                            S::prefetch(next.wrapping_byte_add(64 * line));
                        }
                        copy(row.tile + column, at, $count);
                    }
                }
            };
        }
        match self.width {
            64 if self.step == 1 && S::LANES == 16 => in_pieces_of!(64),
            32 if self.step == 1 => in_pieces_of!(32),
            16.. if self.step == 1 => in_pieces_of!(16),
            4.. if self.step == 1 => in_pieces_of!(4),
            _ => in_pieces_of!(1),
        }
    }
}
