//! Adds the derived quantities to a dataset, in an order that puts each after its inputs.

use fieldpack_dataset::Dataset;
use fieldpack_runtime::Result;
use fieldpack_vlsv::{FSGRID, SPATIAL_GRID};

use crate::{
    cell_means, current,
    formula::Subject,
    pressure_tensor,
    quantities::{OF_ANY_PLASMA, OF_EACH_POPULATION, OF_THE_WHOLE_PLASMA},
    tensor_order::LazyTensorOrder,
    total_b, totals,
    variables::Variables,
};

/// Adds to a dataset's derived variables every quantity whose inputs it has. No values are read,
/// and no variable that it has already is replaced.
///
/// A series is left as it is, since its derived variables are those of its steps.
pub fn add_derived(dataset: &mut Dataset) -> Result<()> {
    let has_mesh = |name| dataset.meshes.contains_key(name);
    if !(has_mesh(SPATIAL_GRID) || has_mesh(FSGRID)) || dataset.series.is_some() {
        return Ok(());
    }
    let populations = fieldpack_vlsv::species(dataset);
    let tensor_order = LazyTensorOrder::of(dataset);
    let mut variables = Variables::of(dataset);

    total_b::add(&mut variables)?;
    cell_means::add(&mut variables)?;
    current::add(&mut variables)?;
    for species in &populations {
        pressure_tensor::add(&mut variables, &species.name, &tensor_order)?;
        for quantity in OF_EACH_POPULATION.iter().chain(OF_ANY_PLASMA) {
            quantity.add(&mut variables, Subject::Population(species))?;
        }
    }
    totals::add(&mut variables, &populations)?;
    for quantity in OF_THE_WHOLE_PLASMA.iter().chain(OF_ANY_PLASMA) {
        quantity.add(&mut variables, Subject::WholePlasma)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use fieldpack_dataset::{Mesh, Staggering};
    use fieldpack_runtime::error;

    use super::*;
    use crate::testing::{TestPlasma, first_cell};

    fn derived_names(dataset: &Dataset) -> Vec<&str> {
        dataset
            .derived
            .iter()
            .map(|field| field.name.as_str())
            .collect()
    }

    #[test]
    fn a_quantity_needs_all_its_inputs_with_the_right_components() {
        let with_b = |b: &[f64]| TestPlasma::one_cell().constant("vg_b_vol", b).derive();
        assert_eq!(derived_names(&with_b(&[1.0; 3])), ["vg_j", "vg_p_magnetic"]);
        assert!(with_b(&[1.0]).derived.is_empty());
    }

    /// Stores of format 1 are like this.
    #[test]
    fn what_needs_only_fsgrid_is_derived_without_the_refined_mesh() {
        let plasma = TestPlasma::refined().on_finest_grid("fg_b", Staggering::Face, |point| point);
        let mut dataset = plasma.dataset;
        let grid = dataset.fields[0].grid().unwrap();
        dataset.meshes = [(FSGRID.into(), Mesh::Uniform(grid))].into();
        add_derived(&mut dataset).unwrap();
        assert_eq!(derived_names(&dataset), ["fg_b_vol", "fg_j"]);
    }

    #[test]
    fn particles_of_unknown_mass_have_only_what_does_not_need_it() {
        let dataset = TestPlasma::one_cell()
            .constant("dust/vg_rho", &[1.0])
            .constant("dust/vg_ptensor_diagonal", &[1.0; 3])
            .derive();
        let of_dust = ["dust/vg_pressure", "dust/vg_temperature"];
        let of_all = ["vg_rho", "vg_pressure", "vg_temperature"];
        assert_eq!(derived_names(&dataset), [&of_dust[..], &of_all].concat());
    }

    #[test]
    fn a_stored_variable_is_never_replaced_even_if_it_is_unreadable() {
        let mut plasma = TestPlasma::one_cell()
            .constant("proton/vg_rho", &[1.0])
            .constant("vg_rho", &[7.0]);
        plasma
            .dataset
            .unreadable
            .insert("vg_rhom".into(), error!(Damaged, "it is spoilt"));
        let dataset = plasma.derive();
        assert_eq!(first_cell(&dataset, "vg_rho"), [7.0]);
        assert!(!derived_names(&dataset).contains(&"vg_rho"));
        assert_eq!(
            dataset.field("vg_rhom").unwrap_err().to_string(),
            "it is spoilt"
        );
    }
}
