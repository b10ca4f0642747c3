//! A pack to a file system, which can be resumed, and shared among processes.
//!
//! The store is built in a folder beside its place, with a journal, and is renamed when it is
//! whole. Every pack to a file system goes through [`SharedPack`], even if no other process takes
//! part.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{
    Context, Error, ErrorKind, OutputRequest, Progress, Result, ensure, parallel::with_threads,
    silent,
};
use fieldpack_zarr::{Journal, Remote, Staging, StagingFolder, has_zip_name};

use super::{
    append,
    identity::{self, StoreFingerprints},
    job::{Job, JobSpec},
    options::PackOptions,
    output::{Output, entry},
    report::Packed,
    run,
    section_writer::write_section,
    zipped::zip_staged_store,
};
use crate::verify::verify;

/// A pack to a file system, whose steps can be written by other processes that see the same files.
///
/// 1. One process calls [`begin`](Self::begin), and then [`share`](Self::share).
/// 2. It sends that [`Share`] and one of the [`tasks`](Self::tasks) to each of the others.
/// 3. Each calls [`pack_steps`], and sends back the text that this returns.
/// 4. The first process [`adopt`](Self::adopt)s those texts, and calls [`finish`](Self::finish).
///
/// The store is the same as if one process had written it.
pub struct SharedPack {
    job: Job,
    staging: Staging,
    /// The output, if it is to be one zip file.
    zip_path: Option<PathBuf>,
}

/// What [`pack_steps`] needs of a [`SharedPack`].
#[derive(Clone, Debug)]
pub struct Share {
    /// Where to write.
    pub folder: PathBuf,
    /// What the first steps have settled, such as each array's codec. Only fieldpack reads it.
    pub settled: String,
}

impl SharedPack {
    /// Checks the options, and claims the output so that no other pack writes there.
    pub fn begin(
        dataset: &Dataset,
        output: impl AsRef<Path>,
        options: &PackOptions,
    ) -> Result<Self> {
        with_threads(options.threads, || {
            Self::check_and_claim(dataset, output.as_ref(), options)
        })
    }

    fn check_and_claim(dataset: &Dataset, output: &Path, options: &PackOptions) -> Result<Self> {
        let job = Job::new(dataset, output, options)?;
        let is_local = Remote::at(output)?.is_none();
        ensure!(
            is_local,
            Usage,
            "a pack can be shared only through a file system"
        );
        ensure!(
            !(options.append && append::has_store(output)),
            Usage,
            "steps are appended by one process: pack them to a store of their own, and append that"
        );
        let has_files = !dataset.inputs.is_empty();
        ensure!(
            has_files || !options.resume,
            Usage,
            "only a pack of files can be resumed"
        );

        let fingerprints = StoreFingerprints::of(dataset, options)?;
        let request = OutputRequest {
            path: output,
            inputs: &dataset.all_inputs(),
            overwrite: options.overwrite,
        };
        let staging = if options.resume {
            Staging::resume(request)?
        } else {
            Staging::begin(request)?
        };
        identity::note_or_check(&staging.journal, dataset, &fingerprints, options)
            .about(output.display())?;
        let zip_path = has_zip_name(output).then(|| output.into());
        Ok(Self {
            job,
            staging,
            zip_path,
        })
    }

    /// Writes the first steps, which settle the codecs, and returns what other processes need.
    pub fn share(&self, progress: Progress) -> Result<Share> {
        self.write(|output| run::write_first_section(&self.job, output, progress))?;

        let is_needed =
            |name: &str| name == entry::INPUTS || name == entry::OPTIONS || entry::is_layout(name);
        let mut settled = self.staging.journal.lines(is_needed);
        settled += &Journal::line(entry::SPEC, &self.job.spec)?;
        let StagingFolder(folder) = self.staging.destination();
        Ok(Share {
            folder: std::path::absolute(folder)?,
            settled,
        })
    }

