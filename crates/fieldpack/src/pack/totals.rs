//! Adds up what has been written, step by step and section by section.
//!
//! The totals of a section are all that is kept of it, in memory and in the journal. Those of all
//! sections give the records in the store's metadata, and the warnings about bounds.

use std::collections::BTreeMap;

use fieldpack_bound::{Bound, Fidelity};
use fieldpack_dataset::{Field, Record, markers::Survey};
use fieldpack_zarr::{Findings, Written};
use serde::{Deserialize, Serialize};

use super::prepared::PreparedField;
use crate::form::{FieldKey, History};

/// A bound above this fraction of a variable's typical magnitude gets a warning.
pub(crate) const COARSE_FRACTION: f64 = 0.01;

/// The totals of consecutive steps.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub history: History,
    pub fields: BTreeMap<FieldKey, FieldTotals>,
}

/// The totals of one planned field.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct FieldTotals {
    /// The size of its values without compression.
    pub raw_bytes: u64,
    /// The setting that applied. It is lossless only if it was so in every step.
    bound: Bound,
    /// The largest absolute bound or floor that the setting came to, in any step and component.
    abs_bound: Option<f64>,
    /// The lowest that it was tightened to, if it was a ceiling.
    tightened_to: Option<f64>,
    /// The fill markers that the source or the user declared, ascending.
    declared_markers: Vec<f64>,
    /// The survey of the steps that had one before they were encoded.
    survey: Survey,
    /// A record that holds for all steps of the source, if any of them was lossy already.
    source_record: Option<Record>,
    /// In the order of the field's arrays.
    pub arrays: Vec<ArrayTotals>,
}

/// The totals of one array.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ArrayTotals {
    pub written: Written,
    /// The length of the first axis in each step.
    pub row_counts: Vec<usize>,
}

impl Totals {
    /// Adds the steps that come next.
    pub(super) fn append(&mut self, later: Self) {
        self.history.append(later.history);
        for (key, field) in later.fields {
            self.fields.entry(key).or_default().append(field);
        }
    }
}

/// About what a store of `stored_bytes` would take with the predictive codec, if that is much less.
pub(super) fn predictive_size(totals: &Totals, stored_bytes: u64) -> Option<u64> {
    const WORTH_SAYING: f64 = 1.5;
    let arrays = totals.fields.values().flat_map(|field| &field.arrays);
    let saving = |array: &ArrayTotals| {
        array
            .written
            .findings
            .comparison
            .saving(array.written.bytes)
    };
    let estimate = stored_bytes - arrays.map(saving).sum::<u64>();
    (stored_bytes as f64 >= WORTH_SAYING * estimate as f64).then_some(estimate)
}

impl ArrayTotals {
    /// Counts the rows of the next step's `values`. A scalar has one.
    pub(super) fn add_step(&mut self, values: &Field) {
        self.row_counts
            .push(values.shape().first().copied().unwrap_or(1));
    }
}

impl FieldTotals {
    /// Counts the next step's `field`, which goes to `array_count` arrays.
    pub(super) fn add_step(&mut self, field: &Field, fidelity: &Fidelity, array_count: usize) {
        let abs_bound = fidelity.largest_absolute();
        self.append(Self {
            raw_bytes: field.stored_size(),
            bound: fidelity.bound,
            abs_bound,
            tightened_to: if fidelity.is_tightened {
                abs_bound
            } else {
                None
            },
            declared_markers: fidelity.declared_markers(),
            survey: fidelity.survey.clone().unwrap_or_default(),
            source_record: field
                .meaning
                .record
                .clone()
                .filter(|record| !record.is_lossless()),
            arrays: vec![ArrayTotals::default(); array_count],
        });
    }

    /// Takes in what other processes found as they encoded chunks of its one array.
    pub(super) fn add_prepared(&mut self, prepared: &PreparedField) {
        merge_optional(&mut self.abs_bound, prepared.largest_absolute, f64::max);
        self.arrays[0].written.findings.merge(&prepared.findings);
    }

    fn append(&mut self, later: Self) {
        self.raw_bytes += later.raw_bytes;
        if later.bound != Bound::Lossless {
            self.bound = later.bound;
        }
        merge_optional(&mut self.abs_bound, later.abs_bound, f64::max);
        merge_optional(&mut self.tightened_to, later.tightened_to, f64::min);
        self.declared_markers = sorted_union(&self.declared_markers, &later.declared_markers);
        self.survey.merge(&later.survey);
        merge_optional(
            &mut self.source_record,
            later.source_record,
            |earlier, later| earlier.or(&later),
        );

        self.arrays
            .resize(later.arrays.len(), ArrayTotals::default());
        for (array, later) in self.arrays.iter_mut().zip(later.arrays) {
            array.written.merge(&later.written);
            array.row_counts.extend(later.row_counts);
        }
    }

