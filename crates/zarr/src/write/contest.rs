//! Finds the best of an array's candidates, with as few [trials](super::trial) as will tell.
//!
//! The first round is on probes. Where those may mislead, a second is on whole chunks.

use std::cell::OnceCell;

use fieldpack_array::{Array, Element, Region, with_float};
use fieldpack_bound::{Fidelity, Limit};
use fieldpack_dataset::markers::Extremes;
use fieldpack_runtime::Result;

use super::{
    array::ArrayWriter,
    layout::{ArrayLayout, ArrayRequest},
    trial::{self, Probes, Ranking, Sample, Trial},
};
use crate::codec::{
    blosc::BloscEncoding,
    differences::{self, Differences, Probe},
    interface::{ChunkSize, DeltaSettings, Effort, Encoding, Target},
    pcodec::Pcodec,
    zfpy::Zfpy,
};

pub(super) type Candidate = &'static dyn Encoding;

pub(super) const ZFPY: Candidate = &Zfpy;
pub(super) const BLOSC_BITS: Candidate = &BloscEncoding::Bits;
pub(super) const BLOSC_BYTES: Candidate = &BloscEncoding::Bytes;
pub(super) const PCODEC: Candidate = &Pcodec;
pub(super) const DIFFERENCES: Candidate = &Differences;

pub(super) fn is(candidate: Candidate, other: Candidate) -> bool {
    candidate.id() == other.id()
}

fn is_blosc(candidate: Candidate) -> bool {
    is(candidate, BLOSC_BITS) || is(candidate, BLOSC_BYTES)
}

/// A candidate in a contest.
#[derive(Clone, Copy)]
pub(super) struct Entrant {
    pub candidate: Candidate,
    /// How many times its size it counts for.
    pub handicap: f64,
}

/// What a trial is on.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    Probes,
    Chunks,
}

/// The candidates for one array, and what they are tried on.
pub(super) struct Contest<'a> {
    request: &'a ArrayRequest<'a>,
    /// It is laid out in the chunks that were asked for, with no encoding yet.
    array: &'a ArrayWriter,
    /// Of equals, the first wins.
    entrants: Vec<Entrant>,
    effort: Effort,
    probes: Vec<Sample>,
    /// They are read when a round first needs them.
    chunks: OnceCell<Vec<Sample>>,
}

impl<'a> Contest<'a> {
    /// Reads the probes.
    pub(super) fn new(
        request: &'a ArrayRequest,
        array: &'a ArrayWriter,
        entrants: Vec<Entrant>,
    ) -> Result<Self> {
        let effort = request.options.codec.effort();
        let Probes { probes, chunks } = trial::read_probes(array, request.field, effort)?;
        Ok(Self {
            request,
            array,
            entrants,
            effort,
            probes,
            chunks: chunks.map(OnceCell::from).unwrap_or_default(),
        })
    }

    /// The layout of the winner. If `may_shift`, it may have a [shift](DeltaSettings::shift) that
    /// only the probes have been checked against.
    pub(super) fn best_layout(&self, may_shift: bool) -> Result<ArrayLayout> {
        let mut target = self.target(&self.array.layout)?;
        if self
            .entrants
            .iter()
            .any(|entrant| is(entrant.candidate, DIFFERENCES))
        {
            target.delta = self.tune_differences(may_shift)?;
        }
        // The thorough level of blosc would take longer than all other trials together.
        target.effort = Effort::Quick;
        let winner = self.winner(&target)?;
        let mut layout = self.layout_for(winner);
        if is(winner, DIFFERENCES) {
            layout.delta = target.delta;
        }
        Ok(layout)
    }

    /// Whether each probe has only one value, over and over.
    pub(super) fn is_blank(&self) -> bool {
        self.probes.iter().all(|Sample { values, .. }| {
            let size = values.data_type().size();
            let bytes = values.bytes();
            bytes.len() > size && bytes[size..] == bytes[..bytes.len() - size]
        })
    }

