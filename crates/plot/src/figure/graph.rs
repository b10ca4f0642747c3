//! Curves along an axis, along a line or through time.

use fieldpack::{Field, Interpolation, Point, Result, support::ensure};
use glam::DVec3;

use super::{
    mask::{Boundary, blank},
    measure::Measure,
    parts::Curve,
    scene::Scene,
    sketch::{Content, Extent, Sketch},
    steps::{bins_of_steps, chosen_steps, time_axis},
    title::caption,
};
use crate::{
    axis::Units,
    bins::Bins,
    geometry::Interval,
    missing::blank_markers,
    notation::{Label, axis_symbol, symbol_of},
    quantity::{XYZ, named_component},
    section::{ROW_RESOLUTION, Row, first_centre},
    text::short_number,
};

const POINTS_ON_A_LINE: usize = 2000;
pub(super) const CURVE_COLOURS: [colorous::Color; 10] = colorous::CATEGORY10;

/// Reads a row of cells.
pub(super) fn along_row(scene: &Scene, field: &Field, row: &Row) -> Result<Sketch> {
    let pixels = if scene.plot.keogram {
        scene.resolution().height
    } else {
        ROW_RESOLUTION
    };
    let mut curves = Curves::read(scene, field, |scalar| row.read(scalar, pixels))?;
    let span = row.span();
    let bins = span.bins(pixels);
    if let Some(boundary) = Boundary::of(scene, field)? {
        let on_row = first_centre(&row.spans);
        let point_at = |&position: &f64| {
            let mut point = on_row;
            point[row.along] = position * span.axis.units.size;
            point
        };
        let points: Vec<Point> = bins.centres.iter().map(point_at).collect();
        curves.mask(&boundary.covers(&points)?);
    }
    Ok(Sketch {
        details: row.captions().iter().map(|text| caption(text)).collect(),
        ..curves.into_sketch(Extent::along(span), bins)
    })
}

/// Reads the straight line between two points.
pub(super) fn along_line(scene: &Scene, from: Point, to: Point) -> Result<Sketch> {
    ensure!(scene.cuts.is_empty(), Usage, "a line cannot be sliced");
    ensure!(from != to, Usage, "a line needs two different ends");
    let field = scene.field()?;
    field.grid()?.check_inside(&[from, to])?;
    let course = Course::new(scene, &field, from.into(), to.into())?;

    let fractions = Bins::even(Interval::new(0.0, 1.0), POINTS_ON_A_LINE).centres;
    let point_at = |fraction| course.start + (course.end - course.start) * fraction;
    let points: Vec<Point> = fractions
        .into_iter()
        .map(|at| point_at(at).into())
        .collect();
    let mut curves = Curves::at_points(scene, &field, &points)?;
    if let Some(boundary) = Boundary::of(scene, &field)? {
        curves.mask(&boundary.covers(&points)?);
    }
    let bins = Bins::even(course.extent.range, POINTS_ON_A_LINE);
    Ok(Sketch {
        details: course.details,
        ..curves.into_sketch(course.extent, bins)
    })
}

/// A line as it is shown: by its coordinate if it runs along an axis, and else by distance.
struct Course {
    /// The point at the low end of the extent.
    start: DVec3,
    end: DVec3,
    extent: Extent,
    details: Vec<Label>,
}

impl Course {
    fn new(scene: &Scene, field: &Field, from: DVec3, to: DVec3) -> Result<Self> {
        let (moving, fixed): (Vec<usize>, Vec<usize>) =
            (0..3).partition(|&axis| from[axis] != to[axis]);
        let [along] = moving[..] else {
            return Self::by_distance(scene, from, to);
        };
        let axes = scene.axes(field)?;
        let units = &axes[along].units;
        let start = from.min(to);
        let end = from.max(to);
        let describe = |axis: usize| {
            let position = from[axis] / units.size;
            let number = short_number(position, position.abs() / 100.0);
            caption(&format!("{} = {number} {}", axes[axis].name, units.name))
        };
        let has_choice = |&axis: &usize| axes[axis].cell_count() > 1;
        Ok(Self {
            start,
            end,
            extent: Extent::on(&axes[along], Interval::new(start[along], end[along])),
            details: fixed.into_iter().filter(has_choice).map(describe).collect(),
        })
    }

