//! The shuffles of blosc and HDF5, which sort the bytes or the bits of elements into *planes*.
//!
//! Byte plane `k` has byte `k` of every element. Bit plane `k` has bit `k` of every element, eight
//! elements to a byte with the first in the lowest bit. Neighbouring numbers share their leading
//! bits, and rounded ones end in zeros, so planes compress far better than elements do.
//!
//! Both shuffles begin with a transpose of bytes. For bit planes, each eight elements count as one
//! long *record*, so that the transpose leaves the same byte of all eight in eight rows, one below
//! the other. An 8 × 8 transpose of bits down those rows then finishes the job.

#![allow(
    clippy::inline_always,
    reason = "only inlined code gets its caller's instruction set"
)]

use wide::u8x16;

/// The bytes of one row that are made at a time. Planes are often a power of two apart, and then
/// evict each other from the cache, so each cache line is written once and whole.
const LINE: usize = 64;
const LANES: usize = 16;

type Line = [u8x16; LINE / LANES];

/// How a block's elements are rearranged before it is compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shuffle {
    /// Not at all.
    None,
    /// Into a plane for each byte of an element.
    Bytes,
    /// Into a plane for each bit.
    Bits,
}

/// How a block is cut into planes. Any bytes after the last whole record stay as they are.
#[derive(Clone, Copy)]
pub struct Planes {
    /// The number of planes, which is also the bytes in a record.
    pub count: usize,
    /// The bytes in each plane, which is also the number of records.
    pub length: usize,
    of_bits: bool,
}

impl Planes {
    /// Planes are quickest to fill in memory that begins at a multiple of this.
    pub const ALIGNMENT: usize = LINE;

    /// Those of a block of `block_size` bytes.
    pub fn new(shuffle: Shuffle, element_size: usize, block_size: usize) -> Self {
        let elements = block_size / element_size;
        match shuffle {
            Shuffle::Bytes => Self {
                count: element_size,
                length: elements,
                of_bits: false,
            },
            // Blosc leaves a block alone if its bits would not fill whole bytes.
            Shuffle::Bits if elements.is_multiple_of(8) => Self {
                count: 8 * element_size,
                length: elements / 8,
                of_bits: true,
            },
            _ => Self {
                count: 1,
                length: block_size,
                of_bits: false,
            },
        }
    }

    /// Fills `planes` from `elements`, which is as long.
    pub fn split(self, elements: &[u8], planes: &mut [u8]) {
        let shuffled = self.count * self.length;
        match self.count {
            1 => planes[..shuffled].copy_from_slice(&elements[..shuffled]),
            2 => split_in_tiles::<2>(self, elements, planes),
            4 => split_in_tiles::<4>(self, elements, planes),
            8 => split_in_tiles::<8>(self, elements, planes),
            16 => split_in_tiles::<16>(self, elements, planes),
            32 => split_in_tiles::<32>(self, elements, planes),
            64 => split_in_tiles::<64>(self, elements, planes),
            _ => self.move_one_by_one(elements, planes, Direction::ToPlanes),
        }
        planes[shuffled..].copy_from_slice(&elements[shuffled..]);
    }

    /// The inverse of [`Planes::split`].
    pub fn join(self, planes: &[u8], elements: &mut [u8]) {
        let shuffled = self.count * self.length;
        match self.count {
            1 => elements[..shuffled].copy_from_slice(&planes[..shuffled]),
            2 => join_in_tiles::<2>(self, planes, elements),
            4 => join_in_tiles::<4>(self, planes, elements),
            8 => join_in_tiles::<8>(self, planes, elements),
            16 => join_in_tiles::<16>(self, planes, elements),
            32 => join_in_tiles::<32>(self, planes, elements),
            64 => join_in_tiles::<64>(self, planes, elements),
            _ => self.move_one_by_one(planes, elements, Direction::ToElements),
        }
        elements[shuffled..].copy_from_slice(&planes[shuffled..]);
    }

    /// The definition of both shuffles, for elements of any size.
    fn move_one_by_one(self, source: &[u8], target: &mut [u8], direction: Direction) {
        // A unit is a bit or a byte.
        let units_in_byte = if self.of_bits { 8 } else { 1 };
        let unit_bits = 8 / units_in_byte;
        let unit_mask = u8::MAX >> (8 - unit_bits);
        let elements = self.length * units_in_byte;
        target[..self.count * self.length].fill(0);
        for element in 0..elements {
            for plane in 0..self.count {
                let in_elements = element * self.count + plane;
                let in_planes = plane * elements + element;
                let (from, to) = match direction {
                    Direction::ToPlanes => (in_elements, in_planes),
                    Direction::ToElements => (in_planes, in_elements),
                };
                let unit = (source[from / units_in_byte] >> (from % units_in_byte)) & unit_mask;
                target[to / units_in_byte] |= unit << (to % units_in_byte);
            }
        }
    }

    /// The row of a tile that gets each byte of a record.
    fn row_of_byte<const WIDTH: usize>(self) -> [usize; WIDTH] {
        let element_size = WIDTH.div_ceil(8);
        let beside_its_like = |byte: usize| 8 * (byte % element_size) + byte / element_size;
        std::array::from_fn(|byte| {
            if self.of_bits {
                beside_its_like(byte)
            } else {
                byte
            }
        })
    }
}

