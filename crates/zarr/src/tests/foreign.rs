//! Stores that other programs have written.

use std::sync::Arc;

use fieldpack_runtime::ErrorKind;
use serde_json::{Value, json};

use super::fixture::Memory;
use crate::Store;

/// An array of 2 × 2 bytes in chunks of one row, with 9 as its fill value.
fn zarray() -> Value {
    json!({"shape": [2, 2], "chunks": [1, 2], "dtype": "|u1", "order": "C", "fill_value": 9})
}

/// A group of Zarr v2 with these other files.
fn group_with(files: &[(&str, Value)]) -> Arc<Memory> {
    let memory = Memory::default();
    memory.set(".zgroup", "{}");
    for (key, content) in files {
        memory.set(key, content.to_string());
    }
    Arc::new(memory)
}

fn paths<T>(nodes: &[(String, T)]) -> Vec<&str> {
    nodes.iter().map(|(path, _)| path.as_str()).collect()
}

#[test]
fn each_nodes_file_counts_and_the_copy_gives_their_order() {
    let copy = json!({"metadata": {"z/.zarray": {}, "deleted/.zarray": zarray()}});
    let memory = group_with(&[
        (".zmetadata", copy),
        ("z/.zarray", zarray()),
        ("added/.zgroup", json!({})),
        ("added/a/.zarray", zarray()),
        ("text/.zarray", json!({"dtype": "<U8"})),
    ]);
    let store = Store::open(memory).unwrap();
    assert_eq!(paths(&store.arrays), ["z", "added/a"]);
    assert_eq!(paths(&store.groups), ["added"]);
    assert_eq!(paths(&store.unreadable), ["text"]);
    assert!(!store.is_ours() && store.edited().is_empty());
}

#[test]
fn chunks_are_found_under_either_separator_and_missing_ones_are_fill() {
    for key in ["a/1.0", "a/1/0"] {
        let memory = group_with(&[("a/.zarray", zarray())]);
        memory.set(key, [3, 4]);
        let store = Store::open(memory).unwrap();
        let (path, metadata) = &store.arrays[0];
        let values = store.field(path, metadata).unwrap().read_all().unwrap();
        assert_eq!(values.bytes(), [9, 9, 3, 4]);
        assert_eq!(store.audit(&mut || Ok(())).unwrap().missing_chunks, 1);
    }
}

#[test]
fn a_store_that_cannot_be_opened_says_why() {
    let kind_of_failure = |memory| Store::open(memory).err().unwrap().kind();
    assert_eq!(
        kind_of_failure(Arc::new(Memory::default())),
        ErrorKind::NotFound
    );

    let escaping = json!({"metadata": {"../a/.zarray": zarray()}});
    assert_eq!(
        kind_of_failure(group_with(&[(".zmetadata", escaping)])),
        ErrorKind::Damaged
    );

    let attrs = json!({"fieldpack_format": 99});
    let future = json!({"zarr_format": 3, "node_type": "group", "attributes": attrs});
    assert_eq!(
        kind_of_failure(group_with(&[("zarr.json", future)])),
        ErrorKind::Unsupported
    );
}
