//! A plane in colours.

use fieldpack::{Field, Result};

use super::{
    axes::{FrameAxis, draw_axes, draw_colour_bar},
    layout::Frame,
    page::{Page, Rect},
    scene::Scene,
};
use crate::{
    colours::{ColourOptions, Colours},
    quantity::field_label,
    section::Plane,
};

/// A frame's width over its height stays between these, so that it is never a sliver.
const MIN_ASPECT: f64 = 0.25;
const MAX_ASPECT: f64 = 5.0;
/// The aspect of a frame whose axes have different units.
const DEFAULT_ASPECT: f64 = 1.45;

/// Draws a plane of a scalar field, with axes, a colour bar and a title.
pub(super) fn draw(
    scene: &Scene,
    field: &Field,
    plane: &Plane,
    options: ColourOptions,
) -> Result<Page> {
    let aspect = aspect(plane);
    let mut page = Page::new(scene.plot.size, Frame::Map { aspect })?;
    let mut image = plane.read(field, page.layout.resolution())?;
    let colours = Colours::fitting(&image.values, options)?;
    // There are more pixels than cells, so each logarithm is taken here and not for each pixel.
    for value in &mut image.values {
        *value = colours.ruler.fraction(*value);
    }
    page.paint(Rect::FRAME, |place| {
        Some(colours.at_fraction(image.nearest(place)))
    });

    let across = FrameAxis::along(plane.horizontal());
    let up = FrameAxis::along(plane.vertical());
    draw_axes(&mut page, &across, &up)?;
    draw_colour_bar(&mut page, &colours, &field_label(field))?;
    page.title(&scene.title(plane.captions()))?;
    Ok(page)
}

/// The frame's width over its height. Axes that have the same units are drawn to the same scale.
fn aspect(plane: &Plane) -> f64 {
    let across = plane.horizontal();
    let up = plane.vertical();
    if across.axis.units != up.axis.units {
        return DEFAULT_ASPECT;
    }
    let true_aspect = across.shown_edges().length() / up.shown_edges().length();
    true_aspect.clamp(MIN_ASPECT, MAX_ASPECT)
}
