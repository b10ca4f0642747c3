//! From a file's list of cell IDs to a [`LeafIndex`], without sorting the IDs.
//!
//! Arithmetic gives each ID's brick and bit, and a hash table finds that brick among those that
//! were met before. At the end only the bricks are sorted, and there are up to 64 times fewer.

use fieldpack_runtime::{Result, ensure};
use foldhash::HashMap;

use super::{
    bricks::{Brick, Bricks},
    index::LeafIndex,
    levels::Levels,
    mask::{WIDTH, bit_of},
};

/// What a [`LeafCollector`] makes of its IDs.
pub struct CollectedLeaves {
    /// The index of all the leaves.
    pub index: LeafIndex,
    /// The place of each ID in that index, in the order that the IDs came in.
    pub places: Vec<u32>,
}

/// Makes a [`LeafIndex`] of IDs that come in any order, in time that is linear in their number.
pub struct LeafCollector {
    levels: Levels,
    numberings: Numberings,
    table: BrickTable,
    /// For each ID so far, the number of its brick in `table`.
    brick_numbers: Vec<u32>,
    /// For each ID so far, its bit in its brick.
    bits: Vec<u8>,
    /// For each ID of the latest batch, the corner of its brick.
    corners: Vec<u64>,
}

impl LeafCollector {
    /// A collector with room for `count` IDs.
    pub fn new(levels: Levels, count: usize) -> Self {
        Self {
            levels,
            numberings: std::array::from_fn(|level| Numbering::new(&levels, level)),
            table: BrickTable::new(),
            brick_numbers: Vec::with_capacity(count),
            bits: Vec::with_capacity(count),
            corners: Vec::new(),
        }
    }

    /// Takes the next batch of IDs.
    pub fn add(&mut self, ids: &[u64]) -> Result<()> {
        let valid_ids = 1..self.levels.ids(self.levels.deepest).end;
        if let Some(&invalid) = ids.iter().find(|id| !valid_ids.contains(id)) {
            return Err(self.levels.no_such_cell(invalid));
        }

        // The arithmetic has a loop to itself, where nothing waits for the table.
        let batch_start = self.bits.len();
        self.bits.resize(batch_start + ids.len(), 0);
        self.corners.resize(ids.len(), 0);
        let bits = &mut self.bits[batch_start..];
        for ((&id, corner), bit) in ids.iter().zip(&mut self.corners).zip(bits) {
            let address = BrickAddress::of(id, &self.numberings);
            *corner = address.corner;
            *bit = address.bit;
        }

        for (index, &id) in ids.iter().enumerate() {
            let number = self.table.find_or_add(self.corners[index]);
            let bit = self.bits[batch_start + index];
            let brick = &mut self.table.bricks[number as usize];
            ensure!(
                !brick.has_leaf(bit.into()),
                Damaged,
                "cell {id} is listed twice"
            );
            brick.mask |= 1 << bit;
            self.brick_numbers.push(number);
        }
        Ok(())
    }

    /// Indexes the IDs that were added.
    pub fn finish(mut self) -> Result<CollectedLeaves> {
        let mut sorted = self.table.bricks.clone();
        sorted.sort_unstable_by_key(|brick| brick.corner);
        let index = LeafIndex::new(Bricks::new(self.levels, sorted)?)?;

        for placed in index.bricks().rows() {
            let number = self.table.numbers[&placed.corner];
            self.table.bricks[number as usize].start = placed.start;
        }
        // The places take over the memory of the brick numbers.
        let mut places = self.brick_numbers;
        numbers_to_places(&self.table.bricks, &self.bits, &mut places);
        Ok(CollectedLeaves { index, places })
    }
}

/// Replaces each leaf's brick number by its place. That is mostly a count of bits, for which plain
/// x86-64 has no instruction.
#[multiversion::multiversion(targets("x86_64+popcnt+bmi2"))]
fn numbers_to_places(bricks: &[Brick], bits: &[u8], numbers: &mut [u32]) {
    for (number, &bit) in numbers.iter_mut().zip(bits) {
        *number = bricks[*number as usize].place_of(bit.into()) as u32;
    }
}

/// The bricks that have been met, numbered in that order.
struct BrickTable {
    bricks: Vec<Brick>,
    /// Each brick's number, by its corner.
    numbers: HashMap<u64, u32>,
    /// A cache of those numbers, by a hash of the corner. A slot may hold any number, so a hit
    /// counts only if that brick has the corner.
    recent: Box<[u32; 1 << Self::CACHE_BITS]>,
}

impl BrickTable {
    /// The cache has two to this power of slots.
    const CACHE_BITS: u32 = 12;
    /// 2^64 over the golden ratio. Multiplying by it spreads nearby corners over the top bits.
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

    fn new() -> Self {
        Self {
            bricks: Vec::new(),
            numbers: HashMap::default(),
            recent: Box::new([0; _]),
        }
    }

    /// The number of the brick at `corner`, which is added without leaves if it is new.
    #[inline]
    fn find_or_add(&mut self, corner: u64) -> u32 {
        // A file's cells come from one MPI rank after another, so nearly all are in one of a few
        // hundred recent bricks.
        let slot = (corner.wrapping_mul(Self::SPREAD) >> (u64::BITS - Self::CACHE_BITS)) as usize;
        let cached = self.recent[slot];
        if let Some(brick) = self.bricks.get(cached as usize)
            && brick.corner == corner
        {
            return cached;
        }
        let next_number = self.bricks.len() as u32;
        let number = *self.numbers.entry(corner).or_insert(next_number);
        if number == next_number {
            self.bricks.push(Brick {
                corner,
                mask: 0,
                start: 0,
            });
        }
        self.recent[slot] = number;
        number
    }
}

