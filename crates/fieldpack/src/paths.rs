//! The output of a trace: a Zarr group, CSV, or vlsvrs's `.ptr` files.

mod spool;
mod text;

use std::path::{Path, PathBuf};

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{Progress, Result, bail, silent};
use fieldpack_trace::Trace;
use spool::Spool;
pub use text::write_seeds;

use crate::{PackOptions, pack};

/// Runs a trace, and returns its frames as variables of `[time, path]`, where a path that is not
/// under way is NaN. Each path also has its `reason`, and its last row in `end_x` and so on.
///
/// The frames are kept in a file without a name, in `folder` or else the temporary one.
pub fn trace_to_dataset(
    trace: &mut Trace,
    folder: Option<&Path>,
    progress: Progress,
) -> Result<Dataset> {
    let mut spool = Spool::new(trace, folder)?;
    trace.run(|_, at, paths| spool.append(at, paths), progress)?;
    spool.finish(trace)
}

/// Runs a trace into `.zarr`, `.csv` or `.ptr`, by the output's extension. `inputs` are never touched.
pub fn trace_to_file(
    trace: &mut Trace,
    output: &Path,
    inputs: &[PathBuf],
    overwrite: bool,
    progress: Progress,
) -> Result<()> {
    match output
        .extension()
        .map(std::ffi::OsStr::to_ascii_lowercase)
        .as_ref()
        .and_then(|own| own.to_str())
    {
        Some("csv") => text::write_csv(trace, output, inputs, overwrite, progress),
        Some("ptr") => text::write_ptr(trace, output, inputs, overwrite, progress),
        Some("zarr") => {
            let folder = pack::check_output(output, inputs, overwrite)?;
            let dataset = Dataset {
                inputs: inputs.to_vec(),
                ..trace_to_dataset(trace, folder.as_deref(), progress)?
            };
            pack(
                &dataset,
                output,
                &PackOptions {
                    overwrite,
                    ..PackOptions::default()
                },
                &mut silent,
            )
            .map(drop)
        }
        _ => {
            bail!(
                Usage,
                "{}: the output's name must end in .zarr, .csv or .ptr",
                output.display()
            )
        }
    }
}
