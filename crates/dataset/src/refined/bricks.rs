//! Leaves in *bricks*: aligned cubes of 4³ cells of one level, with a bit for each cell.
//!
//! A brick's leaves are kept together, x fastest. So a leaf's *place* among all leaves is its brick's
//! start plus the number of bits below its own, and no list of IDs has to be sorted or searched.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fieldpack_runtime::{Result, ensure};

use super::Levels;

/// The cells along a brick's edge.
pub(super) const WIDTH: usize = 4;

/// A box of the cells of one level.
pub(crate) type CellBox = [Range<usize>; 3];

/// A brick that has leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Brick {
    /// The ID of the cell in its low corner, which need not be a leaf.
    pub corner: u64,
    /// Bit `x + 4y + 16z` is set if the cell that far from the corner is a leaf.
    pub mask: u64,
    /// The place of its first leaf.
    pub start: u64,
}

impl Brick {
    /// The places of its leaves.
    #[inline]
    pub fn places(&self) -> Range<usize> {
        let start = self.start as usize;
        start..start + self.mask.count_ones() as usize
    }

    /// The place of the first leaf at or after `bit`.
    #[inline]
    pub(super) fn place_of(&self, bit: usize) -> usize {
        let earlier = self.mask & ((1 << bit) - 1);
        self.start as usize + earlier.count_ones() as usize
    }
}

/// The bit of a cell within its brick.
#[inline]
pub(super) fn bit_of([x, y, z]: [usize; 3]) -> usize {
    x % WIDTH + WIDTH * (y % WIDTH + WIDTH * (z % WIDTH))
}

/// The cell of a bit, in the brick whose low corner is `origin`.
#[inline]
pub(super) fn cell_of(origin: [usize; 3], bit: usize) -> [usize; 3] {
    [
        origin[0] + bit % WIDTH,
        origin[1] + bit / WIDTH % WIDTH,
        origin[2] + bit / (WIDTH * WIDTH),
    ]
}

/// The low corner of a cell's brick.
#[inline]
pub(super) fn origin_of(cell: [usize; 3]) -> [usize; 3] {
    cell.map(|index| index - index % WIDTH)
}

/// The set bits, ascending.
#[inline]
pub(super) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lowest)
    })
}

/// The bits of the cells in `cells`, for the brick whose low corner is `origin`.
#[inline]
pub(super) fn mask_of_box(origin: [usize; 3], cells: &CellBox) -> u64 {
    // One bit for each index along an axis, at that axis's stride. Their product has every sum.
    let along = |axis: usize| -> u64 {
        let stride = [1, WIDTH, WIDTH * WIDTH][axis];
        let every_index = [0xf, 0x1111, 0x0001_0001_0001_0001][axis];
        let below = |index: usize| {
            let steps = index.saturating_sub(origin[axis]).min(WIDTH);
            !u64::MAX.unbounded_shl((steps * stride) as u32)
        };
        every_index & below(cells[axis].end) & !below(cells[axis].start)
    };
    along(0) * along(1) * along(2)
}

/// Some of the leaves of a brick.
#[derive(Clone, Copy)]
pub(crate) struct Patch {
    pub brick: Brick,
    /// The cell in the brick's low corner.
    pub origin: [usize; 3],
    /// The leaves that are meant.
    pub wanted: u64,
}

impl Patch {
    pub(crate) fn cells(&self) -> impl Iterator<Item = [usize; 3]> + use<> {
        let origin = self.origin;
        bits(self.wanted).map(move |bit| cell_of(origin, bit))
    }
}

/// The bricks of a mesh, in the order of their corners' IDs.
#[derive(Clone, Debug, PartialEq)]
pub struct Bricks {
    pub(super) levels: Levels,
    pub(super) rows: Vec<Brick>,
}

