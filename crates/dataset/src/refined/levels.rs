//! Cell IDs: they start at 1, and run through each level in turn with x fastest.

use std::ops::Range;

use fieldpack_runtime::{Result, ensure};

use crate::{Grid, Point};

/// The grids of a refined mesh. Each has twice the cells of the one before along every axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Levels {
    /// The grid of level 0.
    pub base: Grid,
    /// The deepest level that is permitted. It may have no cells.
    pub deepest: usize,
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
        let fits = base.cell_count().ilog2() as usize + 3 * deepest < 52;
        ensure!(
            fits,
            Unsupported,
            "{:?} cells refined {deepest} times are above the limit of 2^52",
            base.shape
        );
        Ok(Self { base, deepest })
    }

    /// The grid of `level`.
    #[inline]
    pub fn grid(&self, level: usize) -> Grid {
        Grid {
            shape: self.base.shape.map(|length| length << level),
            ..self.base
        }
    }

    /// The IDs of `level`.
    #[inline]
    pub fn ids(&self, level: usize) -> Range<u64> {
        let count = (self.base.cell_count() as u64) << (3 * level);
        let first = 1 + (count - self.base.cell_count() as u64) / 7;
        first..first + count
    }

    /// The ID of a cell of `level`.
    #[inline]
    pub fn id(&self, level: usize, [x, y, z]: [usize; 3]) -> u64 {
        let [nx, ny, _] = self.grid(level).shape;
        self.ids(level).start + (x + nx * (y + ny * z)) as u64
    }

    /// The cell of `level` that has `id`.
    #[inline]
    pub(crate) fn cell_on(&self, level: usize, id: u64) -> [usize; 3] {
        let ([nx, ny, _], index) = (
            self.grid(level).shape,
            (id - self.ids(level).start) as usize,
        );
        [index % nx, index / nx % ny, index / nx / ny]
    }

    /// The level of an ID.
    #[inline]
    pub fn level_of(&self, id: u64) -> Result<usize> {
        (0..=self.deepest)
            .find(|&level| self.ids(level).contains(&id))
            .ok_or_else(|| {
                let last = self.ids(self.deepest).end - 1;
                fieldpack_runtime::error!(
                    UnknownName,
                    "there is no cell {id}: IDs run from 1 to {last}"
                )
            })
    }

    /// The level and the cell of an ID.
    #[inline]
    pub fn locate(&self, id: u64) -> Result<(usize, [usize; 3])> {
        let level = self.level_of(id)?;
        Ok((level, self.cell_on(level, id)))
    }

    /// The centre of a cell.
    pub fn centre(&self, id: u64) -> Result<Point> {
        self.locate(id)
            .map(|(level, cell)| self.grid(level).centre(cell))
    }
}
