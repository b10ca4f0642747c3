//! The cells of a line of text, and the numbers in them.

/// A spreadsheet's errors begin with `#` too, and a row that has one must not vanish.
pub(super) fn split_off_comment(line: &str) -> (&str, &str) {
    const ERRORS: [&str; 8] = [
        "DIV/0!", "N/A", "NAME?", "NULL!", "NUM!", "REF!", "SPILL!", "VALUE!",
    ];
    let is_error = |rest: &str| {
        let after_hashes = rest.trim_start_matches('#');
        let is_overflow = rest.starts_with("##") && after_hashes.starts_with([',', ';', '\t']);
        is_overflow || ERRORS.iter().any(|error| rest.starts_with(error))
    };
    line.split_once('#')
        .filter(|parts| !is_error(parts.1))
        .unwrap_or((line, ""))
}

/// Whether a cell gives one of our units, or none.
pub(super) fn is_unit(cell: &str) -> bool {
    ["", "-", "s", "m", "m/s"].contains(&cell.trim_matches(['(', ')', '[', ']']))
}

pub(super) fn split(line: &str) -> Vec<String> {
    let delimiter = [';', '\t', ',']
        .into_iter()
        .find(|&own| line.trim().contains(own));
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
    let record = reader
        .into_records()
        .next()
        .and_then(Result::ok)
        .unwrap_or_default();
    let mut cells: Vec<String> = record
        .iter()
        .map(|cell| cell.trim().trim_matches('"').into())
        .collect();
    while cells.pop_if(|last| last.is_empty()).is_some() {}
    cells
}

pub(super) fn number(cell: &str) -> Option<f64> {
    cell.replace(',', ".")
        .replace(['d', 'D'], "e")
        .replace('−', "-")
        .parse()
        .ok()
}

/// Whether a comma in it could as well separate thousands.
pub(super) fn may_be_thousands(cell: &str) -> bool {
    let digits = |text: &str| {
        text.bytes()
            .all(|byte| byte.is_ascii_digit())
            .then_some(text.len())
    };
    let parts = cell.trim_start_matches(['-', '+', '−']).split_once(',');
    parts.is_some_and(|(before, after)| {
        matches!((digits(before), digits(after)), (Some(1..=3), Some(3)))
            && !before.starts_with('0')
    })
}
