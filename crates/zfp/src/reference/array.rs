//! The plain coder for whole arrays. Blocks follow each other with x fastest, and no alignment.
//!
//! Here a shape or a coordinate has an entry for each axis, with x first.

use super::{decode_block, encode_block, map_lines, number::Value};
use crate::Params;

/// The stream of a dense array, without a header.
pub(crate) fn encode<T: Value>(values: &[T], shape: &[usize], params: Params) -> Vec<bool> {
    let mut stream = Vec::new();
    for corner in corners(shape) {
        stream.extend(encode_block(&gather_block(values, shape, &corner), params));
    }
    stream
}

/// The inverse of [`encode`]. The padding of partial blocks is decoded, and dropped.
pub(crate) fn decode<T: Value>(mut stream: &[bool], shape: &[usize], params: Params) -> Vec<T> {
    let mut values = vec![T::zeroed(); shape.iter().product()];
    for corner in corners(shape) {
        let indices = block_indices(shape, &corner);
        let block = decode_block(&mut stream, indices.len(), params);
        for (index, value) in indices.into_iter().zip(block) {
            if let Some(index) = index {
                values[index] = value;
            }
        }
    }
    values
}

/// The block that begins at `corner`, padded where it reaches past the array.
pub(crate) fn gather_block<T: Value>(values: &[T], shape: &[usize], corner: &[usize]) -> Vec<T> {
    let indices = block_indices(shape, corner);
    let value_at = |index: Option<usize>| index.map_or(T::zeroed(), |index| values[index]);
    let mut block: Vec<T> = indices.into_iter().map(value_at).collect();
    for axis in 0..shape.len() {
        let count = shape[axis] - corner[axis];
        map_lines(&mut block, axis, |line| pad_block(line, count));
    }
    block
}

/// Fills a line of which only `count` values exist with copies, which cost fewer bits than zeros.
fn pad_block<T: Copy>([x, y, z, w]: [T; 4], count: usize) -> [T; 4] {
    match count {
        1 => [x, x, x, x],
        2 => [x, y, y, x],
        3 => [x, y, z, x],
        _ => [x, y, z, w],
    }
}

/// The coordinates of each block's first value, in the stream's order.
pub(crate) fn corners(shape: &[usize]) -> Vec<Vec<usize>> {
    let grid: Vec<usize> = shape.iter().map(|length| length.div_ceil(4)).collect();
    let mut corners = Vec::new();
    for mut number in 0..grid.iter().product() {
        let mut corner = Vec::new();
        for blocks in &grid {
            corner.push(4 * (number % blocks));
            number /= blocks;
        }
        corners.push(corner);
    }
    corners
}

/// The index in the array of each value of a block, where it has one.
fn block_indices(shape: &[usize], corner: &[usize]) -> Vec<Option<usize>> {
    let index_of = |position: usize| {
        let mut index = 0;
        for axis in (0..shape.len()).rev() {
            let coordinate = corner[axis] + position / 4usize.pow(axis as u32) % 4;
            if coordinate >= shape[axis] {
                return None;
            }
            index = index * shape[axis] + coordinate;
        }
        Some(index)
    };
    (0..4usize.pow(shape.len() as u32)).map(index_of).collect()
}
