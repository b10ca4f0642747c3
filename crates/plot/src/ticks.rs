//! The round numbers that are marked along a ruler.

use crate::{
    geometry::Interval,
    ruler::Ruler,
    scale::Scale,
    text::{aligned_number, is_plain, power_of_ten, short_number},
};

/// Round numbers are these times a power of ten.
const ROUND_FACTORS: [f64; 3] = [1.0, 2.0, 5.0];
/// A logarithm whose ends are at least this ratio apart is marked at powers of ten alone.
const MIN_RATIO_FOR_POWERS: f64 = 100.0;
/// A logarithm whose ends are less than this ratio apart is marked evenly.
const MIN_RATIO_FOR_FACTORS: f64 = 8.0;
/// A logarithm whose ends are this ratio apart has no room for minor ticks.
const MAX_RATIO_FOR_MINOR: f64 = 1e9;
const USUAL_COUNT: usize = 8;
/// The fraction of a step by which rounding may put a tick beyond an end.
const SLACK: f64 = 1e-9;

/// A marked value.
#[derive(Clone, Debug)]
pub struct Tick {
    /// Where it is.
    pub value: f64,
    /// What is written there.
    pub label: String,
}

impl Tick {
    /// A tick at a value that has one significant digit.
    fn round(value: f64) -> Self {
        Self {
            value,
            label: short_number(value, value.abs()),
        }
    }
}

/// The ticks of a ruler, in no set order. There are at most a few more than `max_count`.
pub(crate) fn ticks(ruler: &Ruler, max_count: usize) -> Vec<Tick> {
    let range = ruler.range;
    let ratio = range.high / range.low;
    let values = match ruler.scale {
        Scale::Log if ratio >= MIN_RATIO_FOR_POWERS => powers_of_ten(range, max_count),
        Scale::Log if ratio >= MIN_RATIO_FOR_FACTORS => multiples_of_powers(range, &ROUND_FACTORS),
        Scale::SignedLog => signed_powers_of_ten(ruler, max_count),
        _ => return even_ticks(range, max_count),
    };
    // Limits may leave a signed logarithm too short for powers of ten.
    if ruler.scale == Scale::SignedLog && values.len() < 2 {
        return even_ticks(range, max_count);
    }
    let mut ticks: Vec<Tick> = values.into_iter().map(Tick::round).collect();
    // 0.01 would look out of place between 10⁻³ and 10⁻¹.
    let are_powers = ruler.scale == Scale::SignedLog || ratio >= MIN_RATIO_FOR_POWERS;
    if are_powers && !ticks.iter().all(|tick| is_plain(tick.value)) {
        for tick in ticks.iter_mut().filter(|tick| tick.value != 0.0) {
            tick.label = power_of_ten(tick.value);
        }
    }
    ticks
}

impl Ruler {
    /// The round values that a colour bar of a usual size marks, ascending.
    pub fn tick_values(&self) -> Vec<f64> {
        let ticks = ticks(self, USUAL_COUNT).into_iter();
        let mut values: Vec<f64> = ticks.map(|tick| tick.value).collect();
        values.sort_by(f64::total_cmp);
        values
    }
}

/// The values between the powers of ten that a logarithm marks without a label.
pub(crate) fn minor_ticks(ruler: &Ruler) -> Vec<f64> {
    let ratio = ruler.range.high / ruler.range.low;
    if ruler.scale != Scale::Log || !(MIN_RATIO_FOR_FACTORS..MAX_RATIO_FOR_MINOR).contains(&ratio) {
        return Vec::new();
    }
    multiples_of_powers(ruler.range, &[1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0])
}

/// The powers of ten in a range, from the highest down. If they are too many, every nth is given.
fn powers_of_ten(range: Interval, max_count: usize) -> Vec<f64> {
    let lowest = range.low.log10().ceil() as i32;
    let highest = range.high.log10().floor() as i32;
    let decades = highest.saturating_sub(lowest).max(0) as usize;
    let stride = decades / max_count.max(1) + 1;
    let exponents = (lowest..=highest).rev().step_by(stride);
    exponents.map(|exponent| 10f64.powi(exponent)).collect()
}

/// All numbers in a positive range that are one of `factors` times a power of ten.
fn multiples_of_powers(range: Interval, factors: &[f64]) -> Vec<f64> {
    // Multiples of the power just below the range may lie within it.
    let wider = Interval::new(range.low / 10.0, range.high);
    powers_of_ten(wider, usize::MAX)
        .into_iter()
        .flat_map(|power| factors.iter().map(move |factor| factor * power))
        .filter(|&value| range.contains(value))
        .collect()
}

