//! Which bounds are tried on a variable, and which of them is chosen.
//!
//! The *rule* is a limit on the median error of the gradient. For each kind of bound, a bisection
//! finds the loosest round amount that meets it. Of all that meet it, the smallest is chosen.
//!
//! A median says nothing of the other half of the places. They are safe because no search goes
//! above an amount that could do harm to the values themselves.
//!
//! A magnetic field must also keep its [current](super::current) within the same limit.
//!
//! Most values of a distribution are traces far below the threshold at which the simulation drops
//! them, and their gradient means nothing. So an absolute bound up to that meets the rule too.

use std::cmp::Reverse;

use fieldpack_bound::Bound;
use fieldpack_runtime::{ErrorKind, Result};
use fieldpack_zarr::Codec;

use super::{
    options::AdviseOptions,
    report::{AdvisedVariable, Candidate},
};
use crate::{
    pack::{COARSE_FRACTION, Estimate, FieldSample},
    waves::AddProgress,
};

/// The bound that people reach for first. It is shown for comparison.
const CUSTOMARY: Bound = Bound::RelValue(1e-3);
/// The round amounts are these times a power of ten.
const ROUND_DIGITS: [u8; 3] = [5, 2, 1];
/// A search spans ten powers of ten, in five trials.
const SEARCHED_AMOUNTS: usize = 31;
/// A floor makes a bound harder to reason about, so it must bring the size below this share.
const MAX_SIZE_WITH_FLOOR: f64 = 0.95;

/// A variable that can take a bound.
pub(super) struct Subject<'a> {
    pub name: &'a str,
    pub sample: &'a FieldSample<'a>,
    /// See [`super::current`].
    pub error_that_hides_current: Option<f64>,
}

pub(super) fn advise_on(
    subject: &Subject,
    options: &AdviseOptions,
    other_codecs: &[Codec],
    progress: AddProgress,
) -> Result<AdvisedVariable> {
    let sample = subject.sample;
    let mut search = Search {
        sample,
        options,
        sparsity_threshold: sample.sparsity_threshold()?,
        error_that_hides_current: subject.error_that_hides_current,
        progress,
    };
    let lossless = search.measure(Bound::Lossless, options.codec)?;
    let mut candidates = vec![lossless];
    if options.candidates.is_empty() {
        candidates.extend(search.find_candidates()?);
    }
    for &bound in &options.candidates {
        candidates.push(search.measure(bound, options.codec)?);
    }

    // Of equals this takes the first, so nothing is lost for no gain.
    let passing = candidates
        .iter()
        .filter(|candidate| search.meets_rule(candidate));
    let choice = *passing
        .min_by_key(|candidate| candidate.stored_bytes)
        .unwrap_or(&lossless);
    candidates.sort_by_cached_key(|candidate| {
        (Reverse(candidate.stored_bytes), candidate.bound.to_string())
    });
    candidates.dedup();
    for &codec in other_codecs {
        candidates.extend(search.measure_unless_refused(choice.bound, codec)?);
    }
    Ok(AdvisedVariable {
        name: subject.name.into(),
        raw_bytes: sample.raw_bytes(),
        choice,
        candidates,
        keeps_current: subject.error_that_hides_current.is_some(),
    })
}

struct Search<'a> {
    sample: &'a FieldSample<'a>,
    options: &'a AdviseOptions,
    sparsity_threshold: Option<f64>,
    error_that_hides_current: Option<f64>,
    progress: AddProgress<'a>,
}

