//! Opens any input as a dataset, telling formats apart by their content.

mod series;

use std::{
    fs,
    path::{Path, PathBuf},
    sync::Arc,
};

use fieldpack_dataset::{Dataset, SourceFile};
use fieldpack_formats::{hdf5, netcdf, npy, npz, raw::Raw};
use fieldpack_plasma::TensorOrder;
use fieldpack_runtime::{Context, InputFile, Result, bail, ensure, size_on_disk};
use fieldpack_zarr::{Folder, Remote, Staging, Storage, Store, separate_notes};

pub(crate) use self::series::NumberedName;
use crate::form;

/// What an input may not say itself.
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    /// Reads files as bare numbers in this layout.
    pub raw: Option<Raw>,
    /// The sparsity threshold (`minValue`) that a VLSV file's compressed distributions were written
    /// with, for a population or for all. It overrides the one in the file's configuration.
    pub sparsity: Vec<(Option<String>, f64)>,
    /// The order of a VLSV file's pressure tensor, in place of what the file suggests.
    pub tensor_order: Option<TensorOrder>,
}

impl OpenOptions {
    /// Adds to one step of the input at `path` what follows from its variables.
    pub(crate) fn complete(&self, mut step: Dataset, path: &Path) -> Result<Dataset> {
        step.attrs.extend(
            self.tensor_order
                .map(|order| (TensorOrder::ATTRIBUTE.into(), order.to_string().into())),
        );
        step.derived = fieldpack_vlsv::under_current_names(&step)?;
        fieldpack_plasma::add_derived(&mut step)?;
        step.mark_fields_as_from(&[path.into()]);
        Ok(step)
    }
}

/// Opens a file, a store or its URL, or a folder of VLSV files as a series. Values are read when asked for.
pub fn open(path: impl AsRef<Path>) -> Result<Dataset> {
    open_with(&[path.as_ref().to_owned()], &OpenOptions::default())
}

/// As [`open`]. Several inputs make a series, ordered by their times.
pub fn open_with(paths: &[PathBuf], options: &OpenOptions) -> Result<Dataset> {
    let paths = match paths {
        [] => bail!(Usage, "there is no input"),
        [only] => match vlsv_files_in(only)? {
            Some(files) => files,
            None => return open_one(only, options),
        },
        several => several.to_vec(),
    };
    series::open(paths, options)
}

fn vlsv_files_in(path: &Path) -> Result<Option<Vec<PathBuf>>> {
    if !path.is_dir()
        || ["zarr.json", ".zgroup", ".zarray"]
            .iter()
            .any(|name| path.join(name).exists())
    {
        return Ok(None);
    }
    let entries = fs::read_dir(path).and_then(|all| {
        all.map(|entry| Ok(entry?.path()))
            .collect::<Result<Vec<_>, _>>()
    });
    let mut files = entries.about(path.display())?;
    // Hidden files are not the run's: macOS, for one, leaves `._` copies.
    let is_hidden = |file: &PathBuf| {
        file.file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    files.retain(|file| has_extension(file, "vlsv") && !is_hidden(file));
    files.sort();
    Ok(Some(files).filter(|files| !files.is_empty()))
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

/// Where the objects of the store at `path` are.
pub(crate) fn storage_at(path: &Path) -> Result<Arc<dyn Storage>> {
    if let Some(remote) = Remote::at(path)? {
        return Ok(Arc::new(remote));
    }
    if let Some(displaced) = Staging::displaced(path) {
        return Ok(Arc::new(Folder::at(&displaced)));
    }
    let unfinished = Staging::folder_for(path);
    if !path.exists() && unfinished.exists() {
        bail!(
            Damaged,
            "{}: it is unfinished: its pack is still running, or can go on with --resume",
            path.display()
        );
    }
    ensure!(
        path.metadata().about(path.display())?.is_dir(),
        Damaged,
        "{}: it is not a Zarr store",
        path.display()
    );
    Ok(Arc::new(Folder::at(path)))
}

fn open_one(path: &Path, options: &OpenOptions) -> Result<Dataset> {
    let opened = if path.is_dir() || !path.exists() {
        form::restore(&Store::open(storage_at(path)?)?, path, options.clone())
    } else {
        open_file(path, options).and_then(|mut dataset| {
            separate_notes(&mut dataset)?;
            options.complete(dataset, path)
        })
    };
    let mut dataset = opened.about(path.components().as_path().display())?;
    dataset.inputs = vec![path.into()];
    dataset.reading = format!("{options:?}");
    if dataset.sources.is_empty() && dataset.series.is_none() {
        // A folder's size would take a walk through all its chunks.
        let bytes = if path.is_file() {
            size_on_disk(path)?
        } else {
            0
        };
        dataset.sources = vec![SourceFile {
            name: SourceFile::name_of(path),
            bytes,
        }];
    }
    Ok(dataset)
}

fn open_file(path: &Path, options: &OpenOptions) -> Result<Dataset> {
    let (file, name) = (Arc::new(InputFile::open(path)?), path.display().to_string());
    if let Some(raw) = &options.raw {
        return Ok(Dataset::of(name, "raw", raw.open(file)?));
    }
    let (size, first) = (file.size(), file.read_vec(0, file.size().min(16))?);
    ensure!(size > 0, Damaged, "the file is empty");
    // VLSV has no magic number: only a byte order, and the position of its footer.
    let looks_like_vlsv = matches!(first[..], [0 | 1, 0, 0, 0, 0, 0, 0, 0, ..])
        && first[8..].iter().any(|&byte| byte != 0);
    if first.starts_with(npy::MAGIC) || has_extension(path, "npy") {
        Ok(Dataset::of(name, "NumPy", npy::open(file)?))
    } else if first.starts_with(npz::MAGIC) {
        npz::open(&file)
    } else if first.starts_with(netcdf::MAGIC) {
        netcdf::open_classic(&file)
    } else if hdf5::has_signature(&file) {
        hdf5::open(&file)
    } else if has_extension(path, "vlsv") || looks_like_vlsv {
        fieldpack_vlsv::open(
            path,
            &fieldpack_vlsv::Options {
                sparsity: options.sparsity.clone(),
            },
        )
    } else {
        bail!(
            Unsupported,
            "its format is not one that fieldpack reads: for bare numbers, give --input-dtype and --input-shape"
        )
    }
}
