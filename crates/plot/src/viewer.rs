//! The viewer: a server of one dataset, and the page that shows it in a browser.
//!
//! The page is in `viewer/page`. Its script sends a `query` for what it shows, and gets one of the
//! `answers` as JSON. The server listens on this machine alone. Since others can log in to the
//! same machine, the `site` answers only below a secret path.
//!
//! The server remembers nothing between requests. Most answers take a `layer` of the `inputs`,
//! which is one number for each place along its axes, and read the `window` that is shown.

mod answers;
mod cap;
mod inputs;
mod layer;
mod query;
mod site;
mod window;

use std::{
    net::{Ipv4Addr, TcpListener},
    sync::Arc,
};

use axum::handler::Handler;
use fieldpack::{Dataset, Result, support::Context};
use inputs::Inputs;
use site::Site;

/// The most requests that are worked on at a time.
const MAX_PARALLEL_REQUESTS: usize = 4;

/// A server of one dataset.
///
/// ```no_run
/// let dataset = fieldpack::open("bulk.vlsv")?;
/// let viewer = fieldpack_plot::Viewer::bind(dataset, 0)?;
/// println!("{}", viewer.url()?);
/// viewer.serve()?;
/// # Ok::<(), fieldpack::Error>(())
/// ```
pub struct Viewer {
    listener: TcpListener,
    site: Arc<Site>,
}

impl Viewer {
    /// Takes a port of 127.0.0.1. With 0, the system chooses one.
    pub fn bind(dataset: Dataset, port: u16) -> Result<Self> {
        Self::listen(Inputs::new(dataset, None)?, port)
    }

    /// Like [`Self::bind`], for a page that can also show the `source` of a store, and the
    /// difference between them. The two must have the same steps.
    pub fn bind_against(store: Dataset, source: Dataset, port: u16) -> Result<Self> {
        Self::listen(Inputs::new(store, Some(source))?, port)
    }

    fn listen(inputs: Inputs, port: u16) -> Result<Self> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).about(format_args!("port {port}"))?;
        let site = Arc::new(Site::new(inputs)?);
        Ok(Self { listener, site })
    }

    /// The port that it listens on.
    pub fn port(&self) -> Result<u16> {
        Ok(self.listener.local_addr()?.port())
    }

    /// The page's address, which holds the secret.
    pub fn url(&self) -> Result<String> {
        let port = self.port()?;
        Ok(format!("http://127.0.0.1:{port}/{}/", self.site.token()))
    }

    /// Answers until the process ends.
    pub fn serve(self) -> Result<()> {
        self.listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(MAX_PARALLEL_REQUESTS)
            .build()?;
        let service = site::respond.with_state(self.site).into_make_service();
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            axum::serve(listener, service).await?;
            Ok(())
        })
    }
}
