//! The header of a blosc chunk, as c-blosc 1 reads and writes it:
//! <https://github.com/Blosc/c-blosc/blob/main/README_CHUNK_FORMAT.rst>.

use fieldpack_array::Shuffle;

pub(super) const HEADER_SIZE: usize = 16;
/// Each size and offset is a little-endian `u32`.
pub(super) const NUMBER_SIZE: usize = 4;

const FORMAT_VERSION: u8 = 2;
const COMPRESSOR_VERSION: u8 = 1;

// The header has the two versions, the flags and the element size in a byte each, and then these.
const DECODED_SIZE_OFFSET: usize = 4;
const BLOCK_SIZE_OFFSET: usize = 8;
const ENCODED_SIZE_OFFSET: usize = 12;

// The flags. Their three highest bits are the number of the compressor.
pub(super) const BYTE_SHUFFLE: u8 = 1;
pub(super) const UNCOMPRESSED: u8 = 1 << 1;
pub(super) const BIT_SHUFFLE: u8 = 1 << 2;
pub(super) const ONE_STREAM: u8 = 1 << 4;
pub(super) const COMPRESSOR_SHIFT: u8 = 5;

// The numbers of the compressors.
pub(super) const BLOSCLZ: u8 = 0;
pub(super) const LZ4: u8 = 1;
pub(super) const SNAPPY: u8 = 2;
pub(super) const ZLIB: u8 = 3;
pub(super) const ZSTD: u8 = 4;

pub(super) struct Header {
    pub flags: u8,
    pub element_size: usize,
    pub decoded_size: usize,
    /// The decoded size of each block but the last.
    pub block_size: usize,
    /// The size of the whole chunk, with this header.
    pub encoded_size: usize,
}

impl Header {
    /// Returns `None` if `chunk` is too short, or of another version.
    pub(super) fn parse(chunk: &[u8]) -> Option<Self> {
        let &[FORMAT_VERSION, _, flags, element_size, ..] = chunk else {
            return None;
        };
        Some(Self {
            flags,
            element_size: element_size.into(),
            decoded_size: read_number(chunk, DECODED_SIZE_OFFSET)?,
            block_size: read_number(chunk, BLOCK_SIZE_OFFSET)?,
            encoded_size: read_number(chunk, ENCODED_SIZE_OFFSET)?,
        })
    }

    /// Overwrites the start of `chunk`.
    pub(super) fn write(&self, chunk: &mut [u8]) {
        let start = [
            FORMAT_VERSION,
            COMPRESSOR_VERSION,
            self.flags,
            self.element_size as u8,
        ];
        chunk[..start.len()].copy_from_slice(&start);
        write_number(chunk, DECODED_SIZE_OFFSET, self.decoded_size);
        write_number(chunk, BLOCK_SIZE_OFFSET, self.block_size);
        write_number(chunk, ENCODED_SIZE_OFFSET, self.encoded_size);
    }

    pub(super) fn compressor(&self) -> u8 {
        self.flags >> COMPRESSOR_SHIFT
    }

    pub(super) fn shuffle(&self) -> Shuffle {
        if self.flags & BYTE_SHUFFLE != 0 && self.element_size > 1 {
            Shuffle::Bytes
        } else if self.flags & BIT_SHUFFLE != 0 {
            Shuffle::Bits
        } else {
            Shuffle::None
        }
    }

    /// How many streams a block of `size` bytes has: one, or one for each byte of an element.
    pub(super) fn stream_count(&self, size: usize) -> usize {
        const MAX_STREAMS: usize = 16;
        const MIN_STREAM_SIZE: usize = 128;
        let is_split = self.flags & ONE_STREAM == 0
            && size == self.block_size
            && self.element_size <= MAX_STREAMS
            && size / self.element_size >= MIN_STREAM_SIZE;
        if is_split { self.element_size } else { 1 }
    }
}

/// Where a chunk holds the offset of the block with this index.
pub(super) fn block_entry(index: usize) -> usize {
    HEADER_SIZE + NUMBER_SIZE * index
}

pub(super) fn read_number(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

pub(super) fn write_number(bytes: &mut [u8], offset: usize, number: usize) {
    bytes[offset..offset + NUMBER_SIZE].copy_from_slice(&(number as u32).to_le_bytes());
}
