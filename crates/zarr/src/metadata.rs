//! What an array's metadata says, whichever version of Zarr it is in.

mod fill;
mod sub_byte;
pub(crate) mod v2;
pub(crate) mod v3;

use std::fmt::Write;

use fieldpack_array::{DataType, Region, checked_len};
use fieldpack_dataset::Attributes;
use fieldpack_runtime::{Context, Result, ensure, error};
pub(crate) use fill::{unwritten, written_fill};
use jiter::JsonValue;
use serde_json::Value;
pub use sub_byte::SubByte;

use crate::{
    Notes,
    codec::{Chain, Compressor},
    shard::Sharding,
};

/// The most bytes in a decoded chunk.
pub(crate) const LARGEST_CHUNK: usize = 1 << 31;
const MOST_CHUNKS_IN_A_SHARD: usize = 1 << 24;

/// An array's shape and type, and how it is stored.
#[derive(Clone, Debug, PartialEq)]
pub struct ArrayMetadata {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// Each axis's name, if it has one.
    pub dims: Vec<Option<String>>,
    /// The user's attributes.
    pub attrs: Attributes,
    /// Ours.
    pub notes: Notes,
    /// The element that stands for what is not stored.
    pub(crate) fill: Vec<u8>,
    pub(crate) keys: Keys,
    pub(crate) sharding: Option<Sharding>,
    pub(crate) chain: Chain,
}

/// How the place of a chunk or shard becomes its key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Keys {
    /// Whether a `c` comes first, as in version 3.
    pub prefixed: bool,
    pub separator: char,
}

impl Keys {
    fn separated_by(prefixed: bool, separator: Option<&Value>) -> Result<Self> {
        let default = if prefixed { "/" } else { "." };
        let text = separator.and_then(Value::as_str).unwrap_or(default);
        ensure!(
            text == "/" || text == ".",
            Unsupported,
            "the key separator {text:?} is not supported"
        );
        Ok(Self {
            prefixed,
            separator: if text == "/" { '/' } else { '.' },
        })
    }

    /// `prefix` is the array's own.
    pub(crate) fn key(self, prefix: &str, index: &[usize]) -> String {
        let (first, rest) = match index {
            _ if self.prefixed => ("c".into(), index),
            [] => ("0".into(), index),
            [first, rest @ ..] => (first.to_string(), rest),
        };
        rest.iter().fold(format!("{prefix}{first}"), |mut key, at| {
            _ = write!(key, "{}{at}", self.separator);
            key
        })
    }
}

impl ArrayMetadata {
    /// The type of the elements in memory.
    pub fn data_type(&self) -> DataType {
        self.chain.data_type
    }

    /// The shape of the pieces that are coded on their own.
    pub fn chunk_shape(&self) -> &[usize] {
        &self.chain.shape
    }

    /// The shape of the shards, if chunks are gathered in any.
    pub fn shard_shape(&self) -> Option<&[usize]> {
        self.sharding.as_ref().map(|sharding| &sharding.shape[..])
    }

    /// The names of the codecs of a chunk, in the order of encoding.
    pub fn codec_names(&self) -> Vec<String> {
        self.chain
            .to_json()
            .iter()
            .filter_map(|codec| codec["name"].as_str())
            .map(String::from)
            .collect()
    }

    /// Whether each chunk has a checksum.
    pub fn has_checksums(&self) -> bool {
        self.chain.compressors.contains(&Compressor::Crc32c)
    }

    /// The shape of what one key holds.
    pub(crate) fn object_shape(&self) -> &[usize] {
        self.shard_shape().unwrap_or(self.chunk_shape())
    }

    /// The indices of all keys.
    pub(crate) fn objects(&self) -> Region {
        Region::whole(&self.shape).cells(self.object_shape())
    }

    /// Checks that the shapes agree, and are within the limits.
    pub(crate) fn checked(self) -> Result<Self> {
        let (rank, chunk, object) = (self.shape.len(), self.chunk_shape(), self.object_shape());
        let alike = [chunk.len(), object.len(), self.dims.len()] == [rank; 3];
        ensure!(
            alike && !chunk.contains(&0) && !object.contains(&0),
            Damaged,
            "chunks of {chunk:?} do not suit shape {:?}",
            self.shape
        );
        ensure!(
            object.iter().zip(chunk).all(|(a, b)| a % b == 0),
            Damaged,
            "chunks of {chunk:?} do not divide shards of {object:?}"
        );
        let length = |shape| {
            checked_len(self.data_type(), shape).map_err(|cause| error!(Unsupported, "{cause}"))
        };
        let (chunk_length, object_length) =
            (length(chunk)?, length(&self.shape).and(length(object))?);
        ensure!(
            chunk_length * self.data_type().size() <= LARGEST_CHUNK,
            Unsupported,
            "chunks of {chunk:?} are above the limit of 2 GiB"
        );
        let count = object_length / chunk_length;
        ensure!(
            count <= MOST_CHUNKS_IN_A_SHARD,
            Unsupported,
            "{count} chunks in a shard are above the limit of 2^24"
        );
        Ok(self)
    }
}

/// Reads JSON as Python writes it, with bare `NaN` and `Infinity`, which become words.
pub(crate) fn parse_json(bytes: &[u8]) -> Result<Value> {
    fn converted(parsed: &JsonValue) -> Value {
        match parsed {
            JsonValue::Null => Value::Null,
            JsonValue::Bool(truth) => (*truth).into(),
            JsonValue::Int(number) => (*number).into(),
            JsonValue::BigInt(number) => number.to_string().parse().unwrap_or_default(),
            JsonValue::Float(number) => fieldpack_dataset::number(*number),
            JsonValue::Str(text) => text.as_ref().into(),
            JsonValue::Array(items) => items.iter().map(converted).collect(),
            JsonValue::Object(members) => members
                .iter()
                .map(|(name, value)| (name.as_ref(), converted(value)))
                .collect(),
        }
    }
    JsonValue::parse(bytes, true)
        .map(|parsed| converted(&parsed))
        .or_damaged("it is not valid JSON")
}

/// A member of a JSON object, as any type.
pub(crate) fn member<T: serde::de::DeserializeOwned>(object: &Value, name: &str) -> Result<T> {
    T::deserialize(&object[name]).or_damaged(format_args!("{name:?} is wrong"))
}
