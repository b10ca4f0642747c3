//! Splits a line of text into cells, and reads the numbers in them.

use fieldpack_dataset::metres_in_unit;

/// What follows the `#` in a spreadsheet's error values.
const SPREADSHEET_ERRORS: [&str; 8] = [
    "DIV/0!", "N/A", "NAME?", "NULL!", "NUM!", "REF!", "SPILL!", "VALUE!",
];

/// A line is split at the first of these that it has, or else at spaces. The comma is last, since
/// beside the others it is a decimal comma.
const DELIMITERS: [char; 3] = [';', '\t', ','];

/// A line, split at its first `#`.
pub(super) struct Line<'a> {
    pub content: &'a str,
    pub comment: &'a str,
}

impl<'a> Line<'a> {
    /// A spreadsheet's errors begin with `#` too. They are content, so that their rows are refused
    /// and do not vanish.
    pub(super) fn new(text: &'a str) -> Self {
        match text.split_once('#') {
            Some((content, comment)) if !is_spreadsheet_error(comment) => Self { content, comment },
            _ => Self {
                content: text,
                comment: "",
            },
        }
    }
}

fn is_spreadsheet_error(after_hash: &str) -> bool {
    // A number that is too wide for its column is saved as `###`.
    let is_overflow =
        after_hash.starts_with("##") && after_hash.trim_start_matches('#').starts_with(DELIMITERS);
    is_overflow
        || SPREADSHEET_ERRORS
            .iter()
            .any(|error| after_hash.starts_with(error))
}

/// The cells of a line, without their quotes and spaces, and without empty ones at its end.
pub(super) fn split(line: &str) -> Vec<String> {
    let mut cells = match DELIMITERS
        .into_iter()
        .find(|&delimiter| line.trim().contains(delimiter))
    {
        Some(delimiter) => split_at_delimiter(line, delimiter),
        None => split_at_spaces(line),
    };
    while cells.last().is_some_and(String::is_empty) {
        cells.pop();
    }
    cells
}

/// A unit in brackets stays with the name before it, as in `x [RE]`.
fn split_at_spaces(line: &str) -> Vec<String> {
    let is_unit = |word: &str| word.starts_with(['[', '(']);
    let is_name = |word: &str| word.starts_with(char::is_alphabetic) && !word.ends_with([']', ')']);
    let words: Vec<&str> = line.split_whitespace().collect();
    let cells = words.chunk_by(|word, next| is_name(word) && is_unit(next));
    let cells: Vec<String> = cells.map(<[&str]>::concat).collect();
    split_at_delimiter(&cells.join(" "), ' ')
}

fn split_at_delimiter(line: &str, delimiter: char) -> Vec<String> {
    // Making a CSV reader takes far longer than reading a line, and plain numbers need none.
    if line.is_ascii() && !line.contains('"') {
        let cells = line.split(delimiter);
        return cells.map(|cell| cell.trim().into()).collect();
    }
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter as u8)
        .from_reader(line.as_bytes());
    let Some(Ok(record)) = reader.into_records().next() else {
        return Vec::new();
    };
    record
        .iter()
        .map(|cell| cell.trim().trim_matches('"').into())
        .collect()
}

/// Whether a cell gives one of our units, or none.
pub(super) fn is_unit(cell: &str) -> bool {
    ["", "-", "s", "m", "m/s"].contains(&cell.trim_matches(['(', ')', '[', ']']))
}

/// A number may have a decimal comma, Fortran's exponent `D`, or a typographic minus sign.
pub(super) fn number(cell: &str) -> Option<f64> {
    let respelled = || {
        cell.replace(',', ".")
            .replace(['d', 'D'], "e")
            .replace('−', "-")
    };
    cell.parse().or_else(|_| respelled().parse()).ok()
}

/// A number in metres, or one with a unit as in `10RE`.
pub(super) fn length(cell: &str) -> Option<f64> {
    let digits = cell.trim_end_matches(|last: char| last.is_alphabetic() || last == '_');
    let unit = &cell[digits.len()..];
    let metres = if unit.is_empty() {
        1.0
    } else {
        metres_in_unit(unit)?
    };
    Some(number(digits.trim_end())? * metres)
}

/// Whether a cell is like `1,234`, in which the comma could as well separate thousands.
pub(super) fn may_be_thousands(cell: &str) -> bool {
    let without_unit = cell.trim_end_matches(|last: char| !last.is_ascii_digit());
    let Some((before, after)) = without_unit
        .trim_start_matches(['-', '+', '−'])
        .split_once(',')
    else {
        return false;
    };
    let are_digits = before
        .bytes()
        .chain(after.bytes())
        .all(|byte| byte.is_ascii_digit());
    are_digits && (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3
}
