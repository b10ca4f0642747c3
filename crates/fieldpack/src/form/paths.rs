//! The fixed names in a store, and operations on the paths of its groups and arrays.
//!
//! A path has `/` between its parts and none at either end. The root's is empty.

/// The group that describes the steps of a series.
pub(super) const STEPS_GROUP: &str = "fieldpack_steps";
/// The group of a refined mesh, whatever the mesh is called.
pub(super) const REFINED_GROUP: &str = "vg";

/// The coordinates of a grid.
pub(super) const AXES: [&str; 3] = ["x", "y", "z"];
/// The coordinate of a series, and the dimension along it.
pub(super) const TIME: &str = "time";

// The arrays of a mesh of triangles.
pub(super) const NODES: &str = "nodes";
pub(super) const CORNERS: &str = "corners";

// The arrays of a refined mesh.
pub(super) const BRICKS: &str = "bricks";
pub(super) const CELL_ID: &str = "cell_id";
pub(super) const CELL_STATE: &str = "cell_state";

// The dimensions along which leaves and velocity blocks are listed.
pub(super) const CELL_DIM: &str = "cell";
pub(super) const BLOCK_DIM: &str = "block";

/// The group that has one level of the refined mesh at `mesh_path`.
pub(super) fn level_group(mesh_path: &str, level: usize) -> String {
    format!("{mesh_path}/level{level}")
}

/// The group that has the leaves of the finer levels of the refined mesh at `mesh_path`.
pub(super) fn cells_group(mesh_path: &str) -> String {
    format!("{mesh_path}/cells")
}

/// The path of the group that holds `path`.
pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// All of `path` up to and with its last slash. It is empty for a member of the root.
pub(super) fn parent_prefix(path: &str) -> &str {
    path.rfind('/').map_or("", |slash| &path[..=slash])
}

/// The name that `path` has within its group.
pub(super) fn last_part(path: &str) -> &str {
    &path[parent_prefix(path).len()..]
}

/// Whether `path` lies below `group`, at any depth.
pub(super) fn is_within(path: &str, group: &str) -> bool {
    path.strip_prefix(group)
        .is_some_and(|rest| rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_splits_at_its_last_slash() {
        assert_eq!(parent("vg/level0/rho"), "vg/level0");
        assert_eq!(parent_prefix("vg/level0/rho"), "vg/level0/");
        assert_eq!(last_part("vg/level0/rho"), "rho");

        assert_eq!(parent("rho"), "");
        assert_eq!(parent_prefix("rho"), "");
        assert_eq!(last_part("rho"), "rho");
    }

    #[test]
    fn a_group_holds_neither_itself_nor_a_longer_name() {
        assert!(is_within("vg/cells/rho", "vg"));
        assert!(!is_within("vg", "vg"));
        assert!(!is_within("vg_2/bricks", "vg"));
    }
}
