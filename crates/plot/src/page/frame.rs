//! What is inside the frame: colours or curves, and the marks and notes over them.

use glam::DVec2;

use super::{TEXT_SIZE, layout::Layout};
use crate::{
    colours::Rgb,
    drawing::{Pen, Picture, Polyline, Rect, Shape, Text, WHITE, width_of},
    figure::{Body, Curve, Figure, Graph, Map, Marks, Note},
};

const GRID_PEN: Pen = Pen::new([225; 3], 0.4);
pub(super) const CURVE_WIDTH: f64 = 1.0;
/// The width of the dots on a curve that has few points.
const DOT_WIDTH: f64 = 3.0;
/// A place is moved to within this many frames, so that the files' 32-bit floats can hold it.
const FARTHEST_PLACE: f64 = 100.0;
/// The size of the text of a note on white, and how far the white reaches beyond it.
const BACKED_TEXT_SIZE: f64 = 0.85 * TEXT_SIZE;
const BACKING_MARGIN: f64 = 1.0;

/// The frame's shapes. A graph has a grid line at each of `grid_heights`, which are places.
pub(super) fn contents(figure: &Figure, layout: &Layout, grid_heights: &[f64]) -> Vec<Shape> {
    let frame = Frame {
        figure,
        rect: layout.frame,
    };
    let mut shapes = Vec::new();
    let mut clipped = Vec::new();
    let mut unclipped = Vec::new();
    match &figure.body {
        Body::Map(map) => shapes.push(Shape::Picture(frame.picture(map, layout))),
        Body::Graph(graph) => {
            clipped.push(frame.grid(grid_heights));
            for curve in &graph.curves {
                clipped.push(frame.curve(graph, curve, layout.pixels_in(frame.rect).width));
                if graph.has_dots() {
                    // Those at the ends lie on the frame's sides, and would be cut in half.
                    unclipped.push(frame.dots(graph, curve));
                }
            }
        }
    }
    clipped.extend(figure.marks.iter().flat_map(|marks| frame.marks(marks)));
    shapes.push(Shape::Clipped(frame.rect, clipped));
    shapes.extend(unclipped);
    shapes.extend(figure.notes.iter().flat_map(|note| frame.note(note)));
    shapes
}

struct Frame<'a> {
    figure: &'a Figure,
    rect: Rect,
}

