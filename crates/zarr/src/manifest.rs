//! The list of an array's objects. docs/format.md specifies it.

use std::ops::RangeInclusive;

use fieldpack_model::{Result, error};

/// The objects that were written, by their places in C order, so that a lost one is noticed.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Manifest(Vec<RangeInclusive<usize>>);

impl Manifest {
    /// `place` must be above those so far.
    pub(crate) fn add(&mut self, place: usize) {
        match self.0.last_mut() {
            Some(last) if last.end() + 1 == place => *last = *last.start()..=place,
            _ => self.0.push(place..=place),
        }
    }

    pub(crate) fn places(&self) -> impl Iterator<Item = usize> {
        self.0.iter().cloned().flatten()
    }

    /// The ranges must be in order.
    pub(crate) fn contains(&self, place: usize) -> bool {
        self.0
            .get(self.0.partition_point(|range| *range.end() < place))
            .is_some_and(|range| range.contains(&place))
    }

    /// Such as `2x3:0-2,5`. `grid` is the number of objects along each axis.
    pub(crate) fn to_text(&self, grid: &[usize]) -> String {
        let range = |range: &RangeInclusive<usize>| match range.clone().into_inner() {
            (first, last) if first == last => first.to_string(),
            (first, last) => format!("{first}-{last}"),
        };
        format!("{}{}", grid_text(grid), self.0.iter().map(range).collect::<Vec<_>>().join(","))
    }

    /// Another program may have resized or rechunked the array. Then the list no longer applies.
    pub(crate) fn parse(text: &str, grid: &[usize]) -> Result<Option<Self>> {
        let Some(ranges) = text.strip_prefix(&grid_text(grid)) else { return Ok(None) };
        let range = |range: &str| {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            Some(
                first.parse().ok()?
                    ..=last.parse().ok().filter(|&last| last < grid.iter().product())?,
            )
        };
        let ranges = ranges.split_terminator(',').map(range).collect::<Option<_>>();
        ranges
            .map(|ranges| Some(Self(ranges)))
            .ok_or_else(|| error!(Damaged, "its list of shards is wrong"))
    }
}

fn grid_text(grid: &[usize]) -> String {
    grid.iter().map(usize::to_string).collect::<Vec<_>>().join("x") + ":"
}
