//! The paths of nodes, and the keys of their objects.
//!
//! A *node* is a group or an array. Its path has no slash at either end, and the root's is empty.
//! An *object* is a file, or what stands for one on a server. Its *key* is its name in the store.

use fieldpack_runtime::{Result, ensure};

/// The name of a node's metadata in Zarr v3, which is also the key of the root's metadata.
pub(crate) const ZARR_JSON: &str = "zarr.json";

/// What the keys of the node at `path` begin with.
pub(crate) fn prefix(path: &str) -> String {
    if path.is_empty() {
        String::new()
    } else {
        format!("{path}/")
    }
}

/// The path of the group that holds the node at `path`.
pub(crate) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// Whether a path stays inside its store, and clear of the names that Zarr reserves.
pub(crate) fn is_plain(path: &str) -> bool {
    path.split('/')
        .all(|part| !["", ".", "..", ZARR_JSON].contains(&part) && !part.contains('\0'))
}

/// Refuses to write a node at a path that is not [plain](is_plain).
pub(crate) fn check_writable(path: &str) -> Result<()> {
    ensure!(
        is_plain(path),
        Usage,
        "{path:?} cannot be a path in a store"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_path_stays_in_its_store() {
        for path in ["rho", "vg/level0/rho", "..rho"] {
            assert!(is_plain(path), "{path}");
        }
        for path in [
            "",
            "/rho",
            "vg/",
            "vg//rho",
            "../rho",
            "vg/.",
            "vg/zarr.json",
            "a\0",
        ] {
            assert!(!is_plain(path), "{path}");
        }
    }
}
