//! A scale that is settled, and its colours.
//!
//! A scale is fitted once and then given with every request for a picture, so no picture's own
//! values can change its colours.

use fieldpack::{Result, support::ensure};

use crate::{
    colours::{ColourOptions, Colours, Rgb},
    geometry::Interval,
    ruler::{Limits, Ruler},
    scale::Scale,
    ticks::{Tick, ticks},
};

const MAX_TICKS: usize = 8;
/// The linear part of a signed logarithm takes no more than this fraction of its reach.
const MAX_KNEE_FRACTION: f64 = 0.1;

/// A ruler that suits `values`, and ends exactly at the limits that the user has given.
///
/// In this it differs from a figure's, whose limits are made symmetric if zero is in the middle.
pub(super) fn fit(values: &[f64], scale: Option<Scale>, limits: Limits) -> Result<Ruler> {
    let scale = scale.unwrap_or_else(|| Scale::suiting(values).allowing(limits));
    if !scale.has_zero_in_the_middle() {
        return Ruler::fitting(scale, values, limits);
    }
    let mut ruler = Ruler::fitting(scale, values, Limits::NONE)?;
    let reach = ruler.range.high;
    // A single limit is mirrored if that leaves a range.
    let ends = match (limits.min, limits.max) {
        (Some(min), Some(max)) => Interval::new(min, max),
        (Some(min), None) if min < 0.0 => Interval::new(min, -min),
        (None, Some(max)) if max > 0.0 => Interval::new(-max, max),
        (Some(min), None) => Interval::new(min, reach.max(2.0 * min)),
        (None, Some(max)) => Interval::new((-reach).min(2.0 * max), max),
        (None, None) => ruler.range,
    };
    check_ends(ends)?;
    ruler.range = ends;
    ruler.knee = ruler.knee.min(MAX_KNEE_FRACTION * reach_of(ends));
    Ok(ruler)
}

fn check_ends(ends: Interval) -> Result<()> {
    ensure!(
        ends.low.is_finite() && ends.high.is_finite(),
        Usage,
        "the scale's limits must be finite"
    );
    ensure!(
        ends.low < ends.high,
        Usage,
        "the scale's minimum must be below its maximum"
    );
    Ok(())
}

fn reach_of(ends: Interval) -> f64 {
    ends.low.abs().max(ends.high.abs())
}

/// The colours of a settled scale.
pub(super) struct Palette {
    /// From one end of the colour bar to the other.
    pub ruler: Ruler,
    /// These are symmetric if zero is in the middle, so that zero keeps its colour. The bar may
    /// then show only a part of them.
    colours: Colours,
}

impl Palette {
    /// `options` has the scale, both limits and the map. Only a signed logarithm uses `knee`.
    pub fn new(mut options: ColourOptions, knee: Option<f64>) -> Result<Self> {
        let min = options.limits.min.unwrap_or(f64::NAN);
        let max = options.limits.max.unwrap_or(f64::NAN);
        let ends = Interval::new(min, max);
        check_ends(ends)?;
        if options.scale == Some(Scale::SignedLog) {
            options.limits = Limits {
                min: knee,
                max: Some(reach_of(ends)),
            };
        }
        let colours = Colours::fitting(&[], options)?;
        let mut ruler = colours.ruler;
        ruler.range = ends;
        Ok(Self { ruler, colours })
    }

    pub fn colour_of(&self, value: f64) -> Rgb {
        let Interval { low, high } = self.ruler.range;
        if self.ruler.scale.can_show(value) {
            self.colours.of_value(value.clamp(low, high))
        } else {
            self.colours.of_value(f64::NAN)
        }
    }

    /// The colours of the bar, from its top down.
    pub fn bar(&self) -> Vec<Rgb> {
        let used = self.ruler.range.map(|end| self.colours.ruler.fraction(end));
        let count = self.colours.shades.len();
        let fractions = (0..count).map(|shade| (shade as f64 + 0.5) / count as f64);
        let colour = |fraction| self.colours.at_fraction(used.at_fraction(fraction));
        fractions.rev().map(colour).collect()
    }

    pub fn ticks(&self) -> Vec<Tick> {
        if self.ruler.scale != Scale::SignedLog {
            return ticks(&self.ruler, MAX_TICKS);
        }
        let mut powers = ticks(&self.colours.ruler, MAX_TICKS);
        powers.retain(|tick| self.ruler.range.contains(tick.value));
        if powers.len() < 2 {
            return ticks(&Ruler::linear(self.ruler.range), MAX_TICKS);
        }
        powers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(min: f64, max: f64) -> Limits {
        Limits {
            min: Some(min),
            max: Some(max),
        }
    }

    fn palette(scale: Scale, limits: Limits) -> Palette {
        let ruler = fit(&[-50.0, 1.0, 80.0], Some(scale), limits).unwrap();
        let options = ColourOptions {
            scale: Some(scale),
            limits: between(ruler.range.low, ruler.range.high),
            ..ColourOptions::default()
        };
        Palette::new(options, Some(ruler.knee)).unwrap()
    }

    #[test]
    fn every_scale_ends_at_the_limits_that_are_given() {
        for scale in Scale::ALL {
            let palette = palette(scale, between(2.0, 7.0));
            assert_eq!(palette.ruler.range, Interval::new(2.0, 7.0), "{scale:?}");
            assert_eq!(
                palette.colour_of(-1e9) == palette.colour_of(2.0),
                scale != Scale::Log
            );
            assert!(palette.ticks().len() >= 2);
            assert!(fit(&[1.0], Some(scale), between(7.0, 2.0)).is_err());
        }
    }

    #[test]
    fn zero_keeps_its_colour_between_lopsided_limits() {
        for scale in [Scale::Diverging, Scale::SignedLog] {
            let lopsided = palette(scale, between(-1.0, 9.0));
            let even = palette(scale, between(-9.0, 9.0));
            assert_eq!(lopsided.colour_of(0.0), even.colour_of(0.0));
            assert_ne!(lopsided.bar().last(), even.bar().last());
        }
    }
}
