//! What all frames of a movie share: the scale, the ends of the axes and the levels of contours.

use fieldpack::Result;

use super::{
    contours::choose_levels,
    options::Plot,
    sketch::{Content, Sketch},
};
use crate::{
    colours::Colours,
    geometry::Interval,
    ruler::{Limits, Ruler},
    scale::Scale,
    ticks::Tick,
};

/// The room above and below a graph's curves, as a fraction of their range.
const HEADROOM: f64 = 0.04;
/// The decades that a distribution's logarithm shows below its top, unless a minimum is given.
const MAX_DECADES: i32 = 8;
/// About so many values of each frame stand for it in the survey of a movie.
const SAMPLES_PER_FRAME: usize = 1000;

/// The positions that a frame shows.
#[derive(Clone, Copy)]
pub(super) struct Window {
    pub across: Interval,
    /// A graph has none.
    pub up: Option<Interval>,
}

/// What scales must cover.
pub(super) struct Survey {
    values: Vec<f64>,
    contoured: Vec<f64>,
    window: Window,
}

impl Survey {
    pub fn of(sketch: &Sketch) -> Self {
        let contoured = sketch.contoured.as_ref();
        let up = match &sketch.content {
            Content::Map { up, .. } => Some(up.range),
            Content::Graph { .. } => None,
        };
        Self {
            values: sketch.values(),
            contoured: contoured.map_or_else(Vec::new, |found| found.cells.values.clone()),
            window: Window {
                across: sketch.across.range,
                up,
            },
        }
    }

    /// A survey of fewer values with the same extremes, so that a long movie needs little memory.
    pub fn thinned(self) -> Self {
        Self {
            values: sample_of(&self.values),
            contoured: sample_of(&self.contoured),
            window: self.window,
        }
    }

    pub fn add(&mut self, other: Self) {
        self.values.extend(other.values);
        self.contoured.extend(other.contoured);
        self.window.across = self.window.across.union(other.window.across);
        let both = self.window.up.zip(other.window.up);
        self.window.up = both.map(|(up, other)| up.union(other));
    }
}

/// Every nth value, and the ends that any scale would have.
fn sample_of(values: &[f64]) -> Vec<f64> {
    let known = values.iter().copied().filter(|value| !value.is_nan());
    let ends = [
        known.clone().reduce(f64::min),
        known.clone().reduce(f64::max),
        known.clone().filter(|&value| value > 0.0).reduce(f64::min),
    ];
    let stride = values.len() / SAMPLES_PER_FRAME + 1;
    let sample = known.step_by(stride);
    sample.chain(ends.into_iter().flatten()).collect()
}

/// What turns a sketch into a figure.
pub(super) struct Scales {
    /// A graph takes only their ruler, as its vertical axis.
    pub colours: Colours,
    pub window: Window,
    pub levels: Vec<Tick>,
    /// Whether most values get dark colours, so that lines over them should be white.
    pub is_dark: bool,
    /// What is less than this in a distribution is noise of rounding.
    floor: Option<f64>,
}

impl Scales {
    /// Scales that follow the plot, and otherwise suit a survey of sketches that are like `sketch`.
    pub fn fitting(survey: &Survey, sketch: &Sketch, plot: &Plot) -> Result<Self> {
        let is_graph = matches!(sketch.content, Content::Graph { .. });
        let show = |limit| sketch.measure.show_given(limit);
        let mut limits = Limits {
            min: plot.colours.limits.min.map(show),
            max: plot.colours.limits.max.map(show),
        };
        let usual_scale = sketch.usual_scale.map(|scale| scale.allowing(limits));
        let scale = match plot.colours.scale.or(usual_scale) {
            Some(scale) => scale,
            None if is_graph => Scale::Linear,
            None if sketch.is_distribution => Scale::Log.allowing(limits),
            None => Scale::suiting(&survey.values).allowing(limits),
        };
        let mut floor = None;
        if sketch.is_distribution && scale == Scale::Log && limits.min.is_none() {
            floor = distribution_floor(&survey.values, limits.max);
            limits.min = floor;
        }
        let mut knee = None;
        if plot.colours.scale == Some(Scale::SignedLog) {
            knee = limits.min.take_if(|min| *min > 0.0);
        }
        let mut ruler = Ruler::fitting(scale, &survey.values, limits)?.with_knee(knee);
        if is_graph && plot.colours.limits == Limits::NONE {
            ruler = ruler.widened(HEADROOM);
        }
        let colours = Colours::new(ruler, plot.colours.map);

        let levels = match (&plot.contours, &sketch.contoured) {
            (Some(contours), Some(contoured)) => choose_levels(
                contours,
                &contoured.measure,
                &survey.contoured,
                &colours.ruler,
            )?,
            _ => Vec::new(),
        };
        Ok(Self {
            is_dark: is_mostly_dark(&colours, &sample_of(&survey.values)),
            colours,
            window: survey.window,
            levels,
            floor,
        })
    }

    /// Leaves out a distribution's noise. In the lowest colour, it would stand out from the grey
    /// zeros around it.
    pub fn blank_below_floor(&self, values: &mut [f64]) {
        let Some(floor) = self.floor else {
            return;
        };
        for value in values.iter_mut().filter(|value| **value < floor) {
            *value = f64::NAN;
        }
    }
}

fn is_mostly_dark(colours: &Colours, values: &[f64]) -> bool {
    // The weights are those of luma in ITU-R BT.601.
    let is_dark = |&&value: &&f64| {
        let [red, green, blue] = colours.of_value(value).map(f64::from);
        0.299 * red + 0.587 * green + 0.114 * blue < 128.0
    };
    2 * values.iter().filter(is_dark).count() > values.len()
}

/// The minimum that keeps tiny values from stretching a distribution's logarithm, if there are any.
pub(crate) fn distribution_floor(values: &[f64], max: Option<f64>) -> Option<f64> {
    let peak = values.iter().copied().fold(0.0, f64::max);
    let floor = max.unwrap_or(peak) / 10f64.powi(MAX_DECADES);
    let is_needed = values.iter().any(|&value| value > 0.0 && value < floor);
    is_needed.then_some(floor)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_keeps_the_ends_of_every_scale() {
        let mut values = vec![5.0; 100_000];
        values[..5].copy_from_slice(&[f64::NAN, 5.0, -3.0, 0.01, 70.0]);
        let mut sample = sample_of(&values);
        assert!(sample.len() < 2 * SAMPLES_PER_FRAME);
        sample.sort_by(f64::total_cmp);
        sample.dedup();
        assert_eq!(sample, [-3.0, 0.01, 5.0, 70.0]);
    }
}
