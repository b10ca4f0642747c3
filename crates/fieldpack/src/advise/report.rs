//! What `advise` tells its caller. Sizes and errors are estimates for all steps.

use fieldpack_bound::{Bound, ErrorStats};
use fieldpack_zarr::Codec;
use serde::{Serialize, Serializer};

/// What [`advise`](crate::advise()) found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// The rule's limit on the median error of the gradient.
    pub gradient_error: f64,
    /// The codec that the choices are for.
    #[serde(serialize_with = "codec_name")]
    pub codec: Codec,
    /// The variables and distributions that can take a bound.
    pub variables: Vec<AdvisedVariable>,
    /// The others, such as coordinates and integers.
    pub exact: Vec<String>,
    /// The size of the values of all those.
    pub raw_bytes: u64,
    /// The size of the store under the chosen bounds, with its meshes and without its metadata.
    pub stored_bytes: u64,
}

/// The advice on one variable.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AdvisedVariable {
    /// Its name.
    pub name: String,
    /// The size of its values.
    pub raw_bytes: u64,
    /// The one of `candidates` that was chosen.
    pub choice: Candidate,
    /// From the largest to the smallest, and then the chosen bound with other codecs.
    pub candidates: Vec<Candidate>,
    /// Whether it is a magnetic field, whose current had to be kept too.
    #[serde(skip)]
    pub keeps_current: bool,
}

/// What a variable would come to with one bound and codec.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The variable's own bound.
    #[serde(serialize_with = "bound_text")]
    pub bound: Bound,
    /// The codec, as `--codec` has it.
    #[serde(serialize_with = "codec_name")]
    pub codec: Codec,
    /// The size of its chunks.
    pub stored_bytes: u64,
    /// Its errors. The largest is that of the sample.
    #[serde(flatten)]
    pub stats: ErrorStats,
}

impl Advice {
    /// The chosen bounds, for [`PackOptions::bounds`](crate::PackOptions::bounds).
    pub fn bounds(&self) -> Vec<(String, Bound)> {
        let chosen = |variable: &AdvisedVariable| (variable.name.clone(), variable.choice.bound);
        self.variables.iter().map(chosen).collect()
    }

    /// What `fieldpack advise --json` prints.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!(self)
    }
}

fn codec_name<S: Serializer>(codec: &Codec, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(codec.name())
}

fn bound_text<S: Serializer>(bound: &Bound, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(bound)
}
