//! Builds a dataset from a file's footer.
//!
//! Damage to the footer or to a mesh's geometry fails the whole file. Damage to one variable or
//! population only makes that one unreadable, so that the rest can still be used. Two variables of
//! one name also fail the file, since `--skip` could not tell them apart.

#[cfg(test)]
mod tests;

use std::{path::Path, sync::Arc};

use fieldpack_dataset::{Dataset, Field, Mesh};
use fieldpack_runtime::{Context, InputFile, Result, ensure, error};

use crate::{
    cells::{SPATIAL_GRID, SpatialGrid},
    config::Config,
    details::Details,
    footer::Footer,
    fsgrid::{FSGRID, FsGrid},
    geometry,
    ionosphere::{IONOSPHERE, Ionosphere},
    meaning,
    notes::{self, Notes},
    omissions,
    options::Options,
    parameters,
    table::Table,
    vdf::PopulationReader,
};

/// The root attribute with the order of the pressure tensor, if the footer dates the release.
pub const TENSOR_ORDER_BY_RELEASE: &str = "ptensor_order_by_release";
/// Its value up to release 5.3.1.
pub(crate) const OLD_TENSOR_ORDER: &str = "yz,xz,xy";
/// Its value from release 5.4.0 on.
pub(crate) const NEW_TENSOR_ORDER: &str = "xy,xz,yz";

/// On a mesh that is not known, the dimension of the rows is the mesh's name and this.
pub(crate) const ROW_SUFFIX: &str = "_row";

/// Opens a file. Its values are read when they are asked for.
pub fn open(path: &Path, options: &Options) -> Result<Dataset> {
    let file = Arc::new(InputFile::open(path)?);
    read_dataset(&file, options).about(path.display())
}

fn read_dataset(file: &Arc<InputFile>, options: &Options) -> Result<Dataset> {
    let footer = Footer::read(file)?;
    let mut dataset = Dataset {
        name: file.to_string(),
        format: "VLSV",
        attrs: parameters::read(&footer)?,
        ..Dataset::default()
    };
    let meshes = add_meshes(&mut dataset, &footer)?;
    let notes = Notes::read(&footer)?;
    add_variables(&mut dataset, &footer, &meshes, &notes)?;
    add_populations(&mut dataset, &footer, &meshes.spatial, &notes, options);
    if let Some(order) = tensor_order_by_release(&footer, &dataset) {
        dataset
            .attrs
            .insert(TENSOR_ORDER_BY_RELEASE.into(), order.into());
    }
    dataset.omissions = omissions::find(&footer, &dataset)?;
    Details::note(&footer, &mut dataset.attrs)?;
    dataset.attrs.extend(notes.attributes);
    Ok(dataset)
}

/// The meshes that variables can be on.
struct Meshes {
    spatial: SpatialGrid,
    /// If it is missing or its decomposition is unknown, each of its variables gets this error.
    fsgrid: Result<FsGrid>,
    ionosphere: Option<Ionosphere>,
}

impl Meshes {
    /// The values of a `VARIABLE` table, arranged as its mesh has them.
    fn variable(&self, table: &Table) -> Result<Field> {
        let mesh = table.mesh();
        match (mesh, &self.ionosphere) {
            (Some(SPATIAL_GRID), _) => self.spatial.variable(table),
            (Some(FSGRID), _) => self.fsgrid.clone()?.variable(table),
            (Some(IONOSPHERE), Some(ionosphere)) => ionosphere.variable(table),
            _ => {
                let owner = mesh.or(table.name()).unwrap_or_default();
                table.to_field(&format!("{owner}{ROW_SUFFIX}"))
            }
        }
    }
}

