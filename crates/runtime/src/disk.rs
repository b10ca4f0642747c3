//! Getting files onto the disk, who may open them, and what they take there.

use std::{
    fs::{self, File, Permissions},
    io,
    os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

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

/// The folder that `path` is in.
pub fn folder_of(path: &Path) -> &Path {
    let folder = path
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    folder.unwrap_or(Path::new("."))
}

/// Puts the names in a folder on the disk.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|opened| opened.sync_all()) {
        // Some file systems cannot sync a folder, and some folders can be written but not opened.
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported | PermissionDenied) => {
            Ok(())
        }
        synced => synced,
    }
}

/// Puts the name that `path` has just been given on the disk.
pub fn sync_name(path: &Path) -> io::Result<()> {
    sync_folder(folder_of(path))
}

/// Opens the `new` file or folder to those that the `old` one is open to, and to no others.
pub fn inherit_access(new: &File, old: &Path) -> io::Result<()> {
    const GROUP_BITS: u32 = 0o070;
    let wanted = old.metadata()?;
    let present = new.metadata()?;
    // Its owner must be able to go on writing it, and to remove it.
    let mut mode = wanted.mode() & 0o7777 | if present.is_dir() { 0o700 } else { 0o600 };
    if present.gid() != wanted.gid() && fchown(new, None, Some(wanted.gid())).is_err() {
        // The rights were meant for a group that this user is not in.
        mode &= !GROUP_BITS;
    }
    #[cfg(target_os = "linux")]
    inherit_access_lists(new, old)?;
    // Some file systems have one mode for all, and refuse to set it.
    if new.metadata()?.mode() & 0o7777 != mode {
        new.set_permissions(Permissions::from_mode(mode))?;
    }
    Ok(())
}

#[cfg(target_os = "linux")]
fn inherit_access_lists(new: &File, old: &Path) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fremovexattr, fsetxattr, getxattr};
    let mut list = [0; 4096];
    for name in ["system.posix_acl_access", "system.posix_acl_default"] {
        match getxattr(old, name, &mut list) {
            Ok(length) => fsetxattr(new, name, &list[..length], XattrFlags::empty())?,
            Err(_) => _ = fremovexattr(new, name),
        }
    }
    Ok(())
}

/// A file, a folder or a link that [`list_tree`] has found.
pub struct TreeEntry {
    /// From the folder that was listed.
    pub path: PathBuf,
    /// False for a link to one.
    pub is_folder: bool,
}

/// All that is in a folder and below it, in order of name. Links are not followed.
pub fn list_tree(folder: &Path) -> io::Result<Vec<TreeEntry>> {
    let mut entries = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let entry = entry?;
        let path = entry
            .path()
            .strip_prefix(folder)
            .unwrap_or(entry.path())
            .to_owned();
        entries.push(TreeEntry {
            path,
            is_folder: entry.file_type().is_dir(),
        });
    }
    Ok(entries)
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
