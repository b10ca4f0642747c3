//! What a verification tells its caller.

use fieldpack_bound::{ErrorStats, Errors};
use fieldpack_dataset::Record;

/// What [`verify`](crate::verify()) found, if it found no fault.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verified {
    /// How many arrays were read in full.
    pub arrays: usize,
    /// The size of their values.
    pub bytes: u64,
    /// In a store that another program wrote, the chunks that are not there and so read as fill.
    pub missing_chunks: u64,
    /// The variables that were compared with the source.
    pub compared: Vec<Compared>,
    /// The steps that were compared, if the source has only some of the store's. No others were
    /// read.
    pub some_steps: Option<SomeSteps>,
    /// The source's variables that the options left out.
    pub left_out: Vec<String>,
    /// What could not be checked or was not promised, as in a store of format 1.
    pub warnings: Vec<String>,
}

/// The steps of a store that one of its sources has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SomeSteps {
    /// Their indices in the store.
    pub indices: Vec<usize>,
    /// How many steps the store has.
    pub total: usize,
}

/// A variable that keeps its bound.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compared {
    /// Its name.
    pub name: String,
    /// What it was packed with.
    pub record: Record,
    /// The largest errors found now.
    pub errors: Errors,
    /// More figures of its errors, if [`VerifyOptions::stats`](crate::VerifyOptions::stats) is set.
    pub stats: Option<ErrorStats>,
}
