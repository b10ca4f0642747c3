//! The ionosphere as the page sees it: a plane like any other, with a slider for the hemisphere.
//!
//! The positions in that plane are the places of a [`PolarCap`].

use fieldpack::{Field, Result, support::bail};

use super::{
    coordinate::Coordinate,
    window::{Raster, Side, Window},
};
use crate::{
    axis::{Axis, Units},
    geometry::{Interval, Size},
    image::Image,
    polar_cap::{Hemisphere, PolarCap, USUAL_RIM},
};

/// The plane reaches a little beyond the rim, to leave room for the hours.
const REACH: f64 = 1.1 * USUAL_RIM;
/// The plane has no cells, but the page zooms until it shows a few of this many.
const NOMINAL_CELLS: usize = 200;

/// The two axes of the plane, and the choice of a hemisphere.
pub(super) fn coordinates() -> Vec<Coordinate> {
    let in_plane = |name: &str| {
        let mut axis = Axis::of_indices(name.into(), NOMINAL_CELLS);
        axis.extent = Interval::new(-REACH, REACH);
        axis.units = Units::new("° from the pole", 1.0);
        Coordinate::even(axis)
    };
    let mut hemisphere = Coordinate::listed("hemisphere", vec![-1.0, 1.0], "", None);
    hemisphere.labels = Some(vec!["south".into(), "north".into()]);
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
    let values = cap.read_rows(scalar, &middles_of(across), &middles_of(up), USUAL_RIM)?;
    let size = Size::new(across.pixels, up.pixels);
    Ok(Raster {
        image: Image { values, size },
        across: across.edges,
        up: up.edges,
    })
}

fn middles_of(side: Side) -> Vec<f64> {
    let middle_of = |pixel| {
        side.edges
            .at_fraction((pixel as f64 + 0.5) / side.pixels as f64)
    };
    (0..side.pixels).map(middle_of).collect()
}
