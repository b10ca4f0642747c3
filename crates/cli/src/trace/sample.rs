//! `fieldpack trace sample`, which writes a file of seeds.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{
    Result,
    support::{NewFile, OutputRequest},
    trace,
};

use super::drawing::DrawingArgs;
use crate::{input::Reading, show};

/// Draws particles from a file's distributions, as a file of seeds
#[derive(Args)]
#[command(after_help = "Example:
  fieldpack trace sample restart.vlsv seeds.csv --count 1000 --stride 10 --min-speed 5e5")]
pub(crate) struct Sample {
    /// A file or a store
    input: PathBuf,
    /// The CSV file to make
    output: PathBuf,
    /// The particles from each cell
    #[arg(long, value_name = "N", default_value_t = 100)]
    count: usize,
    /// Replaces a file at OUTPUT, once the new one is whole
    #[arg(long)]
    overwrite: bool,
    #[command(flatten)]
    drawing: DrawingArgs,
    #[command(flatten)]
    reading: Reading,
}

impl Sample {
    pub(super) fn run(self) -> Result<()> {
        let dataset = self.reading.open(&[self.input])?;
        if self.overwrite {
            fieldpack::support::refuse_forgotten_output(&dataset, &self.output)?;
        }
        let file = NewFile::begin(OutputRequest {
            path: &self.output,
            inputs: &dataset.inputs,
            overwrite: self.overwrite,
        })?;
        let seeds = trace::sample(&dataset, &self.drawing.options(self.count))?;
        fieldpack::trace::write_seeds(&seeds, file)?;
        let summary = format!("{}: {} particles", self.output.display(), seeds.len());
        show::print(&show::plain(&summary))
    }
}
