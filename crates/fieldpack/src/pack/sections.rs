//! Cuts the steps of a series into *sections*.
//!
//! Where a step of an array is small, a shard spans several steps. Their number is a power of two
//! and at most the length of a section, so the shards of all arrays end together after each
//! section. It can then be written without the others.

use std::ops::Range;

use fieldpack_zarr::SHARD_BYTES;
use serde::{Deserialize, Serialize};

/// A section's input is at most this, unless one step has more. That is what an interrupted run
/// loses, and what a store in S3 keeps in memory once it is compressed.
const MAX_SECTION_BYTES: u64 = 512 << 20;
const MAX_SECTION_STEPS: u64 = 1024;

/// The sections of a dataset. One that is no series has one section of one step.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Sections {
    /// The first step to write, which is 0 unless a store grows.
    pub first_step: usize,
    /// The number of all steps, with any earlier ones.
    pub step_count: usize,
    /// The steps in each section but the first and the last, which may have fewer. It is a power of two.
    pub length: usize,
}

impl Sections {
    pub(super) fn of_single_steps(step_count: usize) -> Self {
        Self {
            first_step: 0,
            step_count,
            length: 1,
        }
    }

    /// Sections with as many steps as the smallest field needs to fill a shard, within the limits.
    /// `field_sizes` are the bytes of each field in the first step, and later steps may have
    /// `growth` more in all.
    pub(super) fn to_fill_shards(step_count: usize, field_sizes: &[u64], growth: u64) -> Self {
        let smallest = field_sizes.iter().copied().min().unwrap_or(u64::MAX);
        let step_bytes = field_sizes
            .iter()
            .copied()
            .fold(growth, u64::saturating_add);
        let to_fill_a_shard = SHARD_BYTES as u64 / smallest.max(1);
        let affordable = MAX_SECTION_BYTES / step_bytes.max(1);
        let longest = to_fill_a_shard.min(affordable).clamp(1, MAX_SECTION_STEPS);
        Self {
            first_step: 0,
            step_count,
            length: step_count.next_power_of_two().min(1 << longest.ilog2()),
        }
    }

    /// How many steps are written.
    pub(super) fn new_step_count(self) -> usize {
        self.step_count - self.first_step
    }

    /// The steps of the first section.
    pub(super) fn first(self) -> Range<usize> {
        self.starting_at(self.first_step)
    }

    /// The steps of each section.
    pub(super) fn all(self) -> impl Iterator<Item = Range<usize>> {
        let later = self.starting_among(self.first_step + 1..self.step_count);
        std::iter::once(self.first()).chain(later)
    }

    /// The steps of each section whose first is one of `steps`.
    pub(super) fn starting_among(self, steps: Range<usize>) -> impl Iterator<Item = Range<usize>> {
        let starts = steps.start.next_multiple_of(self.length)..steps.end.min(self.step_count);
        starts
            .step_by(self.length)
            .map(move |start| self.starting_at(start))
    }

    fn starting_at(self, start: usize) -> Range<usize> {
        start
            ..self
                .step_count
                .min((start + 1).next_multiple_of(self.length))
    }

    /// The steps of the sections that are not done, as about `count` ranges of whole sections.
    pub(super) fn remaining_in_ranges(
        self,
        count: usize,
        is_done: impl Fn(&Range<usize>) -> bool,
    ) -> Vec<Range<usize>> {
        let sections: Vec<Range<usize>> = self.all().collect();
        let sections_per_range = sections.len().div_ceil(count.max(1));
        let mut ranges = Vec::new();
        for between_done in sections.split(is_done) {
            for neighbours in between_done.chunks(sections_per_range) {
                ranges.push(neighbours[0].start..neighbours[neighbours.len() - 1].end);
            }
        }
        ranges
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    const MIB: u64 = 1 << 20;

    fn random_sections(random: &mut Rng) -> Sections {
        Sections {
            first_step: 0,
            step_count: random.usize(1..100),
            length: 1 << random.u32(..6),
        }
    }

    #[test]
    fn a_section_fills_a_shard_of_the_smallest_field_within_the_limits() {
        let length = |step_count, sizes: &[u64], growth| {
            Sections::to_fill_shards(step_count, sizes, growth).length
        };
        // A shard has 64 MiB.
        assert_eq!(length(5000, &[MIB, 2 * MIB], 0), 64);
        assert_eq!(length(5000, &[3 * MIB], 0), 16);
        // A section has at most 512 MiB, but at least one step.
        assert_eq!(length(5000, &[MIB, 100 * MIB], 0), 4);
        assert_eq!(length(5000, &[MIB], 100 * MIB), 4);
        assert_eq!(length(5000, &[MIB, 600 * MIB], 0), 1);
        // It has at most 1,024 steps, and no more than the series needs.
        assert_eq!(length(5000, &[0, 8], 0), 1024);
        assert_eq!(length(5, &[8], 0), 8);
    }

    #[test]
    fn any_cut_of_the_steps_gives_each_section_to_one_side() {
        let mut random = Rng::with_seed(1);
        for _ in 0..200 {
            let sections = random_sections(&mut random);
            let all: Vec<Range<usize>> = sections.all().collect();
            assert!(all.iter().cloned().flatten().eq(0..sections.step_count));
            assert!(all.iter().all(|steps| steps.start % sections.length == 0));

            let cut = random.usize(..=sections.step_count);
            let before = sections.starting_among(0..cut);
            let after = sections.starting_among(cut..usize::MAX);
            assert!(before.chain(after).eq(all));
        }
    }

    #[test]
    fn a_store_that_grows_first_completes_its_last_section() {
        let sections = Sections {
            first_step: 5,
            step_count: 13,
            length: 4,
        };
        assert!(sections.all().eq([5..8, 8..12, 12..13]));
    }

    #[test]
    fn the_remaining_ranges_have_exactly_the_sections_that_are_not_done() {
        let mut random = Rng::with_seed(2);
        for _ in 0..200 {
            let sections = random_sections(&mut random);
            let done: Vec<Range<usize>> = sections.all().filter(|_| random.u8(..4) == 0).collect();
            let count = random.usize(..10);

            let ranges = sections.remaining_in_ranges(count, |steps| done.contains(steps));
            assert!(ranges.len() <= count.max(1) + done.len());
            let covered = ranges
                .into_iter()
                .flat_map(|steps| sections.starting_among(steps));
            assert!(covered.eq(sections.all().filter(|steps| !done.contains(steps))));
        }
    }
}
