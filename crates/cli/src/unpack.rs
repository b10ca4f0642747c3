//! `fieldpack unpack`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{Result, UnpackOptions};

use crate::{
    declared::Declared,
    input::{Files, Reading},
    progress::with_progress,
    show,
};

const EXAMPLES: &str = "Examples:
  fieldpack unpack out.zarr back.nc
  fieldpack unpack run.zarr bulk.vlsv --step 42
  fieldpack unpack run.zarr run.pvd --var proton/vg_rho --var vg_beta
  fieldpack unpack bulk.vlsv plane.npy --var proton/vg_rho --level 1 --region :,:,10";

/// Writes a store, or a part of it, as a file that other programs read
#[derive(Args)]
#[command(after_help = EXAMPLES)]
#[command(override_usage = "fieldpack unpack [OPTIONS] <INPUT>... <OUTPUT>")]
pub(crate) struct Unpack {
    /// Files or stores, of which several make a series, and then the file to make: .nc, .vlsv,
    /// .vtu, .vti, .vtr, .pvd, .npy or .raw
    #[arg(required = true, value_name = "INPUT... OUTPUT")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    unpacking: Declared<UnpackOptions>,
    #[command(flatten)]
    reading: Reading,
}

impl Unpack {
    pub(crate) fn run(self) -> Result<()> {
        let Files { inputs, output } = Files::split(&self.files)?;
        let dataset = self.reading.open(inputs)?;
        let options = &self.unpacking.options;
        if options.overwrite {
            fieldpack::support::refuse_forgotten_output(&dataset, output)?;
        }
        let unpacked = with_progress(|progress| {
            fieldpack::unpack_dataset(&dataset, output, options, progress)
        })?;
        unpacked
            .warnings
            .iter()
            .try_for_each(|warning| show::warn(warning))
    }
}
