//! Runs a trace into its output: a dataset, a Zarr group, CSV, or vlsvrs's `.ptr` files.
//!
//! Each frame is written as soon as it is traced, so memory does not grow with their number.

mod csv;
mod ptr;
mod spool;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{NewFile, Progress, Result, bail, silent};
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

/// Runs a trace into `.zarr`, `.csv` or `.ptr`, by the output's extension. An output that is or
/// holds any of `inputs` is refused, even with `overwrite`.
pub fn trace_to_file(
    trace: &mut Trace,
    output: &Path,
    inputs: &[PathBuf],
    overwrite: bool,
    progress: Progress,
) -> Result<()> {
    let extension = output.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        Some("csv") => {
            csv::write_paths(trace, NewFile::begin(output, inputs, overwrite)?, progress)
        }
        Some("ptr") => ptr::Snapshots {
            output,
            inputs,
            overwrite,
        }
        .write(trace, progress),
        Some("zarr") => write_zarr(trace, output, inputs, overwrite, progress),
        _ => bail!(
            Usage,
            "{}: the output's name must end in .zarr, .csv or .ptr",
            output.display()
        ),
    }
}

fn write_zarr(
    trace: &mut Trace,
    output: &Path,
    inputs: &[PathBuf],
    overwrite: bool,
    progress: Progress,
) -> Result<()> {
    // Packing checks the output too, but only after a trace that may take hours.
    let folder = pack::check_output(output, inputs, overwrite)?;
    let mut dataset = trace_to_dataset(trace, folder.as_deref(), progress)?;
    dataset.inputs = inputs.to_vec();
    let options = PackOptions {
        overwrite,
        ..PackOptions::default()
    };
    pack(&dataset, output, &options, &mut silent)?;
    Ok(())
}
