//! Checks a store: that all of it reads, and that it is within its bounds of a source.

use std::path::Path;

use fieldpack_array::{Array, Element, Region, with_float};
use fieldpack_model::{Context, Dataset, Field, Result, bail, ensure, parallel};
use fieldpack_zarr::{Bound, Errors, Fidelity, Record};

use crate::{
    Progress,
    form::{self, Plan, Role, distributions_name},
    open::open_store,
};

const TILE_BYTES: usize = 1 << 20;

/// What [`verify`] found, if it found no fault.
#[derive(Clone, Debug, Default)]
pub struct Verified {
    /// The arrays that were read in full.
    pub arrays: usize,
    /// How many of those have no checksums, so that only their decoding was checked.
    pub unchecked: usize,
    /// The size of their values.
    pub bytes: u64,
    /// The variables that were compared with the source.
    pub compared: Vec<Compared>,
    /// The source's variables that the store lacks.
    pub left_out: Vec<String>,
}

/// A variable that keeps its bound.
#[derive(Clone, Debug)]
pub struct Compared {
    /// Its name.
    pub name: String,
    /// What it was packed with.
    pub record: Record,
    /// The largest errors found now.
    pub errors: Errors,
}

/// Reads and decodes every chunk of the store at `path`. With a `source`, also compares every value
/// with that, against the bound that the store records. The first fault is the error.
pub fn verify(
    path: impl AsRef<Path>,
    source: Option<&Dataset>,
    progress: Progress,
) -> Result<Verified> {
    let store = open_store(path.as_ref())?;
    store.unreadable.first().map_or(Ok(()), |entry| Err(entry.1.clone()))?;
    let arrays = store
        .arrays
        .iter()
        .map(|(path, metadata)| store.field(path, metadata))
        .collect::<Result<Vec<_>>>()?;
    let total: u64 = arrays
        .iter()
        .filter(|array| !array.is_sparse())
        .fold(0, |total, array| total.saturating_add(array.byte_size()));
    let mut progress =
        crate::counting(total.saturating_mul(1 + u64::from(source.is_some())), progress);

    let unchecked = store
        .arrays
        .iter()
        .filter(|(_, metadata)| !metadata.codec_names().iter().any(|name| name == "crc32c"))
        .count();
    let mut verified = Verified { arrays: arrays.len(), unchecked, ..Verified::default() };
    for array in &arrays {
        let read = |tile: Region, values: &mut Array| {
            array.read_reusing(&tile, values).map(|()| values.bytes().len() as u64)
        };
        parallel::pipeline(array.tiles(TILE_BYTES)?, read, |bytes| {
            verified.bytes += bytes;
            progress(bytes)
        })?;
    }
    let stored = form::restore(&store, crate::OpenOptions::default()).about(store.name())?;
    for step in 0..stored.step_count() {
        stored.step(step)?.refined_mesh().ok().map(|mesh| mesh.leaves()).transpose()?;
    }
    source
        .map_or(Ok(()), |source| compare_all(&stored, source, &mut verified, &mut progress))
        .about(store.name())?;
    Ok(verified)
}

fn names(dataset: &Dataset) -> Vec<String> {
    dataset
        .variables()
        .map(String::from)
        .chain(dataset.populations.iter().map(|own| distributions_name(&own.name)))
        .collect()
}

