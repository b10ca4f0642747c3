//! Reads the fields of a compressed record, which are packed and little-endian.

use bytemuck::Pod;
use fieldpack_runtime::{Result, error};

/// Takes one field after another. Nothing is allocated unless the record has the bytes for it.
pub(super) struct RecordReader<'a> {
    rest: &'a [u8],
}

impl<'a> RecordReader<'a> {
    pub(super) fn new(record: &'a [u8]) -> Self {
        Self { rest: record }
    }

    pub(super) fn bytes(&mut self, count: usize) -> Result<&'a [u8]> {
        let bytes = self.rest.split_off(..count);
        bytes.ok_or_else(|| error!(Damaged, "its record is too short"))
    }

    /// A number, or an array of them.
    pub(super) fn value<T: Pod>(&mut self) -> Result<T> {
        self.bytes(size_of::<T>()).map(bytemuck::pod_read_unaligned)
    }

    /// A count or a size, which is stored as a `u64`.
    pub(super) fn count(&mut self) -> Result<usize> {
        Ok(self.value::<u64>()? as usize)
    }

    pub(super) fn values<T: Pod>(&mut self, count: usize) -> Result<Vec<T>> {
        self.bytes(count.saturating_mul(size_of::<T>()))
            .map(bytemuck::pod_collect_to_vec)
    }

    /// The bytes that have not been taken.
    pub(super) fn rest(self) -> &'a [u8] {
        self.rest
    }
}
