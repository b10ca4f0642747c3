//! Packing each file of a tree. What a cluster must send between processes is a dictionary.

use std::path::PathBuf;

use fieldpack::{EachOptions, cluster, report};
use pyo3::prelude::*;

use crate::work::{interruptible, released};

/// A [`cluster::TreeFile`].
#[derive(FromPyObject, IntoPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct TreeFile {
    input: PathBuf,
    bytes: u64,
    long_store: PathBuf,
    short_store: PathBuf,
    is_contested: bool,
}

impl From<cluster::TreeFile> for TreeFile {
    fn from(file: cluster::TreeFile) -> Self {
        Self {
            input: file.input,
            bytes: file.bytes,
            long_store: file.long_store,
            short_store: file.short_store,
            is_contested: file.is_contested,
        }
    }
}

impl From<TreeFile> for cluster::TreeFile {
    fn from(file: TreeFile) -> Self {
        Self {
            input: file.input,
            bytes: file.bytes,
            long_store: file.long_store,
            short_store: file.short_store,
            is_contested: file.is_contested,
        }
    }
}

/// A [`report::FileReport`]. `outcome` is the name of a member of `PackedTree`.
#[derive(Default, IntoPyObject)]
pub(crate) struct FileReport {
    input: PathBuf,
    outcome: &'static str,
    store: Option<PathBuf>,
    reason: Option<String>,
    source_bytes: u64,
    stored_bytes: u64,
    warnings: Vec<String>,
}

impl From<report::FileReport> for FileReport {
    fn from(file: report::FileReport) -> Self {
        let mut flat = Self {
            input: file.input,
            ..Self::default()
        };
        match file.outcome {
            report::Outcome::Packed {
                store,
                source_bytes,
                stored_bytes,
                warnings,
            } => {
                flat.outcome = "packed";
                flat.store = Some(store);
                flat.source_bytes = source_bytes;
                flat.stored_bytes = stored_bytes;
                flat.warnings = warnings;
            }
            report::Outcome::Done(store) => {
                flat.outcome = "done";
                flat.store = Some(store);
            }
            report::Outcome::PassedOver(reason) => {
                flat.outcome = "passed_over";
                flat.reason = Some(reason);
            }
            report::Outcome::Failed(cause) => {
                flat.outcome = "failed";
                flat.reason = Some(cause.to_string());
            }
        }
        flat
    }
}

/// What is settled already, and the other files in about `task_count` batches.
#[pyfunction]
pub(crate) fn list_tree(
    py: Python,
    folder: PathBuf,
    out_folder: PathBuf,
    settings: Vec<String>,
    task_count: usize,
) -> PyResult<(Vec<FileReport>, Vec<Vec<TreeFile>>)> {
    released(py, || {
        let options = EachOptions::from_settings(settings)?;
        let tree = cluster::Tree::list(folder, out_folder, &options)?;
        let convert = |task: &[cluster::TreeFile]| task.iter().cloned().map(Into::into).collect();
        let tasks = tree.tasks(task_count).into_iter().map(convert).collect();
        Ok((tree.settled.into_iter().map(Into::into).collect(), tasks))
    })
}

#[pyfunction]
pub(crate) fn pack_files(
    py: Python,
    files: Vec<TreeFile>,
    settings: Vec<String>,
) -> PyResult<Vec<FileReport>> {
    interruptible(py, None, |progress| {
        let options = EachOptions::from_settings(settings)?;
        let files: Vec<cluster::TreeFile> = files.into_iter().map(Into::into).collect();
        let reports = cluster::pack_files(&files, &options, &mut |_| Ok(()), progress)?;
        Ok(reports.into_iter().map(Into::into).collect())
    })
}
