//! Seeds from a text file, as people and spreadsheets save one.

mod cells;

use std::{fs, path::Path};

use fieldpack_runtime::{Context, Result, bail, ensure, error};

use self::cells::{is_unit, may_be_thousands, number, split, split_off_comment};
use super::{Kind, Seed};

const COLUMNS: [(&str, &str); 7] = [
    ("t", "s"),
    ("x", "m"),
    ("y", "m"),
    ("z", "m"),
    ("vx", "m/s"),
    ("vy", "m/s"),
    ("vz", "m/s"),
];

/// Where in a row each of [`COLUMNS`] is.
type Places = [Option<usize>; 7];

/// A line that has data.
struct Row {
    line: usize,
    cells: Vec<String>,
}

/// A line with the names of the columns.
struct Header {
    line: usize,
    places: Places,
    width: usize,
    /// A comment may be a sentence that happens to mention x, y and z.
    is_comment: bool,
}

/// Rows are `t,x,y,z,vx,vy,vz`, or that without the time, or for field lines also `x,y,z`. A header
/// may name the columns in any order, and have others.
pub fn read_seeds(path: &Path, kind: Kind) -> Result<Vec<Seed>> {
    let bytes = fs::read(path).about(path.display())?;
    parse(&encoding_rs::UTF_8.decode(&bytes).0, kind).about(path.display())
}

fn parse(text: &str, kind: Kind) -> Result<Vec<Seed>> {
    let (header, rows) = header_and_rows(text)?;
    ensure!(!rows.is_empty(), Damaged, "it has no seeds");
    let places = match header {
        Some(header) => named_places(&header, &rows)?,
        None => unnamed_places(&rows)?,
    };
    ensure!(
        kind == Kind::FieldLines || places[4..].iter().all(Option::is_some),
        Damaged,
        "line {}: a particle needs vx, vy and vz",
        rows[0].line
    );
    let seeds = rows
        .iter()
        .map(|row| seed(row, places))
        .collect::<Result<_>>()?;
    check_commas(&rows, places)?;
    Ok(seeds)
}

fn header_and_rows(text: &str) -> Result<(Option<Header>, Vec<Row>)> {
    let mut header = None;
    let mut rows = Vec::new();
    // A title may come before the header. Any other text could change what the numbers mean.
    let mut stray_line = None;
    for (text, line) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let (content, comment) = split_off_comment(text);
        let cells = split(content);
        if !rows.is_empty() || cells.iter().any(|cell| number(cell).is_some()) {
            rows.extend((!cells.is_empty()).then_some(Row { line, cells }));
            continue;
        }
        // NumPy writes its header as a comment.
        let names = if cells.is_empty() {
            split(comment)
        } else {
            cells.clone()
        };
        let is_hint = cells.iter().all(|cell| is_unit(cell))
            || content.trim_start_matches('"').starts_with("sep=");
        if let Some(places) = places_of(&names).about(format_args!("line {line}"))? {
            header = Some(Header {
                line,
                places,
                width: names.len(),
                is_comment: cells.is_empty(),
            });
            stray_line = None;
        } else if !is_hint {
            stray_line.get_or_insert(line);
        }
    }
    if let Some(line) = stray_line.filter(|_| !rows.is_empty()) {
        bail!(
            Damaged,
            "line {line}: it has no numbers, and is neither SI units nor a header with x, y and z"
        );
    }
    Ok((header, rows))
}

/// `None` unless x, y and z are among the `names`.
fn places_of(names: &[String]) -> Result<Option<Places>> {
    let mut places = [None; 7];
    for (place, cell) in names.iter().enumerate() {
        let lower = cell.to_lowercase();
        let (name, units) = lower.split_once(['(', '[']).unwrap_or((&lower, ""));
        let name = name.trim().replace("v_", "v").replace("time", "t");
        let units = units.trim_end_matches([')', ']']).trim();
        let Some(column) = COLUMNS.iter().position(|own| own.0 == name) else {
            continue;
        };
        let wanted = COLUMNS[column].1;
        ensure!(
            units.is_empty() || units == wanted,
            Unsupported,
            "{cell:?} must be in {wanted}"
        );
        ensure!(
            places[column].is_none(),
            Damaged,
            "two columns are called {name}"
        );
        places[column] = Some(place);
    }
    Ok(places[1..4].iter().all(Option::is_some).then_some(places))
}

