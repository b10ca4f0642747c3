//! What ties an array's objects to their places and their store. docs/format.md specifies it.
//!
//! The metadata lists the objects that were written, so that a lost one is noticed. It also has a
//! digest of each shard, which the shard repeats in a *seal* just before its index. The seal has the
//! checksum of each chunk, and the digest is of those and of the index. So each read shows, with no
//! further request, that its chunks are the ones that were written there.
//!
//! Other programs drop the seal when they rewrite a shard. That tells an edit on purpose from a shard
//! that is stale or in the wrong place.

use std::ops::RangeInclusive;

use fieldpack_runtime::{Result, bail, error};
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use crate::Notes;

/// What follows the checksums in a seal. The digest comes last.
const SEAL_MAGIC: [u8; 8] = *b"fieldpak";
/// The size of those two.
const SEAL_END: usize = 16;

/// The CRC-32C with which a chunk ends.
pub(crate) type Checksum = [u8; 4];

/// The low 64 bits of the XXH3-128 of some bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Digest(u64);

impl Digest {
    /// That of a shard with these checksums, one for each slot of its `index`.
    pub(crate) fn of_shard(checksums: &[Checksum], index: &[u8]) -> Self {
        Self(XxHash3_128::oneshot(&[checksums.as_flattened(), index].concat()) as u64)
    }

    /// That of a chunk that is an object of its own, and so has no room for a seal.
    pub(crate) fn of_chunk(key: &str, bytes: &[u8]) -> Self {
        let seed = XxHash3_128::oneshot(key.as_bytes()) as u64;
        Self(XxHash3_128::oneshot_with_seed(seed, bytes) as u64)
    }

    /// Such chunks share one digest, which is the sum of theirs.
    pub(crate) fn add(&mut self, other: Self) {
        self.0 = self.0.wrapping_add(other.0);
    }

    /// The seal of the shard that has this digest and these checksums.
    pub(crate) fn seal(self, checksums: &[Checksum]) -> Vec<u8> {
        [checksums.as_flattened(), &SEAL_MAGIC, &self.0.to_le_bytes()].concat()
    }

    /// The checksums in `seal`, which is what comes before a shard's `index`. `None` if that is no
    /// seal, since another program has written the shard.
    pub(crate) fn unseal(self, seal: &[u8], index: &[u8]) -> Result<Option<Vec<Checksum>>> {
        let (checksums, end) = seal.split_at(seal.len() - SEAL_END);
        let checksums = checksums.as_chunks().0;
        match (
            end.starts_with(&SEAL_MAGIC),
            end.ends_with(&self.0.to_le_bytes()),
        ) {
            (false, false) => Ok(None),
            (true, true) if Self::of_shard(checksums, index) == self => {
                Ok(Some(checksums.to_vec()))
            }
            (true, false) => bail!(Damaged, "{MISPLACED}"),
            _ => bail!(Damaged, "its index is damaged: the checksum does not match"),
        }
    }
}

/// The size of the seal of a shard with so many slots.
pub(crate) fn seal_size(slots: usize) -> usize {
    slots * size_of::<Checksum>() + SEAL_END
}

pub(crate) const MISPLACED: &str = "it is stale, damaged or in the wrong place: its checksum is not the one that the store has for it";

/// The objects that were written, by their places in C order.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Manifest {
    /// Ascending, each with the number of objects before it.
    runs: Vec<(RangeInclusive<usize>, usize)>,
    /// One for each shard or, without shards, one for all chunks. Format 1 has none.
    pub digests: Vec<Digest>,
}

impl Manifest {
    fn len(&self) -> usize {
        self.runs
            .last()
            .map_or(0, |(run, before)| before + run.clone().count())
    }

    /// `place` must be above those so far.
    pub(crate) fn add(&mut self, place: usize) {
        match self.runs.last_mut() {
            Some((last, _)) if last.end() + 1 == place => *last = *last.start()..=place,
            _ => self.runs.push((place..=place, self.len())),
        }
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = usize> + Send {
        self.runs.iter().flat_map(|(run, _)| run.clone())
    }

    /// How many objects come before the one at `place`, if that was written.
    pub(crate) fn number_of(&self, place: usize) -> Option<usize> {
        let (run, before) = self
            .runs
            .get(self.runs.partition_point(|(run, _)| *run.end() < place))?;
        run.contains(&place).then(|| before + place - run.start())
    }

    /// Puts it in `notes`. `grid` is the number of objects along each axis.
    pub(crate) fn put(&self, notes: &mut Notes, grid: &[usize]) {
        let run = |(run, _): &(RangeInclusive<usize>, usize)| match run.clone().into_inner() {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        let runs: Vec<String> = self.runs.iter().map(run).collect();
        notes.shards = Some(grid_text(grid) + &runs.join(","));
        let digests: Vec<String> = self
            .digests
            .iter()
            .map(|digest| format!("{:016x}", digest.0))
            .collect();
        notes.digests = Some(digests.join(" "));
    }

    /// The one in `notes`, if there is one for this `grid`.
    pub(crate) fn of(notes: &Notes, grid: &[usize]) -> Result<Option<Self>> {
        let Some(runs) = notes
            .shards
            .as_ref()
            .and_then(|text| text.strip_prefix(&grid_text(grid)))
        else {
            return Ok(None);
        };
        let wrong = || error!(Damaged, "its list of shards is wrong");
        let mut manifest = Self::default();
        let mut lowest = 0;
        for run in runs.split_terminator(',') {
            let (first, last) = run.split_once('-').unwrap_or((run, run));
            let first: usize = first
                .parse()
                .ok()
                .filter(|&first| first >= lowest)
                .ok_or_else(wrong)?;
            let places = first..grid.iter().product();
            let last: usize = last
                .parse()
                .ok()
                .filter(|last| places.contains(last))
                .ok_or_else(wrong)?;
            manifest.runs.push((first..=last, manifest.len()));
            lowest = last + 1;
        }
        for digits in notes
            .digests
            .iter()
            .flat_map(|text| text.split_whitespace())
        {
            manifest.digests.push(Digest(
                u64::from_str_radix(digits, 16).map_err(|_| wrong())?,
            ));
        }
        Ok(Some(manifest))
    }
}

/// Such as `2x3:`.
fn grid_text(grid: &[usize]) -> String {
    grid.iter()
        .map(usize::to_string)
        .collect::<Vec<_>>()
        .join("x")
        + ":"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_with_gaps_is_numbered_and_comes_back_from_its_text() {
        let mut manifest = Manifest::default();
        for place in [0, 1, 2, 5] {
            manifest.add(place);
            manifest.digests.push(Digest(u64::MAX - place as u64));
        }
        assert_eq!(
            [2, 3, 5].map(|place| manifest.number_of(place)),
            [Some(2), None, Some(3)]
        );

        let mut notes = Notes::default();
        manifest.put(&mut notes, &[2, 3]);
        assert_eq!(notes.shards.as_deref(), Some("2x3:0-2,5"));
        assert_eq!(Manifest::of(&notes, &[2, 3]), Ok(Some(manifest)));
        assert_eq!(Manifest::of(&notes, &[3, 3]), Ok(None));
    }
}
