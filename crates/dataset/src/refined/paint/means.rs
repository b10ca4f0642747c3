//! The mean of the finer leaves in each cell of the shown level that is split.
//!
//! A leaf adds its value times the fraction of the cell that it takes up, in `f64`. Most split
//! cells are made of one family or one full brick, and their means are painted at once. The others
//! have leaves in several bricks or on several levels, and need a running sum.

#![allow(
    clippy::inline_always,
    reason = "only inlined code gets its caller's instruction set"
)]

use fieldpack_array::{Element, Region};

use super::canvas::Canvas;
use crate::refined::{
    bricks::Patch,
    levels::{CHILD_VOLUME, ancestor_of},
    mask::{BRICK_CELLS, FAMILY, FIRST_CHILDREN, WIDTH, bits, cell_of},
};

/// A brick is one cell of the grid that is this many levels coarser.
const BRICK_LEVELS: usize = WIDTH.ilog2() as usize;

/// One component's running sums, for the cells of a box whose means come in parts.
#[derive(Default)]
pub(super) struct Means {
    /// For each cell of the box, its index in `sums` plus one, or 0 if it has none yet. It stays
    /// empty until a sum is needed.
    slots: Vec<u32>,
    sums: Vec<RunningSum>,
}

struct RunningSum {
    cell: [usize; 3],
    total: f64,
}

impl Means {
    /// Takes leaves of type `T` that are `levels_finer` levels finer than the canvas.
    pub fn add_level<T: Element>(
        &mut self,
        canvas: &mut Canvas,
        patches: &[Patch],
        plane: &[u8],
        levels_finer: usize,
    ) {
        let plane = bytemuck::cast_slice(plane);
        add_patches::<T>(self, canvas, patches, plane, levels_finer);
    }

    /// Paints the cells that have running sums, once all levels have been added.
    pub fn finish<T: Element>(&self, canvas: &mut Canvas) {
        for sum in &self.sums {
            canvas.put(sum.cell, T::from_f64(sum.total));
        }
    }

    /// Adds `part` to the running sum of a cell of `region`.
    fn add_part(&mut self, region: &Region, cell: [usize; 3], part: f64) {
        let [nx, ny, nz] = [0, 1, 2].map(|axis| region.shape[axis]);
        if self.slots.is_empty() {
            self.slots = vec![0; nx * ny * nz];
        }
        let [x, y, z] = [0, 1, 2].map(|axis| cell[axis] - region.start[axis]);
        let slot = &mut self.slots[x + nx * (y + ny * z)];
        if *slot == 0 {
            self.sums.push(RunningSum { cell, total: 0.0 });
            *slot = self.sums.len() as u32;
        }
        self.sums[*slot as usize - 1].total += part;
    }

    /// Takes a brick that is one level finer than the canvas, so that each family is one cell.
    #[inline(always)]
    fn add_families<T: Element>(&mut self, canvas: &mut Canvas, patch: &Patch, values: &[T]) {
        let sums = family_sums(patch.brick.mask, values);
        for (first_child, sum) in bits(FIRST_CHILDREN).zip(sums) {
            let family = FAMILY << first_child;
            let members = patch.wanted & family;
            if members == 0 {
                continue;
            }
            let parent = ancestor_of(cell_of(patch.origin, first_child), 1);
            if members == family {
                canvas.put(parent, T::from_f64(sum));
            } else {
                self.add_part(canvas.region, parent, sum);
            }
        }
    }
}

/// The loop of [`Means::add_level`], compiled also for processors with wider vectors.
#[multiversion::multiversion(targets("x86_64+avx2+bmi1+popcnt"))]
fn add_patches<T: Element>(
    means: &mut Means,
    canvas: &mut Canvas<'_>,
    patches: &[Patch],
    plane: &[T],
    levels_finer: usize,
) {
    let weight = CHILD_VOLUME.powi(levels_finer as i32);
    for patch in patches {
        let values = &plane[patch.brick.places()];
        if levels_finer < BRICK_LEVELS {
            means.add_families(canvas, patch, values);
            continue;
        }
        // The whole brick is within one cell of the canvas, so all its leaves count.
        debug_assert_eq!(patch.wanted, patch.brick.mask);
        let cell = ancestor_of(patch.origin, levels_finer);
        let sum = weighted_sum(values, weight);
        if levels_finer == BRICK_LEVELS && values.len() == BRICK_CELLS {
            canvas.put(cell, T::from_f64(sum));
        } else {
            means.add_part(canvas.region, cell, sum);
        }
    }
}

/// For each family of a brick, what its leaves add to their parent's mean. `values` has one for
/// each bit of `mask`. The families are in the order of [`FIRST_CHILDREN`].
#[inline(always)]
fn family_sums<T: Element>(mask: u64, values: &[T]) -> [f64; 8] {
    // A row is four cells along x, and has the number `y + 4z`. Four rows hold a pair of families
    // side by side. Adding them as whole rows lets the compiler use vectors.
    const FIRST_ROW_OF_EACH_PAIR: [usize; 4] = [0, 2, 8, 10];
    const ROWS_OF_A_PAIR: [usize; 4] = [0, 1, WIDTH, WIDTH + 1];

    let mut padded = [T::from_f64(0.0); BRICK_CELLS];
    let cube: &[T; BRICK_CELLS] = if let Ok(full) = values.try_into() {
        full
    } else {
        for (bit, &value) in bits(mask).zip(values) {
            padded[bit] = value;
        }
        &padded
    };

    let (rows, _) = cube.as_chunks::<WIDTH>();
    let mut sums = [0.0; 8];
    let (pairs, _) = sums.as_chunks_mut::<2>();
    for (pair, first_row) in pairs.iter_mut().zip(FIRST_ROW_OF_EACH_PAIR) {
        let mut totals = [0.0; WIDTH];
        for row in ROWS_OF_A_PAIR {
            for (total, value) in totals.iter_mut().zip(rows[first_row + row]) {
                *total += CHILD_VOLUME * value.to_f64();
            }
        }
        *pair = [totals[0] + totals[1], totals[2] + totals[3]];
    }
    sums
}

/// The sum of `weight` times each value.
///
/// The compiler may not reorder a sum of floats. Separate lanes are what lets it use vectors.
#[inline(always)]
fn weighted_sum<T: Element>(values: &[T], weight: f64) -> f64 {
    const LANES: usize = 4;
    let (rows, rest) = values.as_chunks::<LANES>();
    let mut lanes = [0.0; LANES];
    for row in rows {
        for (lane, value) in lanes.iter_mut().zip(row) {
            *lane += weight * value.to_f64();
        }
    }
    let rest = rest.iter().map(|value| weight * value.to_f64());
    lanes.into_iter().chain(rest).sum()
}
