//! What has been written of some steps, and what that comes to in the store's records.

use std::collections::BTreeMap;

use fieldpack_bound::{Bound, Fidelity};
use fieldpack_zarr::{Findings, Record, Written};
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
    markers: Vec<f64>,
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
            let item = self.items.entry(key).or_default();
            item.raw_bytes += later.raw_bytes;
            item.add_bound(later.bound, later.abs_bound, &later.markers);
            item.arrays.resize(later.arrays.len(), ArrayTotals::default());
            for (array, later) in item.arrays.iter_mut().zip(later.arrays) {
                array.written.merge(&later.written);
                array.rows.extend(later.rows);
            }
        }
    }
}

impl ItemTotals {
    /// Counts one step's values, which go to `array_count` arrays.
    pub(super) fn add_step(&mut self, raw_bytes: u64, fidelity: &Fidelity, array_count: usize) {
        self.raw_bytes += raw_bytes;
        self.add_bound(fidelity.bound, fidelity.largest_absolute(), &fidelity.markers);
        self.arrays.resize(array_count, ArrayTotals::default());
    }

    fn add_bound(&mut self, bound: Bound, abs_bound: Option<f64>, markers: &[f64]) {
        if bound != Bound::Lossless {
            self.bound = bound;
        }
        self.abs_bound = self.abs_bound.into_iter().chain(abs_bound).reduce(f64::max);
        self.markers = sorted_union(&self.markers, markers);
    }

    /// The record of one of its arrays, whose values had the record `source`.
    pub(super) fn record(&self, array: &ArrayTotals, source: Option<&Record>) -> Record {
        let Findings { errors, survey, .. } = &array.written.findings;
        let mut record = Record {
            bound: self.bound.to_string(),
            abs_bound: self.abs_bound,
            max_error: errors.absolute,
            markers: sorted_union(&self.markers, survey.markers()),
            stored_bytes: array.written.bytes,
            ..Record::default()
        };
        if let Bound::RelValue(fraction) = self.bound {
            record.rel_bound = Some(fraction);
            record.max_rel_error = Some(errors.relative);
        }
        match source {
            Some(source) if !source.is_lossless() => record.after(source),
            _ => record,
        }
    }

    /// A warning, if the bound is large beside the values of the variable `name`.
    pub(super) fn coarseness_warning(&self, name: &str) -> Option<String> {
        let mut findings = Findings::default();
        for array in &self.arrays {
            findings.merge(&array.written.findings);
        }
        let typical = findings.magnitudes.median()?;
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
    let (absolute, relative) = record.limits();
    let relative =
        if relative > 0.0 { format!(" + {relative:.3e} × |value|") } else { String::new() };
    Some(format!(
        "{name}: its source was already lossy ({earlier}), so the bounds add up to {absolute:.3e}{relative}"
    ))
}
