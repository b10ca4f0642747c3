//! HDF5, and with it NetCDF-4, which is a set of conventions for HDF5 files.
//!
//! Recognising a file needs no library. Reading it needs the cargo feature `hdf5`.

#[cfg(feature = "hdf5")]
mod reader;

use std::{ops::Range, sync::Arc};

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{InputFile, Result};

use crate::{Candidate, Format};

const SIGNATURE: &[u8] = b"\x89HDF\r\n\x1a\n";
/// A block of the user's own may precede the signature. Its size is a power of two, and these
/// exponents are tried: 512 bytes, which is the least allowed, to 8 MiB.
const USER_BLOCK_EXPONENTS: Range<u32> = 9..24;

/// The HDF5 format. A file with dimension scales calls itself NetCDF-4 once it is open.
pub struct Hdf5;

impl Format for Hdf5 {
    fn name(&self) -> &'static str {
        "HDF5"
    }

    fn recognises(&self, candidate: &Candidate) -> bool {
        let has_signature_at = |offset: u64| {
            let bytes = candidate.file().read_vec(offset, SIGNATURE.len() as u64);
            bytes.is_ok_and(|bytes| bytes == SIGNATURE)
        };
        let mut user_block_sizes = USER_BLOCK_EXPONENTS.map(|exponent| 1 << exponent);
        candidate.first_bytes().starts_with(SIGNATURE) || user_block_sizes.any(has_signature_at)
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestFile;

    fn with_signature_at(offset: usize) -> TestFile {
        TestFile::new("data", &[&vec![0; offset], SIGNATURE].concat())
    }

    #[test]
    fn the_signature_may_follow_a_user_block() {
        for offset in [0, 512, 4096] {
            assert!(with_signature_at(offset).is_recognised_by(&Hdf5));
        }
        for offset in [1, 256, 1000] {
            assert!(!with_signature_at(offset).is_recognised_by(&Hdf5));
        }
    }

    #[cfg(feature = "hdf5")]
    fn open_regression(name: &str) -> Result<Dataset> {
        let content = std::fs::read(format!("../../fuzz/regressions/hdf5/{name}")).unwrap();
        TestFile::new(name, &content).open_as(&Hdf5)
    }

    #[test]
    #[cfg(feature = "hdf5")]
    fn a_virtual_dataset_is_named_as_such() {
        let cause = &open_regression("virtual-and-unlimited").unwrap().unreadable["v"];
        assert!(cause.to_string().contains("it is virtual"), "{cause}");
    }

    #[test]
    #[cfg(feature = "hdf5")]
    fn a_link_cannot_hide_behind_the_name_of_a_dataset() {
        let cause = open_regression("two-of-one-name").unwrap_err();
        assert!(cause.to_string().contains("two members called"), "{cause}");
    }

    #[test]
    #[cfg(feature = "hdf5")]
    fn a_chunk_of_terabytes_is_refused() {
        let cause = &open_regression("huge-chunk").unwrap().unreadable["v"];
        assert!(cause.to_string().contains("limit of 4 GiB"), "{cause}");
    }

    #[test]
    #[cfg(not(feature = "hdf5"))]
    fn a_missing_feature_is_named() {
        let error = with_signature_at(0).open_as(&Hdf5).unwrap_err();
        assert_eq!(error.kind(), fieldpack_runtime::ErrorKind::Unsupported);
        assert!(error.to_string().contains("feature \"hdf5\""));
    }
}
