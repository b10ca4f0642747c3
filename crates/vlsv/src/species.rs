//! A run's kinds of particle, whether or not the file has their distributions.

use std::collections::HashSet;

use fieldpack_dataset::{
    Dataset,
    constants::{ELECTRON_MASS, ELEMENTARY_CHARGE, PROTON_MASS},
};

use crate::config::Config;

/// The particles of one population.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Species {
    /// The population's name, such as `proton`.
    pub name: String,
    /// A particle's mass in kg, if it is known.
    pub mass: Option<f64>,
    /// A particle's charge in C, if it is known.
    pub charge: Option<f64>,
}

impl Species {
    pub(crate) fn from_config(name: &str, config: &Config) -> Self {
        let option = |key: &str| format!("{name}_properties.{key}");
        // Only protons have a mass and a charge that go without saying.
        let default = if name == "proton" { Some(1.0) } else { None };
        let mass = config.number(&option("mass")).or(default);
        let charge = config.number(&option("charge")).or(default);
        let mass_unit = match config.text(&option("mass_units")) {
            None | Some("PROTON") => Some(PROTON_MASS),
            Some("ELECTRON") => Some(ELECTRON_MASS),
            Some(_) => None,
        };
        Self {
            name: name.into(),
            mass: mass.zip(mass_unit).map(|(mass, unit)| mass * unit),
            charge: charge.map(|charge| charge * ELEMENTARY_CHARGE),
        }
    }
}

/// Every species that a dataset's configuration, variables or distributions name, in that order.
pub fn species(dataset: &Dataset) -> Vec<Species> {
    let config = Config::of(&dataset.attrs);
    let configured = config.all("ParticlePopulations").iter().map(String::as_str);
    let variables = dataset.fields.iter().chain(&dataset.derived);
    let with_moments = variables.filter_map(|field| population_of_moment(&field.name));
    let with_distributions = dataset
        .populations
        .iter()
        .map(|population| &*population.name);

    let mut seen = HashSet::new();
    let mut found = Vec::new();
    for name in configured.chain(with_moments).chain(with_distributions) {
        if seen.insert(name) {
            found.push(Species::from_config(name, &config));
        }
    }
    found
}

/// The population whose density or pressure a variable is. Other names may have a `/` without
/// being a population's, as in `vg_derivatives/...`.
fn population_of_moment(variable: &str) -> Option<&str> {
    variable
        .strip_suffix("/vg_rho")
        .or(variable.strip_suffix("/vg_ptensor_diagonal"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestFile;

    #[test]
    fn species_come_from_the_configuration_and_from_moments() {
        let config = "ParticlePopulations = electron
            [electron_properties]
            mass = 2
            mass_units = ELECTRON
            charge = -1";
        let dataset = TestFile::one_cell()
            .config(config)
            .variable("vg_derivatives/vg_dperbxvoldy", 1, &[0f32])
            .variable("proton/vg_rho", 1, &[0f32])
            .variable("electron/vg_rho", 1, &[0f32])
            .variable("oxygen/vg_ptensor_diagonal", 3, &[0f32; 3])
            .dataset();
        let [electron, proton, oxygen] = species(&dataset).try_into().unwrap();
        assert_eq!(electron.mass, Some(2.0 * ELECTRON_MASS));
        assert_eq!(electron.charge, Some(-ELEMENTARY_CHARGE));
        assert_eq!(proton.mass, Some(PROTON_MASS));
        assert_eq!(proton.charge, Some(ELEMENTARY_CHARGE));
        assert_eq!(oxygen.name, "oxygen");
        assert_eq!(oxygen.mass.or(oxygen.charge), None);
    }
}
