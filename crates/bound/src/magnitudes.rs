//! The typical magnitude of a variable, from a sample of its values.

use std::collections::BTreeMap;

use fieldpack_array::{Array, Element, with_float};
use serde::{Deserialize, Serialize};

/// The values that are looked at in each array.
const SAMPLES: usize = 64;
/// A bin is the exponent and the first four bits of the significand, so it is at most 6% wide.
const BIN_SHIFT: u32 = 48;

/// A histogram of the magnitudes of ordinary values that are not zero. Histograms merge in any order.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Magnitudes(BTreeMap<u16, u64>);

impl Magnitudes {
    /// Adds a sample of an array of floats.
    pub fn sample(&mut self, values: &Array, markers: &[f64]) {
        // An odd spacing seldom falls in step with an array's rows.
        let spacing = (values.layout().len() / SAMPLES) | 1;
        with_float!(values.data_type(), T => {
            for &value in values.values::<T>().iter().step_by(spacing) {
                let value = Element::to_f64(value);
                if value.is_finite() && value != 0.0 && !markers.contains(&value) {
                    let bin = (value.abs().to_bits() >> BIN_SHIFT) as u16;
                    *self.0.entry(bin).or_default() += spacing as u64;
                }
            }
        });
    }

    /// Takes in the counts of another.
    pub fn merge(&mut self, other: &Self) {
        for (&bin, &count) in &other.0 {
            *self.0.entry(bin).or_default() += count;
        }
    }

    /// The middle of the median's bin, if there are any values.
    pub fn median(&self) -> Option<f64> {
        let total: u64 = self.0.values().sum();
        let mut counted = 0;
        for (&bin, &count) in &self.0 {
            counted += count;
            if 2 * counted > total {
                return Some(f64::from_bits(
                    (u64::from(bin) << BIN_SHIFT) | (1 << (BIN_SHIFT - 1)),
                ));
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
        let mut magnitudes = Magnitudes::default();
        assert_eq!(magnitudes.median(), None);
        let values = [0.0, 0.0, 0.0, -999.0, -999.0, f32::NAN, 1e-9, -3.0, 1e30];
        magnitudes.sample(&Array::vector(&values), &[-999.0]);
        assert!((magnitudes.median().unwrap() - 3.0).abs() < 0.1);
    }
}
