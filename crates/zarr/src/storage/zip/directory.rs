//! The entries of a zip file, and the store among them.
//!
//! We and zarr-python put a store at the top of the file. `zip -r` puts it in a folder.

use std::{collections::BTreeMap, ops::Bound, sync::OnceLock};

use fieldpack_runtime::{NODE_FILES, Result, bail};
use zip::{CompressionMethod, read::ZipArchiveMetadata};

use super::archive::reading_error;

/// One object of the store.
pub(super) struct Entry {
    /// Its number among all entries of the file.
    pub index: usize,
    /// The size of the object, however it is stored.
    pub size: u64,
    pub crc32: u32,
    /// Whether its bytes are in the file as they are, so that any of them can be read alone.
    pub is_plain: bool,
    /// Where its bytes begin. Only the header before them says, so that is read on first use.
    pub start: OnceLock<u64>,
}

pub(super) struct Directory {
    /// The store's objects, and the user's other files among them, by their keys.
    pub entries: BTreeMap<String, Entry>,
    /// The files that are outside the store's folder, by their names.
    pub outside: BTreeMap<String, Entry>,
}

impl Directory {
    /// Returns `None` if the file holds no store.
    pub(super) fn of(listing: &ZipArchiveMetadata) -> Result<Option<Self>> {
        let files = files_in(listing)?;
        let Some(root) = root_among(&files)? else {
            return Ok(None);
        };
        if root.is_empty() {
            return Ok(Some(Self {
                entries: files,
                outside: BTreeMap::new(),
            }));
        }
        let mut entries = BTreeMap::new();
        let mut outside = BTreeMap::new();
        for (name, entry) in files {
            match name.strip_prefix(&root) {
                Some(key) => entries.insert(key.to_owned(), entry),
                None => outside.insert(name, entry),
            };
        }
        Ok(Some(Self { entries, outside }))
    }

    /// The names of the folders in the folder at `prefix`, which is empty or ends in `/`.
    pub(super) fn folders(&self, prefix: &str) -> Vec<String> {
        let mut names = Vec::new();
        let mut next = Bound::Included(prefix.to_owned());
        while let Some((key, _)) = self.entries.range((next, Bound::Unbounded)).next()
            && let Some(rest) = key.strip_prefix(prefix)
        {
            next = match rest.split_once('/') {
                Some((name, _)) => {
                    names.push(name.to_owned());
                    // `0` comes just after `/`, so this skips all that is in that folder.
                    Bound::Included(format!("{prefix}{name}0"))
                }
                None => Bound::Excluded(key.clone()),
            };
        }
        names
    }
}

/// By name. zarr-python changes an object by adding it again, and the listing has only the last.
fn files_in(listing: &ZipArchiveMetadata) -> Result<BTreeMap<String, Entry>> {
    let mut files = Vec::with_capacity(listing.len());
    for index in 0..listing.len() {
        let listed = listing.entry(index).map_err(reading_error)?;
        // Some programs do not declare that their names are UTF-8, and some on Windows have
        // backslashes in them.
        let name = String::from_utf8_lossy(listed.name_raw()).replace('\\', "/");
        if name.ends_with('/') {
            continue;
        }
        let entry = Entry {
            index,
            size: listed.size(),
            crc32: listed.crc32(),
            is_plain: listed.compression() == CompressionMethod::Stored && !listed.encrypted(),
            start: OnceLock::new(),
        };
        files.push((name, entry));
    }
    Ok(files.into_iter().collect())
}

/// What the names of the store's objects begin with: the topmost folder that is a node of Zarr.
fn root_among(files: &BTreeMap<String, Entry>) -> Result<Option<String>> {
    if NODE_FILES.iter().any(|name| files.contains_key(*name)) {
        return Ok(Some(String::new()));
    }
    let mut nodes: Vec<&str> = Vec::new();
    for name in files.keys() {
        if let Some((folder, file)) = name.rsplit_once('/')
            && NODE_FILES.contains(&file)
        {
            nodes.push(folder);
        }
    }
    let Some(topmost) = nodes.iter().min_by_key(|folder| folder.len()) else {
        return Ok(None);
    };
    let root = format!("{topmost}/");
    let is_elsewhere = |folder: &&&str| *folder != topmost && !folder.starts_with(&root);
    if let Some(other) = nodes.iter().find(is_elsewhere) {
        bail!(
            Unsupported,
            "it holds several stores, such as {topmost} and {other}: unzip it first"
        );
    }
    Ok(Some(root))
}