impl Search<'_> {
    fn meets_rule(&self, candidate: &Candidate) -> bool {
        let limit = self.options.gradient_error;
        if let (Bound::Abs(amount), Some(threshold)) = (candidate.bound, self.sparsity_threshold)
            && amount <= threshold
            && limit > 0.0
        {
            return true;
        }
        let keeps_current = self
            .error_that_hides_current
            .is_none_or(|hiding| candidate.stats.rms_error <= limit * hiding);
        keeps_current && candidate.stats.gradient_median <= limit
    }

    fn measure(&mut self, bound: Bound, codec: Codec) -> Result<Candidate> {
        (self.progress)(0)?;
        let Estimate {
            stored_bytes,
            stats,
        } = self.sample.estimate(bound, codec)?;
        Ok(Candidate {
            bound,
            codec,
            stored_bytes,
            stats,
        })
    }

    /// `None` if the codec cannot keep that bound, for any values or for these.
    fn measure_unless_refused(&mut self, bound: Bound, codec: Codec) -> Result<Option<Candidate>> {
        match self.measure(bound, codec) {
            Err(cause) if matches!(cause.kind(), ErrorKind::Usage | ErrorKind::Unsupported) => {
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    /// The best of each kind of bound, and those that are customary.
    fn find_candidates(&mut self) -> Result<Vec<Candidate>> {
        let Some(max_absolute) = self.max_absolute() else {
            return Ok(Vec::new());
        };
        let absolute = self.loosest(max_absolute, Bound::Abs)?;
        let relative = self.loosest(COARSE_FRACTION, Bound::RelValue)?;
        let mut found: Vec<Candidate> = [absolute, relative].into_iter().flatten().collect();

        if let Some(fraction) = relative.and_then(|relative| relative.bound.fraction_of_value())
            && let Some(floored) = self.loosest(max_absolute, |floor| Bound::RelValueWithFloor {
                fraction,
                floor,
            })?
        {
            let is_beaten = |other: &Candidate| {
                floored.stored_bytes as f64 <= MAX_SIZE_WITH_FLOOR * other.stored_bytes as f64
            };
            if found.iter().all(is_beaten) {
                found.push(floored);
            }
        }

        let at_threshold = self.sparsity_threshold.map(Bound::Abs);
        for bound in [Some(CUSTOMARY), at_threshold].into_iter().flatten() {
            found.extend(self.measure_unless_refused(bound, self.options.codec)?);
        }
        Ok(found)
    }

    /// The largest absolute bound or floor to try. There is none if all values are zero or missing.
    fn max_absolute(&self) -> Option<f64> {
        // A pack warns of a coarser bound. It has a sample of its own, hence the margin.
        let for_typical_values = 0.5 * COARSE_FRACTION * self.sample.magnitude(0.5)?;
        if self.sample.has_negatives() {
            return Some(for_typical_values);
        }
        // The small values of a density are no crossings of zero, and someone may take their
        // logarithm. So all but the least hundredth stay within a tenth of themselves.
        let for_small_values = 0.1 * self.sample.magnitude(0.01)?;
        Some(for_typical_values.min(for_small_values))
    }

    /// The loosest of the bounds with a round amount up to `max_amount` that meets the rule.
    fn loosest(
        &mut self,
        max_amount: f64,
        bound_of: impl Fn(f64) -> Bound,
    ) -> Result<Option<Candidate>> {
        let amounts = round_amounts(max_amount);
        let mut untried = &amounts[..];
        let mut loosest = None;
        while !untried.is_empty() {
            let middle = untried.len() / 2;
            match self.measure_unless_refused(bound_of(untried[middle]), self.options.codec)? {
                Some(candidate) if self.meets_rule(&candidate) => {
                    loosest = Some(candidate);
                    untried = &untried[..middle];
                }
                _ => untried = &untried[middle + 1..],
            }
        }
        Ok(loosest)
    }
}

/// The largest round amounts that are at most `max_amount` and above zero, descending.
fn round_amounts(max_amount: f64) -> Vec<f64> {
    const LEAST_EXPONENT: i32 = -323;
    let top_exponent = max_amount.log10().ceil() as i32;
    let exponents = (LEAST_EXPONENT..=top_exponent).rev();
    // Only parsing gives the floats that print as they are written here.
    let texts =
        exponents.flat_map(|exponent| ROUND_DIGITS.map(|digit| format!("{digit}e{exponent}")));
    texts
        .filter_map(|text| text.parse().ok())
        .filter(|&amount| amount <= max_amount)
        .take(SEARCHED_AMOUNTS)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_amounts_begin_at_the_limit_and_end_before_zero() {
        assert_eq!(round_amounts(0.01)[..4], [1e-2, 5e-3, 2e-3, 1e-3]);
        assert_eq!(round_amounts(4.9e-11)[..2], [2e-11, 1e-11]);
        assert_eq!(round_amounts(f64::MAX)[0], 1e308);
        assert_eq!(round_amounts(3e-323), [2e-323, 1e-323]);
        assert!(round_amounts(0.0).is_empty());
    }
}
