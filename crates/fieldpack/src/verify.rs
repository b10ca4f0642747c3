//! Checks a store: that all of it is as it was written, and that it has all of a source.
//!
//! The first fault is the error. The work flows through the modules like this:
//!
//! 1. The store is opened with every file of its metadata, and restored to a dataset.
//! 2. With a source, [`contents`] checks that both have the same steps and variables, and
//!    [`comparison`] pairs up their fields. If the source is only some of the steps, or files were
//!    joined, [`part`] first lines the two up.
//! 3. [`integrity`] decodes every array that the comparison will not read in full. Each read checks
//!    the checksums of what it fetches.
//! 4. [`comparison`] goes through the steps in [waves](crate::waves). [`descriptions`] compares
//!    each step's meshes and attributes, and [`values`] each value with its recorded bound.
//!    On request, [`stats`] then tallies the errors.
//! 5. The store's audit checks what no read shows, and [`integrity`] refuses what another program
//!    has written.

mod comparison;
mod contents;
mod descriptions;
mod integrity;
mod options;
mod part;
mod report;
mod stats;
mod values;

use std::path::{Path, PathBuf};

use comparison::Comparison;
use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::{Context, Progress, Result, counting, ensure, parallel};
use fieldpack_zarr::{Audit, Store};
use integrity::ArraysToRead;
pub use options::VerifyOptions;
pub(crate) use part::Part;
pub use report::{Compared, SomeSteps, Verified};

use crate::{
    OpenOptions,
    crop::{crop_if_asked, refuse_whole_source},
    form, limits,
    open::storage_at,
};

/// Checks that every byte of the store at `path` is as it was written, and every chunk decodes.
///
/// With a `source`, also checks that nothing of that is missing: each variable, attribute and step
/// is there, and each value is within the bound that the store records. If the source has only some
/// of the store's steps, only those are read. The first fault is the
/// error. Borrowed values become a source through [`Field::with_view`](crate::Field::with_view):
///
/// ```
/// use fieldpack::{Dataset, Field, PackOptions, View, silent};
///
/// # let folder = tempfile::tempdir()?;
/// # let store = folder.path().join("four.zarr");
/// let values = [1.0f32, 2.0, 3.0, 4.0];
/// let array = View::of(&values, &[2, 2])?;
/// fieldpack::pack_array(array.clone(), &store, &PackOptions::default(), &mut silent)?;
///
/// let verified = Field::with_view("data", array, |field| {
///     let source = Dataset::of("my values", "memory", field.clone());
///     fieldpack::verify(&store, Some(&source), &mut silent)
/// })?;
/// assert_eq!(verified.compared[0].name, "data");
/// # Ok::<(), fieldpack::Error>(())
/// ```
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
    let path = path.as_ref();
    match source {
        Some(source) => refuse_itself_as_source(path, source)?,
        None => refuse_options_of_comparing(options)?,
    }
    parallel::with_threads(options.threads, || {
        verify_store(path, source, options, progress)
    })
}

fn verify_store(
    path: &Path,
    source: Option<&Dataset>,
    options: &VerifyOptions,
    progress: Progress,
) -> Result<Verified> {
    let store = Store::open_thoroughly(storage_at(path)?)?;
    if let Some(node) = store.unreadable.first() {
        return Err(node.cause.clone());
    }
    let name = store.name();
    let stored = form::restore(&store, path, OpenOptions::default()).about(&name)?;
    let crop = |source| {
        crop_if_asked(
            source,
            options.region.as_ref(),
            &options.variables,
            &options.skip,
        )
    };
    let source = source.map(crop).transpose()?;
    let source = source.as_deref();
    if let Some(source) = source {
        refuse_whole_source(&stored, source).about(&name)?;
    }
    let mut part = None;
    if let Some(source) = source
        && part::is_needed(&stored, source)
    {
        let (found, steps) = Part::of_source(&stored, source).about(&name)?;
        if steps.indices.len() < steps.total {
            return verify_some_steps(&store, &found, steps, options, progress);
        }
        part = Some(found);
    }
    let comparison = match (&part, source) {
        (Some(part), _) => Some(part.comparison(store.format(), options)),
        (None, Some(source)) => Some(Comparison::new(&stored, store.format(), source, options)),
        (None, None) => None,
    };
    let comparison = comparison.transpose().about(&name)?;

    let mut arrays = ArraysToRead::all_of(&store)?;
    let mut verified = Verified {
        arrays: store.arrays.len(),
        bytes: arrays.byte_size()?,
        ..Verified::default()
    };
    limits::check_size(verified.bytes).about(&name)?;
    let mut add_progress = counting(verified.bytes, progress);

    if let Some(comparison) = comparison {
        arrays.leave_out_variables(&store, comparison.names())?;
        arrays.read(&mut add_progress)?;
        comparison
            .run(&mut verified, &mut add_progress)
            .about(&name)?;
    } else {
        arrays.read(&mut add_progress)?;
        integrity::check_meshes(&stored)?;
        if let Some(warning) = integrity::unchecked_without_source(&store) {
            verified.warnings.push(warning);
        }
    }

    let audit = store.audit(&mut || add_progress(0))?;
    integrity::refuse_edits(&store, &audit)?;
    verified.missing_chunks = audit.missing_chunks;
    Ok(verified)
}

/// Reads only the `steps` that `part` has, so that checking each source in turn reads the store once.
fn verify_some_steps(
    store: &Store,
    part: &Part,
    steps: SomeSteps,
    options: &VerifyOptions,
    progress: Progress,
) -> Result<Verified> {
    let first_step = part.stored.step(0)?;
    let step_bytes: u64 = first_step.fields.iter().map(Field::stored_size).sum();
    let bytes = step_bytes.saturating_mul(part.stored.step_count() as u64);
    let mut read_bytes = 0;
    let mut count = counting(bytes, progress);
    let mut add_progress = |more: u64| {
        let expected = bytes.saturating_sub(read_bytes);
        read_bytes += more;
        count(more.min(expected))
    };
    let compared = part.compare(store.format(), options, &mut add_progress);
    let mut verified = compared.about(store.name())?;
    integrity::refuse_edits(store, &Audit::default())?;
    verified.arrays = store.arrays.len();
    verified.bytes = read_bytes;
    verified.some_steps = Some(steps);
    Ok(verified)
}

fn refuse_options_of_comparing(options: &VerifyOptions) -> Result<()> {
    ensure!(
        options.variables.is_empty() && options.skip.is_empty(),
        Usage,
        "variables can be named only where there is a source to compare with"
    );
    ensure!(
        options.region.is_none(),
        Usage,
        "--region needs a source to compare with"
    );
    ensure!(
        !options.stats,
        Usage,
        "--stats needs a source to compare with"
    );
    Ok(())
}

fn refuse_itself_as_source(path: &Path, source: &Dataset) -> Result<()> {
    let store = without_links(path);
    let inputs = source.all_inputs();
    ensure!(
        !inputs
            .iter()
            .any(|input| without_links(input).starts_with(&store)),
        Usage,
        "{}: it is its own source, and comparing it with that shows nothing",
        path.display()
    );
    Ok(())
}

/// A URL, or a path that does not exist, stays as it is.
fn without_links(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.into())
}
