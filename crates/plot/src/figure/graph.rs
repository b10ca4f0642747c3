//! Curves along an axis, along a line or through time.

use fieldpack::{Field, Interpolation, Point, Result, support::bail};
use glam::{DVec2, DVec3};
use plotters::style::text_anchor::HPos;

use super::{
    axes::{FrameAxis, draw_axes},
    layout::Frame,
    options::Plot,
    page::{Page, Pen, Rect, Segment},
    scene::{Scene, describe_point},
};
use crate::{
    axis::Units,
    colours::{ColourOptions, Rgb},
    quantity::{Quantity, XYZ, blank_markers, field_label, named_component, times},
    ruler::{Limits, Ruler},
    scale::Scale,
    section::Row,
    text::label,
    ticks::ticks,
};

/// A row is read as if for this many pixels. That is far more than it gets, so that peaks show.
const ROW_RESOLUTION: usize = 1 << 20;
const POINTS_ON_A_LINE: usize = 2000;
/// The room above and below the curves, as a fraction of their range.
const HEADROOM: f64 = 0.04;

const CURVE_COLOURS: [colorous::Color; 10] = colorous::CATEGORY10;
const GRID_PEN: Pen = Pen::new([228; 3], 1.0);
const MAX_GRID_LINES: usize = 9;
/// The points of a curve are marked if there are no more than this.
const MAX_MARKED_POINTS: usize = 60;
/// Widths, in dots.
const CURVE_WIDTH: f64 = 3.0;
const MARK_WIDTH: f64 = 10.0;
const SWATCH_WIDTH: f64 = 5.0;
/// The legend's lengths, in dots. Each entry is a *swatch* of its curve's colour, and a name.
const LEGEND_GAP: f64 = 15.0;
const LEGEND_ROW_HEIGHT: f64 = 40.0;
const SWATCH_LENGTH: f64 = 45.0;

/// Draws a graph along a row of cells.
pub(super) fn draw_row(scene: &Scene, field: &Field, row: &Row) -> Result<Page> {
    let curves = Curves::read(&scene.plot.quantity, field, |scalar| {
        row.read(scalar, ROW_RESOLUTION)
    })?;
    let edges = row.span().shown_edges();
    let count = curves.values[0].len();
    let centre = |index: usize| edges.low + edges.length() * (index as f64 + 0.5) / count as f64;
    let graph = Graph {
        across: FrameAxis::along(row.span()),
        positions: (0..count).map(centre).collect(),
        curves,
        title: scene.title(row.captions()),
    };
    graph.draw(scene.plot)
}

/// Draws a graph along the straight line between two points.
pub(super) fn draw_line(scene: &Scene, from: Point, to: Point) -> Result<Page> {
    let points = fieldpack::line(from, to, POINTS_ON_A_LINE);
    let curves = Curves::at_points(scene, scene.step_index, &points)?;
    let length = DVec3::from(from).distance(to.into());
    let units = Units::for_length(length);
    let last_index = (POINTS_ON_A_LINE - 1) as f64;
    let distances: Vec<f64> = (0..POINTS_ON_A_LINE)
        .map(|index| length / units.size * index as f64 / last_index)
        .collect();
    let ends = format!("from {} to {}", describe_point(from), describe_point(to));
    let graph = Graph {
        across: axis_over(&distances, label("distance", &units.name))?,
        positions: distances,
        curves,
        title: scene.title([ends]),
    };
    graph.draw(scene.plot)
}

/// Draws a graph through all steps of a series, at one point.
pub(super) fn draw_time_series(scene: &Scene, point: Point) -> Result<Page> {
    let Some(times) = times(scene.dataset) else {
        bail!(
            Usage,
            "it has one time only: give several files, or the store of a series"
        )
    };
    let mut curves = Curves::at_points(scene, 0, &[point])?;
    for step in 1..times.len() {
        curves.append(Curves::at_points(scene, step, &[point])?);
    }
    let graph = Graph {
        across: axis_over(times, label("time", "s"))?,
        positions: times.to_vec(),
        curves,
        title: scene.title([format!("at {}", describe_point(point))]),
    };
    graph.draw(scene.plot)
}

