//! `fieldpack unpack`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{Context, Order, Result, Selection, UnpackOptions};

use crate::{input::Reading, show};

/// Writes a variable, or a region of it, as a .npy file
#[derive(Args)]
#[command(after_help = "Examples:
  fieldpack unpack out.zarr field.npy
  fieldpack unpack bulk.vlsv plane.npy --var proton/vg_rho --level 1 --region :,:,10")]
pub(crate) struct Unpack {
    /// Files or stores. Several make a series, ordered by time
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The .npy file to make
    output: PathBuf,
    /// The variable, unless there is only one
    #[arg(long = "var", value_name = "NAME")]
    variable: Option<String>,
    /// Indices and slices as in NumPy, such as 0:64,:,10
    #[arg(long, allow_hyphen_values = true)]
    region: Option<Selection>,
    /// The level on whose grid a refined variable is read [default: the finest permitted]
    #[arg(long, value_name = "L")]
    level: Option<usize>,
    /// The order of the file: C or F
    #[arg(long, default_value = "C")]
    order: Order,
    /// Replaces a file at OUTPUT, once the new one is whole
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    reading: Reading,
}

impl Unpack {
    pub(crate) fn run(self) -> Result<()> {
        let dataset = self.reading.open(&self.inputs)?;
        let mut field = dataset.field_or_only(self.variable.as_deref())?;
        if let Some(level) = self.level {
            field = field.at_level(level).about(&dataset.name)?;
        }
        if let Some(region) = &self.region {
            field = field.select(region).about(format_args!("{}: {}", dataset.name, field.name))?;
        }
        let options =
            UnpackOptions { order: self.order, overwrite: self.overwrite, inputs: dataset.inputs };
        show::with_progress(|progress| fieldpack::unpack(&field, &self.output, &options, progress))
    }
}
