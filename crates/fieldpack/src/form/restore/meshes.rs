//! Restores one step's meshes from their groups, and puts variables on them.

use std::sync::Arc;

use fieldpack_dataset::{CellSource, Field, Grid, Levels, Mesh, RefinedMesh, Staggering};
use fieldpack_runtime::{Context, Result, ensure};

use super::arrays::StepArrays;
use crate::form::{
    grid::StoredGrid,
    group::{FormGroup, RefinedGroup},
    leaves::{StoredCells, StoredMesh},
    levels::{CellStates, LevelArrays},
    paths::{BRICKS, CELL_STATE, CORNERS, NODES, cells_group, level_group},
};

/// A mesh of one step, with what is needed to restore its variables.
pub(super) struct RestoredMesh<'a> {
    pub name: &'a str,
    pub mesh: Mesh,
    /// The path of its group.
    path: &'a str,
    /// The table of a refined mesh, unless that is in format 1.
    bricks: Option<StoredMesh>,
}

impl<'a> RestoredMesh<'a> {
    /// The mesh that the group at `path` stands for, if any. Its errors will name `store_name`.
    pub(super) fn of_group(
        path: &'a str,
        group: &'a FormGroup,
        arrays: StepArrays,
        store_name: &str,
    ) -> Result<Option<Self>> {
        let unrefined = |name, mesh| Self {
            name,
            mesh,
            path,
            bricks: None,
        };
        Ok(Some(match group {
            FormGroup::Uniform(group) => {
                unrefined(&group.mesh, Mesh::Uniform(checked_grid(group.grid)?))
            }
            FormGroup::Refined(group) => Self::refined(path, group, arrays, store_name)?,
            FormGroup::Triangles(group) => {
                let nodes = arrays.get(&format!("{path}/{NODES}"))?;
                let corners = arrays.get(&format!("{path}/{CORNERS}"))?;
                unrefined(&group.mesh, checked_triangles(nodes, corners).about(path)?)
            }
            FormGroup::Steps(_) | FormGroup::Distributions(_) => return Ok(None),
        }))
    }

    fn refined(
        path: &'a str,
        group: &'a RefinedGroup,
        arrays: StepArrays,
        store_name: &str,
    ) -> Result<Self> {
        let levels = Levels::new(checked_grid(group.grid)?, group.deepest_level)?;
        let leaf_count = arrays.count_among(&group.leaf_counts)?;
        check_leaf_count(&levels, leaf_count)?;

        let mut bricks = None;
        let mesh = if let Some(brick_counts) = &group.brick_counts {
            let table = arrays.get(&format!("{path}/{BRICKS}"))?;
            let stored = StoredMesh::new(levels, table, arrays.count_among(brick_counts)?)?;
            bricks = Some(stored.clone());
            RefinedMesh::new(store_name.into(), levels, leaf_count, stored)
        } else {
            let states = CellStates::new(level_arrays(levels, path, CELL_STATE, arrays)?)?;
            RefinedMesh::new(store_name.into(), levels, leaf_count, states)
        };
        Ok(Self {
            name: &group.mesh,
            mesh: Mesh::Refined(mesh),
            path,
            bricks,
        })
    }

    /// The path of the group that has an array for each of its variables.
    pub(super) fn variables_group(&self) -> String {
        match self.mesh {
            Mesh::Refined(_) => level_group(self.path, 0),
            _ => self.path.into(),
        }
    }

    /// The variable of which `array` is all or, on a refined mesh, level 0. The array has the
    /// variable's name already, and is called `array_name` in its group.
    pub(super) fn variable(
        &self,
        array: Field,
        array_name: &str,
        arrays: StepArrays,
    ) -> Result<Field> {
        let mut variable = match &self.mesh {
            Mesh::Uniform(grid) => {
                let staggering = Staggering::declared_in(array.attrs());
                array.on_grid(*grid, staggering)?
            }
            Mesh::Refined(mesh) => self.refined_variable(mesh, array, array_name, arrays)?,
            Mesh::Triangles { .. } => array,
        };
        variable.mesh = Some(self.name.into());
        Ok(variable)
    }

