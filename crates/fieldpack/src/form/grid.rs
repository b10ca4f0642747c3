//! Grids as the attributes of a group spell them.
//!
//! These structs exist only to be written and read as JSON. All other code uses [`Grid`] and
//! [`VelocityMesh`], which have been checked.

use fieldpack_dataset::{Grid, VelocityMesh};
use fieldpack_runtime::Result;
use serde::{Deserialize, Serialize};

/// xmin, ymin, zmin, xmax, ymax, zmax.
type Extent = [f64; 6];

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct StoredGrid {
    shape: [usize; 3],
    extent: Extent,
    /// 0 or 1, since NetCDF has no booleans.
    periodic: [u8; 3],
}

impl From<Grid> for StoredGrid {
    fn from(grid: Grid) -> Self {
        Self {
            shape: grid.shape,
            extent: grid.extent(),
            periodic: grid.periodic.map(u8::from),
        }
    }
}

impl StoredGrid {
    /// Fails if no grid has these numbers.
    pub(super) fn to_grid(self) -> Result<Grid> {
        let mut grid = Grid::new(self.shape, self.extent)?;
        grid.periodic = self.periodic.map(|flag| flag != 0);
        Ok(grid)
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct StoredVelocityMesh {
    /// The number of blocks along each axis.
    blocks: [usize; 3],
    block_width: usize,
    extent: Extent,
}

impl From<VelocityMesh> for StoredVelocityMesh {
    fn from(mesh: VelocityMesh) -> Self {
        Self {
            blocks: mesh.blocks(),
            block_width: mesh.block_width,
            extent: mesh.grid.extent(),
        }
    }
}

impl StoredVelocityMesh {
    /// Fails if no mesh has these numbers.
    pub(super) fn to_mesh(self) -> Result<VelocityMesh> {
        VelocityMesh::new(self.blocks, self.block_width, self.extent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EXTENT: Extent = [-1.0, 0.0, 0.5, 1.0, 3.0, 2.5];

    #[test]
    fn grids_come_back_as_they_were() {
        let mut grid = Grid::new([2, 3, 4], EXTENT).unwrap();
        grid.periodic = [false, true, false];
        assert_eq!(StoredGrid::from(grid).to_grid().unwrap(), grid);

        let mesh = VelocityMesh::new([5, 6, 7], 4, EXTENT).unwrap();
        assert_eq!(StoredVelocityMesh::from(mesh).to_mesh().unwrap(), mesh);
    }

    #[test]
    fn a_grid_without_cells_is_refused() {
        let stored = StoredGrid {
            shape: [2, 0, 4],
            extent: EXTENT,
            periodic: [0; 3],
        };
        assert!(stored.to_grid().is_err());
    }
}
