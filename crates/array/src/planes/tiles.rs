//! The vectorised shuffles, for records whose size `WIDTH` is a power of two up to 64.
//!
//! A *tile* is [`LINE`] records, and gives one cache line of each plane. It is transposed in a
//! buffer that has a *row* for each plane, sixteen records at a time, and the rows are then copied
//! out. `WIDTH` is a constant so that every loop over a record unrolls, and its vectors stay in
//! registers. The two entry points are compiled for several instruction sets.

#![allow(
    clippy::inline_always,
    reason = "only inlined code gets its caller's instruction set"
)]

use wide::u8x16;

/// The bytes of one row that are made at a time. Planes are often a power of two apart, and then
/// evict each other from the cache, so each cache line is written once and whole.
pub(super) const LINE: usize = 64;
/// The bytes in a vector.
const LANES: usize = 16;

/// One row of a tile.
type Line = [u8x16; LINE / LANES];

/// What a shuffle works on, apart from the size of its records.
#[derive(Clone, Copy)]
pub(super) struct Tiles {
    /// This is also the length of each plane in bytes.
    pub record_count: usize,
    /// Whether a record is eight elements that go to bit planes, and not one that goes to byte
    /// planes.
    pub of_bits: bool,
}

impl Tiles {
    /// The row of a tile that gets each byte of a record.
    ///
    /// For bit planes, byte `k` of a record's eight elements must go to rows `8k` to `8k + 7`,
    /// which [`transpose_bits`] then turns into the planes of that byte's bits.
    fn row_of_byte<const WIDTH: usize>(self) -> [usize; WIDTH] {
        let element_size = WIDTH.div_ceil(8);
        std::array::from_fn(|byte| {
            if self.of_bits {
                let element = byte / element_size;
                let byte_of_element = byte % element_size;
                8 * byte_of_element + element
            } else {
                byte
            }
        })
    }
}

/// Sorts records of `WIDTH` bytes into planes.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn split_in_tiles<const WIDTH: usize>(tiles: Tiles, elements: &[u8], planes: &mut [u8]) {
    let row_of_byte = tiles.row_of_byte::<WIDTH>();
    let mut padded = [[0; LINE]; WIDTH];
    let mut tile = [Line::default(); WIDTH];
    for start in (0..tiles.record_count).step_by(LINE) {
        let count = LINE.min(tiles.record_count - start);
        let mut records = &elements[start * WIDTH..][..count * WIDTH];
        // The last tile may be short. It is padded, so that the same vector code serves it.
        if count < LINE {
            padded.as_flattened_mut()[..records.len()].copy_from_slice(records);
            records = padded.as_flattened();
        }
        for (quarter, records) in records.chunks_exact(LANES * WIDTH).enumerate() {
            records_to_rows::<WIDTH>(records, |byte, row| {
                tile[row_of_byte[byte]][quarter] = row;
            });
        }
        if tiles.of_bits {
            transpose_bits(&mut tile);
        }
        for (plane, line) in tile.iter().enumerate() {
            let in_plane = &mut planes[plane * tiles.record_count + start..];
            copy_line(bytemuck::bytes_of(line), in_plane, count);
        }
    }
}

/// The steps of [`split_in_tiles`], backwards.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
pub(super) fn join_in_tiles<const WIDTH: usize>(tiles: Tiles, planes: &[u8], elements: &mut [u8]) {
    let row_of_byte = tiles.row_of_byte::<WIDTH>();
    let mut padded = [[0; LINE]; WIDTH];
    let mut tile = [Line::default(); WIDTH];
    for start in (0..tiles.record_count).step_by(LINE) {
        let count = LINE.min(tiles.record_count - start);
        for (plane, line) in tile.iter_mut().enumerate() {
            let in_plane = &planes[plane * tiles.record_count + start..];
            copy_line(in_plane, bytemuck::bytes_of_mut(line), count);
        }
        if tiles.of_bits {
            transpose_bits(&mut tile);
        }
        let target = &mut elements[start * WIDTH..][..count * WIDTH];
        let records = if count < LINE {
            padded.as_flattened_mut()
        } else {
            &mut *target
        };
        for (quarter, records) in records.chunks_exact_mut(LANES * WIDTH).enumerate() {
            rows_to_records::<WIDTH>(|byte| tile[row_of_byte[byte]][quarter], records);
        }
        if count < LINE {
            target.copy_from_slice(&padded.as_flattened()[..target.len()]);
        }
    }
}

/// Gives `put` a row for each byte of a record, which has that byte of all sixteen `records`.
#[inline(always)]
fn records_to_rows<const WIDTH: usize>(records: &[u8], mut put: impl FnMut(usize, u8x16)) {
    debug_assert!(WIDTH.is_power_of_two() && records.len() == LANES * WIDTH);
    let (vectors, _) = records.as_chunks::<LANES>();
    let vectors = &vectors[..WIDTH];
    if WIDTH < LANES {
        let vectors: [u8x16; WIDTH] =
            std::array::from_fn(|index| u8x16::from_array(vectors[index]));
        let rows = rotate_indices(vectors, LANES.ilog2());
        for (byte, &row) in rows.iter().enumerate() {
            put(byte, row);
        }
        return;
    }
    // Long records go by squares of 16 × 16 bytes, which nearly fit in the registers.
    let squares = WIDTH / LANES;
    for square in 0..squares {
        let parts =
            std::array::from_fn(|record| u8x16::from_array(vectors[record * squares + square]));
        let rows: [u8x16; LANES] = rotate_indices(parts, LANES.ilog2());
        for (byte, &row) in rows.iter().enumerate() {
            put(square * LANES + byte, row);
        }
    }
}

