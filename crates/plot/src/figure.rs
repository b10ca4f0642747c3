//! From a [`Plot`], which says what to draw, to a [`Figure`], which has all that is drawn.
//!
//! A plot and a step of a dataset are a `scene`. One of `map`, `graph`, `keogram`, `distribution`,
//! `spectrum` and `ionosphere` reads that as a `sketch`: values in the units that are shown, with no scale yet.
//! `scales` are fitted to one sketch, or to all those of a `movie`, and then make a figure of each.

mod cells;
mod contours;
mod distribution;
mod graph;
mod ionosphere;
mod isolines;
mod keogram;
mod map;
mod mask;
mod measure;
mod movie;
mod options;
mod overlay;
mod parts;
mod scales;
mod scene;
mod sketch;
mod spectrum;
mod steps;
mod streamlines;
#[cfg(test)]
mod tests;
mod timed_arrays;
mod title;

pub use cells::Cells;
use fieldpack::{Dataset, Result, support::Context};
pub use movie::{Movie, Storyboard};
pub use options::{Contours, Distribution, Levels, Mask, Plot, Spot, Subject, Variable};
pub use parts::{Body, Curve, Figure, FrameAxis, Graph, Map, Marks, Note};
pub(crate) use scales::distribution_floor;
use scales::{Scales, Survey};
use scene::Scene;
use sketch::Sketch;

pub(crate) use crate::page::ALLOWED_SIDES;
pub use crate::{
    bins::Bins,
    colours::Colours,
    drawing::{Anchor, Pen},
    notation::{Label, Run, Style},
    polar_cap::Hemisphere,
    ruler::Ruler,
    ticks::Tick,
};
use crate::{drawing::Format, page};

impl Plot {
    /// Reads what the plot shows of a dataset.
    pub fn figure(&self, dataset: &Dataset) -> Result<Figure> {
        if self.keogram || self.step.is_some() {
            let (plot, series) = timed_arrays::as_series(self, dataset).about(&dataset.name)?;
            return read(&plot, &series).about(&dataset.name);
        }
        read(self, dataset).about(&dataset.name)
    }

    /// The bytes of a file that has a figure on this plot's paper.
    pub fn print(&self, figure: &Figure, format: Format) -> Result<Vec<u8>> {
        page::draw(figure, self.paper, self.size)?.encode(format)
    }

    /// The bytes of a file that has the plot of a dataset.
    pub fn file(&self, dataset: &Dataset, format: Format) -> Result<Vec<u8>> {
        self.print(&self.figure(dataset)?, format)
    }

    /// As [`Plot::file`], for PNG.
    pub fn png(&self, dataset: &Dataset) -> Result<Vec<u8>> {
        self.file(dataset, Format::Png)
    }
}

fn read(plot: &Plot, dataset: &Dataset) -> Result<Figure> {
    let scene = Scene::new(plot, dataset)?;
    let sketch = Sketch::with_contours(&scene)?;
    let scales = Scales::fitting(&Survey::of(&sketch), &sketch, plot)?;
    Ok(sketch.into_figure(&scene, &scales))
}
