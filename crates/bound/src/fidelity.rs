//! A bound as it applies to one variable.
//!
//! A [`Fidelity`] is made from the variable's metadata, and may then learn from its values twice.
//! A [`Survey`] gives the range and the undeclared markers. [`Magnitudes`] lower an absolute bound
//! that is a *ceiling*, which is one that several variables share: their units differ, so it may be
//! far too coarse for one of them.

use std::ops::Range;

use fieldpack_array::Region;
use fieldpack_dataset::{
    Field,
    markers::{Extremes, Ordinary, Survey},
};
use serde::{Deserialize, Serialize};

use crate::{
    kind::{Bound, Limit},
    magnitudes::Magnitudes,
};

/// A ceiling is lowered to at most this fraction of a variable's median magnitude.
const MAX_FRACTION_OF_MEDIAN: f64 = 0.1;

/// A bound as it applies to the values of one variable in one input file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Fidelity {
    /// What was asked for, or lossless if that cannot apply.
    pub bound: Bound,
    /// The absolute bound of each component, under [`Bound::Abs`] and [`Bound::RelRange`]. Under
    /// [`Bound::RelValueWithFloor`] it is the floor.
    pub absolute: Vec<f64>,
    /// The values that may change.
    pub ordinary: Ordinary,
    /// The survey of all the values, whose markers `ordinary` then has. Without it, each chunk must
    /// look for its own.
    pub survey: Option<Survey>,
    /// Whether the bound was a ceiling, and has been tightened to suit the values.
    pub is_tightened: bool,
    /// If the values came from several files, the bounds that the range of each one gave.
    /// `absolute` is then the largest of those.
    pub stretches: Stretches,
}

/// The parts of a variable that follow each other along its time axis, each from one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stretches {
    axis: usize,
    in_order: Vec<Stretch>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Stretch {
    indices: Range<usize>,
    /// The bound of each component.
    absolute: Vec<f64>,
}

/// The survey of each component of the values that one file has of a variable.
pub struct SurveyedStretch {
    /// Their indices along the time axis.
    pub indices: Range<usize>,
    /// One for each component.
    pub components: Vec<Survey>,
}

