//! `fieldpack probe`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{Array, Interpolation, Point, Result, with_element};

use crate::{
    input::{Reading, numbers},
    show,
};

/// Prints the values at points, or along a line, through a series, as CSV
#[derive(Args)]
#[command(after_help = "Examples:
  fieldpack probe bulk.*.vlsv --var proton/vg_rho --var fg_b --at 1e8,0,0
  fieldpack probe run.zarr --var vg_b_vol --from 5e7,0,0 --to 2e8,0,0 --points 50 --method linear")]
pub(crate) struct Probe {
    /// Files or stores. Several make a series, ordered by time
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// A variable, unless there is only one. It can be repeated
    #[arg(long = "var", value_name = "NAME")]
    variables: Vec<String>,
    /// A point, in metres. It can be repeated
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::<3>, allow_hyphen_values = true, required_unless_present = "from")]
    at: Vec<Point>,
    /// The start of a line
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::<3>, allow_hyphen_values = true, requires = "to")]
    from: Option<Point>,
    /// The end of the line
    #[arg(long, value_name = "X,Y,Z", value_parser = numbers::<3>, allow_hyphen_values = true, requires = "from")]
    to: Option<Point>,
    /// The points along the line, its ends included
    #[arg(long, value_name = "N", default_value_t = 100, requires = "from", value_parser = clap::value_parser!(u32).range(2..=10_000_000))]
    points: u32,
    /// nearest: the cell that holds the point. linear: trilinear between samples
    #[arg(long, default_value = "nearest")]
    method: Interpolation,
    #[command(flatten)]
    reading: Reading,
}

/// A spreadsheet would run a name that looks like a formula.
fn as_text(name: &str) -> String {
    let name = show::plain(name);
    if name.starts_with(['=', '+', '-', '@']) {
        format!("'{name}")
    } else {
        name
    }
}

/// The shortest digits that give each value back.
fn cells(values: &Array, point: usize) -> Vec<String> {
    let width = values.shape().get(1).copied().unwrap_or(1);
    with_element!(values.data_type(), T => values.values::<T>()[point * width..][..width].iter().map(|value| format!("{value:?}")).collect())
}

impl Probe {
    pub(crate) fn run(mut self) -> Result<()> {
        let dataset = self.reading.open(&self.inputs)?;
        if self.variables.is_empty() {
            self.variables.push(dataset.field_or_only(None)?.name);
        }
        let line = self
            .from
            .zip(self.to)
            .map(|(from, to)| fieldpack::line(from, to, self.points as usize));
        let points: Vec<Point> = self
            .at
            .into_iter()
            .chain(line.into_iter().flatten())
            .collect();
        let mut heading = Some(["time", "x", "y", "z"].map(String::from).to_vec());
        for name in &self.variables {
            let count = dataset.field(name)?.components();
            let column = |component| {
                if count == 1 {
                    as_text(name)
                } else {
                    format!("{}[{component}]", as_text(name))
                }
            };
            heading
                .iter_mut()
                .for_each(|heading| heading.extend((0..count).map(column)));
        }
        let mut csv = csv::Writer::from_writer(std::io::stdout());
        fieldpack::probe(
            &dataset,
            &self.variables,
            &points,
            self.method,
            |time, values| {
                let row = |(index, point): (usize, &Point)| {
                    let place = [time.map(|time| format!("{time:?}")).unwrap_or_default()]
                        .into_iter()
                        .chain(point.map(|at| format!("{at:?}")));
                    place
                        .chain(values.iter().flat_map(|values| cells(values, index)))
                        .collect()
                };
                for record in heading
                    .take()
                    .into_iter()
                    .chain(points.iter().enumerate().map(row))
                {
                    csv.write_record(record)
                        .map_err(|cause| match cause.into_kind() {
                            csv::ErrorKind::Io(cause) => show::output_error(cause),
                            other => fieldpack::error!(Io, "standard output: {other:?}"),
                        })?;
                }
                csv.flush().map_err(show::output_error)
            },
        )
    }
}
