//! `fieldpack view`.

use std::path::PathBuf;

use clap::Args;
use fieldpack::Result;
use fieldpack_plot::Viewer;

use crate::{input::Reading, show};

/// Serves a page on this machine for looking through an input
#[derive(Args)]
#[command(
    after_help = "Examples:\n  fieldpack view bulk.*.vlsv\n  fieldpack view run.zarr --port 8642"
)]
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
        let viewer = Viewer::bind(self.reading.open(&self.inputs)?, self.port.unwrap_or(0))?;
        let (url, port) = (viewer.url()?, viewer.port()?);
        show::print(&format!(
            "{url}\nFrom another machine, first run: ssh -N -L {port}:127.0.0.1:{port} THIS_HOST\n\
             Ctrl-C stops it."
        ))?;
        viewer.serve()
    }
}
