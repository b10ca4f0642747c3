//! The targets for single files in any format but VLSV.

use fieldpack::{OpenOptions, Result, options::Options, silent, support::ensure};

use crate::{
    exercise::{is_small, read_variables, sometimes_write},
    scratch,
};

/// The most values in a chunk. One of a few bytes may truly hold gigabytes, and HDF5's library makes
/// room for them at once.
const MAX_GRANULE: usize = 1 << 22;

/// A file of NumPy or classic NetCDF, or a store in a zip file. Bare numbers follow a line that
/// has their options, as in `--input-dtype=float32 --input-shape=2,3`.
pub fn files(bytes: &[u8]) -> Result<()> {
    if !bytes.starts_with(b"--") {
        return read_file(bytes, &OpenOptions::default());
    }
    let mut parts = bytes.splitn(2, |&byte| byte == b'\n');
    let line = String::from_utf8_lossy(parts.next().unwrap_or_default());
    let options = OpenOptions::from_settings(line.split(' '))?;
    read_file(parts.next().unwrap_or_default(), &options)
}

/// A file of HDF5 or NetCDF-4. These are larger and slower than the others, and would crowd them out
/// of a corpus that they shared.
pub fn hdf5(bytes: &[u8]) -> Result<()> {
    read_file(bytes, &OpenOptions::default())
}

fn read_file(bytes: &[u8], options: &OpenOptions) -> Result<()> {
    let paths = [scratch::file("fuzzed", bytes)?];
    let dataset = fieldpack::open_with(&paths, options)?;
    for field in &dataset.fields {
        let granule = field
            .tiling()
            .granule
            .into_iter()
            .fold(1, usize::saturating_mul);
        ensure!(
            granule <= MAX_GRANULE,
            Unsupported,
            "it is too large to try"
        );
    }
    read_variables(&dataset)?;
    if dataset.format.starts_with("Zarr") && is_small(&dataset) {
        fieldpack::verify(&paths[0], None, &mut silent)?;
    }
    sometimes_write(&dataset, bytes);
    Ok(())
}
