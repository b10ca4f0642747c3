//! Linear values on a refined mesh.
//!
//! A point is interpolated between the centres of eight cells of one level. Any of those may be no
//! leaf, and then stands for a weighted sum itself:
//!
//! - a cell that is split is the mean of its children;
//! - a cell within a coarser leaf is interpolated at its centre, on the next coarser level.
//!
//! Both rules are exact for linear functions, and are applied until only leaves are left.

use fieldpack_runtime::Result;
use foldhash::HashMap;

use super::stencil::{CORNERS, Trilinear, Weighted};
use crate::{
    Field,
    grid::Point,
    refined::{CHILD_VOLUME, LeafFinder, ancestor_of, children_of},
};

/// Leaves are sampled at their centres.
const CENTRE: Point = [0.5; 3];

/// A weighted sum of any cells of one level.
pub(super) struct Blend {
    pub level: usize,
    /// The first `count` of them are used.
    terms: [Weighted<[usize; 3]>; CORNERS],
    count: usize,
}

impl Blend {
    #[inline]
    fn new(level: usize, cells: impl IntoIterator<Item = Weighted<[usize; 3]>>) -> Self {
        let mut blend = Self {
            level,
            terms: Default::default(),
            count: 0,
        };
        for term in cells {
            blend.terms[blend.count] = term;
            blend.count += 1;
        }
        blend
    }

    /// The cells around a position in cells of `level`.
    pub(super) fn at_position(leaves: &LeafFinder, level: usize, position: Point) -> Self {
        let stencil = Trilinear::new(&leaves.levels.grid(level), position, CENTRE);
        Self::new(level, stencil.terms())
    }

    /// What a cell that is no leaf stands for.
    pub(super) fn in_place_of(leaves: &LeafFinder, level: usize, cell: [usize; 3]) -> Self {
        let has_leaf_above = |generations| {
            leaves
                .place_of(level - generations, ancestor_of(cell, generations))
                .is_some()
        };
        if (1..=level).any(has_leaf_above) {
            // The centre is at `index + 0.5`, and the coarser cells are twice as wide.
            let centre_on_coarser = cell.map(|index| index as f64 / 2.0 + 0.25);
            return Self::at_position(leaves, level - 1, centre_on_coarser);
        }
        let children = children_of(cell).map(|child| Weighted {
            cell: child,
            weight: CHILD_VOLUME,
        });
        Self::new(level + 1, children)
    }

    fn has_cells_of(&self, other: &Self) -> bool {
        let mut pairs = self.terms().iter().zip(other.terms());
        self.level == other.level
            && self.count == other.count
            && pairs.all(|(ours, theirs)| ours.cell == theirs.cell)
    }

    pub(super) fn terms(&self) -> &[Weighted<[usize; 3]>] {
        &self.terms[..self.count]
    }
}

/// The sums that some positions need, worked out from the geometry alone. Then each leaf that they
/// name is read once, and each cell that is no leaf is computed once.
pub(super) struct Sums<'a> {
    leaves: &'a LeafFinder,
    /// What each cell that has been met stands for, by its ID.
    known: HashMap<u64, Operand>,
    leaf_ids: Vec<u64>,
    /// The terms of all sums, one sum after another. A sum comes after those that it uses.
    terms: Vec<Weighted<Operand>>,
    /// Where the terms of each sum end.
    ends: Vec<usize>,
    /// The number of each position's sum.
    wanted: Vec<usize>,
    /// The next position is often between the same cells, whose operands need then not be looked up.
    latest: Option<Resolved>,
}

/// A blend, with an operand for each of its terms.
struct Resolved {
    blend: Blend,
    operands: [Operand; CORNERS],
}

/// What a term of a sum takes its value from.
#[derive(Clone, Copy)]
enum Operand {
    /// An index into the leaves that are read.
    Leaf(usize),
    /// The number of an earlier sum.
    Sum(usize),
}

impl<'a> Sums<'a> {
    pub(super) fn new(leaves: &'a LeafFinder) -> Self {
        Self {
            leaves,
            known: HashMap::default(),
            leaf_ids: Vec::new(),
            terms: Vec::new(),
            ends: Vec::new(),
            wanted: Vec::new(),
            latest: None,
        }
    }

    /// Asks for the value at a position in cells of `level`.
    pub(super) fn want_position(&mut self, level: usize, position: Point) {
        let blend = Blend::at_position(self.leaves, level, position);
        let operands = match &self.latest {
            Some(latest) if latest.blend.has_cells_of(&blend) => latest.operands,
            _ => self.operands(&blend),
        };
        let sum = self.add(&blend, operands);
        self.wanted.push(sum);
        self.latest = Some(Resolved { blend, operands });
    }

    /// This may add other sums.
    fn operands(&mut self, blend: &Blend) -> [Operand; CORNERS] {
        let mut operands = [Operand::Leaf(0); CORNERS];
        for (operand, term) in operands.iter_mut().zip(blend.terms()) {
            *operand = self.operand(blend.level, term.cell);
        }
        operands
    }

    /// Returns the number of the new sum.
    fn add(&mut self, blend: &Blend, operands: [Operand; CORNERS]) -> usize {
        for (cell, term) in operands.into_iter().zip(blend.terms()) {
            let weight = term.weight;
            self.terms.push(Weighted { cell, weight });
        }
        self.ends.push(self.terms.len());
        self.ends.len() - 1
    }

    fn operand(&mut self, level: usize, cell: [usize; 3]) -> Operand {
        let id = self.leaves.id(level, cell);
        if let Some(&operand) = self.known.get(&id) {
            return operand;
        }
        let operand = if self.leaves.place_of(level, cell).is_some() {
            self.leaf_ids.push(id);
            Operand::Leaf(self.leaf_ids.len() - 1)
        } else {
            let blend = Blend::in_place_of(self.leaves, level, cell);
            let operands = self.operands(&blend);
            Operand::Sum(self.add(&blend, operands))
        };
        self.known.insert(id, operand);
        operand
    }

    /// Fills `rows` with a row of the components of `field` for each position that was asked for.
    pub(super) fn evaluate(&self, field: &Field, rows: &mut [f64]) -> Result<()> {
        let components = field.components();
        let leaf_rows = field.known_cells(&self.leaf_ids)?.to_f64();

        let mut sum_rows = vec![0.0; self.ends.len() * components];
        let mut start = 0;
        for (number, &end) in self.ends.iter().enumerate() {
            let (earlier_rows, later_rows) = sum_rows.split_at_mut(number * components);
            for term in &self.terms[start..end] {
                let row = match term.cell {
                    Operand::Leaf(index) => &leaf_rows[index * components..],
                    Operand::Sum(index) => &earlier_rows[index * components..],
                };
                for (sum, value) in later_rows[..components].iter_mut().zip(row) {
                    *sum += term.weight * value;
                }
            }
            start = end;
        }

        for (row, &sum) in rows.chunks_mut(components).zip(&self.wanted) {
            row.copy_from_slice(&sum_rows[sum * components..][..components]);
        }
        Ok(())
    }
}
