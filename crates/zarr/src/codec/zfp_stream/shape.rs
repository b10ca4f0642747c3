//! How the shape of a ZFP stream relates to the shape of its chunk.

use crate::codec::interface::ChunkSpec;

/// ZFP codes blocks of so many values along each axis.
pub(crate) const BLOCK_SIDE: usize = 4;
/// The most axes that a ZFP stream can have.
pub(super) const MAX_RANK: usize = 4;

/// A shape without its axes of length 1, which cost ZFP dearly. One axis always remains.
pub(crate) fn squeezed(shape: &[usize]) -> Vec<usize> {
    let long_axes: Vec<usize> = shape.iter().copied().filter(|&length| length > 1).collect();
    if long_axes.is_empty() {
        vec![1]
    } else {
        long_axes
    }
}

/// Whether `stream` is `chunk` with some neighbouring axes joined, so that the values are in the
/// same order. A chunk with one long axis has only one order, so a stream may give it any shape.
pub(super) fn has_same_order(stream: &[usize], chunk: &[usize]) -> bool {
    let stream_sizes = trailing_sizes(&squeezed(stream));
    let chunk_sizes = trailing_sizes(&squeezed(chunk));
    let has_same_size = stream_sizes[0] == chunk_sizes[0];
    let only_joins_axes = stream_sizes.iter().all(|size| chunk_sizes.contains(size));
    has_same_size && (chunk_sizes.len() == 1 || only_joins_axes)
}

/// For each axis, the number of values in that axis and all later ones.
fn trailing_sizes(shape: &[usize]) -> Vec<usize> {
    (0..shape.len())
        .map(|axis| shape[axis..].iter().product())
        .collect()
}

/// The most bytes that a chunk's stream can have. ZFP pads each axis to whole blocks, and may pad
/// each block to 128 bits a value.
pub(crate) fn max_size(spec: &ChunkSpec) -> usize {
    const MAX_VALUE_SIZE: usize = 16;
    // A chunk of more axes than ZFP takes must have been squeezed.
    let may_keep_short_axes = spec.shape.len() <= MAX_RANK;
    let mut size = MAX_VALUE_SIZE;
    for &length in &spec.shape {
        if length > 1 || may_keep_short_axes {
            size = size.saturating_mul(length.next_multiple_of(BLOCK_SIDE));
        }
    }
    size
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_may_join_axes_but_not_reorder_or_cut_them() {
        let chunk = [1, 2, 3, 4];
        for stream in [&[2, 3, 4][..], &[6, 4], &[2, 12], &[24], &[2, 1, 3, 4]] {
            assert!(has_same_order(stream, &chunk), "{stream:?}");
        }
        for stream in [&[4, 3, 2][..], &[3, 8], &[2, 3, 2, 2], &[3, 4]] {
            assert!(!has_same_order(stream, &chunk), "{stream:?}");
        }
        assert!(has_same_order(&[8, 4, 4], &[1, 128]));
    }
}
