//! A plane or a row of cells through a field, which is read no finer than it is shown.

use std::ops::Range;

use fieldpack::{
    Field, Point, Result, Selection,
    array::Slice,
    support::{bail, nearest_name},
};

use crate::{
    axis::Axis,
    bins::Bins,
    cut::{Cut, Keep},
    geometry::{Interval, Size},
    image::Image,
    missing::blank_markers,
};

/// A row is read as if for this many pixels. That is far more than it gets, so that peaks show.
pub(crate) const ROW_RESOLUTION: usize = 1 << 20;
/// However thin some cells are, fewer than twice this many are read along a side of a picture.
const MAX_UNEVEN_SAMPLES: usize = 4096;

/// An axis, and the cells of it that a section takes.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub axis: Axis,
    /// If the axis is not shown, only the first of them is read.
    pub cells: Range<usize>,
}

/// The indices that are read along a shown axis.
struct Samples {
    slice: Slice,
    count: usize,
}

impl Span {
    pub fn whole(axis: Axis) -> Self {
        Self {
            cells: 0..axis.cell_count(),
            axis,
        }
    }

    /// The one cell that holds a position.
    pub fn at(axis: Axis, position: f64) -> Result<Self> {
        let cell = axis.cell_at(position)?;
        let cells = cell..cell + 1;
        Ok(Self { axis, cells })
    }

    /// The cells that an interval touches.
    pub fn within(axis: Axis, interval: Interval) -> Result<Self> {
        let cells = axis.cells_within(interval)?;
        Ok(Self { axis, cells })
    }

    fn keep_middle_cell(&mut self) {
        let middle = self.cells.start + self.cells.len() / 2;
        self.cells = middle..middle + 1;
    }

    /// Where the cells begin and end, in the data's units.
    pub fn edges(&self) -> Interval {
        self.axis.edges(&self.cells)
    }

    /// Where the cells begin and end, in the units that are shown.
    pub fn shown_edges(&self) -> Interval {
        self.axis.units.show(self.edges())
    }

    /// The field's index of the first cell.
    pub fn first_index(&self) -> usize {
        self.axis.index(self.cells.start)
    }

    /// How many cells each value stands for, when the span is read for so many pixels.
    fn stride(&self, pixels: usize) -> usize {
        let pixels = pixels.max(1);
        let count = self.cells.len();
        if self.axis.listed_centres().is_none() {
            return (count / pixels).max(1);
        }
        // Cells are skipped only where even the widest is thinner than a pixel.
        let widths = self.cells.clone().map(|cell| self.axis.width(cell));
        let widest = widths.fold(0.0, f64::max);
        let in_a_pixel = (self.edges().length() / pixels as f64 / widest) as usize;
        let least = count / pixels.max(MAX_UNEVEN_SAMPLES);
        in_a_pixel.max(least).clamp(1, count)
    }

    /// Where the values that are read for so many pixels belong, in the units that are shown.
    pub fn bins(&self, pixels: usize) -> Bins {
        let stride = self.stride(pixels);
        let count = self.cells.len() / stride;
        if self.axis.listed_centres().is_none() {
            return Bins::even(self.shown_edges(), count);
        }
        let starts = self.cells.clone().step_by(stride).take(count);
        let centre = |start| self.axis.centre(start + stride / 2) / self.axis.units.size;
        let face = |cell| self.axis.face(cell) / self.axis.units.size;
        Bins {
            centres: starts.clone().map(centre).collect(),
            edges: starts.chain([self.cells.end]).map(face).collect(),
        }
    }

    /// Every nth cell from low to high. Of equal cells, that is fewer than twice `pixels`.
    fn samples(&self, pixels: usize) -> Samples {
        let stride = self.stride(pixels);
        let count = self.cells.len() / stride;
        // Each sample is the middle one of the cells that it stands for.
        let start = self.axis.index(self.cells.start + stride / 2) as isize;
        let direction = if self.axis.is_reversed { -1 } else { 1 };
        let step = direction * stride as isize;
        let stop = start + step * count as isize;
        // A negative stop would count from the end.
        let stop = if stop < 0 { None } else { Some(stop) };
        Samples {
            slice: Slice::Range(Some(start), stop, Some(step)),
            count,
        }
    }
}

