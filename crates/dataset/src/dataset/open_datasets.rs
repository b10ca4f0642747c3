//! Numbered datasets that are opened when they are needed, of which only the latest stay open.

use std::sync::{Arc, Mutex};

use fieldpack_runtime::{Result, lock};

use super::Dataset;

/// The steps of a series, or the files that are joined to one dataset.
pub struct OpenDatasets {
    capacity: usize,
    open: Box<dyn Fn(usize) -> Result<Dataset> + Send + Sync>,
    /// The latest is first.
    recent: Mutex<Vec<Entry>>,
}

struct Entry {
    index: usize,
    dataset: Arc<Dataset>,
}

impl OpenDatasets {
    /// Keeps up to `capacity` of what `open` gives. That may be called more than once for an index.
    pub fn new(
        capacity: usize,
        open: impl Fn(usize) -> Result<Dataset> + Send + Sync + 'static,
    ) -> Self {
        Self {
            capacity,
            open: Box::new(open),
            recent: Mutex::default(),
        }
    }

    /// The dataset with this index.
    pub fn get(&self, index: usize) -> Result<Arc<Dataset>> {
        // The lock is not held while one is opened, so that threads can open several at once.
        let dataset = match self.find(index) {
            Some(dataset) => dataset,
            None => Arc::new((self.open)(index)?),
        };
        self.keep_as_latest(index, dataset.clone());
        Ok(dataset)
    }

    fn find(&self, index: usize) -> Option<Arc<Dataset>> {
        let recent = lock(&self.recent);
        let entry = recent.iter().find(|entry| entry.index == index)?;
        Some(entry.dataset.clone())
    }

    fn keep_as_latest(&self, index: usize, dataset: Arc<Dataset>) {
        let mut recent = lock(&self.recent);
        recent.retain(|entry| entry.index != index);
        recent.insert(0, Entry { index, dataset });
        recent.truncate(self.capacity);
    }
}