    fn target(&self, layout: &ArrayLayout) -> Result<Target> {
        layout.target(self.request.field.data_type(), self.request.options)
    }

    pub(super) fn layout_for(&self, candidate: Candidate) -> ArrayLayout {
        let layout = match self.larger_chunk_for(candidate) {
            Some(chunk) => ArrayLayout::cut(self.request, chunk),
            None => self.array.layout.clone(),
        };
        layout.with_encoding(candidate)
    }

    /// The chunk that a candidate gets in place of the one that was asked for, if any. It must span
    /// the axes that the probes span, or they would say nothing of it.
    fn larger_chunk_for(&self, candidate: Candidate) -> Option<&[usize]> {
        let asked_for = &self.request.chunk;
        let large = self.request.large_chunk.as_ref()?;
        let mut sides = asked_for.iter().zip(large);
        let spans_same_axes = sides.all(|(&side, &large_side)| (side > 1) == (large_side > 1));
        let wants_it = candidate.chunk_size() == ChunkSize::Large && large != asked_for;
        (wants_it && spans_same_axes).then_some(large)
    }

    fn tune_differences(&self, may_shift: bool) -> Result<DeltaSettings> {
        let ArrayRequest {
            field, fidelity, ..
        } = self.request;
        let target = self.target(&self.layout_for(DIFFERENCES))?;
        let mut probes = Vec::new();
        for Sample { region, values, .. } in &self.probes {
            let limit = self.array.chunk_format(region, field, fidelity).limit;
            probes.push(Probe { values, limit });
        }
        differences::tune(&target, fidelity, &probes, may_shift)
    }

    fn winner(&self, target: &Target) -> Result<Candidate> {
        if let [only] = self.entrants[..] {
            return Ok(only.candidate);
        }
        let everyone: Vec<Candidate> = self
            .entrants
            .iter()
            .map(|entrant| entrant.candidate)
            .collect();
        let best_on = |chunks: &[Sample], candidates: &[Candidate]| {
            let ranking = self.rank(candidates, target, chunks, Round::Chunks)?;
            Ok(ranking.encodings[0])
        };
        if self.probes_are_chunks() {
            return best_on(&self.probes, &everyone);
        }

        let ranking = self.rank(&everyone, target, &self.probes, Round::Probes)?;
        let leader = ranking.encodings[0];
        // Differences do no worse on large chunks than on probes.
        if is(leader, DIFFERENCES) {
            return Ok(leader);
        }
        // A probe is too small for the long repeats that blosc and pcodec can find. Those count
        // where little else is left, and where the least size is asked for.
        if ranking.is_trivial || matches!(self.effort, Effort::Thorough) {
            return best_on(self.chunks()?, &everyone);
        }
        if !is(leader, ZFPY) {
            // Those repeats can also change which shuffle is best, by about a tenth.
            let mut shuffles = everyone;
            shuffles.retain(|&candidate| is_blosc(candidate));
            let spare_chunks = self.spare_chunks();
            if shuffles.len() < 2 || spare_chunks == 0 {
                return Ok(leader);
            }
            let chunks = self.chunks()?;
            return best_on(&chunks[..spare_chunks.min(chunks.len())], &shuffles);
        }
        // ZFP has one mode for a whole chunk, which its most awkward value decides. Only under an
        // absolute bound can a look at the chunks show that they have none.
        let chunks = self.chunks()?;
        let is_awkward = |chunk: &Sample| is_awkward_for_zfp(&chunk.values, self.request.fidelity);
        if matches!(target.limit, Limit::Abs(_)) && !chunks.iter().any(is_awkward) {
            return Ok(leader);
        }
        best_on(chunks, &ranking.encodings[..2])
    }

    fn chunks(&self) -> Result<&[Sample]> {
        if let Some(chunks) = self.chunks.get() {
            return Ok(chunks);
        }
        let chunks = trial::read_samples(self.array, self.request.field, self.effort)?;
        Ok(self.chunks.get_or_init(|| chunks))
    }

