//! The cells that have a velocity distribution, and the figure of one. Points are in metres.

use fieldpack::{Point, Result, dataset::Population};
use serde::Serialize;

use super::DataUrl;
use crate::{
    figure::{ALLOWED_SIDES, Distribution, Plot, Spot, Subject},
    geometry::Interval,
    viewer::{inputs::Inputs, layer::Layer, query::Query, window::Window},
};

/// More marks than this would hide the picture.
const MAX_MARKS: usize = 2000;

/// The cells in a window that have a distribution.
#[derive(Serialize)]
pub(super) struct MarksAnswer {
    /// There is no list if they are too many.
    centres: Option<Vec<Point>>,
}

impl MarksAnswer {
    pub fn new(inputs: &Inputs, query: &Query) -> Result<Self> {
        let layer = Layer::new(inputs, query)?;
        // This refuses a field that is not in space.
        layer.stored.grid()?;
        let unit_size = layer.unit_size;
        let window = query.window(layer.axes.len())?;
        let population = layer.step.population(query.population.as_deref())?;

        let mut visible = Vec::new();
        for (index, &id) in population.cells()?.iter().enumerate() {
            let sides = sides_of(population, id)?;
            if is_in_window(sides.map(|side| side.map(|end| end / unit_size)), &window) {
                visible.push((index, id));
            }
        }
        if visible.len() > MAX_MARKS {
            return Ok(Self { centres: None });
        }
        let mut centres = Vec::new();
        for (index, id) in visible {
            // A cell may be listed and yet be empty, as those within the inner boundary are.
            if population.source.block_count(index)? > 0 {
                centres.push(population.space.levels.centre(id)?);
            }
        }
        Ok(Self {
            centres: Some(centres),
        })
    }
}

fn is_in_window(sides: [Interval; 3], window: &Window) -> bool {
    sides
        .iter()
        .enumerate()
        .all(|(dimension, side)| match window.side_along(dimension) {
            Some(shown) => side.low < shown.edges.high && side.high > shown.edges.low,
            None => side.contains(window.positions[dimension]),
        })
}

/// Where a cell begins and ends along x, y and z.
fn sides_of(population: &Population, id: u64) -> Result<[Interval; 3]> {
    let levels = &population.space.levels;
    let centre = levels.centre(id)?;
    let widths = levels.grid(levels.level_of(id)?).spacing();
    Ok(std::array::from_fn(|axis| {
        let half = widths[axis] / 2.0;
        Interval::new(centre[axis] - half, centre[axis] + half)
    }))
}

/// The distribution that is nearest to a point.
#[derive(Serialize)]
pub(super) struct DistributionAnswer {
    figure: DataUrl,
    /// Its cell's ID. It is text, since JavaScript would round a long one.
    cell: String,
    /// Where that cell begins and ends along x, y and z.
    sides: [Interval; 3],
}

impl DistributionAnswer {
    pub fn new(inputs: &Inputs, query: &Query) -> Result<Self> {
        let dataset = inputs.shown(query.show)?;
        let step = dataset.step(query.step)?;
        let population = step.population(query.population.as_deref())?;
        let id = population.nearest_cell(query.near()?)?;
        let plot = Plot {
            colours: query.colours()?,
            size: Some(query.size()?.map(|side| side.max(*ALLOWED_SIDES.start()))),
            ..plot_of(query, Spot::Cell(id), query.step)
        };
        Ok(Self {
            figure: DataUrl::of_png(&plot.png(dataset)?),
            cell: id.to_string(),
            sides: sides_of(population, id)?,
        })
    }
}

/// The figure of a distribution, with the query's population and integral.
pub(super) fn plot_of(query: &Query, spot: Spot, step: usize) -> Plot {
    Plot {
        subject: Subject::Distribution(Distribution {
            spot,
            population: query.population.clone(),
            integrate_along: query.along.clone(),
            spectrum: None,
        }),
        step: Some(step),
        ..Plot::default()
    }
}
