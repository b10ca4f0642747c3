//! Copies between any two layouts.
//!
//! Axes that are contiguous in both arrays merge, and the innermost such run becomes one *item*.
//! What is left is a loop over planes, each spanned by the destination's fastest axis and the
//! source's. A plane is copied in squares, so that both sides use whole cache lines.

use wide::f32x4;

use crate::Layout;

/// The side of a square, in items. That is a cache line of 4-byte ones.
const SQUARE: usize = 16;

/// The columns of a transposed destination that are fetched ahead, at most.
const READ_AHEAD: usize = 8 * SQUARE;

/// An axis, with its strides in bytes.
#[derive(Clone, Copy)]
struct Axis {
    length: usize,
    from: isize,
    to: isize,
}

/// Byte offsets in the source and the destination.
#[derive(Clone, Copy)]
struct Place {
    from: usize,
    to: usize,
}

impl Place {
    #[inline]
    fn along(self, axis: Axis, steps: usize) -> Self {
        Self {
            from: self.from.wrapping_add_signed(steps as isize * axis.from),
            to: self.to.wrapping_add_signed(steps as isize * axis.to),
        }
    }
}

pub(crate) fn copy(source: &[u8], from: &Layout, destination: &mut [u8], to: &Layout) {
    assert_eq!((from.data_type, &from.shape), (to.data_type, &to.shape));
    if to.is_empty() {
        return;
    }
    let size = to.data_type.size();
    let mut axes = vec![Axis {
        length: size,
        from: 1,
        to: 1,
    }];
    for axis in to
        .axes()
        .into_iter()
        .rev()
        .filter(|&axis| to.shape[axis] > 1)
    {
        let [from_stride, to_stride] =
            [from, to].map(|layout| layout.strides[axis] * size as isize);
        match axes.last_mut() {
            Some(inner)
                if [inner.from, inner.to].map(|s| s * inner.length as isize)
                    == [from_stride, to_stride] =>
            {
                inner.length *= to.shape[axis];
            }
            _ => axes.push(Axis {
                length: to.shape[axis],
                from: from_stride,
                to: to_stride,
            }),
        }
    }
    let item = axes.remove(0).length;
    let mut take = |index: usize| {
        if index < axes.len() {
            axes.remove(index)
        } else {
            Axis {
                length: 1,
                from: 0,
                to: 0,
            }
        }
    };
    let columns = take(0);
    let fastest = (0..axes.len()).min_by_key(|&axis| axes[axis].from.unsigned_abs());
    let rows = fastest.map_or(
        Axis {
            length: 1,
            from: 0,
            to: 0,
        },
        |axis| axes.remove(axis),
    );

    let start = Place {
        from: from.offset * size,
        to: to.offset * size,
    };

    // The few components of a vector are too short an axis to turn, but with the next one they are
    // one long run of the source.
    let follows_rows = |axis: &Axis| axis.from == rows.from * rows.length as isize;
    let is_turned = [rows.from, columns.to] == [item as isize; 2] && columns.length >= SQUARE;
    if let Some(outer) = axes.iter().position(follows_rows)
        && is_turned
        && rows.length < SQUARE
        && matches!(item, 4 | 8)
    {
        let outer = axes.remove(outer);
        let row_offset = |row: usize| {
            (row % rows.length) as isize * rows.to + (row / rows.length) as isize * outer.to
        };
        let offsets: Vec<isize> = (0..rows.length * outer.length).map(row_offset).collect();
        let turn = if item == 4 {
            turn_rows::<4>
        } else {
            turn_rows::<8>
        };
        each_place(&axes, start, &mut |place| {
            turn(source, destination, place, &offsets, columns)
        });
        return;
    }

    let plane = match item {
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
        _ => copy_runs,
    };
    each_place(&axes, start, &mut |place| {
        plane(source, destination, place, [rows, columns], item)
    });
}

/// Visits the places that `axes` span, the first fastest.
fn each_place(axes: &[Axis], start: Place, visit: &mut impl FnMut(Place)) {
    match axes.split_last() {
        None => visit(start),
        Some((&outer, inner)) => {
            (0..outer.length).for_each(|at| each_place(inner, start.along(outer, at), visit));
        }
    }
}

#[inline]
fn copy_runs(
    source: &[u8],
    destination: &mut [u8],
    start: Place,
    [rows, columns]: [Axis; 2],
    item: usize,
) {
    for row in 0..rows.length {
        for column in 0..columns.length {
            let Place { from, to } = start.along(rows, row).along(columns, column);
            destination[to..to + item].copy_from_slice(&source[from..from + item]);
        }
    }
}

