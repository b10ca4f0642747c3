//! A first look at several inputs, and the variables that they come to together.

use std::collections::{HashMap, HashSet};

use fieldpack_dataset::{Dataset, Field, Omission, Record};
use fieldpack_runtime::{Error, Result};
use indexmap::IndexMap;

use super::agreement::{Agreement, Variants};
use crate::open_options::add_derived;

/// What the inputs' headers show.
pub(super) struct Overview {
    variants: Variants,
    summary: Summary,
    is_empty: bool,
}

/// What several inputs have together.
#[derive(Default)]
pub(super) struct Summary {
    pub agreement: Agreement,
    /// Each variable as the first input that has it describes it, once they all agree.
    pub examples: IndexMap<String, Field>,
    /// The name of that input.
    first_holders: HashMap<String, String>,
    /// For each variable that has lost something already, a record that holds for all inputs.
    losses: HashMap<String, Record>,
    /// The variables that cannot be read in some input, or that differ between inputs.
    unreadable: IndexMap<String, Error>,
    omissions: Vec<Omission>,
    /// The options of the inputs, if all are stores with the same ones.
    packed_with: Option<Vec<String>>,
    /// Whether all inputs have all variables.
    pub is_complete: bool,
}

impl Overview {
    /// For inputs that are joined along `time_dim` or, without that, are one step each.
    pub(super) fn new(time_dim: Option<&str>) -> Self {
        Self {
            variants: Variants::new(time_dim),
            summary: Summary {
                is_complete: true,
                ..Summary::default()
            },
            is_empty: true,
        }
    }

    /// Adds a whole `input`, of which `sample` is one step or all.
    pub(super) fn add(&mut self, input: &Dataset, sample: &Dataset) {
        self.variants.add(sample);
        let summary = &mut self.summary;
        let known_count = summary.examples.len();
        for field in &sample.fields {
            if !summary.examples.contains_key(&field.name) {
                summary.examples.insert(field.name.clone(), field.clone());
                summary
                    .first_holders
                    .insert(field.name.clone(), input.name.clone());
            }
        }
        if self.is_empty {
            summary.packed_with.clone_from(&input.packed_with);
        } else {
            let count = summary.examples.len();
            summary.is_complete &= known_count == count && sample.fields.len() == count;
            summary.keep_shared_options(input);
        }
        self.is_empty = false;

        for field in &input.fields {
            summary.add_loss(field);
        }
        for (name, cause) in &input.unreadable {
            summary.add_unreadable(name, cause);
        }
        for omission in &input.omissions {
            let mut known = summary.omissions.iter();
            if !known.any(|known| known.name == omission.name) {
                summary.omissions.push(omission.clone());
            }
        }
    }

    /// Settles what all inputs that were added are to agree on.
    pub(super) fn finish(self) -> Result<Summary> {
        let mut summary = self.summary;
        let agreement = Agreement::between(&self.variants);
        for (name, cause) in &agreement.conflicts {
            summary.add_unreadable(name, cause);
        }
        let mut examples = Dataset {
            fields: summary.examples.drain(..).map(|(_, field)| field).collect(),
            ..Dataset::default()
        };
        examples
            .fields
            .retain(|field| !summary.unreadable.contains_key(&field.name));
        for field in agreement.apply(examples)?.fields {
            summary.examples.insert(field.name.clone(), field);
        }
        summary.agreement = agreement;
        Ok(summary)
    }
}

impl Summary {
    /// The name of the first input that has the variable `name`.
    pub(super) fn first_holder(&self, name: &str) -> &str {
        &self.first_holders[name]
    }

    fn keep_shared_options(&mut self, input: &Dataset) {
        if let (Some(known), Some(other)) = (&self.packed_with, &input.packed_with)
            && crate::pack::are_same_settings(known, other)
        {
            return;
        }
        self.packed_with = None;
    }

    /// Widens the record of a variable's losses to cover one more input.
    fn add_loss(&mut self, field: &Field) {
        let Some(record) = &field.meaning.record else {
            return;
        };
        if record.is_lossless() {
            return;
        }
        let widened = match self.losses.remove(&field.name) {
            Some(so_far) => so_far.or(record),
            None => record.clone(),
        };
        self.losses.insert(field.name.clone(), widened);
    }

    /// Marks a variable as unreadable. The first cause is the one that is kept.
    pub(super) fn add_unreadable(&mut self, name: &str, cause: &Error) {
        if !self.unreadable.contains_key(name) {
            self.unreadable.insert(name.into(), cause.clone());
        }
    }

    /// One step as it is in the series: it agrees with the others, and has all their variables.
    pub(super) fn conform_step(&self, step: Dataset) -> Result<Dataset> {
        let mut step = self.agreement.apply(step)?;
        if self.is_complete {
            return Ok(step);
        }
        let names: HashSet<String> = step.variables().map(String::from).collect();
        let mesh = step.refined_mesh().ok().cloned();
        for (name, example) in &self.examples {
            if !names.contains(name) {
                let missing = example.as_missing(example.shape(), mesh.as_ref())?;
                step.fields.push(missing);
            }
        }
        // The order of the variables decides their paths in a store.
        step.fields
            .sort_by_key(|field| self.examples.get_index_of(&field.name));
        add_derived(&mut step)?;
        Ok(step)
    }

    /// Tells the `dataset` of all inputs what cannot be read of them, and what they have lost.
    pub(super) fn describe(&self, dataset: &mut Dataset) {
        self.describe_faults(dataset);
        for field in &mut dataset.fields {
            field.meaning.record = self.losses.get(&field.name).cloned();
        }
        dataset.packed_with.clone_from(&self.packed_with);
    }

    /// Tells `dataset` what cannot be read of the inputs, and what was done to them.
    pub(super) fn describe_faults(&self, dataset: &mut Dataset) {
        dataset
            .fields
            .retain(|field| !self.unreadable.contains_key(&field.name));
        dataset.unreadable.clone_from(&self.unreadable);
        dataset.omissions.clone_from(&self.omissions);
        dataset.warnings.extend_from_slice(&self.agreement.warnings);
    }
}
