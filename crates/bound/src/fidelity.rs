//! A bound as it applies to one variable, and to one chunk of that.

use std::ops::Range;

use fieldpack_dataset::{
    Field,
    markers::{Extremes, Ordinary, Survey},
};
use serde::{Deserialize, Serialize};

use crate::{Bound, Magnitudes};

/// A bound as it applies to the values of one variable in one input file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fidelity {
    /// What was asked for, or lossless if that cannot apply.
    pub bound: Bound,
    /// Under an absolute bound or one from the range: that of each component.
    pub absolute: Vec<f64>,
    /// The values that may change.
    pub ordinary: Ordinary,
    /// That of all the values, whose markers `ordinary` then has. Without it, each chunk must look
    /// for its own.
    pub survey: Option<Survey>,
    /// Whether the bound was a ceiling, and has been tightened to suit the values.
    pub is_tightened: bool,
}

/// A ceiling is lowered to this fraction of a variable's typical magnitude.
const COARSEST: f64 = 0.1;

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
        let packing = field.meaning.packing;
        let data_type = field.data_type();
        let cannot_apply = match bound {
            Bound::Lossless => true,
            Bound::RelValue(_) => packing.offset != 0.0,
            Bound::Rate(_) | Bound::Precision(_) => data_type.size() < 4,
            Bound::Abs(_) | Bound::RelRange(_) => false,
        };
        if cannot_apply || !data_type.is_float() || field.is_categorical() {
            return Self::default();
        }
        let absolute = match bound {
            // The bound must also hold for the physical values.
            Bound::Abs(amount) => vec![amount / packing.scale.abs().max(1.0); field.components()],
            _ => Vec::new(),
        };
        Self {
            bound,
            absolute,
            ordinary: Ordinary::declared(field, fill_values),
            ..Self::default()
        }
    }

    /// Whether no value may change.
    pub fn is_lossless(&self) -> bool {
        self.bound == Bound::Lossless
    }

    /// Whether all values must be seen before any can be encoded.
    pub fn needs_survey(&self) -> bool {
        matches!(self.bound, Bound::RelRange(_)) && self.survey.is_none()
    }

    /// Takes in the survey of each component.
    pub fn apply_surveys(&mut self, components: &[Survey]) {
        let mut whole = Survey::default();
        for survey in components {
            whole.merge(survey);
        }
        self.ordinary.exclude(&whole.markers());
        if let Bound::RelRange(fraction) = self.bound {
            let range = |survey: &Survey| survey.extremes_without(&self.ordinary.markers);
            let bound = |survey: &Survey| fraction_of_range(fraction, range(survey));
            self.absolute = components.iter().map(bound).collect();
        }
        self.survey = Some(whole);
    }

    /// The markers that were known before any survey.
    pub fn declared_markers(&self) -> Vec<f64> {
        let found = self
            .survey
            .as_ref()
            .map(Survey::markers)
            .unwrap_or_default();
        self.ordinary
            .markers
            .iter()
            .copied()
            .filter(|marker| !found.contains(marker))
            .collect()
    }

    /// Whether some ordinary value is known to be below zero.
    pub fn has_negatives(&self) -> bool {
        let range = |survey: &Survey| survey.extremes_without(&self.ordinary.markers);
        self.survey
            .as_ref()
            .and_then(range)
            .is_some_and(|range| range.min < 0.0)
    }

    /// Whether a `sample` of the values leaves no doubt that [`Fidelity::tighten`] would do nothing.
    pub fn is_clearly_fine(&self, sample: &Magnitudes) -> bool {
        const MARGIN: f64 = 2.0;
        let lower_quartile = sample
            .quantile(0.25)
            .filter(|_| sample.counted_share() > 0.25);
        let bound = self.largest_absolute().unwrap_or(0.0);
        lower_quartile.is_some_and(|low| MARGIN * bound <= COARSEST * low)
    }

    /// Lowers an absolute bound that is a ceiling to a tenth of the typical one of `magnitudes`.
    pub fn tighten(&mut self, magnitudes: &Magnitudes) {
        let typical = magnitudes.quantile(0.5);
        // Where there is nothing but zeros, no error is needed.
        let coarsest = COARSEST * typical.unwrap_or(0.0);
        for bound in self.absolute.iter_mut().filter(|bound| **bound > coarsest) {
            *bound = coarsest;
            self.is_tightened = typical.is_some();
        }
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

/// `fraction` of the distance between some extremes.
pub fn fraction_of_range(fraction: f64, range: Option<Extremes>) -> f64 {
    let Some(Extremes { min, max }) = range else {
        return 0.0;
    };
    let amount = if (max - min).is_finite() {
        fraction * (max - min)
    } else {
        // Halving first keeps a range of ±MAX finite.
        fraction * (max / 2.0 - min / 2.0) * 2.0
    };
    amount.min(f64::MAX)
}
