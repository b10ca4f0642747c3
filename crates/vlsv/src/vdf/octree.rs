//! OCTREE: a box of values as a sum of overlapping Tucker patches of rank 2.
//!
//! A *patch* covers the part of the box that its path through an octree leads to. It has a
//! 2 × 2 × 2 core g, and along each axis a *factor* of two columns: U, V and W. At index (i, j, k)
//! of its part it adds
//!
//! ```text
//! Σ g(a, b, c)·U(i, a)·V(j, b)·W(k, c)
//! ```
//!
//! One ZFP stream holds all the cores, and then the factors of each patch in turn.

use std::{collections::HashSet, ops::Range};

use fieldpack_array::{Array, DataType, Region};
use fieldpack_dataset::Blocks;
use fieldpack_runtime::{Result, ensure};

use super::{
    blocks::{Collector, Limits, Target, blocks_touching},
    record::RecordReader,
    zfp,
};

/// The ZFP stream's tolerance. It is a build default of the compressor, which records do not state.
const TOLERANCE: f64 = 1e-3;
/// A path is a `u32` with 3 bits for each level.
const MAX_DEPTH: u8 = 10;
/// An axis of this many cells or fewer is not halved.
const MAX_UNSPLIT_LEN: usize = 3;
const CORE_LEN: usize = 8;

/// The part of the box that a patch covers, along each axis.
type Extent = [Range<usize>; 3];

/// One cell's decoded record.
pub(super) struct Octree {
    /// The blocks in the box that did not exist.
    absent_blocks: HashSet<u32>,
    /// The velocity cells within the record's limits.
    cells: Region,
    /// The shape of `values`, which is normally one less than that of `cells` along each axis.
    shape: [usize; 3],
    /// The sum of the patches, with vz fastest.
    values: Vec<f32>,
}

impl Octree {
    pub(super) fn decode(record: &[u8], target: Target) -> Result<Self> {
        let mut reader = RecordReader::new(record);
        let absent_count = reader.count()?;
        let absent_blocks = reader.values::<u32>(absent_count)?.into_iter().collect();
        let shape = reader.value::<[u64; 3]>()?.map(|length| length as usize);
        let cells = reader.value::<Limits>()?.cells(target.mesh)?;

        // The writer's box is normally one short, and rounding can make it complete.
        let spans_cells = (0..3).all(|axis| {
            let full = cells.shape[axis];
            shape[axis] > 0 && (full - 1..=full).contains(&shape[axis])
        });
        let payload_agrees = read_payload_shape(&mut reader)? == Some(shape);
        ensure!(
            spans_cells && payload_agrees,
            Damaged,
            "its shape {shape:?} does not suit its limits"
        );
        let values = Patches::parse(&mut reader, shape)?.sum(shape)?;
        Ok(Self {
            absent_blocks,
            cells,
            shape,
            values,
        })
    }

    /// The box as it was compressed, indexed `[vx, vy, vz]`.
    pub(super) fn into_box(self) -> Result<Array> {
        Array::of(&self.values, &self.shape)
    }

    /// Restores every block that existed, whether or not it still reaches the sparsity threshold.
    pub(super) fn to_blocks(&self, target: Target) -> Result<Blocks> {
        let [nx, ny, nz] = self.shape;
        // The writer adds the last plane of each axis into the one before. Like Vlasiator, we give
        // both planes that value.
        let value_at = |[x, y, z]: [usize; 3]| {
            f64::from(self.values[(x.min(nx - 1) * ny + y.min(ny - 1)) * nz + z.min(nz - 1)])
        };
        let mut collector = Collector::keeping_all(target);
        for id in blocks_touching(&self.cells, target.mesh) {
            if !self.absent_blocks.contains(&id) {
                collector.offer_from_box(id, &self.cells, value_at);
            }
        }
        collector.finish()
    }
}

/// The compressor's own payload begins with the shape again. `None` means that it is not 3D.
fn read_payload_shape(reader: &mut RecordReader) -> Result<Option<[usize; 3]>> {
    let dimensions = reader.value::<u8>()?;
    if dimensions != 3 {
        return Ok(None);
    }
    Ok(Some(
        reader.value::<[u32; 3]>()?.map(|length| length as usize),
    ))
}

/// The patches of a record, with their numbers still compressed.
struct Patches<'a> {
    extents: Vec<Extent>,
    stream: &'a [u8],
    /// How many numbers the stream has, which is known to be what the patches need.
    number_count: usize,
    /// What each core is multiplied by.
    core_scale: f32,
}

