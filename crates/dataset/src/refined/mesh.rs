//! Which cells of a refined mesh are its leaves.

use std::sync::Arc;

use fieldpack_array::{Array, DataType};
use fieldpack_runtime::{ErrorKind, Lazy, Result, bail, ensure, error};

use super::{
    LeafIndex, Levels,
    bricks::{CellBox, Patch},
};
use crate::Point;

/// Where a mesh's leaves come from.
pub trait LeafSource: Send + Sync {
    /// All leaves.
    fn index(&self) -> Result<Arc<LeafIndex>>;

    /// The leaf among each `group` of `candidates`, or 0 where there is none. `None` means that
    /// listing all leaves would be as cheap.
    fn find(&self, _candidates: &[u64], _group: usize) -> Result<Option<Vec<u64>>> {
        Ok(None)
    }
}

impl LeafSource for Arc<LeafIndex> {
    fn index(&self) -> Result<Arc<LeafIndex>> {
        Ok(self.clone())
    }
}

/// A refined mesh. Its leaves are listed when they are first needed.
pub struct RefinedMesh {
    /// Its grids.
    pub levels: Levels,
    /// The number of leaves.
    pub leaf_count: usize,
    /// What to name in errors.
    pub(crate) origin: String,
    source: Box<dyn LeafSource>,
    index: Lazy<Arc<LeafIndex>>,
    leaves: Lazy<Array>,
}

impl RefinedMesh {
    /// A mesh whose errors are about `origin`.
    pub fn new(
        origin: String,
        levels: Levels,
        leaf_count: usize,
        source: impl LeafSource + 'static,
    ) -> Arc<Self> {
        Arc::new(Self {
            levels,
            leaf_count,
            origin,
            source: Box::new(source),
            index: Lazy::default(),
            leaves: Lazy::default(),
        })
    }

    /// All leaves, which are checked to tile the box exactly.
    pub fn index(&self) -> Result<&LeafIndex> {
        let checked = || {
            let index = self.source.index()?;
            let count = index.leaf_count();
            ensure!(
                count == self.leaf_count,
                Damaged,
                "there are {count}, not {}",
                self.leaf_count
            );
            Ok(index)
        };
        match self.index.get_or_make(checked) {
            Ok(index) => Ok(index),
            Err(cause) if matches!(cause.kind(), ErrorKind::Damaged | ErrorKind::UnknownName) => {
                Err(error!(
                    Damaged,
                    "{}: the cells do not make a mesh: {cause}", self.origin
                ))
            }
            Err(cause) => Err(cause),
        }
    }

    /// The ID of every leaf, ascending.
    pub fn leaves(&self) -> Result<&[u64]> {
        let list = || {
            let index = self.index()?;
            let mut leaves = Array::zeros(DataType::U64, &[self.leaf_count])?;
            let ids = leaves.values_mut();
            let mut count = 0;
            index.for_each_by_id(|id, _| {
                ids[count] = id;
                count += 1;
            });
            Ok(leaves)
        };
        Ok(self.leaves.get_or_make(list)?.values())
    }

    /// Whether `ids` are [`RefinedMesh::leaves`].
    pub(super) fn is_every_leaf(&self, ids: &[u64]) -> Result<bool> {
        Ok(ids.len() == self.leaf_count && ids == self.leaves()?)
    }

    /// The IDs of the leaves of `level` in a box of its cells, and those cells.
    pub(crate) fn leaves_within(
        &self,
        level: usize,
        cells: &CellBox,
    ) -> Result<(Vec<u64>, Vec<[usize; 3]>)> {
        let patches = self.index()?.bricks().within(level, cells);
        let cells: Vec<[usize; 3]> = patches.iter().flat_map(Patch::cells).collect();
        let ids = cells
            .iter()
            .map(|&cell| self.levels.id(level, cell))
            .collect();
        Ok((ids, cells))
    }

    pub(crate) fn is_leaf(&self, level: usize, cell: [usize; 3]) -> Result<bool> {
        let id = self.levels.id(level, cell);
        Ok(self
            .index()?
            .bricks()
            .places_of(&[id])
            .all(|place| place.is_some()))
    }

    /// The leaf that holds each point.
    pub fn cells_at(&self, points: &[Point]) -> Result<Vec<u64>> {
        let Levels { base, deepest } = self.levels;
        base.check_inside(points)?;
        let candidates = |point: &Point| {
            let (cells, finest) = (
                base.to_cells(*point).unwrap_or_default(),
                self.levels.grid(deepest).shape,
            );
            let cell = [0, 1, 2].map(|axis| {
                ((cells[axis] * f64::from(1 << deepest)) as usize).min(finest[axis] - 1)
            });
            (0..=deepest).map(move |level| {
                self.levels
                    .id(level, cell.map(|at| at >> (deepest - level)))
            })
        };
        let ids: Vec<u64> = points.iter().flat_map(candidates).collect();
        let found = self.find(&ids, deepest + 1)?;
        let gap = found
            .iter()
            .position(|&id| id == 0)
            .map(|point| ids[point * (deepest + 1)]);
        gap.map_or(Ok(found), |id| {
            bail!(
                Damaged,
                "{}: the cells leave a gap in cell {id}",
                self.origin
            )
        })
    }

    /// Refuses IDs that are not those of leaves.
    pub fn expect_leaves(&self, ids: &[u64]) -> Result<()> {
        if self.is_every_leaf(ids)? {
            return Ok(());
        }
        ids.iter()
            .try_for_each(|&id| self.levels.level_of(id).map(drop))?;
        let Some(missing) = self
            .find(ids, 1)?
            .iter()
            .position(|&id| id == 0)
            .map(|at| ids[at])
        else {
            return Ok(());
        };
        let leaf = self.cells_at(&[self.levels.centre(missing)?])?[0];
        bail!(
            UnknownName,
            "{}: there is no cell {missing}: cell {leaf} is at its place",
            self.origin
        )
    }

    fn find(&self, candidates: &[u64], group: usize) -> Result<Vec<u64>> {
        if self.index.get().is_none()
            && let Some(found) = self.source.find(candidates, group)?
        {
            return Ok(found);
        }
        Ok(self.index()?.bricks().find(candidates, group))
    }
}
