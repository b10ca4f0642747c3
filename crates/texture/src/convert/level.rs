//! A field's values for one mip level. crates/cuda/kernels/texture.cuh does the same on a GPU.

use fieldpack_array::{Array, DataType};
use fieldpack_runtime::{Result, parallel};

use crate::{Plan, Ranges, Scaling, Texel};

/// Floats as the field stores them, with components fastest, and then x, y and z.
pub(super) struct Level {
    values: Array,
    shape: [usize; 3],
    components: usize,
}

impl Level {
    pub(super) fn new(values: Array, plan: &Plan) -> Self {
        Self {
            values,
            shape: plan.shape,
            components: plan.components,
        }
    }

    #[inline]
    fn at(&self, place: usize) -> f64 {
        match self.values.data_type() {
            DataType::F32 => self.values.values::<f32>()[place].into(),
            _ => self.values.values::<f64>()[place],
        }
    }

    /// Past its edges it repeats them.
    #[inline]
    fn get(&self, texel: [usize; 3], component: usize) -> f64 {
        let [x, y, z] = [0, 1, 2].map(|axis| texel[axis].min(self.shape[axis] - 1));
        self.at((x + self.shape[0] * (y + self.shape[1] * z)) * self.components + component)
    }

    pub(super) fn ranges(&self, scaling: &Scaling) -> Result<Ranges> {
        const STEP: usize = 1 << 16;
        let (count, mut all) = (self.shape.iter().product::<usize>(), Ranges::default());
        let part = |first: usize| {
            let mut ranges = Ranges::default();
            for (component, [min, max]) in
                ranges.extremes.iter_mut().enumerate().take(self.components)
            {
                for value in (first..count.min(first + STEP))
                    .map(|at| self.at(at * self.components + component))
                {
                    match scaling.physical(value) {
                        Some(_) => (*min, *max) = (min.min(value), max.max(value)),
                        None => ranges.missing += 1,
                    }
                }
            }
            Ok(ranges)
        };
        parallel::pipeline((0..count).step_by(STEP), part, |own| {
            all.missing += own.missing;
            all.extremes
                .iter_mut()
                .zip(own.extremes)
                .for_each(|(all, [min, max])| *all = [all[0].min(min), all[1].max(max)]);
            Ok(())
        })?;
        Ok(all)
    }

    /// The mean of the ordinary values in a box, or for labels the first. NaN if there is none.
    fn blend(
        &self,
        plan: &Plan,
        scaling: &Scaling,
        [xs, ys, zs]: [[usize; 2]; 3],
        component: usize,
    ) -> f64 {
        let (mut mean, mut count) = (0.0, 0.0);
        for z in zs[0]..zs[1] {
            for y in ys[0]..ys[1] {
                for value in (xs[0]..xs[1]).map(|x| self.get([x, y, z], component)) {
                    if scaling.physical(value).is_some() && !(plan.categorical && count > 0.0) {
                        count += 1.0;
                        mean += (value - mean) / count;
                    }
                }
            }
        }
        if count > 0.0 { mean } else { f64::NAN }
    }

    /// Makes `level` from this one, which is the one before.
    pub(super) fn halved(&self, plan: &Plan, level: usize, scaling: &Scaling) -> Result<Self> {
        let (from, shape, components) =
            (plan.extent(level - 1), plan.extent(level), self.components);
        let mut values = Array::zeros(
            DataType::F64,
            &[shape.iter().product::<usize>() * components],
        )?;
        let rows = values
            .values_mut::<f64>()
            .chunks_mut(shape[0] * components)
            .enumerate();
        parallel::for_each(rows, |(row, values)| {
            for (at, value) in values.iter_mut().enumerate() {
                let texel = [at / components, row % shape[1], row / shape[1]];
                let covered = [0, 1, 2].map(|axis| {
                    [
                        texel[axis] * from[axis] / shape[axis],
                        ((texel[axis] + 1) * from[axis]).div_ceil(shape[axis]),
                    ]
                });
                *value = self.blend(plan, scaling, covered, at % components);
            }
            Ok(())
        })?;
        Ok(Self {
            values,
            shape,
            components,
        })
    }

    /// Gives a block, or a run of plain texels along x, what their fetches should return, and `exact`
    /// the field's values, or NaN where they are missing or padding.
    ///
    /// A missing value takes the mean of its neighbours, so that filtering does not drag those away.
    /// It also stays within the range of its block, which would otherwise lose precision.
    pub(super) fn patch(
        &self,
        plan: &Plan,
        scaling: &Scaling,
        corner: [usize; 3],
        texels: &mut [Texel],
        exact: &mut [Texel],
    ) {
        let side = plan.storage.block_size();
        let width = texels.len() / side;
        texels.fill([0.0; 4]);
        for component in 0..self.components {
            let mut is_whole = true;
            for row in 0..side {
                let (y, own) = (corner[1] + row, row * width..(row + 1) * width);
                let first = self.shape[0] * (y.min(self.shape[1] - 1) + self.shape[1] * corner[2]);
                for ((texel, exact), x) in texels[own.clone()]
                    .iter_mut()
                    .zip(&mut exact[own])
                    .zip(corner[0]..)
                {
                    let stored =
                        self.at((first + x.min(self.shape[0] - 1)) * self.components + component);
                    let value = scaling.physical(stored);
                    exact[component] = value
                        .filter(|_| x < self.shape[0] && y < self.shape[1])
                        .unwrap_or(f64::NAN);
                    texel[component] =
                        value.map_or(f64::NAN, |value| scaling.fetched(component, value));
                    is_whole &= value.is_some();
                }
            }
            if is_whole {
                continue;
            }
            let block = texels
                .iter()
                .map(|texel| texel[component])
                .filter(|_| side > 1);
            let (min, max) = block.fold((f64::INFINITY, f64::NEG_INFINITY), |(min, max), value| {
                (min.min(value), max.max(value))
            });
            let place = |within: usize| {
                [
                    corner[0] + within % width,
                    corner[1] + within / width,
                    corner[2],
                ]
            };
            for (within, texel) in texels
                .iter_mut()
                .enumerate()
                .filter(|(_, own)| own[component].is_nan())
            {
                let around = [0, 1, 2].map(|axis| {
                    let (at, reach) = (
                        place(within)[axis].min(self.shape[axis] - 1),
                        usize::from(axis < plan.geometry.rank()),
                    );
                    [
                        at.saturating_sub(reach),
                        (at + reach + 1).min(self.shape[axis]),
                    ]
                });
                let nearby = scaling.physical(self.blend(plan, scaling, around, component));
                let value = nearby.map_or(0.0, |value| scaling.fetched(component, value));
                texel[component] = if min <= max {
                    value.clamp(min, max)
                } else {
                    value
                };
            }
        }
    }
}
