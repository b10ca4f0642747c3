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
    let arrays: Vec<_> = store.arrays.iter().map(|node| &node.path).collect();
    assert_eq!(arrays, ["z", "added/a"]);
    let groups: Vec<_> = store.groups.iter().map(|node| &node.path).collect();
    assert_eq!(groups, ["added"]);
    let unreadable: Vec<_> = store.unreadable.iter().map(|node| &node.path).collect();
    assert_eq!(unreadable, ["text"]);
    assert!(!store.is_ours() && store.edited().is_empty());
}

#[test]
fn chunks_are_found_under_either_separator_and_missing_ones_are_fill() {
    for key in ["a/1.0", "a/1/0"] {
        let memory = group_with(&[("a/.zarray", zarray())]);
        memory.set(key, [3, 4]);
        let store = Store::open(memory).unwrap();
        let values = store.field(&store.arrays[0]).unwrap().read_all().unwrap();
        assert_eq!(values.bytes(), [9, 9, 3, 4]);
        assert_eq!(store.audit(&mut || Ok(())).unwrap().missing_chunks, 1);
    }
}

#[test]
fn opening_does_not_look_for_countless_chunks_of_strings() {
    let filters = [json!({"id": "vlen-utf8"})];
    let strings =
        json!({"shape": [1 << 28], "chunks": [1], "dtype": "|O", "order": "C", "filters": filters});
    let store = Store::open(group_with(&[("names/.zarray", strings)])).unwrap();
    let cause = &store.unreadable[0].cause;
    assert!(cause.to_string().ends_with("limit of 2^22"), "{cause}");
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
