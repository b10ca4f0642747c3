//! The names in the options, for files that do not all have the same variables.
//!
//! A name that one file lacks means nothing for that file. A name that all lack is a mistake, which
//! could leave a variable with the wrong bound. So that is refused before anything is packed.

use std::{collections::BTreeSet, path::Path};

use fieldpack_dataset::Dataset;
use fieldpack_runtime::{Context, Result, error, nearest_name, parallel};

use super::{TreeFile, options::EachOptions};
use crate::{Crop, PackOptions, crop::dimensions_of, form::KnownNames, open_with};

/// How many files are opened at a time, for each thread, in the search for the names.
const FILES_PER_THREAD: usize = 4;

/// `options` with only the names that `dataset` has.
pub(super) fn narrowed(options: &PackOptions, dataset: &Dataset) -> PackOptions {
    let known = KnownNames::of(&[dataset]);
    let is_known = |name: &String| known.matching(name).is_ok();
    let dimensions = dimensions_of(dataset);
    let mut narrowed = options.clone();
    for names in [&mut narrowed.variables, &mut narrowed.skip] {
        names.retain(is_known);
        // Their order means nothing, and must not make a store seem out of date.
        names.sort();
        names.dedup();
    }
    for bounds in [&mut narrowed.bounds, &mut narrowed.file_bounds] {
        bounds.retain(|(name, _)| is_known(name));
    }
    narrowed.region = options
        .region
        .as_ref()
        .and_then(|region| region.narrowed(|dim| dimensions.contains(dim)));
    narrowed
}

/// The names that some options have, or that some files have.
#[derive(Default)]
struct Names {
    variables: BTreeSet<String>,
    dimensions: BTreeSet<String>,
}

impl Names {
    fn in_options(options: &PackOptions) -> Self {
        let bounds = options.bounds.iter().chain(&options.file_bounds);
        let chosen = options.variables.iter().chain(&options.skip);
        let dimensions = options.region.iter().flat_map(Crop::dimensions);
        Self {
            variables: bounds
                .map(|(name, _)| name)
                .chain(chosen)
                .cloned()
                .collect(),
            dimensions: dimensions.map(String::from).collect(),
        }
    }

    fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.dimensions.is_empty()
    }
}

/// Opens files until each name in the options has been found, which is mostly in the first.
pub(super) fn refuse_unknown_names(
    files: &[TreeFile],
    options: &EachOptions,
    folder: &Path,
) -> Result<()> {
    let mut missing = Names::in_options(&options.pack);
    let mut seen = Names::default();
    for batch in files.chunks(FILES_PER_THREAD * parallel::threads()) {
        if missing.is_empty() {
            break;
        }
        // A file that does not open will be reported in its turn.
        let open =
            |file: &TreeFile| Ok(open_with(std::slice::from_ref(&file.input), &options.open).ok());
        for dataset in parallel::map(batch.iter(), open)?.into_iter().flatten() {
            let found = Names::in_options(&narrowed(&options.pack, &dataset));
            missing.variables = &missing.variables - &found.variables;
            missing.dimensions = &missing.dimensions - &found.dimensions;
            seen.variables.extend(dataset.variables().map(String::from));
            seen.dimensions.extend(dimensions_of(&dataset));
        }
    }
    if seen.variables.is_empty() {
        return Ok(());
    }
    let refusal = match (missing.variables.first(), missing.dimensions.first()) {
        (Some(pattern), _) if pattern.contains(['*', '?']) => {
            error!(UnknownName, "no variable matches {pattern:?}")
        }
        (Some(name), _) => {
            nearest_name("variable", name, seen.variables.iter().map(String::as_str))
        }
        (_, Some(name)) => nearest_name(
            "dimension",
            name,
            seen.dimensions.iter().map(String::as_str),
        ),
        (None, None) => return Ok(()),
    };
    Err(refusal).about(format_args!("in all of {}", folder.display()))
}
