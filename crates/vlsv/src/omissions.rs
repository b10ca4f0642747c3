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

/// Opening must stay quick, so a large repeat is compared in so many pieces of this size.
const PIECE_COUNT: u64 = 64;
const PIECE_BYTES: u64 = 4096;

/// What `dataset` lacks of the tables in `footer`.
pub(crate) fn find(footer: &Footer, dataset: &Dataset) -> Result<Vec<Omission>> {
    let meshes_of_variables = footer.with_tag("VARIABLE").filter_map(Table::mesh);
    let is_unknown = |mesh: &&str| !dataset.meshes.contains_key(*mesh);
    let unknown_meshes: HashSet<&str> = meshes_of_variables.filter(is_unknown).collect();

    let mut omissions = Vec::new();
    let mut firsts: HashMap<_, &Table> = HashMap::new();
    for table in footer.tables() {
        let tag = table.label.tag.as_str();
        let is_geometry = MESH_TAGS.contains(&tag);
        let mesh = table.mesh().or(table.name()).unwrap_or_default();
        match firsts.entry((tag, table.name(), table.mesh())) {
            Entry::Occupied(first) if !seem_equal(first.get(), table)? => {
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
/// Two quantities under one name differ nearly everywhere.
fn seem_equal(first: &Table, repeat: &Table) -> Result<bool> {
    let size = first.byte_size();
    if repeat.byte_size() != size {
        return Ok(false);
    }
    let spacing = PIECE_BYTES.max(size / PIECE_COUNT);
    for start in (0..size).step_by(spacing as usize) {
        let piece = start..size.min(start + PIECE_BYTES);
        if first.read_bytes(piece.clone())? != repeat.read_bytes(piece)? {
            return Ok(false);
        }
    }
    Ok(true)
}