fn add_meshes(dataset: &mut Dataset, footer: &Footer) -> Result<Meshes> {
    let spatial = SpatialGrid::open(footer, &dataset.attrs)?;
    dataset
        .meshes
        .insert(SPATIAL_GRID.into(), Mesh::Refined(spatial.mesh.clone()));
    if let Some(ranks) = spatial.rank_count {
        dataset.attrs.insert("ranks".into(), ranks.into());
    }

    let mut fsgrid = Err(error!(Damaged, "the file has no fsgrid mesh"));
    if let Some(grid) = geometry::stored_grid(footer, FSGRID)? {
        dataset.meshes.insert(FSGRID.into(), Mesh::Uniform(grid));
        fsgrid = FsGrid::open(footer, grid);
    }
    if let Ok(fsgrid) = &fsgrid {
        let parts = fsgrid.decomposition.parts.to_vec();
        dataset
            .attrs
            .insert("fsgrid_decomposition".into(), parts.into());
    }

    let ionosphere = Ionosphere::open(footer)?;
    if let Some(ionosphere) = &ionosphere {
        dataset.meshes.insert(IONOSPHERE.into(), ionosphere.mesh());
    }
    Ok(Meshes {
        spatial,
        fsgrid,
        ionosphere,
    })
}

fn add_variables(
    dataset: &mut Dataset,
    footer: &Footer,
    meshes: &Meshes,
    notes: &Notes,
) -> Result<()> {
    for table in footer.distinct("VARIABLE") {
        let name = table.name().unwrap_or_default();
        ensure!(
            dataset.variables().all(|other| other != name),
            Unsupported,
            "two meshes have a variable called {name:?}"
        );
        match read_variable(table, meshes, notes) {
            Ok(mut field) => {
                let known_mesh = table
                    .mesh()
                    .filter(|&mesh| dataset.meshes.contains_key(mesh));
                field.mesh = known_mesh.map(String::from);
                dataset.fields.push(field);
            }
            Err(cause) => {
                let cause = cause
                    .about(format_args!("variable {name}"))
                    .about(&footer.file);
                dataset.unreadable.insert(name.into(), cause);
            }
        }
    }
    Ok(())
}

fn read_variable(table: &Table, meshes: &Meshes, notes: &Notes) -> Result<Field> {
    let mut field = meaning::describe(meshes.variable(table)?, table);
    field.meaning.record = notes::record_of(table)?;
    if let Some(noted) = notes.variables.get(&field.name) {
        let mut attrs = field.attrs().clone();
        attrs.extend(noted.clone());
        field = field.with_attrs(attrs);
    }
    Ok(field)
}

fn add_populations(
    dataset: &mut Dataset,
    footer: &Footer,
    space: &SpatialGrid,
    notes: &Notes,
    options: &Options,
) {
    let reader = PopulationReader {
        footer,
        parameters: &dataset.attrs,
        config: &Config::of(&dataset.attrs),
        notes,
        options,
        space: &space.mesh,
    };
    for table in footer.distinct("BLOCKVARIABLE") {
        match reader.open(table).about(&footer.file) {
            Ok(population) => dataset.populations.push(population),
            Err(cause) => {
                let name = format!("vdf/{}", table.name().unwrap_or_default());
                dataset.unreadable.insert(name, cause);
            }
        }
    }
}

/// The order of the pressure tensor's off-diagonal components, if the footer shows the file's age.
///
/// The order changed in mid-2024. Files have had `MESH_DECOMPOSITION` since January of that year,
/// and `MESH_DOMAIN_EXTENTS` since 2026.
fn tensor_order_by_release(footer: &Footer, dataset: &Dataset) -> Option<&'static str> {
    let has_old_names = dataset
        .variables()
        .any(|name| name.ends_with("OffDiagonal"));
    let lacks_decomposition =
        dataset.meshes.contains_key(FSGRID) && footer.first("MESH_DECOMPOSITION").is_none();
    let looks_old = has_old_names || lacks_decomposition;
    let looks_new = footer.first("MESH_DOMAIN_EXTENTS").is_some();
    match (looks_old, looks_new) {
        (true, false) => Some(OLD_TENSOR_ORDER),
        (false, true) => Some(NEW_TENSOR_ORDER),
        _ => None,
    }
}
