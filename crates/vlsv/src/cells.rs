//! `SpatialGrid`. Rows are in no order, and the variable `CellID` says which cell each is.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{Arc, Mutex, PoisonError},
};

use fieldpack_array::{Array, DataType, with_element_size};
use fieldpack_dataset::{
    Attributes, CellSource, Field, Grid, LeafCollector, LeafIndex, LeafSource, Levels, RefinedMesh,
};
use fieldpack_runtime::{Context, FileReader, Lazy, Result, bail, ensure, error};

use crate::{
    SPATIAL_GRID,
    footer::{Footer, Table},
};

/// Up to this many IDs are searched for. More are worth indexing all rows.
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
    indexed: Lazy<Indexed>,
    /// The row of the leaf at each place.
    rows_by_place: Lazy<Vec<u32>>,
    /// The rows that searches have found.
    found: Mutex<HashMap<u64, usize>>,
}

struct Indexed {
    index: Arc<LeafIndex>,
    /// The place of the leaf in each row.
    places: Vec<u32>,
}

impl SpatialGrid {
    pub(crate) fn open(footer: &Footer, parameters: &Attributes) -> Result<Self> {
        let from_parameters = || {
            let (shape, extent) = crate::box_in_parameters(parameters, "", "cells_ini")?;
            let grid = Grid::new(shape, extent).or_damaged(SPATIAL_GRID);
            grid.map(|grid| Grid {
                periodic: crate::periodic(footer, SPATIAL_GRID),
                ..grid
            })
        };
        let base = crate::grid(footer, SPATIAL_GRID)?.map_or_else(from_parameters, Ok)?;
        let deepest = footer
            .find("MESH", Some(SPATIAL_GRID), None)
            .and_then(|list| list.attribute("max_refinement_level"));
        let levels = Levels::new(
            base,
            deepest
                .unwrap_or("0")
                .parse()
                .or_damaged("max_refinement_level")?,
        )?;
        let ids = footer
            .require("VARIABLE", Some("CellID"), Some(SPATIAL_GRID))?
            .clone();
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
            indexed: Lazy::default(),
            rows_by_place: Lazy::default(),
            found: Mutex::default(),
        }));
        Ok(Self {
            mesh: RefinedMesh::new(footer.file.to_string(), levels, count, rows.clone()),
            ranks,
            rows,
        })
    }

    pub(crate) fn variable(&self, table: &Table) -> Result<Field> {
        let cells = self.mesh.leaf_count;
        ensure!(
            table.rows == cells,
            Damaged,
            "it has {} rows for {cells} cells",
            table.rows
        );
        let data_type = table.data_type()?;
        if table.attribute("name") == Some("CellID") && data_type == DataType::U64 {
            return self.mesh.variable("", data_type, None, OwnIds);
        }
        let cells = Variable {
            table: table.clone(),
            rows: self.rows.clone(),
        };
        self.mesh.variable("", data_type, table.components(), cells)
    }
}

impl Rows {
    fn indexed(&self) -> Result<&Indexed> {
        self.0.indexed.get_or_make(|| {
            let table = &self.0.ids;
            let mut collector = LeafCollector::new(self.0.levels, table.rows);
            let mut staged = Array::default();
            table.file().reading(|reader| {
                for rows in stretches(0..table.rows, STAGED / 8) {
                    table.read_reusing(reader, rows, &mut staged)?;
                    collector.add(&table.as_integers(&staged)?)?;
                }
                Ok(())
            })?;
            let (index, places) = collector.finish()?;
            Ok(Indexed {
                index: Arc::new(index),
                places,
            })
        })
    }

    fn rows_by_place(&self) -> Result<&Vec<u32>> {
        self.0.rows_by_place.get_or_make(|| {
            let places = &self.indexed()?.places;
            let mut rows = vec![0; places.len()];
            for (row, &place) in places.iter().enumerate() {
                rows[place as usize] = row as u32;
            }
            Ok(rows)
        })
    }

    /// The rows of the ranks whose boxes hold any of `ids`. It only says where to look first.
    fn likely_rows(&self, ids: &[u64]) -> Option<Vec<Range<usize>>> {
        let [sizes, extents] = self.0.domains.as_ref()?;
        let (sizes, extents) = (
            sizes.all_integers().ok()?,
            extents.read_all().ok()?.to_f64(),
        );
        let centres: Vec<_> = ids
            .iter()
            .filter_map(|&id| self.0.levels.centre(id).ok())
            .collect();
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
        let finest: Vec<u64> = candidates
            .chunks(group)
            .filter_map(|group| group.last().copied())
            .collect();
        let mut likely = self.likely_rows(&finest).unwrap_or_default();
        likely.push(0..table.rows);
        table.file().reading(|reader| {
            for rows in likely
                .into_iter()
                .flat_map(|rows| stretches(rows, STAGED / 8))
            {
                table.read_reusing(reader, rows.clone(), &mut staged)?;
                for &id in candidates {
                    found.extend(position(staged.values(), id).map(|at| (id, rows.start + at)));
                }
                if !answers(&found).contains(&None) {
                    break;
                }
            }
            Ok(answers(&found))
        })
    }

    fn is_worth_searching(&self, ids: usize) -> bool {
        ids <= MOST_SEARCHED
            && self.0.indexed.get().is_none()
            && self.0.ids.data_type() == Ok(DataType::U64)
    }

