//! `SpatialGrid`. Rows are in no order, and the variable `CellID` says which cell each is.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use fieldpack_array::{Array, DataType};
use fieldpack_model::{
    Attributes, CellSource, Context, Field, Grid, LeafSource, Levels, RefinedMesh, Result, bail,
    ensure, error, gallop, get_or_try_init,
};

use crate::{
    SPATIAL_GRID,
    footer::{Footer, Table},
};

/// Up to this many IDs are searched for. More are worth sorting all rows.
const MOST_SEARCHED: usize = 48;
/// The bytes that are read at a time, and the most unwanted ones between two wanted rows.
const STAGED: usize = 128 << 10;
const BRIDGED_GAP: usize = 4096;

pub(crate) struct SpatialGrid {
    pub mesh: Arc<RefinedMesh>,
    pub ranks: Option<usize>,
    rows: Rows,
}

/// Which row each cell is in.
#[derive(Clone)]
struct Rows(Arc<RowsInner>);

struct RowsInner {
    ids: Table,
    levels: Levels,
    /// Each rank's numbers of cells, and the box around them.
    domains: Option<[Table; 2]>,
    /// All IDs in ascending order, and their rows.
    sorted: OnceLock<(Arc<[u64]>, Vec<u32>)>,
    /// The rows that searches have found.
    found: Mutex<HashMap<u64, usize>>,
}

impl SpatialGrid {
    pub(crate) fn open(footer: &Footer, parameters: &Attributes) -> Result<Self> {
        let from_parameters = || {
            let (shape, extent) = crate::box_in_parameters(parameters, "", "cells_ini")?;
            let grid = Grid::new(shape, extent).or_damaged(SPATIAL_GRID);
            grid.map(|grid| Grid { periodic: crate::periodic(footer, SPATIAL_GRID), ..grid })
        };
        let base = crate::grid(footer, SPATIAL_GRID)?.map_or_else(from_parameters, Ok)?;
        let deepest = footer
            .find("MESH", Some(SPATIAL_GRID), None)
            .and_then(|list| list.attribute("max_refinement_level"));
        let levels =
            Levels::new(base, deepest.unwrap_or("0").parse().or_damaged("max_refinement_level")?)?;
        let ids = footer.require("VARIABLE", Some("CellID"), Some(SPATIAL_GRID))?.clone();
        let (count, least) = (ids.rows, base.cell_count());
        ensure!(
            ids.width == 1 && count >= least,
            Damaged,
            "{ids} lists {count} cells, but level 0 alone has {least}"
        );
        ensure!(
            u32::try_from(count).is_ok(),
            Unsupported,
            "{count} cells are above the limit of 2^32"
        );

        let [sizes, extents] = ["MESH_DOMAIN_SIZES", "MESH_DOMAIN_EXTENTS"]
            .map(|tag| footer.find(tag, None, Some(SPATIAL_GRID)).cloned());
        let ranks = sizes.as_ref().map(|sizes| sizes.len() / 2);
        let domains = sizes.zip(extents).map(<[Table; 2]>::from);
        let rows = Rows(Arc::new(RowsInner {
            ids,
            levels,
            domains,
            sorted: OnceLock::new(),
            found: Mutex::default(),
        }));
        Ok(Self {
            mesh: RefinedMesh::new(footer.file.to_string(), levels, count, rows.clone()),
            ranks,
            rows,
        })
    }

    pub(crate) fn variable(&self, table: &Table, attrs: Attributes) -> Result<Field> {
        let cells = self.mesh.leaf_count;
        ensure!(table.rows == cells, Damaged, "it has {} rows for {cells} cells", table.rows);
        self.mesh.variable(
            "",
            attrs,
            table.data_type()?,
            table.components(),
            Variable { table: table.clone(), rows: self.rows.clone() },
        )
    }
}

impl Rows {
    fn sorted(&self) -> Result<&(Arc<[u64]>, Vec<u32>)> {
        get_or_try_init(&self.0.sorted, || {
            let mut ids = self.0.ids.all_integers()?;
            let row_bits = ids.len().next_power_of_two().ilog2();
            if ids.iter().fold(0, |all, id| all | id).leading_zeros() < row_bits {
                let mut pairs: Vec<(u64, u32)> = ids.into_iter().zip(0..).collect();
                pairs.sort_unstable();
                return Ok((
                    pairs.iter().map(|pair| pair.0).collect(),
                    pairs.iter().map(|pair| pair.1).collect(),
                ));
            }
            // Sorting is twice as fast with the row inside the ID's own word.
            ids.iter_mut().zip(0..).for_each(|(id, row)| *id = (*id << row_bits) | row);
            ids.sort_unstable();
            let rows = ids.iter().map(|&both| (both & !(u64::MAX << row_bits)) as u32).collect();
            Ok((ids.iter().map(|both| both >> row_bits).collect(), rows))
        })
    }

