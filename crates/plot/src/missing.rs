//! The numbers that stand for missing data though no attribute says so.
//!
//! Such a *marker* is known by how far it stands from the other values, so one cell or a small
//! window cannot tell. The viewer therefore keeps the markers that it has found for later pictures.

use fieldpack::dataset::markers::{NETCDF_FILL, Survey};

/// The markers that are known so far.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub(crate) struct Markers(pub Vec<f64>);

impl Markers {
    /// Whether a value is no data.
    pub fn is_missing(&self, value: f64) -> bool {
        value.is_nan() || value == NETCDF_FILL || self.0.contains(&value)
    }

    /// Learns the markers among `values`, and makes NaN of all that has no place on a scale:
    /// missing values and infinities.
    pub fn find_and_blank(&mut self, values: &mut [f64]) {
        for marker in Survey::of(values).markers() {
            if !self.0.contains(&marker) {
                self.0.push(marker);
            }
        }
        for value in values {
            if value.is_infinite() || self.is_missing(*value) {
                *value = f64::NAN;
            }
        }
    }
}

/// As [`Markers::find_and_blank`], for values that are looked at alone.
pub(crate) fn blank_markers(values: &mut [f64]) {
    Markers::default().find_and_blank(values);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn infinities_and_undeclared_markers_are_blanked() {
        let mut values = [1.0, 9.97e36, 2.0, f64::NEG_INFINITY];
        blank_markers(&mut values);
        assert_eq!(values.map(f64::is_nan), [false, true, false, true]);
    }
}
