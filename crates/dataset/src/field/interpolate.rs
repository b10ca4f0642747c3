//! Values at points.
//!
//! A linear value is a weighted sum of cells, called its [*stencil*](stencil). All points are taken
//! together, so that each cell is read once: [`uniform`] does that on a grid, and [`refined`] on a
//! refined mesh. [`lattice`] has a quicker way for points that are themselves on a grid.

mod lattice;
mod loaded;
mod refined;
mod stencil;
#[cfg(test)]
mod tests;
mod uniform;

use std::str::FromStr;

use fieldpack_array::{Array, DataType};
use fieldpack_runtime::{Error, Result, bail, ensure};
pub use lattice::lattice_points;
pub(crate) use loaded::{KnownCells, LoadedLeaves};
use refined::Sums;

use super::{Field, Placement};
use crate::{
    grid::{Grid, Point},
    refined::{LevelCell, RefinedMesh},
};

/// How a value between samples is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Interpolation {
    /// The stored value of the cell that holds the point.
    #[default]
    Nearest,
    /// Trilinear between samples, each at its true place in its cell.
    Linear,
}

impl FromStr for Interpolation {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "nearest" => Ok(Self::Nearest),
            "linear" => Ok(Self::Linear),
            _ => bail!(Usage, "unknown method {name:?}: use nearest or linear"),
        }
    }
}

/// Values at points.
impl Field {
    /// One row of values for each point, after the time axis of a series. `Nearest` keeps the
    /// field's type, and `Linear` gives `f64`. A point outside the box is an error.
    ///
    /// On a refined mesh, `Linear` works on the level of the leaf that holds the point. A
    /// neighbour that is refined gives its mean, and one that is coarser is interpolated in turn,
    /// so that linear functions are exact across the levels.
    pub fn at(&self, points: &[Point], method: Interpolation) -> Result<Array> {
        if let Placement::Series(steps) = &self.placement {
            return steps.read_each(|step| step.at(points, method));
        }
        let grid = self.grid()?;
        grid.check_inside(points)?;
        match method {
            Interpolation::Nearest => self.nearest(&grid, points),
            Interpolation::Linear => self.linear(&grid, points),
        }
    }

    fn nearest(&self, grid: &Grid, points: &[Point]) -> Result<Array> {
        if let Placement::Refined(variable) = &self.placement {
            return self.known_cells(&variable.mesh.cells_at(points)?);
        }
        let cells = points.iter().filter_map(|&point| grid.cell_at(point));
        self.rows_of_cells(&cells.collect::<Vec<_>>())
    }

    fn linear(&self, grid: &Grid, points: &[Point]) -> Result<Array> {
        ensure!(
            !self.is_categorical(),
            Usage,
            "{} holds categories, which cannot be interpolated",
            self.name
        );
        ensure!(
            !self.data_type.is_complex(),
            Unsupported,
            "{} holds complex numbers, which are not interpolated",
            self.name
        );
        let mut rows = self.zero_rows(DataType::F64, points.len())?;
        if let Placement::Refined(variable) = &self.placement {
            sums_at_points(&variable.mesh, points)?.evaluate(self, rows.values_mut())?;
        } else {
            uniform::interpolate(self, grid, points, rows.values_mut())?;
        }
        Ok(rows)
    }

    /// The linear values of a refined variable at the centres of any cells, on those cells' levels.
    pub(crate) fn at_centres(&self, cells: &[LevelCell]) -> Result<Vec<f64>> {
        let mut sums = Sums::new(self.refined_mesh()?.finder()?);
        for &LevelCell { level, cell } in cells {
            sums.want_position(level, cell.map(|index| index as f64 + 0.5));
        }
        let mut rows = vec![0.0; cells.len() * self.components()];
        sums.evaluate(self, &mut rows)?;
        Ok(rows)
    }

    fn rows_of_cells(&self, cells: &[[usize; 3]]) -> Result<Array> {
        let mut rows = self.zero_rows(self.data_type, cells.len())?;
        self.gather(cells, rows.bytes_mut())?;
        Ok(rows)
    }

    fn zero_rows(&self, data_type: DataType, count: usize) -> Result<Array> {
        match self.components_on_grid() {
            Some(components) => Array::zeros(data_type, &[count, components]),
            None => Array::zeros(data_type, &[count]),
        }
    }
}

/// Plans each point's value on the level of the leaf that holds it.
fn sums_at_points<'a>(mesh: &'a RefinedMesh, points: &[Point]) -> Result<Sums<'a>> {
    let leaves = mesh.finder()?;
    let deepest = mesh.levels.deepest;
    let finest_grid = mesh.levels.grid(deepest);
    let mut sums = Sums::new(leaves);
    for &point in points {
        let on_finest = mesh.levels.position_on(deepest, point);
        let level = leaves.level_of_leaf_at(finest_grid.cell_holding(on_finest));
        let scale = f64::from(1 << (deepest - level)).recip();
        sums.want_position(level, on_finest.map(|coordinate| coordinate * scale));
    }
    Ok(sums)
}
