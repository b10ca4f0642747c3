//! Values at points.

use std::{collections::HashMap, str::FromStr};

use fieldpack_array::{Array, DataType};
use fieldpack_runtime::{Error, Result, bail, ensure};

use crate::{Field, Grid, Placement, Point, RefinedMesh, Staggering, Steps};

/// How a value between samples is found.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interpolation {
    /// The stored value of the cell that holds the point.
    #[default]
    Nearest,
    /// Trilinear between samples, each at its true place in its cell.
    Linear,
}

impl FromStr for Interpolation {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "nearest" => Ok(Self::Nearest),
            "linear" => Ok(Self::Linear),
            _ => bail!(Usage, "unknown method {name:?}: use nearest or linear"),
        }
    }
}

/// Results as weighted sums of cells, so that all cells can be fetched at once.
struct Stencils<Cell> {
    /// The result, the cell, and its weight.
    terms: Vec<(usize, Cell, f64)>,
}

impl<Cell: Copy + Ord> Stencils<Cell> {
    /// Adds the terms to `sums`, which has `width` components for each result. If `separate`, a
    /// term's result is one component.
    fn apply(
        &self,
        sums: &mut [f64],
        width: usize,
        separate: bool,
        fetch: impl FnOnce(&[Cell]) -> Result<Array>,
    ) -> Result<()> {
        let mut cells: Vec<Cell> = self.terms.iter().map(|term| term.1).collect();
        cells.sort_unstable();
        cells.dedup();
        let values = fetch(&cells)?.to_f64();
        for &(result, cell, weight) in &self.terms {
            let row = &values[cells.partition_point(|&other| other < cell) * width..][..width];
            if separate {
                sums[result] += weight * row[result % width];
            } else {
                sums[result * width..]
                    .iter_mut()
                    .zip(row)
                    .for_each(|(sum, value)| *sum += weight * value);
            }
        }
        Ok(())
    }
}

impl Field {
    /// One row of values for each point, after the time axis of a series. `Nearest` keeps the
    /// field's type, and `Linear` gives `f64`. A point outside the box is an error.
    ///
    /// On a refined mesh, `Linear` works on the level of the leaf that holds the point. A
    /// neighbour that is refined gives its mean, and one that is coarser is interpolated in turn,
    /// so that linear functions are exact across the levels.
    pub fn at(&self, points: &[Point], method: Interpolation) -> Result<Array> {
        if let Placement::Series(Steps { series, .. }) = &self.placement {
            return series.stack(|step| self.at_step(step)?.at(points, method));
        }
        let grid = self.grid()?;
        grid.check_inside(points)?;
        let linear = method == Interpolation::Linear;
        ensure!(
            !linear || !self.is_categorical(),
            Usage,
            "{} holds categories, which cannot be interpolated",
            self.name
        );
        match (&self.placement, linear) {
            (Placement::Refined(variable), false) => {
                self.known_cells(&variable.mesh.cells_at(points)?)
            }
            (Placement::Refined(variable), true) => self.linear_on_leaves(&variable.mesh, points),
            (Placement::Uniform(_, staggering), true) => {
                self.linear_on_grid(&grid, *staggering, points)
            }
            _ => self.gathered(
                &points
                    .iter()
                    .filter_map(|&point| grid.cell_at(point))
                    .collect::<Vec<_>>(),
            ),
        }
    }

    fn rows(&self, data_type: DataType, count: usize) -> Result<Array> {
        Ok(Array::zeros(
            data_type,
            &[count]
                .into_iter()
                .chain(self.shape().get(3).copied())
                .collect::<Vec<_>>(),
        )?)
    }

    fn gathered(&self, cells: &[[usize; 3]]) -> Result<Array> {
        let mut rows = self.rows(self.data_type(), cells.len())?;
        self.gather(cells, rows.bytes_mut()).map(|()| rows)
    }

    fn linear_on_grid(
        &self,
        grid: &Grid,
        staggering: Staggering,
        points: &[Point],
    ) -> Result<Array> {
        let (width, separate) = (
            self.components(),
            matches!(staggering, Staggering::Face | Staggering::Edge),
        );
        let (per_point, mut terms) = (if separate { width } else { 1 }, Vec::new());
        for (index, cells) in points
            .iter()
            .filter_map(|&point| grid.to_cells(point))
            .enumerate()
        {
            for component in 0..per_point {
                let corners = grid.corners(cells, staggering.offsets(component));
                terms.extend(
                    corners.map(|(cell, weight)| (index * per_point + component, cell, weight)),
                );
            }
        }
        let mut sums = self.rows(DataType::F64, points.len())?;
        Stencils { terms }.apply(sums.values_mut(), width, separate, |cells| {
            self.gathered(cells)
        })?;
        Ok(sums)
    }

