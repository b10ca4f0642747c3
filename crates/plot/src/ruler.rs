//! From values to places along an axis or a colour bar.

use fieldpack::{Result, support::ensure};

use crate::{
    geometry::Interval,
    scale::{Scale, median_magnitude},
};

/// A range is too short to divide if its length is at most this fraction of its high end.
const MIN_RELATIVE_LENGTH: f64 = 1e-13;

/// The ends that the user asks a scale to have. An end that is left out follows from the values.
///
/// On a scale with zero in the middle, a single limit is mirrored to the other side of zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Limits {
    /// The low end.
    pub min: Option<f64>,
    /// The high end.
    pub max: Option<f64>,
}

impl Limits {
    /// Leaves both ends to the values.
    pub(crate) const NONE: Self = Self {
        min: None,
        max: None,
    };

    fn given(self) -> impl Iterator<Item = f64> {
        [self.min, self.max].into_iter().flatten()
    }

    fn check(self, scale: Scale) -> Result<()> {
        let requirement = match scale {
            Scale::Log => "positive",
            _ => "finite",
        };
        ensure!(
            self.given().all(|limit| scale.can_show(limit)),
            Usage,
            "the scale's limits must be {requirement}"
        );
        if let (Some(min), Some(max)) = (self.min, self.max) {
            ensure!(
                min < max,
                Usage,
                "the scale's minimum must be below its maximum"
            );
        }
        Ok(())
    }
}

/// A scale with its two ends. It gives each value a *fraction*: 0 at one end and 1 at the other.
#[derive(Clone, Copy, Debug)]
pub struct Ruler {
    /// How values are spread along it.
    pub scale: Scale,
    pub(crate) range: Interval,
    /// The magnitude below which a signed logarithm is linear: it goes by `asinh(value / knee)`.
    /// Other scales have 0.
    pub knee: f64,
}

impl Ruler {
    /// The low end and the high one.
    pub fn ends(&self) -> [f64; 2] {
        [self.range.low, self.range.high]
    }

    pub(crate) fn linear(range: Interval) -> Self {
        Self {
            scale: Scale::Linear,
            range,
            knee: 0.0,
        }
    }

    /// A ruler that spans `values`, apart from the ends that `limits` give. It is never empty.
    pub(crate) fn fitting(scale: Scale, values: &[f64], limits: Limits) -> Result<Self> {
        limits.check(scale)?;
        let range = match scale {
            Scale::Linear | Scale::Log => nonempty_range(scale, values, limits),
            Scale::Diverging | Scale::SignedLog => range_about_zero(values, limits),
        };
        let knee = match scale {
            Scale::SignedLog => usual_knee(values, range.reach()),
            _ => 0.0,
        };
        Ok(Self { scale, range, knee })
    }

    /// A signed logarithm whose linear part ends at `knee`, if that is a positive number.
    pub(crate) fn with_knee(self, knee: Option<f64>) -> Self {
        match knee {
            Some(knee) if self.scale == Scale::SignedLog && Scale::Log.can_show(knee) => {
                Self { knee, ..self }
            }
            _ => self,
        }
    }

    /// The ruler that reaches as far to both sides of zero as this one does to either.
    pub(crate) fn mirrored(self) -> Self {
        let reach = self.range.reach();
        Self {
            range: Interval::new(-reach, reach),
            ..self
        }
    }

    /// The ruler with a margin of `fraction` of its length at each end, if `f64` has room for it.
    pub(crate) fn widened(self, fraction: f64) -> Self {
        let Interval { low, high } = self.range;
        let range = if self.scale == Scale::Log {
            let factor = (high / low).powf(fraction);
            Interval::new(low / factor, high * factor)
        } else {
            // The length itself might overflow.
            let margin = high * fraction - low * fraction;
            Interval::new(low - margin, high + margin)
        };
        let is_usable = |end: f64| end.is_normal() || (end == 0.0 && self.scale != Scale::Log);
        if is_usable(range.low) && is_usable(range.high) {
            Self { range, ..self }
        } else {
            self
        }
    }

    /// The place of a value, from 0 at the low end to 1 at the high one, or NaN if it has none.
    pub(crate) fn fraction(&self, value: f64) -> f64 {
        let range = self.range.map(|end| self.linearised(end));
        (self.linearised(value) - range.low) / range.length()
    }

    /// A function of the value that grows evenly along the ruler.
    fn linearised(&self, value: f64) -> f64 {
        match self.scale {
            // The difference of two halves cannot overflow.
            Scale::Linear | Scale::Diverging => value / 2.0,
            Scale::Log if value > 0.0 => value.ln(),
            Scale::Log => f64::NAN,
            Scale::SignedLog => (value / self.knee).asinh(),
        }
    }
}

/// The limits, or else the extremes of the values that the scale can show. It may be empty.
fn value_range(scale: Scale, values: &[f64], limits: Limits) -> Interval {
    let shown = values
        .iter()
        .copied()
        .filter(|&value| scale.can_show(value));
    let smallest = shown.clone().reduce(f64::min);
    let largest = shown.reduce(f64::max);
    let low = limits.min.or(smallest).or(limits.max).unwrap_or(1.0);
    let high = limits.max.or(largest).unwrap_or(low);
    Interval::new(low, high)
}

