//! `fieldpack trace sample`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::{
    NewFile, Result,
    trace::{self, SampleOptions},
};

use crate::{
    input::{Reading, numbers},
    show,
};

/// Draws particles from a file's distributions, as a file of seeds
#[derive(Args)]
#[command(
    after_help = "Example:\n  fieldpack trace sample restart.vlsv seeds.csv --count 1000 --stride 10 --min-speed 5e5"
)]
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
    drawing: Drawing,
    #[command(flatten)]
    reading: Reading,
}

#[derive(Args)]
#[command(next_help_heading = "Drawing")]
pub(super) struct Drawing {
    /// Of the random numbers
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// The population, unless there is only one
    #[arg(long, value_name = "NAME")]
    population: Option<String>,
    /// Only this cell. It can be repeated
    #[arg(long = "cell", value_name = "ID")]
    cells: Vec<u64>,
    /// Only the cells in this box
    #[arg(long, value_name = "XMIN,YMIN,ZMIN,XMAX,YMAX,ZMAX", value_parser = numbers::<6>, allow_hyphen_values = true)]
    within: Option<[f64; 6]>,
    /// Only every Nth cell
    #[arg(long, value_name = "N")]
    stride: Option<usize>,
    /// Only where the phase-space density is above this
    #[arg(long, value_name = "F", default_value_t = 0.0)]
    threshold: f64,
    /// Only at least this far from the bulk velocity
    #[arg(long, value_name = "M/S", default_value_t = 0.0)]
    min_speed: f64,
    /// Only at most this far from it
    #[arg(long, value_name = "M/S")]
    max_speed: Option<f64>,
    /// Gives velocities relative to the bulk
    #[arg(long)]
    subtract_bulk: bool,
}

impl Drawing {
    pub(super) fn options(self, count: usize) -> SampleOptions {
        let Self {
            seed,
            population,
            cells,
            within,
            stride,
            threshold,
            min_speed,
            max_speed,
            subtract_bulk,
        } = self;
        SampleOptions {
            population,
            count,
            cells,
            within,
            stride,
            threshold,
            min_speed,
            max_speed,
            subtract_bulk,
            seed,
        }
    }
}

impl Sample {
    pub(super) fn run(self) -> Result<()> {
        let dataset = self.reading.open(&[self.input])?;
        if self.overwrite {
            fieldpack::refuse_forgotten_output(&dataset, &self.output)?;
        }
        let file = NewFile::begin(&self.output, &dataset.inputs, self.overwrite)?;
        let seeds = trace::sample(&dataset, &self.drawing.options(self.count))?;
        fieldpack::write_seeds(&seeds, file)?;
        show::print(&show::plain(&format!(
            "{}: {} particles",
            self.output.display(),
            seeds.len()
        )))
    }
}
