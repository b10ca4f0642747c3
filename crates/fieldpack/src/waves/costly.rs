//! Computes a costly field once, into a temporary file.
//!
//! A pack may read a field to find its range, to try codecs on it, and to encode it. From a file that
//! costs little, but Dask would run its tasks each time.

use std::{fs::File, path::Path, sync::Arc};

use fieldpack_array::{Endian, Layout, Order};
use fieldpack_dataset::{DenseFile, Field};
use fieldpack_runtime::{InputFile, Result};
use rustix::{
    fs::{FallocateFlags, fallocate, fstatvfs},
    io::Errno,
};

use super::{AddProgress, temporary_file_beside};
use crate::unpack::DenseWriter;

/// What errors call the file.
const SUBJECT: &str = "the temporary file for computed values";

/// A larger field is worth its disk only if all of it would otherwise be computed twice.
const MAX_BYTES_FOR_ONE_PASS: u64 = 1 << 30;

/// `field` from a nameless file beside `store`, if that is worth it and there is room.
pub(crate) fn computed_once(
    field: &Field,
    has_two_passes: bool,
    store: &Path,
    progress: AddProgress,
) -> Result<Field> {
    let size = field.byte_size();
    let is_worthwhile = has_two_passes || size <= MAX_BYTES_FOR_ONE_PASS;
    if !is_worthwhile {
        return Ok(field.keeping_huge_granules());
    }
    let Some(file) = file_with_room(size, store) else {
        return Ok(field.keeping_huge_granules());
    };
    let name = Path::new(SUBJECT);
    // Nothing is packed yet, so this adds no progress. It only lets the caller interrupt.
    let mut allow_interrupt = |_| progress(0);
    DenseWriter::new(&file, name, field, 0, &Order::C)?.write(&mut allow_interrupt)?;
    let source = DenseFile {
        file: Arc::new(InputFile::growing(file, name)?),
        offset: 0,
        layout: Layout::c_order(field.data_type(), field.shape()),
        endian: Endian::Little,
    };
    let computed = Field::new("", field.data_type(), field.shape(), source);
    Ok(computed.described_as(field).with_dims(field.dims()))
}

/// A file of `size` bytes, if as many again are then left for the store.
fn file_with_room(size: u64, store: &Path) -> Option<File> {
    let file = temporary_file_beside(store).ok()?;
    let disk = fstatvfs(&file).ok()?;
    if disk.f_bavail.saturating_mul(disk.f_frsize) / 2 < size {
        return None;
    }
    // Only reserving the space shows whether a quota allows it. Not every file system can.
    match fallocate(&file, FallocateFlags::empty(), 0, size) {
        Ok(()) | Err(Errno::OPNOTSUPP) => Some(file),
        Err(_) => None,
    }
}