impl Fidelity {
    /// All that can be known without reading `field`. `fill_values` are markers from the user.
    ///
    /// Integers and categories are lossless under any bound.
    pub fn new(field: &Field, bound: Bound, fill_values: &[f64]) -> Self {
        if !can_apply(bound, field) {
            return Self::default();
        }
        let mut absolute = Vec::new();
        if let Bound::Abs(amount) | Bound::RelValueWithFloor { floor: amount, .. } = bound {
            // The bound must also hold for the physical values, whose errors the scale multiplies.
            let magnification = field.meaning.packing.scale.abs().max(1.0);
            absolute = vec![amount / magnification; field.components()];
        }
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

    /// Takes in the survey of each component. Markers are those of the whole variable.
    pub fn apply_surveys(&mut self, components: &[Survey]) {
        let mut whole = Survey::default();
        for survey in components {
            whole.merge(survey);
        }
        self.ordinary.exclude(&whole.markers());
        if let Bound::RelRange(fraction) = self.bound {
            self.absolute = components
                .iter()
                .map(|survey| fraction_of_range(fraction, self.ordinary_range(survey)))
                .collect();
        }
        self.survey = Some(whole);
    }

    /// As [`Fidelity::apply_surveys`], for a variable whose values along `axis` came from several
    /// files. Each keeps the bound that its own range gives.
    pub fn apply_surveys_of_stretches(&mut self, axis: usize, stretches: &[SurveyedStretch]) {
        let mut components: Vec<Survey> = Vec::new();
        for stretch in stretches {
            components.resize(stretch.components.len(), Survey::default());
            for (whole, part) in components.iter_mut().zip(&stretch.components) {
                whole.merge(part);
            }
        }
        self.apply_surveys(&components);
        let Bound::RelRange(fraction) = self.bound else {
            return;
        };

        self.absolute.fill(0.0);
        self.stretches.axis = axis;
        for stretch in stretches {
            let bound_of = |survey| fraction_of_range(fraction, self.ordinary_range(survey));
            let absolute: Vec<f64> = stretch.components.iter().map(bound_of).collect();
            for (largest, &bound) in self.absolute.iter_mut().zip(&absolute) {
                *largest = largest.max(bound);
            }
            self.stretches.in_order.push(Stretch {
                indices: stretch.indices.clone(),
                absolute,
            });
        }
    }

    fn ordinary_range(&self, survey: &Survey) -> Option<Extremes> {
        survey.extremes_without(&self.ordinary.markers)
    }

    /// The markers that were known before any survey.
    pub fn declared_markers(&self) -> Vec<f64> {
        let mut markers = self.ordinary.markers.clone();
        if let Some(survey) = &self.survey {
            let found = survey.markers();
            markers.retain(|marker| !found.contains(marker));
        }
        markers
    }

    /// Whether some ordinary value is known to be below zero.
    pub fn has_negatives(&self) -> bool {
        let Some(survey) = &self.survey else {
            return false;
        };
        self.ordinary_range(survey)
            .is_some_and(|range| range.min < 0.0)
    }

    /// Whether a `sample` of the values leaves no doubt that [`Fidelity::tighten`] would do
    /// nothing.
    ///
    /// A sample can mislead, so it must have enough values that count. Its lower quartile stands in
    /// for the median, and with a margin.
    pub fn is_clearly_fine(&self, sample: &Magnitudes) -> bool {
        const MIN_COUNTED_SHARE: f64 = 0.25;
        const MARGIN: f64 = 2.0;
        let Some(lower_quartile) = sample.quantile(0.25) else {
            return false;
        };
        let bound = self.largest_absolute().unwrap_or(0.0);
        sample.counted_share() > MIN_COUNTED_SHARE
            && MARGIN * bound <= self.max_fraction_of_median() * lower_quartile
    }

    /// A ceiling is lowered to this fraction of the median magnitude. A floor is meant for values
    /// near zero, so the typical value must still keep the relative bound.
    fn max_fraction_of_median(&self) -> f64 {
        match self.bound.fraction_of_value() {
            Some(fraction) => fraction.min(MAX_FRACTION_OF_MEDIAN),
            None => MAX_FRACTION_OF_MEDIAN,
        }
    }

    /// Treats the absolute bound or the floor as a ceiling, and lowers it to suit the median
    /// magnitude.
    pub fn tighten(&mut self, magnitudes: &Magnitudes) {
        let median = magnitudes.quantile(0.5);
        // Where there is nothing but zeros, no error is needed, and there is nothing to report.
        let max_bound = self.max_fraction_of_median() * median.unwrap_or(0.0);
        for bound in &mut self.absolute {
            if *bound > max_bound {
                *bound = max_bound;
                self.is_tightened = median.is_some();
            }
        }
    }

    /// The limit of a chunk that holds these components, which is the tightest of theirs.
    pub fn limit(&self, components: Range<usize>) -> Limit {
        self.limit_with(tightest(&self.absolute, components))
    }

    /// As [`Fidelity::limit`] for the chunk that holds `region` of the variable, which may have
    /// values from several files.
    pub fn limit_in(&self, region: &Region, components: Range<usize>) -> Limit {
        let Stretches { axis, in_order } = &self.stretches;
        let mut absolute = tightest(&self.absolute, components.clone());
        if !in_order.is_empty() {
            let indices = region.range(*axis);
            let first = in_order.partition_point(|stretch| stretch.indices.end <= indices.start);
            let end = in_order.partition_point(|stretch| stretch.indices.start < indices.end);
            for stretch in &in_order[first..end] {
                absolute = absolute.min(tightest(&stretch.absolute, components.clone()));
            }
        }
        self.limit_with(absolute)
    }

    fn limit_with(&self, absolute: f64) -> Limit {
        let fraction = self.bound.fraction_of_value().unwrap_or(0.0);
        match self.bound {
            Bound::Rate(bits) => Limit::Rate(bits),
            Bound::Precision(planes) => Limit::Precision(planes),
            _ if fraction > 0.0 => Limit::Rel {
                fraction,
                floor: absolute,
            },
            _ if absolute > 0.0 => Limit::Abs(absolute),
            _ => Limit::Exact,
        }
    }

    /// The largest absolute bound of any component.
    pub fn largest_absolute(&self) -> Option<f64> {
        self.absolute.iter().copied().reduce(f64::max)
    }
}

/// The least of the `bounds` of some components, or zero if they have none.
fn tightest(bounds: &[f64], components: Range<usize>) -> f64 {
    let bounds = bounds.get(components).unwrap_or_default();
    bounds.iter().copied().reduce(f64::min).unwrap_or(0.0)
}

/// Whether `field` can take any error under `bound`.
fn can_apply(bound: Bound, field: &Field) -> bool {
    let data_type = field.data_type();
    if !data_type.is_float() || field.is_categorical() {
        return false;
    }
    match bound {
        Bound::Lossless => false,
        Bound::Abs(_) | Bound::RelRange(_) => true,
        // With an offset, a fraction of the stored value is not that fraction of the physical one.
        Bound::RelValue(_) | Bound::RelValueWithFloor { .. } => field.meaning.packing.offset == 0.0,
        // ZFP has no type for `f16`.
        Bound::Rate(_) | Bound::Precision(_) => data_type.size() >= size_of::<f32>(),
    }
}

/// `fraction` of the distance between some extremes, or zero without any. It is always finite.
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

#[cfg(test)]
mod tests {
    use fieldpack_array::{Array, Element, f16};

