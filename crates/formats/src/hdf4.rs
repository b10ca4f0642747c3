//! HDF4, which is only recognised, so that its refusal can name it. It has nothing in common with HDF5.

use std::sync::Arc;

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{InputFile, Result, bail};

use crate::{Candidate, Format};

const MAGIC: &[u8] = &[0x0e, 0x03, 0x13, 0x01];

/// The HDF4 format.
pub struct Hdf4;

impl Format for Hdf4 {
    fn name(&self) -> &'static str {
        "HDF4"
    }

    fn recognises(&self, candidate: &Candidate) -> bool {
        candidate.first_bytes().starts_with(MAGIC)
    }

    fn open(&self, _: &Arc<InputFile>) -> Result<Dataset> {
        bail!(
            Unsupported,
            "it is HDF4, which fieldpack does not read: h4toh5 turns it into HDF5"
        )
    }
}
