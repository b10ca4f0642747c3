//! How long work reports its progress, and is cancelled.

use crate::Result;

/// Told how many bytes of long work are done, and about how many there are in all. It is called
/// on the caller's thread, and an error from it stops the work.
pub type Progress<'a> = &'a mut dyn FnMut(u64, u64) -> Result<()>;

/// A [`Progress`] that does nothing.
pub fn silent(_done: u64, _total: u64) -> Result<()> {
    Ok(())
}

/// Turns the sizes of finished pieces into totals.
pub fn counting(total: u64, progress: Progress<'_>) -> impl FnMut(u64) -> Result<()> {
    let mut done = 0;
    move |bytes| {
        done += bytes;
        progress(done.min(total), total)
    }
}