#[derive(Clone, Copy)]
enum Direction {
    ToPlanes,
    ToElements,
}

/// A *tile* is [`LINE`] records of `WIDTH` bytes, and gives one line of each plane.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn split_in_tiles<const WIDTH: usize>(shape: Planes, elements: &[u8], planes: &mut [u8]) {
    let row_of_byte = shape.row_of_byte::<WIDTH>();
    let mut padded = [[0; LINE]; WIDTH];
    let mut tile = [Line::default(); WIDTH];
    for start in (0..shape.length).step_by(LINE) {
        let count = LINE.min(shape.length - start);
        let mut records = &elements[start * WIDTH..][..count * WIDTH];
        if count < LINE {
            padded.as_flattened_mut()[..records.len()].copy_from_slice(records);
            records = padded.as_flattened();
        }
        for (quarter, records) in records.chunks_exact(LANES * WIDTH).enumerate() {
            records_to_rows::<WIDTH>(records, |byte, row| {
                tile[row_of_byte[byte]][quarter] = row;
            });
        }
        if shape.of_bits {
            transpose_bits(&mut tile);
        }
        for (plane, line) in tile.iter().enumerate() {
            copy_line(
                bytemuck::bytes_of(line),
                &mut planes[plane * shape.length + start..],
                count,
            );
        }
    }
}

/// The steps of [`split_in_tiles`], backwards.
#[multiversion::multiversion(targets("x86_64+avx512f+avx512bw+avx512dq+avx512vl", "x86_64+avx2"))]
fn join_in_tiles<const WIDTH: usize>(shape: Planes, planes: &[u8], elements: &mut [u8]) {
    let row_of_byte = shape.row_of_byte::<WIDTH>();
    let mut padded = [[0; LINE]; WIDTH];
    let mut tile = [Line::default(); WIDTH];
    for start in (0..shape.length).step_by(LINE) {
        let count = LINE.min(shape.length - start);
        for (plane, line) in tile.iter_mut().enumerate() {
            copy_line(
                &planes[plane * shape.length + start..],
                bytemuck::bytes_of_mut(line),
                count,
            );
        }
        if shape.of_bits {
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
    let vectors: &[[u8; LANES]] = &records.as_chunks().0[..WIDTH];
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

/// The inverse of [`records_to_rows`].
#[inline(always)]
fn rows_to_records<const WIDTH: usize>(row: impl Fn(usize) -> u8x16, records: &mut [u8]) {
    let vectors: &mut [[u8; LANES]] = &mut records.as_chunks_mut().0[..WIDTH];
    if WIDTH < LANES {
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

/// The usual case has a constant length, and so needs no call.
#[inline(always)]
fn copy_line(source: &[u8], target: &mut [u8], count: usize) {
    if count == LINE {
        target[..LINE].copy_from_slice(&source[..LINE]);
    } else {
        target[..count].copy_from_slice(&source[..count]);
    }
}

/// Moves each byte to the index that is its own with the bits rotated left `times` times.
///
/// One perfect shuffle, which interleaves the first half of the bytes with the second, is one such
/// rotation, and takes one instruction for each vector. An index has the record in its high bits and
/// the byte in its low ones, so rotating the record's bits to the bottom is a transpose.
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

#[inline(always)]
fn perfect_shuffle<const COUNT: usize>(vectors: [u8x16; COUNT]) -> [u8x16; COUNT] {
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
#[inline(always)]
fn exchange_quarters(rows: &mut [u64; 8], upper: [usize; 4], distance: usize, low_bits: u64) {
    for row in upper {
        let differing = ((rows[row] >> distance) ^ rows[row + distance]) & low_bits;
        rows[row + distance] ^= differing;
        rows[row] ^= differing << distance;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_worked_example() {
        let elements: [u16; 8] = [0x0101, 0, 1, 0, 0, 0, 0, 0x8002];
        let mut planes = [0; 16];
        Planes::new(Shuffle::Bits, 2, 16).split(bytemuck::bytes_of(&elements), &mut planes);
        assert_eq!(
            planes,
            [0b101, 0x80, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0x80]
        );
        Planes::new(Shuffle::Bytes, 2, 16).split(bytemuck::bytes_of(&elements), &mut planes);
        assert_eq!(planes, [1, 0, 1, 0, 0, 0, 0, 2, 1, 0, 0, 0, 0, 0, 0, 0x80]);
    }

    #[test]
    fn the_vectors_agree_with_the_definition_and_are_undone() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..400 {
            let shuffle = [Shuffle::Bytes, Shuffle::Bits][random.usize(..2)];
            let element_size = [1, 2, 3, 4, 8, 16][random.usize(..6)];
            let size =
                8 * element_size * random.usize(..200) + random.usize(..2) * random.usize(..9);
            let elements: Vec<u8> = (0..size).map(|_| random.u8(..)).collect();
            let shape = Planes::new(shuffle, element_size, size);

            let mut expected = elements.clone();
            shape.move_one_by_one(&elements, &mut expected, Direction::ToPlanes);
            let mut planes = vec![0; size];
            shape.split(&elements, &mut planes);
            assert_eq!(planes, expected);

            let mut joined = vec![0; size];
            shape.join(&planes, &mut joined);
            assert_eq!(joined, elements);
        }
    }
}
