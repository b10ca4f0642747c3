//! Temporary input files for the tests.

use std::{fs, sync::Arc};

use fieldpack_array::{DataType, Element};
use fieldpack_dataset::Dataset;
use fieldpack_runtime::{InputFile, Result};
use tempfile::TempDir;

use crate::{Candidate, Format, npy};

/// A file that lasts as long as this value.
pub(crate) struct TestFile {
    file: Arc<InputFile>,
    _folder: TempDir,
}

impl TestFile {
    pub(crate) fn new(name: &str, content: &[u8]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        fs::write(&path, content).unwrap();
        Self {
            file: Arc::new(InputFile::open(&path).unwrap()),
            _folder: folder,
        }
    }

    pub(crate) fn is_recognised_by(&self, format: &dyn Format) -> bool {
        format.recognises(&Candidate::read(&self.file).unwrap())
    }

    pub(crate) fn open_as(&self, format: &dyn Format) -> Result<Dataset> {
        format.open(&self.file)
    }
}

/// All values of a variable, in C order.
pub(crate) fn values_of<T: Element>(dataset: &Dataset, name: &str) -> Vec<T> {
    let array = dataset.field(name).unwrap().read_all().unwrap();
    array.values().to_vec()
}

/// The content of a `.npy` file with one axis.
pub(crate) fn npy_of(values: &[i32]) -> Vec<u8> {
    let mut content = npy::header(DataType::I32, &[values.len()], npy::FileOrder::C);
    content.extend_from_slice(bytemuck::cast_slice(values));
    content
}