    fn of(&self, ids: &[u64]) -> Result<Vec<usize>> {
        let rows: Option<_> = if self.is_worth_searching(ids.len()) {
            self.search(ids, 1)?
                .into_iter()
                .map(|found| Some(found?.1))
                .collect()
        } else {
            let rows = self.rows_by_place()?;
            let places = self.indexed()?.index.bricks().places_of(ids);
            places.map(|place| Some(rows[place?] as usize)).collect()
        };
        rows.ok_or_else(|| {
            error!(
                UnknownName,
                "{}: a cell that was asked for does not exist",
                self.0.ids.file()
            )
        })
    }
}

/// `rows` in parts of at most `length`.
fn stretches(rows: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    rows.clone()
        .step_by(length)
        .map(move |start| start..rows.end.min(start + length))
}

/// Comparing the low halves of whole groups first lets the compiler use vectors.
fn position(ids: &[u64], wanted: u64) -> Option<usize> {
    let may_hold = |group: &[u64]| {
        group
            .iter()
            .fold(false, |any, &id| any | (id as u32 == wanted as u32))
    };
    let likely = ids
        .chunks(256)
        .enumerate()
        .filter(|(_, group)| may_hold(group));
    likely
        .into_iter()
        .find_map(|(index, group)| Some(256 * index + group.iter().position(|&id| id == wanted)?))
}

impl LeafSource for Rows {
    fn index(&self) -> Result<Arc<LeafIndex>> {
        Ok(self.indexed()?.index.clone())
    }

    fn find(&self, candidates: &[u64], group: usize) -> Result<Option<Vec<u64>>> {
        let search = || {
            Ok(self
                .search(candidates, group)?
                .into_iter()
                .map(|found| found.map_or(0, |found| found.0))
                .collect())
        };
        self.is_worth_searching(candidates.len())
            .then(search)
            .transpose()
    }
}

struct Variable {
    table: Table,
    rows: Rows,
}

/// The variable `CellID`, whose values need not be read.
struct OwnIds;

impl CellSource for OwnIds {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        output.copy_from_slice(bytemuck::cast_slice(ids));
        Ok(())
    }

    fn read_all(&self, index: &LeafIndex, planes: &mut Array) -> Result<bool> {
        index.ids_at(0, planes.values_mut());
        Ok(true)
    }
}

impl CellSource for Variable {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        self.table
            .file()
            .reading(|reader| self.gather(reader, ids, output))
    }

    /// Reads the table straight through, and sends each row to its place.
    fn read_all(&self, _: &LeafIndex, planes: &mut Array) -> Result<bool> {
        let table = &self.table;
        let places = &self.rows.indexed()?.places;
        let data_type = planes.data_type();
        let mut staged = Array::default();
        table.file().reading(|reader| {
            for rows in stretches(
                0..table.rows,
                STAGED.div_ceil(table.width * data_type.size()),
            ) {
                table.read_reusing(reader, rows.clone(), &mut staged)?;
                with_element_size!(data_type, SIZE => {
                    let planes = planes.bytes_mut().as_chunks_mut().0;
                    scatter::<SIZE>(staged.bytes().as_chunks().0, &places[rows], planes);
                });
            }
            Ok(true)
        })
    }
}

/// Puts each component of each row at the row's place in that component's plane.
fn scatter<const SIZE: usize>(rows: &[[u8; SIZE]], places: &[u32], planes: &mut [[u8; SIZE]]) {
    let components = rows.len() / places.len();
    let count = planes.len() / components;
    if components == 3 {
        // The usual case gets one pass, with a constant length of row.
        let (xs, rest) = planes.split_at_mut(count);
        let (ys, zs) = rest.split_at_mut(count);
        for (&[x, y, z], &place) in rows.as_chunks().0.iter().zip(places) {
            xs[place as usize] = x;
            ys[place as usize] = y;
            zs[place as usize] = z;
        }
        return;
    }
    for (component, plane) in planes.chunks_mut(count).enumerate() {
        for (row, &place) in rows.chunks_exact(components).zip(places) {
            plane[place as usize] = row[component];
        }
    }
}

impl Variable {
    fn gather(&self, reader: FileReader, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let size = output.len() / ids.len();
        let mut wanted: Vec<u64> = self
            .rows
            .of(ids)?
            .into_iter()
            .zip(0..)
            .map(|(row, place)| ((row as u64) << 32) | place)
            .collect();
        if wanted.len() > u32::MAX as usize {
            bail!(
                Unsupported,
                "{} cells at once are above the limit of 2^32",
                ids.len()
            );
        }
        wanted.sort_unstable();
        let (row, mut staged) = (|both: u64| (both >> 32) as usize, Array::default());
        let together = |&a: &u64, &b: &u64| {
            (row(b) - row(a)) * size <= BRIDGED_GAP
                && row(a) * size / STAGED == row(b) * size / STAGED
        };
        for near in wanted.chunk_by(together) {
            let first = row(near[0]);
            self.table
                .read_reusing(reader, first..row(near[near.len() - 1]) + 1, &mut staged)?;
            let bytes = staged.bytes();
            for &both in near {
                output[both as u32 as usize * size..][..size]
                    .copy_from_slice(&bytes[(row(both) - first) * size..][..size]);
            }
        }
        Ok(())
    }
}
