//! What an array's metadata says, whichever version of Zarr it is in.

use fieldpack_array::{DataType, Region, checked_len};
use fieldpack_dataset::{Attributes, Text};
use fieldpack_runtime::{Result, ensure, error};

use super::{keys::KeyEncoding, text::TextNode};
use crate::{chain::Chain, notes::Notes, shard::Sharding};

/// The most bytes in a decoded chunk.
const MAX_CHUNK_SIZE: usize = 1 << 31;
const MAX_CHUNKS_IN_A_SHARD: usize = 1 << 24;

/// An array's shape and type, and how it is stored.
#[derive(Clone, Debug)]
pub struct ArrayMetadata {
    /// The length of each axis.
    pub shape: Vec<usize>,
    /// Each axis's name, if it has one.
    pub dims: Vec<Option<String>>,
    /// The user's attributes.
    pub attrs: Attributes,
    /// fieldpack's attributes.
    pub notes: Notes,
    /// The bytes of the element that stands for what is not stored.
    pub(crate) fill: Vec<u8>,
    pub(crate) keys: KeyEncoding,
    pub(crate) sharding: Option<Sharding>,
    pub(crate) chain: Chain,
    /// The kind of text that the elements are the codes of.
    pub(crate) text: Option<Text>,
    /// For strings whose longest is not known yet. The elements are then their lengths.
    pub(crate) unmeasured: Option<Box<TextNode>>,
}

impl ArrayMetadata {
    /// The type of the elements in memory.
    pub fn data_type(&self) -> DataType {
        self.chain.spec.data_type
    }

    /// The shape of the pieces that are coded on their own.
    pub fn chunk_shape(&self) -> &[usize] {
        &self.chain.spec.shape
    }

    /// The shape of the shards, if chunks are gathered in any.
    pub fn shard_shape(&self) -> Option<&[usize]> {
        self.sharding.as_ref().map(|sharding| &sharding.shape[..])
    }

    /// Whether each chunk has a checksum.
    pub fn has_checksums(&self) -> bool {
        self.chain.checksum_count() > 0
    }

    /// The shape of what one object holds, which is a shard or else a chunk.
    pub(crate) fn object_shape(&self) -> &[usize] {
        self.shard_shape().unwrap_or(self.chunk_shape())
    }

    /// The indices of all objects. An object's *position* is where its index comes in C order.
    pub(crate) fn object_grid(&self) -> Region {
        Region::whole(&self.shape).cells(self.object_shape())
    }

    /// Checks that the shapes agree, and are within the limits. All other code relies on that.
    pub(crate) fn checked(self) -> Result<Self> {
        self.check_shapes()?;
        self.check_sizes()?;
        Ok(self)
    }

    fn check_shapes(&self) -> Result<()> {
        let rank = self.shape.len();
        let chunk = self.chunk_shape();
        let object = self.object_shape();
        let suits = |shape: &[usize]| shape.len() == rank && !shape.contains(&0);
        ensure!(
            suits(chunk) && suits(object) && self.dims.len() == rank,
            Damaged,
            "chunks of {chunk:?} do not suit shape {:?}",
            self.shape
        );
        let divides = object
            .iter()
            .zip(chunk)
            .all(|(outer, &inner)| outer.is_multiple_of(inner));
        ensure!(
            divides,
            Damaged,
            "chunks of {chunk:?} do not divide shards of {object:?}"
        );
        Ok(())
    }

    fn check_sizes(&self) -> Result<()> {
        let count_elements = |shape| {
            checked_len(self.data_type(), shape).map_err(|cause| error!(Unsupported, "{cause}"))
        };
        let chunk = self.chunk_shape();
        let chunk_elements = count_elements(chunk)?;
        count_elements(&self.shape)?;
        let object_elements = count_elements(self.object_shape())?;
        ensure!(
            self.chain.spec.byte_size() <= MAX_CHUNK_SIZE,
            Unsupported,
            "chunks of {chunk:?} are above the limit of 2 GiB"
        );
        let count = object_elements / chunk_elements;
        ensure!(
            count <= MAX_CHUNKS_IN_A_SHARD,
            Unsupported,
            "{count} chunks in a shard are above the limit of 2^24"
        );
        Ok(())
    }
}
