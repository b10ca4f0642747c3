//! `fieldpack._native`. The package beside this crate gives it NumPy's manners.

mod arrays;
mod codec;
mod dataset;
mod field;
mod pack;
mod work;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        arrays::Buffer,
        codec::{decode_chunk, zfp_decode, zfp_encode, zfp_header},
        dataset::{Dataset, Population, Vdf, from_arrays, open},
        field::Field,
        pack::{SharedPack, pack, pack_steps, verify},
    };

    /// Runs the command line, and returns its exit status.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| fieldpack_cli::run(arguments))
    }

    #[pyfunction]
    fn version() -> &'static str {
        env!("CARGO_PKG_VERSION")
    }
}
