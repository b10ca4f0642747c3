//! From any dataset to a store.

mod chunks;
mod job;

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use fieldpack_model::{Context, Dataset, Error, ErrorKind, Result, Stamp, ensure};
use fieldpack_zarr::{
    Bound, Journal, Record, Remote, RemoteStaging, Staging, StagingFolder, WriteOptions,
};
use job::Job;

use crate::Progress;

/// What to pack, and how. The default is everything, without loss.
#[derive(Clone, Debug, Default)]
pub struct PackOptions {
    /// The bound of every variable that has none of its own.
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
}

/// What [`pack`] did.
#[derive(Clone, Debug, Default)]
pub struct Packed {
    /// Each variable, and each population's distributions.
    pub variables: Vec<PackedVariable>,
    /// The size of all chunks, with those of meshes and indexes.
    pub stored_bytes: u64,
    /// What was not asked for.
    pub left_out: Vec<String>,
    /// Bounds that look too coarse, and bounds that add to earlier ones.
    pub warnings: Vec<String>,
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
/// Values stream through in pieces of about a megabyte. A lossy variable is read twice: first for
/// its range and markers, and then to be encoded and checked.
pub fn pack(
    dataset: &Dataset,
    output: impl AsRef<Path>,
    options: &PackOptions,
    progress: Progress,
) -> Result<Packed> {
    let Some(remote) = Remote::at(output.as_ref())? else {
        return SharedPack::begin(dataset, output, options)?.finish(progress);
    };
    ensure!(!options.resume, Usage, "{remote}: only a pack to a file system can be resumed");
    let job = Job::new(dataset.clone(), options.clone())?;
    let staging = RemoteStaging::begin(remote, &dataset.inputs, options.overwrite)?;
    let packed = job
        .write_all(&staging, &Journal::default(), progress)
        .and_then(|packed| staging.commit().map(|()| packed));
    packed.inspect_err(|_| _ = staging.discard())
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

/// A pack to a file system, whose steps other processes that share it can write with [`pack_steps`].
pub struct SharedPack {
    job: Job,
    staging: Staging,
}

impl SharedPack {
    /// Checks the call, and takes the output.
    pub fn begin(
        dataset: &Dataset,
        output: impl AsRef<Path>,
        options: &PackOptions,
    ) -> Result<Self> {
        let (output, job) = (output.as_ref(), Job::new(dataset.clone(), options.clone())?);
        ensure!(
            Remote::at(output)?.is_none(),
            Usage,
            "a pack can be shared only through a file system"
        );
        ensure!(
            !options.resume || !dataset.inputs.is_empty(),
            Usage,
            "only a pack of files can be resumed"
        );
        let staging = Staging::begin(output, &dataset.inputs, options.overwrite, options.resume)?;
        check_same_run(dataset, options, &staging.journal).about(output.display())?;
        Ok(Self { job, staging })
    }

    /// Writes the first step, which settles the codecs. Returns what [`pack_steps`] needs: the
    /// folder to write to, and the journal so far.
    pub fn share(&self, progress: Progress) -> Result<(PathBuf, String)> {
        let (destination, journal) = (self.staging.destination(), &self.staging.journal);
        let written = self.job.write_steps(0..1, &destination, journal, progress);
        written.map_err(|cause| self.give_up(cause))?;
        Ok((std::path::absolute(destination.0)?, journal.lines(true)))
    }

    /// Takes what [`pack_steps`] returned.
    pub fn adopt(&self, journal: &str) -> Result<()> {
        self.staging.journal.adopt(journal.as_bytes())
    }

    /// Writes the steps that are left, and then completes the store.
    pub fn finish(&self, progress: Progress) -> Result<Packed> {
        let Self { job, staging } = self;
        let mut finish = || {
            let packed = job.write_all(&staging.destination(), &staging.journal, progress)?;
            if staging.journal.is_resumed() {
                // What an interrupted run wrote may never have reached the disk.
                let checked = crate::verify(staging.store_path(), None, &mut crate::silent);
                checked.or_damaged(
                    "the interrupted run left damage, so pack again without --resume",
                )?;
            }
            staging.commit().map(|()| packed)
        };
        finish().map_err(|cause| self.give_up(cause))
    }

    /// Keeps the work if the cause may pass, and else leaves nothing behind.
    fn give_up(&self, cause: Error) -> Error {
        let may_pass = matches!(cause.kind(), ErrorKind::Io | ErrorKind::Interrupted);
        if may_pass && !self.job.dataset.inputs.is_empty() && self.staging.journal.has_shards() {
            return Error::new(cause.kind(), format_args!("{cause}: --resume goes on from here"));
        }
        _ = self.staging.discard();
        cause
    }
}

/// Writes some steps for a [`SharedPack`] of the same inputs and options, and returns their journal.
/// Doing so twice does no harm.
pub fn pack_steps(
    dataset: &Dataset,
    options: &PackOptions,
    (folder, shared): (&Path, &str),
    steps: Range<usize>,
) -> Result<String> {
    let (job, journal) = (Job::new(dataset.clone(), options.clone())?, Journal::default());
    journal.adopt(shared.as_bytes())?;
    check_same_run(dataset, options, &journal)?;
    job.write_steps(steps, &StagingFolder(folder.into()), &journal, &mut crate::silent)?;
    Ok(journal.lines(false))
}

fn check_same_run(dataset: &Dataset, options: &PackOptions, journal: &Journal) -> Result<()> {
    let stamp = |path: &Path| {
        let whole = path.canonicalize().unwrap_or_else(|_| path.into());
        format!("{:?} {:?}", whole.to_string_lossy(), Stamp::of(path))
    };
    let inputs = dataset.inputs.iter().map(|path| stamp(path)).collect::<Vec<_>>().join(", ");
    let options = PackOptions { overwrite: false, resume: false, ..options.clone() };
    let options = format!("{} {options:?} {}", env!("CARGO_PKG_VERSION"), dataset.reading);
    for (what, now) in [("inputs", inputs), ("options", options)] {
        let then: String = journal.once(what, || Ok(now.clone()))?;
        ensure!(
            then == now,
            Exists,
            "the {what} have changed since the interrupted run: pack without --resume to start again"
        );
    }
    Ok(())
}
