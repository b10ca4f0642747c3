//! Adds the steps of a dataset to a store.
//!
//! The two are [aligned](Alignment) as if they were opened together. Steps that the store has
//! already are compared with it, and the others are packed by a [`Job`] that continues its arrays.
//! Only new and changed files are written, and they enter the store all at once.
//!
//! Sometimes the store must first take another form, as when a single step gets a time axis. It is
//! then *rebuilt* beside its place, mostly by copying its chunks, grows there, and replaces the old.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use fieldpack_dataset::{Dataset, Timeline};
use fieldpack_runtime::{Context, ErrorKind, OutputRequest, Progress, Result, bail, ensure};
use fieldpack_zarr::{FORMAT_VERSION, Folder, Journal, SHARD_BYTES, Staging, Store};

use super::{
    checks,
    earlier::Earlier,
    job::Job,
    options::PackOptions,
    output::Output,
    prepared::{ChunkPlan, PreparedFields},
    recorded,
    report::{Appended, Packed},
    run,
};
use crate::{OpenOptions, VerifyOptions, crop, form, open::Alignment, verify};

/// Whether there is anything at `output` to append to.
pub(crate) fn has_store(output: &Path) -> bool {
    output.exists() || Staging::displaced(output).is_some()
}

/// Refuses what [`begin_growing`] would, and reads no values.
pub(crate) fn check_beginning(
    dataset: &Dataset,
    output: OutputRequest,
    options: &PackOptions,
) -> Result<()> {
    Job::new(dataset, output.path, options)?;
    Staging::begin(output)?.discard()
}

/// Makes a new store under `options` that ask to append. Unlike those, `output` may let it replace
/// an old one.
pub(crate) fn begin_growing(
    dataset: &Dataset,
    output: OutputRequest,
    options: &PackOptions,
    progress: Progress,
) -> Result<Packed> {
    let job = Job::new(dataset, output.path, options)?;
    let staging = Staging::begin(output)?;
    let outcome = write(&job, &staging, progress).and_then(|packed| {
        staging.commit()?;
        Ok(packed)
    });
    // The first error is the one to report.
    _ = staging.discard();
    outcome
}

/// How the chunks of a next `step` would be encoded, where other processes can do that. Refuses a
/// step or `options` that do not suit the store, and reads only the step's time.
pub(crate) fn chunk_plans(
    step: &Dataset,
    output: &Path,
    options: &PackOptions,
) -> Result<BTreeMap<String, ChunkPlan>> {
    let target = Target::open(output, step)?;
    recorded::expect_among(options, &target.settings)?;
    if target.must_be_rebuilt() {
        return Ok(BTreeMap::new());
    }
    ChunkPlan::all_of(&target.into_job(&[0], output)?)
}

/// Adds the steps of `dataset` that the store at `output` lacks.
pub(crate) fn append(
    dataset: &Dataset,
    output: &Path,
    options: &PackOptions,
    prepared: PreparedFields,
    progress: Progress,
) -> Result<Packed> {
    checks::check_options(options)?;
    let dataset = &*options.cropped(dataset)?;
    ensure!(
        !output.is_file(),
        Usage,
        "{}: only a store that is a folder can grow",
        output.display()
    );
    // The store is claimed before it is read, so that no other run adds to it in between.
    let staging = Staging::begin(OutputRequest {
        path: output,
        inputs: &dataset.all_inputs(),
        overwrite: true,
    })?;
    let appender = Appender {
        source: dataset,
        output,
        staging: &staging,
        prepared,
    };
    let outcome = appender.run(options, progress).about(output.display());
    // The first error is the one to report.
    _ = staging.discard();
    outcome
}

struct Appender<'a> {
    source: &'a Dataset,
    output: &'a Path,
    staging: &'a Staging,
    prepared: PreparedFields,
}

