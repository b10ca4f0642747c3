//! A bound as it applies to one variable, and to one chunk of that.

use std::ops::Range;

use fieldpack_model::{Field, markers};
use serde::{Deserialize, Serialize};

use crate::{Bound, Survey};

/// A bound as it applies to the values of one variable in one input file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fidelity {
    /// What was asked for, or lossless if that cannot apply.
    pub bound: Bound,
    /// Under an absolute bound or one from the range: that of each component.
    pub absolute: Vec<f64>,
    /// The finite values that must come back exactly, and that no other may turn into.
    pub markers: Vec<f64>,
    /// Whether `markers` has the undeclared ones. If not, each chunk must look for its own.
    pub is_surveyed: bool,
}

/// What one chunk is held to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Limit {
    /// The bits come back.
    Exact,
    /// `|error| ≤ E`.
    Abs(f64),
    /// `|error| ≤ E × |value|`.
    Rel(f64),
    /// See [`Bound::Rate`].
    Rate(f64),
    /// See [`Bound::Precision`].
    Precision(u32),
}

impl Fidelity {
    /// All that can be known without reading `field`. Integers and categories are lossless.
    pub fn new(field: &Field, bound: Bound, fill_values: &[f64]) -> Self {
        // Readers apply these to what is stored, and the bound must hold for what they then see.
        let number = |name: &str| field.attrs.get(name)?.as_f64();
        let scale = number("scale_factor").unwrap_or(1.0);
        let offset = number("add_offset").unwrap_or(0.0);

        let data_type = field.data_type();
        let cannot_apply = match bound {
            Bound::Lossless => true,
            Bound::RelValue(_) => offset != 0.0,
            Bound::Rate(_) | Bound::Precision(_) => data_type.size() < 4,
            Bound::Abs(_) | Bound::RelRange(_) => false,
        };
        if cannot_apply || !data_type.is_float() || field.is_categorical() {
            return Self::default();
        }
        let absolute = match bound {
            Bound::Abs(amount) => vec![amount / scale.abs().max(1.0); field.components()],
            _ => Vec::new(),
        };
        Self { bound, absolute, markers: markers::declared(field, fill_values), is_surveyed: false }
    }

    /// Whether no value may change.
    pub fn is_lossless(&self) -> bool {
        self.bound == Bound::Lossless
    }

    /// Whether all values must be seen before any can be encoded.
    pub fn needs_survey(&self) -> bool {
        matches!(self.bound, Bound::RelRange(_)) && !self.is_surveyed
    }

    /// Takes in the survey of each component.
    pub fn apply_surveys(&mut self, components: &[Survey]) {
        let mut whole = Survey::default();
        for survey in components {
            whole.merge(survey);
        }
        self.markers.extend(whole.markers());
        if let Bound::RelRange(fraction) = self.bound {
            let bound = |survey: &Survey| survey.fraction_of_range(fraction, &self.markers);
            self.absolute = components.iter().map(bound).collect();
        }
        self.is_surveyed = true;
    }

    /// The limit of a chunk that holds these components.
    pub fn limit(&self, components: Range<usize>) -> Limit {
        let bounds = self.absolute.get(components).unwrap_or_default();
        let tightest = bounds.iter().copied().reduce(f64::min);
        match (self.bound, tightest) {
            (Bound::RelValue(fraction), _) if fraction > 0.0 => Limit::Rel(fraction),
            (Bound::Rate(bits), _) => Limit::Rate(bits),
            (Bound::Precision(planes), _) => Limit::Precision(planes),
            (_, Some(bound)) if bound > 0.0 => Limit::Abs(bound),
            _ => Limit::Exact,
        }
    }

    /// The largest absolute bound of any component.
    pub fn largest_absolute(&self) -> Option<f64> {
        self.absolute.iter().copied().reduce(f64::max)
    }
}
