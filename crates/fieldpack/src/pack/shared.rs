//! A pack to a file system, which can be resumed, and shared among processes.

use std::{
    ops::Range,
    path::{Path, PathBuf},
};

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{Context, Error, ErrorKind, Progress, Result, Stamp, ensure, error};
use fieldpack_zarr::{Journal, Remote, Staging, StagingFolder, Store};

use super::{
    PackOptions, Packed,
    job::{Job, LAYOUT, Output, section_entry},
    outline::Outline,
    section::Section,
};
use crate::open::storage_at;

/// The journal's names for what all processes of a run must agree on.
const INPUTS: &str = "inputs";
const CONTENTS: &str = "contents";
const OPTIONS: &str = "options";
const OUTLINE: &str = "outline";

/// A pack to a file system, whose steps other processes that share it can write with [`pack_steps`].
pub struct SharedPack {
    job: Job,
    staging: Staging,
}

/// What [`pack_steps`] needs of a [`SharedPack`].
#[derive(Clone, Debug)]
pub struct Share {
    /// Where to write.
    pub folder: PathBuf,
    /// What the first steps have settled.
    pub settled: String,
}

impl SharedPack {
    /// Checks the call, and takes the output.
    pub fn begin(
        dataset: &Dataset,
        output: impl AsRef<Path>,
        options: &PackOptions,
    ) -> Result<Self> {
        let output = output.as_ref();
        let job = Job::new(dataset.clone(), output, options.clone())?;
        let is_local = Remote::at(output)?.is_none();
        ensure!(
            is_local,
            Usage,
            "a pack can be shared only through a file system"
        );
        let has_files = !dataset.inputs.is_empty();
        ensure!(
            has_files || !options.resume,
            Usage,
            "only a pack of files can be resumed"
        );

        let contents = contents_of_stores(dataset, options.resume)?;
        let staging = Staging::begin(
            output,
            &dataset.all_inputs(),
            options.overwrite,
            options.resume,
        )?;
        let inputs = input_stamps(dataset);
        let settings = settings(dataset, options);
        let check = || {
            expect_same(
                INPUTS,
                staging.journal.once(INPUTS, || Ok(inputs.clone()))? == inputs,
            )?;
            expect_same(
                INPUTS,
                staging.journal.once(CONTENTS, || Ok(contents.clone()))? == contents,
            )?;
            expect_same(
                OPTIONS,
                staging.journal.once(OPTIONS, || Ok(settings.clone()))? == settings,
            )
        };
        check().about(output.display())?;
        Ok(Self { job, staging })
    }

    /// Writes the first steps, which settle the codecs.
    pub fn share(&self, progress: Progress) -> Result<Share> {
        let Self { job, staging } = self;
        let destination = staging.destination();
        let journal = &staging.journal;
        let output = Output {
            destination: &destination,
            journal,
        };
        let first_section = 0..job.outline.section_length.min(job.outline.step_count);
        let mut write = || {
            let work = job.work_of_a_step()? * first_section.len() as u64;
            let mut progress = fieldpack_runtime::counting(work, progress);
            let write = || Section::write(job, first_section.clone(), output, &mut progress);
            journal.once(&section_entry(0), write).map(drop)
        };
        write().map_err(|cause| self.give_up(cause))?;

        let is_settled = |name: &str| [INPUTS, OPTIONS].contains(&name) || name.starts_with(LAYOUT);
        let settled = journal.lines(is_settled) + &Journal::line(OUTLINE, &job.outline)?;
        Ok(Share {
            folder: std::path::absolute(destination.0)?,
            settled,
        })
    }

    /// The steps that are left, cut into about `count` ranges for [`pack_steps`].
    pub fn tasks(&self, count: usize) -> Vec<Range<usize>> {
        let sections: Vec<_> = self.job.sections(0..self.job.outline.step_count).collect();
        let is_done = |steps: &Range<usize>| self.staging.journal.has(&section_entry(steps.start));
        let length = sections.len().div_ceil(count.max(1));
        let runs = sections.split(is_done).flat_map(|run| run.chunks(length));
        runs.map(|run| run[0].start..run[run.len() - 1].end)
            .collect()
    }