    /// The rows of the ranks whose boxes hold any of `ids`. It only says where to look first.
    fn likely_rows(&self, ids: &[u64]) -> Option<Vec<Range<usize>>> {
        let [sizes, extents] = self.0.domains.as_ref()?;
        let (sizes, extents) = (sizes.all_integers().ok()?, extents.read_all().ok()?.to_f64());
        let centres: Vec<_> = ids.iter().filter_map(|&id| self.0.levels.centre(id).ok()).collect();
        let (mut likely, mut start) = (Vec::new(), 0usize);
        for ([all, ghosts], extent) in sizes.as_chunks().0.iter().zip(extents.as_chunks::<6>().0) {
            let end = start
                .checked_add(all.checked_sub(*ghosts)? as usize)
                .filter(|&end| end <= self.0.ids.rows)?;
            let holds = |centre: &[f64; 3]| {
                (0..3).all(|axis| (extent[2 * axis]..=extent[2 * axis + 1]).contains(&centre[axis]))
            };
            likely.extend(centres.iter().any(holds).then_some(start..end));
            start = end;
        }
        Some(likely)
    }

    /// For each `group` of `candidates`, one that exists and its row.
    fn search(&self, candidates: &[u64], group: usize) -> Result<Vec<Option<(u64, usize)>>> {
        let mut found = self.0.found.lock().unwrap_or_else(PoisonError::into_inner);
        let answers = |found: &HashMap<u64, usize>| -> Vec<_> {
            candidates
                .chunks(group)
                .map(|group| group.iter().find_map(|id| Some((*id, *found.get(id)?))))
                .collect()
        };
        if !answers(&found).contains(&None) {
            return Ok(answers(&found));
        }
        let (table, mut staged) = (&self.0.ids, Array::default());
        let finest: Vec<u64> =
            candidates.chunks(group).filter_map(|group| group.last().copied()).collect();
        let stretches = self
            .likely_rows(&finest)
            .unwrap_or_default()
            .into_iter()
            .chain(std::iter::once(0..table.rows));
        for rows in stretches.flat_map(|rows| {
            rows.clone()
                .step_by(STAGED / 8)
                .map(move |start| start..rows.end.min(start + STAGED / 8))
        }) {
            table.read_reusing(rows.clone(), &mut staged)?;
            for &id in candidates {
                found.extend(position(staged.values(), id).map(|at| (id, rows.start + at)));
            }
            if !answers(&found).contains(&None) {
                break;
            }
        }
        Ok(answers(&found))
    }

    fn is_worth_searching(&self, ids: usize) -> bool {
        ids <= MOST_SEARCHED
            && self.0.sorted.get().is_none()
            && self.0.ids.data_type() == Ok(DataType::U64)
    }

    fn of(&self, ids: &[u64]) -> Result<Vec<usize>> {
        let rows: Option<_> = if self.is_worth_searching(ids.len()) {
            self.search(ids, 1)?.into_iter().map(|found| Some(found?.1)).collect()
        } else {
            let ((sorted, rows), mut at) = (self.sorted()?, 0);
            // IDs mostly come in ascending order, so the next is soon after the last.
            let row = |&id: &u64| {
                at = if sorted.get(at).is_some_and(|&last| last <= id) { at } else { 0 };
                at += gallop(&sorted[at..], id);
                (sorted.get(at) == Some(&id)).then(|| rows[at] as usize)
            };
            ids.iter().map(row).collect()
        };
        rows.ok_or_else(|| {
            error!(UnknownName, "{}: a cell that was asked for does not exist", self.0.ids.file())
        })
    }
}

/// Comparing the low halves of whole groups first lets the compiler use vectors.
fn position(ids: &[u64], wanted: u64) -> Option<usize> {
    let may_hold =
        |group: &[u64]| group.iter().fold(false, |any, &id| any | (id as u32 == wanted as u32));
    let likely = ids.chunks(256).enumerate().filter(|(_, group)| may_hold(group));
    likely
        .into_iter()
        .find_map(|(index, group)| Some(256 * index + group.iter().position(|&id| id == wanted)?))
}

impl LeafSource for Rows {
    fn leaves(&self) -> Result<Arc<[u64]>> {
        Ok(self.sorted()?.0.clone())
    }

    fn find(&self, candidates: &[u64], group: usize) -> Result<Option<Vec<u64>>> {
        let search = || {
            Ok(self
                .search(candidates, group)?
                .into_iter()
                .map(|found| found.map_or(0, |found| found.0))
                .collect())
        };
        self.is_worth_searching(candidates.len()).then(search).transpose()
    }
}

struct Variable {
    table: Table,
    rows: Rows,
}

impl CellSource for Variable {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let size = output.len() / ids.len();
        let mut wanted: Vec<u64> = self
            .rows
            .of(ids)?
            .into_iter()
            .zip(0..)
            .map(|(row, place)| ((row as u64) << 32) | place)
            .collect();
        if wanted.len() > u32::MAX as usize {
            bail!(Unsupported, "{} cells at once are above the limit of 2^32", ids.len());
        }
        wanted.sort_unstable();
        let (row, mut staged) = (|both: u64| (both >> 32) as usize, Array::default());
        let together = |&a: &u64, &b: &u64| {
            (row(b) - row(a)) * size <= BRIDGED_GAP
                && row(a) * size / STAGED == row(b) * size / STAGED
        };
        for near in wanted.chunk_by(together) {
            let first = row(near[0]);
            self.table.read_reusing(first..row(near[near.len() - 1]) + 1, &mut staged)?;
            let bytes = staged.bytes();
            for &both in near {
                output[both as u32 as usize * size..][..size]
                    .copy_from_slice(&bytes[(row(both) - first) * size..][..size]);
            }
        }
        Ok(())
    }
}
