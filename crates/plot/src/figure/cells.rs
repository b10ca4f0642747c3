//! Values with the positions that they stand for.

use fieldpack::{Field, Result};
use glam::DVec2;

use crate::{
    bins::Bins,
    geometry::{Interval, Size},
    section::Plane,
};

/// A value for each pair of bins of two axes.
#[derive(Clone, Debug)]
pub struct Cells {
    /// In rows from the bottom up. Those that are missing are NaN.
    pub values: Vec<f64>,
    /// The columns.
    pub across: Bins,
    /// The rows.
    pub up: Bins,
}

impl Cells {
    /// Reads a plane of a scalar field for so many pixels. Positions are in the units that are shown.
    pub(super) fn read(plane: &Plane, scalar: &Field, pixels: Size) -> Result<Self> {
        Ok(Self {
            values: plane.read(scalar, pixels)?.values,
            across: plane.horizontal().bins(pixels.width),
            up: plane.vertical().bins(pixels.height),
        })
    }

    pub(super) fn get(&self, column: usize, row: usize) -> f64 {
        self.values[row * self.across.count() + column]
    }

    /// The value of the cell that holds a point, or NaN if none does.
    pub(super) fn at(&self, point: DVec2) -> f64 {
        match (self.across.find(point.x), self.up.find(point.y)) {
            (Some(column), Some(row)) => self.get(column, row),
            _ => f64::NAN,
        }
    }

    /// The centre of each cell, in the order of the values.
    pub(super) fn centres(&self) -> impl Iterator<Item = DVec2> {
        let row = |&y: &f64| self.across.centres.iter().map(move |&x| DVec2::new(x, y));
        self.up.centres.iter().flat_map(row)
    }

    /// The sides of cells across which the value changes. Those in a straight line are joined.
    pub(super) fn borders(&self) -> Vec<Vec<[f64; 2]>> {
        let mut lines = Vec::new();
        for column in 1..self.across.count() {
            let x = self.across.edges[column];
            let changes = |row| self.get(column - 1, row) != self.get(column, row);
            let stretches = stretches_where(&self.up, changes);
            lines.extend(stretches.iter().map(|y| vec![[x, y.low], [x, y.high]]));
        }
        for row in 1..self.up.count() {
            let y = self.up.edges[row];
            let changes = |column| self.get(column, row - 1) != self.get(column, row);
            let stretches = stretches_where(&self.across, changes);
            lines.extend(stretches.iter().map(|x| vec![[x.low, y], [x.high, y]]));
        }
        lines
    }
}

/// The extent of each run of bins that pass a test.
fn stretches_where(bins: &Bins, test: impl Fn(usize) -> bool) -> Vec<Interval> {
    let mut stretches: Vec<Interval> = Vec::new();
    for bin in (0..bins.count()).filter(|&bin| test(bin)) {
        let extent = Interval::new(bins.edges[bin], bins.edges[bin + 1]);
        match stretches.last_mut() {
            Some(last) if last.high == extent.low => last.high = extent.high,
            _ => stretches.push(extent),
        }
    }
    stretches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refined_corner_has_two_borders() {
        let levels = Cells {
            values: vec![0.0, 0.0, 0.0, 0.0, 1.0, 1.0],
            across: Bins::even(Interval::new(0.0, 3.0), 3),
            up: Bins::even(Interval::new(0.0, 2.0), 2),
        };
        let expected = [[[1.0, 1.0], [1.0, 2.0]], [[1.0, 1.0], [3.0, 1.0]]];
        assert_eq!(levels.borders(), expected);
    }
}
