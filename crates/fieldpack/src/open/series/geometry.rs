//! Checks that the steps of a series are on the same meshes.

use fieldpack_dataset::{Dataset, Mesh, Population};
use fieldpack_runtime::{Result, ensure};

/// Refuses a `step` unless it has the meshes and populations of `first`, and no others.
pub(super) fn expect_same(first: &Dataset, step: &Dataset) -> Result<()> {
    expect_all_of(first, step)?;
    expect_all_of(step, first)
}

/// Refuses a `step` that lacks a mesh or a population of `first`, or has it in another form.
pub(in crate::open) fn expect_all_of(first: &Dataset, step: &Dataset) -> Result<()> {
    let has_mesh = |(name, mesh): (&String, &Mesh)| {
        let other = step.meshes.get(name);
        other.is_some_and(|other| is_same_mesh(mesh, other))
    };
    let has_population = |population: &Population| {
        let mut others = step.populations.iter();
        others.any(|other| is_same_population(population, other))
    };
    let expect = |agree: bool, what: &str| {
        ensure!(
            agree,
            Damaged,
            "{}: its {what} differ from those of {}, so the two are not one series",
            step.name,
            first.name
        );
        Ok(())
    };
    expect(first.meshes.iter().all(has_mesh), "meshes")?;
    expect(first.populations.iter().all(has_population), "populations")
}

/// Which cells are refined may change from step to step, but the levels may not.
fn is_same_mesh(mesh: &Mesh, other: &Mesh) -> bool {
    match (mesh, other) {
        (Mesh::Uniform(grid), Mesh::Uniform(other)) => grid == other,
        (Mesh::Refined(mesh), Mesh::Refined(other)) => {
            mesh.levels.base == other.levels.base && mesh.levels.deepest == other.levels.deepest
        }
        (Mesh::Uniform(grid), Mesh::Refined(mesh)) | (Mesh::Refined(mesh), Mesh::Uniform(grid)) => {
            mesh.levels.base == *grid && mesh.levels.deepest == 0
        }
        (Mesh::Triangles { nodes, .. }, Mesh::Triangles { nodes: other, .. }) => {
            nodes.shape()[0] == other.shape()[0]
        }
        _ => false,
    }
}

fn is_same_population(population: &Population, other: &Population) -> bool {
    population.name == other.name
        && population.mesh == other.mesh
        && population.data_type == other.data_type
}
