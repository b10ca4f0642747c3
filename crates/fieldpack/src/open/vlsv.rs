//! VLSV as a [`Format`]. The reader itself is the `fieldpack-vlsv` crate.

use std::sync::Arc;

use fieldpack_dataset::Dataset;
use fieldpack_formats::{Candidate, Format};
use fieldpack_runtime::{InputFile, Result};
use fieldpack_vlsv::Sparsity;

use crate::OpenOptions;

/// The extension of VLSV files.
pub(super) const EXTENSION: &str = "vlsv";

/// The format that Vlasiator writes.
pub(super) struct Vlsv {
    options: fieldpack_vlsv::Options,
}

impl Vlsv {
    pub(super) fn new(options: &OpenOptions) -> Self {
        let given = options.sparsity.iter().cloned();
        let sparsity = given
            .map(|(population, threshold)| Sparsity {
                population,
                threshold,
            })
            .collect();
        Self {
            options: fieldpack_vlsv::Options { sparsity },
        }
    }
}

impl Format for Vlsv {
    fn name(&self) -> &'static str {
        "VLSV"
    }

    /// VLSV has no magic number. It begins with a word that is 0 or 1, for the byte order, and then
    /// the offset of its footer, which is not zero.
    fn recognises(&self, candidate: &Candidate) -> bool {
        let begins_as_vlsv = match candidate.first_bytes() {
            [0 | 1, 0, 0, 0, 0, 0, 0, 0, footer_offset @ ..] => {
                footer_offset.iter().take(8).any(|&byte| byte != 0)
            }
            _ => false,
        };
        begins_as_vlsv || candidate.has_extension(EXTENSION)
    }

    fn open(&self, file: &Arc<InputFile>) -> Result<Dataset> {
        fieldpack_vlsv::open(file.path(), &self.options)
    }
}