    use super::*;
    use crate::{round, survey};

    fn field_of<T: Element>(values: &[T]) -> Field {
        Field::from_array("v", Array::vector(values))
    }

    fn magnitudes_of(values: &[f64]) -> Magnitudes {
        let mut magnitudes = Magnitudes::default();
        magnitudes.count(&Array::vector(values), &Ordinary::default());
        magnitudes
    }

    fn under(bound: Bound) -> Fidelity {
        Fidelity::new(&field_of(&[0f64]), bound, &[])
    }

    #[test]
    fn a_bound_that_cannot_apply_becomes_exact() {
        let limit = |field: Field, bound| Fidelity::new(&field, bound, &[]).limit(0..1);
        let floats = || field_of(&[0f32]);
        let labels = floats().with_attr("flag_values", 0);
        let shifted = floats().with_attr("add_offset", 273.15);

        let tenth = Limit::Rel {
            fraction: 0.1,
            floor: 0.0,
        };
        assert_eq!(limit(floats(), Bound::RelValue(0.1)), tenth);
        assert_eq!(limit(floats(), Bound::Rate(8.0)), Limit::Rate(8.0));
        assert_eq!(limit(floats(), Bound::Abs(0.0)), Limit::Exact);
        assert_eq!(limit(field_of(&[0i32]), Bound::Abs(5.0)), Limit::Exact);
        assert_eq!(limit(labels, Bound::Abs(5.0)), Limit::Exact);
        assert_eq!(limit(shifted, Bound::RelValue(0.1)), Limit::Exact);
        assert_eq!(
            limit(field_of(&[f16::ZERO]), Bound::Rate(8.0)),
            Limit::Exact
        );
    }

    #[test]
    fn an_absolute_bound_holds_for_stored_and_for_physical_values() {
        let limit = |scale: f64| {
            let field = field_of(&[0f32]).with_attr("scale_factor", scale);
            Fidelity::new(&field, Bound::Abs(1.0), &[]).limit(0..1)
        };
        assert_eq!(limit(-4.0), Limit::Abs(0.25));
        assert_eq!(limit(0.5), Limit::Abs(1.0));
    }

