//! The small readers. Each opens one format as a dataset.

#[cfg(feature = "hdf5")]
pub mod hdf5;
#[cfg(feature = "hdf5")]
pub mod netcdf;
pub mod npy;
pub mod npz;
pub mod raw;

/// What a lone array is called.
pub const LONE_ARRAY: &str = "data";
