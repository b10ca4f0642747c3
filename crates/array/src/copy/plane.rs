//! Copies one plane of items, in the way that suits its strides.
//!
//! The kernels are compiled for each common item size. A copy of a constant size is a few loads and
//! stores, whereas one of a size that is known only at run time is a call to `memcpy`.

use super::{
    axis::{Offsets, Plane},
    transpose::{SQUARE, transpose_rows},
};

pub(super) type Kernel =
    fn(source: &[u8], destination: &mut [u8], start: Offsets, plane: Plane, item_size: usize);

/// The fastest kernel for items of `item_size` bytes.
pub(super) fn kernel_for(item_size: usize) -> Kernel {
    match item_size {
        // Single elements, and vectors of three floats.
        1 => copy_plane::<1>,
        2 => copy_plane::<2>,
        4 => copy_plane::<4>,
        8 => copy_plane::<8>,
        12 => copy_plane::<12>,
        16 => copy_plane::<16>,
        24 => copy_plane::<24>,
        // The rows of the usual chunks, which are too short to be worth a call.
        64 => copy_plane::<64>,
        128 => copy_plane::<128>,
        256 => copy_plane::<256>,
        _ => copy_items,
    }
}

/// The plain loop, which is right for every plane. All else here is a faster case of it.
#[inline]
fn copy_items(
    source: &[u8],
    destination: &mut [u8],
    start: Offsets,
    plane: Plane,
    item_size: usize,
) {
    let Plane { rows, columns } = plane;
    for row in 0..rows.length {
        for column in 0..columns.length {
            let Offsets { from, to } = start.along(rows, row).along(columns, column);
            destination[to..to + item_size].copy_from_slice(&source[from..from + item_size]);
        }
    }
}

/// The [`Kernel`] for items of `ITEM` bytes.
fn copy_plane<const ITEM: usize>(
    source: &[u8],
    destination: &mut [u8],
    start: Offsets,
    plane: Plane,
    item_size: usize,
) {
    debug_assert_eq!(item_size, ITEM);
    let Plane { rows, columns } = plane;
    let has_dense_rows = columns.to == ITEM as isize;
    let takes_every_nth_item = columns.from > 0
        && columns.from % ITEM as isize == 0
        && columns.from <= (ITEM * SQUARE) as isize;
    let share_fastest_axis =
        rows.length == 1 || columns.from.unsigned_abs() <= rows.from.unsigned_abs();

    if has_dense_rows && columns.from == 0 {
        fill_rows::<ITEM>(source, destination, start, plane);
    } else if has_dense_rows && takes_every_nth_item {
        gather_rows::<ITEM>(source, destination, start, plane);
    } else if share_fastest_axis {
        copy_items(source, destination, start, plane, ITEM);
    } else {
        copy_in_squares::<ITEM>(source, destination, start, plane);
    }
}

/// Repeats one item along each row. `fill` on a slice of items becomes vector stores.
#[inline]
fn fill_rows<const ITEM: usize>(
    source: &[u8],
    destination: &mut [u8],
    start: Offsets,
    plane: Plane,
) {
    let Plane { rows, columns } = plane;
    debug_assert!(columns.from == 0 && columns.to == ITEM as isize);
    for row in 0..rows.length {
        let Offsets { from, to } = start.along(rows, row);
        let item: [u8; ITEM] = bytemuck::pod_read_unaligned(&source[from..from + ITEM]);
        let (targets, _) = destination[to..].as_chunks_mut();
        targets[..columns.length].fill(item);
    }
}

/// Makes each row of every nth item of the source, as when one component is taken from vectors.
///
/// The step is small, so the source is still read in order, and squares would gain nothing. Walking
/// two slices of items needs no bounds check for each item.
#[inline]
fn gather_rows<const ITEM: usize>(
    source: &[u8],
    destination: &mut [u8],
    start: Offsets,
    plane: Plane,
) {
    let Plane { rows, columns } = plane;
    let step = columns.from as usize / ITEM;
    debug_assert!(columns.from == (step * ITEM) as isize && columns.to == ITEM as isize);
    for row in 0..rows.length {
        let Offsets { from, to } = start.along(rows, row);
        let (items, _) = source[from..].as_chunks::<ITEM>();
        let (targets, _) = destination[to..].as_chunks_mut();
        let targets = &mut targets[..columns.length];
        for (target, item) in targets.iter_mut().zip(items.iter().step_by(step)) {
            *target = *item;
        }
    }
}

/// Copies a plane that the source has column by column, and the destination row by row.
///
/// Going along a whole row would load a cache line of the source for each item, and lose it before
/// the next row needs it. The lines of one square stay in the cache until they are used up.
#[inline]
fn copy_in_squares<const ITEM: usize>(
    source: &[u8],
    destination: &mut [u8],
    start: Offsets,
    plane: Plane,
) {
    let Plane { rows, columns } = plane;
    for first_row in (0..rows.length).step_by(SQUARE) {
        let band = rows.piece(first_row, SQUARE);
        let band_start = start.along(rows, first_row);
        if plane.is_transposed(ITEM) {
            let offsets: [isize; SQUARE] = std::array::from_fn(|row| row as isize * rows.to);
            let row_offsets = &offsets[..band.length];
            transpose_rows::<ITEM>(source, destination, band_start, row_offsets, columns);
            continue;
        }
        for first_column in (0..columns.length).step_by(SQUARE) {
            let square = Plane {
                rows: band,
                columns: columns.piece(first_column, SQUARE),
            };
            let corner = band_start.along(columns, first_column);
            copy_items(source, destination, corner, square, ITEM);
        }
    }
}
