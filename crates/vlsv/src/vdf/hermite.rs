//! HERMITE: the logarithm of a distribution as a series of Hermite functions.
//!
//! With the drift u and the thermal speed w, let z = (v − u)/w along each axis. The basis is
//! hₙ = Hₙ(z)·exp(−z²)/√(2ⁿ·n!·√π·w), where Hₙ are the physicists' Hermite polynomials. Then
//!
//! ```text
//! y = Σ c(i, j, k)·hᵢ(vx)·hⱼ(vy)·hₖ(vz)        f = s·10^(y − 1)
//! ```
//!
//! where s is the sparsity threshold. Values below s are 0.

use std::f64::consts::PI;

use fieldpack_array::{Array, Region};
use fieldpack_dataset::{Blocks, Grid};
use fieldpack_runtime::{Result, ensure};

use super::{
    blocks::{Collector, Limits, Target, blocks_touching},
    record::RecordReader,
};

/// One cell's record.
pub(super) struct Hermite {
    /// The number of basis functions along each axis.
    order: usize,
    /// c(i, j, k), with k fastest.
    coefficients: Vec<f32>,
    /// w, in m/s.
    thermal_speed: f64,
    /// u, in m/s.
    drift: [f32; 3],
    limits: Limits,
    /// The number of evenly spaced points from one limit to the other, along each axis.
    point_counts: [u64; 3],
}

impl Hermite {
    pub(super) fn parse(record: &[u8]) -> Result<Self> {
        let mut reader = RecordReader::new(record);
        let order = reader.value::<u32>()? as usize;
        let thermal_speed = f64::from(reader.value::<f32>()?);
        let drift = reader.value()?;
        let count = reader.count()?;
        ensure!(
            order > 0 && order.checked_pow(3) == Some(count) && thermal_speed > 0.0,
            Damaged,
            "it has {count} coefficients of order {order}, and the thermal speed {thermal_speed}"
        );
        let coefficients = reader.values(count)?;
        let limits = reader.value()?;
        let point_counts = reader.value()?;
        Ok(Self {
            order,
            coefficients,
            thermal_speed,
            drift,
            limits,
            point_counts,
        })
    }

    /// The coefficients, indexed by the orders along `[vx, vy, vz]`.
    pub(super) fn into_coefficients(self) -> Result<Array> {
        Array::of(&self.coefficients, &[self.order; 3])
    }

    /// Evaluates the series in each velocity cell within the limits.
    pub(super) fn to_blocks(&self, target: Target) -> Result<Blocks> {
        let order = self.order;
        let cells = self.limits.cells(target.mesh)?;
        let [x_basis, y_basis, z_basis] =
            [0, 1, 2].map(|axis| self.basis_along(axis, &cells, target.mesh.grid));

        // Summing over k and j first leaves one short sum for each cell.
        let by_i_j_k: Vec<f64> = self.coefficients.iter().copied().map(f64::from).collect();
        let by_z_i_j = sum_over_last_axis(&by_i_j_k, &z_basis, order);
        let by_y_z_i = sum_over_last_axis(&by_z_i_j, &y_basis, order);
        let value_at = |[x, y, z]: [usize; 3]| {
            let by_i = &by_y_z_i[(y * cells.shape[2] + z) * order..][..order];
            let series = dot(by_i, &x_basis[x * order..][..order]);
            if series >= 1.0 {
                target.threshold * 10f64.powf(series - 1.0)
            } else {
                0.0
            }
        };

        let mut collector = Collector::sparse(target);
        for id in blocks_touching(&cells, target.mesh) {
            collector.offer_from_box(id, &cells, value_at);
        }
        collector.finish()
    }

    /// Every basis function at each of `cells` along an axis, with the order fastest.
    fn basis_along(&self, axis: usize, cells: &Region, grid: Grid) -> Vec<f64> {
        let count = cells.shape[axis];
        let low = self.limits.low[axis];
        let high = self.limits.high[axis];
        // A record normally has one point for each cell. If it has not, the cells' centres serve,
        // since the series holds anywhere.
        let has_point_per_cell = self.point_counts[axis] == count as u64;
        let mut basis = Vec::with_capacity(count * self.order);
        for index in 0..count {
            let velocity = if has_point_per_cell {
                low + (high - low) * index as f64 / (count - 1).max(1) as f64
            } else {
                grid.centre([cells.start[axis] + index; 3])[axis]
            };
            let z = (velocity - f64::from(self.drift[axis])) / self.thermal_speed;
            self.push_basis(z, &mut basis);
        }
        basis
    }

    /// Appends h₀, h₁ and so on at `z`, by hₙ₊₁ = √(2/(n+1))·z·hₙ − √(n/(n+1))·hₙ₋₁. That has the
    /// normalisation built in, so that no factorial overflows.
    fn push_basis(&self, z: f64, basis: &mut Vec<f64>) {
        let mut previous = 0.0;
        let mut current = (-z * z).exp() / (PI.sqrt() * self.thermal_speed).sqrt();
        for n in 0..self.order {
            basis.push(current);
            let n = n as f64;
            let next = (2.0 / (n + 1.0)).sqrt() * z * current - (n / (n + 1.0)).sqrt() * previous;
            previous = current;
            current = next;
        }
    }
}

/// Sums the last axis of `terms`, of length `order`, against the `basis` at each of its points.
/// The points become the first axis of the result.
fn sum_over_last_axis(terms: &[f64], basis: &[f64], order: usize) -> Vec<f64> {
    let mut sums = Vec::new();
    for at_point in basis.chunks(order) {
        sums.extend(terms.chunks(order).map(|row| dot(row, at_point)));
    }
    sums
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter()
        .zip(right)
        .map(|(left, right)| left * right)
        .sum()
}
