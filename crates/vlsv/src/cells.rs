//! The variables of `SpatialGrid`, the refined mesh.
//!
//! A *leaf* is a cell that is not split further, and its *place* is its number in the order of the
//! mesh's [`LeafIndex`]. Each variable has one row for each leaf, in no useful order.
//! [`RowFinder`] says which row a leaf is in.
//!
//! There are two ways to read. Some leaves are *gathered* from their rows. All leaves are
//! *scattered* to their places as the table is read straight through.

mod rows;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use fieldpack_array::{Array, DataType, with_element_size};
use fieldpack_dataset::{Attributes, CellSource, Field, Grid, LeafIndex, Levels, RefinedMesh};
use fieldpack_runtime::{Context, FileReader, Result, ensure};

use self::rows::{Domains, RowFinder, STAGING_BYTES, batches};
use crate::{
    footer::{Footer, missing_table},
    geometry::{self, ParameterBox},
    table::Table,
};

/// The name of the refined mesh.
pub const SPATIAL_GRID: &str = "SpatialGrid";

/// The variable that has the ID of the cell in each row.
pub(crate) const CELL_ID: &str = "CellID";

/// Reading this many unwanted bytes between two rows costs about as much as another system call.
const MAX_GAP_BYTES: usize = 4096;

pub(crate) struct SpatialGrid {
    pub mesh: Arc<RefinedMesh>,
    /// The number of MPI ranks that wrote the file, if it says.
    pub rank_count: Option<usize>,
    rows: Arc<RowFinder>,
}

impl SpatialGrid {
    pub(crate) fn open(footer: &Footer, parameters: &Attributes) -> Result<Self> {
        let base = base_grid(footer, parameters)?;
        let levels = Levels::new(base, deepest_level(footer)?)?;
        let ids = id_table(footer, base)?;

        let sizes = footer.of_mesh("MESH_DOMAIN_SIZES", SPATIAL_GRID);
        let extents = footer.of_mesh("MESH_DOMAIN_EXTENTS", SPATIAL_GRID);
        let domains = sizes.zip(extents).map(|(sizes, extents)| Domains {
            sizes: sizes.clone(),
            extents: extents.clone(),
        });
        let rows = Arc::new(RowFinder::new(ids.clone(), levels, domains));
        let origin = footer.file.to_string();
        Ok(Self {
            mesh: RefinedMesh::new(origin, levels, ids.rows, rows.leaf_source()),
            // Each rank has two sizes.
            rank_count: sizes.map(|sizes| sizes.len() / 2),
            rows,
        })
    }

    pub(crate) fn variable(&self, table: &Table) -> Result<Field> {
        table.expect_row_for_each(self.mesh.leaf_count, "cell")?;
        let data_type = table.data_type()?;
        if table.name() == Some(CELL_ID) && data_type == DataType::U64 {
            return self.mesh.variable("", data_type, None, CellIds);
        }
        let source = Variable {
            table: table.clone(),
            rows: self.rows.clone(),
        };
        self.mesh
            .variable("", data_type, table.components(), source)
    }
}

/// The grid of level 0.
fn base_grid(footer: &Footer, parameters: &Attributes) -> Result<Grid> {
    if let Some(grid) = geometry::stored_grid(footer, SPATIAL_GRID)? {
        return Ok(grid);
    }
    let ParameterBox { counts, extent } = ParameterBox::of_space(parameters)?;
    geometry::new_grid(footer, SPATIAL_GRID, counts, extent)
}

/// The deepest level that the run permits. It may have no cells.
fn deepest_level(footer: &Footer) -> Result<usize> {
    const KEY: &str = "max_refinement_level";
    let level = footer
        .cell_list(SPATIAL_GRID)
        .and_then(|list| list.attribute(KEY));
    level.unwrap_or("0").parse().or_damaged(KEY)
}

fn id_table(footer: &Footer, base: Grid) -> Result<&Table> {
    let ids = footer
        .with_tag("VARIABLE")
        .find(|table| table.name() == Some(CELL_ID) && table.mesh() == Some(SPATIAL_GRID))
        .ok_or_else(|| missing_table("VARIABLE", CELL_ID))?;
    let count = ids.rows;
    let min_count = base.cell_count();
    ensure!(
        ids.width == 1 && count >= min_count,
        Damaged,
        "{ids} lists {count} cells, but level 0 alone has {min_count}"
    );
    ensure!(
        u32::try_from(count).is_ok(),
        Unsupported,
        "{count} cells are above the limit of 2^32"
    );
    Ok(ids)
}

/// The variable `CellID`, whose values are known without reading its table.
struct CellIds;

