//! `fieldpack view`: starts the viewer, and says how to reach it.

use std::path::PathBuf;

use clap::Args;
use fieldpack::Result;
use fieldpack_plot::Viewer;

use crate::{input::Reading, show};

const EXAMPLES: &str = "Examples:
  fieldpack view bulk.*.vlsv
  fieldpack view run.zarr --port 8642";

/// Serves a page on this machine for looking through an input
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct View {
    /// Files or stores. Several make a series, ordered by time
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The port of 127.0.0.1 [default: any that is free]
    #[arg(long)]
    port: Option<u16>,
    #[command(flatten)]
    reading: Reading,
}

impl View {
    pub(crate) fn run(self) -> Result<()> {
        let dataset = self.reading.open(&self.inputs)?;
        let viewer = Viewer::bind(dataset, self.port.unwrap_or(0))?;
        let url = viewer.url()?;
        let port = viewer.port()?;
        // The address has the first line to itself, so that a script can read it.
        show::print(&format!(
            "{url}\n\
             From another machine, first run: ssh -N -L {port}:127.0.0.1:{port} THIS_HOST\n\
             Ctrl-C stops it."
        ))?;
        viewer.serve()
    }
}