/// Zero, and powers of ten on both sides of it.
fn signed_powers_of_ten(ruler: &Ruler, max_count: usize) -> Vec<f64> {
    // Labels that are any nearer to the linear part would crowd that of zero.
    let one_side = Interval::new(1.5 * ruler.knee, ruler.range.reach());
    powers_of_ten(one_side, max_count / 2)
        .into_iter()
        .flat_map(|power| [power, -power])
        .chain([0.0])
        .filter(|&value| ruler.range.contains(value))
        .collect()
}

/// The multiples of the smallest round step that cuts the range into at most `max_count` parts.
fn even_ticks(range: Interval, max_count: usize) -> Vec<Tick> {
    // The range's whole length might overflow.
    let min_step = range.map(|end| end / max_count as f64).length();
    let step = next_round_number(min_step);
    let first_multiple = (range.low / step - SLACK).ceil();
    let magnitude = range.reach();
    (0..=max_count)
        .map(|index| (first_multiple + index as f64) * step)
        .filter(|&value| value <= range.high + step * SLACK)
        .map(|value| Tick {
            value,
            label: aligned_number(value, step, magnitude),
        })
        .collect()
}

/// The smallest round number that is at least `min`.
pub(crate) fn next_round_number(min: f64) -> f64 {
    let power = 10f64.powf(min.log10().floor());
    let mut candidates = ROUND_FACTORS.iter().map(|factor| factor * power);
    candidates
        .find(|&candidate| candidate >= min)
        .unwrap_or(10.0 * power)
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::Limits;

    /// The labels of a ruler over `values`, from low to high.
    fn labels(scale: Scale, values: &[f64]) -> String {
        let ruler = Ruler::fitting(scale, values, Limits::NONE).unwrap();
        let mut ticks = ticks(&ruler, 6);
        ticks.sort_by(|left, right| left.value.total_cmp(&right.value));
        let labels: Vec<String> = ticks.into_iter().map(|tick| tick.label).collect();
        labels.join(" ")
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(
            labels(Scale::Linear, &[-0.3, 0.9]),
            "−0.2 0 0.2 0.4 0.6 0.8"
        );
        assert!(labels(Scale::Linear, &[1.0001e6, 1.00035e6]).starts_with("1.00010×10⁶ "));
        assert_eq!(labels(Scale::Log, &[0.0, 3e-10, 2e-7]), "10⁻⁹ 10⁻⁸ 10⁻⁷");
        assert_eq!(labels(Scale::Log, &[9e-4, 2.0]), "10⁻³ 10⁻² 10⁻¹ 10⁰");
        assert_eq!(labels(Scale::Log, &[0.8, 30.0]), "1 2 5 10 20");
        assert_eq!(labels(Scale::Diverging, &[-1.0, 10.0]), "−10 −5 0 5 10");
        assert_eq!(
            labels(Scale::SignedLog, &[-200.0, 1.0, 1.0]),
            "−100 −10 −1 0 1 10 100"
        );
    }

    #[test]
    fn ticks_lie_on_the_ruler_and_have_distinct_labels() {
        let mut rng = fastrand::Rng::with_seed(2);
        for scale in Scale::ALL {
            for _ in 0..200 {
                let low = rng.f64() * 10f64.powi(rng.i32(-12..12));
                let high = low * (1.0 + 10f64.powf(12.0 * rng.f64() - 6.0));
                let ruler = Ruler::fitting(scale, &[low, high], Limits::NONE).unwrap();
                let ticks = ticks(&ruler, 6);
                let labels: HashSet<&String> = ticks.iter().map(|tick| &tick.label).collect();
                assert!(ticks.len() >= 2, "{ruler:?}");
                assert_eq!(labels.len(), ticks.len(), "{ticks:?}");
                for tick in &ticks {
                    let fraction = ruler.fraction(tick.value);
                    assert!((-1e-6..=1.0 + 1e-6).contains(&fraction), "{tick:?}");
                }
            }
        }
    }

    #[test]
    fn any_values_give_a_ruler_with_few_ticks() {
        let cases: [&[f64]; 6] = [
            &[],
            &[f64::NAN],
            &[0.0],
            &[-5.0],
            &[f64::MIN, f64::MAX],
            &[1e-300],
        ];
        for values in cases {
            for scale in Scale::ALL {
                let ruler = Ruler::fitting(scale, values, Limits::NONE).unwrap();
                assert!(ruler.range.low < ruler.range.high, "{ruler:?}");
                assert!(ticks(&ruler, 6).len() <= 9, "{ruler:?}");
            }
        }
    }
}
