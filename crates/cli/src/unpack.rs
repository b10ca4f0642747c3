//! `fieldpack unpack`: writes a variable, or a region of it, as a `.npy` file.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{Order, Result, UnpackOptions};

use crate::{
    input::{Part, Reading},
    progress::with_progress,
};

const EXAMPLES: &str = "Examples:
  fieldpack unpack out.zarr field.npy
  fieldpack unpack bulk.vlsv plane.npy --var proton/vg_rho --level 1 --region :,:,10";

/// Writes a variable, or a region of it, as a .npy file
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Unpack {
    /// Files or stores. Several make a series, ordered by time
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The .npy file to make
    output: PathBuf,
    #[command(flatten)]
    part: Part,
    /// The order of the file: C or F
    #[arg(long, default_value = "C")]
    order: Order,
    /// Writes the values as they are stored, without scale_factor, add_offset and _Unsigned applied
    #[arg(long)]
    stored: bool,
    /// Replaces a file at OUTPUT, once the new one is whole
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Unpack {
    pub(crate) fn run(self) -> Result<()> {
        let dataset = self.reading.open(&self.inputs)?;
        if self.overwrite {
            fieldpack::support::refuse_forgotten_output(&dataset, &self.output)?;
        }
        let field = self.part.of(&dataset)?;
        let options = UnpackOptions {
            order: self.order,
            stored: self.stored,
            overwrite: self.overwrite,
            inputs: dataset.inputs,
        };
        with_progress(|progress| fieldpack::unpack(&field, &self.output, &options, progress))
    }
}
