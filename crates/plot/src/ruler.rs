//! From values to places along an axis or a colour bar, with round numbers to mark.

use std::{ops::Range, str::FromStr};

use fieldpack::{Error, Result, ensure};
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint, Ranged};

/// How values are spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
    pub(crate) const ALL: [(&str, Self); 4] = [
        ("linear", Self::Linear),
        ("log", Self::Log),
        ("diverging", Self::Diverging),
        ("symlog", Self::SignedLog),
    ];

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::Diverging | Self::SignedLog)
    }

    /// The one that shows the most of these values.
    pub(crate) fn suiting(values: &[f64]) -> Self {
        let largest = values
            .iter()
            .fold(0.0, |most: f64, own| most.max(own.abs()));
        let is_wide = typical(values).is_some_and(|size| largest > 30.0 * size);
        let has = |sign: f64| values.iter().any(|own| own * sign > 0.0);
        match (has(-1.0), has(1.0), is_wide) {
            (true, _, true) => Self::SignedLog,
            (true, true, false) => Self::Diverging,
            (false, _, true) => Self::Log,
            _ => Self::Linear,
        }
    }
}

/// The median size of the values that are not zero.
fn typical(values: &[f64]) -> Option<f64> {
    let mut sizes: Vec<f64> = values
        .iter()
        .map(|own| own.abs())
        .filter(|&own| own > 0.0)
        .collect();
    let middle = sizes.len().checked_sub(1)? / 2;
    Some(*sizes.select_nth_unstable_by(middle, f64::total_cmp).1)
}

impl FromStr for Scale {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        crate::choose(text, &Self::ALL)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Ruler {
    pub scale: Scale,
    pub low: f64,
    pub high: f64,
    /// The size below which a signed logarithm is linear.
    knee: f64,
}

impl Ruler {
    pub fn linear([low, high]: [f64; 2]) -> Self {
        Self {
            scale: Scale::Linear,
            low,
            high,
            knee: 0.0,
        }
    }

    /// Over the values, but for the limits that are given.
    pub fn fitting(scale: Scale, values: &[f64], [min, max]: [Option<f64>; 2]) -> Result<Self> {
        let is_log = scale == Scale::Log;
        let fits = |own: &f64| own.is_finite() && (!is_log || *own > 0.0);
        let limits = if is_log { "positive" } else { "finite" };
        ensure!(
            min.iter().chain(&max).all(fits),
            Usage,
            "the scale's limits must be {limits}"
        );
        let is_ordered = min.zip(max).is_none_or(|(min, max)| min < max);
        ensure!(
            is_ordered,
            Usage,
            "the scale's minimum must be below its maximum"
        );
        let knee = min.filter(|&own| scale == Scale::SignedLog && own > 0.0);
        let min = min.filter(|_| knee.is_none());
        let usable = || values.iter().copied().filter(fits);
        let mut low = min.or(usable().reduce(f64::min)).or(max).unwrap_or(1.0);
        let mut high = max.or(usable().reduce(f64::max)).unwrap_or(low);
        if scale.is_signed() {
            let given = min.iter().chain(&max).map(|own| own.abs()).reduce(f64::max);
            high = given.unwrap_or(low.abs().max(high.abs()));
            high = if high > 0.0 { high } else { 1.0 };
            low = -high;
        } else if high - low <= 1e-13 * high.abs() {
            let value = max.unwrap_or(low);
            let margin = if value == 0.0 {
                1.0
            } else {
                value.abs() / 10.0
            };
            (low, high) = (min.unwrap_or(value - margin), max.unwrap_or(value + margin));
        }
        let usual = || {
            typical(values)
                .map_or(0.0, |size| size / 2.0)
                .max(high / 1e6)
                .min(high / 100.0)
        };
        let knee = if scale == Scale::SignedLog {
            knee.unwrap_or_else(usual)
        } else {
            0.0
        };
        Ok(Self {
            scale,
            low,
            high,
            knee,
        })
    }