/// The values' range, with room made if they are all equal or all lie beyond a limit.
fn nonempty_range(scale: Scale, values: &[f64], limits: Limits) -> Interval {
    let range = value_range(scale, values, limits);
    if range.length() > MIN_RELATIVE_LENGTH * range.high.abs() {
        return range;
    }
    let value = limits.max.unwrap_or(range.low);
    let margin = if value == 0.0 {
        1.0
    } else {
        value.abs() / 10.0
    };
    Interval {
        low: limits.min.unwrap_or((value - margin).max(f64::MIN)),
        high: limits.max.unwrap_or((value + margin).min(f64::MAX)),
    }
}

/// The range between the limits. An end that is left out mirrors the other end, or else the values.
fn range_about_zero(values: &[f64], limits: Limits) -> Interval {
    let mut reach = value_range(Scale::Linear, values, Limits::NONE).reach();
    if reach == 0.0 {
        reach = 1.0;
    }
    // All values may lie on the wrong side of a limit, and the range must still have a length.
    let beyond = |limit: f64| reach.max(2.0 * limit.abs()).min(f64::MAX);
    match (limits.min, limits.max) {
        (Some(min), Some(max)) => Interval::new(min, max),
        (Some(min), None) if min < 0.0 => Interval::new(min, -min),
        (None, Some(max)) if max > 0.0 => Interval::new(-max, max),
        (Some(min), None) => Interval::new(min, beyond(min)),
        (None, Some(max)) => Interval::new(-beyond(max), max),
        (None, None) => Interval::new(-reach, reach),
    }
}

/// A knee that leaves most values in the logarithmic parts, and gives those two to six decades.
fn usual_knee(values: &[f64], reach: f64) -> f64 {
    let median = median_magnitude(values).unwrap_or(0.0);
    let knee = (median / 2.0).max(reach / 1e6).min(reach / 100.0);
    // Among the tiniest values it would be rounded to zero.
    knee.max(f64::MIN_POSITIVE)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(scale: Scale, values: &[f64], min: Option<f64>, max: Option<f64>) -> Interval {
        let limits = Limits { min, max };
        Ruler::fitting(scale, values, limits).unwrap().range
    }

    #[test]
    fn ends_come_from_the_limits_and_else_from_the_values() {
        let values = [-2.0, 0.5, f64::NAN, 8.0];
        let linear = range(Scale::Linear, &values, None, Some(4.0));
        assert_eq!(linear, Interval::new(-2.0, 4.0));
        let log = range(Scale::Log, &values, None, None);
        assert_eq!(log, Interval::new(0.5, 8.0));
        let diverging = range(Scale::Diverging, &values, Some(-3.0), None);
        assert_eq!(diverging, Interval::new(-3.0, 3.0));
    }

    #[test]
    fn a_range_with_nothing_in_it_gets_a_margin() {
        let equal = range(Scale::Linear, &[10.0, 10.0], None, None);
        assert_eq!(equal, Interval::new(9.0, 11.0));
        let all_below = range(Scale::Linear, &[1.0, 2.0], Some(10.0), None);
        assert_eq!(all_below, Interval::new(10.0, 11.0));
    }

    #[test]
    fn a_margin_may_end_at_zero_and_never_passes_the_largest_float() {
        let widened = Ruler::linear(Interval::new(1.0, 3.0)).widened(0.5);
        assert_eq!(widened.range, Interval::new(0.0, 4.0));
        assert_eq!(range(Scale::Linear, &[f64::MAX], None, None).high, f64::MAX);
    }

    #[test]
    fn every_scale_ends_at_the_limits_that_are_given() {
        for scale in Scale::ALL {
            let found = range(scale, &[-50.0, 1.0, 80.0], Some(2.0), Some(7.0));
            assert_eq!(found, Interval::new(2.0, 7.0), "{scale:?}");
        }
    }

    #[test]
    fn a_logarithm_has_its_middle_at_the_geometric_mean() {
        let ruler = Ruler::fitting(Scale::Log, &[1.0, 100.0], Limits::NONE).unwrap();
        assert!((ruler.fraction(10.0) - 0.5).abs() < 1e-15);
        assert!(ruler.fraction(0.0).is_nan());
        assert_eq!(ruler.widened(0.5).range, Interval::new(0.1, 1000.0));
    }

    #[test]
    fn impossible_limits_are_refused() {
        let refusal = |scale, min, max| {
            let error = Ruler::fitting(scale, &[1.0], Limits { min, max }).unwrap_err();
            error.to_string()
        };
        assert!(refusal(Scale::Log, Some(0.0), None).ends_with("positive"));
        assert!(refusal(Scale::Linear, None, Some(f64::NAN)).ends_with("finite"));
        assert!(refusal(Scale::Linear, Some(2.0), Some(2.0)).ends_with("below its maximum"));
    }
}
