//! Finds the mesh of a dataset that a new variable is on, or gives the dataset that mesh.

use std::sync::Arc;

use fieldpack_array::Selection;
use fieldpack_dataset::{
    Dataset, Field, Grid, Mesh, Placement, RefinedMesh, Staggering, component_dim,
};
use fieldpack_runtime::{Result, bail, ensure};
use fieldpack_vlsv::SPATIAL_GRID;

use crate::form::is_made_up_dim;

/// The name of a grid that is none of the source's meshes.
const NEW_GRID: &str = "grid";

/// `values` as a variable of `step`, which gets its mesh if it lacks that.
pub(super) fn place(step: &mut Dataset, values: &Field) -> Result<Field> {
    match values.placement() {
        Placement::Refined(variable) if variable.level == variable.mesh.levels.deepest => {
            on_refined_mesh(step, values, &variable.mesh)
        }
        // It has means, and no longer the values of the leaves.
        Placement::Refined(_) => {
            let on_level = values.select(&Selection::default())?;
            on_grid(step, on_level, values.grid()?, Staggering::Cell)
        }
        &Placement::Uniform(grid, staggering) => on_grid(step, values.clone(), grid, staggering),
        Placement::Series(_) => bail!(Usage, "it is a series: choose a step first"),
        _ => by_shape(step, values),
    }
}

/// Adds a field to a dataset of loose arrays. It brings its mesh along, if a store can hold that
/// beside the others. If not, or if it is a series, it becomes a plain array.
pub fn add_keeping_mesh(dataset: &mut Dataset, field: &Field) -> Result<()> {
    let is_on_grid = matches!(
        field.placement(),
        Placement::Uniform(..) | Placement::Refined(_)
    );
    if field.mesh.is_some()
        && is_on_grid
        && let Ok(placed) = place(dataset, field)
    {
        dataset.fields.push(placed);
        return Ok(());
    }
    let mut array = field.select(&Selection::default())?;
    array.mesh = None;
    dataset.fields.push(array);
    Ok(())
}

fn on_refined_mesh(step: &mut Dataset, values: &Field, mesh: &Arc<RefinedMesh>) -> Result<Field> {
    let mut meshes = step.meshes.iter();
    let existing = meshes.find_map(|(name, mesh)| match mesh {
        Mesh::Refined(existing) => Some((name, existing)),
        _ => None,
    });
    let mut field = values.clone();
    if let Some((name, existing)) = existing {
        let is_same = Arc::ptr_eq(existing, mesh)
            || (existing.levels == mesh.levels && existing.index()? == mesh.index()?);
        ensure!(
            is_same,
            Usage,
            "its mesh has other cells than that of {}",
            step.name
        );
        field.mesh = Some(name.clone());
    } else {
        step.meshes
            .insert(SPATIAL_GRID.into(), Mesh::Refined(mesh.clone()));
        field.mesh = Some(SPATIAL_GRID.into());
    }
    Ok(field)
}

fn on_grid(step: &mut Dataset, values: Field, grid: Grid, staggering: Staggering) -> Result<Field> {
    ensure!(
        !matches!(staggering, Staggering::At(_)),
        Usage,
        "it is one component of a staggered vector, whose place no store records: take \
         cell_centred() first"
    );
    let is_that_grid = |mesh: &Mesh| matches!(mesh, Mesh::Uniform(other) if *other == grid);
    let name = match step.meshes.iter().find(|(_, mesh)| is_that_grid(mesh)) {
        Some((name, _)) => name.clone(),
        None => unused_mesh_name(step, values.mesh.as_deref()),
    };
    let mut field = values.staggered_on(grid, staggering)?;
    field.mesh = Some(name.clone());
    step.meshes.insert(name, Mesh::Uniform(grid));
    Ok(field)
}

fn unused_mesh_name(step: &Dataset, wanted: Option<&str>) -> String {
    let is_free = |name: &str| name != SPATIAL_GRID && !step.meshes.contains_key(name);
    let mut name = wanted.unwrap_or(NEW_GRID).to_owned();
    let mut number = 0;
    while !is_free(&name) {
        number += 1;
        name = format!("{NEW_GRID}_{number}");
    }
    name
}

