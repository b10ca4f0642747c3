//! The shape and order of an array's chunks.

use fieldpack_array::{Order, tile_shape};
use fieldpack_model::Field;

use crate::form::Role;

/// The side of a chunk with one, two or three long axes.
const SIDES: [usize; 3] = [16_384, 128, 32];
const REFINED_SIDE: usize = 16;
/// Below this many values, a chunk's header, checksum and index entry begin to count.
const FEWEST_VALUES: usize = 4096;

/// For one step of an array. Components are split, and so are axes too short for a ZFP block.
pub(super) fn default_shape(field: &Field, shape: &[usize], role: Role) -> Vec<usize> {
    if role == Role::Distributions {
        let blocks =
            (SIDES[2].pow(3) / shape[1..].iter().product::<usize>()).clamp(1, shape[0].max(1));
        return [&[blocks], &shape[1..]].concat();
    }
    let axes = || (0..shape.len()).filter(|&axis| Some(axis) != field.component_axis());
    let mut long: Vec<usize> = axes().filter(|&axis| shape[axis] >= 4).collect();
    if long.is_empty() {
        long = axes().collect();
    }
    let mut chunk = vec![1; shape.len()];
    let sides = &long[long.len().saturating_sub(3)..];
    for &axis in sides {
        let side = if field.is_sparse() && sides.len() == 3 {
            REFINED_SIDE
        } else {
            SIDES[sides.len() - 1]
        };
        chunk[axis] = side.min(shape[axis]).max(1);
    }
    if chunk.iter().product::<usize>() >= FEWEST_VALUES || field.is_sparse() {
        return chunk;
    }
    let grown = tile_shape(&chunk, shape, &long[long.len().saturating_sub(4)..], SIDES[0]);
    grown.into_iter().zip(shape).map(|(side, &length)| side.min(length).max(1)).collect()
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

/// The user's order for the stored array, if it suits. It may leave out the time and the component.
pub(super) fn fit_order(given: &Order, field: &Field, timed: bool) -> Option<Order> {
    let (Order::Axes(axes), rank) = (given, field.shape().len()) else {
        return Some(given.clone());
    };
    if axes.len() == rank + usize::from(timed) {
        return Some(given.clone());
    }
    let own = axes.iter().copied().chain(field.component_axis().filter(|&axis| axis == axes.len()));
    let axes: Vec<usize> =
        timed.then_some(0).into_iter().chain(own.map(|axis| axis + usize::from(timed))).collect();
    (axes.len() == rank + usize::from(timed)).then_some(Order::Axes(axes))
}