fn compare_all(
    stored: &Dataset,
    source: &Dataset,
    verified: &mut Verified,
    progress: &mut dyn FnMut(u64) -> Result<()>,
) -> Result<()> {
    let times = |dataset: &Dataset| dataset.series.as_ref().map(|series| series.times().to_vec());
    ensure!(
        times(stored) == times(source),
        Damaged,
        "its {} steps are not the {} of {}",
        stored.step_count(),
        source.step_count(),
        source.name
    );
    let (kept, all) = (names(stored), names(source));
    if let Some(name) = kept.iter().find(|name| !all.contains(name)) {
        bail!(Damaged, "it has {name}, which {} lacks", source.name);
    }
    verified.left_out = all.into_iter().filter(|name| !kept.contains(name)).collect();

    let (plan, own_plan) =
        (Plan::of(source, |name| kept.iter().any(|own| own == name))?, Plan::of(stored, |_| true)?);
    let mut results: Vec<Option<Compared>> = vec![None; plan.items.len()];
    for index in 0..source.step_count() {
        let (source, stored) = (source.step(index)?, stored.step(index)?);
        for (item, result) in
            plan.items.iter().zip(&mut results).filter(|(item, _)| item.timed || index == 0)
        {
            let Some(own) = own_plan.items.iter().find(|own| own.name == item.name) else {
                bail!(Damaged, "it lacks {}", item.name)
            };
            let (original, values) = ((item.values)(&source)?, (own.values)(&stored)?);
            let record = Record::of(&values.attrs)?.unwrap_or_else(|| Record {
                bound: Bound::Lossless.to_string(),
                ..Record::default()
            });
            let errors = compare(&original, &values, &record, progress)
                .about(format_args!("{} differs from {}", item.name, source.name))?;
            let errors = result.iter().fold(errors, |errors, earlier| errors.max(earlier.errors));
            *result = (item.role != Role::Structure).then(|| Compared {
                name: item.name.clone(),
                record,
                errors,
            });
        }
    }
    verified.compared = results.into_iter().flatten().collect();
    Ok(())
}

fn compare(
    original: &Field,
    stored: &Field,
    record: &Record,
    progress: &mut dyn FnMut(u64) -> Result<()>,
) -> Result<Errors> {
    let (data_type, shape) = (original.data_type(), original.shape());
    let alike = (data_type, shape) == (stored.data_type(), stored.shape());
    ensure!(
        alike,
        Damaged,
        "it is {} {:?} instead of {data_type} {shape:?}",
        stored.data_type(),
        stored.shape()
    );

    // The record has only the largest bound of any component and file. Each has its own.
    let (abs, rel) = record.limits();
    let mut bounds = vec![abs; original.components()];
    if let (setting @ Bound::RelRange(_), None) = (record.setting()?, &record.source_bound) {
        let own = Fidelity::of(original, setting, &record.markers, &mut |_| Ok(()))?.absolute;
        bounds.iter_mut().zip(own).for_each(|(bound, own)| *bound = bound.min(own));
    }
    // Without a promise, the limit is the recorded error, which was rounded.
    let slack = if record.abs_bound.or(record.rel_bound).is_none() || record.source_bound.is_some()
    {
        1.0 + 1e-6
    } else {
        1.0
    };
    let check = |tile: Region, (): &mut ()| {
        let (expected, found) = (original.read(&tile)?, stored.read(&tile)?);
        let (size, mut errors) = (data_type.size(), Errors::default());
        let differs = |&at: &usize| {
            expected.bytes()[at * size..][..size] != found.bytes()[at * size..][..size]
        };
        let fault = if expected.bytes() == found.bytes() {
            None
        } else if record.is_lossless() || !data_type.is_float() {
            (0..tile.len()).find(differs)
        } else {
            let bounds = &bounds[original.component_axis().map_or(0..1, |axis| tile.range(axis))];
            with_float!(data_type, T => {
                let pairs = expected.values::<T>().iter().zip(found.values::<T>()).zip(bounds.iter().cycle());
                pairs.enumerate().position(|(at, ((&expected, &found), bound))| {
                    let (expected, found) = (Element::to_f64(expected), Element::to_f64(found));
                    if [expected, found].iter().any(|value| !value.is_finite() || record.markers.contains(value)) {
                        return differs(&at);
                    }
                    errors = errors.max(Errors::between(expected, found));
                    (found - expected).abs() > (bound + rel * expected.abs()) * slack
                })
            })
        };
        let Some(at) = fault else { return Ok((errors, found.bytes().len() as u64)) };
        let [expected, found] =
            [expected, found].map(|values| values.to_f64()[at * size / data_type.part_size()]);
        bail!(
            Damaged,
            "at {:?} it has {found:e} for {expected:e}, outside its bound ({})",
            tile.index_at(at),
            record.bound
        )
    };
    let mut largest = Errors::default();
    parallel::pipeline(stored.tiles(TILE_BYTES)?, check, |(errors, bytes)| {
        largest = largest.max(errors);
        progress(bytes)
    })?;
    Ok(largest)
}