/// What a field's axes stand for, which decides how it is cut and laid out by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    /// Positions or velocities. The first axis runs across the picture, and the origin matters.
    Space,
    /// Any other array. The last axis runs across the picture.
    Array,
}

impl Domain {
    pub fn of(field: &Field) -> Self {
        match field.grid() {
            Ok(_) => Self::Space,
            Err(_) => Self::Array,
        }
    }

    /// The dimensions that have more than one cell, with the one that is most wanted across first.
    pub fn dimensions_to_show(self, axes: &[Axis]) -> Vec<usize> {
        let mut dimensions: Vec<usize> = (0..axes.len())
            .filter(|&dimension| axes[dimension].cell_count() > 1)
            .collect();
        if self == Self::Array {
            dimensions.reverse();
        }
        dimensions
    }
}

/// Lays out two dimensions. The first runs across, unless its axis points down.
pub(crate) fn across_and_up(first: usize, second: usize, first_axis: &Axis) -> [usize; 2] {
    if first_axis.points_down {
        [second, first]
    } else {
        [first, second]
    }
}

/// What cuts leave of a field.
pub(crate) enum Section {
    Row(Row),
    Plane(Plane),
}

impl Section {
    /// Applies the cuts. If they leave more than two axes, it fixes the others as well: at 0 if
    /// that is inside a space, and else in the middle.
    pub fn new(axes: Vec<Axis>, domain: Domain, cuts: &[Cut]) -> Result<Self> {
        let mut free = domain.dimensions_to_show(&axes);
        let mut spans: Vec<Span> = axes.into_iter().map(Span::whole).collect();

        let mut narrowed = Vec::new();
        for cut in cuts {
            let dimension = find_dimension(&spans, &cut.axis)?;
            spans[dimension].cells = spans[dimension].axis.cells_kept(&cut.keep)?;
            match cut.keep {
                Keep::At(_) => free.retain(|&other| other != dimension),
                Keep::Between(..) => narrowed.push(dimension),
            }
        }

        while free.len() > 2 {
            // Whoever asks for a part of an axis wants to see it, so the others are fixed first.
            let last_whole = free.iter().rposition(|other| !narrowed.contains(other));
            let dimension = free.remove(last_whole.unwrap_or(free.len() - 1));
            let span = &mut spans[dimension];
            let extent = span.axis.extent();
            let has_origin = extent.low < 0.0 && extent.high > 0.0;
            if domain == Domain::Space && has_origin && !narrowed.contains(&dimension) {
                *span = Span::at(span.axis.clone(), 0.0)?;
            } else {
                span.keep_middle_cell();
            }
        }

        match free[..] {
            [] => bail!(Usage, "that is a single value, so there is nothing to plot"),
            [along] => Ok(Self::Row(Row { spans, along })),
            [first, second, ..] => {
                let [across, up] = across_and_up(first, second, &spans[first].axis);
                Ok(Self::Plane(Plane { spans, across, up }))
            }
        }
    }
}

fn find_dimension(spans: &[Span], name: &str) -> Result<usize> {
    let names = spans.iter().map(|span| span.axis.name.as_str());
    let dimension = names.clone().position(|known| known == name);
    dimension.ok_or_else(|| nearest_name("axis", name, names))
}

/// Cells along one axis.
pub(crate) struct Row {
    /// One for each dimension of the field.
    pub spans: Vec<Span>,
    /// The dimension that is shown.
    pub along: usize,
}

impl Row {
    pub fn span(&self) -> &Span {
        &self.spans[self.along]
    }

    /// Where the row lies on the other axes, such as `z = 0 km`.
    pub fn captions(&self) -> Vec<String> {
        captions(&self.spans, &[self.along])
    }

    /// Reads a value of a scalar field for each of the span's [bins](Span::bins).
    pub fn read(&self, field: &Field, pixels: usize) -> Result<Vec<f64>> {
        let mut values = self.read_with_markers(field, pixels)?;
        blank_markers(&mut values);
        Ok(values)
    }

    /// Like [`Self::read`], but infinities and undeclared markers stay as they are.
    pub fn read_with_markers(&self, field: &Field, pixels: usize) -> Result<Vec<f64>> {
        let mut slices = first_cells(&self.spans);
        slices[self.along] = self.span().samples(pixels).slice;
        read_values(field, slices)
    }
}

