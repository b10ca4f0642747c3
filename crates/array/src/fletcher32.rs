//! The Fletcher-32 checksum that HDF5 puts after a chunk, and that Zarr has taken over.

use fieldpack_runtime::{Result, bail, ensure};

/// The bytes before the checksum with which `bytes` end, if it matches.
pub fn strip(bytes: &[u8]) -> Result<&[u8]> {
    let Some((content, &stored)) = bytes.split_last_chunk() else {
        bail!(Damaged, "a chunk has no room for its checksum")
    };
    let computed = Fletcher32::of(content);
    // Releases of HDF5 before 1.6.3 had the bytes of each half the other way round.
    let matches = computed == Fletcher32::parse(stored, u16::from_le_bytes)
        || computed == Fletcher32::parse(stored, u16::from_be_bytes);
    ensure!(matches, Damaged, "the checksum does not match");
    Ok(content)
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
    use super::*;

    #[test]
    fn a_checksum_may_be_in_either_byte_order() {
        // The words are 0x0102 and 0x0300. Their running sums are 0x0102 and 0x0402.
        let current = [1, 2, 3, 0x02, 0x04, 0x04, 0x05];
        let before_1_6_3 = [1, 2, 3, 0x04, 0x02, 0x05, 0x04];
        let damaged = [2, 1, 3, 0x02, 0x04, 0x04, 0x05];
        assert_eq!(strip(&current).unwrap(), [1, 2, 3]);
        assert_eq!(strip(&before_1_6_3).unwrap(), [1, 2, 3]);
        assert!(strip(&damaged).is_err());
        assert!(strip(&[0; 3]).is_err());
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
}