impl CellSource for CellIds {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        output.copy_from_slice(bytemuck::cast_slice(ids));
        Ok(())
    }

    fn read_all(&self, index: &LeafIndex, planes: &mut Array) -> Result<bool> {
        index.ids_at(0, planes.values_mut());
        Ok(true)
    }
}

/// Any other variable.
struct Variable {
    table: Table,
    rows: Arc<RowFinder>,
}

impl CellSource for Variable {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        self.table
            .file()
            .reading(|reader| self.gather(reader, ids, output))
    }

    fn read_all(&self, _: &LeafIndex, planes: &mut Array) -> Result<bool> {
        let places = self.rows.places()?;
        self.table
            .file()
            .reading(|reader| self.scatter_all(reader, places, planes))?;
        Ok(true)
    }
}

impl Variable {
    /// Reads the rows of `ids` in the order of the file, and those near each other in one call.
    fn gather(&self, reader: FileReader, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let row_bytes = output.len() / ids.len();
        let requests = Request::sorted(self.rows.rows_of(ids)?)?;
        // No read crosses a multiple of the staging size, which limits its length.
        let share_a_read = |previous: &Request, next: &Request| {
            let previous_offset = previous.row() * row_bytes;
            let next_offset = next.row() * row_bytes;
            next_offset - previous_offset <= MAX_GAP_BYTES
                && previous_offset / STAGING_BYTES == next_offset / STAGING_BYTES
        };
        let mut staged = Array::default();
        for group in requests.chunk_by(share_a_read) {
            let first_row = group[0].row();
            let last_row = group[group.len() - 1].row();
            self.table
                .read_reusing(reader, first_row..last_row + 1, &mut staged)?;
            let bytes = staged.bytes();
            for request in group {
                let row = &bytes[(request.row() - first_row) * row_bytes..][..row_bytes];
                output[request.output_row() * row_bytes..][..row_bytes].copy_from_slice(row);
            }
        }
        Ok(())
    }

    /// Reads the table straight through, and sends each row to its place.
    fn scatter_all(&self, reader: FileReader, places: &[u32], planes: &mut Array) -> Result<()> {
        let data_type = planes.data_type();
        let batch_rows = STAGING_BYTES.div_ceil(self.table.width * data_type.size());
        let mut staged = Array::default();
        for rows in batches(0..self.table.rows, batch_rows) {
            self.table.read_reusing(reader, rows.clone(), &mut staged)?;
            let places = &places[rows];
            with_element_size!(data_type, SIZE => scatter::<SIZE>(&staged, places, planes));
        }
        Ok(())
    }
}

/// A row of the file, and the row of the output that it goes to.
///
/// The two are the high and the low half of one integer, which sorts faster than a pair.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Request {
    packed: u64,
}

impl Request {
    /// A request for each of `rows`, in the order of the file.
    fn sorted(rows: Vec<usize>) -> Result<Vec<Self>> {
        ensure!(
            u32::try_from(rows.len()).is_ok(),
            Unsupported,
            "{} cells at once are above the limit of 2^32",
            rows.len()
        );
        let numbered = rows.into_iter().enumerate();
        let mut requests: Vec<Self> = numbered.map(|(index, row)| Self::new(row, index)).collect();
        requests.sort_unstable();
        Ok(requests)
    }

    fn new(row: usize, output_row: usize) -> Self {
        debug_assert!(u32::try_from(row | output_row).is_ok());
        Self {
            packed: ((row as u64) << 32) | output_row as u64,
        }
    }

    fn row(self) -> usize {
        (self.packed >> 32) as usize
    }

    fn output_row(self) -> usize {
        self.packed as u32 as usize
    }
}

/// Puts each component of each row at the row's place in that component's plane. Elements have
/// `SIZE` bytes, and there is at least one row.
fn scatter<const SIZE: usize>(rows: &Array, places: &[u32], planes: &mut Array) {
    let (elements, _) = rows.bytes().as_chunks::<SIZE>();
    let (planes, _) = planes.bytes_mut().as_chunks_mut::<SIZE>();
    debug_assert!(!places.is_empty() && elements.len().is_multiple_of(places.len()));
    let components = elements.len() / places.len();
    let leaf_count = planes.len() / components;
    if components == 3 {
        // Vectors are the usual case. They get one pass, with a constant length of row.
        let (xs, rest) = planes.split_at_mut(leaf_count);
        let (ys, zs) = rest.split_at_mut(leaf_count);
        let (vectors, _) = elements.as_chunks();
        for (&[x, y, z], &place) in vectors.iter().zip(places) {
            xs[place as usize] = x;
            ys[place as usize] = y;
            zs[place as usize] = z;
        }
        return;
    }
    for (component, plane) in planes.chunks_mut(leaf_count).enumerate() {
        for (row, &place) in elements.chunks_exact(components).zip(places) {
            plane[place as usize] = row[component];
        }
    }
}
