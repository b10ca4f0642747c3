//! What a variable's name says that the file does not, and the names of older releases.

use fieldpack_dataset::{Attributes, Dataset, Field, Role, Staggering};
use fieldpack_runtime::Result;

use crate::footer::Table;

/// Labels and counts that some meshes or releases store as floats. In lower case, without a prefix.
const CATEGORIES: [&str; 16] = [
    "acceleration_subcycles",
    "amr_level",
    "amr_reflevel",
    "blocks",
    "boundary_layer",
    "boundary_type",
    "boundarylayer",
    "boundarytype",
    "connection",
    "f_saved",
    "fsaved",
    "fsgrid_rank",
    "mpi_rank",
    "openclosed",
    "rank",
    "reflevel",
];

/// The positions and sizes of cells and nodes, likewise.
const GEOMETRY: [&str; 12] = [
    "cellarea",
    "coordinates",
    "dx",
    "dy",
    "dz",
    "latitude",
    "longitude",
    "upmappedarea",
    "upmappednodecoords",
    "x",
    "y",
    "z",
];

/// Names up to release 4, and those since release 5. They hold within a population too.
const RENAMED: [(&str, &str); 25] = [
    ("B", "fg_b"),
    ("E", "fg_e"),
    ("background_B", "fg_b_background"),
    ("perturbed_B", "fg_b_perturbed"),
    ("B_vol", "vg_b_vol"),
    ("E_vol", "vg_e_vol"),
    ("Boundary_type", "vg_boundarytype"),
    ("Boundary_layer", "vg_boundarylayer"),
    ("MPI_rank", "vg_rank"),
    ("fSaved", "vg_f_saved"),
    ("V", "vg_v"),
    ("rhom", "vg_rhom"),
    ("rhoq", "vg_rhoq"),
    // From here on, a name without a population is from release 3 or earlier, and means protons.
    ("rho", "vg_rho"),
    ("PTensorDiagonal", "vg_ptensor_diagonal"),
    ("PTensorOffDiagonal", "vg_ptensor_offdiagonal"),
    ("RhoBackstream", "vg_rho_nonthermal"),
    ("RhoNonBackstream", "vg_rho_thermal"),
    ("VBackstream", "vg_v_nonthermal"),
    ("VNonBackstream", "vg_v_thermal"),
    (
        "PTensorBackstreamDiagonal",
        "vg_ptensor_nonthermal_diagonal",
    ),
    (
        "PTensorBackstreamOffDiagonal",
        "vg_ptensor_nonthermal_offdiagonal",
    ),
    (
        "PTensorNonBackstreamDiagonal",
        "vg_ptensor_thermal_diagonal",
    ),
    (
        "PTensorNonBackstreamOffDiagonal",
        "vg_ptensor_thermal_offdiagonal",
    ),
    (
        "EffectiveSparsityThreshold",
        "vg_effectivesparsitythreshold",
    ),
];
const FIRST_OF_A_POPULATION: usize = 13;

/// Up to release 3 velocities were stored times the density.
const FLUXES: [(&str, &str, &str); 3] = [
    ("rho_v", "rho", "proton/vg_v"),
    ("RhoVBackstream", "RhoBackstream", "proton/vg_v_nonthermal"),
    (
        "RhoVNonBackstream",
        "RhoNonBackstream",
        "proton/vg_v_thermal",
    ),
];

fn staggering(name: &str) -> Option<&'static str> {
    match name {
        "fg_b" | "fg_b_background" | "fg_b_perturbed" | "fg_PERB" => Some("face"),
        "fg_e" | "fg_E" => Some("edge"),
        _ => None,
    }
}

/// Where in its cell each component of a table's variable is.
pub(crate) fn staggering_of(table: &Table) -> Staggering {
    match table
        .attribute("name")
        .and_then(staggering)
        .filter(|_| table.width == 3)
    {
        Some("face") => Staggering::Face,
        Some(_) => Staggering::Edge,
        None => Staggering::Cell,
    }
}

/// Gives the values of a table their name, attributes and meaning.
pub(crate) fn describe(mut field: Field, table: &Table) -> Field {
    const STRUCTURAL: [&str; 6] = [
        "arraysize",
        "datasize",
        "datatype",
        "mesh",
        "name",
        "vectorsize",
    ];
    let own = table
        .attributes()
        .iter()
        .filter(|(key, value)| !STRUCTURAL.contains(&&**key) && !value.is_empty());
    let mut attrs: Attributes = own
        .map(|(key, value)| {
            (
                if key == "unit" { "units" } else { key }.into(),
                value.clone().into(),
            )
        })
        .collect();

    let name = table.attribute("name").unwrap_or_default();
    let plain = name.rsplit('/').next().unwrap_or(name).to_lowercase();
    let plain = ["vg_", "fg_", "ig_"]
        .iter()
        .find_map(|prefix| plain.strip_prefix(prefix))
        .unwrap_or(&plain);
    if CATEGORIES.contains(&plain) {
        attrs.insert("categorical".into(), "true".into());
    }
    attrs.extend(
        staggering(name)
            .filter(|_| table.width == 3)
            .map(|place| ("staggering".into(), place.into())),
    );
    if GEOMETRY.contains(&plain) {
        field.meaning.role = Role::Geometry;
    }
    field.name = name.into();
    field.with_attrs(attrs)
}

fn current_name(name: &str) -> Option<String> {
    let (population, own) = name.rsplit_once('/').unwrap_or(("", name));
    let own = if own == "MinValue" {
        "EffectiveSparsityThreshold"
    } else {
        own
    };
    let at = RENAMED.iter().position(|pair| pair.0 == own)?;
    Some(match population {
        "" if at < FIRST_OF_A_POPULATION => RENAMED[at].1.into(),
        "" => format!("proton/{}", RENAMED[at].1),
        _ => format!("{population}/{}", RENAMED[at].1),
    })
}

/// The variables of an older release, under the names that they have since release 5.
pub fn under_current_names(dataset: &Dataset) -> Result<Vec<Field>> {
    let mut renamed = Vec::new();
    let on_cells = |name: &str| {
        dataset
            .fields
            .iter()
            .find(|field| field.name == name && field.mesh.as_deref() == Some(crate::SPATIAL_GRID))
    };
    for (old, name) in dataset
        .variables()
        .filter_map(|old| on_cells(old).zip(current_name(old)))
    {
        let mut field = old.clone();
        if let Some(place) = staggering(&name).filter(|_| old.components() == 3) {
            // Faces and edges of coarser cells are not those of the finest grid.
            if dataset.refined_mesh()?.levels.deepest > 0 {
                continue;
            }
            field = field.with_attr("staggering", place);
            let grid = field.grid()?;
            let staggering = field.meaning.staggering;
            field = field.on_grid(grid, staggering)?;
        }
        field.name = name;
        renamed.push(field);
    }
    for (flux, density, name) in FLUXES {
        if let Some((flux, density)) = on_cells(flux)
            .zip(on_cells(density))
            .filter(|(a, b)| (a.components(), b.components()) == (3, 1))
        {
            let divide = |given: &[f64], velocity: &mut [f64]| {
                (0..3).for_each(|axis| velocity[axis] = given[axis] / given[3]);
            };
            renamed.push(
                Field::pointwise(name, &[flux.clone(), density.clone()], 3, divide)?
                    .with_attr("units", "m/s"),
            );
        }
    }
    renamed.retain(|field| dataset.variables().all(|stored| stored != field.name));
    Ok(renamed)
}
