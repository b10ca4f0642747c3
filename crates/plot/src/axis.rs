//! Where a field's indices lie along each of its axes.

use std::ops::Range;

use fieldpack::{Dataset, Field, Grid, NumberKind, Result, constants::EARTH_RADIUS, ensure};

use crate::ruler::{label, round};

/// Equal cells from `low` to `high`, in the data's own units. They are numbered upward.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub name: String,
    pub low: f64,
    pub high: f64,
    pub cells: usize,
    /// Whether the field's indices run from high to low.
    pub reversed: bool,
    /// The units that are shown, and their size in the data's.
    pub units: (String, f64),
}

/// The units that suit a length in metres.
pub(crate) fn length_units(metres: f64) -> (String, f64) {
    let (name, size) = match metres {
        _ if metres >= 2.0 * EARTH_RADIUS => ("Rᴇ", EARTH_RADIUS),
        1e4.. => ("km", 1e3),
        _ => ("m", 1.0),
    };
    (name.into(), size)
}

impl Axis {
    /// Those of a field, but for that of its components.
    pub fn all(dataset: &Dataset, field: &Field) -> Result<Vec<Self>> {
        if let Ok(grid) = field.grid() {
            let longest = (0..3)
                .map(|axis| grid.high[axis] - grid.low[axis])
                .fold(0.0, f64::max);
            return Ok(Self::of_grid(&grid, field.dims(), &length_units(longest)));
        }
        let rank = field.component_axis().unwrap_or(field.shape().len());
        (0..rank)
            .map(|axis| Self::of_dimension(dataset, field, axis))
            .collect()
    }

    pub fn of_grid(grid: &Grid, names: &[String], units: &(String, f64)) -> Vec<Self> {
        let axis = |axis: usize| Self {
            name: names[axis].clone(),
            low: grid.low[axis],
            high: grid.high[axis],
            cells: grid.shape[axis],
            reversed: false,
            units: units.clone(),
        };
        (0..3).map(axis).collect()
    }

    /// By its coordinate if that is evenly spaced, and else by index.
    fn of_dimension(dataset: &Dataset, field: &Field, axis: usize) -> Result<Self> {
        let (name, cells) = (field.dims()[axis].clone(), field.shape()[axis]);
        ensure!(cells > 0, Usage, "{} is empty", field.name);
        let (low, high, units) = (-0.5, cells as f64 - 0.5, ("index".into(), 1.0));
        let by_index = Self {
            name,
            low,
            high,
            cells,
            reversed: false,
            units,
        };
        let groups = field
            .name
            .rmatch_indices('/')
            .map(|(at, _)| &field.name[..=at])
            .chain([""]);
        let coordinate = groups
            .filter_map(|group| dataset.field(&format!("{group}{}", by_index.name)).ok())
            .find(|own| {
                own.shape() == [cells] && cells > 1 && own.data_type().kind() != NumberKind::Complex
            });
        let Some(coordinate) = coordinate else {
            return Ok(by_index);
        };
        let centres = coordinate.masked()?.read_all()?.to_f64();
        let (first, last) = (centres[0], centres[cells - 1]);
        let step = (last - first) / (cells - 1) as f64;
        let is_even = |(at, centre): (usize, &f64)| {
            (first + at as f64 * step - centre).abs() < step.abs() / 10.0
        };
        if !centres.iter().enumerate().all(is_even) {
            return Ok(by_index);
        }
        Ok(Self {
            low: first.min(last) - step.abs() / 2.0,
            high: first.max(last) + step.abs() / 2.0,
            reversed: step < 0.0,
            units: (coordinate.units().unwrap_or_default().into(), 1.0),
            ..by_index
        })
    }

    /// The position that is so many cells from the low end.
    pub fn position(&self, cells: f64) -> f64 {
        self.low + (self.high - self.low) * cells / self.cells as f64
    }

    fn in_cells(&self, position: f64) -> f64 {
        (position - self.low) / (self.high - self.low) * self.cells as f64
    }

    /// A face belongs to the cell above it, and any position lies on an axis of one cell.
    pub fn cell_at(&self, position: f64) -> Result<usize> {
        let Self {
            name,
            low,
            high,
            cells,
            ..
        } = self;
        ensure!(
            *cells == 1 || (*low..=*high).contains(&position),
            OutOfRange,
            "{name} = {position:e} is outside {low:e} to {high:e}"
        );
        Ok(((self.in_cells(position) + 1e-9) as usize).min(cells - 1))
    }

    /// The cells that a range touches.
    pub fn cells_within(&self, [from, to]: [f64; 2]) -> Result<Range<usize>> {
        let Self {
            name,
            low,
            high,
            cells,
            ..
        } = self;
        let end = ((self.in_cells(to) - 1e-9).ceil() as usize).min(*cells);
        let within = (self.in_cells(from) + 1e-9) as usize..end;
        ensure!(
            from < to && !within.is_empty(),
            OutOfRange,
            "{name} from {from:e} to {to:e} has nothing of {low:e} to {high:e}"
        );
        Ok(within)
    }

    /// The field's index of a cell.
    pub fn index(&self, cell: usize) -> isize {
        (if self.reversed {
            self.cells - 1 - cell
        } else {
            cell
        }) as isize
    }

    pub fn label(&self) -> String {
        label(&self.name, &self.units.0)
    }

    /// Such as `z = 0.5 km`.
    pub fn caption(&self, cell: usize) -> String {
        let (centre, (units, size)) = (self.position(cell as f64 + 0.5), &self.units);
        let width = (self.high - self.low) / self.cells as f64;
        let units = if units == "index" { "" } else { units };
        format!(
            "{} = {} {units}",
            self.name,
            round(centre / size, width / size / 20.0)
        )
        .trim_end()
        .into()
    }
}
