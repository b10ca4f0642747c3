//! What writing has produced and found so far. It is kept in the journal, and passes between
//! processes.

use fieldpack_bound::{Errors, Magnitudes};
use fieldpack_dataset::markers::Survey;
use serde::{Deserialize, Serialize};

use super::comparison::Comparison;
use crate::seal::Digest;

/// What encoding values showed of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Findings {
    /// The largest errors.
    pub errors: Errors,
    /// The survey of the values that had not been surveyed before.
    pub survey: Survey,
    /// The magnitudes of a sample of the values.
    pub magnitudes: Magnitudes,
    /// How some of the chunks compare with those of the predictive codec.
    pub comparison: Comparison,
}

impl Findings {
    /// Takes in the findings of other values.
    pub fn merge(&mut self, other: &Self) {
        self.errors = self.errors.max(other.errors);
        self.survey.merge(&other.survey);
        self.magnitudes.merge(&other.magnitudes);
        self.comparison.merge(other.comparison);
    }
}

/// What has been written of an array.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Written {
    /// The size of the chunks, and of the shards' seals and indexes.
    pub bytes: u64,
    /// The size of the objects that these have replaced, in an array that has grown.
    pub replaced_bytes: u64,
    /// What encoding the chunks showed.
    pub findings: Findings,
    /// In the order in which they were finished.
    pub(super) shards: Vec<SealedShard>,
    /// The digest of the *loose* chunks, which are those in no shard.
    pub(super) loose_digest: Digest,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SealedShard {
    /// Its index in the array's grid of shards.
    pub index: Vec<usize>,
    pub digest: Digest,
}

impl Written {
    /// Takes in another part of the array.
    pub fn merge(&mut self, other: &Self) {
        self.bytes += other.bytes;
        self.replaced_bytes += other.replaced_bytes;
        self.findings.merge(&other.findings);
        self.shards.extend_from_slice(&other.shards);
        self.loose_digest.add(other.loose_digest);
    }
}
