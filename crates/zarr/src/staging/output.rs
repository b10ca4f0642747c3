//! What may be replaced by a store, and what passes from the old store to the new.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, ErrorKind},
    num::NonZero,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use fieldpack_runtime::{
    Context, NODE_FILES, Result, bail, ensure, inherit_access, list_tree, parallel, sync_folder,
};

use super::members::{NOT_A_STORE, STORE_EXISTS, is_member};
use crate::{
    json,
    storage::{ZipStaging, has_zip_name},
};

/// Waiting for the disk takes no core, and a journalling file system joins the requests.
pub(super) const SYNC_THREADS: Option<NonZero<usize>> = NonZero::new(16);

/// Where a store is to end up.
pub(super) struct Output {
    pub path: PathBuf,
    pub may_overwrite: bool,
}

impl Output {
    /// Refuses to go on if something is at the output, unless that is a store that may be replaced.
    pub(super) fn check_replaceable(&self) -> Result<()> {
        if has_zip_name(&self.path) {
            return ZipStaging::check_replaceable(&self.path, self.may_overwrite);
        }
        let is_free = self.path.symlink_metadata().is_err();
        if is_free {
            return Ok(());
        }
        let is_store = NODE_FILES
            .iter()
            .any(|name| is_zarr_metadata(&self.path.join(name)));
        ensure!(is_store, Exists, "{}: {NOT_A_STORE}", self.path.display());
        ensure!(
            self.may_overwrite,
            Exists,
            "{}: {STORE_EXISTS}",
            self.path.display()
        );
        Ok(())
    }
}

fn is_zarr_metadata(file: &Path) -> bool {
    let Ok(text) = fs::read(file) else {
        return false;
    };
    json::parse(&text).is_ok_and(|node| node["zarr_format"].is_number())
}

/// Puts all of `new_store` on the disk. If it is to replace a store at `output`, it first gets that
/// store's permissions: folders those of its folder, and files those of its root's metadata.
pub(super) fn settle(new_store: &Path, output: &Path) -> Result<()> {
    let old_metadata = NODE_FILES
        .iter()
        .map(|name| output.join(name))
        .find(|file| file.exists());
    let entries = list_tree(new_store).about(new_store.display())?;
    let mut paths: Vec<PathBuf> = entries
        .iter()
        .map(|entry| new_store.join(&entry.path))
        .collect();
    paths.push(new_store.into());

    let settle_one = |path: &Path| {
        let file = File::open(path)?;
        let is_folder = file.metadata()?.is_dir();
        if let Some(old_metadata) = &old_metadata {
            inherit_access(&file, if is_folder { output } else { old_metadata })?;
        }
        if is_folder {
            sync_folder(path)
        } else {
            file.sync_all()
        }
    };
    parallel::with_threads(SYNC_THREADS, || {
        parallel::for_each(paths.iter(), |path| settle_one(path).about(path.display()))
    })
}

/// Gives `new_store` the files that the user keeps in `old_store`, which also keeps them.
pub(super) fn carry_other_files(old_store: &Path, new_store: &Path) -> Result<()> {
    let mut files = list_tree(old_store).about(old_store.display())?;
    files.retain(|entry| !entry.is_folder);
    let keys: Vec<_> = files
        .iter()
        .map(|file| file.path.to_string_lossy())
        .collect();
    let all_keys: HashSet<&str> = keys.iter().map(AsRef::as_ref).collect();
    for (file, key) in files.iter().zip(&keys) {
        if is_member(key, &all_keys) {
            continue;
        }
        let Err(error) = carry(&file.path, old_store, new_store) else {
            continue;
        };
        let old_file = old_store.join(&file.path);
        if matches!(
            error.kind(),
            ErrorKind::AlreadyExists | ErrorKind::NotADirectory
        ) {
            bail!(
                Exists,
                "{}: it is no part of the old store, and is in the way of the new",
                old_file.display()
            );
        }
        return Err(error).about(old_file.display());
    }
    Ok(())
}

/// Puts the file at `path` within `from` at the same place within `to`, and on the disk.
fn carry(path: &Path, from: &Path, to: &Path) -> io::Result<()> {
    let mut folders: Vec<&Path> = path.ancestors().skip(1).collect();
    folders.reverse();
    for folder in &folders {
        let new_folder = to.join(folder);
        if !new_folder.exists() {
            fs::create_dir(&new_folder)?;
            inherit_access(&File::open(&new_folder)?, &from.join(folder))?;
        }
    }
    link_or_copy(&from.join(path), &to.join(path))?;
    for folder in &folders {
        sync_folder(&to.join(folder))?;
    }
    Ok(())
}

/// Never replaces anything at `new`.
fn link_or_copy(old: &Path, new: &Path) -> io::Result<()> {
    if old.is_symlink() {
        return symlink(fs::read_link(old)?, new);
    }
    let Err(error) = fs::hard_link(old, new) else {
        return Ok(());
    };
    let is_taken = new.symlink_metadata().is_ok();
    if is_taken {
        return Err(error);
    }
    // Some file systems have no links, and a link to another user's file may be forbidden.
    fs::copy(old, new)?;
    File::open(new)?.sync_all()
}
