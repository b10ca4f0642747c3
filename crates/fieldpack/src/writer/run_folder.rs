//! The folder through which the processes of a run meet. It lies beside their store.
//!
//! | In `STORE.open` | Holds |
//! |---|---|
//! | `run.json` | The [`Announcement`] of the latest run |
//! | `run-*/finished.json` | How far that run has come |
//! | `run-*/plan.V.json` | The [`ChunkPlan`] of the variable with index V, once there is one |
//! | `run-*/S/V.START` | A [block](super::block) of that variable in step S |
//!
//! A file gets its name only when it is whole. None is synced, since a restart drops them all. Each
//! run has a folder of its own, so a process that outlives its run cannot write into the next.

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
    num::NonZero,
    path::{Path, PathBuf},
};

use fieldpack_runtime::{Context, Result, bail, ensure, folder_of};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tempfile::NamedTempFile;

use super::definition::Definition;
use crate::pack::{ChunkPlan, PackOptions, settings_of};

const SUFFIX: &str = ".open";
const ANNOUNCEMENT: &str = "run.json";
const RUN_PREFIX: &str = "run-";
const FINISHED: &str = "finished.json";

/// What the process that creates a run tells the others.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Announcement {
    pub definition: Definition,
    /// The options of a new store.
    pub settings: Vec<String>,
    pub overwrite: bool,
    /// The most threads of each process.
    pub threads: Option<NonZero<usize>>,
    /// The index of the first step that this run writes.
    pub first_step: usize,
}

#[derive(Serialize, Deserialize)]
struct AnnouncementFile {
    folder_name: String,
    run: Announcement,
}

/// The steps that the store has.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Finished {
    pub step_count: usize,
    pub last_time: Option<f64>,
}

/// The folder of one run.
pub(super) struct RunFolder {
    path: PathBuf,
}

impl Announcement {
    pub(super) fn new(definition: &Definition, options: &PackOptions, finished: Finished) -> Self {
        Self {
            definition: definition.clone(),
            settings: settings_of(options),
            overwrite: options.overwrite,
            threads: options.threads,
            first_step: finished.step_count,
        }
    }
}

impl Finished {
    /// Refuses a step that cannot follow these.
    pub(super) fn expect_next(self, step: usize, time: f64) -> Result<()> {
        let count = self.step_count;
        ensure!(
            step >= count,
            Usage,
            "the step is finished already: the store has {count}"
        );
        ensure!(
            step == count,
            Usage,
            "steps are finished in order, and the store has only {count}"
        );
        ensure!(
            time.is_finite(),
            Usage,
            "a step cannot have the time {time}"
        );
        if let Some(last_time) = self.last_time {
            ensure!(
                time > last_time,
                Usage,
                "the time {time} is not after {last_time}, that of the store's last step"
            );
        }
        Ok(())
    }
}

impl RunFolder {
    /// Makes the folder of a new run, and removes those of earlier ones.
    pub(super) fn begin(store: &Path, run: &Announcement, finished: Finished) -> Result<Self> {
        let parent = folder_of_runs(store);
        make_folder(&parent).about(parent.display())?;
        for name in names_in(&parent)? {
            if name.starts_with(RUN_PREFIX) {
                let earlier = parent.join(name);
                fs::remove_dir_all(&earlier).about(earlier.display())?;
            }
        }
        let mut builder = tempfile::Builder::new();
        let new = builder.prefix(RUN_PREFIX).tempdir_in(&parent);
        let folder = Self {
            path: new.about(parent.display())?.keep(),
        };
        write_json(&folder.path.join(FINISHED), &finished)?;

        let folder_name = folder.path.file_name().unwrap_or_default();
        let file = AnnouncementFile {
            folder_name: folder_name.to_string_lossy().into(),
            run: run.clone(),
        };
        write_json(&parent.join(ANNOUNCEMENT), &file)?;
        Ok(folder)
    }

    /// The folder of the latest run for `store`, and what that has announced.
    pub(super) fn join(store: &Path) -> Result<(Self, Announcement)> {
        let parent = folder_of_runs(store);
        let Some(file) = read_json::<AnnouncementFile>(&parent.join(ANNOUNCEMENT))? else {
            bail!(
                NotFound,
                "no run is writing it: one process must create the writer before the others open it"
            );
        };
        let path = parent.join(file.folder_name);
        Ok((Self { path }, file.run))
    }

