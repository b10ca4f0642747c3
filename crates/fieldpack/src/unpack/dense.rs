//! Writes a field as bare values at some offset of a file. Every format that `unpack` writes has such
//! arrays.
//!
//! The field is cut into tiles. Each thread reads a tile in the file's order of axes, and writes it
//! straight to its offsets in the file. So memory holds only a tile for each thread.

use std::{fs::File, os::unix::fs::FileExt, path::Path};

use fieldpack_array::{Array, Layout, Order, Region, tile_shape};
use fieldpack_dataset::{Field, Tiling};
use fieldpack_runtime::{Context, Result, parallel, start_writeback};

use crate::waves::AddProgress;

const TILE_BYTES: usize = 2 << 20;
/// A tile that must have long runs in two orders of axes needs more room.
const TRANSPOSED_TILE_BYTES: usize = 8 << 20;
/// Shorter reads cost more in system calls than in copying.
const MIN_RUN_BYTES: usize = 4 << 10;

/// The place of a field's values in a file. They are little-endian.
pub(crate) struct DenseWriter<'a> {
    file: &'a File,
    /// For errors.
    path: &'a Path,
    field: &'a Field,
    offset: u64,
    /// The file's axes, from the slowest to the fastest.
    axes: Vec<usize>,
    layout: Layout,
}

impl<'a> DenseWriter<'a> {
    pub(crate) fn new(
        file: &'a File,
        path: &'a Path,
        field: &'a Field,
        offset: u64,
        order: &Order,
    ) -> Result<Self> {
        let axes = order.axes(field.shape().len())?;
        Ok(Self {
            file,
            path,
            field,
            offset,
            layout: Layout::dense(field.data_type(), field.shape(), &axes),
            axes,
        })
    }

    pub(crate) fn write(&self, add_progress: AddProgress) -> Result<()> {
        let shape = self.field.shape();
        let value_size = self.field.data_type().size();
        let tile_shape = self.tile_shape();

        // The system has been told to write the file to its disk up to this offset.
        let mut flushed = self.offset;
        parallel::pipeline_with_scratch(
            Region::whole(shape).tiles(&tile_shape),
            |tile, buffer| {
                self.write_tile(&tile, buffer)?;
                Ok(tile)
            },
            |tile| {
                if let Some(end) = self.end_of_layer(&tile) {
                    start_writeback(self.file, flushed, Some(end));
                    flushed = flushed.max(end);
                }
                add_progress((tile.len() * value_size) as u64)
            },
        )
    }

    /// A tile is whole along the file's fastest axes, so it lands there as a few long runs. If the
    /// source has another order, it is long along the source's fastest axes too.
    fn tile_shape(&self) -> Vec<usize> {
        let shape = self.field.shape();
        let value_size = self.field.data_type().size();
        let Tiling { granule, axes } = self.field.tiling();
        if axes == self.axes {
            return tile_shape(&granule, shape, &self.axes, TILE_BYTES / value_size);
        }
        let run = tile_shape(&granule, shape, &axes, MIN_RUN_BYTES / value_size);
        tile_shape(&run, shape, &self.axes, TRANSPOSED_TILE_BYTES / value_size)
    }

    /// Reads a tile into `buffer`, and writes each run of values that lie together in the file.
    fn write_tile(&self, tile: &Region, buffer: &mut Array) -> Result<()> {
        buffer.reuse(self.field.data_type(), &tile.shape, &self.axes)?;
        self.field.read_into(tile, &mut buffer.view_mut())?;

        // A run spans the fastest axis along which the tile is not whole, and all faster ones.
        // There is a run for each index along the slower axes.
        let is_partial = |&axis: &usize| tile.shape[axis] < self.field.shape()[axis];
        let slow_axes = &self.axes[..self.axes.iter().rposition(is_partial).unwrap_or(0)];
        let runs: Region = slow_axes.iter().map(|&axis| tile.range(axis)).collect();
        let run_size = buffer.bytes().len() / runs.len();

        let mut first_index = tile.start.clone();
        for (run, bytes) in runs.indices().zip(buffer.bytes().chunks(run_size)) {
            for (&axis, index) in slow_axes.iter().zip(run) {
                first_index[axis] = index;
            }
            let offset = self.offset_of(&first_index);
            self.file
                .write_all_at(bytes, offset)
                .about(self.path.display())?;
        }
        Ok(())
    }

    /// The offset of a value in the file.
    fn offset_of(&self, index: &[usize]) -> u64 {
        self.offset + (self.layout.place(index) * self.field.data_type().size()) as u64
    }

    /// The offset after the last value of `tile`, if it is the last tile of its layer along the
    /// slowest axis. That tile completes the file up to there.
    fn end_of_layer(&self, tile: &Region) -> Option<u64> {
        let reaches_end = |&axis: &usize| tile.range(axis).end == self.field.shape()[axis];
        if !self.axes.iter().skip(1).all(reaches_end) {
            return None;
        }
        let last_index: Vec<usize> = tile.ranges().map(|range| range.end - 1).collect();
        Some(self.offset_of(&last_index) + self.field.data_type().size() as u64)
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use fieldpack_formats::npy::{self, FileOrder};

    use super::*;

    #[test]
    fn tiles_of_any_shape_land_at_their_offsets() {
        let mut random = Rng::with_seed(1);
        for order in [Order::C, Order::F].iter().cycle().take(100) {
            let rank = random.usize(..5);
            let shape: Vec<usize> = (0..rank).map(|_| random.usize(1..6)).collect();
            let tile_shape: Vec<usize> = shape
                .iter()
                .map(|&length| random.usize(1..=length))
                .collect();
            let whole = Region::whole(&shape);
            let values: Vec<u16> = (1..).take(whole.len()).collect();
            let field = Field::from_array("v", Array::of(&values, &shape).unwrap());

            let file = tempfile::NamedTempFile::new().unwrap();
            let file_order = if *order == Order::F {
                FileOrder::Fortran
            } else {
                FileOrder::C
            };
            let header = npy::header(field.data_type(), &shape, file_order);
            file.as_file().write_all_at(&header, 0).unwrap();
            let writer = DenseWriter::new(
                file.as_file(),
                file.path(),
                &field,
                header.len() as u64,
                order,
            )
            .unwrap();
            for tile in whole.tiles(&tile_shape) {
                writer.write_tile(&tile, &mut Array::default()).unwrap();
            }
            let written = crate::open(file.path()).unwrap().fields[0]
                .read_all()
                .unwrap();
            assert_eq!(written.shape(), shape);
            assert_eq!(written.values::<u16>(), values);
        }
    }
}
