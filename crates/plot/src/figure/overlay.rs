//! What is drawn over a map of space: the outlines of refinement levels, field lines and the Earth.

use std::{f64::consts::TAU, ops::Range};

use fieldpack::{Result, constants::EARTH_RADIUS, support::ensure, trace::FieldOptions};
use glam::DVec2;

use super::{
    cells::Cells,
    map::read_alongside,
    mask::{Boundary, blank},
    options::Variable,
    parts::Marks,
    scene::Scene,
    sketch::MapShape,
    streamlines::{Flow, streamlines},
};
use crate::{
    drawing::{INK, Pen, WHITE},
    geometry::Size,
    image::Image,
    section::Plane,
};

const OUTLINE_WIDTH: f64 = 0.45;
/// Dashes tell outlines from field lines.
const OUTLINE_DASH: f64 = 1.5;
const FIELD_LINE_WIDTH: f64 = 0.45;
const EARTH_PEN: Pen = Pen::new(INK, 0.4);
const SEGMENTS_IN_AN_ARC: u32 = 180;

/// The marks that the plot asks for. Field lines end at `boundary`.
pub(super) fn marks(
    scene: &Scene,
    plane: &Plane,
    boundary: Option<&Boundary>,
) -> Result<Vec<Marks>> {
    let mut marks = Vec::new();
    if scene.plot.outlines {
        let levels = scene.step.refined_mesh()?.leaf_levels()?;
        let borders = read_alongside(scene, plane, &levels)?.borders();
        let mut outlines = Marks::with_halo("outlines", borders, OUTLINE_WIDTH);
        outlines.pen.dash = Some(OUTLINE_DASH);
        marks.push(outlines);
    }
    if let Some(variable) = &scene.plot.field_lines {
        let lines = field_lines(scene, plane, variable, boundary)?;
        marks.push(Marks::with_halo("field lines", lines, FIELD_LINE_WIDTH));
    }
    if scene.plot.earth {
        marks.extend(earth(plane));
    }
    Ok(marks)
}

/// Lines along the two components of a vector that lie in the plane.
fn field_lines(
    scene: &Scene,
    plane: &Plane,
    variable: &Variable,
    boundary: Option<&Boundary>,
) -> Result<Vec<Vec<[f64; 2]>>> {
    let vectors = match variable {
        Variable::Usual => scene.step.field(&FieldOptions::usual_b(&scene.step)?)?,
        Variable::Named(name) => scene.step.field(name)?,
        Variable::Given(field) => scene.step_of(field)?,
    };
    let name = &vectors.name;
    ensure!(vectors.components() == 3, Usage, "{name} is not a vector");
    let vectors = vectors.masked()?.cell_centred()?;
    let traced = Scene {
        is_traced: true,
        ..scene.clone()
    };
    let mut across = read_alongside(&traced, plane, &vectors.component(plane.across)?)?;
    let up = read_alongside(&traced, plane, &vectors.component(plane.up)?)?;
    if let Some(boundary) = boundary {
        let is_masked = boundary.covers_cells(scene, plane, &across)?;
        blank(&mut across.values, &is_masked);
    }

    let width = across.across.extent();
    let height = across.up.extent();
    let corner = DVec2::new(width.low, height.low);
    let flow = Flow {
        across: image_of(across),
        up: image_of(up),
        lengths: DVec2::new(width.length(), height.length()),
    };
    let aspect = MapShape::ToScale.aspect(width, height).unwrap_or(1.0);
    let position = |place: DVec2| (corner + place * flow.lengths).to_array();
    let lines = streamlines(&flow, aspect).into_iter();
    Ok(lines
        .map(|line| line.into_iter().map(position).collect())
        .collect())
}

fn image_of(cells: Cells) -> Image {
    Image {
        size: Size::new(cells.across.count(), cells.up.count()),
        values: cells.values,
    }
}

/// A white disc. Its night side is black where the x axis, which points to the Sun, is shown.
fn earth(plane: &Plane) -> Vec<Marks> {
    let radius = EARTH_RADIUS / plane.horizontal().axis.units.size;
    let part = |turns, colour| Marks {
        fill: Some(colour),
        ..Marks::new("earth", vec![arc(radius, turns)], EARTH_PEN)
    };
    let mut parts = vec![part(0.0..1.0, WHITE)];
    if plane.across == 0 {
        parts.push(part(0.25..0.75, INK));
    }
    parts
}

/// A part of a circle around the origin, from the right towards the top.
pub(super) fn arc(radius: f64, turns: Range<f64>) -> Vec<[f64; 2]> {
    let point = |index: u32| {
        let fraction = f64::from(index) / f64::from(SEGMENTS_IN_AN_ARC);
        let angle = TAU * (turns.start + fraction * (turns.end - turns.start));
        (radius * DVec2::from_angle(angle)).to_array()
    };
    (0..=SEGMENTS_IN_AN_ARC).map(point).collect()
}
