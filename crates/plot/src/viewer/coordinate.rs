//! An axis as the page shows it. Unlike an [`Axis`], it may have uneven cells, dates, or point down.
//!
//! Positions are in the units that are shown, and cells are numbered from the low end.

use std::ops::Range;

use fieldpack::{
    Dataset, Field, Result,
    dataset::Role,
    support::{ensure, even_spacing},
};

use crate::{
    axis::{Axis, Units, axes_of_field},
    dates::dates,
    geometry::Interval,
    section::Domain,
};

/// Cells are drawn as equal if no centre is further than this fraction of a cell from being so.
const EVEN_TOLERANCE: f64 = 0.01;

/// Where the cells of one dimension are.
#[derive(Clone, Debug)]
pub(super) struct Coordinate {
    /// Its extent counts only if there are no `centres`.
    pub axis: Axis,
    /// The ascending centres of cells that are uneven or have labels. Faces lie half way between.
    pub centres: Option<Vec<f64>>,
    /// A text for each cell, such as a date, which stands in for its position.
    pub labels: Option<Vec<String>>,
    /// Whether greater positions are lower, as depths are.
    pub points_down: bool,
    pub is_time: bool,
}

/// The coordinates of a field, apart from its components. `step` has the variables that give them.
pub(super) fn coordinates_of(step: &Dataset, field: &Field) -> Result<Vec<Coordinate>> {
    let is_array = Domain::of(field) == Domain::Array;
    let mut coordinates: Vec<Coordinate> = Vec::new();
    for (dimension, mut axis) in axes_of_field(step, field)?.into_iter().enumerate() {
        // The page's address knows axes by name, and a matrix may have one dimension twice.
        while coordinates.iter().any(|known| known.axis.name == axis.name) {
            axis.name.push('′');
        }
        coordinates.push(match step.coordinate_of(field, dimension) {
            Some(variable) if is_array => Coordinate::of_variable(axis, &variable)?,
            _ => Coordinate::even(axis),
        });
    }
    Ok(coordinates)
}

impl Coordinate {
    pub fn even(axis: Axis) -> Self {
        Self {
            axis,
            centres: None,
            labels: None,
            points_down: false,
            is_time: false,
        }
    }

    /// Cells at ascending `centres`. They get dates if the units and the calendar give any.
    pub fn listed(name: &str, centres: Vec<f64>, units: &str, calendar: Option<&str>) -> Self {
        let mut axis = Axis::of_indices(name.into(), centres.len());
        axis.units = Units::new(units, 1.0);
        Self {
            labels: dates(&centres, units, calendar),
            centres: Some(centres),
            ..Self::even(axis)
        }
    }

    /// Goes by the values of `variable` if they ascend or descend, and else as `axis` does.
    fn of_variable(axis: Axis, variable: &Field) -> Result<Self> {
        let mut centres = variable.masked()?.read_all()?.to_f64();
        let is_reversed = centres.first() > centres.last();
        if is_reversed {
            centres.reverse();
        }
        let is_finite = centres.iter().all(|centre| centre.is_finite());
        if !is_finite || !centres.is_sorted_by(|lower, higher| lower < higher) {
            return Ok(Self::even(axis));
        }
        let is_even = even_spacing(&centres, EVEN_TOLERANCE).is_some();
        let units = variable.units().unwrap_or_default();
        let calendar = variable.meaning.calendar.as_deref();
        let mut coordinate = Self::listed(&axis.name, centres, units, calendar);
        coordinate.axis.is_reversed = is_reversed;
        let has_dates = coordinate.labels.is_some();
        if is_even && !has_dates {
            coordinate = Self::even(axis);
        }
        coordinate.points_down = variable.meaning.points_down;
        coordinate.is_time = has_dates || variable.meaning.role == Role::Time;
        Ok(coordinate)
    }

    pub fn extent(&self) -> Interval {
        self.edges(&(0..self.axis.cell_count))
    }

    pub fn centre(&self, cell: usize) -> f64 {
        match &self.centres {
            Some(centres) => centres[cell],
            None => self.axis.centre(cell) / self.axis.units.size,
        }
    }

