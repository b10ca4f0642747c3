//! A field's values for one mip level: their ranges, the next smaller level, and their texels.
//!
//! crates/cuda/kernels/texture.cuh does the same on a GPU, and must give the same results.

use std::ops::Range;

use fieldpack_array::{Array, DataType};
use fieldpack_runtime::{Result, parallel};

use crate::{
    Texel,
    plan::Plan,
    scaling::{Ranges, Scaling, ValueRange},
};

/// The texels that one thread takes at a time when finding ranges.
const TEXELS_PER_TASK: usize = 1 << 16;

/// Stored values as `f32` or `f64`, with components fastest, and then x, y and z.
pub(crate) struct Level {
    values: Array,
    shape: [usize; 3],
    components: usize,
}

/// A rectangle of texels to be filled: one compressed block, or part of a row of plain texels.
pub(crate) struct Patch<'a> {
    /// The x, y and z of the first texel.
    pub corner: [usize; 3],
    /// The texels in each row.
    pub width: usize,
    /// What fetches should return.
    pub texels: &'a mut [Texel],
    /// The physical values to measure errors against, or NaN where they are missing or padding.
    pub originals: &'a mut [Texel],
}

/// A level's values, ready to be indexed.
#[derive(Clone, Copy)]
struct Stored<'a> {
    floats: Floats<'a>,
    components: usize,
}

#[derive(Clone, Copy)]
enum Floats<'a> {
    Single(&'a [f32]),
    Double(&'a [f64]),
}

impl Stored<'_> {
    /// A component of the texel that is number `texel` in memory.
    #[inline]
    fn get(self, texel: usize, component: usize) -> f64 {
        let index = texel * self.components + component;
        match self.floats {
            Floats::Single(values) => values[index].into(),
            Floats::Double(values) => values[index],
        }
    }
}

impl Level {
    /// `values` are those of [`Plan::source`].
    pub(crate) fn first(values: Array, plan: &Plan) -> Self {
        Self {
            values,
            shape: plan.shape,
            components: plan.components,
        }
    }

