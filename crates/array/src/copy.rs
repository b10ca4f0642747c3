//! Copies between any two layouts.
//!
//! A loop over single elements is slow for two reasons: it moves few bytes at a time, and if the
//! two layouts differ in their fastest axis, it uses only one element of each cache line that it
//! loads. So a copy is first simplified:
//!
//! 1. Axes that follow each other in both arrays are merged. The innermost run of bytes that is
//!    contiguous in both becomes one *item*. Between equal dense layouts, that is the whole array.
//! 2. The destination's fastest axis and the source's are picked out. They span a [`Plane`].
//! 3. The other axes become outer loops, and each plane goes to a kernel for its item size.
//!
//! [`plane`] has those kernels, and [`transpose`] the one for planes that must be turned around.
//! `tests/layouts.rs` compares all of this with the loop over single elements.

mod axis;
mod plane;
mod transpose;

use self::{
    axis::{Axis, Offsets, Plane},
    transpose::{SQUARE, transpose_rows},
};
use crate::Layout;

/// Copies each element of `source`, which lies as `from` says, to its place in `destination`.
pub(crate) fn copy(source: &[u8], from: &Layout, destination: &mut [u8], to: &Layout) {
    assert_eq!(from.data_type, to.data_type);
    assert_eq!(from.shape, to.shape);
    if to.is_empty() {
        return;
    }
    let mut plan = Plan::new(from, to);
    if let Some(vectors) = plan.take_axis_of_vectors() {
        plan.transpose_vectors(source, destination, vectors);
    } else {
        plan.copy_planes(source, destination);
    }
}

/// A copy, as loops over planes of items.
struct Plan {
    item_size: usize,
    plane: Plane,
    /// The other axes, from the fastest in the destination.
    outer_axes: Vec<Axis>,
    /// The offsets of the first item.
    start: Offsets,
}

impl Plan {
    fn new(from: &Layout, to: &Layout) -> Self {
        let mut axes = merged_axes(from, to);
        let item_size = axes.remove(0).length;
        let columns = if axes.is_empty() {
            Axis::SINGLE
        } else {
            axes.remove(0)
        };
        let fastest_in_source = (0..axes.len()).min_by_key(|&axis| axes[axis].from.unsigned_abs());
        let rows = match fastest_in_source {
            Some(axis) => axes.remove(axis),
            None => Axis::SINGLE,
        };
        let element_size = to.data_type.size();
        Self {
            item_size,
            plane: Plane { rows, columns },
            outer_axes: axes,
            start: Offsets {
                from: from.offset * element_size,
                to: to.offset * element_size,
            },
        }
    }

    fn copy_planes(&self, source: &[u8], destination: &mut [u8]) {
        let kernel = plane::kernel_for(self.item_size);
        visit_offsets(&self.outer_axes, self.start, &mut |start| {
            kernel(source, destination, start, self.plane, self.item_size);
        });
    }

    /// If the plane's rows are the few components of a vector, takes out of the outer loops the
    /// axis that leads to the next vector in the source.
    ///
    /// Three components are too few rows to fill a square. Together with that axis, though, they
    /// are one long run of the source, which can be transposed as well as any.
    fn take_axis_of_vectors(&mut self) -> Option<Axis> {
        let Plane { rows, columns } = self.plane;
        let is_worth_it = self.plane.is_transposed(self.item_size)
            && rows.length < SQUARE
            && columns.length >= SQUARE
            && matches!(self.item_size, 4 | 8);
        if !is_worth_it {
            return None;
        }
        let mut outer_axes = self.outer_axes.iter();
        let index = outer_axes.position(|axis| axis.follows_in_source(rows))?;
        Some(self.outer_axes.remove(index))
    }

    /// Transposes planes that have a row for each component of each of the `vectors`.
    fn transpose_vectors(&self, source: &[u8], destination: &mut [u8], vectors: Axis) {
        let components = self.plane.rows;
        // In the destination these rows have no common stride, so their offsets are listed.
        let row_offset = |row: usize| {
            let component = row % components.length;
            let vector = row / components.length;
            component as isize * components.to + vector as isize * vectors.to
        };
        let row_count = components.length * vectors.length;
        let row_offsets: Vec<isize> = (0..row_count).map(row_offset).collect();

        debug_assert!(matches!(self.item_size, 4 | 8));
        let kernel = if self.item_size == 4 {
            transpose_rows::<4>
        } else {
            transpose_rows::<8>
        };
        visit_offsets(&self.outer_axes, self.start, &mut |start| {
            kernel(source, destination, start, &row_offsets, self.plane.columns);
        });
    }
}

/// The fewest axes that describe a copy, from the fastest in the destination. The first is the
/// bytes of an item.
fn merged_axes(from: &Layout, to: &Layout) -> Vec<Axis> {
    let element_size = to.data_type.size();
    let bytes_of_element = Axis {
        length: element_size,
        from: 1,
        to: 1,
    };
    let mut merged = vec![bytes_of_element];
    for index in to.axes().into_iter().rev() {
        if to.shape[index] == 1 {
            continue;
        }
        let axis = Axis {
            length: to.shape[index],
            from: from.strides[index] * element_size as isize,
            to: to.strides[index] * element_size as isize,
        };
        match merged.last_mut() {
            Some(inner) if axis.follows_in_both(*inner) => inner.length *= axis.length,
            _ => merged.push(axis),
        }
    }
    merged
}

/// Visits the offsets of every index along `axes`, of which the first changes fastest.
fn visit_offsets(axes: &[Axis], start: Offsets, visit: &mut impl FnMut(Offsets)) {
    let Some((&outermost, inner_axes)) = axes.split_last() else {
        visit(start);
        return;
    };
    for index in 0..outermost.length {
        visit_offsets(inner_axes, start.along(outermost, index), visit);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{DataType, Region};

    #[test]
    fn contiguous_axes_become_one_item() {
        let whole = Layout::c_order(DataType::F32, &[5, 6, 7]);
        assert_eq!(Plan::new(&whole, &whole).item_size, 5 * 6 * 7 * 4);

        let part = whole.region(&Region::from_iter([0..5, 1..4, 0..7]));
        let plan = Plan::new(&part, &Layout::c_order(DataType::F32, &part.shape));
        assert_eq!(plan.item_size, 3 * 7 * 4);
        assert_eq!(plan.plane.columns.length, 5);
        assert_eq!(plan.plane.rows, Axis::SINGLE);
    }

    #[test]
    fn the_components_of_vectors_are_joined_with_the_next_axis_of_the_source() {
        let shape = [20, 30, 3];
        let interleaved = Layout::c_order(DataType::F32, &shape);
        let planar = Layout::dense(DataType::F32, &shape, &[2, 1, 0]);
        let vectors = Plan::new(&interleaved, &planar).take_axis_of_vectors();
        assert_eq!(vectors.map(|axis| axis.length), Some(30));
    }
}
