//! Computes a costly field once, into a temporary file.
//!
//! A pack may read a field to find its range, to try codecs on it, and to encode it. From a file that
//! costs little, but Dask would run its tasks each time.

use std::{fs::File, path::Path, sync::Arc};

use fieldpack_array::{Endian, Layout, Order};
use fieldpack_dataset::{DenseFile, Field};
use fieldpack_runtime::{InputFile, Result, folder_of};
use rustix::fs::{FallocateFlags, fallocate};

use super::AddProgress;
use crate::unpack::DenseWriter;

/// What errors call the file.
const SUBJECT: &str = "the temporary file for computed values";

/// `field` from a nameless file beside `store`. Where there is no room for that, it is unchanged.
pub(crate) fn computed_once(field: &Field, store: &Path, progress: AddProgress) -> Result<Field> {
    let Some(file) = file_with_room(field.byte_size(), store) else {
        return Ok(field.keeping_huge_granules());
    };
    let name = Path::new(SUBJECT);
    DenseWriter::new(&file, name, field, 0, &Order::C)?.write(&mut |_| progress(0))?;
    let source = DenseFile {
        file: Arc::new(InputFile::growing(file, name)?),
        offset: 0,
        layout: Layout::c_order(field.data_type(), field.shape()),
        endian: Endian::Little,
    };
    let computed = Field::new("", field.data_type(), field.shape(), source);
    Ok(computed.described_as(field).with_dims(field.dims()))
}

/// A file of `size` bytes, if as many again are then left for the store. Reserving the space is the
/// only way to ask that also knows of quotas.
fn file_with_room(size: u64, store: &Path) -> Option<File> {
    let file = tempfile::tempfile_in(folder_of(store)).ok()?;
    fallocate(&file, FallocateFlags::empty(), 0, size.saturating_mul(2)).ok()?;
    file.set_len(size).ok()?;
    Some(file)
}
