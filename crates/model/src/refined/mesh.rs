//! Which cells of a refined mesh are its leaves.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use super::Levels;
use crate::{Context, Point, Result, bail, ensure, get_or_try_init};

/// Where a mesh's leaves come from.
pub trait LeafSource: Send + Sync {
    /// The ID of every leaf, ascending.
    fn leaves(&self) -> Result<Arc<[u64]>>;

    /// The leaf among each `group` of `candidates`, or 0 where there is none. `None` means that
    /// listing all leaves would be as cheap.
    fn find(&self, _candidates: &[u64], _group: usize) -> Result<Option<Vec<u64>>> {
        Ok(None)
    }
}

impl LeafSource for Arc<[u64]> {
    fn leaves(&self) -> Result<Arc<[u64]>> {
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
    leaves: OnceLock<Arc<[u64]>>,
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
            leaves: OnceLock::new(),
        })
    }

    /// The ID of every leaf, ascending. They are checked to tile the box exactly.
    pub fn leaves(&self) -> Result<&[u64]> {
        let checked = || {
            let leaves = self.source.leaves()?;
            self.check(&leaves)
                .or_damaged(format_args!("{}: the cells do not make a mesh", self.origin))?;
            Ok(leaves)
        };
        Ok(get_or_try_init(&self.leaves, checked)?)
    }

    fn check(&self, leaves: &[u64]) -> Result<()> {
        let levels = &self.levels;
        ensure!(
            leaves.len() == self.leaf_count,
            Damaged,
            "there are {}, not {}",
            leaves.len(),
            self.leaf_count
        );
        if let Some([id, _]) = leaves.array_windows().find(|[a, b]| a >= b) {
            bail!(Damaged, "cell {id} is listed twice");
        }
        leaves
            .first()
            .into_iter()
            .chain(leaves.last())
            .try_for_each(|&id| levels.locate(id).map(drop))?;
        // From the deepest level up, cells must come in families of eight whose parent is no leaf.
        let mut refined: Vec<u64> = Vec::new();
        for level in (0..=levels.deepest).rev() {
            let mut cells = [between(leaves, levels.ids(level)), &refined].concat();
            #[allow(
                clippy::stable_sort_primitive,
                reason = "it merges two sorted runs in one pass"
            )]
            cells.sort();
            if let Some([id, _]) = cells.array_windows().find(|[a, b]| a == b) {
                bail!(Damaged, "cell {id} overlaps finer ones");
            }
            if level == 0 {
                ensure!(cells.len() == levels.base.cell_count(), Damaged, "they leave gaps");
                break;
            }
            refined = self.parents(level, &cells)?;
        }
        Ok(())
    }

    /// The parents of ascending `cells`, if all their children are among those.
    fn parents(&self, level: usize, cells: &[u64]) -> Result<Vec<u64>> {
        let ([nx, ny, _], first) = (self.levels.grid(level).shape, self.levels.ids(level).start);
        let (pairs, []) = cells.as_chunks::<2>() else {
            bail!(Damaged, "they leave gaps on level {level}")
        };
        let (mut parents, mut cursors) = (Vec::with_capacity(cells.len() / 8), [0; 3]);
        for &[even, odd] in pairs {
            ensure!(
                (even - first) % 2 == 0 && odd == even + 1,
                Damaged,
                "cell {even} lacks a sibling"
            );
            let cell = self.levels.cell_on(level, even);
            if cell[1].is_multiple_of(2) && cell[2].is_multiple_of(2) {
                for (cursor, step) in cursors.iter_mut().zip([nx, nx * ny, nx + nx * ny]) {
                    *cursor += gallop(&cells[*cursor..], even + step as u64);
                    ensure!(
                        cells.get(*cursor) == Some(&(even + step as u64)),
                        Damaged,
                        "cell {even} lacks a sibling"
                    );
                }
                parents.push(self.levels.id(level - 1, cell.map(|at| at / 2)));
            }
        }
        ensure!(8 * parents.len() == cells.len(), Damaged, "they leave gaps on level {level}");
        Ok(parents)
    }

    /// The leaves of one level, ascending.
    pub fn leaves_on(&self, level: usize) -> Result<&[u64]> {
        Ok(between(self.leaves()?, self.levels.ids(level)))
    }

    /// The leaves of `level` in a box of its cells, ascending, and those cells. The cost follows
    /// the leaves in the box and not its volume.
    pub(crate) fn leaves_within(
        &self,
        level: usize,
        cells: &[Range<usize>; 3],
    ) -> Result<(Vec<u64>, Vec<[usize; 3]>)> {
        let [xs, ys, zs] = cells;
        let (mut rest, mut ids, mut found) = (self.leaves_on(level)?, Vec::new(), Vec::new());
        let mut next = [xs.start, ys.start, zs.start];
        loop {
            rest = &rest[gallop(rest, self.levels.id(level, next))..];
            let Some(&id) = rest.first() else { break };
            let [x, y, z] = self.levels.cell_on(level, id);
            next = match () {
                () if z >= zs.end => break,
                () if y < ys.start => [xs.start, ys.start, z],
                () if y >= ys.end => [xs.start, ys.start, z + 1],
                () if x < xs.start => [xs.start, y, z],
                () => {
                    for &own in rest.iter().take_while(|&&own| x + ((own - id) as usize) < xs.end) {
                        ids.push(own);
                        found.push([x + (own - id) as usize, y, z]);
                    }
                    [xs.start, y + 1, z]
                }
            };
        }
        Ok((ids, found))
    }

    pub(crate) fn is_leaf(&self, level: usize, cell: [usize; 3]) -> Result<bool> {
        Ok(self.leaves()?.binary_search(&self.levels.id(level, cell)).is_ok())
    }

    /// The leaf that holds each point.
    pub fn cells_at(&self, points: &[Point]) -> Result<Vec<u64>> {
        let Levels { base, deepest } = self.levels;
        base.check_inside(points)?;
        let candidates = |point: &Point| {
            let (cells, finest) =
                (base.to_cells(*point).unwrap_or_default(), self.levels.grid(deepest).shape);
            let cell = [0, 1, 2].map(|axis| {
                ((cells[axis] * f64::from(1 << deepest)) as usize).min(finest[axis] - 1)
            });
            (0..=deepest)
                .map(move |level| self.levels.id(level, cell.map(|at| at >> (deepest - level))))
        };
        let ids: Vec<u64> = points.iter().flat_map(candidates).collect();
        let found = self.find(&ids, deepest + 1)?;
        let gap = found.iter().position(|&id| id == 0).map(|point| ids[point * (deepest + 1)]);
        gap.map_or(Ok(found), |id| {
            bail!(Damaged, "{}: the cells leave a gap in cell {id}", self.origin)
        })
    }

    /// Refuses IDs that are not those of leaves.
    pub fn expect_leaves(&self, ids: &[u64]) -> Result<()> {
        ids.iter().try_for_each(|&id| self.levels.locate(id).map(drop))?;
        let Some(missing) = self.find(ids, 1)?.iter().position(|&id| id == 0).map(|at| ids[at])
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
        if self.leaves.get().is_none()
            && let Some(found) = self.source.find(candidates, group)?
        {
            return Ok(found);
        }
        let leaves = self.leaves()?;
        let leaf = |group: &[u64]| {
            group.iter().copied().find(|id| leaves.binary_search(id).is_ok()).unwrap_or(0)
        };
        Ok(candidates.chunks(group).map(leaf).collect())
    }
}

fn between(sorted: &[u64], range: Range<u64>) -> &[u64] {
    &sorted[sorted.partition_point(|&id| id < range.start)
        ..sorted.partition_point(|&id| id < range.end)]
}

/// How many of `sorted` are below `id`, in few steps when that is few.
pub fn gallop(sorted: &[u64], id: u64) -> usize {
    let mut reach = 1;
    while reach < sorted.len() && sorted[reach - 1] < id {
        reach *= 4;
    }
    sorted[..reach.min(sorted.len())].partition_point(|&other| other < id)
}
