//! Where a field's indices lie along each of its axes. Figures and the viewer both go by this.

mod coordinate;
#[cfg(test)]
mod tests;

use std::{ops::Range, sync::Arc};

pub(crate) use coordinate::{axes_of_field, axis_of_steps};
use fieldpack::{
    Result,
    constants::EARTH_RADIUS,
    support::{bail, ensure, error},
};

use crate::{
    bins::Bins,
    cut::{Keep, Position},
    dates::Dates,
    geometry::Interval,
    text::{is_plain, short_number},
};

/// The fraction of a cell by which rounding may put a position on the wrong side of a face.
const SLACK: f64 = 1e-9;
/// A caption gives a listed position to this fraction of itself, or finer.
const CAPTION_PRECISION: f64 = 1e-4;

/// The units in which positions are shown.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Units {
    pub name: String,
    /// One of them in the data's units, such as 1000 for km.
    pub size: f64,
}

impl Units {
    pub fn new(name: &str, size: f64) -> Self {
        Self {
            name: name.into(),
            size,
        }
    }

    /// The units that suit a length in metres.
    pub fn for_length(metres: f64) -> Self {
        if metres >= 2.0 * EARTH_RADIUS {
            Self::new("Rᴇ", EARTH_RADIUS)
        } else if metres >= 1e4 {
            Self::new("km", 1e3)
        } else {
            Self::new("m", 1.0)
        }
    }

    /// Converts an interval from the data's units to these.
    pub fn show(&self, interval: Interval) -> Interval {
        interval.map(|end| end / self.size)
    }
}

/// The cells along one dimension.
///
/// A *cell* is numbered from the low end. The field's *index* of it is the same number, unless the
/// axis is reversed. Positions are in the data's units.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub name: String,
    pub units: Units,
    pub kind: Kind,
    spacing: Spacing,
    /// Whether the field's indices run from high to low.
    pub is_reversed: bool,
    /// Whether greater positions are lower, as depths are.
    pub points_down: bool,
    pub is_time: bool,
}

/// What the positions on an axis are.
#[derive(Clone, Debug)]
pub(crate) enum Kind {
    /// Lengths, in units of so many metres.
    Lengths(f64),
    /// Any other numbers.
    Numbers,
    Dates(Dates),
    /// Numbers that only tell the cells apart, each of which has a name.
    Names(&'static [&'static str]),
    /// The indices, since there is no coordinate.
    Indices,
    /// The indices, since the coordinate neither ascends nor descends.
    Unordered,
}

#[derive(Clone, Debug)]
enum Spacing {
    /// Equal cells. `extent` is from the low face of the first to the high face of the last.
    Even {
        extent: Interval,
        count: usize,
    },
    Listed(Arc<Bins>),
}

impl Axis {
    /// An axis of `count` equal cells.
    pub fn even(name: &str, extent: Interval, count: usize, units: Units) -> Self {
        Self::new(name, Spacing::Even { extent, count }, units)
    }

    /// An axis whose cells meet half way between their ascending centres. There is at least one.
    pub fn listed(name: &str, centres: Vec<f64>, units: Units) -> Self {
        Self::new(name, Spacing::Listed(Bins::around(centres).into()), units)
    }

    fn new(name: &str, spacing: Spacing, units: Units) -> Self {
        Self {
            name: name.into(),
            units,
            kind: Kind::Numbers,
            spacing,
            is_reversed: false,
            points_down: false,
            is_time: false,
        }
    }

    /// The same axis with its positions in the units that are shown, and not in the data's.
    pub fn in_shown_units(mut self) -> Self {
        // Only a grid has other units than its data, and its cells are equal.
        if let Spacing::Even { extent, .. } = &mut self.spacing {
            *extent = self.units.show(*extent);
            self.units.size = 1.0;
        }
        self
    }

    pub fn cell_count(&self) -> usize {
        match &self.spacing {
            Spacing::Even { count, .. } => *count,
            Spacing::Listed(bins) => bins.count(),
        }
    }

    /// The centre of each cell, unless the cells are equal and so need no list.
    pub fn listed_centres(&self) -> Option<&[f64]> {
        match &self.spacing {
            Spacing::Even { .. } => None,
            Spacing::Listed(bins) => Some(&bins.centres),
        }
    }

    pub fn extent(&self) -> Interval {
        match &self.spacing {
            Spacing::Even { extent, .. } => *extent,
            Spacing::Listed(bins) => bins.extent(),
        }
    }

    pub fn centre(&self, cell: usize) -> f64 {
        match &self.spacing {
            Spacing::Even { extent, count } => even_position(*extent, *count, cell as f64 + 0.5),
            Spacing::Listed(bins) => bins.centres[cell],
        }
    }

    /// The position at which a cell begins, and the one before it ends.
    pub fn face(&self, cell: usize) -> f64 {
        match &self.spacing {
            Spacing::Even { extent, count } => even_position(*extent, *count, cell as f64),
            Spacing::Listed(bins) => bins.edges[cell],
        }
    }

    pub fn width(&self, cell: usize) -> f64 {
        self.face(cell + 1) - self.face(cell)
    }

    /// The positions at which a range of cells begins and ends.
    pub fn edges(&self, cells: &Range<usize>) -> Interval {
        Interval::new(self.face(cells.start), self.face(cells.end))
    }

    /// How many cells a position is from the low end. It is negative below the axis.
    fn in_cells(&self, position: f64) -> f64 {
        match &self.spacing {
            Spacing::Even { extent, count } => {
                (position - extent.low) / extent.length() * *count as f64
            }
            Spacing::Listed(bins) => {
                let cell = bins.nearest(position);
                cell as f64 + (position - self.face(cell)) / self.width(cell)
            }
        }
    }