    /// The limits that give this ruler again.
    pub fn limits(&self) -> [f64; 2] {
        [
            if self.scale == Scale::SignedLog {
                self.knee
            } else {
                self.low
            },
            self.high,
        ]
    }

    /// With a margin of this part of its length at each end.
    pub fn widened(self, part: f64) -> Self {
        let Self {
            scale, low, high, ..
        } = self;
        let (factor, margin) = ((high / low).powf(part), high * part - low * part);
        let is_log = scale == Scale::Log;
        let ends = if is_log {
            [low / factor, high * factor]
        } else {
            [low - margin, high + margin]
        };
        if ends.iter().all(|end| end.is_normal()) {
            Self {
                low: ends[0],
                high: ends[1],
                ..self
            }
        } else {
            self
        }
    }

    fn stretched(&self, value: f64) -> f64 {
        match self.scale {
            // Halves, so that no difference overflows.
            Scale::Linear | Scale::Diverging => value / 2.0,
            Scale::Log if value > 0.0 => value.ln(),
            Scale::Log => f64::NAN,
            Scale::SignedLog => (value / self.knee).asinh(),
        }
    }

    /// From 0 at the low end to 1 at the high one, or NaN if a value has no place.
    pub fn fraction(&self, value: f64) -> f64 {
        let [value, low, high] = [value, self.low, self.high].map(|own| self.stretched(own));
        (value - low) / (high - low)
    }

    /// Round values, about `most` at most, and their labels.
    pub fn ticks(&self, most: usize) -> Vec<(f64, String)> {
        let decades = |low: f64, most: usize| {
            let (first, last) = (low.log10().ceil() as i32, self.high.log10().floor() as i32);
            let every = (last.saturating_sub(first).max(0) as usize / most.max(1)) + 1;
            (first..=last)
                .rev()
                .step_by(every)
                .map(|power| 10f64.powi(power))
                .collect::<Vec<_>>()
        };
        let labelled = |value: f64| (value, round(value, value.abs()));
        match self.scale {
            Scale::Log if self.high / self.low >= 100.0 => {
                decades(self.low, most).into_iter().map(labelled).collect()
            }
            Scale::Log if self.high / self.low >= 8.0 => decades(self.low / 10.0, usize::MAX)
                .into_iter()
                .flat_map(|decade| [decade, 2.0 * decade, 5.0 * decade])
                .filter(|own| (self.low..=self.high).contains(own))
                .map(labelled)
                .collect(),
            Scale::SignedLog => {
                let sides = decades(1.5 * self.knee, most / 2)
                    .into_iter()
                    .flat_map(|own| [own, -own]);
                sides.chain([0.0]).map(labelled).collect()
            }
            _ => self.even_ticks(most),
        }
    }

    fn even_ticks(&self, most: usize) -> Vec<(f64, String)> {
        let least = self.high / most as f64 - self.low / most as f64;
        let decade = 10f64.powf(least.log10().floor());
        let steps = [1.0, 2.0, 5.0].map(|own| own * decade);
        let step = steps
            .into_iter()
            .find(|&own| own >= least)
            .unwrap_or(10.0 * decade);
        let first = (self.low / step - 1e-9).ceil();
        let values = (0..=most).map(|count| (first + count as f64) * step);
        let size = self.low.abs().max(self.high.abs());
        values
            .filter(|&value| value <= self.high + step * 1e-9)
            .map(|value| (value, written(value, step, size)))
            .collect()
    }
}

/// An axis with its ticks chosen, as plotters takes it.
pub(crate) struct Ticked(pub Ruler, pub Vec<f64>);

impl Ranged for Ticked {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (first, last): (i32, i32)) -> i32 {
        first + (self.0.fraction(*value) * f64::from(last - first)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.1.clone()
    }

