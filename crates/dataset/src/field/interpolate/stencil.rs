//! Weighted sums of cells, and the weights of trilinear interpolation.

use fieldpack_array::Array;
use fieldpack_runtime::Result;

use crate::grid::{Grid, Point, snap_to_whole};

/// A position that is this near to a sample, in cells, is at that sample.
const AT_SAMPLE: f64 = 1e-11;

/// A cell's share in a sum. A `Cell` is its indices on a grid, or its ID on a refined mesh.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Weighted<Cell> {
    pub cell: Cell,
    pub weight: f64,
}

/// The stencils of many points, kept together so that all their cells can be fetched at once.
pub(super) struct Stencils<Cell> {
    /// How many components a cell has.
    components: usize,
    /// The stencils of each point: one that serves all components, or one for each.
    per_point: usize,
    count: usize,
    terms: Vec<Term<Cell>>,
}

struct Term<Cell> {
    /// The number of the stencil that this is a term of.
    stencil: usize,
    cell: Cell,
    weight: f64,
}

impl<Cell: Copy + Ord> Stencils<Cell> {
    pub fn new(components: usize, per_point: usize) -> Self {
        debug_assert!(per_point == 1 || per_point == components);
        Self {
            components,
            per_point,
            count: 0,
            terms: Vec::new(),
        }
    }

    /// Adds the next stencil.
    pub fn push(&mut self, terms: impl IntoIterator<Item = Weighted<Cell>>) {
        for Weighted { cell, weight } in terms {
            self.terms.push(Term {
                stencil: self.count,
                cell,
                weight,
            });
        }
        self.count += 1;
    }

    /// Adds the terms to `sums`, which has a row of components for each point. `fetch` gives such a
    /// row for each of some distinct cells.
    pub fn add_to(
        &self,
        sums: &mut [f64],
        fetch: impl FnOnce(&[Cell]) -> Result<Array>,
    ) -> Result<()> {
        let mut cells: Vec<Cell> = self.terms.iter().map(|term| term.cell).collect();
        cells.sort_unstable();
        cells.dedup();
        let values = fetch(&cells)?.to_f64();

        let components = self.components;
        for term in &self.terms {
            let index = cells.partition_point(|&cell| cell < term.cell);
            let row = &values[index * components..][..components];
            if self.per_point == 1 {
                for (sum, value) in sums[term.stencil * components..].iter_mut().zip(row) {
                    *sum += term.weight * value;
                }
            } else {
                sums[term.stencil] += term.weight * row[term.stencil % components];
            }
        }
        Ok(())
    }
}

/// The up to eight cells whose samples surround a `position` in cells, with their weights. Each
/// cell's sample is at the fractions `offsets` of it.
///
/// A cell of no weight is left out, since it may hold NaN.
pub(super) fn trilinear(
    grid: &Grid,
    position: Point,
    offsets: Point,
) -> impl Iterator<Item = Weighted<[usize; 3]>> + use<> {
    let [xs, ys, zs] = [0, 1, 2].map(|axis| linear(grid, axis, position[axis] - offsets[axis]));
    let corner = move |corner: usize| {
        let x = xs[corner & 1];
        let y = ys[(corner >> 1) & 1];
        let z = zs[corner >> 2];
        Weighted {
            cell: [x.cell, y.cell, z.cell],
            weight: x.weight * y.weight * z.weight,
        }
    };
    (0..8).map(corner).filter(|corner| corner.weight > 0.0)
}

/// The two samples along `axis` that are beside a `position`, which counts cells from the first
/// sample. Past the outermost samples of an axis that is not periodic, those samples hold.
fn linear(grid: &Grid, axis: usize, mut position: f64) -> [Weighted<usize>; 2] {
    let length = grid.shape[axis] as isize;
    if !grid.periodic[axis] {
        position = position.clamp(0.0, (length - 1) as f64);
    }
    let position = snap_to_whole(position, AT_SAMPLE);
    let below = position.floor() as isize;
    let fraction = position - position.floor();
    let sample = |index: isize, weight| Weighted {
        cell: index.rem_euclid(length) as usize,
        weight,
    };
    [sample(below, 1.0 - fraction), sample(below + 1, fraction)]
}