    /// Loops take this once, so that the array's type is not checked for each value.
    fn stored(&self) -> Stored<'_> {
        let floats = match self.values.data_type() {
            DataType::F32 => Floats::Single(self.values.values()),
            _ => Floats::Double(self.values.values()),
        };
        Stored {
            floats,
            components: self.components,
        }
    }

    /// The number of the texel at x, y and z. Past the level's edges, the edges repeat.
    #[inline]
    fn texel_at(&self, [x, y, z]: [usize; 3]) -> usize {
        let [width, height, depth] = self.shape;
        x.min(width - 1) + width * (y.min(height - 1) + height * z.min(depth - 1))
    }

    /// The range of each component, and the number of missing values.
    pub(crate) fn ranges(&self, scaling: &Scaling) -> Result<Ranges> {
        let texel_count: usize = self.shape.iter().product();
        let mut total = Ranges::default();
        parallel::pipeline(
            (0..texel_count).step_by(TEXELS_PER_TASK),
            |start| Ok(self.ranges_of(start..texel_count.min(start + TEXELS_PER_TASK), scaling)),
            |part| {
                total.merge(&part);
                Ok(())
            },
        )?;
        Ok(total)
    }

    fn ranges_of(&self, texels: Range<usize>, scaling: &Scaling) -> Ranges {
        let values = self.stored();
        let mut ranges = Ranges::default();
        for (component, range) in ranges.components[..self.components].iter_mut().enumerate() {
            for texel in texels.clone() {
                let stored = values.get(texel, component);
                if scaling.physical(stored).is_some() {
                    range.include(stored);
                } else {
                    ranges.missing += 1;
                }
            }
        }
        ranges
    }

    /// The mean of a box's values that are not missing, or for labels the first of them. It is NaN
    /// if there are none.
    fn blend(
        &self,
        plan: &Plan,
        scaling: &Scaling,
        [along_x, along_y, along_z]: [Range<usize>; 3],
        component: usize,
    ) -> f64 {
        let values = self.stored();
        let mut mean = 0.0;
        let mut count = 0.0;
        for z in along_z {
            for y in along_y.clone() {
                for x in along_x.clone() {
                    let stored = values.get(self.texel_at([x, y, z]), component);
                    if scaling.physical(stored).is_none() {
                        continue;
                    }
                    count += 1.0;
                    mean += (stored - mean) / count;
                    if plan.categorical {
                        return mean;
                    }
                }
            }
        }
        if count > 0.0 { mean } else { f64::NAN }
    }

    /// Makes mip level `level` from this one, which is the level before it.
    ///
    /// Each new texel blends all those that it overlaps. Along an odd length, that is three.
    pub(crate) fn halved(&self, plan: &Plan, level: usize, scaling: &Scaling) -> Result<Self> {
        let larger = plan.extent(level - 1);
        let shape = plan.extent(level);
        let [width, height, depth] = shape;
        let components = self.components;
        let mut values = Array::zeros(DataType::F64, &[width * height * depth * components])?;
        let rows = values.values_mut::<f64>().chunks_mut(width * components);
        parallel::for_each(rows.enumerate(), |(row, values)| {
            for (index, value) in values.iter_mut().enumerate() {
                let position = [index / components, row % height, row / height];
                let overlapped = [0, 1, 2].map(|axis| {
                    let start = position[axis] * larger[axis] / shape[axis];
                    let end = ((position[axis] + 1) * larger[axis]).div_ceil(shape[axis]);
                    start..end
                });
                *value = self.blend(plan, scaling, overlapped, index % components);
            }
            Ok(())
        })?;
        Ok(Self {
            values,
            shape,
            components,
        })
    }

    /// Sets a patch's texels and originals. Channels without a component become zero.
    pub(crate) fn fill_patch(&self, plan: &Plan, scaling: &Scaling, patch: &mut Patch) {
        patch.texels.fill(Texel::default());
        for component in 0..self.components {
            let has_missing = self.fill_component(scaling, patch, component);
            if has_missing {
                self.replace_missing(plan, scaling, patch, component);
            }
        }
    }

    /// Fills one channel, with NaN for missing values. Returns whether there were any.
    fn fill_component(&self, scaling: &Scaling, patch: &mut Patch, component: usize) -> bool {
        let [width, height, _] = self.shape;
        let [first_x, first_y, z] = patch.corner;
        let rows = patch
            .texels
            .chunks_mut(patch.width)
            .zip(patch.originals.chunks_mut(patch.width));
        let values = self.stored();
        let mut has_missing = false;
        for (y, (texels, originals)) in (first_y..).zip(rows) {
            let row_start = self.texel_at([0, y, z]);
            for (x, (texel, originals)) in (first_x..).zip(texels.iter_mut().zip(originals)) {
                let stored = values.get(row_start + x.min(width - 1), component);
                if let Some(physical) = scaling.physical(stored) {
                    let is_padding = x >= width || y >= height;
                    texel[component] = scaling.fetched(component, physical);
                    originals[component] = if is_padding { f64::NAN } else { physical };
                } else {
                    texel[component] = f64::NAN;
                    originals[component] = f64::NAN;
                    has_missing = true;
                }
            }
        }
        has_missing
    }

    /// Gives each missing value the mean of its neighbours, so that filtering does not drag those
    /// away. In a compressed block it also stays within the range of the other values, since a
    /// wider range would cost them precision.
    fn replace_missing(&self, plan: &Plan, scaling: &Scaling, patch: &mut Patch, component: usize) {
        let mut block_range = ValueRange::EMPTY;
        if plan.storage.is_compressed() {
            for texel in &*patch.texels {
                block_range.include(texel[component]);
            }
        }
        let ValueRange { min, max } = block_range;
        let [x, y, z] = patch.corner;
        for (index, texel) in patch.texels.iter_mut().enumerate() {
            if !texel[component].is_nan() {
                continue;
            }
            let position = [x + index % patch.width, y + index / patch.width, z];
            let mean = self.blend(plan, scaling, self.neighbourhood(plan, position), component);
            let fetched = match scaling.physical(mean) {
                Some(physical) => scaling.fetched(component, physical),
                None => 0.0,
            };
            texel[component] = if min <= max {
                fetched.clamp(min, max)
            } else {
                fetched
            };
        }
    }

    /// The box of a texel and its neighbours along the filtered axes.
    fn neighbourhood(&self, plan: &Plan, position: [usize; 3]) -> [Range<usize>; 3] {
        [0, 1, 2].map(|axis| {
            let centre = position[axis].min(self.shape[axis] - 1);
            let radius = usize::from(plan.geometry.filters(axis));
            centre.saturating_sub(radius)..(centre + radius + 1).min(self.shape[axis])
        })
    }
}
