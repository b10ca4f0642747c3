//! What a pack tells its caller.

use fieldpack_dataset::Record;

/// What [`pack`](crate::pack()) did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Packed {
    /// Each variable, and each population's distributions.
    pub variables: Vec<PackedVariable>,
    /// The size of the input files and stores, if they are in a file system.
    pub input_bytes: Option<u64>,
    /// The size of the whole store, with its meshes, indexes and metadata.
    pub stored_bytes: u64,
    /// About what that would be with [`Codec::Predictive`](crate::Codec::Predictive), if the codec
    /// was left to fieldpack and that one would be much smaller.
    pub predictive_bytes: Option<u64>,
    /// The source's variables and distributions that were not asked for.
    pub left_out: Vec<String>,
    /// Bounds that look too coarse, bounds that add to earlier ones, and what could not be read.
    pub warnings: Vec<String>,
    /// What became of the steps, if a store that was there has grown. All sizes are then those of
    /// the new steps alone.
    pub appended: Option<Appended>,
}

/// What [`PackOptions::append`](crate::PackOptions::append) did to a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Appended {
    /// The steps that were added.
    pub added: usize,
    /// The steps of the source that the store had already.
    pub present: usize,
    /// The steps that the store has now.
    pub total: usize,
}

impl Packed {
    /// What the store's size is to be compared with: that of the inputs or else of their values.
    pub fn source_bytes(&self) -> u64 {
        match self.input_bytes {
            Some(bytes) => bytes,
            None => self
                .variables
                .iter()
                .map(|variable| variable.raw_bytes)
                .sum(),
        }
    }
}

/// One variable of a store.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PackedVariable {
    /// Its name.
    pub name: String,
    /// The size of its values without compression.
    pub raw_bytes: u64,
    /// The codecs that its arrays got.
    pub codecs: Vec<&'static str>,
    /// Its bound, largest error and size.
    pub record: Record,
}
