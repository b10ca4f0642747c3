//! From any dataset to a store.
//!
//! The work is cut up at four scales, so that memory is bounded and all threads are busy:
//!
//! - A *section* is consecutive steps, out of which no shard reaches. So it can be written alone,
//!   by another process or after an interruption.
//! - A *wave* is as many fields of a section's steps as fit in memory: see [`crate::waves`].
//! - A *shard* is one file or object of the store, with many chunks of one array.
//! - A *strip* is a box of whole chunks of one shard, of about a megabyte. One thread reads and
//!   encodes it at a time.
//!
//! It flows through the modules like this:
//!
//! 1. [`shared`] takes an output in a file system, [`zipped`] one file, and [`remote`] one in S3.
//!    Each builds the store out of sight, and puts it in place only when it is whole.
//! 2. [`job`] settles what to do from the first step. [`checks`] refuses wrong [`options`],
//!    [`crate::form`] plans the fields and their arrays, [`bounds`] gives each field its bound, and
//!    [`sections`] cuts the steps.
//! 3. [`run`] goes through the sections, and [`section_writer`] through the waves of each. In a
//!    wave, [`field_step`] loads the fields and fits their bounds to their values, [`layout`]
//!    chooses the [`chunks`] and the codec of each new array, and [`strips`] encodes and appends.
//! 4. [`totals`] adds up what was written, and from that [`metadata`] completes the store and makes
//!    the [`report`].
//!
//! Finished work is noted in a journal ([`output`]). A later run or another process goes on from
//! that, if it has the same inputs and options ([`identity`]).
//!
//! [`append`] adds steps to the [`earlier`] ones of a store. Its job has only the new steps, and the
//! options that the store has [`recorded`]. Other processes may have [`prepared`] some of its chunks.
//!
//! [`estimate`] takes only a sample through the same steps, and writes nothing.

mod append;
mod bounds;
mod checks;
mod chunk_rule;
mod chunks;
mod earlier;
mod estimate;
mod field_step;
mod identity;
mod job;
mod kept_reads;
mod layout;
mod metadata;
mod options;
mod output;
mod prepared;
mod recorded;
mod remote;
mod report;
mod run;
mod section_writer;
mod sections;
mod shared;
mod strips;
mod totals;
mod zipped;

use std::path::{Path, PathBuf};

pub(crate) use append::{append, begin_growing, check_beginning, chunk_plans, has_store};
pub(crate) use checks::check_options;
pub use chunk_rule::ChunkRule;
pub(crate) use estimate::{Estimate, Estimator, FieldSample};
use fieldpack_array::View;
use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::{OutputRequest, Progress, Result, parallel};
use fieldpack_zarr::{Remote, RemoteStaging, Staging};
pub use options::PackOptions;
pub(crate) use prepared::{ChunkPlan, PreparedField, PreparedFields};
pub(crate) use recorded::{are_same_settings, options_of, settings_of};
pub use report::{Appended, Packed, PackedVariable};
pub use shared::{Share, SharedPack, pack_steps};
pub(crate) use totals::COARSE_FRACTION;

/// Stores `dataset` at `output`, a path or an `s3://` URL. The store appears only when it is whole.
///
/// Values stream through in pieces of about a megabyte. Each is read once, except under a bound
/// from the range, which must first be found.
///
/// ```
/// use fieldpack::{Array, Bound, Dataset, Field, PackOptions, silent};
///
/// let values: Vec<f32> = (0..64 * 64).map(|index| (index as f32 / 100.0).sin()).collect();
/// let field = Field::from_array("height", Array::of(&values, &[64, 64])?);
/// let source = Dataset::of("waves", "memory", field);
///
/// let folder = tempfile::tempdir()?;
/// let store = folder.path().join("waves.zarr");
/// let options = PackOptions { bound: Bound::Abs(1e-3), ..PackOptions::default() };
/// let packed = fieldpack::pack(&source, &store, &options, &mut silent)?;
/// assert!(packed.variables[0].record.max_error <= 1e-3);
///
/// // This fails unless all of the source is in the store, within that bound.
/// fieldpack::verify(&store, Some(&source), &mut silent)?;
/// # Ok::<(), fieldpack::Error>(())
/// ```
pub fn pack(
    dataset: &Dataset,
    output: impl AsRef<Path>,
    options: &PackOptions,
    progress: Progress,
) -> Result<Packed> {
    let output = output.as_ref();
    parallel::with_threads(options.threads, || match Remote::at(output)? {
        Some(remote) => remote::pack_to_remote(dataset, output, remote, options, progress),
        None if options.append && append::has_store(output) => {
            append::append(dataset, output, options, PreparedFields::new(), progress)
        }
        None if zipped::needs_no_folder(output, options) => {
            zipped::pack_to_zip(dataset, output, options, progress)
        }
        None => SharedPack::begin(dataset, output, options)?.finish(progress),
    })
}

/// Stores one array under the name `data`. Its values are borrowed, and not copied as a whole.
///
/// ```
/// use fieldpack::{PackOptions, View, silent};
///
/// # let folder = tempfile::tempdir()?;
/// # let store = folder.path().join("ramp.zarr");
/// let values: Vec<f64> = (0..24).map(f64::from).collect();
/// let array = View::of(&values, &[2, 3, 4])?;
/// fieldpack::pack_array(array, &store, &PackOptions::default(), &mut silent)?;
///
/// let stored = fieldpack::open(&store)?.field("data")?;
/// assert_eq!(stored.read_all_values::<f64>()?, values);
/// assert!(stored.read_all_values::<f32>().is_err());
/// # Ok::<(), fieldpack::Error>(())
/// ```
///
/// [`Field::with_view`] lends arrays to a whole [`Dataset`], with names and attributes.
pub fn pack_array(
    array: View<'_>,
    output: impl AsRef<Path>,
    options: &PackOptions,
    progress: Progress,
) -> Result<Packed> {
    Field::with_view("data", array, |field| {
        let dataset = Dataset::of("the array", "memory", field.clone());
        pack(&dataset, output, options, progress)
    })
}

/// Refuses an output that [`pack`] would, so that a caller learns of that before other long work.
/// Returns the folder that the output is in, unless it is remote.
pub(crate) fn check_output(output: OutputRequest) -> Result<Option<PathBuf>> {
    if let Some(remote) = Remote::at(output.path)? {
        RemoteStaging::begin(remote, output)?;
        return Ok(None);
    }
    Staging::begin(output)?.discard()?;
    Ok(std::path::absolute(output.path)?
        .parent()
        .map(Path::to_owned))
}
