//! The options of a verification.

use std::num::NonZero;

use crate::Crop;

/// What of a source the store is meant to have. The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct VerifyOptions {
    /// The variables to compare, as names or patterns. Empty means all.
    pub variables: Vec<String>,
    /// Variables that are not compared, and that the store may lack.
    pub skip: Vec<String>,
    /// The part of the source that was packed. `None` means all.
    pub region: Option<Crop>,
    /// Also works out each variable's [`ErrorStats`](crate::report::ErrorStats), in a second pass.
    pub stats: bool,
    /// The most threads to use. `None` means [`crate::threads`].
    pub threads: Option<NonZero<usize>>,
}
