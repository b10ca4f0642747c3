//! Checks a store: that all of it reads, and that it is within its bounds of a source.

mod compare;

use std::{collections::HashSet, path::Path};

use fieldpack_array::{Array, Region};
use fieldpack_bound::Errors;
use fieldpack_model::{Context, Dataset, Field, Record, Result, parallel};
use fieldpack_zarr::Store;

use self::compare::Comparison;
use crate::{Progress, form, open::open_store, waves};

const TILE_BYTES: usize = 1 << 20;

/// What [`verify`] found, if it found no fault.
#[derive(Clone, Debug, Default)]
pub struct Verified {
    /// The arrays that were read in full.
    pub arrays: usize,
    /// How many of those have no checksums, so that only their decoding was checked.
    pub unchecked: usize,
    /// The size of their values.
    pub bytes: u64,
    /// The variables that were compared with the source.
    pub compared: Vec<Compared>,
    /// The source's variables that the store lacks.
    pub left_out: Vec<String>,
}

/// A variable that keeps its bound.
#[derive(Clone, Debug)]
pub struct Compared {
    /// Its name.
    pub name: String,
    /// What it was packed with.
    pub record: Record,
    /// The largest errors found now.
    pub errors: Errors,
}

/// Reads and decodes every chunk of the store at `path`. With a `source`, also compares every value
/// with that, against the bound that the store records. The first fault is the error.
pub fn verify(
    path: impl AsRef<Path>,
    source: Option<&Dataset>,
    progress: Progress,
) -> Result<Verified> {
    let store = open_store(path.as_ref())?;
    store.unreadable.first().map_or(Ok(()), |entry| Err(entry.1.clone()))?;
    let stored =
        form::restore(&store, path.as_ref(), crate::OpenOptions::default()).about(store.name())?;
    let comparison = source.map(|source| Comparison::new(&stored, source));
    let comparison = comparison.transpose().about(store.name())?;

    let mut verified = Verified { arrays: store.arrays.len(), ..Verified::default() };
    let mut arrays = Vec::new();
    for (path, metadata) in &store.arrays {
        let array = store.field(path, metadata)?;
        verified.unchecked += usize::from(!metadata.has_checksums());
        verified.bytes = verified.bytes.saturating_add(stored_bytes(&array)?);
        arrays.push(array);
    }
    let mut progress = crate::counting(verified.bytes, progress);

    let Some(comparison) = comparison else {
        read_arrays(&arrays, &mut progress)?;
        check_meshes(&stored)?;
        return Ok(verified);
    };
    read_arrays(&not_compared(&store, arrays, &comparison)?, &mut progress)?;
    verified.compared = comparison.run(&mut progress).about(store.name())?;
    verified.left_out = comparison.left_out;
    Ok(verified)
}

/// The size of an array's values, without the chunks that it leaves out as fill.
fn stored_bytes(array: &Field) -> Result<u64> {
    if !array.is_sparse() {
        return Ok(array.byte_size());
    }
    let values: usize = array.tiles(TILE_BYTES)?.map(|tile| tile.len()).sum();
    Ok((values * array.data_type().size()) as u64)
}

/// Those of `arrays` that the comparison does not read in full. No chunk need be decoded twice.
fn not_compared(
    store: &Store,
    mut arrays: Vec<Field>,
    comparison: &Comparison,
) -> Result<Vec<Field>> {
    let variables = form::variables_by_array(store)?;
    // If several arrays claim one name, only the first is that variable.
    let mut unclaimed: HashSet<&String> = comparison.names.iter().collect();
    arrays.retain(|array| !variables.get(&array.name).is_some_and(|name| unclaimed.remove(name)));
    Ok(arrays)
}

fn read_arrays(arrays: &[Field], progress: &mut dyn FnMut(u64) -> Result<()>) -> Result<()> {
    let mut tiles = Vec::new();
    for array in arrays {
        tiles.push(array.tiles(TILE_BYTES)?.map(move |tile| (array, tile)));
    }
    let read = |(array, tile): (&Field, Region), values: &mut Array| {
        array.read_reusing(&tile, values)?;
        Ok(values.bytes().len() as u64)
    };
    parallel::pipeline(tiles.into_iter().flatten(), read, progress)
}

fn check_meshes(stored: &Dataset) -> Result<()> {
    for batch in waves::batches(0..stored.step_count()) {
        parallel::map(batch, |index| match stored.step(index)?.refined_mesh() {
            Ok(mesh) => mesh.index().map(drop),
            Err(_) => Ok(()),
        })?;
    }
    Ok(())
}
