//! Resampling that keeps the integral.
//!
//! Each *source* cell, which is a cell or a leaf of the field, adds its value to the target cells
//! that it overlaps, times the fraction of their volume that it covers. Both are boxes, so that
//! fraction is a product of one for each axis, and those are worked out once for a tile.

use std::ops::Range;

use fieldpack_array::Region;
use fieldpack_runtime::Result;

use super::{Outside, Resampled, TILE, cells_of};
use crate::{
    field::Placement,
    grid::{Grid, snap_to_whole},
    refined::RefinedMesh,
};

/// Edges that are this near to each other, in source cells, coincide.
const SAME_EDGE: f64 = 1e-9;

impl Resampled {
    /// A row of components for each cell of a tile of the target.
    pub(super) fn conservative(&self, tile: &Region) -> Result<Vec<f64>> {
        let mut sums = TileSums::new(tile, self.field.components());
        match &self.field.placement {
            Placement::Refined(variable) => self.add_leaves(&variable.mesh, &mut sums)?,
            _ => self.add_cells(&mut sums)?,
        }
        Ok(match self.outside {
            Outside::Unknown => sums.into_means_of_covered_parts(),
            Outside::Zero => sums.values,
        })
    }

    fn add_cells(&self, sums: &mut TileSums) -> Result<()> {
        let overlaps = self.overlaps(&self.grid, &self.grid, sums.tile);
        let sources: Region = overlaps.iter().map(|axis| axis.sources.clone()).collect();
        for part in sources.tiles(&TILE) {
            let region = self.field.with_all_components(&part);
            let values = self.field.read(&region)?.to_f64();
            for (cell, row) in cells_of(&part).zip(values.chunks(sums.components)) {
                sums.add(&overlaps, cell, row);
            }
        }
        Ok(())
    }

    fn add_leaves(&self, mesh: &RefinedMesh, sums: &mut TileSums) -> Result<()> {
        let levels = &mesh.levels;
        for level in 0..=levels.deepest {
            let overlaps = self.overlaps(&levels.grid(level), &levels.base, sums.tile);
            let sources = overlaps.each_ref().map(|axis| axis.sources.clone());
            if sources.iter().any(Range::is_empty) {
                continue;
            }
            let cells = mesh.leaves_within(level, &sources)?;
            let ids: Vec<u64> = cells.iter().map(|&cell| levels.id(level, cell)).collect();
            let values = self.field.known_cells(&ids)?.to_f64();
            for (cell, row) in cells.into_iter().zip(values.chunks(sums.components)) {
                sums.add(&overlaps, cell, row);
            }
        }
        Ok(())
    }

    /// How the cells of `source` overlap a tile of the target. `coarsest` is the grid of level 0,
    /// or `source` itself. It shows the unused axes, which finer levels split like any other.
    fn overlaps(&self, source: &Grid, coarsest: &Grid, tile: &Region) -> [Overlaps; 3] {
        [0, 1, 2].map(|axis| {
            let is_unused = coarsest.shape[axis] == 1 && self.outside == Outside::Unknown;
            if is_unused {
                Overlaps::everywhere(source.shape[axis], tile.shape[axis])
            } else {
                Overlaps::along(axis, source, &self.target, tile.range(axis))
            }
        })
    }
}

/// How the source cells along one axis overlap the cells of a tile of the target.
struct Overlaps {
    /// The source cells that touch the tile.
    sources: Range<usize>,
    /// For each of those, what it covers of the tile's cells.
    shares: Vec<Vec<Share>>,
}

#[derive(Clone, Copy)]
struct Share {
    /// The target cell, counted from the start of the tile.
    index: usize,
    /// The fraction of its length that is covered.
    fraction: f64,
}

impl Overlaps {
    fn along(axis: usize, source: &Grid, target: &Grid, tile: Range<usize>) -> Self {
        let source_spacing = source.spacing()[axis];
        let target_spacing = target.spacing()[axis];
        // The low edge of a target cell, in source cells.
        let low_edge = |target_cell: usize| {
            let coordinate = target.low[axis] + target_cell as f64 * target_spacing;
            snap_to_whole((coordinate - source.low[axis]) / source_spacing, SAME_EDGE)
        };
        // The casts turn positions below the source's box into 0.
        let length = source.shape[axis];
        let sources_between = |low: f64, high: f64| {
            (low.floor() as usize).min(length)..(high.ceil() as usize).min(length)
        };

        let sources = sources_between(low_edge(tile.start), low_edge(tile.end));
        let mut shares = vec![Vec::new(); sources.len()];
        for (index, target_cell) in tile.enumerate() {
            let low = low_edge(target_cell);
            let high = low_edge(target_cell + 1);
            for cell in sources_between(low, high) {
                let overlap = high.min(cell as f64 + 1.0) - low.max(cell as f64);
                let fraction = overlap / (high - low);
                shares[cell - sources.start].push(Share { index, fraction });
            }
        }
        Self { sources, shares }
    }

    /// Along an unused axis, all source cells have equal shares in every target cell, wherever the
    /// target is.
    fn everywhere(source_length: usize, tile_length: usize) -> Self {
        let fraction = 1.0 / source_length as f64;
        let shares = (0..tile_length).map(|index| Share { index, fraction });
        Self {
            sources: 0..source_length,
            shares: vec![shares.collect(); source_length],
        }
    }

    fn shares_of(&self, source_cell: usize) -> &[Share] {
        &self.shares[source_cell - self.sources.start]
    }
}

/// What the source cells so far have added to a tile of the target.
struct TileSums<'a> {
    tile: &'a Region,
    components: usize,
    /// A row of components for each cell, in C order.
    values: Vec<f64>,
    /// The fraction of each cell's volume that is covered.
    covered: Vec<f64>,
}

impl<'a> TileSums<'a> {
    fn new(tile: &'a Region, components: usize) -> Self {
        Self {
            tile,
            components,
            values: vec![0.0; tile.len() * components],
            covered: vec![0.0; tile.len()],
        }
    }

    /// Adds the `row` of one source cell to all the cells that it overlaps.
    #[inline]
    fn add(&mut self, overlaps: &[Overlaps; 3], source_cell: [usize; 3], row: &[f64]) {
        let [xs, ys, zs] = [0, 1, 2].map(|axis| overlaps[axis].shares_of(source_cell[axis]));
        let shape = &self.tile.shape;
        for x in xs {
            for y in ys {
                for z in zs {
                    let cell = (x.index * shape[1] + y.index) * shape[2] + z.index;
                    let weight = x.fraction * y.fraction * z.fraction;
                    self.covered[cell] += weight;
                    for (sum, value) in self.values[cell * self.components..].iter_mut().zip(row) {
                        *sum += weight * value;
                    }
                }
            }
        }
    }

    /// A cell that nothing covers gets zero over zero, which is NaN.
    fn into_means_of_covered_parts(mut self) -> Vec<f64> {
        for (row, covered) in self.values.chunks_mut(self.components).zip(self.covered) {
            for value in row {
                *value /= covered;
            }
        }
        self.values
    }
}
