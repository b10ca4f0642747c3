//! OCTREE: a box of values as a sum of overlapping Tucker patches of rank 2.

use std::{collections::HashSet, ops::Range};

use fieldpack_array::{DataType, Region};
use fieldpack_dataset::Blocks;
use fieldpack_runtime::{Result, ensure};

use super::{
    Target,
    record::{Collector, Fields, cells_between, decode_zfp},
};

/// A build default of the compressor, which records do not state.
const TOLERANCE: f64 = 1e-3;
/// A path has 3 bits for each level.
const DEEPEST: u8 = 10;

pub(super) struct Octree {
    /// The blocks in the box that did not exist.
    absent: HashSet<u32>,
    cells: Region,
    pub shape: [usize; 3],
    /// Indexed `[vx, vy, vz]`.
    pub values: Vec<f32>,
}

impl Octree {
    pub(super) fn parse(record: &[u8], target: Target) -> Result<Self> {
        let mut fields = Fields(record);
        let absent_count = fields.count()?;
        let absent = fields.many::<u32>(absent_count)?.into_iter().collect();
        let shape = fields.one::<[u64; 3]>()?.map(|length| length as usize);
        let cells = cells_between(fields.one()?, target)?;
        // The writer's box is normally one short, and rounding can make it complete.
        let spans = (0..3).all(|axis| {
            shape[axis] > 0 && (cells.shape[axis] - 1..=cells.shape[axis]).contains(&shape[axis])
        });
        let agrees = fields.one::<u8>()? == 3
            && fields.one::<[u32; 3]>()?.map(|length| length as usize) == shape;
        ensure!(
            spans && agrees,
            Damaged,
            "its shape {shape:?} does not suit its limits"
        );

        let stream_size = fields.count()?;
        let (stream, value_count, patch_count) = (
            fields.bytes(stream_size)?,
            fields.count()?,
            fields.one::<u32>()? as usize,
        );
        let (paths, depths) = (fields.many::<u32>(patch_count)?, fields.bytes(patch_count)?);
        let (core_count, path_size, scale) =
            (fields.count()?, fields.one::<u8>()?, fields.one::<f32>()?);
        ensure!(
            path_size == 4 && depths.iter().all(|&depth| depth <= DEEPEST),
            Unsupported,
            "its paths are not of 4 bytes"
        );
        let patches: Vec<_> = paths
            .iter()
            .zip(depths)
            .map(|(&path, &depth)| patch(shape, path, depth))
            .collect();
        let factor_count: usize = patches.iter().flatten().map(|range| 2 * range.len()).sum();
        let is_rank_2 = core_count == 8 * patch_count && value_count == core_count + factor_count;
        ensure!(is_rank_2, Unsupported, "its patches are not of rank 2");

        let mut values = vec![0.0; shape.iter().product()];
        if value_count > 0 {
            let numbers = decode_zfp(stream, DataType::F32, value_count, TOLERANCE)?;
            let (cores, mut factors) = numbers.values::<f32>().split_at(core_count);
            for (ranges, core) in patches.iter().zip(cores.as_chunks::<8>().0) {
                let own = ranges.each_ref().map(|range| {
                    factors
                        .split_off(..2 * range.len())
                        .unwrap_or_default()
                        .split_at(range.len())
                });
                add_patch(
                    &mut values,
                    shape,
                    ranges,
                    core.map(|part| part * scale),
                    own,
                );
            }
        }
        Ok(Self {
            absent,
            cells,
            shape,
            values,
        })
    }

    /// The writer adds the last plane of each axis into the one before. Like Vlasiator, this gives
    /// both that value. Every block that existed is restored, so no threshold can lose one.
    pub(super) fn blocks(&self, target: Target) -> Result<Blocks> {
        let ([nx, ny, nz], mut blocks) = (
            self.shape,
            Collector::new(Target {
                threshold: f64::NEG_INFINITY,
                ..target
            }),
        );
        let value = |[x, y, z]: [usize; 3]| {
            self.values[(x.min(nx - 1) * ny + y.min(ny - 1)) * nz + z.min(nz - 1)].into()
        };
        blocks.offer_box(&self.cells, |id| !self.absent.contains(&id), value);
        blocks.finish()
    }
}

/// Each level of the path picks a half of every axis that has more than 3 cells.
fn patch(shape: [usize; 3], path: u32, depth: u8) -> [Range<usize>; 3] {
    [0, 1, 2].map(|axis| {
        (0..u32::from(depth))
            .rev()
            .fold(0..shape[axis], |range, level| {
                let middle = range.start + range.len().div_ceil(2);
                match (path >> (3 * level + axis as u32)) & 1 {
                    _ if range.len() <= 3 => range,
                    0 => range.start..middle,
                    _ => middle..range.end,
                }
            })
    })
}

/// `factors` has the two columns of each axis. Core element `(a, b, c)` is at `a + 2b + 4c`.
fn add_patch(
    values: &mut [f32],
    shape: [usize; 3],
    ranges: &[Range<usize>; 3],
    core: [f32; 8],
    factors: [(&[f32], &[f32]); 3],
) {
    let ([xs, ys, zs], [u, v, w]) = (ranges.clone(), factors);
    for (i, x) in xs.enumerate() {
        let plane: [f32; 4] =
            std::array::from_fn(|bc| core[2 * bc] * u.0[i] + core[2 * bc + 1] * u.1[i]);
        for (j, y) in ys.clone().enumerate() {
            let line = [0, 2].map(|c| plane[c] * v.0[j] + plane[c + 1] * v.1[j]);
            let row = &mut values[(x * shape[1] + y) * shape[2]..][zs.clone()];
            row.iter_mut()
                .zip(w.0.iter().zip(w.1))
                .for_each(|(value, (w0, w1))| *value += line[0] * w0 + line[1] * w1);
        }
    }
}
