//! Writes stores: chunks first, and the metadata that makes them a store last.

mod array;
mod choice;
mod chunk;
mod journal;
mod layout;
pub(crate) mod members;
mod nudge;
pub(crate) mod run;
mod shard;
mod staging;

use std::{collections::HashMap, str::FromStr};

pub use array::{ArrayWriter, EncodedStrip, Scratch, Shard};
pub use chunk::Findings;
use fieldpack_array::{Endian, Order};
use fieldpack_dataset::Attributes;
use fieldpack_runtime::{Error, Result, ensure, error, parallel};
pub use journal::Journal;
pub use layout::{ArrayLayout, ArrayRequest, Content, SHARD_BYTES};
use serde_json::{Value, json};
pub use shard::{ShardWriter, Written};
pub use staging::{Staging, StagingFolder};

use crate::{
    ArrayMetadata, FORMAT_VERSION, Provenance, SubByte, document, metadata::v3, notes, store,
};

/// Where a store's objects go.
pub trait Destination: Sync {
    /// Begins an object, replacing any of that key.
    fn create(&self, key: &str) -> Result<Box<dyn Upload + '_>>;

    /// Writes a whole object.
    fn put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let mut upload = self.create(key)?;
        upload.append(bytes)?;
        upload.finish()
    }
}

/// An object that is being written.
pub trait Upload {
    /// Adds bytes at its end.
    fn append(&mut self, bytes: &[u8]) -> Result<()>;
    /// Completes it.
    fn finish(self: Box<Self>) -> Result<()>;
}

/// How chunks are stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Codec {
    /// Whichever of ZFP and blosc is the faster for the bound, unless the other is clearly smaller.
    #[default]
    Auto,
    /// Whichever of ZFP, blosc and pcodec is smallest on a sample.
    Smallest,
    /// ZFP as `numcodecs.zfpy`.
    Zfpy,
    /// ZFP as the registered `zfp`, which has one mode for all chunks.
    Zfp,
    /// A shuffle of bits or bytes and zstd, in blosc.
    Blosc,
    /// Plain zstd.
    Zstd,
    /// pcodec.
    Pcodec,
    /// Booleans and sub-byte types with no unused bits, and no compression.
    Packbits,
    /// The elements as they are.
    None,
}

impl Codec {
    /// Each with its name.
    pub const ALL: [(Self, &str); 9] = [
        (Self::Auto, "auto"),
        (Self::Smallest, "smallest"),
        (Self::Zfpy, "zfpy"),
        (Self::Zfp, "zfp"),
        (Self::Blosc, "blosc"),
        (Self::Zstd, "zstd"),
        (Self::Pcodec, "pcodec"),
        (Self::Packbits, "packbits"),
        (Self::None, "none"),
    ];

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}

impl FromStr for Codec {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let unknown = || {
            error!(
                Usage,
                "unknown codec {name:?}: use {}",
                Self::ALL.map(|codec| codec.1).join(", ")
            )
        };
        Self::ALL
            .into_iter()
            .find(|codec| codec.1 == name)
            .map(|codec| codec.0)
            .ok_or_else(unknown)
    }
}

/// How one array is laid out.
#[derive(Clone, Debug, Default)]
pub struct WriteOptions {
    /// The codec, or how to choose one.
    pub codec: Codec,
    /// The order of the axes within a chunk.
    pub order: Order,
    /// The byte order, for the codecs that have one.
    pub endian: Option<Endian>,
    /// Stores each chunk as an object of its own.
    pub no_shards: bool,
    /// A type of fewer than 8 bits to store the values as. They must fit exactly.
    pub sub_byte: Option<SubByte>,
}

/// Writes the metadata of every node. The root's goes last, and has a copy of all the others.
/// Returns the size of it all.
pub fn write_metadata(
    destination: &dyn Destination,
    mut attrs: Attributes,
    provenance: &Provenance,
    groups: &[(String, Attributes)],
    arrays: &[(String, ArrayMetadata)],
) -> Result<u64> {
    let mut nodes = Attributes::new();
    let groups = groups
        .iter()
        .map(|(path, attrs)| (path, v3::group_to_json(attrs)));
    for (path, node) in groups.chain(
        arrays
            .iter()
            .map(|(path, array)| (path, v3::array_to_json(array))),
    ) {
        ensure!(
            store::is_plain_path(path),
            Usage,
            "{path:?} cannot be a path in a store"
        );
        for (slash, _) in path.match_indices('/') {
            let parent = nodes
                .entry(&path[..slash])
                .or_insert_with(|| v3::group_to_json(&Attributes::new()));
            ensure!(
                parent["node_type"] == "group",
                Usage,
                "{:?} cannot be both an array and a group",
                &path[..slash]
            );
        }
        let earlier = nodes.insert(path.clone(), node);
        ensure!(
            earlier
                .is_none_or(|earlier| earlier["node_type"] == "group"
                    && nodes[path]["node_type"] == "group"),
            Usage,
            "two nodes have the path {path:?}"
        );
    }
    let put = |key: &str, text: String| {
        destination
            .put(key, text.as_bytes())
            .map(|()| text.len() as u64)
    };
    let mut size = 0;
    parallel::pipeline(
        nodes.iter(),
        |(path, node)| put(&format!("{path}/zarr.json"), document::text(node)),
        |bytes| {
            size += bytes;
            Ok(())
        },
    )?;
    // zarr-python 3.1 loses nodes unless the children of each group come together.
    let mut nodes: Vec<(String, Value)> = nodes.into_iter().collect();
    let mut parents = HashMap::new();
    nodes.sort_by_cached_key(|(path, _)| {
        let (parent, count) = (
            path.rsplit_once('/').map(|parts| parts.0.to_owned()),
            parents.len(),
        );
        *parents.entry(parent).or_insert(count)
    });
    let nodes: Attributes = nodes.into_iter().collect();
    notes::put_prefixed(&mut attrs, provenance);
    attrs.insert(store::FORMAT_ATTRIBUTE.into(), FORMAT_VERSION.into());
    let mut root = v3::group_to_json(&attrs);
    root["consolidated_metadata"] =
        json!({"kind": "inline", "must_understand": false, "metadata": nodes});
    Ok(size + put("zarr.json", document::root_text(root)?)?)
}
