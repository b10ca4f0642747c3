//! The cells of a brick as the 64 bits of a *mask*.
//!
//! The cell that is `[x, y, z]` from the brick's origin has bit `x + 4y + 16z`. So each hexadecimal
//! digit of a mask is a row of cells along x, and each four digits are a layer.

use std::ops::Range;

/// The cells along a brick's edge.
pub(super) const WIDTH: usize = 4;
/// The cells of one layer of a brick, which have the same z.
pub(super) const LAYER_CELLS: usize = WIDTH * WIDTH;
/// The cells of a brick.
pub(super) const BRICK_CELLS: usize = WIDTH * LAYER_CELLS;

/// Every cell of a brick.
pub(super) const FULL: u64 = u64::MAX;
/// The row of cells along x that begins at a brick's origin.
pub(super) const ROW: u64 = 0xf;
/// The family of 2³ cells at a brick's origin.
pub(super) const FAMILY: u64 = 0x0033_0033;
/// The first child of each of a brick's eight families. Shifting [`FAMILY`] by the number of one of
/// these bits gives that child's family.
pub(super) const FIRST_CHILDREN: u64 = 0x0000_0505_0000_0505;

/// A box of the cells of one level.
pub(crate) type CellBox = [Range<usize>; 3];

/// The bit of a cell within its brick.
#[inline]
pub(super) fn bit_of([x, y, z]: [usize; 3]) -> usize {
    x % WIDTH + WIDTH * (y % WIDTH + WIDTH * (z % WIDTH))
}

/// The cell of a bit, in the brick at `origin`.
#[inline]
pub(super) fn cell_of(origin: [usize; 3], bit: usize) -> [usize; 3] {
    [
        origin[0] + bit % WIDTH,
        origin[1] + bit / WIDTH % WIDTH,
        origin[2] + bit / LAYER_CELLS,
    ]
}

/// The origin of the brick that holds a cell.
#[inline]
pub(super) fn origin_of(cell: [usize; 3]) -> [usize; 3] {
    cell.map(|index| index - index % WIDTH)
}

/// The numbers of the set bits, ascending.
#[inline]
pub(super) fn bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        if mask == 0 {
            return None;
        }
        let lowest = mask.trailing_zeros() as usize;
        // Subtracting one flips the lowest set bit, and only zeros below it.
        mask &= mask - 1;
        Some(lowest)
    })
}

/// The cells of the brick at `origin` that are in the box `cells`.
///
/// It needs no loop over cells. The box's indices along one axis are a mask of the brick's edge.
/// Multiplying masks adds the numbers of their bits, so the product of the three edges has the bit
/// `x + 4y + 16z` for every combination. No two combinations share a bit, so nothing carries.
#[inline]
pub(super) fn mask_of_box(origin: [usize; 3], cells: &CellBox) -> u64 {
    const STRIDES: [usize; 3] = [1, WIDTH, LAYER_CELLS];
    const EDGES: [u64; 3] = [ROW, 0x1111, 0x0001_0001_0001_0001];
    let along = |axis: usize| -> u64 {
        let bits_before = |index: usize| {
            let steps = index.saturating_sub(origin[axis]).min(WIDTH);
            !FULL.unbounded_shl((steps * STRIDES[axis]) as u32)
        };
        EDGES[axis] & bits_before(cells[axis].end) & !bits_before(cells[axis].start)
    };
    along(0) * along(1) * along(2)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The mask of the cells that pass `test`, found one by one.
    fn mask_where(origin: [usize; 3], test: impl Fn([usize; 3]) -> bool) -> u64 {
        let passing = (0..BRICK_CELLS).filter(|&bit| test(cell_of(origin, bit)));
        passing.map(|bit| 1 << bit).sum()
    }

    #[test]
    fn a_cell_is_its_origin_and_its_bit() {
        let cell = [9, 2, 7];
        assert_eq!(origin_of(cell), [8, 0, 4]);
        assert_eq!(bit_of(cell), 1 + 4 * 2 + 16 * 3);
        assert_eq!(cell_of([8, 0, 4], bit_of(cell)), cell);
        assert!(bits(0b1010_0001 | 1 << 63).eq([0, 5, 7, 63]));
    }

    #[test]
    fn the_named_masks_are_what_they_say() {
        let on_every_axis =
            |test: fn(usize) -> bool| mask_where([0; 3], |cell| cell.into_iter().all(test));
        assert_eq!(FAMILY, on_every_axis(|index| index < 2));
        assert_eq!(FIRST_CHILDREN, on_every_axis(|index| index % 2 == 0));
    }

    #[test]
    fn the_mask_of_a_box_has_just_its_cells() {
        let mut random = fastrand::Rng::with_seed(2);
        let origin = [4, 4, 4];
        for _ in 0..5000 {
            let cells: CellBox = std::array::from_fn(|_| random.usize(..9)..random.usize(4..12));
            let is_inside = |cell: [usize; 3]| (0..3).all(|axis| cells[axis].contains(&cell[axis]));
            assert_eq!(mask_of_box(origin, &cells), mask_where(origin, is_inside));
        }
    }
}
