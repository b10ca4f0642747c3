//! The order of a mesh's leaves, which is worked out once and serves all its variables.
//!
//! The leaves of the finer levels come first, and those of level 0 last. Within each part, full
//! bricks come before the others, so that a codec can see them as cubes. Then bricks go by level, and
//! along a Morton curve, so that a box of cells is a few stretches of places.

use std::ops::Range;

use fieldpack_array::Layout;
use fieldpack_runtime::{Result, bail, ensure};
use foldhash::HashMap;

use super::{
    Brick, Bricks, Levels,
    bricks::{WIDTH, bit_of, bits, cell_of, mask_of_box, origin_of},
};

/// The eight children of one cell, in the low corner of a brick.
pub(super) const FAMILY: u64 = 0x0033_0033;
/// The bit of the first child of each of a brick's eight families.
pub(super) const FIRST_CHILDREN: u64 = 0x0000_0505_0000_0505;

/// The leaves of a mesh, which are known to tile its box exactly, and their places.
#[derive(Debug, PartialEq)]
pub struct LeafIndex {
    bricks: Bricks,
    /// The bricks in the order of their places.
    by_place: Vec<Brick>,
    finer_count: usize,
}

impl LeafIndex {
    /// Checks the bricks, and gives them their places whatever they had.
    pub fn new(mut bricks: Bricks) -> Result<Self> {
        check_tiling(&bricks)?;
        let mut order = Vec::with_capacity(bricks.rows.len());
        for (row, brick) in bricks.rows.iter().enumerate() {
            let (level, origin) = bricks.levels.locate(brick.corner)?;
            order.push((
                level == 0,
                brick.mask != u64::MAX,
                level,
                morton(origin),
                row,
            ));
        }
        order.sort_unstable();

        let mut by_place = Vec::with_capacity(order.len());
        let mut count = 0;
        let mut finer_count = 0;
        for (is_on_level_0, .., row) in order {
            let brick = &mut bricks.rows[row];
            brick.start = count as u64;
            by_place.push(*brick);
            count = brick.places().end;
            if !is_on_level_0 {
                finer_count = count;
            }
        }
        Ok(Self {
            bricks,
            by_place,
            finer_count,
        })
    }

    /// The bricks, in the order of their corners' IDs.
    pub fn bricks(&self) -> &Bricks {
        &self.bricks
    }

    /// The number of leaves.
    pub fn leaf_count(&self) -> usize {
        self.by_place.last().map_or(0, |brick| brick.places().end)
    }

    /// The number of leaves that are not on level 0. Theirs are the first places.
    pub fn finer_count(&self) -> usize {
        self.finer_count
    }

    /// Fills `ids` with those of the leaves from place `first` on.
    pub fn ids_at(&self, first: usize, ids: &mut [u64]) {
        let places = first..first + ids.len();
        let levels = &self.bricks.levels;
        let skipped = self
            .by_place
            .partition_point(|brick| brick.places().end <= first);
        let mut level_ids = 0..0;
        let mut offsets = [0; 64];
        for brick in self.by_place[skipped..]
            .iter()
            .take_while(|b| b.places().start < places.end)
        {
            if !level_ids.contains(&brick.corner) {
                let level = levels.level_of(brick.corner).unwrap_or(0);
                level_ids = levels.ids(level);
                offsets = std::array::from_fn(|bit| {
                    levels.id(level, cell_of([0; 3], bit)) - level_ids.start
                });
            }
            let Range { start, end } = brick.places();
            let wanted = start.max(first)..end.min(places.end);
            let wanted_bits = bits(brick.mask).skip(wanted.start - start);
            for (id, bit) in ids[wanted.start - first..wanted.end - first]
                .iter_mut()
                .zip(wanted_bits)
            {
                *id = brick.corner + offsets[bit];
            }
        }
    }

    /// Gives `visit` the ID and the place of every leaf, in the order of their IDs.
    ///
    /// IDs run along rows of cells. So each row of bricks is passed sixteen times, and gives four
    /// cells of each brick in each pass.
    #[inline]
    pub(super) fn for_each_by_id(&self, mut visit: impl FnMut(u64, usize)) {
        let levels = &self.bricks.levels;
        for level in 0..=levels.deepest {
            let [nx, ny, _] = levels.grid(level).shape.map(|length| length as u64);
            let first_id = levels.ids(level).start;
            let row_of = |brick: &Brick| (brick.corner - first_id) / nx;
            for layer in self
                .bricks
                .on_level(level)
                .chunk_by(|a, b| row_of(a) / ny == row_of(b) / ny)
            {
                let rows: Vec<&[Brick]> = layer.chunk_by(|a, b| row_of(a) == row_of(b)).collect();
                // Each pass takes a brick's next leaves, so their places need no counting of bits.
                let mut next_places: Vec<usize> = layer.iter().map(|b| b.start as usize).collect();
                for z in 0..WIDTH {
                    let mut rest = &mut next_places[..];
                    for row in &rows {
                        let next_places = rest.split_off_mut(..row.len()).unwrap_or_default();
                        for y in 0..WIDTH {
                            let shift = bit_of([0, y, z]);
                            let offset = nx * (y as u64 + ny * z as u64);
                            for (brick, place) in row.iter().zip(&mut *next_places) {
                                for x in bits((brick.mask >> shift) & 0xf) {
                                    visit(brick.corner + offset + x as u64, *place);
                                    *place += 1;
                                }
                            }
                        }
                    }
                }
            }
        }
    }