/// The inverse of [`records_to_rows`]. `row` gives the row for each byte of a record.
#[inline(always)]
fn rows_to_records<const WIDTH: usize>(row: impl Fn(usize) -> u8x16, records: &mut [u8]) {
    debug_assert!(WIDTH.is_power_of_two() && records.len() == LANES * WIDTH);
    let (vectors, _) = records.as_chunks_mut::<LANES>();
    let vectors = &mut vectors[..WIDTH];
    if WIDTH < LANES {
        // Here the byte is in an index's high bits, so it is those that rotate to the bottom.
        let joined: [u8x16; WIDTH] = rotate_indices(std::array::from_fn(row), WIDTH.ilog2());
        for index in 0..WIDTH {
            vectors[index] = joined[index].to_array();
        }
        return;
    }
    let squares = WIDTH / LANES;
    for square in 0..squares {
        let rows = std::array::from_fn(|byte| row(square * LANES + byte));
        let parts: [u8x16; LANES] = rotate_indices(rows, LANES.ilog2());
        for record in 0..LANES {
            vectors[record * squares + square] = parts[record].to_array();
        }
    }
}

/// Copies `count` bytes. A whole line has a constant length, and so needs no call to `memcpy`.
#[inline(always)]
fn copy_line(source: &[u8], target: &mut [u8], count: usize) {
    if count == LINE {
        target[..LINE].copy_from_slice(&source[..LINE]);
    } else {
        target[..count].copy_from_slice(&source[..count]);
    }
}

/// Moves each byte of `vectors` to the index that it has now, with the bits rotated left `times`
/// times.
///
/// An index has the record in its high bits and the byte in its low ones, so rotating the record's
/// bits to the bottom is a transpose. For sixteen records of four bytes, four rotations turn the
/// index `rrrr bb` into `bb rrrr`. Each rotation is one [`perfect_shuffle`].
#[inline(always)]
fn rotate_indices<const COUNT: usize>(vectors: [u8x16; COUNT], times: u32) -> [u8x16; COUNT] {
    debug_assert!((1..=4).contains(&times));
    // A loop would keep the vectors in memory.
    let once = perfect_shuffle(vectors);
    let twice = perfect_shuffle(once);
    let thrice = perfect_shuffle(twice);
    match times {
        1 => once,
        2 => twice,
        3 => thrice,
        _ => perfect_shuffle(thrice),
    }
}

/// Interleaves the first half of the bytes with the second, in one instruction for each vector.
///
/// Byte `i` of the first half goes to `2i`, and byte `i` of the second to `2i + 1`. So the top bit
/// of an index, which tells the halves apart, becomes the bottom one.
#[inline(always)]
fn perfect_shuffle<const COUNT: usize>(vectors: [u8x16; COUNT]) -> [u8x16; COUNT] {
    debug_assert!(COUNT.is_multiple_of(2));
    let mut shuffled = vectors;
    for index in 0..COUNT / 2 {
        let first = vectors[index];
        let second = vectors[index + COUNT / 2];
        shuffled[2 * index] = first.interleave_low(second);
        shuffled[2 * index + 1] = first.interleave_high(second);
    }
    shuffled
}

/// In each eight rows, swaps bit `i` of row `j` with bit `j` of row `i`, for every byte at once.
///
/// Transposing a square is swapping its two off-diagonal quarters, and then doing so within each
/// quarter. Three rounds of masked exchanges do that, and the result is its own inverse.
#[inline(always)]
fn transpose_bits(tile: &mut [Line]) {
    debug_assert!(tile.len().is_multiple_of(8));
    let squares: &mut [[[u64; LINE / 8]; 8]] = bytemuck::cast_slice_mut(tile);
    for rows in squares {
        // The compiler turns this loop into vectors.
        for word in 0..LINE / 8 {
            let mut column: [u64; 8] = std::array::from_fn(|row| rows[row][word]);
            exchange_quarters(&mut column, [0, 1, 2, 3], 4, 0x0f0f_0f0f_0f0f_0f0f);
            exchange_quarters(&mut column, [0, 1, 4, 5], 2, 0x3333_3333_3333_3333);
            exchange_quarters(&mut column, [0, 2, 4, 6], 1, 0x5555_5555_5555_5555);
            for (row, bits) in rows.iter_mut().zip(column) {
                row[word] = bits;
            }
        }
    }
}

/// Swaps the high bits of each `upper` row with the `low_bits` of the row `distance` below it.
///
/// Flipping, in both rows, the bits in which they differ swaps those bits. The mask repeats in each
/// byte, and drops what the shift brings in from the next byte.
#[inline(always)]
fn exchange_quarters(rows: &mut [u64; 8], upper: [usize; 4], distance: usize, low_bits: u64) {
    for row in upper {
        let differing = ((rows[row] >> distance) ^ rows[row + distance]) & low_bits;
        rows[row + distance] ^= differing;
        rows[row] ^= differing << distance;
    }
}