fn axis_over(positions: &[f64], label: String) -> Result<FrameAxis> {
    let ruler = Ruler::fitting(Scale::Linear, positions, Limits::NONE)?;
    Ok(FrameAxis { ruler, label })
}

/// The values that a graph shows.
struct Curves {
    /// The label of the vertical axis.
    label: String,
    /// A list for each curve. There is at least one.
    values: Vec<Vec<f64>>,
}

impl Curves {
    /// A curve for each component of a field, unless one is chosen or there are too few colours.
    fn read(
        quantity: &Quantity,
        field: &Field,
        read_scalar: impl Fn(&Field) -> Result<Vec<f64>>,
    ) -> Result<Self> {
        let count = field.components();
        if quantity.component.is_some() || !(2..=CURVE_COLOURS.len()).contains(&count) {
            let scalar = quantity.scalar_of(field)?;
            return Ok(Self {
                label: field_label(&scalar),
                values: vec![read_scalar(&scalar)?],
            });
        }
        let read_component = |index| read_scalar(&named_component(field, index)?);
        Ok(Self {
            label: field_label(field),
            values: (0..count).map(read_component).collect::<Result<_>>()?,
        })
    }

    /// The values of one step, in the cells that hold the points.
    fn at_points(scene: &Scene, step: usize, points: &[Point]) -> Result<Self> {
        let quantity = &scene.plot.quantity;
        let field = quantity.centred_field(scene.dataset, step)?;
        Self::read(quantity, &field, |scalar| {
            Ok(scalar.at(points, Interpolation::Nearest)?.to_f64())
        })
    }

    /// Continues each curve with the values of `later`.
    fn append(&mut self, later: Self) {
        for (curve, values) in self.values.iter_mut().zip(later.values) {
            curve.extend(values);
        }
    }

    /// The vertical axis. It is linear by default, and has headroom unless a limit is given.
    fn axis(&self, options: ColourOptions) -> Result<FrameAxis> {
        let scale = options.scale.unwrap_or(Scale::Linear);
        let mut ruler = Ruler::fitting(scale, &self.values.concat(), options.limits)?;
        if options.limits == Limits::NONE {
            ruler = ruler.widened(HEADROOM);
        }
        Ok(FrameAxis {
            ruler,
            label: self.label.clone(),
        })
    }
}

struct Graph {
    across: FrameAxis,
    /// Where on that axis each value of a curve is.
    positions: Vec<f64>,
    curves: Curves,
    title: String,
}

impl Graph {
    fn draw(mut self, plot: &Plot) -> Result<Page> {
        for curve in &mut self.curves.values {
            blank_markers(curve);
        }
        let up = self.curves.axis(plot.colours)?;
        let mut page = Page::new(plot.size, Frame::Graph)?;
        draw_grid(&mut page, &up.ruler);
        for (index, curve) in self.curves.values.iter().enumerate() {
            let points = self.places(curve, &up.ruler);
            draw_curve(&mut page, &points, CURVE_COLOURS[index].into_array());
        }
        if self.curves.values.len() > 1 {
            draw_legend(&mut page, self.curves.values.len())?;
        }
        draw_axes(&mut page, &self.across, &up)?;
        page.title(&self.title)?;
        Ok(page)
    }

    /// The places of a curve's values in the frame.
    fn places(&self, curve: &[f64], up: &Ruler) -> Vec<DVec2> {
        let place = |(&position, &value)| DVec2 {
            x: self.across.ruler.fraction(position),
            y: up.fraction(value),
        };
        self.positions.iter().zip(curve).map(place).collect()
    }
}

