//! Reads the VLSV files that Vlasiator writes. docs/vlsv-format.md describes the format.
//!
//! Opening reads the footer and the few numbers that describe the meshes. Nothing is guessed: what
//! a file does not settle is an error.

mod cells;
mod config;
mod footer;
mod fsgrid;
mod ionosphere;
mod names;
mod species;
mod vdf;

use std::{path::Path, sync::Arc};

use fieldpack_dataset::{Attributes, Dataset, Field, Grid, Mesh, component_dim};
use fieldpack_runtime::{Context, InputFile, Result, bail, ensure};
pub use names::under_current_names;
pub use species::{Species, species};

use crate::{
    cells::SpatialGrid,
    config::Config,
    footer::{Footer, Table},
    fsgrid::FieldGrid,
};

/// The name of the refined mesh.
pub const SPATIAL_GRID: &str = "SpatialGrid";
/// The name of the uniform mesh of the field solver.
pub const FSGRID: &str = "fsgrid";
/// The name of the mesh of triangles.
pub const IONOSPHERE: &str = "ionosphere";

/// The root attribute with the order of the pressure tensor, if the footer dates the release.
pub const TENSOR_ORDER_BY_RELEASE: &str = "ptensor_order_by_release";

/// What a file may not say itself.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The sparsity threshold (`minValue`) that compressed distributions were written with, for a
    /// population or for all. It overrides the one in the file's configuration.
    pub sparsity: Vec<(Option<String>, f64)>,
}

/// Opens a file.
pub fn open(path: &Path, options: &Options) -> Result<Dataset> {
    read(Arc::new(InputFile::open(path)?), options).about(path.display())
}

fn read(file: Arc<InputFile>, options: &Options) -> Result<Dataset> {
    let footer = Footer::read(&file)?;
    let mut dataset = Dataset {
        name: file.to_string(),
        format: "VLSV",
        attrs: footer.attributes()?,
        ..Dataset::default()
    };
    let config = Config::parse(
        dataset
            .attrs
            .get("config_file")
            .and_then(|text| text.as_str()),
    );

    let spatial = SpatialGrid::open(&footer, &dataset.attrs)?;
    dataset
        .meshes
        .insert(SPATIAL_GRID.into(), Mesh::Refined(spatial.mesh.clone()));
    dataset
        .attrs
        .extend(spatial.ranks.map(|ranks| ("ranks".into(), ranks.into())));
    // Without its decomposition fsgrid cannot be read, but the rest of the file can.
    let mut fields = Err(fieldpack_runtime::error!(
        Damaged,
        "the file has no fsgrid mesh"
    ));
    if let Some(grid) = grid(&footer, FSGRID)? {
        dataset.meshes.insert(FSGRID.into(), Mesh::Uniform(grid));
        fields = FieldGrid::open(&footer, grid);
        dataset.attrs.extend(
            fields
                .iter()
                .map(|fields| ("fsgrid_decomposition".into(), fields.parts.to_vec().into())),
        );
    }
    let surface = ionosphere::open(&footer)?;
    dataset
        .meshes
        .extend(surface.clone().map(|mesh| (IONOSPHERE.into(), mesh)));

    for table in footer.distinct("VARIABLE") {
        let (name, mesh) = (
            table.attribute("name").unwrap_or_default(),
            table.attribute("mesh"),
        );
        let field = match (mesh, &surface) {
            _ if dataset.variables().any(|other| other == name) => {
                bail!(Unsupported, "two meshes have a variable called {name:?}")
            }
            (Some(SPATIAL_GRID), _) => spatial.variable(table),
            (Some(FSGRID), _) => fields
                .clone()
                .and_then(|fields| fields.variable(table, names::staggering_of(table))),
            (Some(IONOSPHERE), Some(surface)) => ionosphere::variable(surface, table),
            _ => rows(table, &format!("{}_row", mesh.unwrap_or(name))),
        };
        match field.about(format_args!("variable {name}")).about(&file) {
            Ok(field) => {
                let mut field = names::describe(field, table);
                field.mesh = mesh
                    .filter(|&mesh| dataset.mesh(mesh).is_ok())
                    .map(String::from);
                dataset.fields.push(field);
            }
            Err(cause) => {
                dataset.unreadable.insert(name.into(), cause);
            }
        }
    }
    for table in footer.distinct("BLOCKVARIABLE") {
        let population = vdf::population(
            &footer,
            table,
            &dataset.attrs,
            &config,
            options,
            &spatial.mesh,
        );
        match population.about(&file) {
            Ok(population) => dataset.populations.push(population),
            Err(cause) => {
                dataset.unreadable.insert(
                    format!("vdf/{}", table.attribute("name").unwrap_or_default()),
                    cause,
                );
            }
        }
    }
    let order = tensor_order_by_release(&footer, &dataset);
    dataset
        .attrs
        .extend(order.map(|order| (TENSOR_ORDER_BY_RELEASE.into(), order.into())));
    Ok(dataset)
}

