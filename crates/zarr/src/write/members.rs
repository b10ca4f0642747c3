//! Tells a store's own files from others that its user keeps in it, such as notes and scripts.

use std::collections::HashSet;

/// The files that make a folder a group or an array.
pub(crate) const NODE_FILES: [&str; 3] = ["zarr.json", ".zgroup", ".zarray"];
const OTHER_METADATA: [&str; 2] = [".zattrs", ".zmetadata"];

/// Whether the file with this key is metadata.
pub(crate) fn is_metadata(key: &str) -> bool {
    let name = key.rsplit('/').next().unwrap_or(key);
    NODE_FILES.contains(&name) || OTHER_METADATA.contains(&name)
}

fn are_indices(text: &str) -> bool {
    text.split(['.', '/'])
        .all(|index| index.parse::<u64>().is_ok())
}

/// Whether `name`, within an array of version 3, is that of a chunk.
pub(crate) fn is_chunk_name(name: &str) -> bool {
    name == "c"
        || name
            .strip_prefix("c.")
            .or(name.strip_prefix("c/"))
            .is_some_and(are_indices)
}

/// Whether `key`, among all the `keys` in a store, is the metadata or a chunk of one of its nodes.
pub(crate) fn is_member(key: &str, keys: &HashSet<&str>) -> bool {
    let starts = std::iter::once(0).chain(key.match_indices('/').map(|(slash, _)| slash + 1));
    for start in starts {
        let (folder, rest) = key.split_at(start);
        let has = |name: &&str| keys.contains(&*format!("{folder}{name}"));
        if !NODE_FILES.iter().any(has) {
            return false;
        }
        let is_chunk =
            has(&"zarr.json") && is_chunk_name(rest) || has(&".zarray") && are_indices(rest);
        if is_chunk || !rest.contains('/') && is_metadata(rest) {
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