/// A store that can grow, and the source lined up with it.
struct Target {
    store: Store,
    dataset: Dataset,
    settings: Vec<String>,
    alignment: Alignment,
}

impl Appender<'_> {
    fn run(&self, options: &PackOptions, progress: Progress) -> Result<Packed> {
        let target = Target::open(self.output, self.source)?;
        recorded::expect_among(options, &target.settings)?;
        let new_steps = target.new_steps(&mut || progress(0, 0))?;
        let appended = Appended {
            added: new_steps.len(),
            present: target.alignment.source.step_count() - new_steps.len(),
            total: target.alignment.stored.step_count() + new_steps.len(),
        };

        let mut packed = if new_steps.is_empty() {
            Packed::default()
        } else if target.must_be_rebuilt() {
            self.rebuild(&target, progress)?;
            let rebuilt = Target::open(&self.staging.store_path(), self.source)?;
            let packed = self.grow(rebuilt, &new_steps, progress)?;
            self.staging.commit()?;
            packed
        } else {
            let packed = self.grow(target, &new_steps, progress)?;
            self.staging.commit_as_growth()?;
            packed
        };
        if appended.present > 0 || options.region.is_some() {
            packed.input_bytes = None;
        }
        packed.appended = Some(appended);
        Ok(packed)
    }

    /// Stages the store in the form that the source agrees with, and laid out to grow.
    fn rebuild(&self, target: &Target, progress: Progress) -> Result<()> {
        let options = PackOptions {
            append: true,
            ..PackOptions::default()
        };
        let mut stored = target.alignment.stored.dataset.clone();
        stored.inputs.clear();
        let job = Job::new(&stored, self.output, &options)?;
        write(&job, self.staging, progress).map(drop)
    }

    /// Stages the files by which the store grows.
    fn grow(&self, target: Target, new_steps: &[usize], progress: Progress) -> Result<Packed> {
        let mut job = target.into_job(new_steps, self.output)?;
        job.prepared = self.prepared.clone();
        write(&job, self.staging, progress)
    }
}

/// An append is soon done again, so it keeps no journal to resume from.
fn write(job: &Job, staging: &Staging, progress: Progress) -> Result<Packed> {
    let output = Output {
        destination: &staging.destination(),
        journal: &Journal::default(),
    };
    run::write_store(job, output, progress)
}

impl Target {
    fn open(path: &Path, source: &Dataset) -> Result<Self> {
        let store = Store::open_thoroughly(Arc::new(Folder::at(path)))?;
        if let Some(node) = store.unreadable.first() {
            return Err(node.cause.clone());
        }
        let dataset = form::restore(&store, path, OpenOptions::default())?;
        let Some(settings) = dataset.packed_with.clone() else {
            let cause = match store.format() {
                Some(FORMAT_VERSION) => "another program has edited it",
                Some(_) => "it is of format 1",
                None => "another program has written it",
            };
            bail!(
                Unsupported,
                "{cause}, so it cannot grow: `fieldpack pack {} NEW.zarr` makes one that can, and \
                 loses nothing",
                path.display()
            );
        };
        crop::expect_same_part(&dataset, source)?;
        Ok(Self {
            alignment: Alignment::of(&dataset, source)?,
            store,
            dataset,
            settings,
        })
    }

    /// The job that adds these steps of the source.
    fn into_job(self, new_steps: &[usize], output: &Path) -> Result<Job> {
        let Alignment { stored, source, .. } = self.alignment;
        let dataset = source.part(new_steps)?;
        let step_count = stored.step_count();
        let mut full_timeline = stored.timeline;
        if full_timeline.is_counted {
            full_timeline = Timeline::counted(step_count + new_steps.len());
        } else {
            let times = new_steps.iter().map(|&step| source.timeline.times[step]);
            full_timeline.times.extend(times);
        }
        let paths = self.store.arrays.iter().map(|array| array.path.clone());
        let earlier = Earlier {
            positions: paths.zip(0..).collect(),
            store: self.store,
            dataset: self.dataset,
            step_count,
            time_dim: stored.dim.unwrap_or_else(|| "time".into()),
            full_timeline,
            sources: stored.dataset.sources,
            settings: self.settings,
        };
        Job::continuing(earlier, &dataset, output)
    }

