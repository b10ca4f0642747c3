//! Gives each input the path of its store.
//!
//! `rain.nc` gets the *short* name `rain.zarr`. If `rain.npy` is beside it, both get their *long*
//! names, such as `rain.nc.zarr`, which no other file can have. Files come and go, and are deleted
//! once they are packed. So a store keeps the name that it has, and is never given to another file.

use std::{
    collections::HashMap,
    ffi::{OsStr, OsString},
    path::{Path, PathBuf},
};

use fieldpack_dataset::SourceFile;
use fieldpack_runtime::{ErrorKind, Result, bail};
use fieldpack_zarr::{Provenance, Staging, Store};

use super::TreeFile;
use crate::open::{has_extension, storage_at};

/// The extensions that promise a format which can be read.
const DATA_EXTENSIONS: [&str; 9] = [
    "vlsv", "nc", "nc4", "cdf", "h5", "hdf5", "npy", "npz", "zarr",
];

/// `name` without its extension, if that is one of a format that can be read. Others may be a part
/// of the name, as in `wrfout.2001`.
pub(super) fn without_data_extension(name: &OsStr) -> Option<&OsStr> {
    let mut path = Path::new(name);
    if has_extension(path, "zip") && has_extension(Path::new(path.file_stem()?), "zarr") {
        path = Path::new(path.file_stem()?);
    }
    let is_data = DATA_EXTENSIONS
        .iter()
        .any(|extension| has_extension(path, extension));
    path.file_stem().filter(|_| is_data)
}

/// The paths of the stores for one folder.
pub(super) struct StoreNames {
    out_folder: PathBuf,
    suffix: &'static str,
    /// By the name of a store or a folder, how many of the folder's members could have it. Names
    /// are in lower case, since some file systems ignore case.
    claims: HashMap<OsString, usize>,
}

impl StoreNames {
    /// `members` are the names of all that is in the folder.
    pub(super) fn new(out_folder: PathBuf, members: &[OsString], is_zip: bool) -> Self {
        let mut names = Self {
            out_folder,
            suffix: if is_zip { ".zarr.zip" } else { ".zarr" },
            claims: HashMap::new(),
        };
        for member in members {
            // A folder of inputs is mirrored under its own name.
            let mut claimed = vec![
                names.short_name(member),
                names.suffixed(member),
                member.clone(),
            ];
            claimed.sort();
            claimed.dedup();
            for name in claimed {
                *names.claims.entry(name.to_ascii_lowercase()).or_default() += 1;
            }
        }
        names
    }

    fn suffixed(&self, name: &OsStr) -> OsString {
        let mut suffixed = name.to_owned();
        suffixed.push(self.suffix);
        suffixed
    }

    fn short_name(&self, name: &OsStr) -> OsString {
        self.suffixed(without_data_extension(name).unwrap_or(name))
    }

    pub(super) fn short(&self, name: &OsStr) -> PathBuf {
        self.out_folder.join(self.short_name(name))
    }

    pub(super) fn long(&self, name: &OsStr) -> PathBuf {
        self.out_folder.join(self.suffixed(name))
    }

    pub(super) fn is_contested(&self, name: &OsStr) -> bool {
        self.claims[&self.short_name(name).to_ascii_lowercase()] > 1
    }
}

/// The path of a file's store, and what is there.
pub(super) struct Target {
    pub path: PathBuf,
    pub occupant: Occupant,
}

pub(super) enum Occupant {
    Nothing,
    /// A store that was packed from a file of this name.
    Own(Provenance),
    /// A store that was packed from something else, of which it may be the only copy.
    Another(Provenance),
    /// Something that does not open as a store of ours.
    Unknown,
}

impl Target {
    pub(super) fn of(file: &TreeFile) -> Result<Self> {
        let short = Self::at(&file.short_store, &file.input)?;
        if matches!(short.occupant, Occupant::Own(_)) {
            return Ok(short);
        }
        let long = Self::at(&file.long_store, &file.input)?;
        let can_be_short = !file.is_contested && !matches!(short.occupant, Occupant::Another(_));
        match &long.occupant {
            Occupant::Own(_) => Ok(long),
            _ if can_be_short => Ok(short),
            Occupant::Another(provenance) => bail!(
                Exists,
                "{} is the store of {}, so it is never replaced: move it",
                long.path.display(),
                provenance
                    .input_names()
                    .first()
                    .map_or("an array", String::as_str)
            ),
            Occupant::Nothing | Occupant::Unknown => Ok(long),
        }
    }

    fn at(path: &Path, input: &Path) -> Result<Self> {
        Ok(Self {
            path: path.into(),
            occupant: Occupant::at(path, input)?,
        })
    }
}

impl Occupant {
    fn at(path: &Path, input: &Path) -> Result<Self> {
        if path.symlink_metadata().is_err() && Staging::displaced(path).is_none() {
            return Ok(Self::Nothing);
        }
        let store = match storage_at(path).and_then(Store::open) {
            Ok(store) if store.is_ours() => store,
            Err(cause) if cause.kind() == ErrorKind::Io => return Err(cause),
            _ => return Ok(Self::Unknown),
        };
        let provenance = store.provenance()?;
        if provenance.input_names() == [SourceFile::name_of(input)] {
            Ok(Self::Own(provenance))
        } else {
            Ok(Self::Another(provenance))
        }
    }
}