    fn range(&self) -> Range<f64> {
        self.0.low..self.0.high
    }
}

/// A number to the nearest `step`'s decade, without the zeros that would end it.
pub(crate) fn round(value: f64, step: f64) -> String {
    let text = written(value, step, value.abs());
    let (digits, power) = text.split_at(text.find('×').unwrap_or(text.len()));
    let digits = if digits.contains('.') {
        digits.trim_end_matches('0').trim_end_matches('.')
    } else {
        digits
    };
    match (digits.strip_suffix('1'), power.strip_prefix('×')) {
        (Some(sign @ ("" | "−")), Some(power)) => format!("{sign}{power}"),
        _ => format!("{digits}{power}"),
    }
}

/// With the power of ten that suits `size`.
fn written(value: f64, step: f64, size: f64) -> String {
    if value.abs() <= step / 2.0 {
        return "0".into();
    }
    let decade = |own: f64| (own.log10() + 1e-9).floor() as i32;
    let power = if (1e-2..1e5).contains(&size) {
        0
    } else {
        decade(size)
    };
    let decimals = power.saturating_sub(decade(step)).clamp(0, 15) as usize;
    let digits = format!("{:.decimals$}", value / 10f64.powi(power)).replace('-', "−");
    if power == 0 {
        digits
    } else {
        format!("{digits}×10{}", raised(&power.to_string()))
    }
}

fn raised(number: &str) -> String {
    let digit = |own: char| {
        own.to_digit(10)
            .and_then(|own| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(own as usize))
    };
    number
        .chars()
        .map(|own| digit(own).unwrap_or('⁻'))
        .collect()
}

/// Such as `density (1/m³)`.
pub(crate) fn label(name: &str, units: &str) -> String {
    let mut parts = units.split('^');
    let mut pretty = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let is_power = |own: char| own.is_ascii_digit() || own == '-';
        let (power, rest) = part.split_at(part.find(|own| !is_power(own)).unwrap_or(part.len()));
        pretty += &if power.is_empty() {
            "^".into()
        } else {
            raised(power)
        };
        pretty += rest;
    }
    if units.is_empty() {
        name.into()
    } else {
        format!("{name} ({pretty})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale, values: &[f64]) -> String {
        let mut ticks = Ruler::fitting(scale, values, [None; 2]).unwrap().ticks(6);
        ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
        ticks
            .into_iter()
            .map(|tick| tick.1)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[test]
    fn ticks_are_round_and_distinct() {
        assert_eq!(
            labels(Scale::Linear, &[-0.3, 0.9]),
            "−0.2 0 0.2 0.4 0.6 0.8"
        );
        assert_eq!(
            labels(Scale::Linear, &[1.0001e6, 1.00035e6])
                .split(' ')
                .next(),
            Some("1.00010×10⁶")
        );
        assert_eq!(labels(Scale::Log, &[0.0, 3e-10, 2e-7]), "10⁻⁹ 10⁻⁸ 10⁻⁷");
        assert_eq!(labels(Scale::Log, &[0.8, 30.0]), "1 2 5 10 20");
        assert_eq!(labels(Scale::Diverging, &[-1.0, 10.0]), "−10 −5 0 5 10");
        assert_eq!(
            labels(Scale::SignedLog, &[-200.0, 1.0, 1.0]),
            "−100 −10 −1 0 1 10 100"
        );
    }

    #[test]
    fn any_values_give_a_scale() {
        let cases = [
            &[][..],
            &[f64::NAN],
            &[0.0],
            &[-5.0],
            &[f64::MIN, f64::MAX],
            &[1e-300],
        ];
        for (values, (_, scale)) in cases
            .into_iter()
            .flat_map(|own| Scale::ALL.map(|all| (own, all)))
        {
            let ruler = Ruler::fitting(scale, values, [None; 2]).unwrap();
            assert!(
                ruler.low < ruler.high && ruler.ticks(6).len() <= 9,
                "{ruler:?}"
            );
        }
    }
}
