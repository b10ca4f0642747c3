//! The shape of an array's chunks, and the order of the axes within them.
//!
//! The fields and shapes here are those of one step, without a time axis.

#[cfg(test)]
mod tests;

use fieldpack_array::{Order, tile_shape};
use fieldpack_dataset::Field;
use fieldpack_zarr::{ChunkSize, Content, SHARD_BYTES};
use serde::{Deserialize, Serialize};

/// The side of a ZFP block.
const BLOCK_SIDE: usize = 4;
/// The leaves in a full brick of a refined mesh, which is one ZFP block.
const BRICK_VALUES: usize = BLOCK_SIDE.pow(3);
/// The most axes that ZFP can encode together.
const MAX_ZFP_RANK: usize = 4;

/// The most axes that a chunk spans, unless it would be too small.
const MAX_SPANNED_AXES: usize = 3;
/// The side of a small chunk with one, two or three long axes.
const SMALL_SIDES: [usize; MAX_SPANNED_AXES] = [16_384, 128, 32];
/// The values that a large chunk aims at.
const LARGE_CHUNK_VALUES: usize = 64 * 64 * 64;
/// The values in a chunk of leaves or of distributions.
const SMALL_LIST_VALUES: usize = 32_768;
const LARGE_LIST_VALUES: usize = 131_072;
/// Below this many values, a chunk's header, checksum and index entry begin to count.
const MIN_CHUNK_VALUES: usize = 4096;
/// A chunk with fewer is grown to about this many.
const GROWN_CHUNK_VALUES: usize = 16_384;
/// The fewest rows that are planned for a list whose length changes.
const MIN_CAPACITY: usize = 64;

/// Whether a stored array has a time axis before the axes of its field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum TimeAxis {
    Absent,
    Leading,
}

/// The shape to plan for, if the first axis of a later step may be longer than that of `first`. It
/// has room for a quarter more rows, and for `growth` more bytes.
pub(super) fn capacity_with_growth(first: &Field, growth: u64) -> Vec<usize> {
    let mut shape = first.shape().to_vec();
    let row_size = shape[1..].iter().product::<usize>() * first.data_type().size();
    let spare_rows = shape[0] / 4 + growth as usize / row_size.max(1);
    shape[0] = (shape[0] + spare_rows).max(MIN_CAPACITY);
    shape
}

/// The chunk for `field` if the user gives none. `capacity` is the shape that a step may grow to.
pub(super) fn default_shape(
    field: &Field,
    capacity: &[usize],
    content: Content,
    size: ChunkSize,
) -> Vec<usize> {
    let list_values = match size {
        ChunkSize::Small => SMALL_LIST_VALUES,
        ChunkSize::Large => LARGE_LIST_VALUES,
    };
    match content {
        Content::Blocks => whole_blocks(capacity, list_values),
        Content::Cubes => whole_bricks(capacity, list_values),
        _ => grid_chunk(field, capacity, size),
    }
}

/// For distributions, whose first axis counts velocity blocks.
fn whole_blocks(capacity: &[usize], values: usize) -> Vec<usize> {
    let block_values: usize = capacity[1..].iter().product();
    let mut chunk = capacity.to_vec();
    chunk[0] = (values / block_values).clamp(1, capacity[0].max(1));
    chunk
}

/// For a list of leaves. Each component has chunks of its own.
fn whole_bricks(capacity: &[usize], values: usize) -> Vec<usize> {
    let mut chunk = vec![1; capacity.len()];
    chunk[0] = capacity[0]
        .next_multiple_of(BRICK_VALUES)
        .clamp(BRICK_VALUES, values);
    chunk
}

