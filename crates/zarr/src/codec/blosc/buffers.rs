//! One thread's memory for blosc.

use fieldpack_array::Planes;
use fieldpack_runtime::Result;
use zstd::zstd_safe::{CCtx, DCtx};

use crate::codec::interface::room;

#[derive(Default)]
pub(super) struct Buffers {
    /// A shuffled block, somewhere within. See [`aligned_room`].
    pub planes: Vec<u8>,
    pub compressor: Option<CCtx<'static>>,
    pub decompressor: Option<DCtx<'static>>,
}

/// `size` bytes of `buffer` that begin on a cache line, since planes are written a line at a time.
pub(super) fn aligned_room(buffer: &mut Vec<u8>, size: usize) -> Result<&mut [u8]> {
    let room = room(buffer, size + Planes::ALIGNMENT)?;
    let skipped = room.as_ptr().addr().wrapping_neg() % Planes::ALIGNMENT;
    Ok(&mut room[skipped..skipped + size])
}
