//! The limits of work that reads everything. A small file can claim any size, and be all fill.

use fieldpack_runtime::{Result, ensure};

/// The digests of so many shards take half the room that a store's metadata may have.
const MAX_SHARDS: u64 = 1 << 22;
/// That many shards of the usual size hold this much.
const MAX_BYTES: u64 = 1 << 48;
const TIB: u64 = 1 << 40;

/// Refuses to go through more bytes of values than the limit.
pub(crate) fn check_size(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MAX_BYTES,
        Unsupported,
        "its values take {} TiB or more, above the limit of 256 TiB",
        bytes / TIB
    );
    Ok(())
}

/// Refuses an array of too many shards, or of too many chunks that are files of their own.
pub(crate) fn check_shards(count: u64) -> Result<()> {
    ensure!(
        count <= MAX_SHARDS,
        Unsupported,
        "it would take {count} files, above the limit of 2^22: give it larger chunks"
    );
    Ok(())
}
