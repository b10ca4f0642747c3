//! Finds the row of the file that each leaf is in, from the variable `CellID`.
//!
//! A few IDs are *searched* for, by scanning that table until all are found. For more, the whole
//! table is *indexed* once, and the index then serves every variable.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use fieldpack_array::{Array, DataType};
use fieldpack_dataset::{CollectedLeaves, LeafCollector, LeafIndex, LeafSource, Levels, Point};
use fieldpack_runtime::{FileReader, Lazy, Result, error};

use crate::table::Table;

/// The bytes that are read at a time, few enough to stay in the cache.
pub(super) const STAGING_BYTES: usize = 128 << 10;
const STAGED_IDS: usize = STAGING_BYTES / size_of::<u64>();

/// Up to this many IDs are searched for. More are worth indexing all rows.
const MAX_SEARCHED_IDS: usize = 48;

/// Knows which row each leaf is in. All variables of a file share one.
pub(super) struct RowFinder {
    ids: Table,
    levels: Levels,
    domains: Option<Domains>,
    indexed: Lazy<Indexed>,
    /// The row of the leaf at each place. Only gathering needs it.
    rows_by_place: Lazy<Vec<u32>>,
    /// The row of each ID that a search has found.
    found_rows: Mutex<HashMap<u64, usize>>,
}

struct Indexed {
    index: Arc<LeafIndex>,
    /// The place of the leaf in each row.
    places: Vec<u32>,
}

/// A leaf that a search has found.
#[derive(Clone, Copy)]
struct Found {
    id: u64,
    row: usize,
}

impl RowFinder {
    pub(super) fn new(ids: Table, levels: Levels, domains: Option<Domains>) -> Self {
        Self {
            ids,
            levels,
            domains,
            indexed: Lazy::default(),
            rows_by_place: Lazy::default(),
            found_rows: Mutex::default(),
        }
    }

    /// Lets a mesh list its leaves from these rows.
    pub(super) fn leaf_source(self: &Arc<Self>) -> impl LeafSource + use<> {
        Leaves { rows: self.clone() }
    }

    /// The place of the leaf in each row.
    pub(super) fn places(&self) -> Result<&[u32]> {
        Ok(&self.indexed()?.places)
    }

    /// The row of each ID.
    pub(super) fn rows_of(&self, ids: &[u64]) -> Result<Vec<usize>> {
        let rows: Option<Vec<usize>> = if self.should_search(ids.len()) {
            let found = self.search(ids, 1)?;
            found.into_iter().map(|leaf| Some(leaf?.row)).collect()
        } else {
            let rows_by_place = self.rows_by_place()?;
            let places = self.indexed()?.index.bricks().places_of(ids);
            places
                .map(|place| Some(rows_by_place[place?] as usize))
                .collect()
        };
        rows.ok_or_else(|| {
            error!(
                UnknownName,
                "{}: a cell that was asked for does not exist",
                self.ids.file()
            )
        })
    }

    fn indexed(&self) -> Result<&Indexed> {
        self.indexed.get_or_make(|| {
            let collector = self
                .ids
                .file()
                .reading(|reader| self.collect_leaves(reader))?;
            let CollectedLeaves { index, places } = collector.finish()?;
            Ok(Indexed {
                index: Arc::new(index),
                places,
            })
        })
    }

    fn collect_leaves(&self, reader: FileReader) -> Result<LeafCollector> {
        let mut collector = LeafCollector::new(self.levels, self.ids.rows);
        let mut staged = Array::default();
        for rows in batches(0..self.ids.rows, STAGED_IDS) {
            self.ids.read_reusing(reader, rows, &mut staged)?;
            collector.add(&self.ids.as_integers(&staged)?)?;
        }
        Ok(collector)
    }

    fn rows_by_place(&self) -> Result<&Vec<u32>> {
        self.rows_by_place.get_or_make(|| {
            let places = self.places()?;
            let mut rows = vec![0; places.len()];
            for (row, &place) in places.iter().enumerate() {
                rows[place as usize] = row as u32;
            }
            Ok(rows)
        })
    }

    /// A search compares IDs as they are stored, so it needs them to be `u64`.
    fn should_search(&self, id_count: usize) -> bool {
        id_count <= MAX_SEARCHED_IDS
            && self.indexed.get().is_none()
            && self.ids.data_type() == Ok(DataType::U64)
    }

    /// Finds one leaf in each group of `candidates`. A group is one ID, or the IDs of the cells
    /// that hold one point, from the coarsest level to the finest.
    fn search(&self, candidates: &[u64], group_len: usize) -> Result<Vec<Option<Found>>> {
        let mut found_rows = self
            .found_rows
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let groups = || candidates.chunks(group_len);
        let is_complete = |found_rows: &HashMap<u64, usize>| {
            groups().all(|group| first_found(group, found_rows).is_some())
        };
        if !is_complete(&found_rows) {
            let finest: Vec<u64> = groups().filter_map(|group| group.last().copied()).collect();
            let mut staged = Array::default();
            let order = self.search_order(&finest);
            self.ids.file().reading(|reader| {
                for rows in order {
                    self.ids.read_reusing(reader, rows.clone(), &mut staged)?;
                    for &id in candidates {
                        if let Some(index) = position(staged.values(), id) {
                            found_rows.insert(id, rows.start + index);
                        }
                    }
                    if is_complete(&found_rows) {
                        break;
                    }
                }
                Ok(())
            })?;
        }
        Ok(groups()
            .map(|group| first_found(group, &found_rows))
            .collect())
    }

