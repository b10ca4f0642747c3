//! The shape and order of an array's chunks.

use fieldpack_array::{Order, tile_shape};
use fieldpack_dataset::Field;
use fieldpack_zarr::{Content, SHARD_BYTES};

use crate::form::{Item, Part, Role};

/// The side of a chunk with one, two or three long axes.
const SIDES: [usize; 3] = [16_384, 128, 32];
/// The values in a chunk of leaves or of distributions.
const LISTED_VALUES: usize = 32_768;
/// Below this many values, a chunk's header, checksum and index entry begin to count.
const FEWEST_VALUES: usize = 4096;

/// What one of an item's arrays is, to a codec.
pub(super) fn content(item: &Item, part: Part) -> Content {
    match (item.role, part) {
        (Role::Distributions, _) => Content::Blocks,
        (_, Part::FinerLeaves) => Content::Cubes,
        (_, Part::Overview) if item.arrays.len() > 1 => Content::Overview,
        _ => Content::Grid,
    }
}

/// The shape of a step to plan for. If its rows vary, a later step may have `growth` more bytes.
pub(super) fn capacity(first: &Field, growth: Option<u64>) -> Vec<usize> {
    let mut shape = first.shape().to_vec();
    if let Some(growth) = growth {
        let row_size = shape[1..].iter().product::<usize>() * first.data_type().size();
        shape[0] += shape[0] / 4 + growth as usize / row_size.max(1);
        shape[0] = shape[0].max(64);
    }
    shape
}

/// For one step of an array. Components are split, and so are axes too short for a ZFP block.
pub(super) fn default_shape(field: &Field, shape: &[usize], content: Content) -> Vec<usize> {
    if content == Content::Blocks {
        let block_size: usize = shape[1..].iter().product();
        let blocks = (LISTED_VALUES / block_size).clamp(1, shape[0].max(1));
        return [&[blocks], &shape[1..]].concat();
    }
    if content == Content::Cubes {
        let mut chunk = vec![1; shape.len()];
        chunk[0] = shape[0].next_multiple_of(64).clamp(64, LISTED_VALUES);
        return chunk;
    }
    let axes = || (0..shape.len()).filter(|&axis| Some(axis) != field.component_axis());
    let mut long: Vec<usize> = axes().filter(|&axis| shape[axis] >= 4).collect();
    if long.is_empty() {
        long = axes().collect();
    }
    let mut chunk = vec![1; shape.len()];
    let sides = &long[long.len().saturating_sub(3)..];
    for &axis in sides {
        chunk[axis] = SIDES[sides.len() - 1].min(shape[axis]).max(1);
    }
    fit_to_source(&mut chunk, field);
    if chunk.iter().product::<usize>() >= FEWEST_VALUES {
        return chunk;
    }
    let grown = tile_shape(
        &chunk,
        shape,
        &long[long.len().saturating_sub(4)..],
        SIDES[0],
    );
    grown
        .into_iter()
        .zip(shape)
        .map(|(side, &length)| side.min(length).max(1))
        .collect()
}

/// Makes a chunk thinner and wider until the source's own chunks that it cuts through fit in a shard.
///
/// Weather data often has a chunk for each map. Thirty-two large maps do not fit in memory for each
/// thread, and each would then be decoded several times.
fn fit_to_source(chunk: &mut [usize], field: &Field) {
    let granule = field.tiling().granule;
    let touched_bytes = |chunk: &[usize]| {
        let sides = chunk
            .iter()
            .zip(&granule)
            .map(|(&side, &granule)| granule.next_multiple_of(side));
        sides.fold(field.data_type().size(), usize::saturating_mul)
    };
    while touched_bytes(chunk) > SHARD_BYTES {
        let axes = 0..chunk.len();
        let can_halve = |&axis: &usize| chunk[axis] >= 2 * granule[axis].max(4);
        let can_double = |&axis: &usize| {
            chunk[axis] > 1 && 2 * chunk[axis] <= granule[axis].min(field.shape()[axis])
        };
        let Some(thinned) = axes.clone().find(can_halve) else {
            return;
        };
        let widened = axes
            .rev()
            .filter(can_double)
            .min_by_key(|&axis| chunk[axis]);
        chunk[thinned] /= 2;
        if let Some(axis) = widened {
            chunk[axis] *= 2;
        }
    }
}

/// The user's chunks, if they suit this array. They may leave out the time and the component.
pub(super) fn fit_shape(given: &[usize], field: &Field, timed: bool) -> Option<Vec<usize>> {
    match (given, field.shape().len()) {
        (_, rank) if given.len() == rank => Some(given.to_vec()),
        ([1, rest @ ..], rank) if timed && rest.len() == rank => Some(rest.to_vec()),
        _ if field.component_axis() == Some(given.len()) => Some([given, &[1]].concat()),
        _ => None,
    }
}

/// A chunk is padded to its full shape, so one that is far larger than the array is cut to that.
pub(super) fn without_waste(chunk: Vec<usize>, shape: &[usize]) -> Vec<usize> {
    const HARMLESS_VALUES: usize = 1 << 20;
    let values = |sides: &[usize]| sides.iter().copied().fold(1, usize::saturating_mul);
    let cut: Vec<usize> = chunk
        .iter()
        .zip(shape)
        .map(|(&side, &length)| side.min(length.max(1)))
        .collect();
    if values(&chunk) > HARMLESS_VALUES.max(values(&cut).saturating_mul(4)) {
        cut
    } else {
        chunk
    }
}

/// The user's order for the stored array, if it suits. It may leave out the time and the component.
pub(super) fn fit_order(given: &Order, field: &Field, timed: bool) -> Option<Order> {
    let (Order::Axes(axes), rank) = (given, field.shape().len()) else {
        return Some(given.clone());
    };
    if axes.len() == rank + usize::from(timed) {
        return Some(given.clone());
    }
    let own = axes
        .iter()
        .copied()
        .chain(field.component_axis().filter(|&axis| axis == axes.len()));
    let axes: Vec<usize> = timed
        .then_some(0)
        .into_iter()
        .chain(own.map(|axis| axis + usize::from(timed)))
        .collect();
    (axes.len() == rank + usize::from(timed)).then_some(Order::Axes(axes))
}
