//! The box and the number of cells of a Cartesian mesh, in space or in velocity.

use fieldpack_dataset::{Attributes, Grid};
use fieldpack_runtime::{Context, Result, ensure, error};

use crate::{footer::Footer, table::Table};

/// How far a stored edge may be from its even position, as a fraction of a cell.
const EDGE_TOLERANCE: f64 = 0.01;

/// What `MESH_BBOX` says. The blocks of a spatial mesh are single cells.
pub(crate) struct BlockLayout {
    /// The number of blocks along each axis.
    pub blocks: [usize; 3],
    /// The number of cells in a block along each axis.
    pub block_shape: [usize; 3],
}

impl BlockLayout {
    /// Reads a mesh's layout, unless it has no `MESH_BBOX`.
    pub(crate) fn read(footer: &Footer, mesh: &str) -> Result<Option<Self>> {
        let Some(table) = footer.of_mesh("MESH_BBOX", mesh) else {
            return Ok(None);
        };
        let [x, y, z, width, height, depth] = table.read_exactly()?;
        Ok(Some(Self {
            blocks: [x, y, z],
            block_shape: [width, height, depth],
        }))
    }

    /// The mesh's cells, whose edges are in `MESH_NODE_CRDS_X` and so on.
    pub(crate) fn read_grid(&self, footer: &Footer, mesh: &str) -> Result<Grid> {
        let shape = [0, 1, 2].map(|axis| self.blocks[axis].saturating_mul(self.block_shape[axis]));
        let mut extent = [0.0; 6];
        for (axis, letter) in ["X", "Y", "Z"].into_iter().enumerate() {
            let table = footer.require_of_mesh(&format!("MESH_NODE_CRDS_{letter}"), mesh)?;
            let edges = read_even_edges(table, shape[axis])?;
            extent[axis] = edges[0];
            extent[axis + 3] = edges[shape[axis]];
        }
        new_grid(footer, mesh, shape, extent)
    }
}

/// A mesh's cells, unless it has no `MESH_BBOX`.
pub(crate) fn stored_grid(footer: &Footer, mesh: &str) -> Result<Option<Grid>> {
    match BlockLayout::read(footer, mesh)? {
        Some(layout) => Ok(Some(layout.read_grid(footer, mesh)?)),
        None => Ok(None),
    }
}

/// A grid that is periodic along the axes where the mesh's cell list says so.
pub(crate) fn new_grid(
    footer: &Footer,
    mesh: &str,
    shape: [usize; 3],
    extent: [f64; 6],
) -> Result<Grid> {
    let mut grid = Grid::new(shape, extent).or_damaged(mesh)?;
    if let Some(list) = footer.cell_list(mesh) {
        let flags = ["xperiodic", "yperiodic", "zperiodic"];
        grid.periodic = flags.map(|flag| list.attribute(flag) == Some("yes"));
    }
    Ok(grid)
}

fn read_even_edges(table: &Table, cells: usize) -> Result<Vec<f64>> {
    ensure!(
        cells > 0 && table.len().checked_sub(1) == Some(cells),
        Damaged,
        "{table} has {} edges for {cells} cells",
        table.len()
    );
    let edges = table.read_all()?.to_f64();
    let spacing = (edges[cells] - edges[0]) / cells as f64;
    for (index, edge) in edges.iter().enumerate() {
        let deviation = edge - edges[0] - index as f64 * spacing;
        ensure!(
            deviation.abs() <= EDGE_TOLERANCE * spacing,
            Damaged,
            "the edges in {table} are not evenly spaced"
        );
    }
    Ok(edges)
}

/// A mesh as files from before mid-2015 give it, in parameters.
pub(crate) struct ParameterBox {
    /// The number of cells or of blocks along each axis.
    pub counts: [usize; 3],
    /// `[xmin, ymin, zmin, xmax, ymax, zmax]`.
    pub extent: [f64; 6],
}

impl ParameterBox {
    /// From `xcells_ini`, `xmin`, `xmax` and so on.
    pub(crate) fn of_space(parameters: &Attributes) -> Result<Self> {
        Self::read(parameters, ["x", "y", "z"], "cells_ini")
    }

    /// From `vxblocks_ini`, `vxmin`, `vxmax` and so on.
    pub(crate) fn of_velocities(parameters: &Attributes) -> Result<Self> {
        Self::read(parameters, ["vx", "vy", "vz"], "blocks_ini")
    }

    fn read(parameters: &Attributes, axis_names: [&str; 3], count_suffix: &str) -> Result<Self> {
        let number = |name: String| {
            let value = parameters.get(&name).and_then(serde_json::Value::as_f64);
            value.ok_or_else(|| {
                error!(
                    Damaged,
                    "a mesh has neither MESH_BBOX nor the parameter {name}"
                )
            })
        };
        let mut counts = [0; 3];
        let mut extent = [0.0; 6];
        for (axis, name) in axis_names.into_iter().enumerate() {
            counts[axis] = number(format!("{name}{count_suffix}"))? as usize;
            extent[axis] = number(format!("{name}min"))?;
            extent[axis + 3] = number(format!("{name}max"))?;
        }
        Ok(Self { counts, extent })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{TestFile, assert_fails};

    /// A mesh of two blocks of two cells along x.
    fn grid_with_x_edges(edges: &[f64]) -> Result<Option<Grid>> {
        let file = TestFile::default()
            .table("MESH", "name=m xperiodic=no zperiodic=yes", 1, &[0u8])
            .table("MESH_BBOX", "mesh=m", 1, &[2u32, 1, 1, 2, 1, 1])
            .table("MESH_NODE_CRDS_X", "mesh=m", 1, edges)
            .table("MESH_NODE_CRDS_Y", "mesh=m", 1, &[5f32, 6.0])
            .table("MESH_NODE_CRDS_Z", "mesh=m", 1, &[7f32, 9.0]);
        stored_grid(&file.footer(), "m")
    }

    #[test]
    fn a_grid_comes_from_its_outermost_edges() {
        let expected = Grid {
            shape: [4, 1, 1],
            low: [-2.0, 5.0, 7.0],
            high: [2.0, 6.0, 9.0],
            periodic: [false, false, true],
        };
        assert_eq!(
            grid_with_x_edges(&[-2.0, -1.005, 0.0, 1.0, 2.0]),
            Ok(Some(expected))
        );
    }

    #[test]
    fn wrong_edges_are_refused() {
        assert_fails(
            grid_with_x_edges(&[0.0, 1.0, 2.0]),
            "has 3 edges for 4 cells",
        );
        assert_fails(
            grid_with_x_edges(&[0.0, 1.02, 2.0, 3.0, 4.0]),
            "not evenly spaced",
        );
        assert_fails(
            grid_with_x_edges(&[0.0, f64::NAN, 2.0, 3.0, 4.0]),
            "not evenly spaced",
        );
        assert_fails(grid_with_x_edges(&[1.0; 5]), "is not a box");
    }
}
