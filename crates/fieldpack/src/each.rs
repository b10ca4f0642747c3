//! Makes a store for each file of a tree.
//!
//! | Module | Job |
//! |---|---|
//! | [`walk`] | Lists the files and stores in the tree |
//! | [`store_names`] | Gives each a store, which is never that of another |
//! | [`narrowing`] | Leaves each file only the names in the options that it has |
//! | [`note`] | Tells whether a store is of its file as that is now, and has today's options |
//! | [`file_job`] | Packs one file, or says why not |
//! | [`report`] | What became of each |

mod file_job;
mod narrowing;
mod note;
mod options;
mod report;
mod store_names;
mod walk;

use std::{
    num::NonZero,
    path::{Path, PathBuf},
    thread,
};

use fieldpack_runtime::{Progress, Result, ensure, parallel, silent};
use fieldpack_zarr::Remote;

use self::file_job::{FileJob, Prepared};
pub use self::{
    options::{EachOptions, TreeOptions},
    report::{FileReport, Outcome, PackedTree, Tally},
};

/// A file with at most so many bytes of values is *small*. Each thread packs small files of its
/// own, whereas all threads share one large file at a time.
const SMALL_BYTES: u64 = 32 << 20;
/// A cluster's task has at most so many files. If it is lost, those that are done are skipped.
const MAX_TASK_FILES: usize = 256;

/// A callback that is told what has become of a file. An error from it stops the work.
pub type OnFile<'a> = &'a mut dyn FnMut(&FileReport) -> Result<()>;

/// Makes a store in `out_folder` for each file and store in `folder` and below it.
///
/// A file whose store is up to date is skipped, and one that fails does not stop the others. So the
/// result must be [checked](PackedTree::check). An error here means a wrong call, before any work,
/// or else that a callback has stopped it.
///
/// ```
/// use fieldpack::{EachOptions, silent};
///
/// # let scratch = tempfile::tempdir()?;
/// # let out_folder = scratch.path().join("stores");
/// let options = EachOptions::from_settings(["files=*.vlsv", "zip", "rel-value=1e-3"])?;
/// let tree = fieldpack::pack_each("../../examples", &out_folder, &options, &mut |_| Ok(()), &mut silent)?;
/// tree.check()?;
/// assert!(out_folder.join("bulk.zarr.zip").is_file());
/// # Ok::<(), fieldpack::Error>(())
/// ```
pub fn pack_each(
    folder: impl AsRef<Path>,
    out_folder: impl AsRef<Path>,
    options: &EachOptions,
    on_file: OnFile,
    progress: Progress,
) -> Result<PackedTree> {
    let Tree { files, mut settled } = Tree::list(folder, out_folder, options)?;
    for report in &settled {
        on_file(report)?;
    }
    settled.extend(pack_files(&files, options, on_file, progress)?);
    Ok(PackedTree::of(settled))
}

/// The work of [`pack_each`], for several processes that see the same files. Each is sent some of
/// its [`tasks`](Self::tasks), and calls [`pack_files`].
#[derive(Clone, Debug, Default)]
pub struct Tree {
    /// What may have to be packed.
    pub files: Vec<TreeFile>,
    /// What is known not to be, or cannot be listed.
    pub settled: Vec<FileReport>,
}

/// A file or a store in a tree, which may be in a format that can be packed.
#[derive(Clone, Debug)]
pub struct TreeFile {
    /// Where it is.
    pub input: PathBuf,
    /// Its size on the disk.
    pub bytes: u64,
    /// The path of its store with the input's extension, as in `rain.nc.zarr`.
    pub long_store: PathBuf,
    /// The same without that extension, as in `rain.zarr`.
    pub short_store: PathBuf,
    /// Whether something else in its folder could have the short path too.
    pub is_contested: bool,
}

impl Tree {
    /// Lists `folder`, and refuses options that are wrong for all of it.
    pub fn list(
        folder: impl AsRef<Path>,
        out_folder: impl AsRef<Path>,
        options: &EachOptions,
    ) -> Result<Self> {
        let folder = folder.as_ref();
        let out_folder = out_folder.as_ref();
        for path in [folder, out_folder] {
            ensure!(
                Remote::at(path)?.is_none(),
                Usage,
                "{}: --each takes folders in a file system",
                path.display()
            );
        }
        ensure!(
            !options.pack.append,
            Usage,
            "--each makes a store of each file, so it does not go with --append"
        );
        crate::pack::check_options(&options.pack)?;
        parallel::with_threads(options.pack.threads, || {
            let tree = walk::list(folder, out_folder, &options.tree)?;
            narrowing::refuse_unknown_names(&tree.files, options, folder)?;
            Ok(tree)
        })
    }

