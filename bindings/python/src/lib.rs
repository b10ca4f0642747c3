//! `fieldpack._native`. The package beside this crate gives it NumPy's manners.

mod advise;
mod arithmetic;
mod arrays;
mod codec;
mod dataset;
mod device;
mod distribution;
mod dlpack;
mod each;
mod field;
mod grid;
mod loans;
mod pack;
mod plot;
mod predictive;
mod sources;
mod texture;
mod trace;
mod work;
mod writer;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use std::ffi::OsString;

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        advise::advise,
        arithmetic::{compute, operate},
        arrays::Buffer,
        codec::{
            ZfpHeader, ZfpMode, decode_chunk, zfp_decode, zfp_decode_to_device, zfp_encode,
            zfp_encode_on_device, zfp_header,
        },
        dataset::{Dataset, open},
        device::{DeviceBuffer, on_device},
        distribution::{Moments, Population, Spectrum, Vdf, spectrogram},
        dlpack::{TensorDescription, describe_dlpack},
        each::{list_tree, pack_files},
        field::Field,
        pack::{Packed, PackedVariable, SharedPack, Verified, pack, pack_steps, unpack, verify},
        plot::{Movie, read_figure},
        predictive::{predictive_decode, predictive_encode, predictive_header},
        sources::{from_array, from_arrays},
        texture::{GpuTexture, HostTexture, view_formats},
        trace::{connections, read_seeds, run_trace, sample_seeds, shell_seeds},
        writer::Writer,
    };

    /// Runs the command line, and returns its exit status.
    #[pyfunction]
    fn main(py: Python, arguments: Vec<OsString>) -> u8 {
        py.detach(|| fieldpack_cli::run(arguments))
    }

    #[pyfunction]
    fn constants() -> (f64, f64, f64) {
        use fieldpack::constants::{EARTH_RADIUS, ELEMENTARY_CHARGE, PROTON_MASS};
        (EARTH_RADIUS, PROTON_MASS, ELEMENTARY_CHARGE)
    }

    #[pyfunction]
    fn parse_length(text: &str) -> Option<f64> {
        fieldpack::dataset::parse_length(text)
    }

    /// The scale and the offset that turn a time in the units `from` into one in `to`, if any do.
    #[pyfunction]
    fn time_conversion(
        from: Option<&str>,
        to: Option<&str>,
        calendar: Option<&str>,
    ) -> Option<(f64, f64)> {
        use fieldpack::support::{Calendar, TimeUnits};
        if from == to {
            return Some((1.0, 0.0));
        }
        let calendar = Calendar::named(calendar)?;
        let from = TimeUnits::parse(from?, calendar)?;
        let conversion = from.conversion_to(&TimeUnits::parse(to?, calendar)?);
        Some((conversion.scale, conversion.offset))
    }

    #[pyfunction]
    fn version() -> &'static str {
        env!("CARGO_PKG_VERSION")
    }
}
