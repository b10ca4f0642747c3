//! The list of the objects that were written of an array, so that a lost one is noticed.
//!
//! It is kept in two attributes, which docs/internals/format.md specifies. One has the shape of the
//! grid of objects and then ranges of their positions in C order, as in `2x3:0-2,5`. The other has
//! their [digests](crate::seal).

use std::{fmt, ops::RangeInclusive};

use fieldpack_runtime::{Result, ensure, error};

use crate::{notes::Notes, seal::Digest};

/// The objects that were written.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Manifest {
    /// In ascending order.
    stretches: Vec<Stretch>,
    /// One for each shard or, without shards, one for all chunks. Format 1 has none.
    pub digests: Vec<Digest>,
}

/// Written objects whose positions follow each other.
#[derive(Clone, Debug, PartialEq)]
struct Stretch {
    first: usize,
    last: usize,
    /// How many written objects come before `first`.
    objects_before: usize,
}

impl fmt::Display for Stretch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.first == self.last {
            write!(f, "{}", self.first)
        } else {
            write!(f, "{}-{}", self.first, self.last)
        }
    }
}

impl Manifest {
    /// Lists the object at `position`, which must be above all that are listed.
    pub(crate) fn add(&mut self, position: usize) {
        match self.stretches.last_mut() {
            Some(stretch) if stretch.last + 1 == position => stretch.last = position,
            _ => self.add_stretch(position..=position),
        }
    }

    fn add_stretch(&mut self, positions: RangeInclusive<usize>) {
        let objects_before = self.written_count();
        let (first, last) = positions.into_inner();
        self.stretches.push(Stretch {
            first,
            last,
            objects_before,
        });
    }

    fn written_count(&self) -> usize {
        match self.stretches.last() {
            Some(stretch) => stretch.objects_before + (stretch.last - stretch.first + 1),
            None => 0,
        }
    }

    /// Refuses a list of shards that lacks some of their digests, since those would read as fill.
    pub(crate) fn expect_digest_for_each_shard(&self) -> Result<()> {
        let shard_count = self.written_count();
        let digest_count = self.digests.len();
        ensure!(
            digest_count == shard_count || digest_count == 0,
            Damaged,
            "its list of shards is wrong: {shard_count} shards have {digest_count} digests"
        );
        Ok(())
    }

    /// The positions of the written objects, in ascending order.
    pub(crate) fn positions(&self) -> impl Iterator<Item = usize> + Send {
        self.stretches
            .iter()
            .flat_map(|stretch| stretch.first..=stretch.last)
    }

    /// If the object at `position` was written, how many written objects come before it.
    fn rank_of(&self, position: usize) -> Option<usize> {
        let index = self
            .stretches
            .partition_point(|stretch| stretch.last < position);
        let stretch = self.stretches.get(index)?;
        Some(stretch.objects_before + position.checked_sub(stretch.first)?)
    }

    /// Whether the object at `position` was written.
    pub(crate) fn lists(&self, position: usize) -> bool {
        self.rank_of(position).is_some()
    }

    /// The digest of the shard at `position`, if that was written and has one.
    pub(crate) fn digest_of(&self, position: usize) -> Option<Digest> {
        self.digests.get(self.rank_of(position)?).copied()
    }

    /// Puts the manifest in `notes`. `grid` is the number of objects along each axis.
    pub(crate) fn put(&self, notes: &mut Notes, grid: &[usize]) {
        notes.shards = Some(grid_prefix(grid) + &joined(&self.stretches, ","));
        notes.digests = Some(joined(&self.digests, " "));
    }

    /// The manifest in `notes`. There is none if another program has changed the array's `grid`.
    pub(crate) fn of(notes: &Notes, grid: &[usize]) -> Result<Option<Self>> {
        let list = notes.shards.as_deref().unwrap_or_default();
        let Some(stretches) = list.strip_prefix(&grid_prefix(grid)) else {
            return Ok(None);
        };
        let digests = notes.digests.as_deref().unwrap_or_default();
        match Self::parse(stretches, digests, grid.iter().product()) {
            Some(manifest) => Ok(Some(manifest)),
            None => Err(error!(Damaged, "its list of shards is wrong")),
        }
    }

    /// Returns `None` unless the stretches ascend, and lie within a grid of `object_count` objects.
    fn parse(stretches: &str, digests: &str, object_count: usize) -> Option<Self> {
        let mut manifest = Self::default();
        let mut lowest_allowed = 0;
        for stretch in stretches.split_terminator(',') {
            let (first, last) = stretch.split_once('-').unwrap_or((stretch, stretch));
            let first: usize = first.parse().ok()?;
            let last: usize = last.parse().ok()?;
            if first < lowest_allowed || last < first || last >= object_count {
                return None;
            }
            manifest.add_stretch(first..=last);
            lowest_allowed = last + 1;
        }
        for digits in digests.split_whitespace() {
            manifest.digests.push(digits.parse().ok()?);
        }
        Some(manifest)
    }
}

/// How the list of a grid of this shape begins, such as `2x3:`.
fn grid_prefix(grid: &[usize]) -> String {
    joined(grid, "x") + ":"
}

fn joined(items: &[impl ToString], separator: &str) -> String {
    let texts: Vec<String> = items.iter().map(ToString::to_string).collect();
    texts.join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn manifest_of(positions: &[usize]) -> Manifest {
        let mut manifest = Manifest::default();
        for &position in positions {
            manifest.add(position);
            manifest.digests.push(digest_for(position));
        }
        manifest
    }

    fn digest_for(position: usize) -> Digest {
        format!("{position:x}").parse().unwrap()
    }

    #[test]
    fn the_text_is_as_specified_and_is_ignored_for_another_grid() {
        let mut notes = Notes::default();
        manifest_of(&[0, 1, 2, 5]).put(&mut notes, &[2, 3]);
        assert_eq!(notes.shards.as_deref(), Some("2x3:0-2,5"));
        assert!(
            notes
                .digests
                .as_ref()
                .unwrap()
                .ends_with("02 0000000000000005")
        );
        assert_eq!(Manifest::of(&notes, &[3, 3]), Ok(None));
    }

    #[test]
    fn any_set_of_objects_comes_back_with_its_digests() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let written: Vec<usize> = (0..12).filter(|_| random.bool()).collect();
            let mut notes = Notes::default();
            manifest_of(&written).put(&mut notes, &[3, 4]);
            let manifest = Manifest::of(&notes, &[3, 4]).unwrap().unwrap();

            assert_eq!(manifest.positions().collect::<Vec<_>>(), written);
            for position in 0..12 {
                let is_written = written.contains(&position);
                assert_eq!(manifest.lists(position), is_written);
                assert_eq!(
                    manifest.digest_of(position),
                    is_written.then_some(digest_for(position))
                );
            }
        }
    }

    #[test]
    fn a_list_that_cannot_be_true_is_damage() {
        for list in ["6:0-6", "6:2-1", "6:3,1", "6:0-2,2", "6:x", "6:0,,1"] {
            let notes = Notes {
                shards: Some(list.into()),
                ..Notes::default()
            };
            assert!(Manifest::of(&notes, &[6]).is_err(), "{list}");
        }
    }
}
