//! From a field to texels, and back.

mod level;

use fieldpack_array::{Array, DataType, Element, Layout, Region, View, with_element};
use fieldpack_dataset::Field;
use fieldpack_runtime::{Result, bail, parallel};
use level::Level;

use crate::{Description, Errors, Plan, Ranges, Scaling, Storage, Texel, TextureOptions, block};

/// The texels that one thread converts at a time.
const BAND: usize = 1 << 13;

/// A texture in the host's memory.
pub struct Texture {
    /// Its format, shape, scaling and quality.
    pub description: Description,
    /// The blocks or texels of each mip level, with x fastest, and then y and z.
    pub levels: Vec<Vec<u8>>,
}

impl Texture {
    /// Converts a field, and measures what that loses.
    pub fn new(field: &Field, options: &TextureOptions) -> Result<Self> {
        let plans = options.plans(field)?;
        let (source, order) = plans[0].source(field)?;
        let mut values = Array::zeros_in(source.data_type(), source.shape(), &order)?;
        source.read_into(&Region::whole(source.shape()), &mut values.view_mut())?;
        let (first, mut best) = (Level::new(values, &plans[0]), f64::INFINITY);
        for plan in plans {
            let fitted = Scaling::fit(field, &plan, options.log, |scaling| first.ranges(scaling))?;
            let (bytes, errors) = encode(&first, &plan, 0, &fitted)?;
            best = best.min(errors.largest);
            if options
                .max_error
                .is_none_or(|limit| errors.largest <= limit)
            {
                let (mut levels, mut latest) = (vec![bytes], None);
                for level in 1..plan.levels {
                    let halved = latest
                        .as_ref()
                        .unwrap_or(&first)
                        .halved(&plan, level, &fitted.0)?;
                    levels.push(encode(latest.insert(halved), &plan, level, &fitted)?.0);
                }
                return Ok(Self {
                    description: Description::new(field, plan, fitted, errors),
                    levels,
                });
            }
        }
        bail!(
            Unsupported,
            "no format that is allowed keeps {} within the limit: the least error is {best:.3e}",
            field.name
        )
    }

    /// One texel, with integers normalised if they can be.
    pub fn texel(&self, level: usize, [x, y, z]: [usize; 3]) -> Texel {
        let (plan, mut texels) = (&self.description.plan, [[0.0; 4]; 16]);
        let (side, [width, height, _]) = (plan.storage.block_size(), plan.blocks(level));
        let first = (x / side + width * (y / side + height * z)) * plan.block_bytes();
        decode(
            plan,
            &self.levels[level][first..][..plan.block_bytes()],
            &mut texels[..side * side],
        );
        texels[x % side + side * (y % side)]
    }

    /// The values that a level stands for, indexed `[z, y, x, component]`. Level 0 has no padding.
    pub fn values(&self, level: usize) -> Result<Array> {
        let Description { plan, scaling, .. } = &self.description;
        if level >= plan.levels {
            bail!(
                OutOfRange,
                "the texture has levels 0 to {}, not {level}",
                plan.levels - 1
            );
        }
        let (side, [width, height, depth]) = (plan.storage.block_size(), plan.blocks(level));
        let (padded, mut texels) = (
            [depth, height * side, width * side, plan.components],
            [[0.0; 4]; 16],
        );
        let mut values = Array::zeros(DataType::F64, &padded)?;
        let layout = values.layout().clone();
        for (at, bytes) in self.levels[level].chunks(plan.block_bytes()).enumerate() {
            decode(plan, bytes, &mut texels[..side * side]);
            for (within, texel) in texels[..side * side].iter().enumerate() {
                let first = layout.place(&[
                    0,
                    at / width * side + within / side,
                    at % width * side + within % side,
                ]);
                let row = &mut values.values_mut::<f64>()[first..][..plan.components];
                row.iter_mut().enumerate().for_each(|(component, value)| {
                    *value = scaling.restore(component, texel[component]);
                });
            }
        }
        let [x, y, z] = if level == 0 {
            plan.shape
        } else {
            plan.extent(level)
        };
        let wanted: Layout = layout.region(&Region::whole(&[z, y, x, plan.components]));
        Ok(Array::copy_of(&View::new(values.bytes(), wanted))?)
    }
}

