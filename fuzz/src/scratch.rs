//! A temporary folder for each thread, and stores in it.

use std::{
    fs,
    io::Cursor,
    path::{Path, PathBuf},
};

use fieldpack::{PackOptions, Result, silent};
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

thread_local! {
    static FOLDER: TempDir = tempfile::tempdir().unwrap();
}

/// The path of `name` in this thread's folder.
pub fn path(name: &str) -> PathBuf {
    FOLDER.with(|folder| folder.path().join(name))
}

/// Writes `bytes` to the file `name` in this thread's folder, and returns its path.
pub fn file(name: &str, bytes: &[u8]) -> Result<PathBuf> {
    let path = path(name);
    fs::write(&path, bytes)?;
    Ok(path)
}

/// The path of a copy of one of [`STORE_NAMES`], which is made when it is first asked for. Each
/// `target` has copies of its own, since it may damage them.
pub fn store_path(target: &str, name: &str, format: StoreFormat) -> PathBuf {
    let folder = path(target);
    if !folder.exists() {
        let mut archive = zip::ZipArchive::new(Cursor::new(FROZEN_ZIP)).unwrap();
        archive.extract(&folder).unwrap();
        for name in STORE_NAMES {
            let frozen = fieldpack::open(store_in(&folder, name, StoreFormat::Frozen)).unwrap();
            let current = store_in(&folder, name, StoreFormat::Current);
            fieldpack::pack(&frozen, current, &PackOptions::default(), &mut silent).unwrap();
        }
    }
    store_in(&folder, name, format)
}

fn store_in(folder: &Path, name: &str, format: StoreFormat) -> PathBuf {
    match format {
        StoreFormat::Frozen => folder.join(format!("{name}.zarr")),
        StoreFormat::Current => folder.join(format!("{name}-repacked.zarr")),
    }
}