fn copy_plane<const ITEM: usize>(
    source: &[u8],
    destination: &mut [u8],
    start: Place,
    plane: [Axis; 2],
    _: usize,
) {
    let [rows, columns] = plane;
    if columns.from == 0 && columns.to == ITEM as isize {
        for Place { from, to } in (0..rows.length).map(|row| start.along(rows, row)) {
            let value: [u8; ITEM] = bytemuck::pod_read_unaligned(&source[from..from + ITEM]);
            destination[to..].as_chunks_mut().0[..columns.length].fill(value);
        }
        return;
    }
    let is_picking = columns.to == ITEM as isize
        && columns.from > 0
        && columns.from % ITEM as isize == 0
        && columns.from <= (ITEM * SQUARE) as isize;
    if is_picking {
        for Place { from, to } in (0..rows.length).map(|row| start.along(rows, row)) {
            let picked = source[from..].as_chunks::<ITEM>().0.iter();
            let row = &mut destination[to..].as_chunks_mut().0[..columns.length];
            for (item, picked) in row
                .iter_mut()
                .zip(picked.step_by(columns.from as usize / ITEM))
            {
                *item = *picked;
            }
        }
        return;
    }
    if rows.length == 1 || columns.from.unsigned_abs() <= rows.from.unsigned_abs() {
        return copy_runs(source, destination, start, plane, ITEM);
    }
    for row in (0..rows.length).step_by(SQUARE) {
        let band = Axis {
            length: SQUARE.min(rows.length - row),
            ..rows
        };
        let corner = start.along(rows, row);
        if [rows.from, columns.to] == [ITEM as isize; 2] {
            let offsets: [isize; SQUARE] = std::array::from_fn(|row| row as isize * rows.to);
            turn_rows::<ITEM>(
                source,
                destination,
                corner,
                &offsets[..band.length],
                columns,
            );
            continue;
        }
        for column in (0..columns.length).step_by(SQUARE) {
            let square = [
                band,
                Axis {
                    length: SQUARE.min(columns.length - column),
                    ..columns
                },
            ];
            copy_runs(
                source,
                destination,
                corner.along(columns, column),
                square,
                ITEM,
            );
        }
    }
}

/// Transposes a plane whose rows are neighbours in the source, and whose columns are neighbours in
/// the destination. There each row begins at its offset from `start`.
fn turn_rows<const ITEM: usize>(
    source: &[u8],
    destination: &mut [u8],
    start: Place,
    row_offsets: &[isize],
    columns: Axis,
) {
    for (number, band) in row_offsets.chunks(SQUARE).enumerate() {
        let start = Place {
            from: start.from + number * SQUARE * ITEM,
            ..start
        };
        touch(
            destination,
            start.to,
            band,
            ITEM * columns.length.min(READ_AHEAD),
        );
        for column in (0..columns.length).step_by(SQUARE) {
            let corner = start.along(columns, column);
            let width = SQUARE.min(columns.length - column);
            if ITEM == 4 && band.len() == SQUARE && width == SQUARE {
                transpose_square(source, destination, corner, band, columns);
                continue;
            }
            for (row, &offset) in band.iter().enumerate() {
                let to = corner.to.wrapping_add_signed(offset);
                let items = &mut destination[to..].as_chunks_mut::<ITEM>().0[..width];
                for (column, item) in items.iter_mut().enumerate() {
                    let from = corner.along(columns, column).from + row * ITEM;
                    item.copy_from_slice(&source[from..from + ITEM]);
                }
            }
        }
    }
}

/// Reads each cache line in the first `width` bytes of some rows. Loads miss the cache side by
/// side, whereas stores that are spread among a transpose's own would miss a few at a time.
#[inline]
fn touch(bytes: &[u8], start: usize, row_offsets: &[isize], width: usize) {
    let mut all = 0;
    for &offset in row_offsets {
        let first = start.wrapping_add_signed(offset);
        for line in (0..width).step_by(64) {
            all ^= bytes[first + line];
        }
    }
    std::hint::black_box(all);
}

/// Turns a square of 4-byte items around, 4 × 4 at a time in registers. Each line of either array
/// is touched once, so it does not matter if their strides make them evict each other.
#[inline]
fn transpose_square(
    source: &[u8],
    destination: &mut [u8],
    corner: Place,
    row_offsets: &[isize],
    columns: Axis,
) {
    let mut turned = [[f32x4::ZERO; 4]; SQUARE];
    for group in 0..4 {
        let lines: [[f32x4; 4]; 4] = std::array::from_fn(|line| {
            bytemuck::pod_read_unaligned(
                &source[corner.along(columns, 4 * group + line).from..][..4 * SQUARE],
            )
        });
        for (quarter, turned) in turned.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            for (line, values) in turned
                .iter_mut()
                .zip(f32x4::transpose(lines.map(|line| line[quarter])))
            {
                line[group] = values;
            }
        }
    }
    for (line, &offset) in turned.iter().zip(row_offsets) {
        destination[corner.to.wrapping_add_signed(offset)..][..4 * SQUARE]
            .copy_from_slice(bytemuck::bytes_of(line));
    }
}