    /// The files in about `count` batches of equal size, or in more if they are very many.
    pub fn tasks(&self, count: usize) -> Vec<&[TreeFile]> {
        let total_bytes: u64 = self.files.iter().map(|file| file.bytes).sum();
        let task_bytes = total_bytes / count.max(1) as u64;
        let mut tasks = Vec::new();
        let mut start = 0;
        let mut bytes = 0;
        for (index, file) in self.files.iter().enumerate() {
            bytes += file.bytes;
            let end = index + 1;
            if bytes >= task_bytes || end - start == MAX_TASK_FILES || end == self.files.len() {
                tasks.push(&self.files[start..end]);
                start = end;
                bytes = 0;
            }
        }
        tasks
    }
}

/// Packs some files of a [`Tree`] that was listed with the same options: first the small ones, side
/// by side, and then the large ones in turn. Doing so twice does no harm.
pub fn pack_files(
    files: &[TreeFile],
    options: &EachOptions,
    on_file: OnFile,
    progress: Progress,
) -> Result<Vec<FileReport>> {
    let mut log = Log {
        reports: Vec::new(),
        done_bytes: 0,
        total_bytes: files.iter().map(|file| file.bytes).sum(),
        on_file,
        progress,
    };
    parallel::with_threads(options.pack.threads, || {
        let large_files = parallel::with_threads(threads_for_small_files(), || {
            pack_small_files(files, options, &mut log)
        })?;
        for file in large_files {
            let outcome = pack_large(file, options, &mut log)?;
            log.add(file, outcome)?;
        }
        Ok(log.reports)
    })
}

/// A small file waits for the disk about as long as it computes. So if all cores may be used, each
/// gets two threads. A lower limit is kept.
fn threads_for_small_files() -> Option<NonZero<usize>> {
    let cores = thread::available_parallelism().ok()?.get();
    NonZero::new(2 * cores).filter(|_| parallel::threads() == cores)
}

/// Returns the files that turned out to be large.
fn pack_small_files<'a>(
    files: &'a [TreeFile],
    options: &EachOptions,
    log: &mut Log,
) -> Result<Vec<&'a TreeFile>> {
    let mut large_files = Vec::new();
    parallel::pipeline(
        files.iter(),
        |file| Ok((file, pack_if_small(file, options))),
        |(file, outcome)| {
            if let Some(outcome) = outcome {
                return log.add(file, outcome);
            }
            large_files.push(file);
            log.show_progress(0)
        },
    )?;
    Ok(large_files)
}

/// Returns `None` if there is much to do.
fn pack_if_small(file: &TreeFile, options: &EachOptions) -> Option<Outcome> {
    match FileJob::prepare(file, options) {
        Prepared::Settled(outcome) => Some(outcome),
        Prepared::Job(job) if job.size() <= SMALL_BYTES => Some(job.run(&mut silent)),
        Prepared::Job(_) => None,
    }
}

fn pack_large(file: &TreeFile, options: &EachOptions, log: &mut Log) -> Result<Outcome> {
    let job = match FileJob::prepare(file, options) {
        Prepared::Settled(outcome) => return Ok(outcome),
        Prepared::Job(job) => job,
    };
    // An error of the callback is not the file's fault, and ends all work.
    let mut is_stopped = false;
    let outcome = job.run(&mut |done, total| {
        let fraction = done as f64 / total.max(1) as f64;
        let shown = log.show_progress((fraction * file.bytes as f64) as u64);
        is_stopped |= shown.is_err();
        shown
    });
    match outcome {
        Outcome::Failed(cause) if is_stopped => Err(cause),
        outcome => Ok(outcome),
    }
}

/// Collects the outcomes, and tells the caller of them.
struct Log<'a, 'b> {
    reports: Vec<FileReport>,
    done_bytes: u64,
    total_bytes: u64,
    on_file: OnFile<'a>,
    progress: Progress<'b>,
}

impl Log<'_, '_> {
    fn add(&mut self, file: &TreeFile, outcome: Outcome) -> Result<()> {
        // What was skipped took no time, and would spoil an estimate of the time that is left.
        if matches!(outcome, Outcome::Packed { .. }) {
            self.done_bytes += file.bytes;
        } else {
            self.total_bytes -= file.bytes;
        }
        let report = FileReport::new(&file.input, outcome);
        (self.on_file)(&report)?;
        self.reports.push(report);
        self.show_progress(0)
    }

    fn show_progress(&mut self, bytes_of_current_file: u64) -> Result<()> {
        (self.progress)(self.done_bytes + bytes_of_current_file, self.total_bytes)
    }
}
