//! A mesh's leaves as a sorted list of bricks, and the searches in that list.
//!
//! The leaves of a brick have consecutive places, in the order of their bits. So a leaf's place is
//! its brick's start plus the number of set bits below its bit, and no list of IDs has to be sorted
//! or searched.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use fieldpack_runtime::{Result, ensure};

use super::{
    levels::{LevelCell, Levels},
    mask::{BRICK_CELLS, CellBox, bit_of, bits, cell_of, mask_of_box, origin_of},
};

/// What a search for a leaf gives where there is none. No cell has this ID.
pub const NO_LEAF: u64 = 0;

/// An aligned cube of 4³ cells of one level, of which at least one is a leaf.
///
/// A store has these as they are here, as the rows of its array `bricks`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Brick {
    /// The ID of the cell in its low corner, which need not be a leaf.
    pub corner: u64,
    /// Bit `x + 4y + 16z` is set if the cell that far from the corner is a leaf.
    pub mask: u64,
    /// The [place](crate::LeafIndex) of its first leaf. The others follow in the order of their
    /// bits.
    pub start: u64,
}

impl Brick {
    /// The places of its leaves.
    #[inline]
    pub fn places(&self) -> Range<usize> {
        let start = self.start as usize;
        start..start + self.mask.count_ones() as usize
    }

    #[inline]
    pub(super) fn has_leaf(&self, bit: usize) -> bool {
        (self.mask >> bit) & 1 == 1
    }

    /// The place of the leaf at `bit`.
    #[inline]
    pub(super) fn place_of(&self, bit: usize) -> usize {
        debug_assert!(bit < BRICK_CELLS && self.has_leaf(bit));
        let earlier_leaves = self.mask & ((1 << bit) - 1);
        self.start as usize + earlier_leaves.count_ones() as usize
    }
}

/// Some of the leaves of one brick, such as those that are in a box.
#[derive(Clone, Copy)]
pub(super) struct Patch {
    pub brick: Brick,
    /// The cell in the brick's low corner.
    pub origin: [usize; 3],
    /// The mask of the leaves that are meant.
    pub wanted: u64,
}

impl Patch {
    /// The wanted cells, in the order of their bits.
    pub fn cells(&self) -> impl Iterator<Item = [usize; 3]> + use<> {
        let origin = self.origin;
        bits(self.wanted).map(move |bit| cell_of(origin, bit))
    }
}

/// The bricks of a mesh, in the order of their corners' IDs: by level, then by z, y and x.
#[derive(Clone, Debug, PartialEq)]
pub struct Bricks {
    pub(super) levels: Levels,
    pub(super) rows: Vec<Brick>,
}

impl Bricks {
    /// Checks only what a search needs, which is quick. [`LeafIndex`](crate::LeafIndex) checks the
    /// rest.
    pub fn new(levels: Levels, rows: Vec<Brick>) -> Result<Self> {
        let is_sound = rows.is_sorted_by(|earlier, later| earlier.corner < later.corner)
            && rows.iter().all(|brick| u32::try_from(brick.start).is_ok());
        ensure!(is_sound, Damaged, "its bricks are out of order");
        Ok(Self { levels, rows })
    }

    /// Every brick.
    pub fn rows(&self) -> &[Brick] {
        &self.rows
    }

    /// The place of each ID, or `None` where it is not that of a leaf.
    pub fn places_of(&self, ids: &[u64]) -> impl Iterator<Item = Option<usize>> {
        // IDs mostly come in the order of cells, so the next is in the same brick or soon after.
        // Each search therefore starts where the last one ended, unless that is too far on.
        let mut cursor = 0;
        ids.iter().map(move |&id| {
            let LevelCell { level, cell } = self.levels.locate(id).ok()?;
            let corner = self.levels.id(level, origin_of(cell));
            let latest = self.rows.get(cursor);
            if latest.is_none_or(|latest| latest.corner > corner) {
                cursor = 0;
            }
            cursor += count_before(&self.rows[cursor..], corner);

            let brick = self.rows.get(cursor)?;
            let bit = bit_of(cell);
            if brick.corner == corner && brick.has_leaf(bit) {
                Some(brick.place_of(bit))
            } else {
                None
            }
        })
    }

    /// Takes `candidates` in groups of `group_size` IDs, and gives the one in each group that is a
    /// leaf, or 0 if none is.
    pub fn find(&self, candidates: &[u64], group_size: usize) -> Vec<u64> {
        let mut leaves = vec![NO_LEAF; candidates.len().div_ceil(group_size)];
        for (index, place) in self.places_of(candidates).enumerate() {
            if place.is_some() {
                leaves[index / group_size] = candidates[index];
            }
        }
        leaves
    }

    /// The bricks of one level.
    pub(super) fn on_level(&self, level: usize) -> &[Brick] {
        let ids = self.levels.ids(level);
        let rest = skip_to(&self.rows, ids.start);
        &rest[..count_before(rest, ids.end)]
    }

