//! HERMITE: the logarithm of a distribution as a series of Hermite functions.

use std::f64::consts::PI;

use fieldpack_dataset::Blocks;
use fieldpack_runtime::{Result, ensure};

use super::{
    Target,
    record::{Collector, Fields, cells_between},
};

pub(super) struct Hermite {
    pub order: usize,
    /// Indexed by the orders along `[vx, vy, vz]`.
    pub coefficients: Vec<f32>,
    thermal_speed: f64,
    drift: [f32; 3],
    limits: [f64; 6],
    shape: [u64; 3],
}

impl Hermite {
    pub(super) fn parse(record: &[u8]) -> Result<Self> {
        let mut fields = Fields(record);
        let (order, thermal_speed, drift) = (
            fields.one::<u32>()? as usize,
            f64::from(fields.one::<f32>()?),
            fields.one()?,
        );
        let count = fields.count()?;
        let sound = order > 0 && order.checked_pow(3) == Some(count) && thermal_speed > 0.0;
        ensure!(
            sound,
            Damaged,
            "it has {count} coefficients of order {order}, and the thermal speed {thermal_speed}"
        );
        let coefficients = fields.many(count)?;
        Ok(Self {
            order,
            coefficients,
            thermal_speed,
            drift,
            limits: fields.one()?,
            shape: fields.one()?,
        })
    }

    /// Every order of the basis at one velocity. The recurrence has the normalisation built in,
    /// so that no factorial overflows.
    fn basis(&self, axis: usize, velocity: f64) -> impl Iterator<Item = f64> + use<> {
        let z = (velocity - f64::from(self.drift[axis])) / self.thermal_speed;
        let first = (-z * z).exp() / (PI.sqrt() * self.thermal_speed).sqrt();
        (0..self.order).scan((0.0, first), move |(before, this), n| {
            let (value, n) = (*this, n as f64);
            (*before, *this) = (
                value,
                ((2.0 / (n + 1.0)).sqrt() * z * value) - (n / (n + 1.0)).sqrt() * *before,
            );
            Some(value)
        })
    }

    pub(super) fn blocks(&self, target: Target) -> Result<Blocks> {
        let (cells, order) = (cells_between(self.limits, target)?, self.order);
        // The record's own points, one for each cell. If they are not, the series holds anywhere.
        let bases = [0, 1, 2].map(|axis| {
            let (count, low, high) = (cells.shape[axis], self.limits[axis], self.limits[axis + 3]);
            let velocity = |at: usize| match self.shape[axis] {
                own if own == count as u64 => {
                    low + (high - low) * at as f64 / (count - 1).max(1) as f64
                }
                _ => target.mesh.grid.centre([cells.start[axis] + at; 3])[axis],
            };
            (0..count)
                .flat_map(|at| self.basis(axis, velocity(at)))
                .collect::<Vec<f64>>()
        });
        // Summing over the last two axes first leaves one short sum for each cell.
        let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
        let contract = |sums: &[f64], basis: &[f64]| -> Vec<f64> {
            basis
                .chunks(order)
                .flat_map(|at| sums.chunks(order).map(move |row| dot(row, at)))
                .collect()
        };
        let coefficients: Vec<f64> = self
            .coefficients
            .iter()
            .map(|&value| value.into())
            .collect();
        let by_y_and_z = contract(&contract(&coefficients, &bases[2]), &bases[1]);

        let mut blocks = Collector::new(target);
        blocks.offer_box(
            &cells,
            |_| true,
            |[x, y, z]| {
                let exponent = dot(
                    &by_y_and_z[(y * cells.shape[2] + z) * order..][..order],
                    &bases[0][x * order..][..order],
                );
                if exponent >= 1.0 {
                    target.threshold * 10f64.powf(exponent - 1.0)
                } else {
                    0.0
                }
            },
        );
        blocks.finish()
    }
}