    fn by_distance(scene: &Scene, start: DVec3, end: DVec3) -> Result<Self> {
        let length = start.distance(end);
        let units = scene.length_units(Units::for_length(length))?;
        let from = scene.describe_point(start.into())?;
        let to = scene.describe_point(end.into())?;
        Ok(Self {
            start,
            end,
            extent: Extent::new(
                Interval::new(0.0, length / units.size),
                Label::plain("distance").in_units(&units.name),
            ),
            details: vec![Label::typeset(&format!("from {from} to {to}"))],
        })
    }
}

/// Reads one point through the steps of a series.
pub(super) fn through_time(scene: &Scene, point: Point) -> Result<Sketch> {
    ensure!(
        scene.cuts.is_empty(),
        Usage,
        "a time series can be sliced only in time"
    );
    let steps = chosen_steps(scene.plot, scene.dataset)?;
    let field = scene.field()?;
    let mut curves = Curves::at_points(scene, &field, &[point])?;
    for step in steps.clone().skip(1) {
        let later = scene.moved_to(step)?;
        curves.append(Curves::at_points(&later, &later.field()?, &[point])?);
    }

    let mut place = format!("at {}", scene.describe_point(point)?);
    // A mask would leave nothing of the graph.
    if let Some(boundary) = Boundary::of(scene, &field)?
        && boundary.covers(&[point])?[0]
    {
        place += ", within the inner boundary";
    }
    let time = time_axis(scene.dataset)?;
    let bins = bins_of_steps(&time, steps);
    let extent = Extent::through_time(&time, &bins);
    Ok(Sketch {
        details: vec![Label::typeset(&place)],
        ..curves.into_sketch(extent, bins)
    })
}

/// The values that a graph shows, in the units that are stored.
pub(super) struct Curves {
    measure: Measure,
    /// There is at least one.
    curves: Vec<Curve>,
}

impl Curves {
    /// A curve for each component of a field, unless one is chosen or there are too few colours.
    pub fn read(
        scene: &Scene,
        field: &Field,
        read_scalar: impl Fn(&Field) -> Result<Vec<f64>>,
    ) -> Result<Self> {
        let quantity = &scene.plot.quantity;
        let count = field.components();
        let wants_each = quantity.component.is_none() && !scene.plot.keogram;
        if !wants_each || !(2..=CURVE_COLOURS.len()).contains(&count) {
            let scalar = quantity.scalar_of(field)?;
            let measure = Measure::of(scene, &scalar)?;
            let curves = vec![Curve {
                name: measure.name.clone(),
                colour: CURVE_COLOURS[0].into_array(),
                values: read_scalar(&scalar)?,
            }];
            return Ok(Self { measure, curves });
        }
        let mut curves = Vec::new();
        for (index, colour) in CURVE_COLOURS.iter().enumerate().take(count) {
            let component = named_component(field, index)?;
            let name = if count == XYZ.len() {
                symbol_of(&component.name).unwrap_or_else(|| axis_symbol(XYZ[index]))
            } else {
                Label::plain(&index.to_string())
            };
            curves.push(Curve {
                name,
                colour: colour.into_array(),
                values: read_scalar(&component)?,
            });
        }
        let measure = Measure::of(scene, field)?;
        Ok(Self { measure, curves })
    }

    /// The values in the cells that hold the points, or between them if lines are to be traced.
    fn at_points(scene: &Scene, field: &Field, points: &[Point]) -> Result<Self> {
        let method = if scene.interpolates(field) {
            Interpolation::Linear
        } else {
            Interpolation::Nearest
        };
        Self::read(scene, field, |scalar| {
            Ok(scalar.at(points, method)?.to_f64())
        })
    }

    /// Continues each curve with the values of `later`.
    fn append(&mut self, later: Self) {
        for (curve, later) in self.curves.iter_mut().zip(later.curves) {
            curve.values.extend(later.values);
        }
    }

    fn mask(&mut self, is_masked: &[bool]) {
        for curve in &mut self.curves {
            blank(&mut curve.values, is_masked);
        }
    }

    pub fn into_sketch(self, across: Extent, bins: Bins) -> Sketch {
        let Self {
            measure,
            mut curves,
        } = self;
        for curve in &mut curves {
            blank_markers(&mut curve.values);
            measure.show(&mut curve.values);
        }
        Sketch::new(measure, across, Content::Graph { bins, curves })
    }
}
