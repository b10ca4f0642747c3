//! A run's kinds of particle, whether or not the file has their distributions.

use fieldpack_dataset::{
    Dataset,
    constants::{ELECTRON_MASS, ELEMENTARY_CHARGE, PROTON_MASS},
};

use crate::config::Config;

/// A population's particles.
#[derive(Clone, Debug)]
pub struct Species {
    /// Such as `proton`.
    pub name: String,
    /// In kg, if it is known.
    pub mass: Option<f64>,
    /// In C, if it is known.
    pub charge: Option<f64>,
}

impl Species {
    /// Only protons have a mass and a charge that go without saying.
    pub(crate) fn of(name: &str, config: &Config) -> Self {
        let option = |key: &str| {
            config
                .number(&format!("{name}_properties.{key}"))
                .or((name == "proton").then_some(1.0))
        };
        let unit = match config
            .text(&format!("{name}_properties.mass_units"))
            .unwrap_or("PROTON")
        {
            "PROTON" => Some(PROTON_MASS),
            "ELECTRON" => Some(ELECTRON_MASS),
            _ => None,
        };
        let mass = option("mass").zip(unit).map(|(count, unit)| count * unit);
        Self {
            name: name.into(),
            mass,
            charge: option("charge").map(|count| count * ELEMENTARY_CHARGE),
        }
    }
}

/// All that the configuration, the distributions or the variables speak of.
pub fn species(dataset: &Dataset) -> Vec<Species> {
    let config = Config::parse(
        dataset
            .attrs
            .get("config_file")
            .and_then(|text| text.as_str()),
    );
    let variables = dataset.fields.iter().chain(&dataset.derived);
    let measured = variables.filter_map(|field| {
        field
            .name
            .strip_suffix("/vg_rho")
            .or(field.name.strip_suffix("/vg_ptensor_diagonal"))
    });
    let mut names: Vec<&str> = config.all("ParticlePopulations").chain(measured).collect();
    names.extend(
        dataset
            .populations
            .iter()
            .map(|population| &*population.name),
    );
    let is_first = |&(at, name): &(usize, &&str)| !names[..at].contains(name);
    names
        .iter()
        .enumerate()
        .filter(is_first)
        .map(|(_, name)| Species::of(name, &config))
        .collect()
}
