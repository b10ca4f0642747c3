//! Tables and numbers.

use std::io::{self, Write};

use fieldpack::{Bound, Context, Error, Record, Result, error};

pub(crate) fn closed_pipe() -> Error {
    error!(Interrupted, "standard output was closed")
}

pub(crate) fn output_error(cause: io::Error) -> Error {
    if cause.kind() == io::ErrorKind::BrokenPipe {
        closed_pipe()
    } else {
        Error::from(cause).about("standard output")
    }
}

pub(crate) fn print(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}").map_err(output_error)
}

pub(crate) fn warn(text: &str) -> Result<()> {
    writeln!(io::stderr(), "warning: {}", plain(text)).about("standard error")
}

/// Text from a file, with nothing that a terminal would act on.
pub(crate) fn plain(text: &str) -> String {
    text.chars()
        .flat_map(|letter| {
            if letter.is_control() {
                letter.escape_default().collect()
            } else {
                vec![letter]
            }
        })
        .collect()
}

/// Aligned columns under a heading. Those that are empty throughout are left out.
pub(crate) fn table<const COLUMNS: usize>(
    heading: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> Result<()> {
    let mut rows: Vec<[String; COLUMNS]> = rows
        .into_iter()
        .map(|row| row.map(|cell| plain(&cell)))
        .collect();
    let used: Vec<usize> = (0..COLUMNS)
        .filter(|&column| rows.iter().any(|row| !row[column].is_empty()))
        .collect();
    if used.is_empty() {
        return Ok(());
    }
    rows.insert(0, heading.map(String::from));
    let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| row[column].chars().count())
            .max()
            .unwrap_or(0)
            .min(60)
    });
    rows.iter().try_for_each(|row| {
        let cells = used
            .iter()
            .map(|&column| format!("{:1$}", row[column], widths[column]));
        print(cells.collect::<Vec<_>>().join("  ").trim_end())
    })
}

pub(crate) fn bytes(count: u64) -> String {
    indicatif::DecimalBytes(count).to_string()
}

pub(crate) fn ratio(raw: u64, stored: u64) -> String {
    if stored == 0 {
        String::new()
    } else {
        format!("{:.2}", raw as f64 / stored as f64)
    }
}

/// The setting, and what it came to.
pub(crate) fn bound(record: &Record) -> String {
    match (&record.source_bound, record.abs_bound) {
        (None, Some(absolute)) if record.bound.starts_with("rel-range") => {
            format!("{} = {absolute:.3e}", record.bound)
        }
        (None, Some(absolute)) if record.bound != Bound::Abs(absolute).to_string() => {
            format!("{}, held to {absolute:.3e}", record.bound)
        }
        _ => record.settings(),
    }
}

pub(crate) fn largest_error(absolute: f64, relative: Option<f64>) -> String {
    match relative {
        _ if absolute == 0.0 => "0".into(),
        Some(relative) => format!("{absolute:.3e} ({relative:.2e} of the value)"),
        None => format!("{absolute:.3e}"),
    }
}

/// C's `%.Ng`.
pub(crate) fn general(value: f64, digits: usize) -> String {
    if !value.is_finite() {
        return value.to_string().to_lowercase();
    }
    let scientific = format!("{value:.0$e}", digits - 1);
    let (mantissa, exponent) = scientific.split_once('e').unwrap_or_default();
    let exponent: i32 = exponent.parse().unwrap_or(0);
    let trimmed = |text: &str| {
        if text.contains('.') {
            text.trim_end_matches('0').trim_end_matches('.')
        } else {
            text
        }
        .to_owned()
    };
    if (-4..digits as i32).contains(&exponent) {
        trimmed(&format!(
            "{value:.0$}",
            (digits as i32 - 1 - exponent) as usize
        ))
    } else {
        format!("{}e{exponent:+03}", trimmed(mantissa))
    }
}