/// Whether the first column counts the rows from 0 or from 1.
fn is_numbered(rows: &[Row]) -> bool {
    let counts_from = |first: usize| {
        rows.iter()
            .zip(first..)
            .all(|(row, own)| row.cells[0] == own.to_string())
    };
    counts_from(0) || counts_from(1)
}

fn named_places(header: &Header, rows: &[Row]) -> Result<Places> {
    let widest = rows
        .iter()
        .map(|row| row.cells.len())
        .max()
        .unwrap_or_default();
    // R and pandas write each row's number, but no name for that column.
    if rows.iter().all(|row| row.cells.len() == header.width + 1) && is_numbered(rows) {
        return Ok(header.places.map(|place| Some(place? + 1)));
    }
    if header.is_comment && widest < header.width {
        // Its words are not the columns, but it may still list them in the usual order.
        let places = unnamed_places(rows)?;
        let is_usual = header.places.iter().flatten().is_sorted()
            && header
                .places
                .iter()
                .zip(places)
                .all(|(named, own)| named.is_none() || own.is_some());
        if is_usual {
            return Ok(places);
        }
    }
    ensure!(
        widest == header.width || (widest < header.width && !header.is_comment),
        Damaged,
        "line {}: it names {} columns, but the rows have {widest}: name each once",
        header.line,
        header.width
    );
    Ok(header.places)
}

fn unnamed_places(rows: &[Row]) -> Result<Places> {
    let width = rows[0].cells.len();
    if let Some(Row { line, cells }) = rows.iter().find(|row| row.cells.len() != width) {
        bail!(
            Damaged,
            "line {line}: it has {} columns, unlike the lines before",
            cells.len()
        );
    }
    let line = rows[0].line;
    match width {
        7 if rows.len() > 1 && is_numbered(rows) => bail!(
            Damaged,
            "line {line}: the first column may be the time or the row's number: add a header that names the columns"
        ),
        7 => Ok(std::array::from_fn(Some)),
        3 | 6 => Ok(std::array::from_fn(|column| {
            (1..=width).contains(&column).then(|| column - 1)
        })),
        _ => bail!(
            Damaged,
            "line {line}: it has {width} columns, and not t,x,y,z,vx,vy,vz, or that without t, or x,y,z"
        ),
    }
}

fn seed(row: &Row, places: Places) -> Result<Seed> {
    let mut values = [0.0; 7];
    for (column, place) in places.into_iter().enumerate() {
        let Some(place) = place else { continue };
        let cell = row.cells.get(place).map_or("", String::as_str);
        let name = COLUMNS[column].0;
        values[column] = number(cell)
            .filter(|value| value.is_finite())
            .ok_or_else(|| {
                error!(
                    Damaged,
                    "line {}: its {name} is {cell:?}, which is not a finite number", row.line
                )
            })?;
    }
    let [time, x, y, z, vx, vy, vz] = values;
    Ok(Seed {
        time: places[0].map(|_| time),
        position: [x, y, z],
        velocity: [vx, vy, vz],
    })
}

/// Refuses a file whose every comma within a number could as well separate thousands.
fn check_commas(rows: &[Row], places: Places) -> Result<()> {
    let mut doubtful = None;
    for row in rows {
        for cell in places
            .iter()
            .flatten()
            .filter_map(|&place| row.cells.get(place))
        {
            if may_be_thousands(cell) {
                doubtful.get_or_insert((row.line, cell));
            } else if cell.contains(',') {
                return Ok(());
            }
        }
    }
    let Some((line, cell)) = doubtful else {
        return Ok(());
    };
    bail!(
        Damaged,
        "line {line}: in {cell:?} the comma may be a decimal point or separate thousands: write a point, or nothing"
    )
}
