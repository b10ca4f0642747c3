//! From a file's list of cell IDs to bricks, without sorting the IDs.

use fieldpack_runtime::{Result, ensure};
use foldhash::HashMap;

use super::{
    Brick, Bricks, LeafIndex, Levels,
    bricks::{WIDTH, bit_of},
};

/// The cache of bricks has two to this power of slots.
const RECENT_BITS: u32 = 12;

/// Makes a [`LeafIndex`] of IDs that come in any order, in time that is linear in their number.
pub struct LeafCollector {
    levels: Levels,
    numberings: Numberings,
    /// In the order in which they were met.
    bricks: Vec<Brick>,
    brick_numbers: HashMap<u64, u32>,
    /// A cache of those numbers.
    recent: Box<[u32; 1 << RECENT_BITS]>,
    /// For each ID so far, the number of its brick and its bit.
    numbers: Vec<u32>,
    bits: Vec<u8>,
    /// The corners of the latest IDs.
    corners: Vec<u64>,
}

/// For each level. Those that the mesh lacks begin above every ID.
type Numberings = [Numbering; 16];
const _: () = assert!(Levels::LIMIT < 16);

/// How one level numbers its cells.
struct Numbering {
    first_id: u64,
    nx: Divisor,
    ny: Divisor,
}

/// A number with its reciprocal, since multiplying is several times as fast as dividing.
#[derive(Clone, Copy)]
struct Divisor {
    value: u64,
    /// 2^64 over the value, rounded down.
    reciprocal: u64,
}

impl Divisor {
    fn new(value: usize) -> Self {
        Self {
            value: value as u64,
            reciprocal: u64::MAX / value as u64,
        }
    }

    /// The quotient and the remainder.
    #[inline]
    fn divide(self, number: u64) -> (u64, u64) {
        // The reciprocal is short by less than 2^-63, so the quotient is short by at most one.
        debug_assert!(number < 1 << 63);
        let estimate = ((u128::from(number) * u128::from(self.reciprocal)) >> 64) as u64;
        let quotient = estimate + u64::from(number - estimate * self.value >= self.value);
        (quotient, number - quotient * self.value)
    }
}

/// The corner of the brick that has a valid ID, and the ID's bit in that.
#[inline]
fn corner_and_bit(numberings: &Numberings, id: u64) -> (u64, u8) {
    // A search of fixed length has no branch, which would be mispredicted where levels are mixed.
    let mut level = 0;
    for step in [8, 4, 2, 1] {
        level += step * usize::from(numberings[level + step].first_id <= id);
    }
    let Numbering { first_id, nx, ny } = numberings[level];
    let (row, x) = nx.divide(id - first_id);
    let (z, y) = ny.divide(row);
    let [x, y, z] = [x, y, z].map(|index| index % WIDTH as u64);
    let corner = id - (x + nx.value * (y + ny.value * z));
    (corner, bit_of([x as usize, y as usize, z as usize]) as u8)
}

impl LeafCollector {
    /// With room for `count` IDs.
    pub fn new(levels: Levels, count: usize) -> Self {
        let numbering = |level: usize| {
            let [nx, ny, _] = levels
                .grid(level.min(levels.deepest))
                .shape
                .map(Divisor::new);
            let first_id = if level > levels.deepest {
                u64::MAX
            } else {
                levels.ids(level).start
            };
            Numbering { first_id, nx, ny }
        };
        Self {
            levels,
            numberings: std::array::from_fn(numbering),
            corners: Vec::new(),
            bricks: Vec::new(),
            brick_numbers: HashMap::default(),
            recent: Box::new([0; _]),
            numbers: Vec::with_capacity(count),
            bits: Vec::with_capacity(count),
        }
    }

    /// Takes the next IDs.
    pub fn add(&mut self, ids: &[u64]) -> Result<()> {
        let all_ids = 1..self.levels.ids(self.levels.deepest).end;
        if let Some(&id) = ids.iter().find(|id| !all_ids.contains(id)) {
            self.levels.level_of(id)?;
        }
        // The arithmetic has a loop of its own, where nothing waits for the table.
        let first_bit = self.bits.len();
        self.bits.resize(first_bit + ids.len(), 0);
        self.corners.resize(ids.len(), 0);
        let bits = &mut self.bits[first_bit..];
        for ((&id, corner), bit) in ids.iter().zip(&mut self.corners).zip(bits) {
            (*corner, *bit) = corner_and_bit(&self.numberings, id);
        }

        for (index, &id) in ids.iter().enumerate() {
            let number = self.brick_number(self.corners[index]);
            let bit = self.bits[first_bit + index];
            let mask = &mut self.bricks[number as usize].mask;
            ensure!(
                (*mask >> bit) & 1 == 0,
                Damaged,
                "cell {id} is listed twice"
            );
            *mask |= 1 << bit;
            self.numbers.push(number);
        }
        Ok(())
    }

    /// The number of the brick with this corner, which is added if it is new.
    #[inline]
    fn brick_number(&mut self, corner: u64) -> u32 {
        // A file's cells come rank by rank, so nearly all are in one of a few hundred recent bricks.
        // Multiplying by 2^64 over the golden ratio spreads their corners over the slots.
        let slot = (corner.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - RECENT_BITS)) as usize;
        let recent = self.recent[slot];
        if self
            .bricks
            .get(recent as usize)
            .is_some_and(|brick| brick.corner == corner)
        {
            return recent;
        }
        let number = *self.brick_numbers.entry(corner).or_insert_with(|| {
            self.bricks.push(Brick {
                corner,
                mask: 0,
                start: 0,
            });
            self.bricks.len() as u32 - 1
        });
        self.recent[slot] = number;
        number
    }

    /// The index, and the place of each ID in the order that they came in.
    pub fn finish(mut self) -> Result<(LeafIndex, Vec<u32>)> {
        let mut sorted = self.bricks.clone();
        sorted.sort_unstable_by_key(|brick| brick.corner);
        let index = LeafIndex::new(Bricks::new(self.levels, sorted)?)?;
        for brick in &index.bricks().rows {
            self.bricks[self.brick_numbers[&brick.corner] as usize] = *brick;
        }
        numbers_to_places(&self.bricks, &self.bits, &mut self.numbers);
        Ok((index, self.numbers))
    }
}

#[multiversion::multiversion(targets("x86_64+popcnt+bmi2"))]
fn numbers_to_places(bricks: &[Brick], bits: &[u8], numbers: &mut [u32]) {
    for (number, &bit) in numbers.iter_mut().zip(bits) {
        *number = bricks[*number as usize].place_of(bit.into()) as u32;
    }
}
