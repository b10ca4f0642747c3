//! Tells a store that has grown from one that has been replaced.
//!
//! A store grows in its own folder, and is replaced by another folder. While it grows, its new files
//! are first in [`ARRIVING`], where they count already, and are then moved to their places.

use std::{
    fs::File,
    io::Read,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::SystemTime,
};

use fieldpack_runtime::Stamp;

use crate::path::ZARR_JSON;

/// The folder in a store that is there only while new files are moved in.
pub(crate) const ARRIVING: &str = ".fieldpack-arriving";
/// The folder in [`ARRIVING`] that has the files under their keys. One level higher, other programs
/// would take it for a group.
pub(crate) const FILES: &str = "files";
/// How the root's file begins if we wrote it. The checksum's digits come next.
pub(crate) const ROOT_START: &str =
    r#"{"zarr_format":3,"node_type":"group","attributes":{"fieldpack_checksum":""#;

/// The state of a store's folder at some moment.
#[derive(Debug)]
pub(super) struct Generation {
    folder: Option<FolderId>,
    arriving: Option<FolderId>,
    pub root: Stamp,
}

/// An inode's number is used again, but not at the same time.
#[derive(Clone, Copy, Debug, PartialEq)]
struct FolderId {
    inode: u64,
    created: Option<SystemTime>,
}

impl FolderId {
    fn of(path: &Path) -> Option<Self> {
        let status = path.metadata().ok()?;
        Some(Self {
            inode: status.ino(),
            created: status.created().ok(),
        })
    }
}

impl Generation {
    /// That of the store which is at `path` now.
    pub(super) fn of(path: &Path) -> Self {
        // The root moves last. In this order, a growth is seen in one or the other.
        let arriving = FolderId::of(&path.join(ARRIVING));
        Self {
            folder: FolderId::of(path),
            arriving,
            root: Stamp::of(path),
        }
    }

    /// Where to look first for the files of the store at `path`, if it was growing.
    pub(super) fn arriving_files(&self, path: &Path) -> Option<PathBuf> {
        self.arriving.map(|_| path.join(ARRIVING).join(FILES))
    }

    /// Whether the store at `path` is still this one, and has grown since.
    pub(super) fn has_grown(&self, path: &Path) -> bool {
        let now = Self::of(path);
        let has_new_files = now.arriving.is_some() && now.arriving != self.arriving;
        let has_new_root = now.root != self.root && is_our_root(&path.join(ZARR_JSON));
        now.folder == self.folder && (has_new_files || has_new_root)
    }
}

fn is_our_root(path: &Path) -> bool {
    let mut start = [0; ROOT_START.len()];
    let outcome = File::open(path).and_then(|mut file| file.read_exact(&mut start));
    outcome.is_ok() && start == ROOT_START.as_bytes()
}
