//! Checks that a mesh's leaves cover its box exactly once.
//!
//! A cell *exists* if it is a leaf or is split. From the deepest level up, the cells that exist
//! must come in whole families. Their parents are the split cells of the next coarser level, and so
//! must not be leaves. On level 0, every cell must exist. All this is done on masks, 64 cells at a
//! time.

use fieldpack_runtime::{Result, bail, ensure};
use foldhash::HashMap;

use super::{
    bricks::Bricks,
    levels::{Levels, ancestor_of},
    mask::{FAMILY, FIRST_CHILDREN, bit_of, bits, cell_of, mask_of_box, origin_of},
};

/// The split cells of one level: a mask for the corner of each brick that has any.
type SplitCells = HashMap<u64, u64>;

/// The cells that exist in one brick.
struct ExistingCells {
    corner: u64,
    mask: u64,
}

/// Refuses bricks that are malformed, that leave a gap or that overlap.
pub(super) fn check_coverage(bricks: &Bricks) -> Result<()> {
    let levels = &bricks.levels;
    // The bricks are sorted, so all have a valid ID if those at the ends do.
    if let (Some(first), Some(last)) = (bricks.rows.first(), bricks.rows.last()) {
        levels.level_of(first.corner)?;
        levels.level_of(last.corner)?;
    }

    let mut split = SplitCells::default();
    for level in (1..=levels.deepest).rev() {
        let mut existing = take_existing_cells(bricks, level, &mut split)?;
        // Sorting makes the cell that an error names independent of the hash table's order.
        existing.sort_unstable_by_key(|cells| cells.corner);
        for cells in &existing {
            mark_parents(levels, level, cells, &mut split)?;
        }
    }

    let existing = take_existing_cells(bricks, 0, &mut split)?;
    let counts = existing
        .iter()
        .map(|cells| cells.mask.count_ones() as usize);
    ensure!(
        counts.sum::<usize>() == levels.base.cell_count(),
        Damaged,
        "they leave gaps"
    );
    Ok(())
}

/// Joins the leaves of `level` with its `split` cells, and leaves that table empty.
fn take_existing_cells(
    bricks: &Bricks,
    level: usize,
    split: &mut SplitCells,
) -> Result<Vec<ExistingCells>> {
    let levels = &bricks.levels;
    let whole_grid = levels.grid(level).shape.map(|length| 0..length);
    let mut existing = Vec::new();
    for brick in bricks.on_level(level) {
        let origin = levels.cell_on(level, brick.corner);
        let is_aligned = origin == origin_of(origin);
        let is_inside = brick.mask & !mask_of_box(origin, &whole_grid) == 0;
        ensure!(
            is_aligned && is_inside && brick.mask != 0,
            Damaged,
            "the brick at cell {} is wrong",
            brick.corner
        );

        let split_here = split.remove(&brick.corner).unwrap_or(0);
        if let Some(bit) = bits(brick.mask & split_here).next() {
            let id = levels.id(level, cell_of(origin, bit));
            bail!(Damaged, "cell {id} overlaps finer ones");
        }
        existing.push(ExistingCells {
            corner: brick.corner,
            mask: brick.mask | split_here,
        });
    }
    // The bricks that are left have split cells and no leaves.
    for (corner, mask) in split.drain() {
        existing.push(ExistingCells { corner, mask });
    }
    Ok(existing)
}

/// Adds to `split` the parents of one brick's `cells`. Those parents are all in one brick too.
fn mark_parents(
    levels: &Levels,
    level: usize,
    cells: &ExistingCells,
    split: &mut SplitCells,
) -> Result<()> {
    let origin = levels.cell_on(level, cells.corner);
    let mut parents = 0;
    for first_child in bits(FIRST_CHILDREN) {
        let family = FAMILY << first_child;
        let members = cells.mask & family;
        let Some(member) = bits(members).next() else {
            continue;
        };
        ensure!(
            members == family,
            Damaged,
            "cell {} lacks a sibling",
            levels.id(level, cell_of(origin, member))
        );
        parents |= 1 << bit_of(ancestor_of(cell_of(origin, first_child), 1));
    }
    let parent_corner = levels.id(level - 1, origin_of(ancestor_of(origin, 1)));
    *split.entry(parent_corner).or_default() |= parents;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        refined::Brick,
        testing::{Leaves, collect, unit_grid},
    };

    /// Cells 1 and 2 are on level 0, and the children of cell 1 are in the brick at cell 3.
    fn outcome(corners_and_masks: &[(u64, u64)]) -> Result<(), String> {
        let levels = Levels::new(unit_grid([2, 1, 1]), 1).unwrap();
        let brick = |&(corner, mask)| Brick {
            corner,
            mask,
            start: 0,
        };
        let bricks = Bricks::new(levels, corners_and_masks.iter().map(brick).collect()).unwrap();
        check_coverage(&bricks).map_err(|error| error.to_string())
    }

    #[test]
    fn each_kind_of_fault_is_named() {
        let fault = |bricks: &[(u64, u64)]| outcome(bricks).unwrap_err();
        assert_eq!(outcome(&[(1, 0b10), (3, FAMILY)]), Ok(()));
        assert_eq!(fault(&[(3, FAMILY)]), "they leave gaps");
        assert_eq!(fault(&[]), "they leave gaps");
        assert_eq!(
            fault(&[(1, 0b11), (3, FAMILY)]),
            "cell 1 overlaps finer ones"
        );
        assert_eq!(
            fault(&[(1, 0b10), (3, FAMILY - 1)]),
            "cell 4 lacks a sibling"
        );
        assert_eq!(fault(&[(1, 0b101)]), "the brick at cell 1 is wrong");
        assert_eq!(fault(&[(1, 1), (2, 1)]), "the brick at cell 2 is wrong");
        assert_eq!(fault(&[(1, 0b11), (3, 0)]), "the brick at cell 3 is wrong");
        assert!(fault(&[(1, 0b11), (19, 1)]).starts_with("there is no cell 19"));
    }

    #[test]
    fn one_wrong_cell_is_no_mesh() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..300 {
            let Leaves { levels, mut ids } = Leaves::random(&mut random);
            random.shuffle(&mut ids);
            let other = random.u64(..=levels.ids(levels.deepest).end);
            match random.u8(..3) {
                0 => ids.truncate(ids.len() - 1),
                1 if other != ids[0] => ids[0] = other,
                _ => ids.push(other),
            }
            assert!(collect(levels, &ids).is_err());
        }
    }
}