    /// Copies each leaf of level 0 from `grid`, which has `layout`, to its place in `plane`.
    pub fn pick_level_0<T: Copy>(&self, grid: &[T], layout: &Layout, plane: &mut [T]) {
        let offsets: [usize; 64] =
            std::array::from_fn(|bit| layout.place(&cell_of([0; 3], bit)) - layout.offset);
        // Along the Morton curve, a brick finds the grid's cache lines where its neighbours left them.
        let finer_bricks = self
            .by_place
            .partition_point(|b| b.places().end <= self.finer_count);
        for brick in &self.by_place[finer_bricks..] {
            let corner = layout.place(&self.bricks.levels.cell_on(0, brick.corner));
            let values = &mut plane[brick.places()];
            if brick.mask == u64::MAX {
                for (value, offset) in values.iter_mut().zip(offsets) {
                    *value = grid[corner + offset];
                }
            } else {
                for (value, bit) in values.iter_mut().zip(bits(brick.mask)) {
                    *value = grid[corner + offsets[bit]];
                }
            }
        }
    }
}

/// The bits of a brick's indices, interleaved with x lowest.
fn morton(origin: [usize; 3]) -> u128 {
    let mut code = 0;
    for (axis, cell) in origin.into_iter().enumerate() {
        for bit in bits((cell / WIDTH) as u64) {
            code |= 1u128.unbounded_shl((3 * bit + axis) as u32);
        }
    }
    code
}

/// From the deepest level up, cells must come in families of eight whose parent is no leaf.
fn check_tiling(bricks: &Bricks) -> Result<()> {
    let levels = &bricks.levels;
    for brick in bricks.rows.first().into_iter().chain(bricks.rows.last()) {
        levels.locate(brick.corner)?;
    }
    // The cells of the level that are refined, as a mask for each corner.
    let mut refined = HashMap::<u64, u64>::default();
    for level in (0..=levels.deepest).rev() {
        let whole_grid = levels.grid(level).shape.map(|length| 0..length);
        let mut existing: Vec<(u64, u64)> = Vec::new();
        for brick in bricks.on_level(level) {
            let origin = levels.cell_on(level, brick.corner);
            let is_inside = brick.mask & !mask_of_box(origin, &whole_grid) == 0;
            ensure!(
                origin == origin_of(origin) && brick.mask != 0 && is_inside,
                Damaged,
                "the brick at cell {} is wrong",
                brick.corner
            );
            let refined_here = refined.remove(&brick.corner).unwrap_or(0);
            if let Some(bit) = bits(brick.mask & refined_here).next() {
                let id = levels.id(level, cell_of(origin, bit));
                bail!(Damaged, "cell {id} overlaps finer ones");
            }
            existing.push((brick.corner, brick.mask | refined_here));
        }
        existing.extend(refined.drain());
        if level == 0 {
            let count: usize = existing
                .iter()
                .map(|(_, mask)| mask.count_ones() as usize)
                .sum();
            ensure!(
                count == levels.base.cell_count(),
                Damaged,
                "they leave gaps"
            );
        } else {
            existing.sort_unstable();
            for (corner, mask) in existing {
                mark_parents(levels, level, corner, mask, &mut refined)?;
            }
        }
    }
    Ok(())
}

/// Adds to `refined` the parents of the cells in one brick, which are all in one brick too.
fn mark_parents(
    levels: &Levels,
    level: usize,
    corner: u64,
    cells: u64,
    refined: &mut HashMap<u64, u64>,
) -> Result<()> {
    let origin = levels.cell_on(level, corner);
    let mut parents = 0;
    for first_child in bits(FIRST_CHILDREN) {
        let family = FAMILY << first_child;
        let Some(member) = bits(cells & family).next() else {
            continue;
        };
        if cells & family != family {
            bail!(
                Damaged,
                "cell {} lacks a sibling",
                levels.id(level, cell_of(origin, member))
            );
        }
        parents |= 1 << bit_of(cell_of(origin, first_child).map(|index| index / 2));
    }
    let parent_corner = levels.id(level - 1, origin_of(origin.map(|index| index / 2)));
    *refined.entry(parent_corner).or_default() |= parents;
    Ok(())
}
