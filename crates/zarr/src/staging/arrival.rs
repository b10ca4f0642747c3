//! Moves the files by which a store grows to their places.
//!
//! They come into the store all at once, as the folder [`ARRIVING`], and from then on fieldpack reads
//! the grown store. Other programs read the old one until the root's metadata has moved, which is
//! last. A shard that is replaced before that still has all that the old one had. If a run dies
//! here, the next one for the same store moves the rest.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use fieldpack_runtime::{Context, Result, inherit_access, list_tree, parallel, sync_folder};

use super::{claim::remove_folder, output::SYNC_THREADS};
use crate::{
    path::ZARR_JSON,
    storage::generation::{ARRIVING, FILES},
};

/// Moves the files that have arrived in `store`, if there are any. The caller must have its claim.
pub(super) fn move_to_places(store: &Path) -> Result<()> {
    let arriving = store.join(ARRIVING);
    let files = arriving.join(FILES);
    if files.join(ZARR_JSON).exists() {
        move_files(&files, store)?;
    }
    remove_folder(&arriving)
}

fn move_files(from: &Path, store: &Path) -> Result<()> {
    let mut folders = BTreeSet::from([store.to_owned()]);
    let mut keys: Vec<PathBuf> = Vec::new();
    for entry in list_tree(from).about(from.display())? {
        if entry.is_folder {
            let folder = store.join(&entry.path);
            make_folder(&folder, store).about(folder.display())?;
            folders.insert(folder);
        } else if entry.path != Path::new(ZARR_JSON) {
            keys.push(entry.path);
        }
    }
    // An array's metadata must not show steps whose chunks are yet to come.
    keys.sort_by_key(|key| key.ends_with(ZARR_JSON));
    let move_file = |key: &Path| fs::rename(from.join(key), store.join(key)).about(key.display());
    for key in &keys {
        move_file(key)?;
    }
    parallel::with_threads(SYNC_THREADS, || {
        parallel::for_each(folders.iter(), |folder| {
            sync_folder(folder).about(folder.display())
        })
    })?;
    move_file(Path::new(ZARR_JSON))?;
    sync_folder(store).about(store.display())
}

/// Makes a folder for a new array or group, which is as open as the `store` is.
fn make_folder(folder: &Path, store: &Path) -> io::Result<()> {
    if folder.exists() {
        return Ok(());
    }
    fs::create_dir(folder)?;
    inherit_access(&File::open(folder)?, store)
}
