//! A temporary folder for each thread, which begins with stores to damage.

use std::{io::Cursor, path::PathBuf};

use fieldpack::{PackOptions, silent};
use tempfile::TempDir;

const FROZEN_ZIP: &[u8] = include_bytes!("../../tests/frozen/format-1.zip");
/// The stores in that archive.
pub const STORE_NAMES: [&str; 5] = ["plain", "markers", "refined", "vdf", "series"];

#[derive(Clone, Copy)]
pub enum StoreFormat {
    /// Format 1, as the archive has it.
    Frozen,
    /// The same, repacked by this build.
    Current,
}

impl StoreFormat {
    fn folder_name(self, store: &str) -> String {
        match self {
            Self::Frozen => format!("{store}.zarr"),
            Self::Current => format!("{store}-repacked.zarr"),
        }
    }
}

thread_local! {
    static FOLDER: TempDir = folder_with_stores();
}

fn folder_with_stores() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let mut archive = zip::ZipArchive::new(Cursor::new(FROZEN_ZIP)).unwrap();
    archive.extract(&folder).unwrap();
    for name in STORE_NAMES {
        let path = |format: StoreFormat| folder.path().join(format.folder_name(name));
        let frozen = fieldpack::open(path(StoreFormat::Frozen)).unwrap();
        let options = PackOptions::default();
        fieldpack::pack(&frozen, path(StoreFormat::Current), &options, &mut silent).unwrap();
    }
    folder
}

/// The path of `name` in this thread's folder.
pub fn path(name: &str) -> PathBuf {
    FOLDER.with(|folder| folder.path().join(name))
}

/// The path of this thread's copy of one of [`STORE_NAMES`].
pub fn store_path(name: &str, format: StoreFormat) -> PathBuf {
    path(&format.folder_name(name))
}
