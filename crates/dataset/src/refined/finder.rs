//! Finds the leaves at single cells that come in any order, as an interpolation needs them.

use foldhash::HashMap;

use super::{
    bricks::{Brick, Bricks},
    levels::{Levels, ancestor_of},
    mask::{WIDTH, bit_of},
};

/// The bricks of a mesh, by the IDs of their corners.
pub(crate) struct LeafFinder {
    pub levels: Levels,
    /// One for each level.
    numberings: Vec<Numbering>,
    bricks: HashMap<u64, Brick>,
}

/// What [`Levels::id`] would work out anew for each cell of a level.
struct Numbering {
    first_id: u64,
    row_length: usize,
    layer_length: usize,
}

impl LeafFinder {
    pub(super) fn new(bricks: &Bricks) -> Self {
        let levels = bricks.levels;
        let numbering = |level| {
            let [nx, ny, _] = levels.grid(level).shape;
            Numbering {
                first_id: levels.ids(level).start,
                row_length: nx,
                layer_length: nx * ny,
            }
        };
        Self {
            levels,
            numberings: (0..=levels.deepest).map(numbering).collect(),
            bricks: bricks
                .rows
                .iter()
                .map(|&brick| (brick.corner, brick))
                .collect(),
        }
    }

    /// As [`Levels::id`].
    #[inline(always)]
    #[allow(clippy::inline_always, reason = "the cell must stay in registers")]
    pub(crate) fn id(&self, level: usize, [x, y, z]: [usize; 3]) -> u64 {
        let numbering = &self.numberings[level];
        let offset = x + numbering.row_length * y + numbering.layer_length * z;
        numbering.first_id + offset as u64
    }

    /// The level of the leaf that holds a cell of the deepest level.
    pub(crate) fn level_of_leaf_at(&self, finest_cell: [usize; 3]) -> usize {
        let deepest = self.levels.deepest;
        let has_leaf = |&level: &usize| {
            let cell = ancestor_of(finest_cell, deepest - level);
            self.place_of(level, cell).is_some()
        };
        // The leaves cover the box, so if no coarser one is there, the cell itself is a leaf.
        (0..deepest).find(has_leaf).unwrap_or(deepest)
    }

    /// The place of a cell of `level`, if it is a leaf.
    #[inline(always)]
    #[allow(clippy::inline_always, reason = "the cell must stay in registers")]
    pub(crate) fn place_of(&self, level: usize, [x, y, z]: [usize; 3]) -> Option<usize> {
        let start = |index: usize| index / WIDTH * WIDTH;
        let corner = self.id(level, [start(x), start(y), start(z)]);
        let brick = self.bricks.get(&corner)?;
        let bit = bit_of([x, y, z]);
        brick.has_leaf(bit).then(|| brick.place_of(bit))
    }
}
