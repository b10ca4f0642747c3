//! Seeds and paths as CSV.

use std::io::Write;

use fieldpack_runtime::{NewFile, Progress, Result};
use fieldpack_trace::{End, Path, Seed, Trace};

/// Writes seeds as the tracers read them. One without a time gets 0.
pub fn write_seeds(seeds: &[Seed], file: NewFile) -> Result<()> {
    file.write(|output| {
        writeln!(output, "t,x,y,z,vx,vy,vz")?;
        for seed in seeds {
            let [x, y, z] = seed.position;
            let [vx, vy, vz] = seed.velocity;
            writeln!(
                output,
                "{}",
                joined(&[seed.time.unwrap_or(0.0), x, y, z, vx, vy, vz])
            )?;
        }
        Ok(())
    })?;
    file.finish()
}

/// Runs a trace, and writes a row for each path in each frame. A path's last row is where it
/// ended, and has the reason.
pub(super) fn write_paths(trace: &mut Trace, file: NewFile, progress: Progress) -> Result<()> {
    let names: Vec<&str> = trace
        .kind
        .columns()
        .iter()
        .map(|column| column.name)
        .collect();
    file.write(|output| Ok(writeln!(output, "path,{},reason", names.join(","))?))?;

    let mut rows = Rows {
        column_count: names.len(),
        has_last_row: vec![false; trace.paths.len()],
    };
    trace.run(
        |_, time, paths| file.write(|output| rows.write_frame(output, time, paths)),
        progress,
    )?;
    file.finish()
}

struct Rows {
    /// The number of columns between a path's number and its reason.
    column_count: usize,
    /// For each path, whether the row where it ended has been written.
    has_last_row: Vec<bool>,
}

impl Rows {
    fn write_frame(&mut self, output: &mut impl Write, time: f64, paths: &[Path]) -> Result<()> {
        for (number, path) in paths.iter().enumerate() {
            let is_waiting_to_start = path.at != time && path.end.is_none();
            if is_waiting_to_start || self.has_last_row[number] {
                continue;
            }
            let row = joined(&path.row()[..self.column_count - 1]);
            let reason = path.end.map_or("", End::name);
            writeln!(output, "{number},{:?},{row},{reason}", path.at)?;
            self.has_last_row[number] = path.end.is_some();
        }
        Ok(())
    }
}

/// The numbers with commas between, each in the fewest digits that give it back.
fn joined(numbers: &[f64]) -> String {
    let texts: Vec<String> = numbers.iter().map(|number| format!("{number:?}")).collect();
    texts.join(",")
}
