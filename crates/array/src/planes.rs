//! The shuffles of blosc and HDF5, which sort the bytes or the bits of elements into *planes*.
//!
//! Byte plane `k` has byte `k` of every element. Bit plane `k` has bit `k` of every element, eight
//! elements to a byte with the first in the lowest bit. Neighbouring numbers share their leading
//! bits, and rounded ones end in zeros, so planes compress far better than elements do.
//!
//! Both shuffles begin with a transpose of bytes. For bit planes, each eight elements count as one
//! long *record*, so that the transpose leaves the same byte of all eight in eight rows, one below
//! the other. An 8 × 8 transpose of bits down those rows then finishes the job. For byte planes, a
//! record is one element.
//!
//! `Planes::move_one_by_one` is the definition, and is the place to start. `tiles` has the fast
//! version, which the tests compare with it.

mod tiles;

use self::tiles::{LINE, Tiles, join_in_tiles, split_in_tiles};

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
    /// Whether these are bit planes. Otherwise they are byte planes.
    of_bits: bool,
}

impl Planes {
    /// Planes are quickest to fill in memory that begins at a multiple of this.
    pub const ALIGNMENT: usize = LINE;

    /// The planes of a block of `block_size` bytes, whose elements have `element_size` bytes each.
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
        let tiles = self.tiles();
        match self.count {
            1 => planes[..shuffled].copy_from_slice(&elements[..shuffled]),
            2 => split_in_tiles::<2>(tiles, elements, planes),
            4 => split_in_tiles::<4>(tiles, elements, planes),
            8 => split_in_tiles::<8>(tiles, elements, planes),
            16 => split_in_tiles::<16>(tiles, elements, planes),
            32 => split_in_tiles::<32>(tiles, elements, planes),
            64 => split_in_tiles::<64>(tiles, elements, planes),
            _ => self.move_one_by_one(elements, planes, Direction::ToPlanes),
        }
        planes[shuffled..].copy_from_slice(&elements[shuffled..]);
    }

    /// The inverse of [`Planes::split`].
    pub fn join(self, planes: &[u8], elements: &mut [u8]) {
        let shuffled = self.count * self.length;
        let tiles = self.tiles();
        match self.count {
            1 => elements[..shuffled].copy_from_slice(&planes[..shuffled]),
            2 => join_in_tiles::<2>(tiles, planes, elements),
            4 => join_in_tiles::<4>(tiles, planes, elements),
            8 => join_in_tiles::<8>(tiles, planes, elements),
            16 => join_in_tiles::<16>(tiles, planes, elements),
            32 => join_in_tiles::<32>(tiles, planes, elements),
            64 => join_in_tiles::<64>(tiles, planes, elements),
            _ => self.move_one_by_one(planes, elements, Direction::ToElements),
        }
        elements[shuffled..].copy_from_slice(&planes[shuffled..]);
    }

    fn tiles(self) -> Tiles {
        Tiles {
            record_count: self.length,
            of_bits: self.of_bits,
        }
    }

    /// The definition of both shuffles, for elements of any size.
    fn move_one_by_one(self, source: &[u8], target: &mut [u8], direction: Direction) {
        // A unit is what a plane has of each element: a bit or a byte.
        let units_per_byte = if self.of_bits { 8 } else { 1 };
        let unit_bits = 8 / units_per_byte;
        let unit_mask = u8::MAX >> (8 - unit_bits);
        let element_count = self.length * units_per_byte;
        target[..self.count * self.length].fill(0);
        for element in 0..element_count {
            for plane in 0..self.count {
                let index_in_elements = element * self.count + plane;
                let index_in_planes = plane * element_count + element;
                let (from, to) = match direction {
                    Direction::ToPlanes => (index_in_elements, index_in_planes),
                    Direction::ToElements => (index_in_planes, index_in_elements),
                };
                let unit = (source[from / units_per_byte] >> (from % units_per_byte)) & unit_mask;
                target[to / units_per_byte] |= unit << (to % units_per_byte);
            }
        }
    }
}

#[derive(Clone, Copy)]
enum Direction {
    ToPlanes,
    ToElements,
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
            let extra_bytes = if random.bool() { random.usize(..9) } else { 0 };
            let size = 8 * element_size * random.usize(..200) + extra_bytes;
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
