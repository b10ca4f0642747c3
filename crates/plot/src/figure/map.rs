//! A plane in colours.

use fieldpack::{Field, Interpolation, Point, Result, dataset::Placement};
use glam::DVec2;

use super::{
    cells::Cells,
    mask::{Boundary, blank},
    measure::Measure,
    overlay,
    parts::Marks,
    scene::Scene,
    sketch::{Content, Extent, MapShape, Sketch},
    title::caption,
};
use crate::{
    bins::Bins,
    drawing::{INK, Pen},
    missing::blank_markers,
    section::{Plane, Span, first_centre},
};

const BOUNDARY_PEN: Pen = Pen::new(INK, 0.5);
/// A refined mesh is interpolated at no more points than this along a side.
const MAX_INTERPOLATED: usize = 400;

/// Reads a plane of a field, with what the plot draws over it.
pub(super) fn sketch(scene: &Scene, field: &Field, plane: &Plane) -> Result<Sketch> {
    let scalar = scene.plot.quantity.scalar_of(field)?;
    let measure = Measure::of(scene, &scalar)?;
    let mut cells = read(scene, plane, &scalar)?;
    measure.show(&mut cells.values);

    let boundary = Boundary::of(scene, field)?;
    let mut marks = Vec::new();
    if let Some(boundary) = &boundary {
        let is_masked = boundary.covers_cells(scene, plane, &cells)?;
        blank(&mut cells.values, &is_masked);
        let mask = Cells {
            values: is_masked.into_iter().map(f64::from).collect(),
            across: cells.across.clone(),
            up: cells.up.clone(),
        };
        marks.push(Marks::new("boundary", mask.borders(), BOUNDARY_PEN));
    }
    if scene.plot.has_overlays() {
        // This refuses a field that is not in space.
        field.grid()?;
        marks.extend(overlay::marks(scene, plane, boundary.as_ref())?);
    }

    let is_to_scale = plane.horizontal().axis.units == plane.vertical().axis.units;
    let content = Content::Map {
        cells,
        up: Extent::along(plane.vertical()),
        shape: if is_to_scale {
            MapShape::ToScale
        } else {
            MapShape::Free
        },
    };
    Ok(Sketch {
        details: plane.captions().iter().map(|text| caption(text)).collect(),
        marks,
        ..Sketch::new(measure, Extent::along(plane.horizontal()), content)
    })
}

fn read(scene: &Scene, plane: &Plane, scalar: &Field) -> Result<Cells> {
    let has_levels = matches!(scalar.placement(), Placement::Refined(refined) if refined.level > 0);
    if scene.interpolates(scalar) && has_levels {
        return read_interpolated(plane, scalar);
    }
    Cells::read(plane, scalar, scene.resolution())
}

/// On the finest grid a coarse cell is a plateau, and lines would follow the steps between those.
fn read_interpolated(plane: &Plane, scalar: &Field) -> Result<Cells> {
    let bins = |span: &Span| Bins::even(span.shown_edges(), span.cells.len().min(MAX_INTERPOLATED));
    let mut cells = Cells {
        values: Vec::new(),
        across: bins(plane.horizontal()),
        up: bins(plane.vertical()),
    };
    let points: Vec<Point> = cells.centres().map(point_in(plane)).collect();
    cells.values = scalar.at(&points, Interpolation::Linear)?.to_f64();
    blank_markers(&mut cells.values);
    Ok(cells)
}

/// Reads another scalar field in the part of space that a plane has. Its grid may be another.
pub(super) fn read_alongside(scene: &Scene, plane: &Plane, other: &Field) -> Result<Cells> {
    // This refuses a field that is not in space.
    other.grid()?;
    let mut axes = scene.axes(other)?;
    for (axis, span) in axes.iter_mut().zip(&plane.spans) {
        axis.units = span.axis.units.clone();
    }
    read(scene, &plane.moved_to(axes)?, other)
}

/// A function from a position on the map of a plane of space to its point in metres.
pub(super) fn point_in(plane: &Plane) -> impl Fn(DVec2) -> Point {
    let in_plane = first_centre(&plane.spans);
    move |position| {
        let mut point = in_plane;
        point[plane.across] = position.x * plane.horizontal().axis.units.size;
        point[plane.up] = position.y * plane.vertical().axis.units.size;
        point
    }
}