impl Frame<'_> {
    /// The place of a point that is in the units of the axes.
    fn place(&self, point: DVec2) -> DVec2 {
        DVec2 {
            x: self.figure.across.fraction(point.x),
            y: self.figure.up.fraction(point.y),
        }
    }

    fn position(&self, place: DVec2) -> DVec2 {
        let farthest = DVec2::splat(FARTHEST_PLACE);
        self.rect.at(place.clamp(-farthest, farthest))
    }

    /// Each pixel has the colour of the cell at its centre.
    fn picture(&self, map: &Map, layout: &Layout) -> Picture {
        let size = layout.pixels_in(self.rect);
        let centres = |[start, end]: [f64; 2], count: usize| -> Vec<f64> {
            let centre = |pixel| start + (end - start) * (pixel as f64 + 0.5) / count as f64;
            (0..count).map(centre).collect()
        };
        let across = centres(self.figure.across.ends(), size.width);
        let up = centres(self.figure.up.ends(), size.height);

        let cells = &map.cells;
        let columns: Vec<Option<usize>> = across.iter().map(|&x| cells.across.find(x)).collect();
        let colour_of = |&value: &f64| map.colours.of_value(value);
        let colours: Vec<Rgb> = cells.values.iter().map(colour_of).collect();
        let missing = map.colours.of_value(f64::NAN);
        let mut pixels = Vec::with_capacity(size.width * size.height);
        for &y in up.iter().rev() {
            let row = cells.up.find(y);
            for (&x, &column) in across.iter().zip(&columns) {
                pixels.push(match (column, row) {
                    _ if self.figure.is_round && x * x + y * y > 1.0 => WHITE,
                    (Some(column), Some(row)) => colours[row * cells.across.count() + column],
                    _ => missing,
                });
            }
        }
        Picture {
            rect: self.rect,
            pixels,
            size,
        }
    }

    fn grid(&self, heights: &[f64]) -> Shape {
        let line = |&y: &f64| [0.0, 1.0].map(|x| self.rect.at(DVec2::new(x, y))).into();
        Shape::Lines(heights.iter().map(line).collect(), GRID_PEN)
    }

    fn places_of(&self, graph: &Graph, curve: &Curve) -> Vec<DVec2> {
        let points = graph.positions.iter().zip(&curve.values);
        points
            .map(|(&x, &y)| self.place(DVec2::new(x, y)))
            .collect()
    }

    fn curve(&self, graph: &Graph, curve: &Curve, pixels_across: usize) -> Shape {
        let places = thinned(&self.places_of(graph, curve), pixels_across as f64);
        let mut lines = Vec::new();
        for piece in places.split(|place| place.is_nan()) {
            let line: Polyline = piece.iter().map(|&place| self.position(place)).collect();
            match line[..] {
                [] => {}
                // A point between two gaps is shown as a small dot.
                [point] => lines.push(vec![point; 2]),
                _ => lines.push(line),
            }
        }
        Shape::Lines(lines, Pen::new(curve.colour, CURVE_WIDTH))
    }

    fn dots(&self, graph: &Graph, curve: &Curve) -> Shape {
        let places = self.places_of(graph, curve).into_iter();
        let within = places.filter(|place| (0.0..=1.0).contains(&place.y));
        let dots = within.map(|place| vec![self.position(place); 2]);
        Shape::Lines(dots.collect(), Pen::new(curve.colour, DOT_WIDTH))
    }

    fn marks(&self, marks: &Marks) -> Vec<Shape> {
        let position = |&point: &[f64; 2]| self.position(self.place(point.into()));
        let on_page = |path: &Vec<[f64; 2]>| path.iter().map(position).collect();
        let lines: Vec<Polyline> = marks.paths.iter().map(on_page).collect();
        let mut shapes = Vec::new();
        if let Some(colour) = marks.fill {
            shapes.extend(lines.iter().map(|line| Shape::Area(line.clone(), colour)));
        }
        if let Some(halo) = marks.halo {
            shapes.push(Shape::Lines(lines.clone(), halo));
        }
        shapes.push(Shape::Lines(lines, marks.pen));
        shapes
    }

    fn note(&self, note: &Note) -> Vec<Shape> {
        let mut text = Text {
            label: note.label.clone(),
            position: self.position(self.place(note.point.into())),
            anchor: note.anchor,
            size: TEXT_SIZE,
            is_turned: false,
        };
        if !note.is_on_white {
            return vec![Shape::Text(text)];
        }
        text.size = BACKED_TEXT_SIZE;
        let size = DVec2::new(width_of(&text.label), 1.15) * text.size;
        let backing = Rect {
            corner: text.position - size * DVec2::new(text.anchor.fraction(), 0.5) - BACKING_MARGIN,
            size: size + 2.0 * BACKING_MARGIN,
        };
        vec![Shape::Area(backing.outline(), WHITE), Shape::Text(text)]
    }
}

/// Fewer places that look the same in a frame of `width` pixels.
///
/// Where a column of pixels has many, only the first, the lowest, the highest and the last are
/// kept. Missing points form runs of their own, so that gaps stay open.
fn thinned(places: &[DVec2], width: f64) -> Vec<DVec2> {
    let column = |place: &DVec2| (place.x * width) as i64;
    let are_in_one_run = |place: &DVec2, next: &DVec2| {
        column(place) == column(next) && place.y.is_nan() == next.y.is_nan()
    };
    let mut kept = Vec::new();
    for run in places.chunk_by(are_in_one_run) {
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
