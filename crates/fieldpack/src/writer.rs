//! A store that the processes of a running solver write together, through the file system alone.
//!
//! Each process leaves its [`block`]s of a step as files in the [`run_folder`], beside the store. It
//! encodes the chunks that lie wholly within a block, so that this work is spread as the solver's
//! is. One process then checks that the [`blocks`] of each variable fit together, encodes the
//! chunks that lie across several, and appends the step as `pack --append` would.
//!
//! The first step decides each variable's chunks and codec, so all of it is encoded by that one.

mod block;
mod blocks;
mod definition;
mod restart;
mod run_folder;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use fieldpack_array::View;
use fieldpack_dataset::{Dataset, Field};
use fieldpack_runtime::{Context, OutputRequest, Progress, Result, bail, ensure, parallel};
use fieldpack_zarr::Remote;

pub use self::definition::{Definition, Variable};
use self::{
    blocks::Blocks,
    run_folder::{Announcement, Finished, RunFolder},
};
use crate::pack::{self, PackOptions, Packed, PreparedFields};

/// One process's handle on a store that many write, step by step.
///
/// 1. One process calls [`create`](Self::create), and after that the others [`open`](Self::open).
/// 2. Each [`put`](Self::put)s its blocks of a step. They may be any boxes that cover each variable
///    exactly once.
/// 3. When all have, one calls [`finish_step`](Self::finish_step). The others need not wait for it.
///
/// The processes must share a file system, and see to that order themselves, as with a barrier.
/// Finished steps can be read at once, and outlast any crash.
///
/// ```
/// use fieldpack::{DataType, Definition, PackOptions, Variable, View, Writer, silent};
///
/// # let folder = tempfile::tempdir()?;
/// # let store = folder.path().join("run.zarr");
/// let mut definition = Definition::default();
/// definition.variables.push(Variable::new("heat", DataType::F32, &[2, 3]));
/// let first = Writer::create(&store, &definition, &PackOptions::default())?;
/// let second = Writer::open(&store)?;
///
/// first.put(0, "heat", &[0, 0], View::of(&[1.0f32, 2.0, 3.0], &[1, 3])?)?;
/// second.put(0, "heat", &[1, 0], View::of(&[4.0f32, 5.0, 6.0], &[1, 3])?)?;
/// first.finish_step(0, 0.25, &mut silent)?;
/// first.close()?;
///
/// assert_eq!(fieldpack::open(&store)?.field("heat")?.shape(), [1, 2, 3]);
/// # Ok::<(), fieldpack::Error>(())
/// ```
pub struct Writer {
    store: PathBuf,
    folder: RunFolder,
    run: Announcement,
    is_creator: bool,
}

impl Writer {
    /// Begins a run that writes `store`, which appears with its first step.
    ///
    /// If there is a store already, `options` must say what to do. With `append` the run continues
    /// it, under the options that it records, and with `overwrite` its first step replaces it.
    /// Either way, what an earlier run has put but not finished is dropped.
    pub fn create(
        store: impl AsRef<Path>,
        definition: &Definition,
        options: &PackOptions,
    ) -> Result<Self> {
        let store = store.as_ref();
        Self::begin_run(local_path(store)?, definition, options).about(store.display())
    }

    fn begin_run(store: PathBuf, definition: &Definition, options: &PackOptions) -> Result<Self> {
        definition.check()?;
        check_options(options)?;
        let outline = definition.outline(0.0);
        let mut finished = Finished::default();
        if options.append && pack::has_store(&store) {
            finished = restart::finished_steps(&store, definition)?;
        } else {
            let output = OutputRequest {
                overwrite: options.overwrite,
                ..OutputRequest::new(&store)
            };
            let to_grow = PackOptions {
                append: true,
                overwrite: false,
                ..options.clone()
            };
            pack::check_beginning(&outline, output, &to_grow)?;
        }
        let plans = restart::chunk_plans(&store, definition, finished, options)?;

        let run = Announcement::new(definition, options, finished);
        let folder = RunFolder::begin(&store, &run, finished)?;
        folder.add_plans(definition, &plans)?;
        Ok(Self {
            store,
            folder,
            run,
            is_creator: true,
        })
    }

    /// Joins the run that another process has created for `store`.
    pub fn open(store: impl AsRef<Path>) -> Result<Self> {
        let given = store.as_ref();
        let store = local_path(given)?;
        let (folder, run) = RunFolder::join(&store).about(given.display())?;
        Ok(Self {
            store,
            folder,
            run,
            is_creator: false,
        })
    }

    /// How many steps are finished, which is also the index of the next.
    pub fn step_count(&self) -> Result<usize> {
        Ok(self.folder.finished()?.step_count)
    }

    /// The time of the last finished step. A restarted run writes only later ones.
    pub fn last_time(&self) -> Result<Option<f64>> {
        Ok(self.folder.finished()?.last_time)
    }

