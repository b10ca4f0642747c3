//! `fieldpack probe`: the values at points, as CSV with a row for each step and point.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use clap::Args;
use fieldpack::{
    Array, Dataset, Element, Error, Interpolation, Point, Result, array::with_element,
    support::error,
};

use crate::{
    input::{LineEnds, Reading, numbers},
    show,
};

const EXAMPLES: &str = "Examples:
  fieldpack probe bulk.*.vlsv --var proton/vg_rho --var fg_b --at 1e8,0,0
  fieldpack probe run.zarr --var vg_b_vol --from 5e7,0,0 --to 2e8,0,0 --points 50 --method linear";

/// Prints the values at points, or along a line, through a series, as CSV
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Probe {
    /// Files or stores. Several make a series, ordered by time
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// A variable, unless there is only one. It can be repeated
    #[arg(long = "var", value_name = "NAME")]
    variables: Vec<String>,
    /// A point, in metres. It can be repeated
    #[arg(
        long,
        value_name = "X,Y,Z",
        value_parser = numbers::<3>,
        allow_hyphen_values = true,
        required_unless_present = "from"
    )]
    at: Vec<Point>,
    #[command(flatten)]
    line: LineEnds,
    /// The points along the line, its ends included
    #[arg(
        long,
        value_name = "N",
        default_value_t = 100,
        requires = "from",
        value_parser = clap::value_parser!(u32).range(2..=10_000_000)
    )]
    points: u32,
    /// nearest: the cell that holds the point. linear: trilinear between samples
    #[arg(long, default_value = "nearest")]
    method: Interpolation,
    #[command(flatten)]
    reading: Reading,
}

impl Probe {
    pub(crate) fn run(self) -> Result<()> {
        let dataset = self.reading.open(&self.inputs)?;
        let mut variables = self.variables;
        if variables.is_empty() {
            variables.push(dataset.field_or_only(None)?.name);
        }
        let mut points = self.at;
        if let (Some(from), Some(to)) = (self.line.from, self.line.to) {
            points.extend(fieldpack::line(from, to, self.points as usize));
        }
        let mut table = Table::new(io::stdout(), heading(&dataset, &variables)?);
        let write_step = |time, values: Vec<Array>| table.write_step(time, &points, &values);
        fieldpack::probe(&dataset, &variables, &points, self.method, write_step)
    }
}

/// The names of the columns. A vector has one for each component, such as `fg_b[0]`.
fn heading(dataset: &Dataset, variables: &[String]) -> Result<Vec<String>> {
    let mut columns = ["time", "x", "y", "z"].map(String::from).to_vec();
    for variable in variables {
        let name = inert_name(variable);
        match dataset.field(variable)?.components() {
            1 => columns.push(name),
            count => columns.extend((0..count).map(|index| format!("{name}[{index}]"))),
        }
    }
    Ok(columns)
}

/// A name from a file, in a form that a spreadsheet will not run as a formula.
fn inert_name(name: &str) -> String {
    let name = show::plain(name);
    if name.starts_with(['=', '+', '-', '@']) {
        format!("'{name}")
    } else {
        name
    }
}

/// The CSV that is being written.
struct Table<W: Write> {
    writer: csv::Writer<W>,
    /// The heading waits for the first step, so that nothing is printed if that fails.
    unwritten_heading: Option<Vec<String>>,
}

impl<W: Write> Table<W> {
    fn new(output: W, heading: Vec<String>) -> Self {
        Self {
            writer: csv::Writer::from_writer(output),
            unwritten_heading: Some(heading),
        }
    }

    /// Writes a row for each point. Each of `variables` has its values for those, in order.
    fn write_step(
        &mut self,
        time: Option<f64>,
        points: &[Point],
        variables: &[Array],
    ) -> Result<()> {
        if let Some(heading) = self.unwritten_heading.take() {
            self.writer.write_record(heading).map_err(csv_error)?;
        }
        let time = time.map(digits).unwrap_or_default();
        for (index, point) in points.iter().enumerate() {
            let mut row = vec![time.clone()];
            row.extend(point.map(digits));
            for values in variables {
                row.extend(with_element!(values.data_type(), T => components::<T>(values, index)));
            }
            self.writer.write_record(row).map_err(csv_error)?;
        }
        self.writer.flush().map_err(show::output_error)
    }
}

/// The digits of each component at one point.
fn components<T: Element>(values: &Array, point: usize) -> Vec<String> {
    let count = values.shape().get(1).copied().unwrap_or(1);
    let components = &values.values::<T>()[point * count..][..count];
    components.iter().copied().map(digits).collect()
}

/// The shortest digits that give a value back. Unlike `Display`, `Debug` uses exponents.
fn digits<T: Element>(value: T) -> String {
    format!("{value:?}")
}

fn csv_error(cause: csv::Error) -> Error {
    match cause.into_kind() {
        csv::ErrorKind::Io(cause) => show::output_error(cause),
        other => error!(Io, "standard output: {other:?}"),
    }
}

#[cfg(test)]
mod tests {
    use fieldpack::Field;

    use super::*;

    #[test]
    fn each_step_and_point_has_a_row_with_the_digits_of_its_type() {
        let scalars = Array::vector(&[0.1f32, 1e-9]);
        let vectors = Array::of(&[1i64, 2, 3, i64::MAX], &[2, 2]).unwrap();
        let variables = [scalars, vectors];
        let points = [[1e20, 0.0, 0.0], [0.5, 0.0, 0.0]];
        let heading = ["time", "x", "y", "z", "a,b", "v[0]", "v[1]"].map(String::from);

        let mut table = Table::new(Vec::new(), heading.to_vec());
        table.write_step(Some(2.0), &points, &variables).unwrap();
        table.write_step(None, &points[..1], &variables).unwrap();
        let expected = "time,x,y,z,\"a,b\",v[0],v[1]\n\
                        2.0,1e20,0.0,0.0,0.1,1,2\n\
                        2.0,0.5,0.0,0.0,1e-9,3,9223372036854775807\n\
                        ,1e20,0.0,0.0,0.1,1,2\n";
        assert_eq!(str::from_utf8(table.writer.get_ref()), Ok(expected));
    }

    #[test]
    fn a_name_cannot_become_a_formula() {
        let field = Field::from_array("=1+1\n", Array::vector(&[0u8]));
        let variables = [field.name.clone()];
        let columns = heading(&Dataset::of("test", "memory", field), &variables).unwrap();
        assert_eq!(columns[4..], [r"'=1+1\n"]);
    }
}
