//! Prefix sums on the device, which turn the lengths of blocks into their positions.
//!
//! Each thread sums one group of numbers. Those sums are themselves replaced by their prefix sums,
//! in the same way, and each thread then spreads its group's start over the group. The sums of each
//! level are stored straight after the level below.

use fieldpack_runtime::Result;

use crate::{
    memory::WORD_BYTES,
    queue::{Queue, Threads, launch},
};

/// The numbers that one thread sums. arrays.cuh has the same constant.
const GROUP_SIZE: usize = 32;

/// The bytes that `count` numbers and all levels of their sums take, with some to spare.
pub(crate) fn bytes_needed(count: usize) -> usize {
    WORD_BYTES * (count + count / 16 + 16)
}

impl Queue {
    /// Replaces each of `count` words with the sum of those before it, and returns their total.
    ///
    /// # Safety
    ///
    /// `count` must not be zero, and the device must have [`bytes_needed`] at `numbers`.
    pub(crate) unsafe fn prefix_sums(&self, numbers: u64, count: usize) -> Result<u64> {
        let group_count = count.div_ceil(GROUP_SIZE);
        let threads = Threads::new(group_count);
        let sums = numbers + (WORD_BYTES * count) as u64;
        // A lone group starts at zero, which a null address tells the kernel.
        let group_starts = if group_count == 1 { 0 } else { sums };
        // SAFETY: the caller vouches for the room for this level's sums and for all above them.
        unsafe {
            launch!(self, "sum_groups", threads; numbers, count, sums)?;
            let total = if group_count == 1 {
                self.get_one(sums)?
            } else {
                self.prefix_sums(sums, group_count)?
            };
            launch!(self, "spread_groups", threads; numbers, count, group_starts)?;
            Ok(total)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn there_is_room_for_every_level_of_sums() {
        let just_above_powers = (1..12).map(|power| GROUP_SIZE.pow(power) + 1);
        for count in (1..5000).chain(just_above_powers) {
            let mut level = count.div_ceil(GROUP_SIZE);
            let mut words = count + level;
            while level > 1 {
                level = level.div_ceil(GROUP_SIZE);
                words += level;
            }
            assert!(WORD_BYTES * words <= bytes_needed(count), "{count}");
        }
    }
}
