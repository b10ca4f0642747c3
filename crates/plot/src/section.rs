//! A plane or a row of cells through a field, which is read no finer than it is shown.

use std::ops::Range;

use fieldpack::{
    Field, Result, Selection,
    array::Slice,
    support::{bail, nearest_name},
};

use crate::{
    axis::Axis,
    cut::{Cut, Keep},
    geometry::{Interval, Size},
    image::Image,
    missing::blank_markers,
};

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
            cells: 0..axis.cell_count,
            axis,
        }
    }

    /// Takes other cells of the axis, in place of those that it had.
    pub fn cut(&mut self, keep: Keep) -> Result<()> {
        self.cells = match keep {
            Keep::At(position) => {
                let cell = self.axis.cell_at(position)?;
                cell..cell + 1
            }
            Keep::Within(interval) => self.axis.cells_within(interval)?,
        };
        Ok(())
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
    pub fn stride(&self, pixels: usize) -> usize {
        (self.cells.len() / pixels.max(1)).max(1)
    }

    /// Every nth cell from low to high, so that there are fewer than twice `pixels`.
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
        let mut spans: Vec<Span> = axes.into_iter().map(Span::whole).collect();
        // The dimensions that may be shown, with the most wanted first.
        let mut free: Vec<usize> = (0..spans.len())
            .filter(|&dimension| spans[dimension].axis.cell_count > 1)
            .collect();
        if domain == Domain::Array {
            free.reverse();
        }

        let mut narrowed = Vec::new();
        for cut in cuts {
            let dimension = find_dimension(&spans, &cut.axis)?;
            spans[dimension].cut(cut.keep)?;
            match cut.keep {
                Keep::At(_) => free.retain(|&other| other != dimension),
                Keep::Within(_) => narrowed.push(dimension),
            }
        }

        while free.len() > 2 {
            // Whoever asks for a part of an axis wants to see it, so the others are fixed first.
            let last_whole = free.iter().rposition(|other| !narrowed.contains(other));
            let dimension = free.remove(last_whole.unwrap_or(free.len() - 1));
            let span = &mut spans[dimension];
            let has_origin = span.axis.extent.low < 0.0 && span.axis.extent.high > 0.0;
            if domain == Domain::Space && has_origin && !narrowed.contains(&dimension) {
                span.cut(Keep::At(0.0))?;
            } else {
                span.keep_middle_cell();
            }
        }

        match free[..] {
            [] => bail!(Usage, "that is a single value, so there is nothing to plot"),
            [along] => Ok(Self::Row(Row { spans, along })),
            [across, up, ..] => Ok(Self::Plane(Plane { spans, across, up })),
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

    /// Reads every nth cell of a scalar field, so that there are fewer than twice `pixels`.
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
        let mut spans: Vec<Span> = axes.into_iter().map(Span::whole).collect();
        for (dimension, span) in spans.iter_mut().enumerate() {
            let edges = self.spans[dimension].edges();
            if dimension == self.across || dimension == self.up {
                span.cut(Keep::Within(edges))?;
            } else {
                span.cut(Keep::At(edges.low.midpoint(edges.high)))?;
            }
        }
        Ok(Self { spans, ..*self })
    }

    /// Reads every nth cell of a scalar field, so that each side is less than twice `pixels`.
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

/// A caption for each axis that is not shown, unless it has only one cell.
fn captions(spans: &[Span], shown: &[usize]) -> Vec<String> {
    spans
        .iter()
        .enumerate()
        .filter(|(dimension, span)| !shown.contains(dimension) && span.axis.cell_count > 1)
        .map(|(_, span)| span.axis.caption(span.cells.start))
        .collect()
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
        axis::axes_of_field,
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