    /// On how many whole chunks a trial takes little time, beside writing the array.
    fn spare_chunks(&self) -> usize {
        const CHUNKS_FOR_EACH_SPARE: usize = 6;
        let layout = &self.array.layout;
        if layout.is_timed {
            return usize::MAX;
        }
        let whole = Region::whole(&self.array.metadata.shape);
        whole.cells(&layout.chunk).len() / CHUNKS_FOR_EACH_SPARE
    }

    fn probes_are_chunks(&self) -> bool {
        let whole = Region::whole(&self.array.metadata.shape);
        let chunk = Region::whole(&self.array.layout.chunk).intersect(&whole);
        self.probes
            .iter()
            .any(|probe| probe.region.shape == chunk.shape)
    }

    fn rank(
        &self,
        candidates: &[Candidate],
        target: &Target,
        samples: &[Sample],
        round: Round,
    ) -> Result<Ranking> {
        let mut trials = Vec::new();
        for &Entrant {
            candidate,
            handicap,
        } in &self.entrants
        {
            if candidates.iter().any(|&other| is(other, candidate)) {
                let correction = self.correction(candidate, target, round);
                trials.push(Trial::new(candidate, target, handicap * correction));
            }
        }
        trial::rank(trials, samples, self.array, self.request)
    }

    /// How large a candidate's chunks will be, for each byte in its trial. The figures are from
    /// real fields.
    fn correction(&self, candidate: Candidate, target: &Target, round: Round) -> f64 {
        /// A larger box has fewer of its values in the first layer along each axis.
        const FOR_EACH_DIFFERENCE: f64 = 0.97;
        /// Large chunks have fewer headers and less padding.
        const LARGER_CHUNKS: f64 = 0.95;
        /// The fewer the values, the more often a looser tolerance holds for them all.
        const ZFP_ON_PROBES: f64 = 1.06;
        const THOROUGH_BLOSC: f64 = 0.95;
        let is_on_probes = round == Round::Probes;
        let gets_larger_chunks = self.larger_chunk_for(candidate).is_some();

        let mut correction = if gets_larger_chunks {
            LARGER_CHUNKS
        } else {
            1.0
        };
        if is(candidate, DIFFERENCES) && (is_on_probes || gets_larger_chunks) {
            for _ in &target.delta.axes {
                correction *= FOR_EACH_DIFFERENCE;
            }
        }
        if is(candidate, ZFPY) && is_on_probes && matches!(target.limit, Limit::Abs(_)) {
            correction *= ZFP_ON_PROBES;
        }
        if is_blosc(candidate) && matches!(self.effort, Effort::Thorough) {
            correction *= THOROUGH_BLOSC;
        }
        correction
    }
}

/// Whether a chunk is likely to need ZFP's reversible mode. It does if some values are not
/// ordinary, or if none is negative and an error could take one to zero.
fn is_awkward_for_zfp(values: &Array, fidelity: &Fidelity) -> bool {
    let data_type = values.data_type();
    let survey = fieldpack_bound::survey(data_type, values.bytes(), &fidelity.ordinary);
    let Some(range) = survey.extremes_without(&survey.markers()) else {
        return true;
    };
    let spans = |marker: &f64| (range.min..=range.max).contains(marker);
    let is_masked = fidelity.ordinary.markers.iter().any(spans)
        || with_float!(data_type, T => any_outside::<T>(values.values(), range));
    let max_error = fidelity.largest_absolute().unwrap_or(0.0);
    let is_near_zero = (0.0..=max_error).contains(&range.min) && range.max > 0.0;
    is_masked || (is_near_zero && !fidelity.has_negatives())
}

/// Whether any value is NaN, or outside `range`.
fn any_outside<T: Element>(values: &[T], range: Extremes) -> bool {
    let min = <T as Element>::from_f64(range.min);
    let max = <T as Element>::from_f64(range.max);
    // There is no early exit, so that the compiler can use vectors.
    let all_within = values
        .iter()
        .fold(true, |all, &value| all & (min <= value) & (value <= max));
    !all_within
}
