//! Finds what of a dataset must be stored for the names that a user chose.

use std::collections::HashSet;

use fieldpack_dataset::{Dataset, Field, Population, locators};

use crate::form::selection::distributions_name;

/// The parts of the first step that are to be stored.
pub(super) struct Wanted<'a> {
    /// Those that were named, and their coordinates.
    pub variables: Vec<&'a Field>,
    /// The names of all variables that say where others are.
    coordinates: HashSet<&'a str>,
    pub populations: Vec<&'a Population>,
}

impl<'a> Wanted<'a> {
    /// `names` are those of variables and distributions, as `--var` has them.
    pub(super) fn find(first_step: &'a Dataset, names: &[String]) -> Self {
        let names: HashSet<&str> = names.iter().map(String::as_str).collect();
        let located_by = locators(first_step);
        let locates_a_named_variable = |name: &str| {
            let located = located_by.get(name);
            located.is_some_and(|located| located.iter().any(|name| names.contains(name)))
        };
        let variables = first_step
            .fields
            .iter()
            .filter(|field| names.contains(&*field.name) || locates_a_named_variable(&field.name))
            .collect();
        let populations = first_step
            .populations
            .iter()
            .filter(|population| names.contains(&*distributions_name(&population.name)))
            .collect();
        Self {
            variables,
            coordinates: located_by.into_keys().collect(),
            populations,
        }
    }

    pub(super) fn is_coordinate(&self, field: &Field) -> bool {
        self.coordinates.contains(&*field.name)
    }

    /// The names of the variables on `mesh`.
    pub(super) fn names_on(&self, mesh: &str) -> Vec<&'a str> {
        let on_mesh = self
            .variables
            .iter()
            .filter(|field| field.mesh.as_deref() == Some(mesh));
        on_mesh.map(|field| &*field.name).collect()
    }
}
