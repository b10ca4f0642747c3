//! Getting files onto the disk, and what they take there.

use std::{
    fs::{self, File},
    io,
    path::Path,
};

/// Sends what has been written of a file on its way to the disk, from byte `start` on.
///
/// Linux would keep it in memory until the file is synced, and the writer would then wait for the
/// disk to take it all. `end` is `None` for a file that is complete. Otherwise the bytes must all be
/// written up to there, and only whole batches are sent.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn start_writeback(file: &File, start: u64, end: Option<u64>) {
    #[cfg(target_os = "linux")]
    {
        const BATCH: u64 = 4 << 20;
        let start = start - start % BATCH;
        let length = end.map(|end| (end - end % BATCH).saturating_sub(start));
        if length != Some(0) {
            // This advice starts writing the pages, and drops only those that are clean already.
            let length = length.and_then(std::num::NonZero::new);
            _ = rustix::fs::fadvise(file, start, length, rustix::fs::Advice::DontNeed);
        }
    }
}

/// Puts the name that `path` has just been given on the disk, by syncing its folder.
pub fn sync_name(path: &Path) {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    // Some file systems cannot sync a folder, and some folders can be written but not opened.
    _ = File::open(folder.unwrap_or(Path::new("."))).and_then(|folder| folder.sync_all());
}

/// The size of a file, or of all the files in a folder and below it.
pub fn size_on_disk(path: &Path) -> io::Result<u64> {
    let status = path.metadata()?;
    if !status.is_dir() {
        return Ok(status.len());
    }
    let mut size = 0;
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        // Links to folders may form a cycle.
        if !(entry.file_type()?.is_symlink() && entry.path().is_dir()) {
            size += size_on_disk(&entry.path())?;
        }
    }
    Ok(size)
}