/// Cells along two axes.
pub(crate) struct Plane {
    /// One for each dimension of the field.
    pub spans: Vec<Span>,
    /// The dimension that runs across the picture.
    pub across: usize,
    /// The dimension that runs up the picture.
    pub up: usize,
}

impl Plane {
    pub fn horizontal(&self) -> &Span {
        &self.spans[self.across]
    }

    pub fn vertical(&self) -> &Span {
        &self.spans[self.up]
    }

    /// Where the plane lies on the other axes, such as `z = 0 km`.
    pub fn captions(&self) -> Vec<String> {
        captions(&self.spans, &[self.across, self.up])
    }

    /// The same part of space on the axes of another grid.
    pub fn moved_to(&self, axes: Vec<Axis>) -> Result<Self> {
        let mut spans = Vec::new();
        for (dimension, axis) in axes.into_iter().enumerate() {
            let edges = self.spans[dimension].edges();
            spans.push(if dimension == self.across || dimension == self.up {
                Span::within(axis, edges)?
            } else {
                Span::at(axis, edges.low.midpoint(edges.high))?
            });
        }
        Ok(Self { spans, ..*self })
    }

    /// Reads a value of a scalar field for each pair of the two spans' [bins](Span::bins).
    pub fn read(&self, field: &Field, pixels: Size) -> Result<Image> {
        let mut image = self.read_with_markers(field, pixels)?;
        blank_markers(&mut image.values);
        Ok(image)
    }

    /// Like [`Self::read`], but infinities and undeclared markers stay as they are.
    pub fn read_with_markers(&self, field: &Field, pixels: Size) -> Result<Image> {
        let columns = self.horizontal().samples(pixels.width);
        let rows = self.vertical().samples(pixels.height);
        let mut slices = first_cells(&self.spans);
        slices[self.across] = columns.slice;
        slices[self.up] = rows.slice;
        let values = read_values(field, slices)?;
        let size = Size::new(columns.count, rows.count);
        // The values come in C order, in which the later dimension varies fastest.
        if self.across < self.up {
            Ok(Image::from_columns(&values, size))
        } else {
            Ok(Image { values, size })
        }
    }
}

/// A caption for each axis that is not shown, if it has several cells or a coordinate.
fn captions(spans: &[Span], shown: &[usize]) -> Vec<String> {
    // A cut takes the only cell of an axis wherever that is, so the title must tell.
    let is_telling = |axis: &Axis| axis.cell_count() > 1 || axis.listed_centres().is_some();
    spans
        .iter()
        .enumerate()
        .filter(|(dimension, span)| !shown.contains(dimension) && is_telling(&span.axis))
        .map(|(_, span)| span.axis.caption(span.cells.start))
        .collect()
}

/// The centre of the first cell of three spans of space, in metres.
pub(crate) fn first_centre(spans: &[Span]) -> Point {
    std::array::from_fn(|axis| spans[axis].axis.centre(spans[axis].cells.start))
}

fn first_cells(spans: &[Span]) -> Vec<Slice> {
    let first_cell = |span: &Span| Slice::Index(span.first_index() as isize);
    spans.iter().map(first_cell).collect()
}