    /// The steps that are left, cut into about `count` ranges for [`pack_steps`].
    pub fn tasks(&self, count: usize) -> Vec<Range<usize>> {
        let is_done = |steps: &Range<usize>| self.staging.journal.has(&entry::section(steps.start));
        self.job.spec.sections.remaining_in_ranges(count, is_done)
    }

    /// Takes what [`pack_steps`] returned, so that those steps count as written.
    pub fn adopt(&self, done: &str) -> Result<()> {
        self.staging.journal.adopt(done)
    }

    /// Writes the steps that are left, and then completes the store and puts it in its place.
    pub fn finish(&self, progress: Progress) -> Result<Packed> {
        self.write(|output| {
            let mut packed = run::write_store(&self.job, output, progress)?;
            if self.staging.journal.is_resumed() {
                // What an interrupted run wrote may never have reached the disk.
                verify(self.staging.store_path(), None, &mut silent).or_damaged(
                    "the interrupted run left damage, so pack again without --resume",
                )?;
            }
            match &self.zip_path {
                Some(path) => {
                    let options = &self.job.options;
                    packed.stored_bytes = zip_staged_store(&self.staging, path, options, progress)?;
                }
                None => self.staging.commit()?,
            }
            Ok(packed)
        })
    }

    /// Does `work` on the unfinished store, and gives that up if the work fails.
    fn write<T>(&self, work: impl FnOnce(Output) -> Result<T>) -> Result<T> {
        let output = Output {
            destination: &self.staging.destination(),
            journal: &self.staging.journal,
        };
        with_threads(self.job.options.threads, || work(output)).map_err(|cause| self.give_up(cause))
    }

    /// Keeps what was written if a later run could go on from it, and else leaves nothing behind.
    /// Returns the error to report.
    fn give_up(&self, cause: Error) -> Error {
        // The folder is no longer ours to remove if another run has taken it over.
        if let Err(taken_over) = self.staging.expect_held() {
            return taken_over;
        }
        let may_be_temporary = matches!(cause.kind(), ErrorKind::Io | ErrorKind::Interrupted);
        let can_resume = !self.job.dataset.inputs.is_empty() && !self.job.options.append;
        if may_be_temporary && can_resume && self.staging.has_objects() {
            return cause.with_advice("--resume goes on from here");
        }
        _ = self.staging.discard();
        cause
    }
}

/// Writes one of the [tasks](SharedPack::tasks) of a pack with the same options, and returns what
/// [`SharedPack::adopt`] takes. Doing so twice does no harm.
///
/// `dataset` is the pack's own or, for a series of files, only the files of these steps, if
/// the options [allow](PackOptions::suits_any_steps) that.
pub fn pack_steps(
    dataset: &Dataset,
    options: &PackOptions,
    share: &Share,
    steps: Range<usize>,
) -> Result<String> {
    with_threads(options.threads, || {
        write_task(dataset, options, share, steps)
    })
}

/// Returns the journal's lines for the sections that it wrote.
fn write_task(
    dataset: &Dataset,
    options: &PackOptions,
    share: &Share,
    steps: Range<usize>,
) -> Result<String> {
    let journal = Journal::default();
    journal.adopt(&share.settled)?;
    let spec: JobSpec = journal
        .get(entry::SPEC)?
        .ok_or_else(identity::not_a_share)?;
    let step_offset = identity::check_part(&journal, dataset, options, steps.clone())?;
    let job = Job::from_spec(spec, dataset, step_offset, options)?;

    let output = Output {
        destination: &StagingFolder(share.folder.clone()),
        journal: &journal,
    };
    let mut done = String::new();
    for section in job.spec.sections.starting_among(steps) {
        let entry = entry::section(section.start);
        let totals = write_section(&job, section, output, &mut |_| Ok(()))?;
        done += &Journal::line(&entry, &totals)?;
    }
    Ok(done)
}
