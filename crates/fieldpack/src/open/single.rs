//! Opens one input, which is a file or a Zarr store.

use std::{path::Path, sync::Arc};

use fieldpack_dataset::{Dataset, SourceFile};
use fieldpack_runtime::{Context, Result, bail, ensure, size_on_disk};
use fieldpack_zarr::{Folder, Remote, Staging, Storage, Store, ZipStorage, separate_notes};

use super::{formats::open_file, zipped::zip_on_server};
use crate::{OpenOptions, form};

/// Opens the file or store at `path`, and notes in the dataset where it came from.
pub(super) fn open_one(path: &Path, options: &OpenOptions) -> Result<Dataset> {
    // A URL with a password is refused before it can be named in an error.
    Remote::at(path)?;
    // Going through the components drops a slash at the end.
    let subject = path.components().as_path().display();
    let mut dataset = open_file_or_store(path, options).about(subject)?;
    dataset.inputs = vec![path.into()];
    dataset.reading = format!("{options:?}");
    if dataset.sources.is_empty() && dataset.series.is_none() {
        dataset.sources = vec![as_source(path)?];
    }
    Ok(dataset)
}

fn open_file_or_store(path: &Path, options: &OpenOptions) -> Result<Dataset> {
    // What does not exist here may be a URL, or a store that is being written or replaced.
    // It is looked at only once, since such a store may appear at any moment.
    let is_file = path.metadata().is_ok_and(|status| !status.is_dir());
    if !is_file {
        let store = Store::open(storage_at(path)?)?;
        return form::restore(&store, path, options.clone());
    }
    if options.raw.is_none()
        && let Some(zip) = ZipStorage::in_file(path)?
    {
        return form::restore(&Store::open(Arc::new(zip))?, path, options.clone());
    }
    let mut dataset = open_file(path, options)?;
    separate_notes(&mut dataset)?;
    options.complete(dataset, path)
}

fn as_source(path: &Path) -> Result<SourceFile> {
    // A store's size stays unknown, since it would take a walk through all its chunks.
    let bytes = if path.is_file() {
        size_on_disk(path)?
    } else {
        0
    };
    Ok(SourceFile {
        name: SourceFile::name_of(path),
        bytes,
        ..SourceFile::default()
    })
}

/// Where the objects of the store at `path` are: behind a URL, in a folder or in a zip file.
pub(crate) fn storage_at(path: &Path) -> Result<Arc<dyn Storage>> {
    if let Some(zip) = zip_on_server(path)? {
        return Ok(Arc::new(zip));
    }
    if let Some(remote) = Remote::at(path)? {
        return Ok(Arc::new(remote));
    }
    if let Some(displaced) = Staging::displaced(path) {
        return Ok(Arc::new(Folder::at(&displaced)));
    }
    let name = path.display();
    if !path.exists() && Staging::folder_for(path).exists() {
        bail!(
            Damaged,
            "{name}: it is unfinished: its pack is still running, or can go on with --resume"
        );
    }
    if path.is_file()
        && let Some(zip) = ZipStorage::in_file(path)?
    {
        return Ok(Arc::new(zip));
    }
    let is_folder = path.metadata().about(&name)?.is_dir();
    ensure!(is_folder, Damaged, "{name}: it is not a Zarr store");
    Ok(Arc::new(Folder::at(path)))
}