/// Places an array. One whose dimensions have names goes on a mesh only if those are the mesh's.
fn by_shape(step: &Dataset, values: &Field) -> Result<Field> {
    let mut candidates = Vec::new();
    for (name, mesh) in &step.meshes {
        for mut field in as_variables_of(mesh, values)? {
            field.mesh = Some(name.clone());
            candidates.push(field);
        }
    }
    // Where no cell is refined, fsgrid has the very cells of the refined mesh.
    let is_refined = |field: &Field| matches!(field.placement(), Placement::Refined(_));
    if values.shape().len() >= 3 && !candidates.iter().all(is_refined) {
        candidates.retain(|field| !is_refined(field));
    }
    match &candidates[..] {
        [only] => Ok(only.clone()),
        [] if has_names(values) || step.meshes.is_empty() || values.shape().is_empty() => {
            as_array(step, values)
        }
        [] => bail!(
            Usage,
            "no mesh has the shape {:?} ({}): for an array on no mesh, name its dimensions",
            values.shape(),
            shapes_of_meshes(step)
        ),
        _ => bail!(
            Usage,
            "several meshes have the shape {:?}: choose with a variable's with_values",
            values.shape()
        ),
    }
}

fn has_names(values: &Field) -> bool {
    !values.dims().iter().all(|dim| is_made_up_dim(dim))
}

/// Each way in which `values` can be a variable of `mesh`.
fn as_variables_of(mesh: &Mesh, values: &Field) -> Result<Vec<Field>> {
    let shape = values.shape();
    let can_be_along =
        |dims: &[&str]| !has_names(values) || values.dims().iter().take(dims.len()).eq(dims.iter());
    let can_be_in_space = can_be_along(&["x", "y", "z"]);
    let mut variables = Vec::new();
    match mesh {
        Mesh::Uniform(grid) => {
            if can_be_in_space && shape.starts_with(&grid.shape) && shape.len() <= 4 {
                let is_vector = shape.get(3) == Some(&3);
                let staggering = if is_vector {
                    Staggering::declared_in(values.attrs())
                } else {
                    Staggering::Cell
                };
                variables.push(values.clone().staggered_on(*grid, staggering)?);
            }
        }
        Mesh::Refined(mesh) => {
            if (can_be_in_space || can_be_along(&["cell"])) && mesh.suits(shape) {
                variables.push(mesh.variable_of(values)?);
            }
        }
        Mesh::Triangles { nodes, corners } => {
            for items in [nodes, corners] {
                let dim = items.dims()[0].as_str();
                let has_rows = shape.first() == items.shape().first() && shape.len() <= 2;
                if can_be_along(&[dim]) && has_rows {
                    let components = shape.get(1).copied().map(component_dim);
                    let dims = [dim.to_owned()].into_iter().chain(components);
                    variables.push(values.clone().with_dims(dims));
                }
            }
        }
    }
    Ok(variables)
}

fn shapes_of_meshes(step: &Dataset) -> String {
    let shapes = step.meshes.iter().map(|(name, mesh)| match mesh {
        Mesh::Uniform(grid) => format!("{name} has {:?} cells", grid.shape),
        Mesh::Refined(mesh) => format!("{name} has {} leaves", mesh.leaf_count),
        Mesh::Triangles { nodes, .. } => format!("{name} has {} nodes", nodes.shape()[0]),
    });
    shapes.collect::<Vec<_>>().join(", ")
}

/// A variable on no mesh. Without names of its own, it takes those of the arrays of its shape, if
/// they agree.
fn as_array(step: &Dataset, values: &Field) -> Result<Field> {
    let arrays = || step.fields.iter().filter(|field| field.mesh.is_none());
    let mut field = values.clone();
    field.mesh = None;
    if !has_names(values) {
        let mut alike = arrays().filter(|other| other.shape() == values.shape());
        if let Some(model) = alike.next()
            && alike.all(|other| other.dims() == model.dims())
        {
            field = field.with_dims(model.dims());
        }
        return Ok(field);
    }
    for other in arrays() {
        for (dim, length) in other.dims().iter().zip(other.shape()) {
            let Some(axis) = field.dims().iter().position(|name| name == dim) else {
                continue;
            };
            ensure!(
                field.shape()[axis] == *length || is_made_up_dim(dim),
                Usage,
                "its {dim} has length {}, but that of {} has {length}",
                field.shape()[axis],
                other.name
            );
        }
    }
    Ok(field)
}
