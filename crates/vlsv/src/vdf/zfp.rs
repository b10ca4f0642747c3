//! The ZFP streams within records: one-dimensional, in fixed-accuracy mode, and without a header.

use fieldpack_array::{Array, DataType, Element};
use fieldpack_runtime::{Context, Result, ensure};
use fieldpack_zfp::{Decoder, Header, Mode, Scalar};

const MISFIT: &str = "its ZFP stream does not fit the tolerance";

/// A writer pads its stream to whole words, whose size in bytes is a build option of libzfp.
const WORD_SIZES: [usize; 4] = [1, 2, 4, 8];

/// Decodes `count` values of type `f32` or `f64`.
///
/// A wrong tolerance decodes to wrong numbers and not to an error. What shows it is that the
/// stream then does not end where its bytes do.
pub(super) fn decode(
    stream: &[u8],
    data_type: DataType,
    count: usize,
    tolerance: f64,
) -> Result<Array> {
    if data_type == DataType::F32 {
        decode_as::<f32>(stream, count, tolerance)
    } else {
        decode_as::<f64>(stream, count, tolerance)
    }
}

fn decode_as<T: Scalar + Element>(stream: &[u8], count: usize, tolerance: f64) -> Result<Array> {
    // The writer holds the tolerance in the type of the values.
    let mode = Mode::Accuracy(T::from_f64(tolerance).to_f64());
    let header = Header::new(<T as Scalar>::TYPE, &[count], mode).or_damaged(MISFIT)?;
    let decoder = Decoder::headerless(stream, 0, header);
    let index = decoder.build_index().or_damaged(MISFIT)?;
    ensure!(
        has_only_padding_after(stream, index.bits() as usize),
        Damaged,
        "{MISFIT}"
    );
    let values = decoder.index(&index).decode::<T>().or_damaged(MISFIT)?;
    Ok(Array::vector(&values))
}

/// Whether the first `bit_count` bits are followed by nothing but zeros up to the end of a word.
fn has_only_padding_after(stream: &[u8], bit_count: usize) -> bool {
    let byte_count = bit_count.div_ceil(8);
    let ends_there = WORD_SIZES
        .iter()
        .any(|&word| byte_count.next_multiple_of(word) == stream.len());
    let is_zero = |bit: usize| (stream[bit / 8] >> (bit % 8)) & 1 == 0;
    ends_there && (bit_count..8 * stream.len()).all(is_zero)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn padding_is_zeros_up_to_one_word() {
        assert!(has_only_padding_after(&[0xff, 0x07], 11));
        assert!(has_only_padding_after(&[0xff, 0x07, 0, 0], 11));
        assert!(!has_only_padding_after(&[0xff, 0x0f], 11));
        assert!(!has_only_padding_after(&[0xff, 0x07, 0], 11));
        assert!(!has_only_padding_after(&[0; 16], 11));
    }
}
