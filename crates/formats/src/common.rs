//! Steps that several readers share.

use fieldpack_array::{DataType, checked_len};
use fieldpack_dataset::{Dataset, DenseFile, Field};
use fieldpack_runtime::{Error, InputFile, Result};

/// A dataset for `file` that has no variables yet.
pub(crate) fn empty_dataset(file: &InputFile, format: &'static str) -> Dataset {
    Dataset {
        name: file.to_string(),
        format,
        ..Dataset::default()
    }
}

/// Notes that the variable `name` exists but cannot be read. The error names it and the file.
pub(crate) fn add_unreadable(dataset: &mut Dataset, name: &str, cause: Error) {
    let cause = cause.about(name).about(&dataset.name);
    dataset.unreadable.insert(name.into(), cause);
}

/// The field of an array that lies uncompressed in a file.
pub(crate) fn dense_field(name: &str, values: DenseFile) -> Field {
    let data_type = values.layout.data_type;
    let shape = values.layout.shape.clone();
    Field::new(name, data_type, &shape, values)
}

/// The shape that a header states, if an array of it is within the limits of rank and size.
pub(crate) fn checked_shape(data_type: DataType, lengths: &[u64]) -> Result<Vec<usize>> {
    let shape: Vec<usize> = lengths.iter().map(|&length| length as usize).collect();
    checked_len(data_type, &shape)?;
    Ok(shape)
}

/// The error for a file in a `format` that only the cargo feature `hdf5` can read.
#[cfg(not(feature = "hdf5"))]
pub(crate) fn needs_hdf5_feature(format: &str) -> Error {
    fieldpack_runtime::error!(
        Unsupported,
        "it is {format}, and this build of fieldpack lacks the cargo feature \"hdf5\""
    )
}
