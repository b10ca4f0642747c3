//! The [`Format`] trait, and the readers of the small file formats.
//!
//! Each format is one module, with a type that implements the trait. To add a format, write such
//! a module, declare it below, and give it a line in the table in the `fieldpack` crate's
//! `src/open/formats.rs`. [`raw`] is the shortest example.
//!
//! The cargo feature `hdf5` brings in the libraries that read HDF5 and NetCDF. Without it, such
//! files are still recognised, and opening one gives an error that names the feature.

pub mod hdf4;
pub mod hdf5;
pub mod netcdf;
#[cfg(feature = "hdf5")]
pub mod netcdf4;
pub mod npy;
pub mod npz;
pub mod raw;
pub mod vtk;

mod common;
mod format;
#[cfg(feature = "hdf5")]
mod netcdf_conventions;
#[cfg(test)]
mod testing;

pub use format::{Candidate, Format, has_extension};

/// The name of the only variable of a file that holds one unnamed array.
pub const LONE_ARRAY: &str = "data";