    /// Batches of rows: first those of the ranks that probably have `ids`, and then all.
    fn search_order(&self, ids: &[u64]) -> impl Iterator<Item = Range<usize>> + use<> {
        let mut ranges = Vec::new();
        if let Some(domains) = &self.domains {
            let centres: Vec<Point> = ids
                .iter()
                .filter_map(|&id| self.levels.centre(id).ok())
                .collect();
            ranges = domains
                .rows_around(&centres, self.ids.rows)
                .unwrap_or_default();
        }
        ranges.push(0..self.ids.rows);
        ranges
            .into_iter()
            .flat_map(|rows| batches(rows, STAGED_IDS))
    }
}

fn first_found(group: &[u64], found_rows: &HashMap<u64, usize>) -> Option<Found> {
    group
        .iter()
        .find_map(|&id| found_rows.get(&id).map(|&row| Found { id, row }))
}

/// The rows, as the source of a mesh's leaves.
struct Leaves {
    rows: Arc<RowFinder>,
}

impl LeafSource for Leaves {
    fn index(&self) -> Result<Arc<LeafIndex>> {
        Ok(self.rows.indexed()?.index.clone())
    }

    fn find(&self, candidates: &[u64], group_len: usize) -> Result<Option<Vec<u64>>> {
        const NO_CELL: u64 = 0;
        if !self.rows.should_search(candidates.len()) {
            return Ok(None);
        }
        let found = self.rows.search(candidates, group_len)?;
        let ids = found
            .into_iter()
            .map(|leaf| leaf.map_or(NO_CELL, |leaf| leaf.id));
        Ok(Some(ids.collect()))
    }
}

/// Where each MPI rank's cells are. The rows of a variable are grouped by rank.
pub(super) struct Domains {
    /// Each rank's number of cells with its ghosts, and its number of ghosts.
    pub sizes: Table,
    /// Each rank's `[xmin, xmax, ymin, ymax, zmin, zmax]`.
    pub extents: Table,
}

impl Domains {
    /// The rows of the ranks whose boxes hold any of `points`, or `None` if the tables are
    /// damaged. That is no error, since these rows are only where a search looks first.
    fn rows_around(&self, points: &[Point], row_count: usize) -> Option<Vec<Range<usize>>> {
        let sizes = self.sizes.read_all_integers().ok()?;
        let extents = self.extents.read_all().ok()?.to_f64();
        let (sizes, _) = sizes.as_chunks::<2>();
        let (extents, _) = extents.as_chunks::<6>();

        let mut ranges = Vec::new();
        let mut start = 0usize;
        for (&[with_ghosts, ghosts], extent) in sizes.iter().zip(extents) {
            let end = start.checked_add(with_ghosts.checked_sub(ghosts)? as usize)?;
            if end > row_count {
                return None;
            }
            let is_inside = |point: &Point| {
                (0..3).all(|axis| (extent[2 * axis]..=extent[2 * axis + 1]).contains(&point[axis]))
            };
            if points.iter().any(is_inside) {
                ranges.push(start..end);
            }
            start = end;
        }
        Some(ranges)
    }
}

/// Cuts `rows` into ranges of at most `max_len`.
pub(super) fn batches(rows: Range<usize>, max_len: usize) -> impl Iterator<Item = Range<usize>> {
    let end = rows.end;
    rows.step_by(max_len)
        .map(move |start| start..end.min(start + max_len))
}

/// The index of the first of `ids` that is `wanted`.
///
/// A loop that stops at a match cannot use vectors, so each group is first tested as a whole. That
/// test compares only low halves, which SSE2 can do. It misses nothing, since equal IDs have equal
/// halves, and a group that passes is then searched exactly.
fn position(ids: &[u64], wanted: u64) -> Option<usize> {
    const GROUP_LEN: usize = 256;
    for (group_index, group) in ids.chunks(GROUP_LEN).enumerate() {
        let may_match = group
            .iter()
            .fold(false, |any, &id| any | (id as u32 == wanted as u32));
        if may_match && let Some(index) = group.iter().position(|&id| id == wanted) {
            return Some(GROUP_LEN * group_index + index);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestFile;

    #[test]
    fn position_agrees_with_a_plain_search_where_low_halves_collide() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut random_id = || (rng.u64(..3) << 32) | rng.u64(..400);
        let ids: Vec<u64> = (0..1000).map(|_| random_id()).collect();
        for _ in 0..500 {
            let wanted = random_id();
            assert_eq!(
                position(&ids, wanted),
                ids.iter().position(|&id| id == wanted)
            );
        }
    }

    #[test]
    fn a_rank_is_likely_if_its_box_holds_the_point() {
        let boxes = [0.0, 1.0, 2.0].map(|x| [x, x + 1.0, 0.0, 1.0, 0.0, 1.0]);
        let footer = TestFile::default()
            .table("SIZES", "", 2, &[7u32, 2, 4, 1, 6, 0])
            .table("EXTENTS", "", 6, boxes.as_flattened())
            .footer();
        let domains = Domains {
            sizes: footer.first("SIZES").unwrap().clone(),
            extents: footer.first("EXTENTS").unwrap().clone(),
        };
        let points = [[2.5, 0.5, 0.5], [1.5, 0.5, 0.5], [0.5, 0.5, 9.0]];
        assert_eq!(domains.rows_around(&points, 14), Some(vec![5..8, 8..14]));
        assert_eq!(domains.rows_around(&points, 13), None);
    }
}
