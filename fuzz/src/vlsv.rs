//! The targets for VLSV files.

use std::{fs, num::NonZero};

use fieldpack::{Dataset, PackOptions, Result, silent};

use crate::{
    exercise::{read_distributions, read_variables},
    scratch,
};

/// A VLSV file, for its footer and its meshes.
pub fn vlsv(bytes: &[u8]) -> Result<()> {
    let dataset = open(bytes)?;
    read_variables(&dataset)?;
    if is_chosen_for_packing(bytes) {
        let options = PackOptions {
            overwrite: true,
            threads: NonZero::new(1),
            ..PackOptions::default()
        };
        fieldpack::pack(
            &dataset,
            scratch::path("packed.zarr"),
            &options,
            &mut silent,
        )?;
    }
    Ok(())
}

/// A VLSV file, for its distributions.
pub fn vdf(bytes: &[u8]) -> Result<()> {
    read_distributions(&open(bytes)?)
}

fn open(bytes: &[u8]) -> Result<Dataset> {
    let path = scratch::path("fuzzed.vlsv");
    fs::write(&path, bytes)?;
    fieldpack::open(path)
}

/// Packing takes long, so one input in 16 is packed. Its bytes decide, so that a fault repeats.
fn is_chosen_for_packing(bytes: &[u8]) -> bool {
    let checksum = bytes.iter().fold(0, |checksum, byte| checksum ^ byte);
    checksum < 16
}
