//! Opens any input as a dataset: a file, a store, or several of them in order of time.
//!
//! | Module | Does |
//! |---|---|
//! | [`single`] | Opens one input. [`formats`] tells a file's format from its content |
//! | [`folder`] | Finds the inputs in a folder |
//! | [`series`] | Stacks inputs that are at one time each. [`clock`] and [`order`] put them in order |
//! | [`join`] | Joins inputs that have a time axis |
//! | [`overview`], [`agreement`] | Make the variables of several inputs fit together, in both cases |
//! | [`align`], [`timed`] | Do that for a store and a source, to append or to verify |

mod agreement;
mod align;
mod clock;
mod folder;
mod formats;
mod input;
mod join;
mod numbered_name;
mod order;
mod overview;
mod series;
mod single;
mod timed;
mod vlsv;
mod zipped;

use std::path::{Path, PathBuf};

use fieldpack_dataset::Dataset;
pub(crate) use fieldpack_formats::has_extension;
use fieldpack_runtime::{Context, Result, ensure};

pub(crate) use self::{
    align::{Alignment, ready_to_grow},
    formats::is_in_known_format,
    join::{TimeAxis, all_attributes, owner_of_attribute},
    numbered_name::NumberedName,
    single::storage_at,
    timed::sources_of,
};
use self::{input::Input, single::open_one};
use crate::OpenOptions;

/// Opens a file, a store or its URL, or all the inputs in a folder as one. Values are read when they
/// are asked for.
pub fn open(path: impl AsRef<Path>) -> Result<Dataset> {
    open_with(&[path.as_ref().to_owned()], &OpenOptions::default())
}

/// As [`open`], with options and any number of inputs, which are put in order of time.
///
/// Inputs that have a time axis are joined along it. Others become the steps of a series.
pub fn open_with(paths: &[PathBuf], options: &OpenOptions) -> Result<Dataset> {
    ensure!(!paths.is_empty(), Usage, "there is no input");
    let mut all_paths = Vec::new();
    for path in paths {
        let in_folder = folder::inputs_in(path).about(path.display())?;
        if in_folder.is_empty() {
            if paths.len() == 1 {
                return open_one(path, options);
            }
            all_paths.push(path.clone());
        }
        all_paths.extend(in_folder);
    }

    let inputs = Input::all_at(&all_paths, options);
    if TimeAxis::of(&inputs[0].open()?).is_some()
        && let Some(joined) = join::open(&inputs)?
    {
        return Ok(joined);
    }
    series::open(&inputs)
}
