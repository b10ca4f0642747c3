//! Finds the inputs in a folder.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use fieldpack_formats::has_extension;
use fieldpack_runtime::NODE_FILES;

/// The extensions of each kind of input. A folder stands for those of the first kind that it has,
/// since notes, results and stores often lie beside a run's output.
const KINDS: [&[&str]; 5] = [
    &[super::vlsv::EXTENSION],
    &["nc", "nc4", "cdf", "netcdf"],
    &["h5", "hdf5", "he5"],
    &["npy", "npz"],
    &["zarr"],
];

/// The inputs in the folder at `path`, in order of name. A file or a store has none.
pub(super) fn inputs_in(path: &Path) -> io::Result<Vec<PathBuf>> {
    if !path.is_dir() || is_store(path) {
        return Ok(Vec::new());
    }
    let entries = match fs::read_dir(path) {
        // It was a store, which has just been moved aside to be replaced.
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths = Vec::new();
    for entry in entries {
        let entry = entry?;
        // Hidden files are not the run's: macOS, for one, leaves `._` copies.
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();

    for extensions in KINDS {
        let is_of_kind = |path: &&PathBuf| extensions.iter().any(|name| is_named(path, name));
        let inputs: Vec<PathBuf> = paths.iter().filter(is_of_kind).cloned().collect();
        if !inputs.is_empty() {
            return Ok(inputs);
        }
    }
    Ok(Vec::new())
}

/// A store may be zipped, as in `run.zarr.zip`.
fn is_named(path: &Path, extension: &str) -> bool {
    if extension == "zarr" && has_extension(path, "zip") {
        return has_extension(&path.with_extension(""), extension);
    }
    has_extension(path, extension)
}

fn is_store(folder: &Path) -> bool {
    NODE_FILES.iter().any(|name| folder.join(name).exists())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_that_is_no_store_stands_for_its_visible_files_of_one_kind() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for name in ["b.VLSV", "a.vlsv", "._a.vlsv", "logfile.txt", "mean.nc"] {
            fs::write(path(name), "").unwrap();
        }
        let run = inputs_in(folder.path()).unwrap();
        assert_eq!(run, [path("a.vlsv"), path("b.VLSV")]);

        fs::write(path("zarr.json"), "").unwrap();
        assert!(inputs_in(folder.path()).unwrap().is_empty());
    }
}