    /// The record of one of its arrays, with errors counted from the first source. Values
    /// that have lost nothing more may keep the record that they came with.
    pub(super) fn record(&self, array: &ArrayTotals, keeps_records: bool) -> Record {
        let findings = &array.written.findings;
        // Markers were found either beforehand, or by each chunk as it was encoded.
        let mut survey = self.survey.clone();
        survey.merge(&findings.survey);
        let mut record = Record {
            bound: self.bound.to_string(),
            rel_bound: self.bound.fraction_of_value(),
            max_error: findings.errors.absolute,
            markers: sorted_union(&self.declared_markers, &survey.markers()),
            stored_bytes: array.written.bytes,
            ..Record::default()
        };
        match self.bound {
            Bound::RelValue(_) => record.max_rel_error = Some(findings.errors.relative),
            Bound::RelValueWithFloor { .. } => record.floor = self.abs_bound,
            _ => record.abs_bound = self.abs_bound,
        }
        match &self.source_record {
            Some(source) if keeps_records && record.is_lossless() => Record {
                stored_bytes: record.stored_bytes,
                ..source.clone()
            },
            Some(source) => record.after(source),
            None => record,
        }
    }

    /// A warning, if the bound of the variable `name` was tightened, or is large beside its values.
    ///
    /// Most values of distributions are traces below their `sparsity_threshold`, so a bound within
    /// that is never too large.
    pub(super) fn bound_warning(
        &self,
        name: &str,
        sparsity_threshold: Option<f64>,
    ) -> Option<String> {
        if let Some(tightened) = self.tightened_to {
            let setting = self.bound;
            let what_happened = match setting {
                Bound::RelValueWithFloor { floor, .. } => format!(
                    "the floor {floor:e} would apply to most of its values, so it is tightened \
                     to {tightened:.2e}"
                ),
                _ => format!(
                    "{setting} would erase its values, so it is tightened to {tightened:.2e}, \
                     a tenth of their typical magnitude"
                ),
            };
            return Some(format!(
                "{name}: {what_happened}: --bound {name}={setting} overrides that"
            ));
        }

        let typical = self.typical_magnitude()?;
        let amount = match self.bound {
            Bound::RelValue(fraction) => fraction * typical,
            Bound::RelValueWithFloor { fraction, .. } => self.abs_bound?.max(fraction * typical),
            _ => self.abs_bound?,
        };
        if amount <= COARSE_FRACTION * typical || amount <= sparsity_threshold.unwrap_or(0.0) {
            return None;
        }
        let percent = 100.0 * amount / typical;
        let advice = match self.bound {
            Bound::RelValue(_) | Bound::RelValueWithFloor { .. } => "",
            _ => ": --rel-value keeps small values",
        };
        Some(format!(
            "{name}: the bound {amount:.2e} is {percent:.1}% of its typical magnitude \
             {typical:.1e}{advice}"
        ))
    }

    /// The median magnitude of the values that the encoder sampled, if it did.
    fn typical_magnitude(&self) -> Option<f64> {
        let mut findings = Findings::default();
        for array in &self.arrays {
            findings.merge(&array.written.findings);
        }
        findings.magnitudes.quantile(0.5)
    }
}

/// Combines `total` with `later` if both are present, and otherwise keeps the one that is.
fn merge_optional<T>(total: &mut Option<T>, later: Option<T>, combine: impl FnOnce(T, T) -> T) {
    *total = match (total.take(), later) {
        (Some(earlier), Some(later)) => Some(combine(earlier, later)),
        (earlier, later) => earlier.or(later),
    };
}

fn sorted_union(some: &[f64], others: &[f64]) -> Vec<f64> {
    let mut all = [some, others].concat();
    all.sort_by(f64::total_cmp);
    all.dedup();
    all
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Array;

    use super::*;

    fn add_step(totals: &mut FieldTotals, field: &Field, bound: Bound, fill_value: f64) {
        totals.add_step(field, &Fidelity::new(field, bound, &[fill_value]), 1);
    }

    fn four_floats() -> Field {
        Field::from_array("v", Array::vector(&[0.0f32; 4]))
    }

    #[test]
    fn a_record_holds_for_every_step() {
        let mut totals = FieldTotals::default();
        add_step(&mut totals, &four_floats(), Bound::Abs(0.5), -9.0);
        add_step(&mut totals, &four_floats(), Bound::Abs(0.25), -99.0);
        add_step(&mut totals, &four_floats(), Bound::Lossless, -9.0);

        let record = totals.record(&totals.arrays[0], false);
        assert_eq!(totals.raw_bytes, 3 * 16);
        assert_eq!(record.abs_bound, Some(0.5));
        assert_eq!(record.markers, [-99.0, -9.0]);
        assert!(!record.is_lossless());
    }

    #[test]
    fn the_loss_of_one_step_of_the_source_adds_to_the_bound() {
        let mut lossy = four_floats();
        let earlier = Record {
            bound: Bound::Abs(2.0).to_string(),
            abs_bound: Some(2.0),
            ..Record::default()
        };
        lossy.meaning.record = Some(earlier.clone());

        let mut totals = FieldTotals::default();
        add_step(&mut totals, &lossy, Bound::Abs(0.5), -9.0);
        add_step(&mut totals, &four_floats(), Bound::Abs(0.5), -9.0);
        let record = totals.record(&totals.arrays[0], false);
        assert_eq!(record.abs_bound, Some(2.5));
        assert_eq!(record.source_bound, Some(earlier.bound));
    }
}
