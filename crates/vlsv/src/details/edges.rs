//! Computes the edges of a mesh's cells again, to the bit.
//!
//! A grid keeps only its outermost edges. A file has `low + index × spacing` for each, and the last
//! of those is rounded, so dividing the grid's length may give a slightly different spacing.

use serde::{Deserialize, Serialize};

/// How many floats on either side of the plain spacing are tried.
const SEARCHED_ULPS: i64 = 4;

/// How the edges along one axis follow from the lowest.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct EdgeRule {
    spacing: f64,
    /// Whether the writer's compiler fused the multiplication with the addition.
    fused: bool,
}

impl EdgeRule {
    fn plain(low: f64, high: f64, cells: usize) -> Self {
        Self {
            spacing: (high - low) / cells as f64,
            fused: false,
        }
    }

    fn edge(self, low: f64, index: usize) -> f64 {
        if self.fused {
            (index as f64).mul_add(self.spacing, low)
        } else {
            low + index as f64 * self.spacing
        }
    }

    /// The rule that gives `edges`, if there is one and it is not the plain one.
    pub(super) fn if_unusual(edges: &[f64]) -> Option<Self> {
        let [low, inner @ .., high] = edges else {
            return None;
        };
        let plain = Self::plain(*low, *high, edges.len() - 1);
        let gives_inner_edges = |rule: &Self| {
            let mut numbered = inner.iter().zip(1..);
            numbered.all(|(&edge, index)| edge == rule.edge(*low, index))
        };
        if gives_inner_edges(&plain) {
            return None;
        }
        let spacings = (-SEARCHED_ULPS..=SEARCHED_ULPS)
            .map(|ulps| f64::from_bits(plain.spacing.to_bits().wrapping_add_signed(ulps)));
        spacings
            .flat_map(|spacing| [false, true].map(|fused| Self { spacing, fused }))
            .find(gives_inner_edges)
    }

    /// The edges of `cells` cells from `low` to `high`, by the `noted` rule if there is one.
    pub(crate) fn edges(noted: Option<Self>, low: f64, high: f64, cells: usize) -> Vec<f64> {
        let plain = Self::plain(low, high, cells);
        // A cropped grid has other ends, and the note may then be further off.
        let fits = |rule: &Self| {
            rule.spacing.to_bits().abs_diff(plain.spacing.to_bits()) <= SEARCHED_ULPS as u64
        };
        let rule = noted.filter(fits).unwrap_or(plain);
        let mut edges: Vec<f64> = (0..cells).map(|index| rule.edge(low, index)).collect();
        edges.push(high);
        edges
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_come_back_to_the_bit_however_they_were_rounded() {
        let mut random = fastrand::Rng::with_seed(18);
        let mut unusual_count = 0;
        for _ in 0..500 {
            let cells = random.usize(1..300);
            let low = -1e9 * random.f64();
            let high = 1e9 * random.f64();
            let written = EdgeRule {
                fused: random.bool(),
                ..EdgeRule::plain(low, high, cells)
            };
            let edges: Vec<f64> = (0..=cells).map(|index| written.edge(low, index)).collect();

            let noted = EdgeRule::if_unusual(&edges);
            unusual_count += usize::from(noted.is_some());
            assert_eq!(EdgeRule::edges(noted, low, edges[cells], cells), edges);
        }
        assert!(unusual_count > 100);
    }
}
