//! Offers the variables of older releases, and the fields of restart files, under the names that
//! other files have given them since release 5.

use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::Result;

use crate::{cells::SPATIAL_GRID, fsgrid::FSGRID, meaning};

/// The usual name of a field of a restart file. Such a file has no background, and so no `fg_b`.
fn usual_name_in_restart(name: &str) -> Option<&'static str> {
    match name {
        "fg_E" => Some("fg_e"),
        "fg_PERB" => Some("fg_b_perturbed"),
        _ => None,
    }
}

/// The current name of a variable that belongs to the whole plasma, unless a population is named.
fn current_name_of_general(old_name: &str) -> Option<&'static str> {
    Some(match old_name {
        "B" => "fg_b",
        "E" => "fg_e",
        "background_B" => "fg_b_background",
        "perturbed_B" => "fg_b_perturbed",
        "B_vol" => "vg_b_vol",
        "E_vol" => "vg_e_vol",
        "Boundary_type" => "vg_boundarytype",
        "Boundary_layer" => "vg_boundarylayer",
        "MPI_rank" => "vg_rank",
        "fSaved" => "vg_f_saved",
        "V" => "vg_v",
        "rhom" => "vg_rhom",
        "rhoq" => "vg_rhoq",
        _ => return None,
    })
}

/// The current name of a variable that always belongs to a population.
fn current_name_in_population(old_name: &str) -> Option<&'static str> {
    Some(match old_name {
        "rho" => "vg_rho",
        "PTensorDiagonal" => "vg_ptensor_diagonal",
        "PTensorOffDiagonal" => "vg_ptensor_offdiagonal",
        "RhoBackstream" => "vg_rho_nonthermal",
        "RhoNonBackstream" => "vg_rho_thermal",
        "VBackstream" => "vg_v_nonthermal",
        "VNonBackstream" => "vg_v_thermal",
        "PTensorBackstreamDiagonal" => "vg_ptensor_nonthermal_diagonal",
        "PTensorBackstreamOffDiagonal" => "vg_ptensor_nonthermal_offdiagonal",
        "PTensorNonBackstreamDiagonal" => "vg_ptensor_thermal_diagonal",
        "PTensorNonBackstreamOffDiagonal" => "vg_ptensor_thermal_offdiagonal",
        "EffectiveSparsityThreshold" | "MinValue" => "vg_effectivesparsitythreshold",
        _ => return None,
    })
}

/// A velocity that releases up to 3 stored as a flux, n·V.
struct StoredAsFlux {
    flux: &'static str,
    density: &'static str,
    /// The current name of the velocity.
    velocity: &'static str,
}

const FLUXES: [StoredAsFlux; 3] = [
    StoredAsFlux {
        flux: "rho_v",
        density: "rho",
        velocity: "proton/vg_v",
    },
    StoredAsFlux {
        flux: "RhoVBackstream",
        density: "RhoBackstream",
        velocity: "proton/vg_v_nonthermal",
    },
    StoredAsFlux {
        flux: "RhoVNonBackstream",
        density: "RhoNonBackstream",
        velocity: "proton/vg_v_thermal",
    },
];

/// The variables of an older release or of a restart file, under today's usual names. A name that
/// the dataset has already is left out.
pub fn under_current_names(dataset: &Dataset) -> Result<Vec<Field>> {
    let mut fields = Vec::new();
    for old_name in dataset.variables() {
        if let Some(field) = renamed(dataset, old_name)? {
            fields.push(field);
        }
    }
    for field in &dataset.fields {
        if let Some(name) = usual_name_in_restart(&field.name)
            && field.mesh.as_deref() == Some(FSGRID)
        {
            let mut renamed = field.clone();
            renamed.name = name.into();
            fields.push(renamed);
        }
    }
    for names in &FLUXES {
        if let Some(velocity) = velocity_from_flux(dataset, names)? {
            fields.push(velocity);
        }
    }
    fields.retain(|field| dataset.variables().all(|stored| stored != field.name));
    Ok(fields)
}

/// Older releases have all their variables on `SpatialGrid`.
fn on_spatial_grid<'a>(dataset: &'a Dataset, name: &str) -> Option<&'a Field> {
    let mut fields = dataset.fields.iter();
    fields.find(|field| field.name == name && field.mesh.as_deref() == Some(SPATIAL_GRID))
}

