//! Finds the tables that a dataset does not show, so that `pack` warns of them and `verify` fails.
//!
//! Each is called `TAG:NAME`, by which `--skip` accepts its loss.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use fieldpack_dataset::{Dataset, Omission};
use fieldpack_runtime::Result;

use crate::{footer::Footer, notes::NOTES_TAG, table::Table};

/// The tags that are read, besides those of meshes.
const KNOWN_TAGS: [&str; 11] = [
    "BLOCKIDS",
    "BLOCKSPERCELL",
    "BLOCKVARIABLE",
    "BYTESPERCELL",
    "CELLSWITHBLOCKS",
    "CONFIG",
    NOTES_TAG,
    "MLP_ARCH",
    "PARAMETER",
    "VARIABLE",
    "VERSION",
];
/// On a mesh that is known, these are read, or say only how its cells were split among ranks.
const MESH_TAGS: [&str; 12] = [
    "MESH",
    "MESH_BBOX",
    "MESH_DECOMPOSITION",
    "MESH_DOMAIN_EXTENTS",
    "MESH_DOMAIN_SIZES",
    "MESH_GHOST_DOMAINS",
    "MESH_GHOST_LOCALIDS",
    "MESH_NODE_CRDS",
    "MESH_NODE_CRDS_X",
    "MESH_NODE_CRDS_Y",
    "MESH_NODE_CRDS_Z",
    "MESH_OFFSETS",
];

/// A repeat is compared in pieces of this size.
const PIECE_BYTES: u64 = 1 << 18;

/// What `dataset` lacks of the tables in `footer`.
pub(crate) fn find(footer: &Footer, dataset: &Dataset) -> Result<Vec<Omission>> {
    let meshes_of_variables = footer.with_tag("VARIABLE").filter_map(Table::mesh);
    // A velocity mesh has neither variables nor a list of cells.
    let meshes_with_cells = footer.with_tag("MESH").filter_map(Table::name);
    let mut unknown_meshes: HashSet<&str> = meshes_of_variables.chain(meshes_with_cells).collect();
    unknown_meshes.retain(|&mesh| !dataset.meshes.contains_key(mesh));

    let mut omissions = Vec::new();
    let mut firsts: HashMap<_, &Table> = HashMap::new();
    for table in footer.tables() {
        let tag = table.label.tag.as_str();
        let is_geometry = MESH_TAGS.contains(&tag);
        let mesh = table.mesh().or(table.name()).unwrap_or_default();
        // Only one text of each kind is read, whatever its name.
        let name = table
            .name()
            .filter(|_| !matches!(tag, "CONFIG" | "VERSION"));
        match firsts.entry((tag, name, table.mesh())) {
            Entry::Occupied(first) if !are_equal(first.get(), table)? => {
                omissions.push(omission(table, "#2", "it repeats a name with other values"));
            }
            Entry::Occupied(_) => {}
            Entry::Vacant(place) => {
                place.insert(table);
                if is_geometry && unknown_meshes.contains(mesh) {
                    omissions.push(omission(table, "", "its mesh is of an unknown kind"));
                } else if !is_geometry && !KNOWN_TAGS.contains(&tag) {
                    omissions.push(omission(table, "", "its tag is unknown"));
                }
            }
        }
    }
    Ok(omissions)
}

fn omission(table: &Table, suffix: &str, reason: &str) -> Omission {
    let tag = &table.label.tag;
    let name = match table.name().or(table.mesh()) {
        Some(owner) => format!("{tag}:{owner}{suffix}"),
        None => format!("{tag}{suffix}"),
    };
    let cause = format!("the array {name} is left out, since {reason}");
    Omission { name, cause }
}

/// Vlasiator writes a variable twice if its configuration asks twice, and the two are then equal.
fn are_equal(first: &Table, repeat: &Table) -> Result<bool> {
    let size = first.byte_size();
    if repeat.byte_size() != size {
        return Ok(false);
    }
    for start in (0..size).step_by(PIECE_BYTES as usize) {
        let piece = start..size.min(start + PIECE_BYTES);
        if first.read_bytes(piece.clone())? != repeat.read_bytes(piece)? {
            return Ok(false);
        }
    }
    Ok(true)
}