    fn refined_variable(
        &self,
        mesh: &Arc<RefinedMesh>,
        level_0: Field,
        array_name: &str,
        arrays: StepArrays,
    ) -> Result<Field> {
        let Some(bricks) = &self.bricks else {
            let cells = level_arrays(mesh.levels, self.path, array_name, arrays)?;
            let finer = cells.finer().to_vec();
            return join_levels(mesh, &level_0, &finer, cells);
        };
        let overview = level_0.on_grid(mesh.levels.base, Staggering::Cell)?;
        let finer = if mesh.levels.deepest > 0 {
            Some(arrays.get(&format!("{}/{array_name}", cells_group(self.path)))?)
        } else {
            None
        };
        let cells = StoredCells::new(bricks, overview.clone(), finer.clone())?;
        join_levels(mesh, &overview, finer.as_slice(), cells)
    }
}

/// All that uses a mesh of triangles relies on these shapes and types.
fn checked_triangles(nodes: Field, corners: Field) -> Result<Mesh> {
    let is_real = |array: &Field| !array.data_type().is_complex() && array.text().is_none();
    let has_triples = |array: &Field| matches!(array.shape(), [_, 3]) && is_real(array);
    ensure!(
        has_triples(&nodes) && has_triples(&corners),
        Damaged,
        "it is not a mesh of triangles in space"
    );
    Ok(Mesh::Triangles {
        nodes: nodes.into(),
        corners: corners.into(),
    })
}

fn checked_grid(stored: StoredGrid) -> Result<Grid> {
    stored.to_grid().or_damaged("a mesh is wrong")
}

/// The leaves are at least the cells of level 0, and at most those of the deepest. Their places
/// must also fit in 32 bits.
fn check_leaf_count(levels: &Levels, leaf_count: usize) -> Result<()> {
    let min = levels.base.cell_count();
    let max = levels
        .grid(levels.deepest)
        .cell_count()
        .min(u32::MAX as usize);
    ensure!(
        (min..=max).contains(&leaf_count),
        Damaged,
        "its mesh cannot have {leaf_count} cells"
    );
    Ok(())
}

/// In format 1, the array called `array_name` on each level of the mesh at `mesh_path`.
fn level_arrays(
    levels: Levels,
    mesh_path: &str,
    array_name: &str,
    arrays: StepArrays,
) -> Result<LevelArrays> {
    let mut on_levels = Vec::new();
    for level in 0..=levels.deepest {
        let array = arrays.get(&format!("{}/{array_name}", level_group(mesh_path, level)))?;
        on_levels.push(array.on_grid(levels.grid(level), Staggering::Cell)?);
    }
    LevelArrays::new(levels, on_levels)
}

/// A refined variable that reads from `cells`, and is described as its array of `level_0` is. Its
/// record of errors and sizes is that of all its arrays together.
fn join_levels(
    mesh: &Arc<RefinedMesh>,
    level_0: &Field,
    finer: &[Field],
    cells: impl CellSource + 'static,
) -> Result<Field> {
    let components = level_0.shape().get(3).copied();
    let variable = mesh.variable("", level_0.data_type(), components, cells)?;
    let mut variable = variable.described_as(level_0);
    variable.meaning.record = finer
        .iter()
        .chain([level_0])
        .filter_map(|array| array.meaning.record.clone())
        .reduce(|joined, record| record.with(&joined));
    Ok(variable)
}

#[cfg(test)]
mod tests {
    use fieldpack_array::{Array, DataType};

    use super::*;

    fn zeros(data_type: DataType, shape: &[usize]) -> Field {
        Field::from_array("", Array::zeros(data_type, shape).unwrap())
    }

    #[test]
    fn nodes_and_corners_must_be_rows_of_three_real_numbers() {
        let nodes = zeros(DataType::F64, &[4, 3]);
        let corners = zeros(DataType::U32, &[2, 3]);
        assert!(checked_triangles(nodes.clone(), corners.clone()).is_ok());
        for wrong in [
            zeros(DataType::U32, &[]),
            zeros(DataType::U32, &[4, 2]),
            zeros(DataType::Complex64, &[4, 3]),
        ] {
            assert!(checked_triangles(nodes.clone(), wrong.clone()).is_err());
            assert!(checked_triangles(wrong, corners.clone()).is_err());
        }
    }
}