    /// The positions at which a range of cells begins and ends.
    pub fn edges(&self, cells: &Range<usize>) -> Interval {
        match &self.centres {
            Some(centres) => Interval::new(face(centres, cells.start), face(centres, cells.end)),
            None => self.axis.units.show(self.axis.edges(cells)),
        }
    }

    /// The cell that holds a position. A face belongs to the cell above it.
    pub fn cell_at(&self, position: f64) -> Result<usize> {
        let Some(centres) = &self.centres else {
            return self.axis.cell_at(position * self.axis.units.size);
        };
        ensure!(
            centres.len() == 1 || self.extent().contains(position),
            OutOfRange,
            "{} = {position} is outside the data",
            self.axis.name
        );
        let above = centres.partition_point(|&centre| centre <= position);
        let nearest = if position < face(centres, above) {
            above.saturating_sub(1)
        } else {
            above
        };
        Ok(nearest.min(centres.len() - 1))
    }

    /// The cells that an interval touches. There must be some.
    pub fn cells_within(&self, interval: Interval) -> Result<Range<usize>> {
        if self.centres.is_none() {
            let in_data_units = interval.map(|end| end * self.axis.units.size);
            return self.axis.cells_within(in_data_units);
        }
        let inside = self.clip(interval)?;
        Ok(self.cell_at(inside.low)?..self.cell_at(inside.high)? + 1)
    }

    /// The part of an interval that has cells. There must be some.
    pub fn clip(&self, interval: Interval) -> Result<Interval> {
        let Interval { low, high } = interval;
        let extent = self.extent();
        ensure!(
            low < high && low < extent.high && high > extent.low,
            OutOfRange,
            "{} from {low} to {high} is outside the data",
            self.axis.name
        );
        Ok(Interval::new(low.max(extent.low), high.min(extent.high)))
    }

    /// Where a plane lies at first: at the first time, at the origin of space, or in the middle.
    pub fn home(&self, domain: Domain) -> f64 {
        let cell = match self.cell_at(0.0) {
            _ if self.is_time => 0,
            Ok(cell) if domain == Domain::Space && self.extent().low < 0.0 => cell,
            _ => self.axis.cell_count / 2,
        };
        self.centre(cell)
    }
}

/// The face below a cell, or the last face. An outer cell reaches as far out as it does in.
fn face(centres: &[f64], cell: usize) -> f64 {
    match *centres {
        [only] => only + cell as f64 - 0.5,
        [first, second, ..] if cell == 0 => first - (second - first) / 2.0,
        [.., before, last] if cell == centres.len() => last + (last - before) / 2.0,
        _ => centres[cell - 1].midpoint(centres[cell]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{array_field, dataset_of};

    fn depth(centres: &[f64]) -> Coordinate {
        let variable = array_field("depth", &[centres.len()], centres).with_dims(["depth"]);
        let variable = variable.with_attr("positive", "Down");
        let dataset = dataset_of([variable.clone()]);
        coordinates_of(&dataset, &variable).unwrap().remove(0)
    }

    #[test]
    fn uneven_cells_meet_half_way_between_their_centres() {
        let depth = depth(&[100.0, 20.0, 10.0]);
        assert!(depth.points_down);
        assert_eq!(depth.extent(), Interval::new(5.0, 140.0));
        let cells = [5.0, 14.9, 15.0, 59.9, 60.0, 140.0].map(|at| depth.cell_at(at).unwrap());
        assert_eq!(cells, [0, 0, 1, 1, 2, 2]);
        assert_eq!(depth.axis.index(0), 2);
        assert_eq!(depth.cells_within(Interval::new(16.0, 1e9)).unwrap(), 1..3);
        assert!(depth.cell_at(f64::NAN).is_err());
        assert!(depth.cells_within(Interval::new(141.0, 150.0)).is_err());
    }

    #[test]
    fn values_in_no_order_give_indices() {
        for centres in [[0.0, 5.0, 1.0], [0.0, 1.0, f64::NAN]] {
            assert_eq!(depth(&centres).extent(), Interval::new(-0.5, 2.5));
        }
    }
}
