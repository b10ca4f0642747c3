//! What the verbs print: lines, warnings, tables, and numbers as text.

use std::io::{self, Write};

use fieldpack::{
    Bound, Error, Result,
    dataset::Record,
    report::ErrorStats,
    support::{Context, error},
};

/// A column is padded to at most this many characters. A longer cell shifts the rest of its row.
const MAX_COLUMN_WIDTH: usize = 60;

/// The error that stops a verb when nobody reads its output. It is not reported as a failure.
pub(crate) fn closed_pipe() -> Error {
    error!(Interrupted, "standard output was closed")
}

/// The error for a failed write to standard output.
pub(crate) fn output_error(cause: io::Error) -> Error {
    if cause.kind() == io::ErrorKind::BrokenPipe {
        closed_pipe()
    } else {
        Error::from(cause).about("standard output")
    }
}

/// Prints a line as it is. Unlike `println!`, it does not panic if the pipe is closed.
///
/// Text that comes from a file must have passed through [`plain`].
pub(crate) fn print(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}").map_err(output_error)
}

/// Prints a warning on standard error.
pub(crate) fn warn(text: &str) -> Result<()> {
    writeln!(io::stderr(), "warning: {}", plain(text)).about("standard error")
}

/// Text from a file, with escapes in place of the control characters that a terminal would act on.
pub(crate) fn plain(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() {
            escaped.extend(character.escape_default());
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// Prints aligned columns under a heading. Columns that are empty in every row are left out.
pub(crate) fn table<const COLUMNS: usize>(
    heading: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> Result<()> {
    for line in table_lines(heading, rows) {
        print(&line)?;
    }
    Ok(())
}

fn table_lines<const COLUMNS: usize>(
    heading: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> Vec<String> {
    let mut rows: Vec<[String; COLUMNS]> = rows
        .into_iter()
        .map(|row| row.map(|cell| plain(&cell)))
        .collect();
    let used_columns: Vec<usize> = (0..COLUMNS)
        .filter(|&column| rows.iter().any(|row| !row[column].is_empty()))
        .collect();
    if used_columns.is_empty() {
        return Vec::new();
    }
    rows.insert(0, heading.map(String::from));

    let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
        let lengths = rows.iter().map(|row| row[column].chars().count());
        lengths.max().unwrap_or(0).min(MAX_COLUMN_WIDTH)
    });
    let line = |row: &[String; COLUMNS]| {
        let cells: Vec<String> = used_columns
            .iter()
            .map(|&column| format!("{:width$}", row[column], width = widths[column]))
            .collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// A size in decimal units, such as `1.50 MB`.
pub(crate) fn bytes(count: u64) -> String {
    indicatif::DecimalBytes(count).to_string()
}

/// A compression ratio. It is empty if nothing is stored.
pub(crate) fn ratio(raw_bytes: u64, stored_bytes: u64) -> String {
    if stored_bytes == 0 {
        String::new()
    } else {
        format!("{:.2}", raw_bytes as f64 / stored_bytes as f64)
    }
}

/// The setting that a variable was packed with, and the absolute bound if that adds anything.
///
/// A repacked variable gives the settings of all its packings instead.
pub(crate) fn bound(record: &Record) -> String {
    let setting = &record.bound;
    if let Some(floor) = record.floor {
        return match setting.parse() {
            Ok(Bound::RelValueWithFloor { floor: asked, .. }) if asked == floor => setting.clone(),
            _ => format!("{setting}, held to {floor:.3e}"),
        };
    }
    let absolute = match record.abs_bound {
        Some(absolute) if record.source_bound.is_none() => absolute,
        _ => return record.settings(),
    };
    if setting.starts_with("rel-range") {
        format!("{setting} = {absolute:.3e}")
    } else if *setting == Bound::Abs(absolute).to_string() {
        setting.clone()
    } else {
        format!("{setting}, held to {absolute:.3e}")
    }
}

/// The largest error, and the largest as a fraction of its value if that was measured.
pub(crate) fn largest_error(absolute: f64, relative: Option<f64>) -> String {
    if absolute == 0.0 {
        return "0".into();
    }
    match relative {
        Some(relative) => format!("{absolute:.3e} ({relative:.2e} of the value)"),
        None => format!("{absolute:.3e}"),
    }
}

/// The headings of the cells that [`stats`] gives.
pub(crate) const STATS_HEADING: [&str; 5] = [
    "largest error",
    "RMS error",
    "bias",
    "gradient error",
    "at 90%",
];

/// What those last two headings mean.
pub(crate) const STATS_LEGEND: &str = "gradient error: that of the difference between neighbours, as a share of it, \
    at the median and at the 90th percentile";

/// The cells of a table that show the figures of a variable's errors.
pub(crate) fn stats(stats: &ErrorStats) -> [String; 5] {
    let amount = |amount: f64| {
        if amount == 0.0 {
            "0".into()
        } else {
            format!("{amount:.2e}")
        }
    };
    [
        amount(stats.max_error),
        amount(stats.rms_error),
        amount(stats.bias),
        percent(stats.gradient_median),
        percent(stats.gradient_p90),
    ]
}

/// A share in per cent, to two digits.
pub(crate) fn percent(share: f64) -> String {
    let percent = 100.0 * share;
    if percent >= 10.0 {
        format!("{percent:.0}%")
    } else {
        format!("{}%", general(percent, 2))
    }
}

/// A number to so many significant `digits`, as C's `%g` prints it.
pub(crate) fn general(value: f64, digits: usize) -> String {
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    // The form depends on the exponent after rounding, which may be one more than before.
    let scientific = format!("{value:.decimals$e}", decimals = digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or(0);
    if (-4..digits as i32).contains(&exponent) {
        let decimals = (digits as i32 - 1 - exponent) as usize;
        without_trailing_zeros(&format!("{value:.decimals$}")).to_owned()
    } else {
        format!("{}e{exponent:+03}", without_trailing_zeros(mantissa))
    }
}

fn without_trailing_zeros(number: &str) -> &str {
    if number.contains('.') {
        number.trim_end_matches('0').trim_end_matches('.')
    } else {
        number
    }
}

/// Such as `1 array` or `2 arrays`.
pub(crate) fn counted(count: u64, noun: &str) -> String {
    match count {
        1 => format!("1 {noun}"),
        _ => format!("{count} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn general_numbers_are_those_of_printf() {
        let cases = [
            (0.0, "0"),
            (100.0, "100"),
            (-2.5, "-2.5"),
            (999.4, "999"),
            (999.6, "1e+03"),
            (0.000_123_4, "0.000123"),
            (0.000_012_34, "1.23e-05"),
            (1.5e300, "1.5e+300"),
            (f64::NEG_INFINITY, "-inf"),
            (f64::NAN, "nan"),
        ];
        for (value, expected) in cases {
            assert_eq!(general(value, 3), expected);
        }
    }

    #[test]
    fn only_control_characters_are_escaped() {
        assert_eq!(plain("ρ\u{1b}[2J\n"), r"ρ\u{1b}[2J\n");
    }

    #[test]
    fn a_table_aligns_its_columns_and_drops_empty_ones() {
        let heading = ["name", "units", "size"];
        let rows = [["ρρρρρρ", "", "1"], ["b\t", "", ""]].map(|row| row.map(String::from));
        let expected = ["name    size", "ρρρρρρ  1", r"b\t"];
        assert_eq!(table_lines(heading, rows), expected);
        assert!(table_lines(heading, []).is_empty());
    }

    #[test]
    fn a_bound_shows_the_absolute_one_where_that_is_news() {
        let shown = |setting: &str, earlier: Option<&str>| {
            bound(&Record {
                bound: setting.into(),
                abs_bound: Some(0.5),
                source_bound: earlier.map(String::from),
                ..Record::default()
            })
        };
        assert_eq!(shown("abs:5e-1", None), "abs:5e-1");
        assert_eq!(shown("abs:1e0", None), "abs:1e0, held to 5.000e-1");
        assert_eq!(shown("rel-range:1e-3", None), "rel-range:1e-3 = 5.000e-1");
        assert_eq!(shown("abs:1e0", Some("rate:8")), "rate:8 + abs:1e0");
    }
}