    /// Puts the block of a variable whose first index is `start`. The values may have any strides,
    /// so a [region](View::region) of a buffer leaves out its ghost cells. Floats of another type
    /// are rounded to the variable's.
    ///
    /// `step` may be any that is not finished.
    pub fn put(&self, step: usize, name: &str, start: &[usize], values: View<'_>) -> Result<()> {
        let index = self.run.definition.index_of(name)?;
        let outcome = parallel::with_threads(self.run.threads, || {
            self.put_block(step, index, start, values)
        });
        outcome.about(name)
    }

    fn put_block(
        &self,
        step: usize,
        index: usize,
        start: &[usize],
        values: View<'_>,
    ) -> Result<()> {
        let variable = &self.run.definition.variables[index];
        let region = variable.region_of_block(start, values.layout())?;
        ensure!(
            step >= self.step_count()?,
            Usage,
            "its step is finished already"
        );
        if region.is_empty() {
            return Ok(());
        }
        let plan = self.folder.plan(index)?;
        let path = self.folder.new_block_path(step, index, start)?;
        let values = values.map(|layout| variable.layout_in_step(layout));
        Field::with_view("", values, |field| {
            let field = variable.describe(field.converted(variable.data_type)?);
            block::write(
                &path,
                &field,
                &region,
                &variable.shape_in_step(),
                plan.as_ref(),
            )
        })
    }

    /// Adds `step` to the store, once all its blocks have been put. It must be the next step, and
    /// its `time` later than the last.
    ///
    /// If a block is missing or two overlap, the store stays as it was and the step stays open.
    pub fn finish_step(&self, step: usize, time: f64, progress: Progress) -> Result<Packed> {
        parallel::with_threads(self.run.threads, || {
            self.folder.finished()?.expect_next(step, time)?;
            let packed = self.store_step(step, time, progress)?;
            let finished = Finished {
                step_count: step + 1,
                last_time: Some(time),
            };
            self.folder.end_step(finished)?;
            if step == self.run.first_step {
                let definition = &self.run.definition;
                let plans = restart::chunk_plans(
                    &self.store,
                    definition,
                    finished,
                    &PackOptions::default(),
                )?;
                self.folder.add_plans(definition, &plans)?;
            }
            Ok(packed)
        })
    }

    fn store_step(&self, step: usize, time: f64, progress: Progress) -> Result<Packed> {
        let mut dataset = self.run.definition.step_without_variables(time);
        let mut prepared = PreparedFields::new();
        let mut block_paths = self.folder.block_paths(step)?;
        for (index, variable) in self.run.definition.variables.iter().enumerate() {
            let paths = block_paths.remove(&index).unwrap_or_default();
            if variable.is_constant && step > 0 && paths.is_empty() {
                continue;
            }
            let blocks = Arc::new(Blocks::open(variable, paths).about(&variable.name)?);
            let field = variable.describe(blocks.field());
            if let Some(plan) = self.folder.plan(index)?
                && let Some(chunks) = blocks.prepared(&field, plan)?
            {
                prepared.insert(variable.name.clone(), chunks);
            }
            dataset.fields.push(field);
        }

        if step == 0 {
            return self.begin_store(&dataset, progress);
        }
        pack::append(
            &dataset,
            &self.store,
            &PackOptions::default(),
            prepared,
            progress,
        )
    }

    fn begin_store(&self, first_step: &Dataset, progress: Progress) -> Result<Packed> {
        let options = PackOptions {
            append: true,
            ..pack::options_of(&self.run.settings, first_step)?
        };
        let output = OutputRequest {
            overwrite: self.run.overwrite,
            ..OutputRequest::new(&self.store)
        };
        pack::begin_growing(first_step, output, &options, progress)
    }

    /// For the process that created the run, ends it and removes its folder. That is refused while
    /// a step has blocks and is not finished. For any other process it does nothing.
    pub fn close(&self) -> Result<()> {
        if !self.is_creator || !self.folder.exists() {
            return Ok(());
        }
        let variables = &self.run.definition.variables;
        for step in self.folder.open_steps()? {
            let mut indices = self.folder.block_paths(step)?.into_keys();
            if let Some(index) = indices.find(|&index| !variables[index].is_constant) {
                bail!(
                    Usage,
                    "{}: blocks of {} were put, but their step was never finished",
                    self.store.display(),
                    variables[index].name
                );
            }
        }
        self.folder.remove()
    }
}

/// It stays valid if the solver changes its working folder.
fn local_path(store: &Path) -> Result<PathBuf> {
    ensure!(
        Remote::at(store)?.is_none(),
        Usage,
        "{}: only a store in a file system can grow",
        store.display()
    );
    let absolute = std::path::absolute(store).about(store.display())?;
    Ok(absolute.components().collect())
}

fn check_options(options: &PackOptions) -> Result<()> {
    pack::check_options(options)?;
    let takes_a_part =
        !options.variables.is_empty() || !options.skip.is_empty() || options.region.is_some();
    ensure!(
        !takes_a_part && !options.resume,
        Usage,
        "a writer takes none of --var, --skip, --region and --resume: --append continues a run"
    );
    Ok(())
}
