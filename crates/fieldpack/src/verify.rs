//! Checks a store: that all of it is as it was written, and that it has all of a source.

mod compare;
mod outline;

use std::{collections::HashSet, path::Path};

use fieldpack_array::{Array, Region};
use fieldpack_bound::Errors;
use fieldpack_dataset::{Dataset, Field, Record};
use fieldpack_runtime::{Context, Progress, Result, bail, ensure, parallel};
use fieldpack_zarr::{Audit, Store};

use self::compare::Comparison;
use crate::{form, limits, open::storage_at, waves};

const TILE_BYTES: usize = 1 << 20;

/// What of a source the store is meant to have. The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct VerifyOptions {
    /// The variables to compare. Empty means all.
    pub variables: Vec<String>,
    /// Variables that are not compared, and that the store may lack.
    pub skip: Vec<String>,
    /// The most threads to use. `None` means [`crate::threads`].
    pub threads: Option<std::num::NonZero<usize>>,
}

impl VerifyOptions {
    fn wants(&self, name: &str) -> bool {
        let lists = |names: &[String]| names.iter().any(|listed| listed == name);
        (self.variables.is_empty() || lists(&self.variables)) && !lists(&self.skip)
    }
}

/// What [`verify`] found, if it found no fault.
#[derive(Clone, Debug, Default)]
pub struct Verified {
    /// The arrays that were read in full.
    pub arrays: usize,
    /// The size of their values.
    pub bytes: u64,
    /// In a store that another program wrote, the chunks that are not there and so read as fill.
    pub missing_chunks: u64,
    /// The variables that were compared with the source.
    pub compared: Vec<Compared>,
    /// The source's variables that the options left out.
    pub left_out: Vec<String>,
    /// What could not be checked, in a store of another program or of format 1.
    pub warnings: Vec<String>,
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

/// Checks that every byte of the store at `path` is as it was written, and that every chunk decodes.
///
/// With a `source`, also checks that nothing of that is missing: each variable, attribute and step is
/// there, and each value is within the bound that the store records. The first fault is the error.
pub fn verify(
    path: impl AsRef<Path>,
    source: Option<&Dataset>,
    progress: Progress,
) -> Result<Verified> {
    verify_with(path, source, &VerifyOptions::default(), progress)
}

/// As [`verify`], for a store that is meant to have only some of its source.
pub fn verify_with(
    path: impl AsRef<Path>,
    source: Option<&Dataset>,
    options: &VerifyOptions,
    progress: Progress,
) -> Result<Verified> {
    let verify = || verify_store(path.as_ref(), source, options, progress);
    parallel::with_threads(options.threads, verify)
}

fn verify_store(
    path: &Path,
    source: Option<&Dataset>,
    options: &VerifyOptions,
    progress: Progress,
) -> Result<Verified> {
    check_call(path, source, options)?;
    let store = Store::open_thoroughly(storage_at(path)?)?;
    store
        .unreadable
        .first()
        .map_or(Ok(()), |(_, cause)| Err(cause.clone()))?;
    let stored = form::restore(&store, path, crate::OpenOptions::default()).about(store.name())?;
    let comparison = source.map(|source| Comparison::new(&stored, store.format(), source, options));
    let comparison = comparison.transpose().about(store.name())?;

    let mut verified = Verified {
        arrays: store.arrays.len(),
        ..Verified::default()
    };
    let mut arrays = Vec::new();
    for (path, metadata) in &store.arrays {
        let array = store.field(path, metadata)?;
        verified.bytes = verified.bytes.saturating_add(stored_bytes(&array)?);
        arrays.push(array);
    }
    limits::check_size(verified.bytes).about(store.name())?;
    let mut progress = fieldpack_runtime::counting(verified.bytes, progress);

    if let Some(comparison) = comparison {
        read_arrays(&not_compared(&store, arrays, &comparison)?, &mut progress)?;
        comparison
            .run(&mut verified, &mut progress)
            .about(store.name())?;
    } else {
        read_arrays(&arrays, &mut progress)?;
        check_meshes(&stored)?;
    }
    let audit = store.audit(&mut || progress(0))?;
    refuse_edits(&store, &audit)?;
    verified.missing_chunks = audit.missing_chunks;
    if source.is_none() {
        verified.warnings.extend(unchecked(&store));
    }
    Ok(verified)
}

fn check_call(path: &Path, source: Option<&Dataset>, options: &VerifyOptions) -> Result<()> {
    let Some(source) = source else {
        let names_any = !options.variables.is_empty() || !options.skip.is_empty();
        ensure!(
            !names_any,
            Usage,
            "variables can be named only where there is a source to compare with"
        );
        return Ok(());
    };
    let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
    let store = real(path);
    let is_itself = source
        .all_inputs()
        .iter()
        .any(|input| real(input).starts_with(&store));
    ensure!(
        !is_itself,
        Usage,
        "{}: it is its own source, and comparing it with that shows nothing",
        path.display()
    );
    Ok(())
}

/// A store that another program has changed may be sound, but nothing can show it.
fn refuse_edits(store: &Store, audit: &Audit) -> Result<()> {
    const MOST_NAMED: usize = 5;
    let file = |node: &str| {
        if node.is_empty() {
            "zarr.json".into()
        } else {
            format!("{node}/zarr.json")
        }
    };
    let mut files: Vec<String> = store.edited().into_iter().map(file).collect();
    files.extend_from_slice(&audit.rewritten);
    if files.is_empty() {
        return Ok(());
    }
    let others = files.len().saturating_sub(MOST_NAMED);
    files.truncate(MOST_NAMED);
    if others > 0 {
        files.push(format!("and {others} more"));
    }
    bail!(
        Damaged,
        "{}: all of it reads, but another program has written {}: the checksums and the recorded bounds \
         no longer apply to those",
        store.name(),
        files.join(", ")
    )
}

/// What a store that is not in today's format leaves unchecked.
fn unchecked(store: &Store) -> Option<String> {
    let without_checksums = store
        .arrays
        .iter()
        .filter(|(_, array)| !array.has_checksums())
        .count();
    match store.format() {
        Some(1) => Some(
            "format 1 has no checksums of its metadata or of whole shards, so only --against shows a stale shard".into(),
        ),
        Some(_) => None,
        None if without_checksums > 0 => Some(format!(
            "{without_checksums} of the arrays have no checksums, so damage that still decodes is not seen"
        )),
        None => Some("another program wrote it, so a stale chunk or damaged metadata is not seen".into()),
    }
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
    arrays.retain(|array| {
        !variables
            .get(&array.name)
            .is_some_and(|name| unclaimed.remove(name))
    });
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
    parallel::pipeline_with_scratch(tiles.into_iter().flatten(), read, progress)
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
