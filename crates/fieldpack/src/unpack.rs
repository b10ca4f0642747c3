//! From a field to a `.npy` file.

use std::{
    fs::File,
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
};

use fieldpack_array::{Array, Layout, Order, Region, tile_shape};
use fieldpack_dataset::Field;
use fieldpack_formats::npy;
use fieldpack_runtime::{Context, NewFile, Progress, Result, ensure, parallel, start_writeback};

use crate::{limits, open::has_extension};

const TILE_BYTES: usize = 2 << 20;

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

/// A file with such a name would mislead, and one that exists is likely an original.
fn refuse_other_formats(output: &Path) -> Result<()> {
    const OTHERS: [&str; 11] = [
        "vlsv", "nc", "nc4", "cdf", "h5", "hdf5", "npz", "zarr", "vtu", "vti", "csv",
    ];
    ensure!(
        !OTHERS
            .iter()
            .any(|extension| has_extension(output, extension)),
        Usage,
        "{}: unpack writes only .npy files: give the output a name that ends so",
        output.display()
    );
    Ok(())
}

/// Streams `field` to `output`, which appears only when it is whole.
pub fn unpack(
    field: &Field,
    output: impl AsRef<Path>,
    options: &UnpackOptions,
    progress: Progress,
) -> Result<()> {
    let field = &if options.stored {
        field.clone()
    } else {
        field.physical()?
    };
    let output = output.as_ref();
    let data_type = field.data_type();
    let shape = field.shape();
    let name = output.display();
    ensure!(
        matches!(options.order, Order::C | Order::F),
        Usage,
        "a .npy file is in order C or F"
    );
    refuse_other_formats(output)?;
    limits::check_size(field.byte_size()).about(&field.name)?;
    let inputs = [&options.inputs, &field.inputs[..]].concat();
    let staged = NewFile::begin(output, &inputs, options.overwrite)?;
    expect_room(staged.file(), field.byte_size()).about(&name)?;
    let (header, axes) = (
        npy::header(data_type, shape, options.order == Order::F),
        options.order.axes(shape.len())?,
    );
    staged.file().write_all_at(&header, 0).about(&name)?;

    // Writing into reserved space is cheaper. Where there is no such call, the writes still work.
    #[cfg(target_os = "linux")]
    {
        let size = header.len() as u64 + field.byte_size();
        _ = rustix::fs::fallocate(staged.file(), rustix::fs::FallocateFlags::empty(), 0, size);
    }

    // A tile is whole along the file's fastest axes, so it lands there as a few long runs.
    let (layout, size) = (Layout::dense(data_type, shape, &axes), data_type.size());
    let tiles = Region::whole(shape).tiles(&tile_shape(
        &field.tiling().granule,
        shape,
        &axes,
        TILE_BYTES / size,
    ));
    let write = |tile: Region, values: &mut Array| {
        values.reuse(data_type, &tile.shape, &axes)?;
        field.read_into(&tile, &mut values.view_mut())?;
        let outer = axes
            .iter()
            .rposition(|&axis| tile.shape[axis] < shape[axis])
            .unwrap_or(0);
        let runs: Region = axes[..outer].iter().map(|&axis| tile.range(axis)).collect();
        for (run, bytes) in runs
            .clone()
            .indices()
            .zip(values.bytes().chunks(values.bytes().len() / runs.len()))
        {
            let mut index = tile.start.clone();
            axes.iter()
                .zip(run)
                .for_each(|(&axis, at)| index[axis] = at);
            staged
                .file()
                .write_all_at(bytes, (header.len() + layout.place(&index) * size) as u64)
                .about(&name)?;
        }
        Ok(tile)
    };
    let mut progress = fieldpack_runtime::counting(field.byte_size(), progress);
    let mut complete = 0;
    parallel::pipeline_with_scratch(tiles, write, |tile| {
        // The last tile of a layer completes the file up to its own end.
        if axes
            .iter()
            .skip(1)
            .all(|&axis| tile.range(axis).end == shape[axis])
        {
            let last: Vec<usize> = tile.ranges().map(|range| range.end - 1).collect();
            let end = (header.len() + (layout.place(&last) + 1) * size) as u64;
            start_writeback(staged.file(), complete, Some(end));
            complete = end.max(complete);
        }
        progress((tile.len() * size) as u64)
    })?;
    staged.finish()
}

/// Refuses to begin a file that would fill its disk.
fn expect_room(file: &File, size: u64) -> Result<()> {
    // Some file systems do not know their size.
    let Some(disk) = rustix::fs::fstatvfs(file)
        .ok()
        .filter(|disk| disk.f_blocks > 0)
    else {
        return Ok(());
    };
    let free = disk.f_bfree.saturating_mul(disk.f_frsize);
    ensure!(
        size <= free,
        Io,
        "it needs {size} bytes, and its disk has {free} free"
    );
    Ok(())
}