impl<'a> Patches<'a> {
    fn parse(reader: &mut RecordReader<'a>, shape: [usize; 3]) -> Result<Self> {
        let stream_size = reader.count()?;
        let stream = reader.bytes(stream_size)?;
        let number_count = reader.count()?;
        let patch_count = reader.value::<u32>()? as usize;
        let paths = reader.values::<u32>(patch_count)?;
        let depths = reader.bytes(patch_count)?;
        let core_numbers = reader.count()?;
        let path_size = reader.value::<u8>()?;
        let core_scale = reader.value::<f32>()?;
        ensure!(
            path_size == 4 && depths.iter().all(|&depth| depth <= MAX_DEPTH),
            Unsupported,
            "its paths are not of 4 bytes"
        );

        let extents: Vec<Extent> = paths
            .iter()
            .zip(depths)
            .map(|(&path, &depth)| follow_path(shape, path, depth))
            .collect();
        let factor_numbers: usize = extents.iter().flatten().map(|range| 2 * range.len()).sum();
        ensure!(
            core_numbers == CORE_LEN * patch_count && number_count == core_numbers + factor_numbers,
            Unsupported,
            "its patches are not of rank 2"
        );
        Ok(Self {
            extents,
            stream,
            number_count,
            core_scale,
        })
    }

    /// The sum of all patches in a box of `shape`, with z fastest.
    fn sum(&self, shape: [usize; 3]) -> Result<Vec<f32>> {
        let mut values = vec![0.0; shape.iter().product()];
        if self.extents.is_empty() {
            return Ok(values);
        }
        let numbers = zfp::decode(self.stream, DataType::F32, self.number_count, TOLERANCE)?;
        let (cores, mut factors) = numbers
            .values::<f32>()
            .split_at(CORE_LEN * self.extents.len());
        let (cores, _) = cores.as_chunks::<CORE_LEN>();
        for (extent, core) in self.extents.iter().zip(cores) {
            let patch = Patch {
                extent,
                core: core.map(|number| number * self.core_scale),
                u: Factor::take(&mut factors, extent[0].len()),
                v: Factor::take(&mut factors, extent[1].len()),
                w: Factor::take(&mut factors, extent[2].len()),
            };
            patch.add_to(&mut values, shape);
        }
        Ok(values)
    }
}

/// The part of the box that a path leads to. From the top, each three bits pick the lower or the
/// upper half along x, y and z.
fn follow_path(shape: [usize; 3], path: u32, depth: u8) -> Extent {
    let mut extent = shape.map(|length| 0..length);
    for level in (0..usize::from(depth)).rev() {
        for (axis, range) in extent.iter_mut().enumerate() {
            if range.len() <= MAX_UNSPLIT_LEN {
                continue;
            }
            let middle = range.start + range.len().div_ceil(2);
            if (path >> (3 * level + axis)) & 1 == 0 {
                range.end = middle;
            } else {
                range.start = middle;
            }
        }
    }
    extent
}

/// The two columns of a patch along one axis.
struct Factor<'a> {
    first: &'a [f32],
    second: &'a [f32],
}

impl<'a> Factor<'a> {
    /// Takes two columns of `len` from the front of `numbers`.
    fn take(numbers: &mut &'a [f32], len: usize) -> Self {
        let (columns, rest) = numbers.split_at(2 * len);
        *numbers = rest;
        let (first, second) = columns.split_at(len);
        Self { first, second }
    }
}

struct Patch<'a> {
    extent: &'a Extent,
    /// g(a, b, c) is at index a + 2b + 4c.
    core: [f32; CORE_LEN],
    u: Factor<'a>,
    v: Factor<'a>,
    w: Factor<'a>,
}

impl Patch<'_> {
    /// Sums over a for each plane and over b for each line, which leaves two products for a value.
    fn add_to(&self, values: &mut [f32], shape: [usize; 3]) {
        let Self {
            extent,
            core,
            u,
            v,
            w,
        } = self;
        let [xs, ys, zs] = extent;
        for (i, x) in xs.clone().enumerate() {
            // This is indexed by b + 2c.
            let plane = [0, 2, 4, 6].map(|bc| core[bc] * u.first[i] + core[bc + 1] * u.second[i]);
            for (j, y) in ys.clone().enumerate() {
                let line = [0, 2].map(|c| plane[c] * v.first[j] + plane[c + 1] * v.second[j]);
                let row = &mut values[(x * shape[1] + y) * shape[2]..][zs.clone()];
                for (value, (first, second)) in row.iter_mut().zip(w.first.iter().zip(w.second)) {
                    *value += line[0] * first + line[1] * second;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_halves_every_axis_of_more_than_three_cells() {
        assert_eq!(follow_path([9, 4, 3], 0o7, 0), [0..9, 0..4, 0..3]);
        assert_eq!(follow_path([9, 4, 3], 0o0, 1), [0..5, 0..2, 0..3]);
        assert_eq!(follow_path([9, 4, 3], 0o7, 1), [5..9, 2..4, 0..3]);
        assert_eq!(follow_path([9, 4, 3], 0o21, 2), [3..5, 2..4, 0..3]);
    }
}
