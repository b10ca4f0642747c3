//! The ionosphere as the page sees it: a plane like any other, with a slider for the hemisphere.
//!
//! The positions in that plane are the places of a [`PolarCap`].

use fieldpack::{Field, Result, support::bail};

use super::window::{Raster, Window};
use crate::{
    axis::{Axis, Kind, Units},
    geometry::{Interval, Size},
    image::Image,
    polar_cap::{Hemisphere, PolarCap, USUAL_RIM},
};

/// The plane reaches a little beyond the rim, to leave room for the hours.
const REACH: f64 = 1.1 * USUAL_RIM;
/// The plane has no cells, but the page zooms until it shows a few of this many.
const NOMINAL_CELLS: usize = 200;

/// The two axes of the plane, and the choice of a hemisphere.
pub(super) fn axes() -> Vec<Axis> {
    let extent = Interval::new(-REACH, REACH);
    let degrees = Units::new("° from the pole", 1.0);
    let in_plane = |name| Axis::even(name, extent, NOMINAL_CELLS, degrees.clone());
    let mut hemisphere = Axis::listed("hemisphere", vec![-1.0, 1.0], Units::new("", 1.0));
    hemisphere.kind = Kind::Names(&["south", "north"]);
    vec![in_plane("dawnward"), in_plane("sunward"), hemisphere]
}

/// The hemisphere that a position on each of those three axes chooses.
pub(super) fn hemisphere_at(positions: &[f64]) -> Hemisphere {
    match positions {
        [_, _, sign] if *sign < 0.0 => Hemisphere::South,
        _ => Hemisphere::North,
    }
}

/// The value in the middle of each pixel, or NaN beyond the rim.
pub(super) fn read(cap: &PolarCap, scalar: &Field, window: &Window) -> Result<Raster> {
    let across = window.across;
    let up = match window.up {
        Some(up) if across.dimension == 0 && up.dimension == 1 => up,
        _ => bail!(Usage, "the ionosphere is shown only as a polar cap"),
    };
    let values = cap.read_rows(
        scalar,
        &across.pixel_centres(),
        &up.pixel_centres(),
        USUAL_RIM,
    )?;
    let size = Size::new(across.pixels, up.pixels);
    Ok(Raster {
        image: Image { values, size },
        across: across.edges,
        up: up.edges,
    })
}
