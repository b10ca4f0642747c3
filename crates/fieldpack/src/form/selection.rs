//! The names by which `--var`, `--skip` and `--bound` refer to what a store holds.
//!
//! A variable goes by its name, and the distributions of a population by `vdf/POPULATION`.

use fieldpack_dataset::Dataset;

/// The name of a population's distributions.
pub(super) fn distributions_name(population: &str) -> String {
    format!("vdf/{population}")
}

/// The names of all of a dataset's variables and distributions.
pub(crate) fn stored_names(dataset: &Dataset) -> Vec<String> {
    let mut names: Vec<String> = dataset.variables().map(String::from).collect();
    for population in &dataset.populations {
        names.push(distributions_name(&population.name));
    }
    names
}

/// A user's choice among the [`stored_names`].
#[derive(Clone, Copy)]
pub(crate) struct NameFilter<'a> {
    /// The names to take. Empty means all.
    pub only: &'a [String],
    /// The names to leave out, even if `only` has them.
    pub skip: &'a [String],
}

impl<'a> NameFilter<'a> {
    pub(crate) fn wants(self, name: &str) -> bool {
        let is_taken = self.only.is_empty() || self.only.iter().any(|taken| taken == name);
        is_taken && !self.skips(name)
    }

    pub(crate) fn skips(self, name: &str) -> bool {
        self.skip.iter().any(|skipped| skipped == name)
    }

    /// Every name that the user gave, so that a misspelt one can be refused.
    pub(crate) fn given_names(self) -> impl Iterator<Item = &'a String> {
        self.only.iter().chain(self.skip)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_empty_list_takes_all_and_skipping_wins() {
        let skip = ["b".to_owned()];
        let all_but_b = NameFilter {
            only: &[],
            skip: &skip,
        };
        assert!(all_but_b.wants("a") && !all_but_b.wants("b"));

        let only = ["a".to_owned(), "b".to_owned()];
        let just_a = NameFilter {
            only: &only,
            skip: &skip,
        };
        assert!(just_a.wants("a") && !just_a.wants("b") && !just_a.wants("c"));
    }
}
