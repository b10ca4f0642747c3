//! The groups and arrays that are found in a store.

use std::collections::BTreeSet;

use fieldpack_dataset::Attributes;
use fieldpack_runtime::{Error, Result, bail, ensure};
use serde_json::Value;

use crate::{
    metadata::{ArrayMetadata, v3},
    nodes::{ArrayNode, GroupNode, UnreadableNode},
    storage::Storage,
};

pub(super) enum Node {
    Group(Attributes),
    /// An array that cannot be read is no obstacle to reading the others.
    Array(Box<Result<ArrayMetadata>>),
}

impl Node {
    /// Reads the JSON of a `zarr.json`.
    pub(super) fn of_v3(node: &Value) -> Result<Self> {
        ensure!(
            node["zarr_format"] == 3,
            Damaged,
            "zarr.json does not say that it is Zarr version 3"
        );
        match node["node_type"].as_str() {
            Some("array") => Ok(Self::Array(Box::new(v3::parse_array(node)))),
            Some("group") => Ok(Self::Group(v3::attributes(node)?)),
            _ => bail!(Damaged, "zarr.json is neither an array nor a group"),
        }
    }
}

/// The nodes that have been found.
#[derive(Default)]
pub(super) struct Nodes {
    /// The root is not among them.
    pub groups: Vec<GroupNode>,
    pub arrays: Vec<ArrayNode>,
    pub unreadable: Vec<UnreadableNode>,
    /// The nodes whose metadata another program has written.
    pub touched: BTreeSet<String>,
}

impl Nodes {
    pub(super) fn add_array(
        &mut self,
        storage: &dyn Storage,
        path: &str,
        metadata: Result<ArrayMetadata>,
    ) {
        match metadata {
            Ok(metadata) => self.arrays.push(ArrayNode {
                path: path.into(),
                metadata,
            }),
            Err(cause) => self.add_unreadable(storage, path, cause),
        }
    }

    pub(super) fn add_unreadable(&mut self, storage: &dyn Storage, path: &str, cause: Error) {
        let cause = cause.about(format_args!("{storage}/{path}"));
        self.unreadable.push(UnreadableNode {
            path: path.into(),
            cause,
        });
    }
}
