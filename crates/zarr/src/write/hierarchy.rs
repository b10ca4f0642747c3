//! Writes the metadata of all groups and arrays, which makes their chunks a store.

use std::collections::HashMap;

use fieldpack_dataset::Attributes;
use fieldpack_runtime::{Result, ensure, parallel};
use serde_json::{Map, Value, json};

use crate::{
    document,
    metadata::v3,
    nodes::{ArrayNode, GroupNode},
    notes::{FORMAT_ATTRIBUTE, FORMAT_VERSION, Provenance},
    path::{self, ZARR_JSON},
    storage::Destination,
};

/// The metadata of each node below the root, by its path.
type Nodes = Map<String, Value>;

/// Writes the metadata of every node, and returns its size in bytes.
///
/// `attrs` are the root's attributes, and `groups` and `arrays` are the other nodes. The root's
/// metadata goes last, and has a copy of all the rest.
pub fn write_metadata(
    destination: &dyn Destination,
    attrs: Attributes,
    provenance: &Provenance,
    groups: &[GroupNode],
    arrays: &[ArrayNode],
) -> Result<u64> {
    let mut nodes = Nodes::new();
    for group in groups {
        add_node(&mut nodes, &group.path, v3::group_to_json(&group.attrs))?;
    }
    for array in arrays {
        add_node(&mut nodes, &array.path, v3::array_to_json(&array.metadata))?;
    }

    let put = |key: &str, text: String| {
        destination.put(key, text.as_bytes())?;
        Ok(text.len() as u64)
    };
    let sizes = parallel::map(nodes.iter(), |(path, node)| {
        put(&format!("{path}/{ZARR_JSON}"), document::node_text(node))
    })?;
    let root = root_to_json(attrs, provenance, nodes);
    let root_size = put(ZARR_JSON, document::root_text(root)?)?;
    Ok(sizes.iter().sum::<u64>() + root_size)
}

fn is_group(node: &Value) -> bool {
    node["node_type"] == "group"
}

/// Adds a node, and any groups above it that are missing.
fn add_node(nodes: &mut Nodes, path: &str, node: Value) -> Result<()> {
    path::check_writable(path)?;
    for (slash, _) in path.match_indices('/') {
        let ancestor = &path[..slash];
        let found = nodes
            .entry(ancestor)
            .or_insert_with(|| v3::group_to_json(&Attributes::new()));
        ensure!(
            is_group(found),
            Usage,
            "{ancestor:?} cannot be both an array and a group"
        );
    }
    // A group may have been added already, for the sake of a node below it.
    let is_free = nodes
        .get(path)
        .is_none_or(|earlier| is_group(earlier) && is_group(&node));
    ensure!(is_free, Usage, "two nodes have the path {path:?}");
    nodes.insert(path.into(), node);
    Ok(())
}

fn root_to_json(mut attrs: Attributes, provenance: &Provenance, nodes: Nodes) -> Value {
    provenance.put(&mut attrs);
    attrs.insert(FORMAT_ATTRIBUTE.into(), FORMAT_VERSION.into());
    let mut root = v3::group_to_json(&attrs);
    root["consolidated_metadata"] = json!({
        "kind": "inline",
        "must_understand": false,
        "metadata": with_siblings_together(nodes),
    });
    root
}

/// zarr-python 3.1 loses nodes unless the children of each group come together. Groups keep the
/// order in which their first children come.
fn with_siblings_together(nodes: Nodes) -> Nodes {
    let mut ranks = HashMap::<String, usize>::new();
    for path in nodes.keys() {
        let next_rank = ranks.len();
        ranks.entry(path::parent(path).into()).or_insert(next_rank);
    }
    let mut nodes: Vec<(String, Value)> = nodes.into_iter().collect();
    nodes.sort_by_cached_key(|(path, _)| ranks[path::parent(path)]);
    nodes.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn array() -> Value {
        json!({"node_type": "array"})
    }

    #[test]
    fn missing_groups_are_added_and_siblings_come_together() {
        let mut nodes = Nodes::new();
        for path in ["a/x", "b/y", "a/z", "c"] {
            add_node(&mut nodes, path, array()).unwrap();
        }
        let nodes = with_siblings_together(nodes);
        assert_eq!(
            nodes.keys().collect::<Vec<_>>(),
            ["a", "b", "c", "a/x", "a/z", "b/y"]
        );
    }

    #[test]
    fn an_array_shares_its_path_with_nothing() {
        let mut nodes = Nodes::new();
        add_node(&mut nodes, "a/x", array()).unwrap();
        for path in ["a", "a/x", "a/x/y", "../x"] {
            assert!(add_node(&mut nodes, path, array()).is_err(), "{path}");
        }
        add_node(&mut nodes, "a", v3::group_to_json(&Attributes::new())).unwrap();
    }
}
