//! Grids to and from Python's `fieldpack.Grid`.

use fieldpack::Result;
use pyo3::prelude::*;

/// It is read from the attributes of a `fieldpack.Grid`, and becomes the keywords that make one.
#[derive(FromPyObject, IntoPyObject)]
pub(crate) struct Grid {
    shape: [usize; 3],
    extent: [f64; 6],
    periodic: [bool; 3],
}

impl Grid {
    pub(crate) fn checked(&self) -> Result<fieldpack::Grid> {
        let mut grid = fieldpack::Grid::new(self.shape, self.extent)?;
        grid.periodic = self.periodic;
        Ok(grid)
    }
}

impl From<fieldpack::Grid> for Grid {
    fn from(grid: fieldpack::Grid) -> Self {
        Self {
            shape: grid.shape,
            extent: grid.extent(),
            periodic: grid.periodic,
        }
    }
}
