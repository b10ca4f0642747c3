//! Notices that an input has been changed or replaced, without keeping it open.

use std::{path::Path, time::SystemTime};

use crate::{Result, ensure};

/// The files that make a folder a group or an array of Zarr, and so the root of a store: that of
/// version 3, and those of version 2.
pub const NODE_FILES: [&str; 3] = ["zarr.json", ".zgroup", ".zarray"];

/// What tells an input from a later one at its path: the size and the modification time of a file,
/// or of a store's root metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// `None` if there is no such file.
    version: Option<FileVersion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct FileVersion {
    size: u64,
    modified: SystemTime,
}

impl FileVersion {
    fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        Some(Self {
            size: metadata.len(),
            modified: metadata.modified().ok()?,
        })
    }
}

impl Stamp {
    /// The stamp of the file or store that is at `path` now.
    pub fn of(path: &Path) -> Self {
        for name in NODE_FILES {
            let stamp = Self::of_file(&path.join(name));
            if stamp.version.is_some() {
                return stamp;
            }
        }
        Self::of_file(path)
    }

    /// As [`Stamp::of`], for a path that is known not to be a store.
    pub fn of_file(path: &Path) -> Self {
        Self {
            version: FileVersion::of(path),
        }
    }

    /// Refuses an input that is no longer the one that had this stamp.
    pub fn expect(self, path: &Path) -> Result<()> {
        ensure!(
            self == Self::of(path),
            Io,
            "{}: it has changed since it was opened",
            path.display()
        );
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::fs::{self, File};

    use super::*;

    #[test]
    fn a_new_time_is_a_change_even_at_the_same_size() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("input");
        let file = File::create(&path).unwrap();
        let stamp = Stamp::of(&path);
        assert!(stamp.expect(&path).is_ok());
        file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        assert!(stamp.expect(&path).is_err());
    }

    #[test]
    fn a_store_changes_with_its_root_metadata_alone() {
        let store = tempfile::tempdir().unwrap();
        let root = store.path().join(".zgroup");
        fs::write(&root, "{}").unwrap();
        let stamp = Stamp::of(store.path());
        fs::write(store.path().join("notes"), "beside the point").unwrap();
        assert!(stamp.expect(store.path()).is_ok());
        fs::write(&root, "{ }").unwrap();
        assert!(stamp.expect(store.path()).is_err());
    }
}