    /// Takes what [`pack_steps`] returned.
    pub fn adopt(&self, done: &str) -> Result<()> {
        self.staging.journal.adopt(done)
    }

    /// Writes the steps that are left, and then completes the store.
    pub fn finish(&self, progress: Progress) -> Result<Packed> {
        let Self { job, staging } = self;
        let mut finish = || {
            let output = Output {
                destination: &staging.destination(),
                journal: &staging.journal,
            };
            let packed = job.write_all(output, progress)?;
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
        if let Err(taken_over) = self.staging.expect_held() {
            return taken_over;
        }
        let may_pass = matches!(cause.kind(), ErrorKind::Io | ErrorKind::Interrupted);
        if may_pass && !self.job.dataset.inputs.is_empty() && self.staging.has_objects() {
            return cause.with_advice("--resume goes on from here");
        }
        _ = self.staging.discard();
        cause
    }
}

/// Writes one of the [tasks](SharedPack::tasks) of a pack with the same options, and returns what
/// [`SharedPack::adopt`] takes. Doing so twice does no harm.
///
/// `dataset` is the pack's own or, for a series of files, only the files of these steps.
pub fn pack_steps(
    dataset: &Dataset,
    options: &PackOptions,
    share: &Share,
    steps: Range<usize>,
) -> Result<String> {
    let journal = Journal::default();
    journal.adopt(&share.settled)?;
    let unsettled = || error!(Usage, "the share is not that of a pack");
    let outline: Outline = journal.get(OUTLINE)?.ok_or_else(unsettled)?;
    let all_inputs: Vec<String> = journal.get(INPUTS)?.ok_or_else(unsettled)?;

    let inputs = input_stamps(dataset);
    let has_all_steps = inputs == all_inputs;
    expect_same(
        INPUTS,
        has_all_steps || all_inputs.get(steps.clone()) == Some(&inputs),
    )?;
    expect_same(
        OPTIONS,
        journal.get(OPTIONS)? == Some(settings(dataset, options)),
    )?;
    let offset = if has_all_steps { 0 } else { steps.start };
    let job = Job::part_of(outline, dataset.clone(), offset, options.clone())?;

    let output = Output {
        destination: &StagingFolder(share.folder.clone()),
        journal: &journal,
    };
    let mut done = String::new();
    for section in job.sections(steps) {
        let entry = section_entry(section.start);
        done += &Journal::line(
            &entry,
            &Section::write(&job, section, output, &mut |_| Ok(()))?,
        )?;
    }
    Ok(done)
}

/// What tells each input from any other, or from itself at another time.
fn input_stamps(dataset: &Dataset) -> Vec<String> {
    let stamp = |path: &PathBuf| {
        let whole = path.canonicalize().unwrap_or_else(|_| path.clone());
        format!("{:?} {:?}", whole.to_string_lossy(), Stamp::of(path))
    };
    dataset.inputs.iter().map(stamp).collect()
}

/// A store's chunks can change while its root stays as it was.
fn contents_of_stores(dataset: &Dataset, must_know: bool) -> Result<Vec<Option<String>>> {
    let mut fingerprints = Vec::new();
    for path in dataset.inputs.iter().filter(|path| !path.is_file()) {
        let fingerprint = Store::open(storage_at(path)?)?.fingerprint()?;
        ensure!(
            fingerprint.is_some() || !must_know,
            Usage,
            "{}: its server cannot tell whether it has changed, so its pack cannot be resumed",
            path.display()
        );
        fingerprints.push(fingerprint);
    }
    Ok(fingerprints)
}

/// All else that decides the store's bytes.
fn settings(dataset: &Dataset, options: &PackOptions) -> String {
    let options = PackOptions {
        overwrite: false,
        resume: false,
        threads: None,
        ..options.clone()
    };
    format!(
        "{} {options:?} {}",
        env!("CARGO_PKG_VERSION"),
        dataset.reading
    )
}

fn expect_same(what: &str, is_same: bool) -> Result<()> {
    ensure!(
        is_same,
        Exists,
        "the {what} have changed since the interrupted run: pack without --resume to start again"
    );
    Ok(())
}
