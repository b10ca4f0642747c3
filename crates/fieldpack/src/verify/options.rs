//! The options of a verification.

use std::num::NonZero;

use crate::form::NameFilter;

/// What of a source the store is meant to have. The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct VerifyOptions {
    /// The variables to compare. Empty means all.
    pub variables: Vec<String>,
    /// Variables that are not compared, and that the store may lack.
    pub skip: Vec<String>,
    /// The most threads to use. `None` means [`crate::threads`].
    pub threads: Option<NonZero<usize>>,
}

impl VerifyOptions {
    pub(super) fn name_filter(&self) -> NameFilter<'_> {
        NameFilter {
            only: &self.variables,
            skip: &self.skip,
        }
    }
}
