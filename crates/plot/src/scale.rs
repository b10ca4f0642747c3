//! The kinds of scale, and the choice of one that suits the values.

use std::str::FromStr;

use fieldpack::{Error, Result};

use crate::choice::choose;

/// Values get a logarithmic scale if their largest magnitude is over this many times the median.
const LOG_ABOVE_RATIO: f64 = 30.0;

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
    pub(crate) fn suiting(values: &[f64]) -> Self {
        let largest = values.iter().map(|value| value.abs()).fold(0.0, f64::max);
        let is_wide =
            median_magnitude(values).is_some_and(|median| largest > LOG_ABOVE_RATIO * median);
        let has_negative = values.iter().any(|&value| value < 0.0);
        let has_positive = values.iter().any(|&value| value > 0.0);
        if is_wide && has_negative {
            Self::SignedLog
        } else if is_wide {
            Self::Log
        } else if has_negative && has_positive {
            Self::Diverging
        } else {
            Self::Linear
        }
    }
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
    fn an_unknown_name_gets_the_list_of_known_ones() {
        assert_eq!("symlog".parse::<Scale>().unwrap(), Scale::SignedLog);
        assert_eq!(
            "ln".parse::<Scale>().unwrap_err().to_string(),
            r#""ln" is none of linear, log, diverging, symlog"#
        );
    }
}
