//! The part of a field that the page shows, and the reading of it.

use fieldpack::{Field, Result};

use crate::{
    axis::Axis,
    bins::Bins,
    geometry::{Interval, Size},
    image::Image,
    section::{Plane, ROW_RESOLUTION, Row, Span},
};

/// No picture is made for more pixels than this along a side, whatever the page asks for.
pub(super) const MAX_SIDE: usize = 4096;

/// A part of a plane, or of a row.
#[derive(Clone)]
pub(super) struct Window {
    /// A position on every axis. Those on the shown axes do not count.
    pub positions: Vec<f64>,
    pub across: Side,
    /// A row has none.
    pub up: Option<Side>,
}

/// The part of one axis that is shown.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub dimension: usize,
    pub edges: Interval,
    pub pixels: usize,
}

/// The values of a plane, in equal steps between its edges.
pub(super) struct Raster {
    pub image: Image,
    pub across: Interval,
    pub up: Interval,
}

/// The values of a row, each with its position.
pub(super) struct Curve {
    pub positions: Vec<f64>,
    pub values: Vec<f64>,
}

impl Window {
    /// The side that runs along a dimension, if that is shown.
    pub fn side_along(&self, dimension: usize) -> Option<Side> {
        let mut sides = [Some(self.across), self.up].into_iter().flatten();
        sides.find(|side| side.dimension == dimension)
    }

    fn spans(&self, axes: &[Axis]) -> Result<Vec<Span>> {
        let mut spans = Vec::new();
        for (dimension, axis) in axes.iter().cloned().enumerate() {
            spans.push(match self.side_along(dimension) {
                Some(side) => Span::within(axis, side.edges)?,
                None => Span::at(axis, self.positions[dimension])?,
            });
        }
        Ok(spans)
    }

    /// Reads a scalar field along the side that runs across.
    pub fn read_curve(&self, field: &Field, axes: &[Axis]) -> Result<Curve> {
        let row = Row {
            spans: self.spans(axes)?,
            along: self.across.dimension,
        };
        Ok(Curve {
            positions: row.span().bins(ROW_RESOLUTION).centres,
            values: row.read_with_markers(field, ROW_RESOLUTION)?,
        })
    }

    /// Reads a scalar field in the plane of the side that runs across and of `up`.
    pub fn read_raster(&self, field: &Field, axes: &[Axis], up: Side) -> Result<Raster> {
        let plane = Plane {
            spans: self.spans(axes)?,
            across: self.across.dimension,
            up: up.dimension,
        };
        let samples = plane.read_with_markers(field, Size::new(self.across.pixels, up.pixels))?;
        let columns = Sampling::new(plane.horizontal(), self.across);
        let rows = Sampling::new(plane.vertical(), up);
        let mut values = Vec::new();
        for &row in &rows.picks {
            values.extend(columns.picks.iter().map(|&column| samples.get(column, row)));
        }
        let size = Size::new(columns.picks.len(), rows.picks.len());
        Ok(Raster {
            image: Image { values, size },
            across: columns.edges,
            up: rows.edges,
        })
    }
}

impl Side {
    /// The position in the middle of each pixel.
    pub fn pixel_centres(self) -> Vec<f64> {
        Bins::even(self.edges, self.pixels).centres
    }
}

/// How the values that are read along one side become equal steps.
struct Sampling {
    /// For each step, the index of its value.
    picks: Vec<usize>,
    edges: Interval,
}

impl Sampling {
    fn new(span: &Span, mut side: Side) -> Self {
        let bins = span.bins(side.pixels);
        let edges = span.edges();
        if span.axis.listed_centres().is_none() {
            let picks = (0..bins.count()).collect();
            return Self { picks, edges };
        }
        // Among uneven cells, each pixel is a step and takes the cell that it lies in.
        side.edges = side.edges.map(|end| end.max(edges.low).min(edges.high));
        let centres = side.pixel_centres().into_iter();
        Self {
            picks: centres.map(|centre| bins.nearest(centre)).collect(),
            edges: side.edges,
        }
    }
}