/// A line, square or cube along the last of the long axes, and one index along all others.
fn grid_chunk(field: &Field, capacity: &[usize], size: ChunkSize) -> Vec<usize> {
    let long_axes = long_axes(field, capacity);
    let spanned_axes = last_of(&long_axes, MAX_SPANNED_AXES);
    let mut chunk = match size {
        ChunkSize::Small => small_chunk(capacity, spanned_axes),
        ChunkSize::Large => large_chunk(capacity, spanned_axes),
    };
    fit_to_source_chunks(&mut chunk, field);
    if value_count(&chunk) >= MIN_CHUNK_VALUES {
        return chunk;
    }
    let growing_axes = last_of(&long_axes, MAX_ZFP_RANK);
    let grown = tile_shape(&chunk, capacity, growing_axes, GROWN_CHUNK_VALUES);
    cut_to(&grown, capacity)
}

fn small_chunk(capacity: &[usize], spanned_axes: &[usize]) -> Vec<usize> {
    let mut chunk = vec![1; capacity.len()];
    for &axis in spanned_axes {
        chunk[axis] = SMALL_SIDES[spanned_axes.len() - 1];
    }
    cut_to(&chunk, capacity)
}

/// The shortest axis gets its side first, so that the others can make up for what it lacks.
fn large_chunk(capacity: &[usize], spanned_axes: &[usize]) -> Vec<usize> {
    let mut axes = spanned_axes.to_vec();
    axes.sort_by_key(|&axis| capacity[axis]);
    let mut chunk = vec![1; capacity.len()];
    for (position, &axis) in axes.iter().enumerate() {
        let missing_factor = LARGE_CHUNK_VALUES.div_ceil(value_count(&chunk)) as f64;
        let axes_left = (axes.len() - position) as f64;
        let ideal_side = missing_factor.powf(1.0 / axes_left).round() as usize;
        chunk[axis] = even_side(capacity[axis], ideal_side);
    }
    cut_to(&chunk, capacity)
}

/// A side near `ideal_side` that cuts `length` into parts that are about equal. It is whole ZFP
/// blocks, unless it is all of `length`.
fn even_side(length: usize, ideal_side: usize) -> usize {
    let parts = ((length + ideal_side / 2) / ideal_side).max(1);
    let side = length.div_ceil(parts).next_multiple_of(BLOCK_SIDE);
    side.min(length).max(1)
}

/// The axes that a chunk may span. That of the components is never one. Neither is an axis that is
/// too short for a ZFP block, unless all are.
fn long_axes(field: &Field, capacity: &[usize]) -> Vec<usize> {
    let mut axes: Vec<usize> = (0..capacity.len()).collect();
    axes.retain(|&axis| Some(axis) != field.component_axis());
    let is_long = |axis: &usize| capacity[*axis] >= BLOCK_SIDE;
    if axes.iter().any(is_long) {
        axes.retain(is_long);
    }
    axes
}

/// Makes `chunk` thinner and wider until the source's chunks that it cuts through fit in a shard.
///
/// Weather data often has a chunk for each map. Thirty-two large maps do not fit in memory for each
/// thread, and each would then be decoded several times.
fn fit_to_source_chunks(chunk: &mut [usize], field: &Field) {
    let source_chunk = field.tiling().granule;
    let touched_bytes = |chunk: &[usize]| {
        let sides = source_chunk.iter().zip(chunk);
        let touched = sides.map(|(source_side, &side)| source_side.next_multiple_of(side));
        touched.fold(field.data_type().size(), usize::saturating_mul)
    };
    while touched_bytes(chunk) > SHARD_BYTES {
        let can_halve = |&axis: &usize| chunk[axis] >= 2 * source_chunk[axis].max(BLOCK_SIDE);
        let can_double = |&axis: &usize| {
            chunk[axis] > 1 && 2 * chunk[axis] <= source_chunk[axis].min(field.shape()[axis])
        };
        let Some(halved_axis) = (0..chunk.len()).find(can_halve) else {
            return;
        };
        // Of the shortest sides, this is the last.
        let doubled_axis = (0..chunk.len())
            .rev()
            .filter(can_double)
            .min_by_key(|&axis| chunk[axis]);
        chunk[halved_axis] /= 2;
        if let Some(axis) = doubled_axis {
            chunk[axis] *= 2;
        }
    }
}