    /// The steps of the source that the store lacks. Refuses a source whose other steps are not
    /// what the store has, or that has steps from before the store's last.
    fn new_steps(&self, proceed: &mut dyn FnMut() -> Result<()>) -> Result<Vec<usize>> {
        let Alignment { stored, source, .. } = &self.alignment;
        let matches = self.alignment.matching_steps();
        let mut new_steps = Vec::new();
        for (_, steps) in source.sources() {
            let (present, absent): (Vec<usize>, Vec<usize>) =
                steps.clone().partition(|&step| matches[step].is_some());
            match self.compare(&present, &matches, proceed) {
                Ok(()) => new_steps.extend(absent),
                // Without times, a name may well be used again for the next step.
                Err(cause) if cause.kind() == ErrorKind::Damaged && stored.timeline.is_counted => {
                    new_steps.extend(steps);
                }
                Err(cause) if cause.kind() == ErrorKind::Damaged => {
                    let step = present[0];
                    bail!(
                        Damaged,
                        "{} has the time {}, which the store has from {}, but they differ: {cause}",
                        source.source_name(step),
                        source.timeline.describe(source.timeline.times[step]),
                        stored.source_name(matches[step].unwrap_or(0))
                    );
                }
                Err(cause) => return Err(cause),
            }
        }
        self.expect_later(&new_steps)?;
        Ok(new_steps)
    }

    /// Refuses some `steps` of the source, unless the store has all of them where `matches` say.
    fn compare(
        &self,
        steps: &[usize],
        matches: &[Option<usize>],
        proceed: &mut dyn FnMut() -> Result<()>,
    ) -> Result<()> {
        if steps.is_empty() {
            return Ok(());
        }
        let options = recorded::options_of(&self.settings, &self.alignment.source.dataset)?;
        let options = VerifyOptions {
            variables: options.variables,
            skip: options.skip,
            ..VerifyOptions::default()
        };
        let stored_steps: Vec<usize> = steps.iter().filter_map(|&step| matches[step]).collect();
        let part = verify::Part::new(&self.alignment, &stored_steps, steps)?;
        part.compare(self.store.format(), &options, &mut |_| proceed())
            .map(drop)
    }

    fn expect_later(&self, new_steps: &[usize]) -> Result<()> {
        let Alignment { stored, source, .. } = &self.alignment;
        let stored_times = stored.timeline.times.iter().enumerate();
        let latest = stored_times.max_by(|(_, time), (_, other)| time.total_cmp(other));
        let Some((last_step, &last_time)) = latest.filter(|_| !stored.timeline.is_counted) else {
            return Ok(());
        };
        for &step in new_steps {
            let time = source.timeline.times[step];
            ensure!(
                time > last_time,
                Damaged,
                "{} has the time {}, but the store has gone on to {last_time} with {}: steps can \
                 only be added at its end",
                source.source_name(step),
                source.timeline.describe(time),
                stored.source_name(last_step)
            );
        }
        Ok(())
    }

    /// A small store has shards that only just fit it, and would get more files with every step.
    fn must_be_rebuilt(&self) -> bool {
        let is_made_to_grow = self
            .settings
            .iter()
            .any(|setting| setting == recorded::APPEND);
        let records = self
            .store
            .arrays
            .iter()
            .flat_map(|array| &array.metadata.notes.record);
        let stored_bytes: u64 = records.map(|record| record.stored_bytes).sum();
        self.alignment.changed_variable.is_some()
            || self.alignment.has_changed_times
            || (!is_made_to_grow && stored_bytes < SHARD_BYTES as u64)
    }
}
