//! Chooses an array's encoding. What `--codec auto` and `--codec smallest` mean is settled here.
//!
//! The user's choice gives a list of candidates. Those that cannot store the array drop out, and
//! the rest are [tried](super::trial) on a sample.

use fieldpack_array::Array;
use fieldpack_bound::{Bound, Fidelity};
use fieldpack_dataset::markers::Extremes;
use fieldpack_runtime::Result;

use super::{
    array::ArrayWriter,
    layout::{ArrayLayout, ArrayRequest},
    options::{Codec, CodecChoice},
    trial::{self, Sample, Trial},
};
use crate::codec::{
    blosc::BloscEncoding,
    interface::{Content, Encoding, Fit, Target},
    pcodec::Pcodec,
    zfpy::Zfpy,
};

type Candidate = &'static dyn Encoding;

const ZFPY: Candidate = &Zfpy;
const BLOSC_BITS: Candidate = &BloscEncoding::Bits;
const BLOSC_BYTES: Candidate = &BloscEncoding::Bytes;
const PCODEC: Candidate = &Pcodec;

impl ArrayLayout {
    /// Cuts an array up, and chooses its codec by encoding a sample.
    pub fn choose(request: &ArrayRequest) -> Result<Self> {
        let uncompressed = ArrayWriter::new(Self::cut(request), request.field, request.options)?;
        let encoding = choose_encoding(request, &uncompressed)?;
        Ok(uncompressed.layout.with_encoding(encoding))
    }
}

/// `array` is laid out as it will be written, but for its encoding.
fn choose_encoding(request: &ArrayRequest, array: &ArrayWriter) -> Result<Candidate> {
    let target = array
        .layout
        .target(request.field.data_type(), request.options)?;
    let candidates = keep_fitting(candidates(request), &target)?;
    let preferred = candidates[0];
    if candidates.len() == 1 {
        return Ok(preferred);
    }
    let samples = trial::read_samples(array, request.field, target.effort)?;
    if preferred.id() == ZFPY.id() && is_safe_bet_for_zfp(request, &samples) {
        return Ok(preferred);
    }
    let trials = candidates
        .into_iter()
        .map(|candidate| Trial::new(candidate, &target, handicap(request, candidate, preferred)));
    let winner = trial::run(trials.collect(), &samples, array, request)?;
    Ok(winner.unwrap_or(preferred))
}

/// The encodings that the user's choice stands for, with the preferred one first.
fn candidates(request: &ArrayRequest) -> Vec<Candidate> {
    match request.options.codec.choice() {
        CodecChoice::Named(encodings) => encodings,
        _ if request.fidelity.bound.is_zfp_mode() => vec![ZFPY],
        CodecChoice::Smallest => vec![ZFPY, BLOSC_BYTES, BLOSC_BITS, PCODEC],
        CodecChoice::Auto => auto_candidates(request),
    }
}

/// `auto` prefers the encoding that is fastest for the bound.
fn auto_candidates(request: &ArrayRequest) -> Vec<Candidate> {
    if request.field.is_categorical() {
        return vec![BLOSC_BITS, BLOSC_BYTES];
    }
    let is_part_of_mesh = matches!(request.content, Content::Overview | Content::Cubes);
    match request.fidelity.bound {
        Bound::Abs(_) | Bound::RelRange(_) => vec![ZFPY, BLOSC_BITS, BLOSC_BYTES],
        Bound::RelValue(_) if is_part_of_mesh => vec![BLOSC_BITS],
        _ => vec![BLOSC_BITS, BLOSC_BYTES, ZFPY],
    }
}

/// The candidates that can store `target`. If none can, blosc takes their place.
fn keep_fitting(candidates: Vec<Candidate>, target: &Target) -> Result<Vec<Candidate>> {
    let has_alternatives = candidates.len() > 1;
    let mut fitting = Vec::new();
    for candidate in candidates {
        match candidate.fit(target) {
            Fit::Suits => fitting.push(candidate),
            Fit::Refuses(cause) if !has_alternatives => return Err(cause),
            Fit::Refuses(_) | Fit::LacksType => {}
        }
    }
    if fitting.is_empty() {
        return Ok(vec![BLOSC_BITS, BLOSC_BYTES]);
    }
    Ok(fitting)
}

/// How many times its size a candidate counts for, so that a slower one must be clearly smaller
/// than the `preferred` one to win.
fn handicap(request: &ArrayRequest, candidate: Candidate, preferred: Candidate) -> f64 {
    /// ZFP also decodes on a GPU.
    const BITS_AGAINST_ZFP: f64 = 1.15;
    const OTHERS_AGAINST_ZFP: f64 = 1.2;
    /// Under this bound the others take three times as long as a shuffle of bits.
    const UNDER_REL_VALUE: f64 = 1.15;
    const OTHERWISE: f64 = 1.05;

    if request.options.codec == Codec::Smallest || candidate.id() == preferred.id() {
        1.0
    } else if preferred.id() == ZFPY.id() {
        if candidate.id() == BLOSC_BITS.id() {
            BITS_AGAINST_ZFP
        } else {
            OTHERS_AGAINST_ZFP
        }
    } else if matches!(request.fidelity.bound, Bound::RelValue(_)) {
        UNDER_REL_VALUE
    } else {
        OTHERWISE
    }
}

/// Whether `auto`, where it prefers ZFP, may take it without a trial. On a whole grid of ordinary
/// values, ZFP under an absolute bound is fast and never far off.
fn is_safe_bet_for_zfp(request: &ArrayRequest, samples: &[Sample]) -> bool {
    let is_awkward = |sample: &Sample| is_awkward_for_zfp(&sample.values, request.fidelity);
    request.options.codec == Codec::Auto
        && request.content == Content::Grid
        && !samples.iter().any(is_awkward)
}

/// Whether a chunk is likely to need ZFP's reversible mode. It does if some values are not
/// ordinary, or if none is negative and an error could take one to zero.
fn is_awkward_for_zfp(values: &Array, fidelity: &Fidelity) -> bool {
    let ordinary = &fidelity.ordinary;
    let survey = fieldpack_bound::survey(values.data_type(), values.bytes(), ordinary);
    let is_masked = !survey.markers().is_empty()
        || values
            .to_f64()
            .into_iter()
            .any(|value| !ordinary.contains(value));
    if is_masked {
        return true;
    }
    let max_error = fidelity.largest_absolute().unwrap_or(0.0);
    let is_near_zero = |Extremes { min, max }| (0.0..=max_error).contains(&min) && max > 0.0;
    !fidelity.has_negatives() && survey.extremes_without(&[]).is_some_and(is_near_zero)
}
