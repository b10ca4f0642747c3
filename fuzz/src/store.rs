//! The target for the metadata of whole stores, whose chunks stay as they were written.

use std::{
    fs,
    path::{Path, PathBuf},
};

use fieldpack::Result;
use serde_json::Value;

use crate::{
    exercise::read_steps,
    scratch::{self, STORE_NAMES, StoreFormat},
};

/// A byte that chooses a store, and then its root's metadata, from which each node's is taken.
pub fn store(bytes: &[u8]) -> Result<()> {
    let (choice, metadata) = bytes.split_first().unwrap_or((&0, &[]));
    let path = chosen_store(*choice);
    replace_metadata(&path, metadata)?;

    read_steps(&fieldpack::open(path)?)
}

/// Inputs for [`store`] in today's format, which is not yet frozen. A thread must ask for them
/// before it calls that target, which overwrites the files that they come from.
pub fn current_store_seeds() -> Vec<Vec<u8>> {
    let seed = |letter: u8| {
        let metadata = fs::read(chosen_store(letter).join("zarr.json")).unwrap();
        [vec![letter], metadata].concat()
    };
    (b'a'..).take(STORE_NAMES.len()).map(seed).collect()
}

/// The low four bits choose the store. A letter stands for today's format, and any other byte, such
/// as a digit, for format 1.
fn chosen_store(choice: u8) -> PathBuf {
    let name = STORE_NAMES[usize::from(choice % 16) % STORE_NAMES.len()];
    let format = if choice.is_ascii_alphabetic() {
        StoreFormat::Current
    } else {
        StoreFormat::Frozen
    };
    scratch::store_path("store", name, format)
}

/// Writes the root's `metadata`, and makes each node's own file agree with its copy in that.
fn replace_metadata(store: &Path, metadata: &[u8]) -> Result<()> {
    // Without its newline the root counts as edited, and its checksum does not stop the reading.
    fs::write(store.join("zarr.json"), metadata.trim_ascii_end())?;
    let root: Value = serde_json::from_slice(metadata).unwrap_or_default();
    let Some(nodes) = root["consolidated_metadata"]["metadata"].as_object() else {
        return Ok(());
    };
    for (node, content) in nodes {
        // No name may lead out of the store, be it absolute or with `..`.
        let file = store.join(format!("./{node}/zarr.json"));
        if !node.contains("..") && file.is_file() {
            fs::write(file, format!("{content}\n"))?;
        }
    }
    Ok(())
}