/// Decodes whole blocks or texels.
fn decode(plan: &Plan, bytes: &[u8], texels: &mut [Texel]) {
    match plan.storage {
        Storage::Block { family, signed } => {
            let blocks = texels
                .as_chunks_mut()
                .0
                .iter_mut()
                .zip(bytes.chunks(plan.block_bytes()));
            blocks.for_each(|(texels, bytes)| *texels = block::decode(family, signed, bytes));
        }
        Storage::Plain(data_type) => with_element!(data_type, T => {
            let unit = plan.storage.unit().unwrap_or(1.0);
            for (texel, bytes) in texels.iter_mut().zip(bytes.chunks(plan.block_bytes())) {
                for (own, bytes) in texel.iter_mut().zip(bytes.chunks(size_of::<T>())) {
                    *own = Element::to_f64(bytemuck::pod_read_unaligned::<T>(bytes)) / unit;
                }
            }
        }),
    }
}

/// Texels come block by block.
fn encode_texels(plan: &Plan, texels: &[Texel]) -> Result<Vec<u8>> {
    let Storage::Plain(data_type) = plan.storage else {
        return block::encode(plan, texels.as_chunks().0);
    };
    let unit = plan.storage.unit().unwrap_or(1.0);
    let rounded = |value: f64| {
        if data_type.is_float() {
            value
        } else {
            (value * unit).round_ties_even()
        }
    };
    let channels = texels.iter().flat_map(|texel| &texel[..plan.channels]);
    Ok(with_element!(data_type, T => {
        bytemuck::pod_collect_to_vec(&channels.map(|&value| Element::from_f64(rounded(value))).collect::<Vec<T>>())
    }))
}

fn encode(
    values: &Level,
    plan: &Plan,
    level: usize,
    (scaling, ranges): &(Scaling, Ranges),
) -> Result<(Vec<u8>, Errors)> {
    let (side, [width, height, depth], peaks) = (
        plan.storage.block_size(),
        plan.blocks(level),
        ranges.peaks(scaling),
    );
    let (count, step) = (width * height * depth, BAND / side / side);
    let band = |first: usize, (texels, exact): &mut (Vec<Texel>, Vec<Texel>)| {
        let blocks = first..count.min(first + step);
        texels.resize(blocks.len() * side * side, [0.0; 4]);
        exact.resize(texels.len(), [0.0; 4]);
        let mut at = first;
        while at < blocks.end {
            let run = if side == 1 {
                (width - at % width).min(blocks.end - at)
            } else {
                1
            };
            let corner = [
                at % width * side,
                at / width % height * side,
                at / width / height,
            ];
            let own = (at - first) * side * side..(at - first + run) * side * side;
            values.patch(
                plan,
                scaling,
                corner,
                &mut texels[own.clone()],
                &mut exact[own],
            );
            at += run;
        }
        let (bytes, mut errors) = (encode_texels(plan, texels)?, Errors::default());
        decode(plan, &bytes, texels);
        for (texel, exact) in texels.iter().zip(&*exact) {
            for component in (0..plan.components).filter(|&own| !exact[own].is_nan()) {
                let error = (scaling.restore(component, texel[component]) - exact[component]).abs();
                errors.largest = errors.largest.max(error);
                errors.squares += (error / peaks[component]).powi(2);
            }
        }
        Ok((bytes, errors))
    };
    let (mut bytes, mut errors) = (
        Vec::with_capacity(plan.level_bytes(level)),
        Errors::default(),
    );
    parallel::pipeline_with_scratch(
        (0..count).step_by(step),
        band,
        |(own, Errors { largest, squares })| {
            bytes.extend(own);
            errors = Errors {
                largest: errors.largest.max(largest),
                squares: errors.squares + squares,
            };
            Ok(())
        },
    )?;
    Ok((bytes, errors))
}
