//! The grids of a refined mesh, and the IDs of their cells.
//!
//! IDs start at 1, and run through each level in turn with x fastest. With 2 × 1 × 1 cells on level
//! 0, those have IDs 1 and 2, the 16 cells of level 1 have IDs 3 to 18, and level 2 starts at 19.

use std::ops::Range;

use fieldpack_runtime::{Error, Result, ensure, error};

use crate::grid::{CELL_COUNT_BITS, Grid, Point};

/// The fraction of a cell that each of its children takes up.
pub(crate) const CHILD_VOLUME: f64 = 0.125;

/// The grids of a refined mesh. Each has twice the cells of the one before along every axis.
///
/// Every cell of every level has an ID. IDs start at 1, and run through each level in turn with x
/// fastest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Levels {
    /// The grid of level 0.
    pub base: Grid,
    /// The deepest level that is permitted. It may have no leaves.
    pub deepest: usize,
}

/// A cell of any level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LevelCell {
    /// The level, where 0 is the coarsest.
    pub level: usize,
    /// The cell's indices on that level's grid.
    pub cell: [usize; 3],
}

impl Levels {
    /// The most levels of refinement.
    pub const LIMIT: usize = 12;

    /// Levels 0 to `deepest` over `base`.
    pub fn new(base: Grid, deepest: usize) -> Result<Self> {
        ensure!(
            deepest <= Self::LIMIT,
            Unsupported,
            "{deepest} levels of refinement are above the limit of {}",
            Self::LIMIT
        );
        let finest_count_bits = base.cell_count().ilog2() as usize + 3 * deepest;
        ensure!(
            finest_count_bits < CELL_COUNT_BITS,
            Unsupported,
            "{:?} cells refined {deepest} times are above the limit of 2^{CELL_COUNT_BITS}",
            base.shape
        );
        let levels = Self { base, deepest };
        levels.grid(deepest).check_axis_lengths()?;
        Ok(levels)
    }

    /// The grid of `level`.
    #[inline]
    pub fn grid(&self, level: usize) -> Grid {
        Grid {
            shape: self.base.shape.map(|length| length << level),
            ..self.base
        }
    }

    /// The IDs of the cells of `level`.
    #[inline]
    pub fn ids(&self, level: usize) -> Range<u64> {
        let base_count = self.base.cell_count() as u64;
        let count = base_count << (3 * level);
        // The counts of the coarser levels are a geometric series with the ratio 8.
        let coarser_count = (count - base_count) / 7;
        let first = 1 + coarser_count;
        first..first + count
    }

    /// The ID of a cell of `level`.
    #[inline]
    pub fn id(&self, level: usize, [x, y, z]: [usize; 3]) -> u64 {
        let [nx, ny, _] = self.grid(level).shape;
        self.ids(level).start + (x + nx * (y + ny * z)) as u64
    }

    /// The cell that has `id`, which is known to be on `level`.
    #[inline]
    pub(super) fn cell_on(&self, level: usize, id: u64) -> [usize; 3] {
        debug_assert!(self.ids(level).contains(&id));
        let [nx, ny, _] = self.grid(level).shape;
        let index = (id - self.ids(level).start) as usize;
        [index % nx, index / nx % ny, index / nx / ny]
    }

    /// The level of an ID.
    #[inline]
    pub fn level_of(&self, id: u64) -> Result<usize> {
        for level in 0..=self.deepest {
            if self.ids(level).contains(&id) {
                return Ok(level);
            }
        }
        Err(self.no_such_cell(id))
    }

    /// The error for an ID that is on no level.
    pub(super) fn no_such_cell(&self, id: u64) -> Error {
        let last = self.ids(self.deepest).end - 1;
        error!(
            UnknownName,
            "there is no cell {id}: IDs run from 1 to {last}"
        )
    }

    /// The level of an ID, and its cell on that level's grid.
    #[inline]
    pub fn locate(&self, id: u64) -> Result<LevelCell> {
        let level = self.level_of(id)?;
        let cell = self.cell_on(level, id);
        Ok(LevelCell { level, cell })
    }

    /// The centre of the cell that has `id`.
    pub fn centre(&self, id: u64) -> Result<Point> {
        let LevelCell { level, cell } = self.locate(id)?;
        Ok(self.grid(level).centre(cell))
    }

    /// The position in cells of `level` of a point that is known to be in the box.
    ///
    /// It is scaled from level 0, since only there is an unused axis known by its single cell.
    pub(crate) fn position_on(&self, level: usize, point: Point) -> Point {
        let on_level_0 = self.base.to_cells(point).unwrap_or_default();
        on_level_0.map(|coordinate| coordinate * f64::from(1 << level))
    }
}

/// The cell that holds `cell` on the grid that is `generations` levels coarser.
#[inline]
pub(crate) fn ancestor_of(cell: [usize; 3], generations: usize) -> [usize; 3] {
    cell.map(|index| index >> generations)
}

/// The eight cells of the next level that make up `cell`, with x fastest.
pub(crate) fn children_of(cell: [usize; 3]) -> [[usize; 3]; 8] {
    std::array::from_fn(|child| [0, 1, 2].map(|axis| 2 * cell[axis] + ((child >> axis) & 1)))
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Region;

    use super::*;
    use crate::testing::unit_grid;

    #[test]
    fn ids_count_through_the_levels_with_x_fastest() {
        let levels = Levels::new(unit_grid([3, 1, 2]), 2).unwrap();
        let mut id = 0;
        for level in 0..=2 {
            let [nx, ny, nz] = levels.grid(level).shape;
            for zyx in Region::whole(&[nz, ny, nx]).indices() {
                let cell = [zyx[2], zyx[1], zyx[0]];
                id += 1;
                assert_eq!(levels.id(level, cell), id);
                assert_eq!(levels.locate(id), Ok(LevelCell { level, cell }));
            }
        }
        assert!(levels.locate(0).is_err());
        let error = levels.locate(id + 1).unwrap_err().to_string();
        assert_eq!(error, "there is no cell 439: IDs run from 1 to 438");
    }

    #[test]
    fn a_child_is_centred_in_its_eighth_of_the_parent() {
        let levels = Levels::new(unit_grid([2, 2, 2]), 1).unwrap();
        let child = children_of([1, 0, 1])[3];
        assert_eq!(ancestor_of(child, 1), [1, 0, 1]);
        assert_eq!(levels.centre(levels.id(1, child)), Ok([1.75, 0.75, 1.25]));
    }

    #[test]
    fn too_many_levels_or_cells_are_refused() {
        assert!(Levels::new(unit_grid([1, 1, 1]), Levels::LIMIT + 1).is_err());
        assert!(Levels::new(unit_grid([255, 256, 1]), 12).is_ok());
        assert!(Levels::new(unit_grid([256, 256, 1]), 12).is_err());
    }
}
