//! The table of input formats, which decides how a file is opened.

use std::{collections::HashSet, path::Path, sync::Arc};

use fieldpack_dataset::Dataset;
use fieldpack_formats::{Candidate, Format, npy::Npy};
use fieldpack_runtime::{InputFile, Result, bail, ensure};

use super::vlsv::Vlsv;
use crate::OpenOptions;

/// The order matters. A layout from the user overrides whatever a file looks like. VLSV has no magic
/// number, so it comes after every format that has one.
fn formats(options: &OpenOptions) -> [Box<dyn Format + '_>; 7] {
    [
        Box::new(fieldpack_formats::raw::RawFormat::new(options.raw.as_ref())),
        Box::new(Npy),
        Box::new(fieldpack_formats::npz::Npz),
        Box::new(fieldpack_formats::netcdf::ClassicNetCdf),
        Box::new(fieldpack_formats::hdf5::Hdf5),
        Box::new(fieldpack_formats::hdf4::Hdf4),
        Box::new(Vlsv::new(options)),
    ]
}

/// Whether `path` is a file that any format recognises, sound or not.
pub(crate) fn is_in_known_format(path: &Path, options: &OpenOptions) -> Result<bool> {
    if !path.is_file() {
        return Ok(false);
    }
    let file = InputFile::open(path)?;
    let candidate = Candidate::read(&file)?;
    Ok(formats(options)
        .iter()
        .any(|format| format.recognises(&candidate)))
}

/// Opens a file in the first format that recognises it.
pub(super) fn open_file(path: &Path, options: &OpenOptions) -> Result<Dataset> {
    let formats = formats(options);
    let file = Arc::new(InputFile::open(path)?);
    // Only bare numbers have no header, and so only they can be empty.
    let may_be_empty = options.raw.is_some();
    ensure!(
        file.size() > 0 || may_be_empty,
        Damaged,
        "the file is empty"
    );
    let candidate = Candidate::read(&file)?;
    match formats.iter().find(|format| format.recognises(&candidate)) {
        Some(format) => {
            let dataset = format.open(&file)?;
            expect_distinct_names(&dataset)?;
            with_given_name(dataset, options)
        }
        None => bail!(
            Unsupported,
            "its format is not one that fieldpack reads: for bare numbers, give --input-dtype and \
             --input-shape"
        ),
    }
}

/// Of two variables with one name, a user could reach only the first.
fn expect_distinct_names(dataset: &Dataset) -> Result<()> {
    let mut seen = HashSet::new();
    for name in dataset.variables() {
        ensure!(
            seen.insert(name),
            Damaged,
            "it has two variables called {name:?}"
        );
    }
    Ok(())
}

/// Names the array of a file that has no name for it.
fn with_given_name(mut dataset: Dataset, options: &OpenOptions) -> Result<Dataset> {
    let Some(name) = &options.name else {
        return Ok(dataset);
    };
    let is_nameless = options.raw.is_some() || dataset.format == Npy.name();
    ensure!(
        is_nameless,
        Usage,
        "it names its own variables: --input-name is for bare numbers and .npy files"
    );
    for field in &mut dataset.fields {
        field.name.clone_from(name);
    }
    Ok(dataset)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use fieldpack_array::DataType;
    use fieldpack_formats::{npy, raw::Raw};
    use fieldpack_runtime::ErrorKind;

    use super::*;

    fn open_content(name: &str, content: &[u8], options: &OpenOptions) -> Result<Dataset> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        fs::write(&path, content).unwrap();
        open_file(&path, options)
    }

    fn as_bytes(count: usize) -> OpenOptions {
        OpenOptions {
            raw: Some(Raw::new(DataType::U8, &[count])),
            ..OpenOptions::default()
        }
    }

    #[test]
    fn a_layout_overrides_the_content_and_the_content_overrides_the_name() {
        let content = npy::header(DataType::F32, &[0], npy::FileOrder::C);
        let format = |options| open_content("a.vlsv", &content, &options).unwrap().format;
        assert_eq!(format(OpenOptions::default()), "NumPy");
        assert_eq!(format(as_bytes(content.len())), "raw");
    }

    #[test]
    fn vlsv_is_recognised_without_its_extension() {
        let content = fs::read("../../examples/bulk.vlsv").unwrap();
        let dataset = open_content("bulk", &content, &OpenOptions::default()).unwrap();
        assert_eq!(dataset.format, "VLSV");
    }

    #[test]
    fn two_variables_of_one_name_are_refused() {
        let content = fs::read("../../fuzz/regressions/files/two-of-one-name").unwrap();
        let error = open_content("a.npz", &content, &OpenOptions::default()).unwrap_err();
        assert_eq!(error.to_string(), r#"it has two variables called "a""#);
    }

    #[test]
    fn zeros_are_in_no_format() {
        let error = open_content("zeros", &[0; 64], &OpenOptions::default()).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
    }

    #[test]
    fn only_bare_numbers_may_be_empty() {
        let error = open_content("a.npy", &[], &OpenOptions::default()).unwrap_err();
        assert_eq!(error.to_string(), "the file is empty");
        assert!(open_content("a.npy", &[], &as_bytes(0)).is_ok());
    }
}
