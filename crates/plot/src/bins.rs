//! An axis as a list of intervals, which need not be equal.

use crate::geometry::Interval;

/// An axis that is cut into one or more *bins*, each of which has one value.
#[derive(Clone, Debug, PartialEq)]
pub struct Bins {
    /// Where each bin's value belongs, ascending.
    pub centres: Vec<f64>,
    /// Where each begins, and then where the last one ends.
    pub edges: Vec<f64>,
}

impl Bins {
    pub(crate) fn even(extent: Interval, count: usize) -> Self {
        let at = |bins: f64| extent.low + extent.length() * bins / count as f64;
        Self {
            centres: (0..count).map(|bin| at(bin as f64 + 0.5)).collect(),
            edges: (0..=count).map(|edge| at(edge as f64)).collect(),
        }
    }

    /// Bins that meet half way between their centres. The outer ones reach as far out as in.
    pub(crate) fn around(centres: Vec<f64>) -> Self {
        let inner: Vec<f64> = centres
            .array_windows()
            .map(|&[lower, upper]| lower.midpoint(upper))
            .collect();
        let first = centres[0];
        let last = centres[centres.len() - 1];
        let low = inner.first().map_or(first - 0.5, |edge| 2.0 * first - edge);
        let high = inner.last().map_or(last + 0.5, |edge| 2.0 * last - edge);
        Self {
            centres,
            edges: [&[low], &inner[..], &[high]].concat(),
        }
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.centres.len()
    }

    pub(crate) fn extent(&self) -> Interval {
        Interval::new(self.edges[0], self.edges[self.count()])
    }

    /// The bin that holds a position, or else the one at the nearer end.
    pub(crate) fn nearest(&self, position: f64) -> usize {
        let inner_edges = &self.edges[1..self.count()];
        inner_edges.partition_point(|&edge| edge <= position)
    }

    /// The bin that holds a position, if any does.
    pub(crate) fn find(&self, position: f64) -> Option<usize> {
        let edges_below = self.edges.partition_point(|&edge| edge <= position);
        edges_below.checked_sub(1).filter(|&bin| bin < self.count())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uneven_bins_meet_half_way() {
        let bins = Bins::around(vec![0.0, 2.0, 10.0]);
        assert_eq!(bins.edges, [-1.0, 1.0, 6.0, 14.0]);
        let found = [-1.1, -1.0, 5.9, 6.0, 14.1, f64::NAN].map(|position| bins.find(position));
        assert_eq!(found, [None, Some(0), Some(1), Some(2), None, None]);
    }
}
