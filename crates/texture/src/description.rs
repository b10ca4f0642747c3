//! All that is known of a texture but its texels, wherever those are.

use fieldpack_array::{Array, DataType};
use fieldpack_dataset::{Field, number};
use fieldpack_runtime::{Result, bail, ensure};
use serde_json::{Value, json};

use crate::{Plan, Ranges, ReadMode, Sampling, Scaling, Texel};

/// The errors of a texture's first level, in the field's units.
#[derive(Clone, Copy, Debug, Default)]
pub struct Errors {
    /// The largest.
    pub largest: f64,
    /// The sum of their squares, each as a fraction of its component's range.
    pub squares: f64,
}

/// What the coordinates of a point are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// One for each of the field's axes, components aside. A cell's centre is at its index.
    Indices,
    /// x, y and z on the field's grid.
    Positions,
}

/// A texture's format, shape, scaling and measured quality.
#[derive(Clone, Debug)]
pub struct Description {
    /// Its format and shape.
    pub plan: Plan,
    /// What restores the field's values.
    pub scaling: Scaling,
    /// The values that were NaN, infinite, fill markers, or not positive under the logarithm.
    pub missing: u64,
    /// The largest error of the others, in the field's units.
    pub max_error: f64,
    /// The peak signal-to-noise ratio in dB, with each component's range as its peak.
    pub psnr: f64,
    name: String,
    units: Option<String>,
}

impl Ranges {
    /// What each component's errors are divided by, for the PSNR.
    pub fn peaks(&self, scaling: &Scaling) -> [f64; 4] {
        self.extremes
            .map(|ends| match ends.map(|end| scaling.physical(end)) {
                [Some(a), Some(b)] if a != b => (b - a).abs(),
                _ => f64::INFINITY,
            })
    }
}

impl Description {
    /// For a field that has been converted.
    pub fn new(
        field: &Field,
        plan: Plan,
        (scaling, ranges): (Scaling, Ranges),
        errors: Errors,
    ) -> Self {
        let count =
            (plan.shape.iter().product::<usize>() * plan.components) as u64 - ranges.missing;
        let psnr = -10.0 * (errors.squares / count.max(1) as f64).log10();
        let (name, units) = (field.name.clone(), field.units().map(String::from));
        Self {
            plan,
            scaling,
            missing: ranges.missing,
            max_error: errors.largest,
            psnr,
            name,
            units,
        }
    }

    /// The scale for what is fetched with `sampling`.
    pub fn scale(&self, sampling: &Sampling) -> [f64; 4] {
        let unit = self
            .plan
            .storage
            .unit()
            .filter(|_| sampling.read == ReadMode::Element);
        self.scaling.scale.map(|scale| scale / unit.unwrap_or(1.0))
    }

    /// Positions if the field is on a grid, and else indices.
    pub fn space(&self) -> Space {
        if self.plan.grid.is_some() {
            Space::Positions
        } else {
            Space::Indices
        }
    }

    /// The coordinates that a point has.
    pub fn rank(&self, space: Space) -> usize {
        if space == Space::Positions {
            3
        } else {
            self.plan.rank.max(1)
        }
    }

    /// docs/textures.md lists the keys.
    pub fn to_json(&self, sampling: &Sampling) -> Value {
        let (plan, used) = (&self.plan, ..self.plan.components);
        json!({
            "variable": self.name,
            "units": self.units,
            "format": plan.format.name(),
            "geometry": plan.geometry.name(),
            "rank": self.rank(Space::Indices),
            "axes": plan.axes,
            "shape": plan.shape,
            "extent": plan.extent(0),
            "box": plan.grid.map(|(grid, _)| grid.extent()),
            "levels": plan.levels,
            "bytes": plan.bytes(),
            "scale": self.scale(sampling)[used],
            "offset": self.scaling.offset[used],
            "log": self.scaling.is_log(),
            "missing": self.missing,
            "max_error": number(self.max_error),
            "psnr": number(self.psnr),
        })
    }

    /// A row of the field's values for each point. `fetch` takes CUDA's x, y, z and mip level.
    pub fn sample(
        &self,
        sampling: &Sampling,
        (points, space): (&[f64], Space),
        level: f32,
        fetch: impl FnOnce(&[[f32; 4]]) -> Result<Vec<Texel>>,
    ) -> Result<Array> {
        let (plan, rank) = (&self.plan, self.rank(space));
        ensure!(
            points.len().is_multiple_of(rank),
            Usage,
            "a point has {rank} coordinates"
        );
        ensure!(
            level.is_finite() && points.iter().all(|at| at.is_finite()),
            Usage,
            "a coordinate is not finite"
        );
        let grid = match (space, plan.grid) {
            (Space::Positions, None) => {
                bail!(
                    Usage,
                    "{} is not on a spatial grid, so give indices",
                    self.name
                )
            }
            (_, grid) => grid.filter(|_| space == Space::Positions),
        };
        // Staggered components lie at different places, so each needs its own fetch.
        let is_staggered = grid.is_some_and(|(_, own)| own.offsets(0) != own.offsets(1));
        let fetches = if is_staggered { plan.components } else { 1 };
        let coordinates = |point: &[f64], component: usize| {
            let [x, y, z] = [0, 1, 2].map(|own| {
                let index = plan.axes[own].map_or(0.0, |axis| match grid {
                    Some((grid, staggering)) => {
                        (point[axis] - grid.low[axis]) / grid.spacing()[axis]
                            - staggering.offsets(component)[axis]
                    }
                    None => point[axis],
                });
                let is_fraction = sampling.normalized && own < plan.geometry.rank();
                ((index + 0.5)
                    / if is_fraction {
                        plan.extent(0)[own] as f64
                    } else {
                        1.0
                    }) as f32
            });
            [x, y, z, level]
        };
        let each = points
            .chunks(rank)
            .flat_map(|point| (0..fetches).map(|component| coordinates(point, component)));
        let texels = fetch(&each.collect::<Vec<_>>())?;

        let mut scaling = self.scaling;
        scaling.scale = self.scale(sampling);
        let mut rows = Array::zeros(DataType::F64, &[points.len() / rank, plan.components])?;
        for (row, texels) in rows
            .values_mut::<f64>()
            .chunks_mut(plan.components)
            .zip(texels.chunks(fetches))
        {
            for (component, value) in row.iter_mut().enumerate() {
                *value = scaling.restore(component, texels[component % fetches][component]);
            }
        }
        Ok(rows)
    }
}
