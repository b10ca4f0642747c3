//! The axes that a grid, an array's coordinates or a series' times give.

use fieldpack::{
    Dataset, Field, Grid, Result,
    support::{ensure, even_spacing, metres_in_unit},
};

use super::{Axis, Kind, Units};
use crate::{dates::Dates, geometry::Interval};

/// Cells count as equal if no centre is further than this fraction of a cell from being so.
const EVEN_TOLERANCE: f64 = 0.01;
/// The name of the units of an axis that has no usable coordinate. The viewer's script knows it too.
const INDEX_UNITS: &str = "index";

/// The axes of a field, apart from that of its components. `dataset` has their coordinates.
pub(crate) fn axes_of_field(dataset: &Dataset, field: &Field) -> Result<Vec<Axis>> {
    if let Ok(grid) = field.grid() {
        return Ok(axes_of_grid(&grid, field.dims()));
    }
    let rank = field.component_axis().unwrap_or(field.shape().len());
    (0..rank)
        .map(|dimension| axis_of_array(dataset, field, dimension))
        .collect()
}

/// An axis with a cell for each step, unless there is one step and its time is not known.
pub(crate) fn axis_of_steps(dataset: &Dataset) -> Option<Axis> {
    let Some(series) = &dataset.series else {
        let units = dataset.units_of_time().unwrap_or_default();
        return Some(listed("t", vec![dataset.time()?], units, None));
    };
    let timeline = series.timeline();
    let name = if timeline.is_counted { "step" } else { "t" };
    let units = timeline.units.as_deref().unwrap_or_default();
    let calendar = timeline.calendar.as_deref();
    Some(listed(name, timeline.times.clone(), units, calendar))
}

fn axes_of_grid(grid: &Grid, names: &[String]) -> Vec<Axis> {
    let extent = |dimension: usize| Interval::new(grid.low[dimension], grid.high[dimension]);
    let sides = (0..3).map(|dimension| extent(dimension).length());
    let units = Units::for_length(sides.fold(0.0, f64::max));
    let axis = |dimension: usize| Axis {
        kind: Kind::Lengths(1.0),
        ..Axis::even(
            &names[dimension],
            extent(dimension),
            grid.shape[dimension],
            units.clone(),
        )
    };
    (0..3).map(axis).collect()
}

/// An array's axis goes by its coordinate if that ascends or descends, and else by index.
fn axis_of_array(dataset: &Dataset, field: &Field, dimension: usize) -> Result<Axis> {
    let name = &field.dims()[dimension];
    let cell_count = field.shape()[dimension];
    ensure!(cell_count > 0, Usage, "{} is empty", field.name);
    let mut axis = match dataset.coordinate_of(field, dimension) {
        Some(coordinate) => axis_of_coordinate(name, &coordinate)?,
        None => indices(name, cell_count, Kind::Indices),
    };
    axis.is_time = dataset.is_time_axis(field, dimension);
    Ok(axis)
}

fn axis_of_coordinate(name: &str, coordinate: &Field) -> Result<Axis> {
    let mut centres = coordinate.masked()?.read_all()?.to_f64();
    let is_reversed = centres.first() > centres.last();
    if is_reversed {
        centres.reverse();
    }
    let are_finite = centres.iter().all(|centre| centre.is_finite());
    if !are_finite || !centres.is_sorted_by(|lower, higher| lower < higher) {
        return Ok(indices(name, centres.len(), Kind::Unordered));
    }

    let units = coordinate.units().unwrap_or_default();
    let calendar = coordinate.meaning.calendar.as_deref();
    // A date must be exact, where a centre that is a hundredth of a cell off does no harm.
    let spacing = even_spacing(&centres, EVEN_TOLERANCE).filter(|_| !coordinate.meaning.is_date());
    let mut axis = match spacing {
        Some(spacing) => {
            let low = centres[0] - spacing / 2.0;
            let high = centres[centres.len() - 1] + spacing / 2.0;
            Axis::even(
                name,
                Interval::new(low, high),
                centres.len(),
                Units::new(units, 1.0),
            )
        }
        None => listed(name, centres, units, calendar),
    };
    if let Some(metres) = metres_in(units) {
        axis.kind = Kind::Lengths(metres);
    }
    axis.is_reversed = is_reversed;
    axis.points_down = coordinate.meaning.points_down;
    Ok(axis)
}

/// Cells at ascending `centres`. They get dates if the units and the calendar give any.
fn listed(name: &str, centres: Vec<f64>, units: &str, calendar: Option<&str>) -> Axis {
    let dates = Dates::of(&centres, units, calendar);
    Axis {
        kind: dates.map_or(Kind::Numbers, Kind::Dates),
        ..Axis::listed(name, centres, Units::new(units, 1.0))
    }
}

/// An axis on which each cell's position is its index.
fn indices(name: &str, cell_count: usize, kind: Kind) -> Axis {
    let extent = Interval::new(-0.5, cell_count as f64 - 0.5);
    Axis {
        kind,
        ..Axis::even(name, extent, cell_count, Units::new(INDEX_UNITS, 1.0))
    }
}

/// The size of a unit of length. NetCDF files often spell it out.
fn metres_in(units: &str) -> Option<f64> {
    match units.to_lowercase().trim_end_matches('s') {
        "metre" | "meter" => Some(1.0),
        "kilometre" | "kilometer" => Some(1e3),
        _ => metres_in_unit(units),
    }
}