    fn linear_on_leaves(&self, mesh: &RefinedMesh, points: &[Point]) -> Result<Array> {
        mesh.index()?;
        let (mut weights, mut terms) = (
            LeafWeights {
                mesh,
                known: HashMap::new(),
            },
            Vec::new(),
        );
        for (index, (&point, id)) in points.iter().zip(mesh.cells_at(points)?).enumerate() {
            let level = mesh.levels.locate(id)?.0;
            let cells = mesh
                .levels
                .base
                .to_cells(point)
                .unwrap_or_default()
                .map(|at| at * f64::from(1 << level));
            terms.extend(
                weights
                    .between(level, cells)?
                    .into_iter()
                    .map(|(id, weight)| (index, id, weight)),
            );
        }
        let mut sums = self.rows(DataType::F64, points.len())?;
        Stencils { terms }.apply(sums.values_mut(), self.components(), false, |ids| {
            self.known_cells(ids)
        })?;
        Ok(sums)
    }
}

/// Leaves, with their weights.
type Mix = Vec<(u64, f64)>;

struct LeafWeights<'a> {
    mesh: &'a RefinedMesh,
    /// The cells that are not leaves and have been worked out, by ID.
    known: HashMap<u64, Mix>,
}

impl LeafWeights<'_> {
    /// The value at a position given in cells of `level`.
    fn between(&mut self, level: usize, cells: Point) -> Result<Mix> {
        let corners = self.mesh.levels.grid(level).corners(cells, [0.5; 3]);
        self.blend(level, corners)
    }

    fn blend(
        &mut self,
        level: usize,
        cells: impl Iterator<Item = ([usize; 3], f64)>,
    ) -> Result<Mix> {
        let mut mix = Mix::new();
        for (cell, weight) in cells {
            mix.extend(
                self.of_cell(level, cell)?
                    .into_iter()
                    .map(|(id, part)| (id, part * weight)),
            );
        }
        mix.sort_by_key(|term| term.0);
        Ok(mix
            .chunk_by(|a, b| a.0 == b.0)
            .map(|same| (same[0].0, same.iter().map(|term| term.1).sum()))
            .collect())
    }

    fn of_cell(&mut self, level: usize, cell: [usize; 3]) -> Result<Mix> {
        let id = self.mesh.levels.id(level, cell);
        if self.mesh.is_leaf(level, cell)? {
            return Ok(vec![(id, 1.0)]);
        }
        if let Some(mix) = self.known.get(&id) {
            return Ok(mix.clone());
        }
        let mut within_coarser = false;
        for up in 1..=level {
            within_coarser |= self.mesh.is_leaf(level - up, cell.map(|at| at >> up))?;
        }
        let mix = if within_coarser {
            self.between(level - 1, cell.map(|at| at as f64 / 2.0 + 0.25))?
        } else {
            let child = |n: usize| {
                (
                    [0, 1, 2].map(|axis| 2 * cell[axis] + ((n >> axis) & 1)),
                    0.125,
                )
            };
            self.blend(level + 1, (0..8).map(child))?
        };
        Ok(self.known.entry(id).or_insert(mix).clone())
    }
}

impl Grid {
    /// The cells whose samples, at `offsets` in each, surround a position given in cells, with
    /// their trilinear weights. Past the outermost samples, those hold.
    pub(crate) fn corners(
        &self,
        cells: Point,
        offsets: Point,
    ) -> impl Iterator<Item = ([usize; 3], f64)> + use<> {
        let [xs, ys, zs] = [0, 1, 2].map(|axis| {
            let (at, length) = (cells[axis] - offsets[axis], self.shape[axis] as isize);
            let at = if self.periodic[axis] {
                at
            } else {
                at.clamp(0.0, (length - 1) as f64)
            };
            // Rounding must not give a neighbour, which may be NaN, a weight at the sample itself.
            let at = if (at - at.round()).abs() < 1e-11 {
                at.round()
            } else {
                at
            };
            let (below, fraction) = (at.floor() as isize, at - at.floor());
            [(below, 1.0 - fraction), (below + 1, fraction)]
                .map(|(at, weight)| (at.rem_euclid(length) as usize, weight))
        });
        let corner = move |n: usize| {
            let ((x, wx), (y, wy), (z, wz)) = (xs[n & 1], ys[(n >> 1) & 1], zs[n >> 2]);
            ([x, y, z], wx * wy * wz)
        };
        (0..8).map(corner).filter(|&(_, weight)| weight > 0.0)
    }
}
