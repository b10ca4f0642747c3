//! Seeds from a text file, as people and spreadsheets save one.

use std::{fs, path::Path};

use fieldpack_model::{Context, Result, bail, ensure, error};

use super::{Kind, Seed};

const COLUMNS: [(&str, &str); 7] =
    [("t", "s"), ("x", "m"), ("y", "m"), ("z", "m"), ("vx", "m/s"), ("vy", "m/s"), ("vz", "m/s")];

/// Rows are `t,x,y,z,vx,vy,vz`, or that without the time, or for field lines also `x,y,z`. A header
/// may name the columns in any order, and have others.
pub fn read_seeds(path: &Path, kind: Kind) -> Result<Vec<Seed>> {
    let bytes = fs::read(path).about(path.display())?;
    parse(&encoding_rs::UTF_8.decode(&bytes).0, kind).about(path.display())
}

/// A spreadsheet's errors begin with `#` too, and a row that has one must not vanish.
fn split_off_comment(line: &str) -> (&str, &str) {
    const ERRORS: [&str; 8] =
        ["DIV/0!", "N/A", "NAME?", "NULL!", "NUM!", "REF!", "SPILL!", "VALUE!"];
    let is_error = |rest: &str| {
        let after_hashes = rest.trim_start_matches('#');
        let is_overflow = rest.starts_with("##") && after_hashes.starts_with([',', ';', '\t']);
        is_overflow || ERRORS.iter().any(|error| rest.starts_with(error))
    };
    line.split_once('#').filter(|parts| !is_error(parts.1)).unwrap_or((line, ""))
}

/// Whether a cell gives one of our units, or none.
fn is_unit(cell: &str) -> bool {
    ["", "-", "s", "m", "m/s"].contains(&cell.trim_matches(['(', ')', '[', ']']))
}

fn split(line: &str) -> Vec<String> {
    let delimiter = [';', '\t', ','].into_iter().find(|&own| line.trim().contains(own));
    let line = if delimiter.is_some() {
        line.into()
    } else {
        line.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let mut reader = csv::ReaderBuilder::new();
    let reader = reader
        .has_headers(false)
        .delimiter(delimiter.unwrap_or(' ') as u8)
        .from_reader(line.as_bytes());
    let record = reader.into_records().next().and_then(Result::ok).unwrap_or_default();
    let mut cells: Vec<String> =
        record.iter().map(|cell| cell.trim().trim_matches('"').into()).collect();
    while cells.pop_if(|last| last.is_empty()).is_some() {}
    cells
}

fn number(cell: &str) -> Option<f64> {
    cell.replace(',', ".").replace(['d', 'D'], "e").replace('−', "-").parse().ok()
}

/// Whether a comma in it could as well separate thousands.
fn may_be_thousands(cell: &str) -> bool {
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit()).then_some(text.len());
    let parts = cell.trim_start_matches(['-', '+', '−']).split_once(',');
    parts.is_some_and(|(before, after)| {
        matches!((digits(before), digits(after)), (Some(1..=3), Some(3)))
            && !before.starts_with('0')
    })
}

/// Where each of `COLUMNS` is, if these are their names.
fn header(cells: &[String]) -> Result<Option<[Option<usize>; 7]>> {
    let mut places = [None; 7];
    for (place, cell) in cells.iter().enumerate() {
        let lower = cell.to_lowercase();
        let (name, units) = lower.split_once(['(', '[']).unwrap_or((&lower, ""));
        let (name, units) = (
            name.trim().replace("v_", "v").replace("time", "t"),
            units.trim_end_matches([')', ']']).trim(),
        );
        if let Some(column) = COLUMNS.iter().position(|own| own.0 == name) {
            ensure!(
                units.is_empty() || units == COLUMNS[column].1,
                Unsupported,
                "{cell:?} must be in {}",
                COLUMNS[column].1
            );
            ensure!(
                places[column].replace(place).is_none(),
                Damaged,
                "two columns are called {name}"
            );
        }
    }
    Ok(places[1..4].iter().all(Option::is_some).then_some(places))
}

fn parse(text: &str, kind: Kind) -> Result<Vec<Seed>> {
    let (mut seeds, mut named, mut width, mut stray) = (Vec::new(), None, None, None);
    let (mut doubtful, mut has_decimal_commas) = (None, false);
    for (line, at) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
        let (content, comment) = split_off_comment(line);
        let (cells, about) = (split(content), format!("line {at}"));
        if seeds.is_empty() && cells.iter().all(|cell| number(cell).is_none()) {
            // NumPy writes its header as a comment, which then has nothing but the names.
            let names = if cells.is_empty() { split(comment) } else { cells.clone() };
            let found = header(&names)
                .about(&about)?
                .filter(|own| !cells.is_empty() || own.iter().flatten().count() == names.len());
            let is_hint = cells.iter().all(|cell| is_unit(cell))
                || content.trim_start_matches('"').starts_with("sep=");
            // A title may come before the header. Any other text could change what the numbers mean.
            stray = if found.is_some() { None } else { stray.or((!is_hint).then_some(at)) };
            named = found.or(named);
            continue;
        }
        if cells.is_empty() {
            continue;
        }
        if let Some(at) = stray {
            bail!(
                Damaged,
                "line {at}: it has no numbers, and is neither SI units nor a header with x, y and z"
            );
        }
        let places = match (named, cells.len()) {
            (Some(places), _) => places,
            (None, count) if *width.get_or_insert(count) != count => {
                bail!(Damaged, "{about}: it has {count} columns, unlike the lines before")
            }
            (None, 7) => std::array::from_fn(Some),
            (None, count @ (3 | 6)) => {
                std::array::from_fn(|column| (1..=count).contains(&column).then(|| column - 1))
            }
            (None, count) => bail!(
                Damaged,
                "{about}: it has {count} columns, and not t,x,y,z,vx,vy,vz, or that without t, or x,y,z"
            ),
        };
        ensure!(
            kind == Kind::FieldLines || places[4..].iter().all(Option::is_some),
            Damaged,
            "{about}: a particle needs vx, vy and vz"
        );
        let mut row = [0.0; 7];
        for ((value, place), (name, _)) in row.iter_mut().zip(places).zip(COLUMNS) {
            let Some(cell) = place.map(|place| cells.get(place).map_or("", String::as_str)) else {
                continue;
            };
            *value = number(cell).filter(|own| own.is_finite()).ok_or_else(|| {
                error!(Damaged, "{about}: its {name} is {cell:?}, which is not a finite number")
            })?;
            doubtful = doubtful.or(may_be_thousands(cell).then(|| format!("{about}: in {cell:?}")));
            has_decimal_commas |= cell.contains(',') && !may_be_thousands(cell);
        }
        let [time, x, y, z, vx, vy, vz] = row;
        seeds.push(Seed {
            time: places[0].map(|_| time),
            position: [x, y, z],
            velocity: [vx, vy, vz],
        });
    }
    if let Some(place) = doubtful.filter(|_| !has_decimal_commas) {
        bail!(
            Damaged,
            "{place} the comma may be a decimal point or separate thousands: write a point, or nothing"
        );
    }
    ensure!(!seeds.is_empty(), Damaged, "it has no seeds");
    Ok(seeds)
}
