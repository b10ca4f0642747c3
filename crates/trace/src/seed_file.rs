//! Reads seeds from a text file, as people, scripts and spreadsheets save one.
//!
//! Many variants are taken, but nothing is guessed: what could be read in two ways is refused, with
//! its line. `cells` splits one line, `lines` tells the header from the rows, and `layout` works
//! out which cell of a row is which of the `columns`.

mod cells;
mod columns;
mod layout;
mod lines;
#[cfg(test)]
mod tests;

use std::{fs::File, io::Read, path::Path};

use fieldpack_runtime::{Context, Result, bail, ensure};

use self::{
    columns::{COLUMNS, Layout, POSITION},
    lines::{Lines, Row},
};
use crate::{path::Kind, seeds::Seed};

/// A larger file is surely another kind, such as a run's output that was given by mistake.
const MAX_BYTES: u64 = 1 << 30;

/// Reads a file whose rows are `t,x,y,z,vx,vy,vz`, or that without the time, or for field lines
/// also either without the velocity. A header may name the columns in any order, with their units,
/// and may have others.
pub fn read_seeds(path: &Path, kind: Kind) -> Result<Vec<Seed>> {
    let bytes = read_within_limit(path).about(path.display())?;
    parse(&bytes, kind).about(path.display())
}

/// Reads the rows `t,x,y,z` or `x,y,z` of a track, by the rules of [`read_seeds`].
pub fn read_track(path: &Path) -> Result<Vec<Seed>> {
    read_seeds(path, Kind::FieldLines)
}

/// The file may be a pipe, whose size is known only once it has been read.
fn read_within_limit(path: &Path) -> Result<Vec<u8>> {
    let file = File::open(path)?;
    let mut bytes = Vec::new();
    let mut size = file.metadata()?.len();
    if size <= MAX_BYTES {
        size = file.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64;
    }
    ensure!(
        size <= MAX_BYTES,
        Unsupported,
        "it is above the limit of 1 GiB for a file of points"
    );
    Ok(bytes)
}

fn parse(bytes: &[u8], kind: Kind) -> Result<Vec<Seed>> {
    // This follows a byte order mark, so that UTF-16 is read too.
    let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
    let Lines { header, rows } = Lines::parse(&text)?;
    ensure!(!rows.is_empty(), Damaged, "it has no rows of numbers");
    let layout = match header {
        Some(header) => layout::with_header(&header, &rows)?,
        None => layout::without_header(&rows)?,
    };
    ensure!(
        kind == Kind::FieldLines || layout.has_velocity(),
        Damaged,
        "line {}: a particle needs vx, vy and vz",
        rows[0].line
    );
    let seeds = rows
        .iter()
        .map(|row| parse_seed(row, layout))
        .collect::<Result<_>>()?;
    check_commas(&rows, layout)?;
    Ok(seeds)
}

fn parse_seed(row: &Row, layout: Layout) -> Result<Seed> {
    let mut values = [0.0; COLUMNS.len()];
    for (column, cell_index) in layout.cell_indices.into_iter().enumerate() {
        let Some(cell_index) = cell_index else {
            continue;
        };
        let cell = row.cells.get(cell_index).map_or("", String::as_str);
        let value = match layout.units[column] {
            Some(unit) => cells::number(cell).map(|number| number * unit),
            None if POSITION.contains(&column) => cells::length(cell),
            None => cells::number(cell),
        };
        values[column] = match value {
            Some(value) if value.is_finite() => value,
            _ => bail!(
                Damaged,
                "line {}: its {} is {cell:?}, which is not a finite number",
                row.line,
                COLUMNS[column].name
            ),
        };
    }
    let [time, x, y, z, vx, vy, vz] = values;
    Ok(Seed {
        time: if layout.has_time() { Some(time) } else { None },
        position: [x, y, z],
        velocity: [vx, vy, vz],
    })
}

/// Refuses a file in which every comma within a number could as well separate thousands. One that
/// can only be a decimal comma settles them all.
fn check_commas(rows: &[Row], layout: Layout) -> Result<()> {
    let mut first_doubtful = None;
    for row in rows {
        for cell in layout.used_cells().filter_map(|index| row.cells.get(index)) {
            if cells::may_be_thousands(cell) {
                first_doubtful.get_or_insert((row.line, cell));
            } else if cell.contains(',') {
                return Ok(());
            }
        }
    }
    if let Some((line, cell)) = first_doubtful {
        bail!(
            Damaged,
            "line {line}: in {cell:?} the comma may be a decimal point or separate thousands: \
             write a point, or nothing"
        );
    }
    Ok(())
}
