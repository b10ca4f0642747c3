//! Reads Zarr v3 and v2, and writes v3 within an error bound that is checked for every value.
//!
//! This crate knows arrays and groups. What they mean as meshes is the `fieldpack` crate's
//! business.
//!
//! | To | Use |
//! |---|---|
//! | Read a store | [`Store`], on a [`Folder`], a [`ZipStorage`], a [`Remote`] or any other [`Storage`] |
//! | Write an array | [`ArrayLayout::choose`], [`ArrayWriter`] and [`ShardWriter`] |
//! | Finish a store | [`write_metadata`] |
//! | Replace a store safely | [`Staging`], [`ZipStaging`], or [`RemoteStaging`] in S3 |
//!
//! # Features
//!
//! `remote` adds stores in S3 and on web servers, and with them tokio and TLS. Without it the API
//! is the same, and a URL is an error.

// A module imports only from modules that come before it here.

// Basics.
mod json;
mod notes;
mod path;
mod storage;
mod sub_byte;

// The format, from a chunk's bytes up to an array's metadata.
mod codec;

mod chain;
mod document;
mod seal;

mod manifest;
mod shard;

mod metadata;
mod nodes;

// Reading.
mod array;
mod store;

// Writing.
mod staging;
mod write;

// Both, over a network.
mod remote;

#[cfg(test)]
mod tests;

pub use self::{
    array::Audit,
    chain::decode_chunk,
    codec::interface::{ChunkSize, Content},
    metadata::ArrayMetadata,
    nodes::{ArrayNode, GroupNode, UnreadableNode},
    notes::{FORMAT_VERSION, Notes, Provenance, attributes_with_notes, separate_notes},
    remote::{Remote, RemoteStaging},
    staging::{Journal, Staging, StagingFolder},
    storage::{
        ByteRange, Destination, Folder, Storage, Upload, Version, ZipStaging, ZipStorage,
        has_zip_name,
    },
    store::Store,
    sub_byte::SubByte,
    write::{
        ArrayLayout, ArrayRequest, ArrayWriter, Codec, Comparison, EncodedStrip, Findings, Growth,
        PreparedChunks, RoundTrip, SHARD_BYTES, Scratch, Shard, ShardWriter, WriteOptions, Written,
        write_metadata,
    },
};
