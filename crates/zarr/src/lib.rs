//! Reads Zarr v3 and v2, and writes v3 within an error bound that is checked for every value.
//!
//! This crate knows arrays and groups. What they mean as meshes is the `fieldpack` crate's business.

mod array;
mod chain;
mod codec;
mod document;
mod json;
mod manifest;
mod metadata;
mod notes;
mod path;
mod remote;
mod seal;
mod shard;
mod storage;
mod store;
mod sub_byte;
#[cfg(test)]
mod tests;
mod write;

pub use array::Audit;
pub use chain::decode_chunk;
pub use codec::interface::Content;
pub use metadata::ArrayMetadata;
pub use notes::{FORMAT_VERSION, Notes, Provenance, separate_notes};
pub use remote::{Remote, RemoteStaging};
pub use storage::{ByteRange, Destination, Folder, Storage, Upload, Version};
pub use store::Store;
pub use sub_byte::SubByte;
pub use write::{
    ArrayLayout, ArrayRequest, ArrayWriter, Codec, EncodedStrip, Findings, Journal, SHARD_BYTES,
    Scratch, Shard, ShardWriter, Staging, StagingFolder, WriteOptions, Written, write_metadata,
};
