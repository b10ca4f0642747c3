//! Stencils on a refined mesh.
//!
//! A point is interpolated between the centres of eight cells of one level. Any of those may be no
//! leaf, and then stands for a stencil itself:
//!
//! - a cell that is split is the mean of its children;
//! - a cell within a coarser leaf is interpolated at its centre, on the next coarser level.
//!
//! Both rules are exact for linear functions, and are applied until only leaves are left.

use std::collections::HashMap;

use fieldpack_runtime::Result;

use super::stencil::{Weighted, trilinear};
use crate::{
    grid::Point,
    refined::{CHILD_VOLUME, RefinedMesh, ancestor_of, children_of},
};

/// Leaves are sampled at their centres.
const CENTRE: Point = [0.5; 3];

/// The IDs of distinct leaves, with their weights.
type Stencil = Vec<Weighted<u64>>;

/// Works out stencils, and remembers those that neighbouring points will need again.
pub(super) struct LeafStencils<'a> {
    mesh: &'a RefinedMesh,
    /// The stencils of cells that are not leaves, by ID.
    known: HashMap<u64, Stencil>,
}

impl<'a> LeafStencils<'a> {
    pub fn new(mesh: &'a RefinedMesh) -> Self {
        Self {
            mesh,
            known: HashMap::new(),
        }
    }

    /// The stencil of a position in cells of `level`.
    pub fn at_position(&mut self, level: usize, position: Point) -> Result<Stencil> {
        let corners = trilinear(&self.mesh.levels.grid(level), position, CENTRE);
        self.blend(level, corners)
    }

    /// The stencil of a weighted sum of any `cells` of `level`.
    fn blend(
        &mut self,
        level: usize,
        cells: impl IntoIterator<Item = Weighted<[usize; 3]>>,
    ) -> Result<Stencil> {
        let mut terms = Vec::new();
        for Weighted { cell, weight } in cells {
            for mut leaf in self.of_cell(level, cell)? {
                leaf.weight *= weight;
                terms.push(leaf);
            }
        }
        terms.sort_by_key(|term| term.cell);
        let merge = |same_leaf: &[Weighted<u64>]| Weighted {
            cell: same_leaf[0].cell,
            weight: same_leaf.iter().map(|term| term.weight).sum(),
        };
        let by_leaf = terms.chunk_by(|left, right| left.cell == right.cell);
        Ok(by_leaf.map(merge).collect())
    }

    /// The stencil of the centre of any cell.
    fn of_cell(&mut self, level: usize, cell: [usize; 3]) -> Result<Stencil> {
        let id = self.mesh.levels.id(level, cell);
        if self.mesh.is_leaf(level, cell)? {
            return Ok(vec![Weighted {
                cell: id,
                weight: 1.0,
            }]);
        }
        if let Some(stencil) = self.known.get(&id) {
            return Ok(stencil.clone());
        }
        let stencil = if self.is_within_coarser_leaf(level, cell)? {
            // The centre is at `index + 0.5`, and the coarser cells are twice as wide.
            let centre_on_coarser = cell.map(|index| index as f64 / 2.0 + 0.25);
            self.at_position(level - 1, centre_on_coarser)?
        } else {
            let children = children_of(cell).map(|child| Weighted {
                cell: child,
                weight: CHILD_VOLUME,
            });
            self.blend(level + 1, children)?
        };
        self.known.insert(id, stencil.clone());
        Ok(stencil)
    }

    fn is_within_coarser_leaf(&self, level: usize, cell: [usize; 3]) -> Result<bool> {
        for generations in 1..=level {
            let ancestor = ancestor_of(cell, generations);
            if self.mesh.is_leaf(level - generations, ancestor)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