/// The current form of a full name, which may begin with a population.
fn current_name(old_name: &str) -> Option<String> {
    let (population, variable) = old_name.rsplit_once('/').unwrap_or(("", old_name));
    let general = current_name_of_general(variable);
    let in_population = current_name_in_population(variable);
    if !population.is_empty() {
        return Some(format!("{population}/{}", general.or(in_population)?));
    }
    match in_population {
        // Up to release 3 there were only protons, and names did not say so.
        Some(name) => Some(format!("proton/{name}")),
        None => general.map(String::from),
    }
}

fn renamed(dataset: &Dataset, old_name: &str) -> Result<Option<Field>> {
    let Some(name) = current_name(old_name) else {
        return Ok(None);
    };
    let Some(mut field) = on_spatial_grid(dataset, old_name).cloned() else {
        return Ok(None);
    };
    let staggering = meaning::staggering(&name, field.components());
    if let Some(word) = meaning::staggering_attribute(staggering) {
        // The faces and edges of coarser cells are not those of the finest grid.
        if dataset.refined_mesh()?.levels.deepest > 0 {
            return Ok(None);
        }
        let grid = field.grid()?;
        field = field
            .with_attr("staggering", word)
            .on_grid(grid, staggering)?;
    }
    field.name = name;
    Ok(Some(field))
}

fn velocity_from_flux(dataset: &Dataset, names: &StoredAsFlux) -> Result<Option<Field>> {
    let flux = on_spatial_grid(dataset, names.flux);
    let density = on_spatial_grid(dataset, names.density);
    let inputs = match (flux, density) {
        (Some(flux), Some(density)) if flux.components() == 3 && density.components() == 1 => {
            [flux.clone(), density.clone()]
        }
        _ => return Ok(None),
    };
    let divide = |inputs: &[f64], velocity: &mut [f64]| {
        let (flux, density) = inputs.split_at(3);
        for (velocity, flux) in velocity.iter_mut().zip(flux) {
            *velocity = flux / density[0];
        }
    };
    let velocity = Field::pointwise(names.velocity, &inputs, 3, divide)?;
    Ok(Some(velocity.with_attr("units", "m/s")))
}

#[cfg(test)]
mod tests {
    use fieldpack_dataset::{Placement, Staggering};

    use super::*;
    use crate::testing::TestFile;

    #[test]
    fn a_name_keeps_its_population_or_gains_protons() {
        assert_eq!(current_name("V").unwrap(), "vg_v");
        assert_eq!(current_name("helium/V").unwrap(), "helium/vg_v");
        assert_eq!(current_name("rho").unwrap(), "proton/vg_rho");
        assert_eq!(current_name("helium/rho").unwrap(), "helium/vg_rho");
        assert_eq!(
            current_name("MinValue").unwrap(),
            "proton/vg_effectivesparsitythreshold"
        );
        assert_eq!(current_name("proton/vg_rho"), None);
    }

    #[test]
    fn a_file_of_release_3_gains_a_staggered_b_and_a_velocity() {
        let dataset = TestFile::one_cell()
            .variable("B", 3, &[0f32; 3])
            .variable("rho", 1, &[4f32])
            .variable("rho_v", 3, &[4f32, 8.0, -2.0])
            .variable("proton/vg_rho", 1, &[0f32])
            .dataset();
        let [b, velocity] = under_current_names(&dataset).unwrap().try_into().unwrap();
        assert_eq!(b.name, "fg_b");
        assert!(matches!(
            b.placement(),
            Placement::Uniform(_, Staggering::Face)
        ));
        assert_eq!(velocity.name, "proton/vg_v");
        assert_eq!(velocity.read_all().unwrap().to_f64(), [1.0, 2.0, -0.5]);
    }

    #[test]
    fn a_refined_mesh_has_no_staggered_b() {
        let dataset = TestFile::one_cell()
            .table(
                "MESH",
                "name=SpatialGrid max_refinement_level=1",
                1,
                &[0u64],
            )
            .variable("B", 3, &[0f32; 3])
            .dataset();
        assert!(under_current_names(&dataset).unwrap().is_empty());
    }
}
