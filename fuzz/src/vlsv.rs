//! The targets for VLSV files.

use fieldpack::{Dataset, Result};

use crate::{
    exercise::{read_distributions, read_variables, sometimes_write},
    scratch,
};

/// A VLSV file, for its footer and its meshes.
pub fn vlsv(bytes: &[u8]) -> Result<()> {
    let dataset = open(bytes)?;
    read_variables(&dataset)?;
    sometimes_write(&dataset, bytes);
    Ok(())
}

/// A VLSV file, for its distributions.
pub fn vdf(bytes: &[u8]) -> Result<()> {
    read_distributions(&open(bytes)?)
}

fn open(bytes: &[u8]) -> Result<Dataset> {
    fieldpack::open(scratch::file("fuzzed.vlsv", bytes)?)
}