/// A chunk that has the given `sides`. Those that are left open are as they would be by default,
/// but shorter where the chunk would otherwise be very large.
pub(super) fn with_given_sides(
    sides: &[Option<usize>],
    capacity: &[usize],
    default_for: impl Fn(&[usize]) -> Vec<usize>,
) -> Vec<usize> {
    let open_capacity: Vec<usize> = sides
        .iter()
        .zip(capacity)
        .map(|(side, &length)| if side.is_some() { 1 } else { length })
        .collect();
    let defaults = sides.iter().zip(default_for(&open_capacity));
    let mut chunk: Vec<usize> = defaults
        .map(|(side, default)| side.unwrap_or(default))
        .collect();
    while value_count(&chunk) > LARGE_CHUNK_VALUES {
        let open_axes = (0..chunk.len()).filter(|&axis| sides[axis].is_none());
        match open_axes.max_by_key(|&axis| chunk[axis]) {
            Some(axis) if chunk[axis] > BLOCK_SIDE => {
                chunk[axis] = chunk[axis].div_ceil(2).next_multiple_of(BLOCK_SIDE);
            }
            _ => break,
        }
    }
    chunk
}

/// Makes a `chunk` of one step span as many steps along `time_axis` as it needs to be worth its
/// overhead. One that spans none is never encoded again as its array grows.
pub(super) fn spanning_few_steps(mut chunk: Vec<usize>, time_axis: usize) -> Vec<usize> {
    const MAX_STEPS: usize = 1024;
    let step_values = value_count(&chunk);
    if step_values < MIN_CHUNK_VALUES / 4 {
        let steps = (MIN_CHUNK_VALUES / step_values).min(MAX_STEPS);
        chunk[time_axis] = steps.next_power_of_two();
    }
    chunk
}

/// A chunk is padded to its full shape, so one that is far larger than its array is cut to that.
pub(super) fn without_waste(chunk: Vec<usize>, capacity: &[usize]) -> Vec<usize> {
    const HARMLESS_VALUES: usize = 1 << 20;
    const HARMLESS_FACTOR: usize = 4;
    let cut = cut_to(&chunk, capacity);
    let max_values = HARMLESS_VALUES.max(value_count(&cut).saturating_mul(HARMLESS_FACTOR));
    if value_count(&chunk) > max_values {
        cut
    } else {
        chunk
    }
}

/// The user's order for all axes of the stored array, if it suits that. It may leave out the time,
/// which is then the slowest axis, and the component, which is then the fastest.
pub(super) fn fit_order(given: &Order, field: &Field, time_axis: TimeAxis) -> Option<Order> {
    let Order::Axes(given_axes) = given else {
        return Some(given.clone());
    };
    let has_time = time_axis == TimeAxis::Leading;
    let stored_rank = field.shape().len() + usize::from(has_time);
    if given_axes.len() == stored_rank {
        return Some(given.clone());
    }

    let mut axes = given_axes.clone();
    if field.component_axis() == Some(axes.len()) {
        axes.push(axes.len());
    }
    if has_time {
        for axis in &mut axes {
            *axis += 1;
        }
        axes.insert(0, 0);
    }
    (axes.len() == stored_rank).then_some(Order::Axes(axes))
}

/// The last `count` of `axes`, or all if there are fewer.
fn last_of(axes: &[usize], count: usize) -> &[usize] {
    &axes[axes.len().saturating_sub(count)..]
}

/// `chunk` with no side longer than its array's. An empty array still needs sides of 1.
fn cut_to(chunk: &[usize], capacity: &[usize]) -> Vec<usize> {
    let sides = chunk.iter().zip(capacity);
    sides
        .map(|(&side, &length)| side.min(length).max(1))
        .collect()
}

fn value_count(shape: &[usize]) -> usize {
    shape.iter().copied().fold(1, usize::saturating_mul)
}