    /// The cell that holds a position.
    ///
    /// A face belongs to the cell above it, and any position lies on an axis of one cell.
    pub fn cell_at(&self, position: f64) -> Result<usize> {
        ensure!(
            self.cell_count() == 1 || self.extent().contains(position),
            OutOfRange,
            "{} = {} is outside {}",
            self.name,
            self.quote(position),
            self.quote_interval(self.extent())
        );
        let cell = (self.in_cells(position) + SLACK) as usize;
        Ok(cell.min(self.cell_count() - 1))
    }

    /// The cells that an interval touches. There must be some.
    pub fn cells_within(&self, interval: Interval) -> Result<Range<usize>> {
        // The casts take what lies below the axis to 0.
        let start = (self.in_cells(interval.low) + SLACK) as usize;
        let end = (self.in_cells(interval.high) - SLACK).ceil() as usize;
        let end = end.min(self.cell_count());
        ensure!(
            interval.low < interval.high && start < end,
            OutOfRange,
            "{} from {} has nothing of {}",
            self.name,
            self.quote_interval(interval),
            self.quote_interval(self.extent())
        );
        Ok(start..end)
    }

    /// The cells that a user's cut leaves. There must be some.
    pub fn cells_kept(&self, keep: &Keep) -> Result<Range<usize>> {
        match keep {
            Keep::At(position) => {
                let cell = self.cell_at(self.locate(position)?)?;
                Ok(cell..cell + 1)
            }
            // Ascending indices are descending positions on a reversed axis.
            &Keep::Between(Position::Index(first), Position::Index(last)) if first <= last => {
                let first = self.cell_of_index(first)?;
                let last = self.cell_of_index(last)?;
                Ok(first.min(last)..first.max(last) + 1)
            }
            Keep::Between(from, to) => {
                self.cells_within(Interval::new(self.locate(from)?, self.locate(to)?))
            }
        }
    }

    /// A position that a user has written, in the data's units.
    pub fn locate(&self, position: &Position) -> Result<f64> {
        let name = &self.name;
        match (position, &self.kind) {
            (&Position::Index(index), _) => Ok(self.centre(self.cell_of_index(index)?)),
            (_, Kind::Unordered) => bail!(
                Usage,
                "the coordinate {name} is in no order: give an index, such as {name}=#0"
            ),
            (&Position::Number(number), _) => Ok(number),
            (Position::Metres(metres), Kind::Lengths(unit)) => Ok(metres / unit),
            (Position::Metres(_), _) => {
                bail!(Usage, "{name} is not in m or km: give a bare number")
            }
            (Position::Date(date), Kind::Dates(dates)) => dates
                .read(date)
                .ok_or_else(|| error!(Usage, "the calendar of {name} has no {date}")),
            (Position::Date(_), _) => bail!(Usage, "{name} has no dates: give a number"),
        }
    }

    fn cell_of_index(&self, index: usize) -> Result<usize> {
        ensure!(
            index < self.cell_count(),
            OutOfRange,
            "{} has no index {index}, since it has {}, counted from 0",
            self.name,
            self.cell_count()
        );
        // Reversing twice gives the first order again.
        Ok(self.index(index))
    }

    /// The field's index of a cell.
    pub fn index(&self, cell: usize) -> usize {
        if self.is_reversed {
            self.cell_count() - 1 - cell
        } else {
            cell
        }
    }

    pub fn dates(&self) -> Option<&Dates> {
        match &self.kind {
            Kind::Dates(dates) => Some(dates),
            _ => None,
        }
    }

    /// The date or the name that stands in for a cell's position, if it has one.
    pub fn label(&self, cell: usize) -> Option<String> {
        match &self.kind {
            Kind::Dates(dates) => Some(dates.write(self.centre(cell))),
            Kind::Names(names) => Some(names[cell].into()),
            _ => None,
        }
    }

    /// Where a cell is, such as `z = 0.5 km`, `time = 2001-02-03` or `level = #3`.
    pub fn caption(&self, cell: usize) -> String {
        let name = &self.name;
        if let Some(label) = self.label(cell) {
            return format!("{name} = {label}");
        }
        if matches!(self.kind, Kind::Indices | Kind::Unordered) {
            return format!("{name} = #{cell}");
        }
        let centre = self.centre(cell) / self.units.size;
        let mut precision = self.width(cell) / self.units.size / 20.0;
        // A listed level may be far from the next, and is still known by its own digits.
        if self.listed_centres().is_some() {
            precision = precision.min(CAPTION_PRECISION * centre.abs());
        }
        let number = short_number(centre, precision);
        let caption = format!("{name} = {number} {}", self.units.name);
        caption.trim_end().into()
    }

    /// A position for a message, as a cut would take it.
    pub fn quote(&self, position: f64) -> String {
        match self.dates() {
            Some(dates) => dates.write(position),
            None if is_plain(position) => position.to_string(),
            None => format!("{position:e}"),
        }
    }

    pub fn quote_interval(&self, interval: Interval) -> String {
        format!(
            "{} to {}",
            self.quote(interval.low),
            self.quote(interval.high)
        )
    }
}

/// The position that is so many `cells` from the low end of an extent that has `count` equal ones.
fn even_position(extent: Interval, count: usize, cells: f64) -> f64 {
    extent.low + extent.length() * cells / count as f64
}
