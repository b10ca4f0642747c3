//! What the groups of a store say of each step. It is gathered while the steps are written.

use std::collections::BTreeMap;

use fieldpack_model::{Attributes, Dataset, Result};
use fieldpack_plasma::TensorOrder;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Group, Plan};

/// The facts of consecutive steps.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct History {
    steps: Vec<StepFacts>,
    /// The root attributes as the last step leaves them.
    #[serde(skip)]
    latest: Attributes,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StepFacts {
    /// The root attributes. In a history, only those that differ from the step before.
    attrs: Attributes,
    leaf_count: usize,
    brick_count: usize,
    /// How many cells have a distribution, for each population.
    cell_counts: BTreeMap<String, usize>,
}

impl StepFacts {
    pub(crate) fn of(step: &Dataset, plan: &Plan) -> Result<Self> {
        let populations = step.populations.iter();
        let cell_counts = populations.map(|each| (each.name.clone(), each.cell_count)).collect();
        let attrs = TensorOrder::recorded(step);
        let mut facts = Self { attrs, leaf_count: 0, brick_count: 0, cell_counts };
        if plan.has_refined_mesh() {
            let index = step.refined_mesh()?.index()?;
            facts.leaf_count = index.leaf_count();
            facts.brick_count = index.bricks().rows().len();
        }
        Ok(facts)
    }
}

impl History {
    /// Adds the next step.
    pub(crate) fn push(&mut self, mut facts: StepFacts) {
        facts.attrs.retain(|name, value| self.latest.get(name) != Some(value));
        self.latest.extend(facts.attrs.clone());
        self.steps.push(facts);
    }

    /// Adds the steps that come next.
    pub(crate) fn extend(&mut self, later: Self) {
        for facts in later.steps {
            self.push(facts);
        }
    }

    /// Those of the first step.
    pub(crate) fn root_attributes(&self) -> Attributes {
        self.steps.first().map(|first| first.attrs.clone()).unwrap_or_default()
    }

    /// Fills in the lists that `group` has for the steps.
    pub(super) fn complete(&self, group: &mut Group) {
        let steps = self.steps.iter();
        match group {
            Group::Refined { leaf_counts, brick_counts, .. } => {
                *leaf_counts = steps.clone().map(|step| step.leaf_count).collect();
                *brick_counts = Some(steps.map(|step| step.brick_count).collect());
            }
            Group::Distributions { population, cell_counts, .. } => {
                let count = |step: &StepFacts| step.cell_counts.get(population).copied();
                *cell_counts = steps.map(|step| count(step).unwrap_or(0)).collect();
            }
            Group::Steps { changes, .. } => *changes = self.changes(),
            Group::Uniform { .. } | Group::Triangles { .. } => {}
        }
    }

    /// A list for each root attribute that changes, with null for "as the step before".
    fn changes(&self) -> Attributes {
        let mut changes = Attributes::new();
        for (index, step) in self.steps.iter().enumerate().skip(1) {
            for (name, value) in
                step.attrs.iter().filter(|(name, _)| !name.starts_with("fieldpack_"))
            {
                let unchanged = || vec![Value::Null; self.steps.len()].into();
                changes.entry(name).or_insert_with(unchanged)[index] = value.clone();
            }
        }
        changes
    }
}
