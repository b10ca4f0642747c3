//! Reads Zarr v3 and v2, and writes v3 within an error bound that is checked for every value.
//!
//! This crate knows arrays and groups. What they mean as meshes is the `fieldpack` crate's business.

mod array;
mod bound;
mod codec;
mod metadata;
mod record;
mod remote;
mod shard;
mod storage;
mod store;
mod survey;
mod write;

pub use bound::{Bound, Errors, Fidelity};
pub use codec::decode_chunk;
pub use metadata::{ArrayMetadata, SubByte};
pub use record::Record;
pub use remote::{Remote, RemoteStaging};
pub use storage::{ByteRange, Folder, Storage};
pub use store::{FORMAT_VERSION, Store};
pub use survey::Survey;
pub use write::{
    ArrayWriter, Codec, Destination, Journal, Staging, StagingFolder, Upload, WriteOptions,
    keep_apart, write_metadata,
};
