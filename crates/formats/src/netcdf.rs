//! Classic NetCDF. NetCDF-4 files are HDF5, and the `hdf5` module reads them.
//!
//! Recognising a file needs no library. Reading it needs the cargo feature `hdf5`.

#[cfg(feature = "hdf5")]
mod reader;

use std::sync::Arc;

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{InputFile, Result};

use crate::{Candidate, Format};

const MAGIC: &[u8] = b"CDF";

/// The classic NetCDF format.
pub struct ClassicNetCdf;

impl Format for ClassicNetCdf {
    fn name(&self) -> &'static str {
        "NetCDF"
    }

    fn recognises(&self, candidate: &Candidate) -> bool {
        candidate.first_bytes().starts_with(MAGIC)
    }

    #[cfg(feature = "hdf5")]
    fn open(&self, file: &Arc<InputFile>) -> Result<Dataset> {
        reader::open(file, self.name())
    }

    #[cfg(not(feature = "hdf5"))]
    fn open(&self, _: &Arc<InputFile>) -> Result<Dataset> {
        Err(crate::common::needs_hdf5_feature(self.name()))
    }
}

#[cfg(all(test, not(feature = "hdf5")))]
mod tests {
    use fieldpack_runtime::ErrorKind;

    use super::*;
    use crate::testing::TestFile;

    #[test]
    fn a_missing_feature_is_named() {
        let file = TestFile::new("data", b"CDF\x01");
        assert!(file.is_recognised_by(&ClassicNetCdf));
        let error = file.open_as(&ClassicNetCdf).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.to_string().contains("feature \"hdf5\""));
    }
}