impl Bricks {
    /// Checks only what a lookup needs, which is quick. [`super::LeafIndex`] checks the rest.
    pub fn new(levels: Levels, rows: Vec<Brick>) -> Result<Self> {
        let is_sound = rows.is_sorted_by(|a, b| a.corner < b.corner)
            && rows.iter().all(|brick| u32::try_from(brick.start).is_ok());
        ensure!(is_sound, Damaged, "its bricks are out of order");
        Ok(Self { levels, rows })
    }

    /// Each brick.
    pub fn rows(&self) -> &[Brick] {
        &self.rows
    }

    /// The place of each ID, if it is that of a leaf.
    pub fn places_of(&self, ids: &[u64]) -> impl Iterator<Item = Option<usize>> {
        let mut row = 0;
        ids.iter().map(move |&id| {
            let (level, cell) = self.levels.locate(id).ok()?;
            let corner = self.levels.id(level, origin_of(cell));
            // IDs mostly come in the order of cells, so the next is in this brick or soon after.
            if self.rows.get(row).is_none_or(|last| last.corner > corner) {
                row = 0;
            }
            row += count_before(&self.rows[row..], corner);
            let brick = self.rows.get(row).filter(|brick| brick.corner == corner)?;
            let bit = bit_of(cell);
            ((brick.mask >> bit) & 1 == 1).then(|| brick.place_of(bit))
        })
    }

    /// The leaf among each `group` of `candidates`, or 0 where there is none.
    pub fn find(&self, candidates: &[u64], group: usize) -> Vec<u64> {
        let mut found = vec![0; candidates.len().div_ceil(group)];
        for (index, place) in self.places_of(candidates).enumerate() {
            if place.is_some() {
                found[index / group] = candidates[index];
            }
        }
        found
    }

    /// The bricks of one level.
    pub(super) fn on_level(&self, level: usize) -> &[Brick] {
        let ids = self.levels.ids(level);
        let rest = &self.rows[count_before(&self.rows, ids.start)..];
        &rest[..count_before(rest, ids.end)]
    }

    /// The leaves of `level` in a box of its cells. The cost follows them and not the box's volume.
    pub(crate) fn within(&self, level: usize, cells: &CellBox) -> Vec<Patch> {
        let [xs, ys, zs] = cells;
        let low = origin_of([xs.start, ys.start, zs.start]);
        let mut rest = self.on_level(level);
        let mut patches = Vec::new();
        let mut row_of_cells = 0..0;
        let mut origin = [0; 3];
        rest = &rest[count_before(rest, self.levels.id(level, low))..];
        loop {
            let Some(&brick) = rest.first() else {
                return patches;
            };
            // Within a row, a cell follows from its ID without any division.
            if row_of_cells.contains(&brick.corner) {
                origin[0] = (brick.corner - row_of_cells.start) as usize;
            } else {
                origin = self.levels.cell_on(level, brick.corner);
                let row_start = brick.corner - origin[0] as u64;
                row_of_cells = row_start..row_start + self.levels.grid(level).shape[0] as u64;
            }
            let [x, y, z] = origin;
            let skip_to = if z >= zs.end {
                return patches;
            } else if y < low[1] {
                [low[0], low[1], z]
            } else if y >= ys.end {
                [low[0], low[1], z + 1]
            } else if x < low[0] {
                [low[0], y, z]
            } else if x >= xs.end {
                [low[0], y + 1, z]
            } else {
                let wanted = brick.mask & mask_of_box(origin, cells);
                if wanted != 0 {
                    patches.push(Patch {
                        brick,
                        origin,
                        wanted,
                    });
                }
                rest = &rest[1..];
                continue;
            };
            rest = &rest[count_before(rest, self.levels.id(level, skip_to))..];
        }
    }
}

/// How many of `bricks` have a corner below `id`, in few steps when that is few.
#[inline]
fn count_before(bricks: &[Brick], id: u64) -> usize {
    if bricks.first().is_none_or(|first| first.corner >= id) {
        return 0;
    }
    let mut reach = 4;
    while reach < bricks.len() && bricks[reach - 1].corner < id {
        reach *= 4;
    }
    bricks[..reach.min(bricks.len())].partition_point(|brick| brick.corner < id)
}