    pub(super) fn exists(&self) -> bool {
        self.path.exists()
    }

    pub(super) fn finished(&self) -> Result<Finished> {
        let Some(finished) = read_json(&self.path.join(FINISHED))? else {
            bail!(
                Usage,
                "this writer's run is over: it was closed, or a process has created another since"
            );
        };
        Ok(finished)
    }

    /// Notes that the last of the `finished` steps is in the store, and removes its blocks.
    pub(super) fn end_step(&self, finished: Finished) -> Result<()> {
        write_json(&self.path.join(FINISHED), &finished)?;
        let folder = self.step_folder(finished.step_count - 1);
        fs::remove_dir_all(&folder).about(folder.display())
    }

    pub(super) fn plan(&self, variable: usize) -> Result<Option<ChunkPlan>> {
        read_json(&self.plan_path(variable))
    }

    /// A variable keeps any plan that it has, since blocks may have been encoded by that.
    pub(super) fn add_plans(
        &self,
        definition: &Definition,
        plans: &BTreeMap<String, ChunkPlan>,
    ) -> Result<()> {
        for (index, variable) in definition.variables.iter().enumerate() {
            let path = self.plan_path(index);
            if let Some(plan) = plans.get(&variable.name)
                && !path.exists()
            {
                write_json(&path, plan)?;
            }
        }
        Ok(())
    }

    fn plan_path(&self, variable: usize) -> PathBuf {
        self.path.join(format!("plan.{variable}.json"))
    }

    fn step_folder(&self, step: usize) -> PathBuf {
        self.path.join(step.to_string())
    }

    /// Where the block of a variable that begins at `start` belongs. Its folder is made.
    pub(super) fn new_block_path(
        &self,
        step: usize,
        variable: usize,
        start: &[usize],
    ) -> Result<PathBuf> {
        let folder = self.step_folder(step);
        make_folder(&folder).about(folder.display())?;
        let indices: Vec<String> = start.iter().map(usize::to_string).collect();
        Ok(folder.join(format!("{variable}.{}", indices.join("_"))))
    }

    /// The blocks that have been put in `step`, by the index of their variable.
    pub(super) fn block_paths(&self, step: usize) -> Result<BTreeMap<usize, Vec<PathBuf>>> {
        let folder = self.step_folder(step);
        let mut paths = BTreeMap::<usize, Vec<PathBuf>>::new();
        for name in names_in(&folder)? {
            // A file that is not yet whole begins with a dot.
            let variable = name
                .split_once('.')
                .and_then(|(index, _)| index.parse().ok());
            if let Some(variable) = variable {
                paths.entry(variable).or_default().push(folder.join(name));
            }
        }
        Ok(paths)
    }

    /// The steps in which anything has been put.
    pub(super) fn open_steps(&self) -> Result<Vec<usize>> {
        let names = names_in(&self.path)?;
        Ok(names.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// Ends the run. Anything else that a user keeps beside its folder stays.
    pub(super) fn remove(&self) -> Result<()> {
        let parent = folder_of(&self.path);
        fs::remove_file(parent.join(ANNOUNCEMENT)).about(parent.display())?;
        fs::remove_dir_all(&self.path).about(self.path.display())?;
        _ = fs::remove_dir(parent);
        Ok(())
    }
}

fn folder_of_runs(store: &Path) -> PathBuf {
    let mut path = store.as_os_str().to_owned();
    path.push(SUFFIX);
    path.into()
}

/// Another process may be making it too.
fn make_folder(folder: &Path) -> io::Result<()> {
    match fs::create_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        outcome => outcome,
    }
}

/// In order. A folder that does not exist has none.
fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries = match fs::read_dir(folder) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries.about(folder.display())?,
    };
    let mut names = Vec::new();
    for entry in entries {
        let name = entry.about(folder.display())?.file_name();
        names.push(name.to_string_lossy().into_owned());
    }
    names.sort();
    Ok(names)
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let text = serde_json::to_vec(value).or_damaged(path.display())?;
    let mut file = NamedTempFile::new_in(folder_of(path)).about(path.display())?;
    file.write_all(&text).about(path.display())?;
    file.persist(path)
        .map_err(io::Error::from)
        .about(path.display())?;
    Ok(())
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let text = match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text.about(path.display())?,
    };
    serde_json::from_slice(&text).or_damaged(path.display())
}