fn draw_grid(page: &mut Page, up: &Ruler) {
    for tick in ticks(up, MAX_GRID_LINES) {
        let left = DVec2::new(0.0, up.fraction(tick.value));
        page.lines([Segment::new(left, left.with_x(1.0))], GRID_PEN);
    }
}

fn draw_curve(page: &mut Page, points: &[DVec2], colour: Rgb) {
    let points = thinned(points, page.layout.frame.x);
    page.lines(Segment::joining(&points), Pen::new(colour, CURVE_WIDTH));
    // Even points that are not marked get a disc, since one between two gaps has no line.
    let disc_width = if points.len() <= MAX_MARKED_POINTS {
        MARK_WIDTH
    } else {
        CURVE_WIDTH
    };
    let discs = points.iter().map(|&point| Segment::new(point, point));
    page.lines(discs, Pen::new(colour, disc_width));
}

/// Names the components, to the right of the frame.
fn draw_legend(page: &mut Page, curve_count: usize) -> Result<()> {
    let layout = page.layout;
    for (index, colour) in CURVE_COLOURS.iter().enumerate().take(curve_count) {
        let from_corner = DVec2::new(LEGEND_GAP, -LEGEND_ROW_HEIGHT * (index as f64 + 0.5));
        let start = DVec2::ONE + layout.fractions(1.0) * from_corner;
        let to_the_right = |dots: f64| start + DVec2::X * layout.fractions(dots);
        let swatch = Segment::new(start, to_the_right(SWATCH_LENGTH));
        let pen = Pen::new(colour.into_array(), SWATCH_WIDTH);
        page.line(swatch, pen, Rect::EVERYWHERE);
        let name = if curve_count == XYZ.len() {
            XYZ[index].into()
        } else {
            index.to_string()
        };
        page.text(&name, to_the_right(SWATCH_LENGTH + LEGEND_GAP), HPos::Left)?;
    }
    Ok(())
}

/// Fewer points that look the same in a frame of `width` pixels.
///
/// Where a column of pixels has many, only the first, the lowest, the highest and the last are
/// kept. Missing points form runs of their own, so that gaps stay open.
fn thinned(points: &[DVec2], width: f64) -> Vec<DVec2> {
    let column = |point: &DVec2| (point.x * width) as i64;
    let are_in_one_run = |point: &DVec2, next: &DVec2| {
        column(point) == column(next) && point.y.is_nan() == next.y.is_nan()
    };
    let mut kept = Vec::new();
    for run in points.chunk_by(are_in_one_run) {
        if run.len() <= 4 {
            kept.extend_from_slice(run);
            continue;
        }
        let lowest = run.iter().copied().fold(run[0], DVec2::min);
        let highest = run.iter().copied().fold(run[0], DVec2::max);
        kept.extend([run[0], lowest, highest, run[run.len() - 1]]);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thinning_keeps_the_extremes_of_each_column() {
        let mut rng = fastrand::Rng::with_seed(6);
        let point = |index: i32| DVec2::new((f64::from(index) + 0.5) / 1000.0, rng.f64());
        let points: Vec<DVec2> = (0..1000).map(point).collect();
        let kept = thinned(&points, 10.0);
        assert_eq!(kept.len(), 40);
        for (column, kept) in points.chunks(100).zip(kept.chunks(4)) {
            let mut heights: Vec<f64> = column.iter().map(|point| point.y).collect();
            heights.sort_by(f64::total_cmp);
            let kept: Vec<f64> = kept.iter().map(|point| point.y).collect();
            assert_eq!(kept, [column[0].y, heights[0], heights[99], column[99].y]);
        }
    }

    #[test]
    fn thinning_keeps_a_gap_within_a_column() {
        let mut points = [DVec2::splat(0.5); 21];
        points[10].y = f64::NAN;
        let kept = thinned(&points, 10.0);
        assert_eq!(kept.len(), 9);
        assert!(kept[4].y.is_nan());
    }
}
