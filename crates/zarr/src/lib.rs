//! Reads Zarr v3 and v2, and writes v3 within an error bound that is checked for every value.
//!
//! This crate knows arrays and groups. What they mean as meshes is the `fieldpack` crate's business.

mod array;
mod codec;
mod document;
mod manifest;
mod metadata;
mod notes;
mod remote;
mod shard;
mod storage;
mod store;
mod write;

pub use array::Audit;
pub use codec::decode_chunk;
pub use metadata::{ArrayMetadata, SubByte};
pub use notes::{Notes, Provenance, separate_notes};
pub use remote::{Remote, RemoteStaging};
pub use storage::{ByteRange, Folder, Storage, Version};
pub use store::{FORMAT_VERSION, Store};
pub use write::{
    ArrayLayout, ArrayRequest, ArrayWriter, Codec, Content, Destination, EncodedStrip, Findings,
    Journal, SHARD_BYTES, Scratch, Shard, ShardWriter, Staging, StagingFolder, Upload,
    WriteOptions, Written, write_metadata,
};