/// A cell, as its brick's corner and its bit in that brick.
struct BrickAddress {
    corner: u64,
    bit: u8,
}

impl BrickAddress {
    /// What [`Levels::locate`] would lead to, without its branches and divisions. `id` is valid.
    #[inline]
    fn of(id: u64, numberings: &Numberings) -> Self {
        // A binary search of fixed length has no branch, which would be mispredicted where levels
        // are mixed.
        let mut level = 0;
        for step in [8, 4, 2, 1] {
            level += step * usize::from(numberings[level + step].first_id <= id);
        }
        let Numbering { first_id, nx, ny } = numberings[level];
        let (row, x) = nx.div_rem(id - first_id);
        let (z, y) = ny.div_rem(row);
        let [x, y, z] = [x, y, z].map(|index| index % WIDTH as u64);
        Self {
            corner: id - (x + nx.value * (y + ny.value * z)),
            bit: bit_of([x as usize, y as usize, z as usize]) as u8,
        }
    }
}

/// One for each of the 16 levels that the search in [`BrickAddress::of`] can reach.
type Numberings = [Numbering; 16];
const _: () = assert!(Levels::LIMIT < 16);

/// How one level numbers its cells.
struct Numbering {
    /// Above every ID, for a level that the mesh lacks.
    first_id: u64,
    nx: Divisor,
    ny: Divisor,
}

impl Numbering {
    fn new(levels: &Levels, level: usize) -> Self {
        let [nx, ny, _] = levels.grid(level.min(levels.deepest)).shape;
        let first_id = if level <= levels.deepest {
            levels.ids(level).start
        } else {
            u64::MAX
        };
        Self {
            first_id,
            nx: Divisor::new(nx as u64),
            ny: Divisor::new(ny as u64),
        }
    }
}

/// A number with its reciprocal, since multiplying is several times as fast as dividing.
#[derive(Clone, Copy)]
struct Divisor {
    value: u64,
    /// One over the value, in units of 2^-64 and rounded down.
    reciprocal: u64,
}

impl Divisor {
    fn new(value: u64) -> Self {
        Self {
            value,
            reciprocal: u64::MAX / value,
        }
    }

    /// The quotient and the remainder.
    #[inline]
    fn div_rem(self, number: u64) -> (u64, u64) {
        // The reciprocal is short by less than 2^-63, so the estimate is short by at most one.
        debug_assert!(number < 1 << 63);
        let estimate = ((u128::from(number) * u128::from(self.reciprocal)) >> 64) as u64;
        let is_short = number - estimate * self.value >= self.value;
        let quotient = estimate + u64::from(is_short);
        (quotient, number - quotient * self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        refined::mask::origin_of,
        testing::{Leaves, collect, unit_grid},
    };

    #[test]
    fn multiplying_by_the_reciprocal_divides_exactly() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..20_000 {
            let value = (random.u64(..) >> random.u32(1..64)).max(1);
            let any = random.u64(..) >> random.u32(1..64);
            let multiple = any - any % value;
            for number in [any, multiple, multiple.saturating_sub(1)] {
                let expected = (number / value, number % value);
                assert_eq!(Divisor::new(value).div_rem(number), expected);
            }
        }
    }

    #[test]
    fn the_quick_address_is_the_plain_one_on_every_level() {
        let mut random = fastrand::Rng::with_seed(9);
        let levels = Levels::new(unit_grid([7, 13, 5]), Levels::LIMIT).unwrap();
        let collector = LeafCollector::new(levels, 0);
        for level in 0..=levels.deepest {
            let ids = levels.ids(level);
            let some_ids = (0..100).map(|_| random.u64(ids.clone()));
            for id in some_ids.chain([ids.start, ids.end - 1]) {
                let cell = levels.cell_on(level, id);
                let address = BrickAddress::of(id, &collector.numberings);
                assert_eq!(address.corner, levels.id(level, origin_of(cell)));
                assert_eq!(usize::from(address.bit), bit_of(cell));
            }
        }
    }

    #[test]
    fn any_order_and_any_batches_give_the_same_index() {
        let mut random = fastrand::Rng::with_seed(10);
        for _ in 0..40 {
            let leaves = Leaves::random(&mut random);
            let mut ids = leaves.ids.clone();
            random.shuffle(&mut ids);
            let mut collector = LeafCollector::new(leaves.levels, ids.len());
            for batch in ids.chunks(random.usize(1..500)) {
                collector.add(batch).unwrap();
            }
            let CollectedLeaves { index, places } = collector.finish().unwrap();

            assert_eq!(index, leaves.index());
            let places = places.iter().map(|&place| Some(place as usize));
            assert!(places.eq(index.bricks().places_of(&ids)));
        }
    }

    #[test]
    fn a_repeated_or_impossible_id_is_named() {
        let levels = Levels::new(unit_grid([2, 1, 1]), 0).unwrap();
        let fault = |ids: &[u64]| collect(levels, ids).unwrap_err().to_string();
        assert_eq!(fault(&[2, 1, 2]), "cell 2 is listed twice");
        assert_eq!(fault(&[1, 0]), "there is no cell 0: IDs run from 1 to 2");
    }
}
