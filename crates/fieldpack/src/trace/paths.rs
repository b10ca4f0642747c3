//! Runs a trace into its output: a dataset, a Zarr group, CSV, or vlsvrs's `.ptr` files.
//!
//! Each frame is written as soon as it is traced, so memory does not grow with their number.

mod csv;
mod ptr;
mod spool;
#[cfg(test)]
mod tests;

use std::path::Path;

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{NewFile, OutputRequest, Progress, Result, bail, silent};
use fieldpack_trace::Trace;

pub use self::csv::write_seeds;
use self::spool::Spool;
use crate::{PackOptions, pack};

/// Runs a trace, and returns its frames as variables of `[time, path]`, where a path that is not
/// under way is NaN. Each path also has its `reason`, its `steps`, and its last row in `end_x` and
/// so on.
///
/// The frames are kept in a file without a name, in `folder` or else the temporary one.
pub fn trace_to_dataset(
    trace: &mut Trace,
    folder: Option<&Path>,
    progress: Progress,
) -> Result<Dataset> {
    let mut spool = Spool::new(trace.kind, folder)?;
    trace.run(|_, time, paths| spool.append(time, paths), progress)?;
    spool.into_dataset(trace)
}

/// Runs a trace into `.zarr`, `.csv` or `.ptr`, by the output's extension.
pub fn trace_to_file(trace: &mut Trace, output: OutputRequest, progress: Progress) -> Result<()> {
    let extension = output
        .path
        .extension()
        .unwrap_or_default()
        .to_ascii_lowercase();
    match extension.to_str() {
        Some("csv") => csv::write_paths(trace, NewFile::begin(output)?, progress),
        Some("ptr") => ptr::write_snapshots(trace, output, progress),
        Some("zarr") => write_zarr(trace, output, progress),
        _ => bail!(
            Usage,
            "{}: the output's name must end in .zarr, .csv or .ptr",
            output.path.display()
        ),
    }
}

fn write_zarr(trace: &mut Trace, output: OutputRequest, progress: Progress) -> Result<()> {
    // Packing checks the output too, but only after a trace that may take hours.
    let folder = pack::check_output(output)?;
    let mut dataset = trace_to_dataset(trace, folder.as_deref(), progress)?;
    dataset.inputs = output.inputs.to_vec();
    let options = PackOptions {
        overwrite: output.overwrite,
        ..PackOptions::default()
    };
    pack(&dataset, output.path, &options, &mut silent)?;
    Ok(())
}
