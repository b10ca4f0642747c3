//! Opens any input as a dataset: a file, a store, or several of them as a series.
//!
//! A file's format is told from its content. `formats.rs` has the table of formats.

mod formats;
mod series;
mod single;
mod vlsv;

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use fieldpack_dataset::Dataset;
pub(crate) use fieldpack_formats::has_extension;
use fieldpack_runtime::{Context, NODE_FILES, Result, bail};

use self::single::open_one;
pub(crate) use self::{series::NumberedName, single::storage_at};
use crate::OpenOptions;

/// Opens a file, a store or its URL, or a folder of VLSV files as a series. Values are read when
/// they are asked for.
pub fn open(path: impl AsRef<Path>) -> Result<Dataset> {
    open_with(&[path.as_ref().to_owned()], &OpenOptions::default())
}

/// As [`open`], with options. Several inputs make a series, ordered by their times.
pub fn open_with(paths: &[PathBuf], options: &OpenOptions) -> Result<Dataset> {
    match paths {
        [] => bail!(Usage, "there is no input"),
        [path] => {
            let run = files_of_run(path).about(path.display())?;
            if run.is_empty() {
                open_one(path, options)
            } else {
                series::open(&run, options)
            }
        }
        _ => series::open(paths, options),
    }
}

/// The VLSV files in the folder at `path`, in order of name. A file or a store has none.
fn files_of_run(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() || is_store(path) {
        return Ok(Vec::new());
    }
    let mut files = Vec::new();
    let entries = match fs::read_dir(path) {
        // It was a store, which has just been moved aside to be replaced.
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    for entry in entries {
        let entry = entry?;
        // Hidden files are not the run's: macOS, for one, leaves `._` copies.
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let file = entry.path();
        if has_extension(&file, vlsv::EXTENSION) && !is_hidden {
            files.push(file);
        }
    }
    files.sort();
    Ok(files)
}

fn is_store(folder: &Path) -> bool {
    NODE_FILES.iter().any(|name| folder.join(name).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_the_visible_vlsv_files_of_a_folder_that_is_no_store() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for name in ["b.VLSV", "a.vlsv", "._a.vlsv", "logfile.txt"] {
            fs::write(path(name), "").unwrap();
        }
        let run = files_of_run(folder.path()).unwrap();
        assert_eq!(run, [path("a.vlsv"), path("b.VLSV")]);

        fs::write(path("zarr.json"), "").unwrap();
        assert!(files_of_run(folder.path()).unwrap().is_empty());
    }
}
