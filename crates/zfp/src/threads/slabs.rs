//! Cuts a decoder's output into one part for each thread.
//!
//! Each thread needs a slice to itself. So the cuts go across the axis with the longest stride,
//! and only if the layers along that axis do not interleave in memory.

use std::ops::Range;

use super::spawn::worth_starting;
use crate::{ViewMut, layout::Layout};

/// Consecutive layers of a region, which share neither blocks nor memory with the others.
pub(crate) struct Slab<'a, T> {
    pub values: &'a mut [T],
    pub layout: Layout,
    /// The coordinates of the slab's first value in the stream's array.
    pub origin: [usize; 4],
}

/// Cuts the region at `origin` into at most `max_threads` slabs.
pub(crate) fn split<'a, T>(
    region: &'a mut ViewMut<T>,
    origin: [usize; 4],
    max_threads: usize,
) -> Vec<Slab<'a, T>> {
    let layout = region.layout;
    let axis = outermost_axis(&layout);
    let length = layout.shape[axis];
    let stride = layout.strides[axis];
    let other_axes = (0..4).filter(|&other| other != axis);
    let layer_span: usize = other_axes.map(|other| layout.span(other)).sum();
    let values: usize = layout.shape.iter().product();
    let threads = worth_starting(values, max_threads).min(length.div_ceil(4));
    if threads == 1 || stride.unsigned_abs() <= layer_span {
        return vec![Slab {
            values: region.values,
            layout,
            origin,
        }];
    }

    let mut ranges = cut_between_blocks(origin[axis], length, threads);
    // Slabs are taken from the front of the slice, so they must come in the order of memory.
    if stride < 0 {
        ranges.reverse();
    }
    let mut slabs = Vec::with_capacity(ranges.len());
    let mut rest = &mut *region.values;
    let mut taken = 0;
    for range in ranges {
        let mut slab_layout = layout;
        slab_layout.shape[axis] = range.len();
        let distance = range.start as isize * stride;
        slab_layout.offset = layout.offset.wrapping_add_signed(distance) - taken;
        let mut slab_origin = origin;
        slab_origin[axis] += range.start;

        let (values, after) = rest.split_at_mut(highest_index(&slab_layout) + 1);
        rest = after;
        taken += values.len();
        slabs.push(Slab {
            values,
            layout: slab_layout,
            origin: slab_origin,
        });
    }
    slabs
}

/// The axis with the longest stride, among those longer than 1 if there are any.
fn outermost_axis(layout: &Layout) -> usize {
    let priority = |&axis: &usize| (layout.shape[axis] > 1, layout.strides[axis].unsigned_abs());
    (0..4).max_by_key(priority).unwrap_or(0)
}

/// Cuts `0..length` into at most `parts` ranges of about equal length. Index 0 is coordinate
/// `start` of the array, whose blocks begin at multiples of 4.
fn cut_between_blocks(start: usize, length: usize, parts: usize) -> Vec<Range<usize>> {
    let mut ranges = Vec::with_capacity(parts);
    let mut previous_cut = 0;
    for part in 1..=parts {
        let coordinate = (start + length * part / parts).next_multiple_of(4);
        let cut = (coordinate - start).min(length);
        if cut > previous_cut {
            ranges.push(previous_cut..cut);
        }
        previous_cut = cut;
    }
    ranges
}

/// The highest index in its slice that an array uses.
fn highest_index(layout: &Layout) -> usize {
    let ascending_axes = (0..4).filter(|&axis| layout.strides[axis] > 0);
    layout.offset + ascending_axes.map(|axis| layout.span(axis)).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_block_is_cut() {
        assert_eq!(cut_between_blocks(3, 20, 3), [0..9, 9..13, 13..20]);
        assert_eq!(cut_between_blocks(0, 6, 4), [0..4, 4..6]);
    }

    #[test]
    fn a_reversed_axis_is_cut_from_its_end() {
        let mut values = vec![0; 1 << 20];
        let last_row = 1023 * 1024;
        let mut view = ViewMut::strided(&mut values, last_row, &[1024; 2], &[-1024, 1]).unwrap();
        let slabs = split(&mut view, [0; 4], 2);
        let rows: Vec<usize> = slabs.iter().map(|slab| slab.origin[1]).collect();
        assert_eq!(rows, [512, 0]);
        for slab in slabs {
            assert_eq!(slab.values.len(), 512 * 1024);
            assert_eq!(slab.layout.offset, 511 * 1024);
        }
    }
}
