//! Stores in S3 and on web servers.
//!
//! They need the cargo feature `remote`. Without it the same types exist, so that no caller needs a
//! `cfg`, but none can be made: a URL is an error.

#[cfg(feature = "remote")]
mod client;
#[cfg(not(feature = "remote"))]
mod disabled;
#[cfg(feature = "remote")]
mod settings;
#[cfg(feature = "remote")]
mod staging;
#[cfg(feature = "remote")]
mod storage;
#[cfg(feature = "remote")]
mod transport;
mod url;

#[cfg(not(feature = "remote"))]
pub use self::disabled::{Remote, RemoteStaging};
#[cfg(feature = "remote")]
pub use self::{staging::RemoteStaging, storage::Remote};