    /// The leaves of `level` in a box of its cells.
    ///
    /// It walks the list, and from each brick outside the box it jumps to where the next one inside
    /// could be. So the cost follows the number of bricks found, and not the box's volume.
    pub(super) fn within(&self, level: usize, cells: &CellBox) -> Vec<Patch> {
        let low = origin_of([cells[0].start, cells[1].start, cells[2].start]);
        let mut decoder = IdDecoder::new(&self.levels, level);
        let mut patches = Vec::new();
        let mut rest = skip_to(self.on_level(level), self.levels.id(level, low));
        while let Some(&brick) = rest.first() {
            let origin = decoder.cell(brick.corner);
            if origin[2] >= cells[2].end {
                break;
            }
            if let Some(next) = jump_target(origin, low, cells) {
                rest = skip_to(rest, self.levels.id(level, next));
                continue;
            }
            let wanted = brick.mask & mask_of_box(origin, cells);
            if wanted != 0 {
                patches.push(Patch {
                    brick,
                    origin,
                    wanted,
                });
            }
            rest = &rest[1..];
        }
        patches
    }
}

/// If the brick at `origin` is beside the box `cells` in x or y, the next cell at which a brick may
/// touch the box. `low` is the origin of the box's first brick.
#[inline]
fn jump_target(origin: [usize; 3], low: [usize; 3], cells: &CellBox) -> Option<[usize; 3]> {
    let [x, y, z] = origin;
    let [low_x, low_y, _] = low;
    if y < low_y {
        Some([low_x, low_y, z])
    } else if y >= cells[1].end {
        Some([low_x, low_y, z + 1])
    } else if x < low_x {
        Some([low_x, y, z])
    } else if x >= cells[0].end {
        Some([low_x, y + 1, z])
    } else {
        None
    }
}

/// Turns IDs of one level into cells, without any division while they stay in one row along x.
struct IdDecoder<'a> {
    levels: &'a Levels,
    level: usize,
    /// The latest cell.
    cell: [usize; 3],
    /// The IDs of the latest cell's row.
    row_ids: Range<u64>,
}

impl<'a> IdDecoder<'a> {
    fn new(levels: &'a Levels, level: usize) -> Self {
        Self {
            levels,
            level,
            cell: [0; 3],
            row_ids: 0..0,
        }
    }

    #[inline]
    fn cell(&mut self, id: u64) -> [usize; 3] {
        if self.row_ids.contains(&id) {
            self.cell[0] = (id - self.row_ids.start) as usize;
        } else {
            self.cell = self.levels.cell_on(self.level, id);
            let row_start = id - self.cell[0] as u64;
            let row_length = self.levels.grid(self.level).shape[0] as u64;
            self.row_ids = row_start..row_start + row_length;
        }
        self.cell
    }
}

/// Those of `bricks` whose corner is at least `id`.
#[inline]
fn skip_to(bricks: &[Brick], id: u64) -> &[Brick] {
    &bricks[count_before(bricks, id)..]
}

/// How many of `bricks` have a corner below `id`.
///
/// That is usually few. So it first widens a window until that holds the answer, and bisects only
/// the window.
#[inline]
fn count_before(bricks: &[Brick], id: u64) -> usize {
    const GROWTH: usize = 4;
    if bricks.first().is_none_or(|first| first.corner >= id) {
        return 0;
    }
    let mut window = GROWTH;
    while window < bricks.len() && bricks[window - 1].corner < id {
        window *= GROWTH;
    }
    bricks[..window.min(bricks.len())].partition_point(|brick| brick.corner < id)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Leaves, random_region, unit_grid};

    #[test]
    fn just_the_leaves_are_found_in_any_order() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..30 {
            let leaves = Leaves::random(&mut random);
            let index = leaves.index();
            let beyond_all = leaves.levels.ids(leaves.levels.deepest).end;
            let mut ids: Vec<u64> = (0..=beyond_all).collect();
            if random.bool() {
                random.shuffle(&mut ids);
            }
            for (&id, found) in ids.iter().zip(index.bricks().find(&ids, 1)) {
                let expected = if leaves.contains(id) { id } else { NO_LEAF };
                assert_eq!(found, expected);
            }
        }
    }

    #[test]
    fn a_box_has_just_the_leaves_that_are_inside_it() {
        let mut random = fastrand::Rng::with_seed(4);
        for _ in 0..100 {
            let leaves = Leaves::random(&mut random);
            let levels = leaves.levels;
            let level = random.usize(..=levels.deepest);
            let region = random_region(&mut random, &levels.grid(level).shape);
            let cells = [0, 1, 2].map(|axis| region.range(axis));

            let patches = leaves.index().bricks().within(level, &cells);
            let found = patches.iter().flat_map(Patch::cells);
            let mut found: Vec<u64> = found.map(|cell| levels.id(level, cell)).collect();
            found.sort_unstable();

            let is_inside = |id: u64| {
                let leaf = levels.locate(id).unwrap();
                leaf.level == level && (0..3).all(|axis| cells[axis].contains(&leaf.cell[axis]))
            };
            let mut expected = leaves.ids.clone();
            expected.retain(|&id| is_inside(id));
            assert_eq!(found, expected);
        }
    }

    #[test]
    fn bricks_must_ascend_and_have_places_that_fit_32_bits() {
        let levels = Levels::new(unit_grid([8, 1, 1]), 0).unwrap();
        let brick = |corner, start| Brick {
            corner,
            mask: 0xf,
            start,
        };
        assert!(Bricks::new(levels, vec![brick(1, 0), brick(5, 4)]).is_ok());
        assert!(Bricks::new(levels, vec![brick(5, 4), brick(1, 0)]).is_err());
        assert!(Bricks::new(levels, vec![brick(1, 0), brick(1, 4)]).is_err());
        assert!(Bricks::new(levels, vec![brick(1, 1 << 32)]).is_err());
    }
}