/// The order changed in mid-2024. Files have had a decomposition since January of that year, and
/// the extents of their ranks since 2026.
fn tensor_order_by_release(footer: &Footer, dataset: &Dataset) -> Option<&'static str> {
    let has = |tag| footer.distinct(tag).next().is_some();
    let has_old_names = dataset
        .variables()
        .any(|name| name.ends_with("OffDiagonal"));
    let lacks_decomposition = dataset.mesh(FSGRID).is_ok() && !has("MESH_DECOMPOSITION");
    match (
        has("MESH_DOMAIN_EXTENTS"),
        has_old_names || lacks_decomposition,
    ) {
        (true, false) => Some("xy,xz,yz"),
        (false, true) => Some("yz,xz,xy"),
        _ => None,
    }
}

/// A table as it is, with `dim` naming its rows.
fn rows(table: &Table, dim: &str) -> Result<Field> {
    let stored = table.dense(&[table.rows], 0)?;
    let (data_type, shape) = (stored.layout.data_type, stored.layout.shape.clone());
    Ok(Field::new("", data_type, &shape, stored)
        .with_dims([dim.to_owned(), component_dim(table.width)]))
}

/// The cells of a mesh that has `MESH_BBOX` and its edges.
fn grid(footer: &Footer, mesh: &str) -> Result<Option<Grid>> {
    let Some(sizes) = footer.find("MESH_BBOX", None, Some(mesh)) else {
        return Ok(None);
    };
    let sizes: [u64; 6] = sizes.exactly()?;
    let shape = [0, 1, 2].map(|axis| sizes[axis].saturating_mul(sizes[axis + 3]) as usize);
    let mut extent = [0.0; 6];
    for (axis, letter) in ["X", "Y", "Z"].into_iter().enumerate() {
        let table = footer.require(&format!("MESH_NODE_CRDS_{letter}"), None, Some(mesh))?;
        let cells = shape[axis];
        ensure!(
            cells > 0 && table.len().checked_sub(1) == Some(cells),
            Damaged,
            "{table} has {} edges for {cells} cells",
            table.len()
        );
        let edges = table.read_all()?.to_f64();
        let spacing = (edges[cells] - edges[0]) / cells as f64;
        let is_even = edges
            .iter()
            .zip(0..)
            .all(|(edge, at)| (edge - edges[0] - f64::from(at) * spacing).abs() <= 0.01 * spacing);
        ensure!(
            is_even,
            Damaged,
            "the edges in {table} are not evenly spaced"
        );
        (extent[axis], extent[axis + 3]) = (edges[0], edges[cells]);
    }
    Ok(Some(Grid {
        periodic: periodic(footer, mesh),
        ..Grid::new(shape, extent).or_damaged(mesh)?
    }))
}

fn periodic(footer: &Footer, mesh: &str) -> [bool; 3] {
    let list = footer.find("MESH", Some(mesh), None);
    ["xperiodic", "yperiodic", "zperiodic"]
        .map(|flag| list.and_then(|list| list.attribute(flag)) == Some("yes"))
}

/// Old files give a mesh in parameters such as `xcells_ini`, `xmin` and `xmax`.
fn box_in_parameters(
    parameters: &Attributes,
    prefix: &str,
    counted: &str,
) -> Result<([usize; 3], [f64; 6])> {
    let (mut counts, mut extent) = ([0; 3], [0.0; 6]);
    for (axis, letter) in ["x", "y", "z"].into_iter().enumerate() {
        let number = |suffix: &str| match parameters
            .get(&format!("{prefix}{letter}{suffix}"))
            .and_then(serde_json::value::Value::as_f64)
        {
            Some(number) => Ok(number),
            None => bail!(
                Damaged,
                "a mesh has neither MESH_BBOX nor the parameter {prefix}{letter}{suffix}"
            ),
        };
        (counts[axis], extent[axis], extent[axis + 3]) =
            (number(counted)? as usize, number("min")?, number("max")?);
    }
    Ok((counts, extent))
}
