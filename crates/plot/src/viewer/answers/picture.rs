//! The values in a window, as colours or as a curve. The page draws the axes around them.

use fieldpack::Result;
use serde::Serialize;

use super::DataUrl;
use crate::{
    colours::{Colours, Rgb, encode_png},
    geometry::{Interval, Size},
    missing::Markers,
    ticks::ticks,
    viewer::{
        inputs::Inputs,
        layer::{Layer, Values},
        query::Query,
        window::{Curve, Raster},
    },
};

const MAX_TICKS: usize = 8;

#[derive(Serialize)]
pub(super) struct PictureAnswer {
    #[serde(flatten)]
    drawing: Drawing,
    /// The name and the units of the values.
    label: String,
    ticks: Vec<ScaleTick>,
    /// The least and the greatest value that was read, if any was not missing.
    extremes: Option<Interval>,
    /// The same of those values that the scale has a place for.
    showable: Option<Interval>,
    /// The undeclared markers that were left out.
    markers: Markers,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Drawing {
    Map {
        /// Its first column is at the low end of `across`, and its last row at that of `up`.
        image: DataUrl,
        across: Interval,
        up: Interval,
        /// The colour bar, one pixel wide.
        bar: DataUrl,
    },
    Curve(Vec<CurvePoint>),
}

#[derive(Serialize)]
struct ScaleTick {
    /// From 0 at the scale's low end to 1 at its high one.
    fraction: f64,
    label: String,
}

#[derive(Serialize)]
struct CurvePoint {
    position: f64,
    /// The value's place on the scale. Where it has none, the JSON has null and the curve a gap.
    fraction: f64,
}

impl PictureAnswer {
    pub fn new(inputs: &Inputs, query: &Query) -> Result<Self> {
        let colours = query.settled_colours()?;
        let layer = Layer::new(inputs, query)?;
        let window = query.window(layer.axes.len())?;
        let mut values = layer.read(&window)?;

        let numbers = values.numbers_mut();
        let mut markers = query.markers()?;
        markers.find_and_blank(numbers);
        let known = numbers.iter().copied().filter(|value| !value.is_nan());
        let extremes = Interval::spanning(known.clone());
        let scale = colours.ruler.scale;
        let showable = Interval::spanning(known.filter(|&value| scale.can_show(value)));

        let drawing = match &values {
            Values::Raster(raster) => draw_map(raster, &colours)?,
            Values::Curve(curve) => draw_curve(curve, &colours, window.across.pixels),
        };
        let ticks = ticks(&colours.ruler, MAX_TICKS)
            .into_iter()
            .map(|tick| ScaleTick {
                fraction: colours.ruler.fraction(tick.value),
                label: tick.label,
            });
        Ok(Self {
            drawing,
            label: layer.label(),
            ticks: ticks.collect(),
            extremes,
            showable,
            markers,
        })
    }
}

fn draw_map(raster: &Raster, colours: &Colours) -> Result<Drawing> {
    let image = &raster.image;
    let rows_from_top = image.values.chunks(image.size.width).rev();
    let pixels: Vec<Rgb> = rows_from_top
        .flatten()
        .map(|&value| colours.of_value(value))
        .collect();
    let mut bar = colours.shades;
    bar.reverse();
    Ok(Drawing::Map {
        image: DataUrl::of_png(&encode_png(&pixels, image.size)?),
        across: raster.across,
        up: raster.up,
        bar: DataUrl::of_png(&encode_png(&bar, Size::new(1, bar.len()))?),
    })
}

/// Where a pixel has several values, only the least and the greatest are sent.
fn draw_curve(curve: &Curve, colours: &Colours, pixels: usize) -> Drawing {
    let count = curve.values.len();
    let run_length = (count / pixels).max(1);
    let by_value =
        |left: &usize, right: &usize| curve.values[*left].total_cmp(&curve.values[*right]);
    let mut kept = Vec::new();
    for start in (0..count).step_by(run_length) {
        let run = start..count.min(start + run_length);
        let known = run.filter(|&index| !curve.values[index].is_nan());
        let least = known.clone().min_by(by_value).unwrap_or(start);
        let greatest = known.max_by(by_value).unwrap_or(start);
        kept.extend([least.min(greatest), least.max(greatest)]);
    }
    kept.dedup();
    let point = |index: usize| CurvePoint {
        position: curve.positions[index],
        fraction: colours.ruler.fraction(curve.values[index]),
    };
    Drawing::Curve(kept.into_iter().map(point).collect())
}
