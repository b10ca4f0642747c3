//! One scale for all steps and all positions of a plane, so that their colours can be compared.
//!
//! It is fitted to a few samples that do not depend on what the page shows just now. So an address
//! gives the same colours however the user came to it.

use fieldpack::{Dataset, Result};
use serde::Serialize;

use super::distribution::plot_of;
use crate::{
    figure::{Body, Spot, distribution_floor},
    missing::Markers,
    ruler::{Limits, Ruler},
    scale::Scale,
    viewer::{
        inputs::Inputs,
        layer::{Layer, home_on},
        query::Query,
        window::{Side, Window},
    },
};

/// The pixels along each side for which a sample is read.
const SAMPLE_RESOLUTION: usize = 512;

/// The parameters with which every picture gets the same colours.
#[derive(Serialize)]
pub(super) struct ScaleAnswer {
    scale: &'static str,
    min: f64,
    max: f64,
    knee: f64,
    markers: Markers,
}

impl ScaleAnswer {
    fn new(ruler: Ruler, markers: Markers) -> Self {
        Self {
            scale: ruler.scale.name(),
            min: ruler.range.low,
            max: ruler.range.high,
            knee: ruler.knee,
            markers,
        }
    }

    pub fn of_layer(inputs: &Inputs, query: &Query) -> Result<Self> {
        let options = query.colours()?;
        let mut query = query.clone();
        let mut values = sample_steps(&inputs.dataset, |step| {
            query.step = step;
            sample_layer(&Layer::new(inputs, &query)?, &query)
        })?;
        let mut markers = Markers::default();
        markers.find_and_blank(&mut values);
        let suiting = || Scale::suiting(&values).allowing(options.limits);
        let scale = options.scale.unwrap_or_else(suiting);
        let ruler = Ruler::fitting(scale, &values, options.limits)?;
        Ok(Self::new(ruler, markers))
    }

    /// The scale of the distribution that is nearest to a point.
    pub fn of_distribution(inputs: &Inputs, query: &Query) -> Result<Self> {
        let spot = Spot::Near(query.near()?);
        let values = sample_steps(&inputs.dataset, |step| {
            let figure = plot_of(query, spot, step).figure(&inputs.dataset)?;
            Ok(match figure.body {
                Body::Map(map) => map.cells.values,
                Body::Graph(graph) => graph.curves[0].values.clone(),
            })
        })?;
        let limits = Limits {
            min: distribution_floor(&values, None),
            max: None,
        };
        let ruler = Ruler::fitting(Scale::Log, &values, limits)?;
        Ok(Self::new(ruler, Markers::default()))
    }
}

/// The values that `sample` gives for the first, the middle and the last step.
///
/// A step that cannot be read is left out, so that it keeps no other from being shown.
fn sample_steps(
    dataset: &Dataset,
    mut sample: impl FnMut(usize) -> Result<Vec<f64>>,
) -> Result<Vec<f64>> {
    let last = dataset.step_count() - 1;
    let mut steps = vec![0, last / 2, last];
    steps.dedup();
    let mut values = Vec::new();
    let mut first_error = None;
    for step in steps {
        match sample(step) {
            Ok(more) => values.extend(more),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    match first_error {
        Some(error) if values.is_empty() => Err(error),
        _ => Ok(values),
    }
}

/// The whole plane where it lies at first, and moved to the ends and the middle of each other axis.
fn sample_layer(layer: &Layer, query: &Query) -> Result<Vec<f64>> {
    let axes = &layer.axes;
    let shown = query.shown(axes.len())?;
    let whole = |dimension: usize| Side {
        dimension,
        edges: axes[dimension].extent(),
        pixels: SAMPLE_RESOLUTION,
    };
    let homes = axes.iter().map(|axis| home_on(axis, layer.domain()));
    let home = Window {
        positions: homes.collect(),
        across: whole(shown[0]),
        up: shown.get(1).copied().map(whole),
    };
    let mut windows = vec![home.clone()];
    for (dimension, axis) in axes.iter().enumerate() {
        let count = axis.cell_count();
        for cell in [0, count / 2, count - 1] {
            let mut moved = home.clone();
            moved.positions[dimension] = axis.centre(cell);
            let is_new = windows
                .iter()
                .all(|known| known.positions != moved.positions);
            if is_new && !shown.contains(&dimension) {
                windows.push(moved);
            }
        }
    }
    let mut values = Vec::new();
    for window in &windows {
        values.extend_from_slice(layer.read(window)?.numbers_mut());
    }
    Ok(values)
}
