//! The typical magnitude of a variable, from all its values or from a sample of them.

use std::collections::BTreeMap;

use fieldpack_array::{Array, Element, with_float};
use fieldpack_dataset::markers::Ordinary;
use serde::{Deserialize, Serialize};

/// The values that are looked at in a sample of an array.
const SAMPLES: usize = 64;
/// A bin is the exponent and the first four bits of the significand, so it is at most 6% wide.
const BIN_SHIFT: u32 = 48;
const BINS: usize = 1 << (63 - BIN_SHIFT);

/// A histogram of the magnitudes of ordinary values that are not zero. Histograms merge in any order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Magnitudes {
    bins: BTreeMap<u16, u64>,
    /// The values that it stands for, with the zeros and those that are not ordinary.
    total: u64,
}

fn bin(value: f64, ordinary: &Ordinary) -> Option<u16> {
    let counts = value != 0.0 && ordinary.contains(value);
    counts.then(|| (value.abs().to_bits() >> BIN_SHIFT) as u16)
}

impl Magnitudes {
    /// Adds a sample of an array of floats.
    pub fn sample(&mut self, values: &Array, ordinary: &Ordinary) {
        // An odd spacing seldom falls in step with an array's rows.
        let spacing = (values.layout().len() / SAMPLES) | 1;
        with_float!(values.data_type(), T => {
            for &value in values.values::<T>().iter().step_by(spacing) {
                if let Some(bin) = bin(Element::to_f64(value), ordinary) {
                    *self.bins.entry(bin).or_default() += spacing as u64;
                }
            }
        });
        self.total += values.layout().len() as u64;
    }

    /// Adds every value of an array of floats.
    pub fn count(&mut self, values: &Array, ordinary: &Ordinary) {
        let mut counts = vec![0u64; BINS];
        with_float!(values.data_type(), T => {
            for &value in values.values::<T>() {
                if let Some(bin) = bin(Element::to_f64(value), ordinary) {
                    counts[usize::from(bin)] += 1;
                }
            }
        });
        for (bin, count) in (0..).zip(counts).filter(|&(_, count)| count > 0) {
            *self.bins.entry(bin).or_default() += count;
        }
        self.total += values.layout().len() as u64;
    }

    /// Takes in the counts of another.
    pub fn merge(&mut self, other: &Self) {
        for (&bin, &count) in &other.bins {
            *self.bins.entry(bin).or_default() += count;
        }
        self.total += other.total;
    }

    /// The share of all values that are ordinary and not zero.
    pub(crate) fn counted_share(&self) -> f64 {
        self.bins.values().sum::<u64>() as f64 / self.total as f64
    }

    /// A magnitude just below which this `fraction` of those counted lie, if there are any.
    pub fn quantile(&self, fraction: f64) -> Option<f64> {
        let wanted = fraction * self.bins.values().sum::<u64>() as f64;
        let mut counted = 0;
        for (&bin, &count) in &self.bins {
            counted += count;
            if counted as f64 >= wanted {
                return Some(f64::from_bits(u64::from(bin) << BIN_SHIFT));
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zeros_markers_and_outliers_do_not_move_the_median() {
        let values = Array::vector(&[0.0, 0.0, 0.0, -999.0, -999.0, f32::NAN, 1e-9, -3.1, 1e30]);
        for add in [Magnitudes::sample, Magnitudes::count] {
            let mut magnitudes = Magnitudes::default();
            assert_eq!(magnitudes.quantile(0.5), None);
            add(&mut magnitudes, &values, &Ordinary::all_but(&[-999.0]));
            assert_eq!(magnitudes.quantile(0.5), Some(3.0));
        }
    }
}