fn read_values(field: &Field, slices: Vec<Slice>) -> Result<Vec<f64>> {
    Ok(field.select(&Selection(slices))?.read_all()?.to_f64())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        axis::{Units, axes_of_field},
        testing::{array_field, dataset_of, digits_field, on_unit_cells},
    };

    const MANY_PIXELS: Size = Size::new(100, 100);

    fn section(field: &Field, cuts: &[&str]) -> Result<Section> {
        let cuts: Vec<Cut> = cuts.iter().map(|cut| cut.parse().unwrap()).collect();
        let axes = axes_of_field(&dataset_of([]), field)?;
        Section::new(axes, Domain::of(field), &cuts)
    }

    fn plane(field: &Field, cuts: &[&str]) -> Plane {
        match section(field, cuts).unwrap() {
            Section::Plane(plane) => plane,
            Section::Row(_) => panic!("{cuts:?} leave a row"),
        }
    }

    #[test]
    fn space_has_x_across_and_is_cut_at_the_origin() {
        let field = on_unit_cells(digits_field([3, 2, 5]), [0.0, 0.0, -1.0]);
        let plane = plane(&field, &[]);
        let image = plane.read(&field, MANY_PIXELS).unwrap();
        assert_eq!(image.values, [1.0, 101.0, 201.0, 11.0, 111.0, 211.0]);
        assert_eq!(plane.captions(), ["z = 0.5 m"]);
    }

    #[test]
    fn an_array_has_its_last_axis_across_and_is_cut_in_the_middle() {
        let field = digits_field([5, 2, 3]);
        let image = plane(&field, &[]).read(&field, MANY_PIXELS).unwrap();
        assert_eq!(image.values, [200.0, 201.0, 202.0, 210.0, 211.0, 212.0]);
    }

    #[test]
    fn an_axis_that_is_narrowed_stays_shown() {
        let field = on_unit_cells(digits_field([2, 3, 5]), [0.0; 3]);
        let image = plane(&field, &["z=3:5"]).read(&field, MANY_PIXELS).unwrap();
        assert_eq!(image.values, [13.0, 113.0, 14.0, 114.0]);
    }

    #[test]
    fn two_positions_leave_a_row_and_three_leave_nothing() {
        let field = on_unit_cells(digits_field([2, 3, 4]), [0.0; 3]);
        let Ok(Section::Row(row)) = section(&field, &["x=1.5", "z=2"]) else {
            panic!("two positions leave a row");
        };
        assert_eq!(row.read(&field, 100).unwrap(), [102.0, 112.0, 122.0]);
        assert!(section(&field, &["x=0", "y=0", "z=0"]).is_err());
        assert!(section(&field, &["w=0"]).is_err());
    }

    #[test]
    fn a_plane_moves_to_the_same_place_on_a_larger_grid() {
        let small = on_unit_cells(digits_field([2, 2, 2]), [0.0; 3]);
        let large = on_unit_cells(digits_field([6, 6, 6]), [-1.0, -2.0, -3.0]);
        let axes = axes_of_field(&dataset_of([]), &large).unwrap();
        let moved = plane(&small, &["z=1.5"]).moved_to(axes).unwrap();
        let image = moved.read(&large, MANY_PIXELS).unwrap();
        assert_eq!(image.values, [124.0, 224.0, 134.0, 234.0]);
    }

    #[test]
    fn uneven_cells_are_skipped_only_where_all_are_thinner_than_a_pixel() {
        let bins = |centres: Vec<f64>| {
            Span::whole(Axis::listed("z", centres, Units::new("m", 1.0))).bins(2)
        };
        let stretched = vec![0.0, 1.0, 2.0, 3.0, 4.0, 100.0];
        assert_eq!(bins(stretched.clone()).centres, stretched);
        let thin = bins(vec![0.0, 1.0, 2.0, 3.0, 4.5, 6.0, 7.0]);
        assert_eq!(thin.centres, [1.0, 3.0, 6.0]);
        assert_eq!(thin.edges, [-0.5, 1.5, 3.75, 7.5]);
    }

    #[test]
    fn a_long_row_gives_the_middle_cell_of_each_run() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..300 {
            let length = rng.usize(2..200);
            let indices: Vec<f64> = (0..length).map(|index| index as f64).collect();
            let field = array_field("index", &[length], &indices);
            let mut axis = axes_of_field(&dataset_of([]), &field).unwrap().remove(0);
            axis.is_reversed = rng.bool();
            let start = rng.usize(..length);
            let cells = start..rng.usize(start + 1..=length);
            let pixels = rng.usize(1..30);

            let mut by_cell = indices.clone();
            if axis.is_reversed {
                by_cell.reverse();
            }
            let run_length = (cells.len() / pixels).max(1);
            let runs = by_cell[cells.clone()].chunks_exact(run_length);
            let expected: Vec<f64> = runs.map(|run| run[run_length / 2]).collect();

            let row = Row {
                spans: vec![Span { axis, cells }],
                along: 0,
            };
            assert_eq!(row.read(&field, pixels).unwrap(), expected);
            assert!(expected.len() < 2 * pixels);
        }
    }
}
