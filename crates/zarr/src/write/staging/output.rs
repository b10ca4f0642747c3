//! What may be replaced by a store, and what passes from the old store to the new.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::ErrorKind,
    path::{Path, PathBuf},
};

use fieldpack_runtime::{
    Context, Result, bail, ensure, inherit_access, list_tree, parallel, sync_folder,
};

use crate::write::members::{NODE_FILES, is_member};

pub(super) fn check_replaceable(output: &Path, overwrite: bool) -> Result<()> {
    if output.symlink_metadata().is_err() {
        return Ok(());
    }
    let is_node = |name: &&str| {
        let node = fs::read(output.join(name))
            .ok()
            .and_then(|text| crate::json::parse(&text).ok());
        node.is_some_and(|node| node["zarr_format"].is_number())
    };
    let is_store = NODE_FILES.iter().any(is_node);
    ensure!(
        is_store,
        Exists,
        "{}: it exists and is not a Zarr store, so it is never replaced: choose another name",
        output.display()
    );
    ensure!(
        overwrite,
        Exists,
        "{}: it exists: add --overwrite to replace it",
        output.display()
    );
    Ok(())
}

/// Puts all of a new `store` on the disk. If it is to replace one at `output`, it first gets the
/// permissions that that has.
pub(super) fn settle(store: &Path, output: &Path) -> Result<()> {
    let old_file = NODE_FILES
        .iter()
        .map(|name| output.join(name))
        .find(|file| file.exists());
    let mut paths: Vec<PathBuf> = list_tree(store)
        .about(store.display())?
        .iter()
        .map(|entry| store.join(&entry.path))
        .collect();
    paths.push(store.into());
    let settle = |path: &PathBuf| {
        let file = File::open(path)?;
        let is_folder = file.metadata()?.is_dir();
        if let Some(old_file) = &old_file {
            inherit_access(&file, if is_folder { output } else { old_file })?;
        }
        if is_folder {
            sync_folder(path)
        } else {
            file.sync_all()
        }
    };
    // Waiting for the disk takes no core, and a journalling file system joins the requests.
    parallel::with_threads(16.try_into().ok(), || {
        parallel::for_each(paths.iter(), |path| settle(path).about(path.display()))
    })
}

/// Gives the new `store` the files that the user keeps in the one at `output`. That keeps them too.
pub(super) fn carry_other_files(store: &Path, output: &Path) -> Result<()> {
    let mut files = list_tree(output).about(output.display())?;
    files.retain(|entry| !entry.is_folder);
    let keys: Vec<_> = files
        .iter()
        .map(|entry| entry.path.to_string_lossy())
        .collect();
    let all: HashSet<&str> = keys.iter().map(|key| &**key).collect();
    for (entry, _) in files
        .iter()
        .zip(&keys)
        .filter(|(_, key)| !is_member(key, &all))
    {
        let old = output.join(&entry.path);
        match carry(&entry.path, output, store) {
            Err(error)
                if matches!(
                    error.kind(),
                    ErrorKind::AlreadyExists | ErrorKind::NotADirectory
                ) =>
            {
                bail!(
                    Exists,
                    "{}: it is no part of the old store, and is in the way of the new",
                    old.display()
                )
            }
            carried => carried.about(old.display())?,
        }
    }
    Ok(())
}

/// Puts the file at `path` within `from` at the same place within `to`.
fn carry(path: &Path, from: &Path, to: &Path) -> std::io::Result<()> {
    let mut folders: Vec<&Path> = path.ancestors().skip(1).collect();
    folders.reverse();
    for folder in folders.iter().filter(|folder| !to.join(folder).exists()) {
        fs::create_dir(to.join(folder))?;
        inherit_access(&File::open(to.join(folder))?, &from.join(folder))?;
    }
    let old = from.join(path);
    let new = to.join(path);
    if old.is_symlink() {
        std::os::unix::fs::symlink(fs::read_link(&old)?, &new)?;
    } else if let Err(error) = fs::hard_link(&old, &new) {
        // Some file systems have no links, and a link to another user's file may be forbidden.
        if new.symlink_metadata().is_ok() {
            return Err(error);
        }
        fs::copy(&old, &new)?;
        File::open(&new)?.sync_all()?;
    }
    folders
        .iter()
        .try_for_each(|folder| sync_folder(&to.join(folder)))
}
