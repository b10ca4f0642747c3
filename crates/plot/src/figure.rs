//! Figures: pictures with labelled axes, as PNG files.
//!
//! A [`Plot`] says what to draw. With a dataset it gives a `scene`, which one of `map`, `graph`,
//! `distribution` and `ionosphere` draws on a `page`. `axes` adds the ticks and the colour bar.

mod axes;
mod distribution;
mod graph;
mod ionosphere;
mod layout;
mod map;
mod options;
mod overlay;
mod page;
mod scene;
mod streamlines;
#[cfg(test)]
mod tests;

use fieldpack::{Dataset, Result, support::Context};
pub(crate) use layout::ALLOWED_SIDES;
pub use options::{Distribution, FieldLines, Hemisphere, Plot, Spot, Subject};
use page::Page;
use scene::Scene;

use crate::{
    axis::axes_of_field,
    section::{Domain, Section},
    triangles::Triangles,
};

impl Plot {
    /// Draws the plot of a dataset, and returns the bytes of its PNG file.
    pub fn png(&self, dataset: &Dataset) -> Result<Vec<u8>> {
        let page = draw(self, dataset).about(&dataset.name)?;
        page.png()
    }
}

fn draw(plot: &Plot, dataset: &Dataset) -> Result<Page> {
    let scene = Scene::new(plot, dataset)?;
    match &plot.subject {
        Subject::Slice => draw_slice(&scene),
        Subject::Line { from, to } => graph::draw_line(&scene, *from, *to),
        Subject::TimeSeries(point) => graph::draw_time_series(&scene, *point),
        Subject::Distribution(choice) => distribution::draw(&scene, choice),
    }
}

fn draw_slice(scene: &Scene) -> Result<Page> {
    let quantity = &scene.plot.quantity;
    let field = quantity.centred_field(scene.dataset, scene.step_index)?;
    if let Some(mesh) = Triangles::under(&field, &scene.step) {
        return ionosphere::draw(scene, &quantity.scalar_of(&field)?, mesh);
    }
    let axes = axes_of_field(&scene.step, &field)?;
    match Section::new(axes, Domain::of(&field), &scene.cuts)? {
        Section::Row(row) => graph::draw_row(scene, &field, &row),
        Section::Plane(plane) => {
            let scalar = quantity.scalar_of(&field)?;
            let mut page = map::draw(scene, &scalar, &plane, scene.plot.colours)?;
            overlay::draw(scene, &field, &plane, &mut page)?;
            Ok(page)
        }
    }
}
