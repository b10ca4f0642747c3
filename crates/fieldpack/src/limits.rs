//! The limits of work that reads everything. A small file can claim any size, and be all fill.

use fieldpack_runtime::{Result, ensure};

/// That is 2^22 shards of the usual size, whose digests take half the room that metadata has.
const MOST_BYTES: u64 = 1 << 48;
const MOST_SHARDS: u64 = 1 << 22;

/// Refuses to go through so many bytes of values.
pub(crate) fn check_size(bytes: u64) -> Result<()> {
    ensure!(
        bytes <= MOST_BYTES,
        Unsupported,
        "its values take {} TiB or more, above the limit of 256 TiB",
        bytes >> 40
    );
    Ok(())
}

/// Refuses an array of so many shards, or of so many chunks that are files of their own.
pub(crate) fn check_shards(count: u64) -> Result<()> {
    ensure!(
        count <= MOST_SHARDS,
        Unsupported,
        "it would take {count} files, above the limit of 2^22: give it larger chunks"
    );
    Ok(())
}
