//! Arguments that many commands share: how inputs are opened, and which part of one is read.

use std::path::{Path, PathBuf};

use clap::Args;
use fieldpack::{
    Dataset, Field, OpenOptions, Point, Result, Selection,
    dataset::parse_length,
    support::{Context, bail},
};

use crate::declared::Declared;

/// How inputs are opened.
pub(crate) type Reading = Declared<OpenOptions>;

/// Inputs, and then an output.
pub(crate) struct Files<'a> {
    pub inputs: &'a [PathBuf],
    pub output: &'a Path,
}

impl<'a> Files<'a> {
    /// Takes the last of `paths` as the output.
    ///
    /// Commands declare all paths as one argument. With two arguments, clap would allow no option
    /// between the inputs and the output.
    pub(crate) fn split(paths: &'a [PathBuf]) -> Result<Self> {
        match paths {
            [inputs @ .., output] if !inputs.is_empty() => Ok(Self { inputs, output }),
            _ => bail!(Usage, "give the INPUT, and then the OUTPUT"),
        }
    }
}

impl Reading {
    pub(crate) fn open(&self, paths: &[PathBuf]) -> Result<Dataset> {
        fieldpack::open_with(paths, &self.options)
    }
}

#[derive(Args)]
pub(crate) struct Part {
    /// The variable, unless there is only one
    #[arg(long = "var", value_name = "NAME")]
    variable: Option<String>,
    /// Indices and slices as in NumPy, such as 0:64,:,10
    #[arg(long, allow_hyphen_values = true)]
    region: Option<Selection>,
    /// The level on whose grid a refined variable is read [default: the finest permitted]
    #[arg(long, value_name = "L")]
    level: Option<usize>,
}

impl Part {
    /// This part of `dataset`. Nothing is read yet.
    pub(crate) fn of(&self, dataset: &Dataset) -> Result<Field> {
        let mut field = dataset.field_or_only(self.variable.as_deref())?;
        if let Some(level) = self.level {
            field = field.at_level(level).about(&dataset.name)?;
        }
        if let Some(region) = &self.region {
            let subject = format!("{}: {}", dataset.name, field.name);
            field = field.select(region).about(subject)?;
        }
        Ok(field)
    }
}

// The two ends of a line, which come together or not at all.
#[derive(Args)]
pub(crate) struct LineEnds {
    /// The start of a line
    #[arg(
        long,
        value_name = "X,Y,Z",
        value_parser = lengths::<3>,
        allow_hyphen_values = true,
        requires = "to"
    )]
    pub from: Option<Point>,
    /// The end of the line
    #[arg(
        long,
        value_name = "X,Y,Z",
        value_parser = lengths::<3>,
        allow_hyphen_values = true,
        requires = "from"
    )]
    pub to: Option<Point>,
}

/// Parses exactly `COUNT` finite numbers, with commas between.
pub(crate) fn numbers<const COUNT: usize>(text: &str) -> Result<[f64; COUNT], String> {
    let finite = |part: &str| {
        part.trim()
            .parse()
            .ok()
            .filter(|number: &f64| number.is_finite())
    };
    parts(text, finite).ok_or_else(|| format!("it takes {COUNT} numbers, with commas between"))
}

/// As [`numbers`], for lengths.
pub(crate) fn lengths<const COUNT: usize>(text: &str) -> Result<[f64; COUNT], String> {
    parts(text, parse_length)
        .ok_or_else(|| format!("it takes {COUNT} lengths with commas between, {UNITS_OF_LENGTH}"))
}

pub(crate) fn length(text: &str) -> Result<f64, String> {
    parse_length(text).ok_or_else(|| format!("it takes a length, {UNITS_OF_LENGTH}"))
}

const UNITS_OF_LENGTH: &str = "in metres or as in 10RE and 500km";

fn parts<const COUNT: usize>(
    text: &str,
    parse: impl Fn(&str) -> Option<f64>,
) -> Option<[f64; COUNT]> {
    let numbers: Vec<f64> = text.split(',').map(parse).collect::<Option<_>>()?;
    numbers.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_counted_and_finite() {
        assert_eq!(numbers("1, -2e3"), Ok([1.0, -2000.0]));
        for wrong in ["1", "1,2,3", "1,nan", "inf,1", "1,", ""] {
            assert!(numbers::<2>(wrong).is_err(), "{wrong}");
        }
    }
}