    #[test]
    fn each_component_has_its_own_range_without_the_markers() {
        let mut fidelity = Fidelity::new(&field_of(&[0f64]), Bound::RelRange(0.25), &[-1.0]);
        assert!(fidelity.needs_survey());
        fidelity.apply_surveys(&[
            Survey::of(&[0.0, 8.0, -9999.0]),
            Survey::of(&[1.0, 5.0]),
            Survey::of(&[3.0]),
        ]);
        assert_eq!(fidelity.limit(0..1), Limit::Abs(2.0));
        assert_eq!(fidelity.limit(0..2), Limit::Abs(1.0));
        assert_eq!(fidelity.limit(2..3), Limit::Exact);
        assert_eq!(fidelity.ordinary.markers, [-1.0, -9999.0]);
        assert_eq!(fidelity.declared_markers(), [-1.0]);
        assert!(!fidelity.has_negatives() && !fidelity.needs_survey());
    }

    #[test]
    fn the_widest_range_gives_a_finite_bound() {
        let widest = Extremes::of([f64::MIN, f64::MAX]);
        assert_eq!(fraction_of_range(0.25, widest), f64::MAX / 2.0);
        assert_eq!(fraction_of_range(3.0, widest), f64::MAX);
    }

    #[test]
    fn a_ceiling_is_lowered_to_a_tenth_of_the_median() {
        let tightened = |bound: f64, values: &[f64]| {
            let mut fidelity = under(Bound::Abs(bound));
            fidelity.tighten(&magnitudes_of(values));
            fidelity
        };
        let coarse = tightened(5.0, &[0.0, 1.0, -10.0, 1e9]);
        assert_eq!(coarse.limit(0..1), Limit::Abs(1.0));
        assert!(coarse.is_tightened);
        assert_eq!(tightened(0.5, &[10.0]), under(Bound::Abs(0.5)));
        assert_eq!(tightened(5.0, &[0.0]).limit(0..1), Limit::Exact);
    }

    #[test]
    fn a_floor_that_is_a_ceiling_leaves_the_median_its_relative_bound() {
        let fraction = 1.0 / 64.0;
        let mut fidelity = under(Bound::RelValueWithFloor {
            fraction,
            floor: 5.0,
        });
        assert_eq!(
            fidelity.limit(0..1),
            Limit::Rel {
                fraction,
                floor: 5.0
            }
        );
        assert!(!fidelity.is_clearly_fine(&magnitudes_of(&[128.0])));
        fidelity.tighten(&magnitudes_of(&[0.0, 1.0, -128.0, 1e9]));
        assert_eq!(
            fidelity.limit(0..1),
            Limit::Rel {
                fraction,
                floor: 2.0
            }
        );
    }

    #[test]
    fn a_sample_clears_a_bound_only_with_a_margin_and_enough_values() {
        let is_fine = |bound, values: &[f64]| {
            under(Bound::Abs(bound)).is_clearly_fine(&magnitudes_of(values))
        };
        assert!(is_fine(0.5, &[10.0]));
        assert!(!is_fine(0.6, &[10.0]));
        assert!(!is_fine(0.5, &[10.0, 0.0, 0.0, 0.0]));
    }

    #[test]
    fn an_undeclared_marker_stays_exact_and_does_not_loosen_the_bound() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..300 {
            let marker = random.choice([-9999.0, -999.9, 1e30, 9.969_21e36]).unwrap();
            let range = 10f32.powi(random.i32(-20..3));
            let mut originals = vec![marker, 0.0, range];
            originals.extend((0..700).map(|_| range * random.f32()));
            let fraction = 10f64.powf(-5.0 * random.f64());

            let mut values = Array::vector(&originals);
            let mut fidelity = Fidelity::new(&field_of(&originals), Bound::RelRange(fraction), &[]);
            fidelity.apply_surveys(&[survey(f32::TYPE, values.bytes(), &fidelity.ordinary)]);
            let errors = round(&mut values, fidelity.limit(0..1), &fidelity.ordinary);

            assert!(errors.absolute > 0.0);
            let results = values.values::<f32>();
            assert_eq!(results[..2], [marker, 0.0]);
            for (&before, &after) in originals.iter().zip(results).skip(1) {
                let error = (f64::from(after) - f64::from(before)).abs();
                assert!(error <= fraction * f64::from(range) && after >= 0.0);
            }
        }
    }
}
