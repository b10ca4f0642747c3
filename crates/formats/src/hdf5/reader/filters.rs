//! Undoes the usual filters of HDF5's chunks: deflate, shuffle and the Fletcher-32 checksum.

use std::io::Read;

use fieldpack_array::{Planes, Shuffle};
use fieldpack_runtime::{Context, FileReader, Result, bail, ensure};
use flate2::bufread::ZlibDecoder;
use hdf5_pure::{Chunk, FilterDisposition, FilterParameters};

/// Whether [`read_chunk`] can undo a filter.
pub(super) fn is_supported(filter: &FilterParameters) -> bool {
    matches!(
        filter,
        FilterParameters::Deflate(_) | FilterParameters::Shuffle(_) | FilterParameters::Fletcher32
    )
}

/// The elements of a chunk, of which there must be `size` bytes, in the file's byte order.
pub(super) fn read_chunk(reader: FileReader, chunk: &Chunk, size: usize) -> Result<Vec<u8>> {
    let mut bytes = reader.read_vec(chunk.address, chunk.storage_size)?;
    let filters: Vec<_> = chunk.filters().dispositions().collect();
    for (filter, disposition) in filters.into_iter().rev() {
        // A writer may skip a filter for one chunk.
        if disposition != FilterDisposition::Applied {
            continue;
        }
        bytes = match filter.parameters() {
            FilterParameters::Deflate(_) => inflate(&bytes, size)?,
            FilterParameters::Shuffle(element_size) => {
                unshuffle(&bytes, element_size.get() as usize)
            }
            FilterParameters::Fletcher32 => strip_checksum(bytes)?,
            _ => bail!(Unsupported, "a chunk has the filter {:?}", filter.id()),
        };
    }
    ensure!(
        bytes.len() == size,
        Damaged,
        "a chunk has {} bytes instead of {size}",
        bytes.len()
    );
    Ok(bytes)
}

/// Decompresses a zlib stream. Memory grows with what the stream turns out to hold, and stops a
/// little above `expected_size`, so neither a false size nor a false stream can exhaust it.
fn inflate(stream: &[u8], expected_size: usize) -> Result<Vec<u8>> {
    /// Deflate never shrinks by more.
    const MAX_RATIO: usize = 1032;
    /// A checksum may have been added before the compression.
    const SPARE_BYTES: usize = 64;
    let mut bytes = Vec::with_capacity(expected_size.min(MAX_RATIO * stream.len()) + SPARE_BYTES);
    ZlibDecoder::new(stream)
        .take((expected_size + SPARE_BYTES) as u64)
        .read_to_end(&mut bytes)
        .or_damaged("deflate")?;
    Ok(bytes)
}

fn unshuffle(shuffled: &[u8], element_size: usize) -> Vec<u8> {
    let mut elements = vec![0; shuffled.len()];
    Planes::new(Shuffle::Bytes, element_size, shuffled.len()).join(shuffled, &mut elements);
    elements
}

/// The bytes before the checksum at the end, if it matches.
fn strip_checksum(mut bytes: Vec<u8>) -> Result<Vec<u8>> {
    let Some((content, &stored)) = bytes.split_last_chunk() else {
        bail!(Damaged, "a chunk has no room for its checksum")
    };
    let computed = Fletcher32::of(content);
    // Releases before 1.6.3 had the bytes of each half the other way round.
    let matches = computed == Fletcher32::parse(stored, u16::from_le_bytes)
        || computed == Fletcher32::parse(stored, u16::from_be_bytes);
    ensure!(matches, Damaged, "the checksum does not match");
    bytes.truncate(content.len());
    Ok(bytes)
}

/// HDF5's Fletcher-32, which takes its input as big-endian words of 16 bits.
#[derive(Debug, PartialEq)]
struct Fletcher32 {
    sum: u64,
    sum_of_sums: u64,
}

impl Fletcher32 {
    const MODULUS: u64 = 65_535;

    fn of(content: &[u8]) -> Self {
        /// The sums of this many bytes stay far below 2^64, so one division serves them all.
        const BATCH_SIZE: usize = 1 << 16;
        let mut sum = 0;
        let mut sum_of_sums = 0;
        for batch in content.chunks(BATCH_SIZE) {
            let (words, odd_byte) = batch.as_chunks();
            let padded_word = odd_byte.iter().map(|&byte| [byte, 0]);
            for word in words.iter().copied().chain(padded_word) {
                sum += u64::from(u16::from_be_bytes(word));
                sum_of_sums += sum;
            }
            sum %= Self::MODULUS;
            sum_of_sums %= Self::MODULUS;
        }
        Self { sum, sum_of_sums }
    }

    /// A stored checksum. Its halves are reduced too, since 65,535 may stand for zero.
    fn parse(stored: [u8; 4], parse_half: fn([u8; 2]) -> u16) -> Self {
        Self {
            sum: u64::from(parse_half([stored[0], stored[1]])) % Self::MODULUS,
            sum_of_sums: u64::from(parse_half([stored[2], stored[3]])) % Self::MODULUS,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::ZlibEncoder};

    use super::*;

    #[test]
    fn a_checksum_may_be_in_either_byte_order() {
        // The words are 0x0102 and 0x0300. Their running sums are 0x0102 and 0x0402.
        let current = vec![1, 2, 3, 0x02, 0x04, 0x04, 0x05];
        let before_1_6_3 = vec![1, 2, 3, 0x04, 0x02, 0x05, 0x04];
        let damaged = vec![2, 1, 3, 0x02, 0x04, 0x04, 0x05];
        assert_eq!(strip_checksum(current).unwrap(), [1, 2, 3]);
        assert_eq!(strip_checksum(before_1_6_3).unwrap(), [1, 2, 3]);
        assert!(strip_checksum(damaged).is_err());
        assert!(strip_checksum(vec![0; 3]).is_err());
    }

    #[test]
    fn batches_agree_with_reducing_after_every_word() {
        let mut content = vec![0; 200_000];
        fastrand::Rng::with_seed(1).fill(&mut content);
        let mut sum = 0;
        let mut sum_of_sums = 0;
        for word in content.chunks(2) {
            sum = (sum + 256 * u64::from(word[0]) + u64::from(word[1])) % 65_535;
            sum_of_sums = (sum_of_sums + sum) % 65_535;
        }
        assert_eq!(Fletcher32::of(&content), Fletcher32 { sum, sum_of_sums });
    }

    #[test]
    fn a_stream_that_holds_too_much_is_cut_short() {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(&vec![7; 100_000]).unwrap();
        let stream = encoder.finish().unwrap();
        assert_eq!(inflate(&stream, 100_000).unwrap(), vec![7; 100_000]);
        assert!(inflate(&stream, 10).unwrap().len() < 100);
    }
}
