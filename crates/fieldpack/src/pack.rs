//! From any dataset to a store.

mod chunks;
mod job;
mod outline;
mod section;
mod shared;
mod strips;
mod totals;

use std::{
    num::NonZero,
    path::{Path, PathBuf},
};

use fieldpack_bound::Bound;
use fieldpack_dataset::{Dataset, Record};
use fieldpack_runtime::{Progress, Result, ensure};
use fieldpack_zarr::{Journal, Remote, RemoteStaging, Staging, WriteOptions};
use job::{Job, Output};
pub use shared::{Share, SharedPack, pack_steps};

/// What to pack, and how. The default is everything, without loss.
#[derive(Clone, Debug, Default)]
pub struct PackOptions {
    /// The bound of every variable that has none of its own, apart from coordinates, geometry and
    /// short lists. Where several share it, it is tightened to a tenth of each one's typical magnitude.
    pub bound: Bound,
    /// Variables' own bounds. A population's distributions are called `vdf/NAME`.
    pub bounds: Vec<(String, Bound)>,
    /// The variables to pack. Empty means all.
    pub variables: Vec<String>,
    /// Variables to leave out.
    pub skip: Vec<String>,
    /// Values that mark missing data, besides those that the source declares.
    pub fill_values: Vec<f64>,
    /// The shape of a chunk, for the variables of its rank.
    pub chunks: Option<Vec<usize>>,
    /// The codec and the layout within a chunk.
    pub write: WriteOptions,
    /// Replaces a Zarr store at the output, once the new one is whole.
    pub overwrite: bool,
    /// Goes on with an interrupted run that had the same inputs and options.
    pub resume: bool,
    /// The most threads to use. The store does not depend on it. `None` means [`crate::threads`].
    pub threads: Option<NonZero<usize>>,
}

/// What [`pack`] did.
#[derive(Clone, Debug, Default)]
pub struct Packed {
    /// Each variable, and each population's distributions.
    pub variables: Vec<PackedVariable>,
    /// The size of the input files and stores, if they are in a file system.
    pub input_bytes: Option<u64>,
    /// The size of the whole store, with its meshes, indexes and metadata.
    pub stored_bytes: u64,
    /// What was not asked for.
    pub left_out: Vec<String>,
    /// Bounds that look too coarse, and bounds that add to earlier ones.
    pub warnings: Vec<String>,
}

impl Packed {
    /// What the store's size is to be compared with: that of the inputs or else of their values.
    pub fn source_bytes(&self) -> u64 {
        let of_values = || {
            self.variables
                .iter()
                .map(|variable| variable.raw_bytes)
                .sum()
        };
        self.input_bytes.unwrap_or_else(of_values)
    }
}

/// One variable of a store.
#[derive(Clone, Debug)]
pub struct PackedVariable {
    /// Its name.
    pub name: String,
    /// The size of its values without compression.
    pub raw_bytes: u64,
    /// The codecs that its arrays got.
    pub codecs: Vec<&'static str>,
    /// Its bound, largest error and size.
    pub record: Record,
}

/// Stores `dataset` at `output`, a path or an `s3://` URL. The store appears only when it is whole.
///
/// Values stream through in pieces of about a megabyte. Each is read once, except under a bound
/// from the range, which must first be found.
pub fn pack(
    dataset: &Dataset,
    output: impl AsRef<Path>,
    options: &PackOptions,
    progress: Progress,
) -> Result<Packed> {
    let output = output.as_ref();
    fieldpack_runtime::parallel::with_threads(options.threads, || match Remote::at(output)? {
        Some(remote) => pack_to_remote(dataset, output, remote, options, progress),
        None => SharedPack::begin(dataset, output, options)?.finish(progress),
    })
}

fn pack_to_remote(
    dataset: &Dataset,
    output: &Path,
    remote: Remote,
    options: &PackOptions,
    progress: Progress,
) -> Result<Packed> {
    ensure!(
        !options.resume,
        Usage,
        "{remote}: only a pack to a file system can be resumed"
    );
    let job = Job::new(dataset.clone(), output, options.clone())?;
    let staging = RemoteStaging::begin(remote, &dataset.all_inputs(), options.overwrite)?;
    let output = Output {
        destination: &staging,
        journal: &Journal::default(),
    };
    let packed = job.write_all(output, progress);
    let committed = packed.and_then(|packed| staging.commit().map(|()| packed));
    if committed.is_err() {
        _ = staging.discard();
    }
    committed
}

/// Refuses an output that [`pack`] would, before other long work. Returns the folder that it is in.
pub(crate) fn check_output(
    output: &Path,
    inputs: &[PathBuf],
    overwrite: bool,
) -> Result<Option<PathBuf>> {
    match Remote::at(output)? {
        Some(remote) => RemoteStaging::begin(remote, inputs, overwrite).map(|_| None),
        None => Staging::begin(output, inputs, overwrite, false)?
            .discard()
            .and_then(|()| Ok(std::path::absolute(output)?.parent().map(Path::to_owned))),
    }
}
