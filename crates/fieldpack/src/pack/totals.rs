//! What has been written of some steps, and what that comes to in the store's records.

use std::collections::BTreeMap;

use fieldpack_bound::{Bound, Fidelity};
use fieldpack_dataset::{Field, Record, markers::Survey};
use fieldpack_zarr::{Findings, Written};
use serde::{Deserialize, Serialize};

use crate::form::History;

/// A bound above this fraction of a variable's typical magnitude gets a warning.
const COARSE: f64 = 0.01;

/// Of consecutive steps.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub history: History,
    /// By the items' keys.
    pub items: BTreeMap<String, ItemTotals>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct ItemTotals {
    /// The size of its values.
    pub raw_bytes: u64,
    /// The setting that applied.
    bound: Bound,
    /// The largest that it came to, in any step and component.
    abs_bound: Option<f64>,
    /// The least that it was tightened to, where it was a ceiling.
    tightened_to: Option<f64>,
    /// Those that were declared.
    markers: Vec<f64>,
    /// Of the steps that were surveyed beforehand.
    survey: Survey,
    /// What holds for all steps of the source, if any had lost something already.
    source: Option<Record>,
    /// In the order of the item's arrays.
    pub arrays: Vec<ArrayTotals>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ArrayTotals {
    pub written: Written,
    /// The length of the first axis in each step.
    pub rows: Vec<usize>,
}

impl Totals {
    /// Adds the steps that come next.
    pub(super) fn extend(&mut self, later: Self) {
        self.history.extend(later.history);
        for (key, later) in later.items {
            self.items.entry(key).or_default().extend(later);
        }
    }
}

impl ItemTotals {
    /// Counts one step's `values`, which go to `array_count` arrays.
    pub(super) fn add_step(&mut self, values: &Field, fidelity: &Fidelity, array_count: usize) {
        self.extend(Self {
            raw_bytes: values.stored_size(),
            bound: fidelity.bound,
            abs_bound: fidelity.largest_absolute(),
            tightened_to: fidelity
                .largest_absolute()
                .filter(|_| fidelity.is_tightened),
            markers: fidelity.declared_markers(),
            survey: fidelity.survey.clone().unwrap_or_default(),
            source: values
                .meaning
                .record
                .clone()
                .filter(|record| !record.is_lossless()),
            arrays: vec![ArrayTotals::default(); array_count],
        });
    }

    fn extend(&mut self, later: Self) {
        self.raw_bytes += later.raw_bytes;
        if later.bound != Bound::Lossless {
            self.bound = later.bound;
        }
        self.abs_bound = self
            .abs_bound
            .into_iter()
            .chain(later.abs_bound)
            .reduce(f64::max);
        self.tightened_to = self
            .tightened_to
            .into_iter()
            .chain(later.tightened_to)
            .reduce(f64::min);
        self.markers = sorted_union(&self.markers, &later.markers);
        self.survey.merge(&later.survey);
        self.source = self
            .source
            .take()
            .into_iter()
            .chain(later.source)
            .reduce(|all, next| all.or(&next));
        self.arrays
            .resize(later.arrays.len(), ArrayTotals::default());
        for (array, later) in self.arrays.iter_mut().zip(later.arrays) {
            array.written.merge(&later.written);
            array.rows.extend(later.rows);
        }
    }

    /// The record of one of its arrays.
    pub(super) fn record(&self, array: &ArrayTotals) -> Record {
        let Findings { errors, survey, .. } = &array.written.findings;
        let mut whole = self.survey.clone();
        whole.merge(survey);
        let mut record = Record {
            bound: self.bound.to_string(),
            abs_bound: self.abs_bound,
            max_error: errors.absolute,
            markers: sorted_union(&self.markers, &whole.markers()),
            stored_bytes: array.written.bytes,
            ..Record::default()
        };
        if let Bound::RelValue(fraction) = self.bound {
            record.rel_bound = Some(fraction);
            record.max_rel_error = Some(errors.relative);
        }
        match &self.source {
            Some(source) => record.after(source),
            None => record,
        }
    }

    /// A warning, if the bound of the variable `name` was tightened, or is large beside its values.
    pub(super) fn bound_warning(&self, name: &str) -> Option<String> {
        if let Some(tightened) = self.tightened_to {
            return Some(format!(
                "{name}: {bound} would erase its values, so it is tightened to {tightened:.2e}, a tenth of \
                 their typical magnitude: --bound {name}={bound} overrides that",
                bound = self.bound
            ));
        }
        let mut findings = Findings::default();
        for array in &self.arrays {
            findings.merge(&array.written.findings);
        }
        let typical = findings.magnitudes.quantile(0.5)?;
        let (bound, remedy) = match self.bound {
            Bound::RelValue(fraction) => (fraction * typical, ""),
            _ => (self.abs_bound?, ": --rel-value keeps small values"),
        };
        let percent = 100.0 * bound / typical;
        let comparison = format!("{percent:.1}% of its typical magnitude {typical:.1e}");
        (bound > COARSE * typical)
            .then(|| format!("{name}: the bound {bound:.2e} is {comparison}{remedy}"))
    }
}

fn sorted_union(some: &[f64], others: &[f64]) -> Vec<f64> {
    let mut all = [some, others].concat();
    all.sort_by(f64::total_cmp);
    all.dedup();
    all
}

/// A warning, if the variable `name` came from a lossy store.
pub(super) fn repacking_warning(name: &str, record: &Record) -> Option<String> {
    let earlier = record.source_bound.as_ref()?;
    let fieldpack_dataset::ErrorLimits { absolute, relative } = record.limits();
    let relative = if relative > 0.0 {
        format!(" + {relative:.3e} × |value|")
    } else {
        String::new()
    };
    Some(format!(
        "{name}: its source was already lossy ({earlier}), so the bounds add up to {absolute:.3e}{relative}"
    ))
}
