//! One of several inputs, which can be opened again and again.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{Result, Stamp};

use super::single::open_one;
use crate::OpenOptions;

/// A file or a store, which is refused if it has changed since this was made.
#[derive(Clone)]
pub(super) struct Input {
    pub path: PathBuf,
    stamp: Stamp,
    options: Arc<OpenOptions>,
}

impl Input {
    pub(super) fn all_at(paths: &[PathBuf], options: &OpenOptions) -> Vec<Self> {
        let options = Arc::new(options.clone());
        let input_at = |path: &PathBuf| Self {
            path: path.clone(),
            stamp: Stamp::of(path),
            options: options.clone(),
        };
        paths.iter().map(input_at).collect()
    }

    pub(super) fn open(&self) -> Result<Dataset> {
        let dataset = open_one(&self.path, &self.options)?;
        self.stamp.expect(&self.path)?;
        Ok(dataset)
    }
}

/// What errors call the dataset of several inputs.
pub(super) fn name_of_all(first: &Path, count: usize) -> String {
    format!("{} and {} more", first.display(), count - 1)
}
