//! Tells a store's *members*, which are the metadata and the chunks of its nodes, from the other
//! files that its user keeps in it, such as notes and scripts. Only members are ever deleted.

use std::{collections::HashSet, iter};

use fieldpack_runtime::NODE_FILES;

use crate::path::ZARR_JSON;

/// The metadata that does not make a folder a node.
const OTHER_METADATA: [&str; 2] = [".zattrs", ".zmetadata"];

/// Why an output that has no node's file is refused.
pub(crate) const NOT_A_STORE: &str =
    "it exists and is not a Zarr store, so it is never replaced: choose another name";
/// Why an output that is a store is refused.
pub(crate) const STORE_EXISTS: &str = "it exists: add --overwrite to replace it";

/// Whether the file with this key is metadata.
pub(crate) fn is_metadata(key: &str) -> bool {
    let name = key.rsplit('/').next().unwrap_or(key);
    NODE_FILES.contains(&name) || OTHER_METADATA.contains(&name)
}

/// Whether `name` is numbers with either separator between them, as a chunk's is in Zarr v2.
fn is_indices(name: &str) -> bool {
    name.split(['.', '/'])
        .all(|index| index.parse::<u64>().is_ok())
}

/// Whether `name`, within an array of Zarr v3, is that of a chunk.
pub(crate) fn is_chunk_name(name: &str) -> bool {
    match name.strip_prefix('c') {
        Some("") => true,
        Some(rest) => rest.strip_prefix(['.', '/']).is_some_and(is_indices),
        None => false,
    }
}

/// Whether `key` is a member of the store whose files have `all_keys`.
///
/// It goes down from the root, through folders that must all be nodes, until the rest of the key is
/// the metadata or a chunk of the node that it has reached.
pub(crate) fn is_member(key: &str, all_keys: &HashSet<&str>) -> bool {
    let folder_ends = key.match_indices('/').map(|(slash, _)| slash + 1);
    for folder_end in iter::once(0).chain(folder_ends) {
        let (folder, rest) = key.split_at(folder_end);
        let has_file = |name: &str| all_keys.contains(format!("{folder}{name}").as_str());
        if !NODE_FILES.into_iter().any(has_file) {
            return false;
        }
        let is_v3_chunk = has_file(ZARR_JSON) && is_chunk_name(rest);
        let is_v2_chunk = has_file(".zarray") && is_indices(rest);
        let is_its_metadata = !rest.contains('/') && is_metadata(rest);
        if is_v3_chunk || is_v2_chunk || is_its_metadata {
            return true;
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_metadata_and_chunks_of_nodes_are_members() {
        let members = [
            "zarr.json",
            "a/zarr.json",
            "a/c.0.1",
            "a/c/0/1",
            "b/.zarray",
            "b/.zattrs",
            "b/0.0",
        ];
        let others = [
            "NOTES.txt",
            "2020.01",
            "a/c.txt",
            "plots/c.0",
            "backup/old.zarr/zarr.json",
        ];
        let keys: HashSet<&str> = members.into_iter().chain(others).collect();
        assert!(members.iter().all(|key| is_member(key, &keys)));
        assert!(!others.iter().any(|key| is_member(key, &keys)));
    }
}
