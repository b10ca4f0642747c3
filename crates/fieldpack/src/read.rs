//! The small readers. Each opens one format as a dataset.

pub(crate) mod hdf5;
pub(crate) mod netcdf;
pub(crate) mod npy;
pub(crate) mod npz;
pub(crate) mod raw;

/// What a lone array is called.
pub(crate) const LONE_ARRAY: &str = "data";
