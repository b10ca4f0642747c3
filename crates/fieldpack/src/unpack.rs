//! From a field to a `.npy` file.
//!
//! The field is cut into tiles. Each thread reads a tile in the file's order of axes, and writes it
//! straight to its offsets in the file. So memory holds only a tile for each thread.

use std::{
    fs::File,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use fieldpack_array::{Array, Layout, Order, Region, tile_shape};
use fieldpack_dataset::Field;
use fieldpack_formats::npy::{self, FileOrder};
use fieldpack_runtime::{
    Context, NewFile, OutputRequest, Progress, Result, counting, ensure, parallel, start_writeback,
};

use crate::{limits, open::has_extension};

const TILE_BYTES: usize = 2 << 20;
/// The extensions of the other formats that users have.
const OTHER_EXTENSIONS: [&str; 12] = [
    "vlsv", "nc", "nc4", "cdf", "h5", "hdf5", "npz", "zarr", "zip", "vtu", "vti", "csv",
];

/// How to write a `.npy` file.
#[derive(Clone, Debug, Default)]
pub struct UnpackOptions {
    /// C or F.
    pub order: Order,
    /// Writes the values as they are stored, and not the [physical](Field::physical) ones.
    pub stored: bool,
    /// Replaces a file at the output, once the new one is whole.
    pub overwrite: bool,
    /// What the field is read from, which is never written to.
    pub inputs: Vec<PathBuf>,
}

/// Streams `field` to `output`, which appears only when it is whole.
pub fn unpack(
    field: &Field,
    output: impl AsRef<Path>,
    options: &UnpackOptions,
    progress: Progress,
) -> Result<()> {
    let output = output.as_ref();
    let field = if options.stored {
        field.clone()
    } else {
        field.physical()?
    };
    ensure!(
        matches!(options.order, Order::C | Order::F),
        Usage,
        "a .npy file is in order C or F"
    );
    refuse_other_formats(output)?;
    limits::check_size(field.byte_size()).about(&field.name)?;

    let inputs = [&options.inputs, &field.inputs[..]].concat();
    let new_file = NewFile::begin(OutputRequest {
        path: output,
        inputs: &inputs,
        overwrite: options.overwrite,
    })?;
    check_free_space(new_file.file(), field.byte_size()).about(output.display())?;
    NpyWriter::begin(new_file.file(), output, &field, &options.order)?.write_values(progress)?;
    new_file.finish()
}

/// A file with the name of another format would mislead, and one that exists is likely an original.
fn refuse_other_formats(output: &Path) -> Result<()> {
    ensure!(
        !OTHER_EXTENSIONS
            .iter()
            .any(|extension| has_extension(output, extension)),
        Usage,
        "{}: unpack writes only .npy files: give the output a name that ends so",
        output.display()
    );
    Ok(())
}

/// Refuses to begin a file that would fill its disk.
fn check_free_space(file: &File, size: u64) -> Result<()> {
    // Some file systems do not know their size.
    if let Ok(disk) = rustix::fs::fstatvfs(file)
        && disk.f_blocks > 0
    {
        let free = disk.f_bfree.saturating_mul(disk.f_frsize);
        ensure!(
            size <= free,
            Io,
            "it needs {size} bytes, and its disk has {free} free"
        );
    }
    Ok(())
}

/// A `.npy` file that has its header.
struct NpyWriter<'a> {
    file: &'a File,
    /// For errors.
    path: &'a Path,
    field: &'a Field,
    header_size: usize,
    /// The file's axes, from the slowest to the fastest.
    axes: Vec<usize>,
    layout: Layout,
}

impl<'a> NpyWriter<'a> {
    fn begin(file: &'a File, path: &'a Path, field: &'a Field, order: &Order) -> Result<Self> {
        let file_order = if *order == Order::F {
            FileOrder::Fortran
        } else {
            FileOrder::C
        };
        let header = npy::header(field.data_type(), field.shape(), file_order);
        let axes = order.axes(field.shape().len())?;
        file.write_all_at(&header, 0).about(path.display())?;

        // Writing into reserved space is cheaper. Without this call, the writes still work.
        #[cfg(target_os = "linux")]
        {
            let size = header.len() as u64 + field.byte_size();
            _ = rustix::fs::fallocate(file, rustix::fs::FallocateFlags::empty(), 0, size);
        }

        Ok(Self {
            file,
            path,
            field,
            header_size: header.len(),
            layout: Layout::dense(field.data_type(), field.shape(), &axes),
            axes,
        })
    }

    fn write_values(&self, progress: Progress) -> Result<()> {
        let shape = self.field.shape();
        let value_size = self.field.data_type().size();
        // A tile is whole along the file's fastest axes, so it lands there as a few long runs.
        let granule = self.field.tiling().granule;
        let tile_shape = tile_shape(&granule, shape, &self.axes, TILE_BYTES / value_size);

        let mut add_progress = counting(self.field.byte_size(), progress);
        // The system has been told to write the file to its disk up to this offset.
        let mut flushed = 0;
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
        (self.header_size + self.layout.place(index) * self.field.data_type().size()) as u64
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
            let writer = NpyWriter::begin(file.as_file(), file.path(), &field, order).unwrap();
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

    #[test]
    fn the_names_of_other_formats_are_refused() {
        assert!(refuse_other_formats(Path::new("bulk.VLSV")).is_err());
        assert!(refuse_other_formats(Path::new("bulk.vlsv.npy")).is_ok());
    }
}
