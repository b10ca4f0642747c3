//! The columns of a seed, and where a header says that they are.

use std::ops::Range;

use fieldpack_runtime::{Result, ensure};

pub(super) struct Column {
    pub name: &'static str,
    units: &'static str,
}

/// The columns in their usual order.
#[rustfmt::skip]
pub(super) const COLUMNS: [Column; 7] = [
    Column { name: "t", units: "s" },
    Column { name: "x", units: "m" },
    Column { name: "y", units: "m" },
    Column { name: "z", units: "m" },
    Column { name: "vx", units: "m/s" },
    Column { name: "vy", units: "m/s" },
    Column { name: "vz", units: "m/s" },
];
const TIME: usize = 0;
const POSITION: Range<usize> = 1..4;
const VELOCITY: Range<usize> = 4..7;

/// Where the columns are in a row.
#[derive(Clone, Copy, Default)]
pub(super) struct Layout {
    /// For each of [`COLUMNS`], the index of its cell, if it has one.
    pub cell_indices: [Option<usize>; COLUMNS.len()],
}

impl Layout {
    /// The layout of `width` cells in the usual order: all columns, all but the time, or only the
    /// position. No other width has one.
    pub(super) fn usual(width: usize) -> Option<Self> {
        let columns = match width {
            7 => TIME..VELOCITY.end,
            6 => POSITION.start..VELOCITY.end,
            3 => POSITION,
            _ => return None,
        };
        let mut layout = Self::default();
        for (cell_index, column) in columns.enumerate() {
            layout.cell_indices[column] = Some(cell_index);
        }
        Some(layout)
    }

    /// The layout that a line of names gives, or `None` unless x, y and z are among them.
    pub(super) fn from_names(cells: &[String]) -> Result<Option<Self>> {
        let mut layout = Self::default();
        for (cell_index, cell) in cells.iter().enumerate() {
            let Some(column) = column_named_by(cell)? else {
                continue;
            };
            let slot = &mut layout.cell_indices[column];
            ensure!(
                slot.is_none(),
                Damaged,
                "two columns are called {}",
                COLUMNS[column].name
            );
            *slot = Some(cell_index);
        }
        Ok(if layout.has_all(POSITION) {
            Some(layout)
        } else {
            None
        })
    }

    /// The same layout after one more cell at the start of each row.
    pub(super) fn shifted_by_one(self) -> Self {
        Self {
            cell_indices: self.cell_indices.map(|index| Some(index? + 1)),
        }
    }

    /// The indices of the cells that are columns, in the order of [`COLUMNS`].
    pub(super) fn used_cells(self) -> impl Iterator<Item = usize> {
        self.cell_indices.into_iter().flatten()
    }

    pub(super) fn has_time(self) -> bool {
        self.cell_indices[TIME].is_some()
    }

    pub(super) fn has_velocity(self) -> bool {
        self.has_all(VELOCITY)
    }

    /// Whether it has each column that `other` has, in whichever cell.
    pub(super) fn has_columns_of(self, other: Self) -> bool {
        let mut pairs = self.cell_indices.iter().zip(other.cell_indices);
        pairs.all(|(here, there)| here.is_some() || there.is_none())
    }

    fn has_all(self, columns: Range<usize>) -> bool {
        self.cell_indices[columns].iter().all(Option::is_some)
    }
}

/// The index of the column that a cell such as `V_x [m/s]` names. Other units are an error.
fn column_named_by(cell: &str) -> Result<Option<usize>> {
    let lower_case = cell.to_lowercase();
    let (name, units) = lower_case
        .split_once(['(', '['])
        .unwrap_or((&lower_case, ""));
    let name = name.trim().replace("v_", "v").replace("time", "t");
    let Some(column) = COLUMNS.iter().position(|column| column.name == name) else {
        return Ok(None);
    };
    let units = units.trim_end_matches([')', ']']).trim();
    let si_units = COLUMNS[column].units;
    ensure!(
        units.is_empty() || units == si_units,
        Unsupported,
        "{cell:?} must be in {si_units}"
    );
    Ok(Some(column))
}
