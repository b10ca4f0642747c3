//! Getting files onto the disk, and finding what is there.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

/// Sends what has been written of a file on its way to the disk, from byte `start` on.
///
/// Linux would keep it in memory until the file is synced, and the writer would then wait for the
/// disk to take it all. `end` is `None` for a file that is complete. Otherwise the bytes must all
/// be written up to there, and only whole batches are sent. On other systems this does nothing.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn start_writeback(file: &File, start: u64, end: Option<u64>) {
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{Advice, fadvise};

        const BATCH_SIZE: u64 = 4 << 20;
        let start = start - start % BATCH_SIZE;
        let length = match end {
            // No length means up to the end of the file.
            None => None,
            Some(end) => {
                let end = end - end % BATCH_SIZE;
                if end <= start {
                    return;
                }
                std::num::NonZero::new(end - start)
            }
        };
        // This advice starts writing the pages, and drops only those that are clean already. If it
        // fails, nothing but time is lost.
        _ = fadvise(file, start, length, Advice::DontNeed);
    }
}

/// The folder that `path` is in. For a bare name, that is `.`.
pub fn folder_of(path: &Path) -> &Path {
    match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    }
}

/// Waits until the names in a folder are on the disk.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, Unsupported};

    match File::open(folder).and_then(|opened| opened.sync_all()) {
        // Some file systems cannot sync a folder, and some folders can be written but not opened.
        Err(error) if matches!(error.kind(), InvalidInput | Unsupported | PermissionDenied) => {
            Ok(())
        }
        outcome => outcome,
    }
}

/// Waits until the name that `path` has just been given is on the disk.
pub fn sync_name(path: &Path) -> io::Result<()> {
    sync_folder(folder_of(path))
}

/// A file, a folder or a link that [`list_tree`] has found.
#[non_exhaustive]
pub struct TreeEntry {
    /// The path from the folder that was listed.
    pub path: PathBuf,
    /// Whether it is a folder. A link to a folder is not.
    pub is_folder: bool,
}

/// All that is in a folder and below it, in order of name. Links are not followed.
pub fn list_tree(folder: &Path) -> io::Result<Vec<TreeEntry>> {
    let mut entries = Vec::new();
    for entry in WalkDir::new(folder).min_depth(1).sort_by_file_name() {
        let entry = entry?;
        let relative_path = entry.path().strip_prefix(folder).unwrap_or(entry.path());
        entries.push(TreeEntry {
            path: relative_path.to_owned(),
            is_folder: entry.file_type().is_dir(),
        });
    }
    Ok(entries)
}

/// The size in bytes of a file, or of all the files in a folder and below it.
pub fn size_on_disk(path: &Path) -> io::Result<u64> {
    let metadata = path.metadata()?;
    if !metadata.is_dir() {
        return Ok(metadata.len());
    }
    let mut size = 0;
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        // Links to folders are not followed, since they may form a cycle.
        let is_link_to_folder = entry.file_type()?.is_symlink() && entry.path().is_dir();
        if !is_link_to_folder {
            size += size_on_disk(&entry.path())?;
        }
    }
    Ok(size)
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    /// Files of 3 and 5 bytes, a link to the first, and a link that forms a cycle.
    fn tree_with_links() -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        let path = |name| root.path().join(name);
        fs::create_dir(path("inner")).unwrap();
        fs::write(path("three"), "123").unwrap();
        fs::write(path("inner/five"), "12345").unwrap();
        symlink(path("three"), path("alias")).unwrap();
        symlink(root.path(), path("inner/cycle")).unwrap();
        root
    }

    #[test]
    fn a_listing_is_sorted_and_follows_no_link() {
        let entries = list_tree(tree_with_links().path()).unwrap();
        let paths = entries.iter().map(|entry| entry.path.to_str().unwrap());
        assert!(paths.eq(["alias", "inner", "inner/cycle", "inner/five", "three"]));
        let are_folders = entries.iter().map(|entry| entry.is_folder);
        assert!(are_folders.eq([false, true, false, false, false]));
    }

    #[test]
    fn a_size_counts_linked_files_but_not_linked_folders() {
        assert_eq!(size_on_disk(tree_with_links().path()).unwrap(), 3 + 5 + 3);
    }

    #[test]
    fn a_bare_name_is_in_the_current_folder() {
        assert_eq!(folder_of(Path::new("name")), Path::new("."));
        assert_eq!(folder_of(Path::new("run/name")), Path::new("run"));
    }
}
