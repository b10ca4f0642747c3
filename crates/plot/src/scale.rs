//! The kinds of scale, and the choice of one that suits the values.

use std::str::FromStr;

use fieldpack::{Error, Result};

use crate::{choice::choose, ruler::Limits};

/// Values get a logarithmic scale if their largest magnitude is over this many times the median.
const LOG_ABOVE_RATIO: f64 = 30.0;
/// Zero goes in the middle of an even scale only if the weaker sign reaches this fraction of the
/// stronger. Below it, nearly half of the colours would go unused.
const MIN_BALANCE: f64 = 0.25;
/// Small negative values are noise around zero if they are less than this share of all values.
const MAX_NOISE_SHARE: f64 = 0.05;

/// How values are spread along an axis or a colour bar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scale {
    /// Evenly.
    Linear,
    /// By their logarithm. Those that are not positive are left out.
    Log,
    /// Evenly, with zero in the middle.
    Diverging,
    /// With zero in the middle, and by their logarithm to either side of a linear part.
    SignedLog,
}

impl Scale {
    pub(crate) const ALL: [Self; 4] = [Self::Linear, Self::Log, Self::Diverging, Self::SignedLog];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::Log => "log",
            Self::Diverging => "diverging",
            Self::SignedLog => "symlog",
        }
    }

    pub(crate) fn has_zero_in_the_middle(self) -> bool {
        matches!(self, Self::Diverging | Self::SignedLog)
    }

    pub(crate) fn can_show(self, value: f64) -> bool {
        value.is_finite() && (self != Self::Log || value > 0.0)
    }

    /// The scale that shows the most of these values.
    ///
    /// A little of the other sign, such as a density gets from rounding, does not put zero in the
    /// middle.
    pub(crate) fn suiting(values: &[f64]) -> Self {
        let positive_reach = values.iter().copied().fold(0.0, f64::max);
        let negative_reach = -values.iter().copied().fold(0.0, f64::min);
        let stronger = positive_reach.max(negative_reach);
        let weaker = positive_reach.min(negative_reach);
        let Some(median) = median_magnitude(values) else {
            return Self::Linear;
        };
        if stronger > LOG_ABOVE_RATIO * median {
            if are_negatives_noise(values, median) {
                Self::Log
            } else {
                Self::SignedLog
            }
        } else if weaker / stronger >= MIN_BALANCE {
            Self::Diverging
        } else {
            Self::Linear
        }
    }

    /// This scale, or the nearest one that can end at the user's limits.
    pub(crate) fn allowing(self, limits: Limits) -> Self {
        let starts_below_zero = limits.min.is_some_and(|min| min < 0.0);
        let starts_at_zero_or_above = limits.min.is_some_and(|min| min >= 0.0);
        let ends_at_zero_or_below = limits.max.is_some_and(|max| max <= 0.0);
        match self {
            Self::Log if starts_below_zero => Self::SignedLog,
            Self::Log if limits.min == Some(0.0) || ends_at_zero_or_below => Self::Linear,
            Self::Diverging if starts_at_zero_or_above || ends_at_zero_or_below => Self::Linear,
            _ => self,
        }
    }
}

/// Whether any negative values are few, and all smaller than the `median` magnitude.
fn are_negatives_noise(values: &[f64], median: f64) -> bool {
    let known_count = values.iter().filter(|value| !value.is_nan()).count();
    let mut negatives = values.iter().filter(|&&value| value < 0.0);
    let are_few = (negatives.clone().count() as f64) < MAX_NOISE_SHARE * known_count as f64;
    are_few && negatives.all(|&value| -value < median)
}

impl FromStr for Scale {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        choose(text, &Self::ALL, Self::name)
    }
}

/// The median magnitude of the values that are neither zero nor NaN, if there are any.
pub(crate) fn median_magnitude(values: &[f64]) -> Option<f64> {
    let mut magnitudes: Vec<f64> = values
        .iter()
        .map(|value| value.abs())
        .filter(|&magnitude| magnitude > 0.0)
        .collect();
    let middle = magnitudes.len().checked_sub(1)? / 2;
    let (_, median, _) = magnitudes.select_nth_unstable_by(middle, f64::total_cmp);
    Some(*median)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scale_follows_the_signs_and_the_spread() {
        assert_eq!(Scale::suiting(&[0.0, 1.0, 2.0, 50.0]), Scale::Linear);
        assert_eq!(Scale::suiting(&[0.0, 1.0, 2.0, 70.0]), Scale::Log);
        assert_eq!(Scale::suiting(&[-1.0, -2.0, -3.0]), Scale::Linear);
        assert_eq!(Scale::suiting(&[-1.0, 2.0, 3.0]), Scale::Diverging);
        assert_eq!(Scale::suiting(&[-1.0, 2.0, 70.0]), Scale::SignedLog);
        assert_eq!(Scale::suiting(&[f64::NAN]), Scale::Linear);
    }

    #[test]
    fn a_little_of_the_other_sign_does_not_put_zero_in_the_middle() {
        assert_eq!(Scale::suiting(&[-2.0, 10.0, 20.0, 30.0]), Scale::Linear);
        assert_eq!(Scale::suiting(&[2.0, -10.0, -20.0, -30.0]), Scale::Linear);
        assert_eq!(Scale::suiting(&[-10.0, 20.0, 30.0]), Scale::Diverging);

        let mut density = vec![1.0; 50];
        density.extend([1000.0, -0.01]);
        assert_eq!(Scale::suiting(&density), Scale::Log);
        // One strong negative value is no noise, and a logarithm would hide it.
        density.push(-500.0);
        assert_eq!(Scale::suiting(&density), Scale::SignedLog);
    }

    #[test]
    fn an_automatic_scale_gives_way_to_the_limits() {
        let from = |min| Limits {
            min: Some(min),
            max: None,
        };
        assert_eq!(Scale::Log.allowing(from(1.0)), Scale::Log);
        assert_eq!(Scale::Log.allowing(from(0.0)), Scale::Linear);
        assert_eq!(Scale::Log.allowing(from(-5.0)), Scale::SignedLog);
        assert_eq!(Scale::Diverging.allowing(from(-1.0)), Scale::Diverging);
        assert_eq!(Scale::Diverging.allowing(from(0.0)), Scale::Linear);
    }

    #[test]
    fn an_unknown_name_gets_the_list_of_known_ones() {
        assert_eq!("symlog".parse::<Scale>().unwrap(), Scale::SignedLog);
        assert_eq!(
            "ln".parse::<Scale>().unwrap_err().to_string(),
            r#""ln" is none of linear, log, diverging, symlog"#
        );
    }
}
