//! Compares every value of a store with its source, wave by wave.

use std::collections::HashMap;

use fieldpack_array::{Array, Region, tile_shape};
use fieldpack_bound::{Bound, Differences, Errors, Outside, Tolerance, fraction_of_range};
use fieldpack_model::{
    Dataset, Error, Field, Record, Result, bail, ensure, error, markers::Ordinary, parallel,
};
use fieldpack_zarr::SHARD_BYTES;

use super::{Compared, TILE_BYTES};
use crate::{
    form::{Item, Plan, Role, stored_names},
    waves::{self, Surveyed, Weight},
};

/// A store and its source, which have the same steps.
pub(super) struct Comparison<'a> {
    stored: &'a Dataset,
    source: &'a Dataset,
    /// The variables and distributions of the store.
    pub names: Vec<String>,
    /// Those that only the source has.
    pub left_out: Vec<String>,
    pairs: Vec<Pair>,
}

/// An item of the source, and the same in the store.
struct Pair {
    original: Item,
    stored: Item,
}

/// One pair in one step.
struct Unit {
    /// Its index among the pairs.
    pair: usize,
    original: Field,
    stored: Field,
    record: Record,
    /// The values that were allowed to change.
    ordinary: Ordinary,
    /// The absolute bound of each component.
    bounds: Vec<f64>,
    /// Whether the fields are, or are to be, loaded into memory.
    is_held: bool,
}

/// One thread's memory.
#[derive(Default)]
struct Buffers {
    as_read: Array,
    original: Array,
    stored: Array,
}

impl<'a> Comparison<'a> {
    pub(super) fn new(stored: &'a Dataset, source: &'a Dataset) -> Result<Self> {
        let times = |dataset: &'a Dataset| dataset.series.as_ref().map(|series| series.times());
        ensure!(
            times(stored) == times(source),
            Damaged,
            "its {} steps are not the {} of {}",
            stored.step_count(),
            source.step_count(),
            source.name
        );
        let names = stored_names(stored);
        let mut left_out = stored_names(source);
        if let Some(name) = names.iter().find(|name| !left_out.contains(name)) {
            bail!(Damaged, "it has {name}, which {} lacks", source.name);
        }
        left_out.retain(|name| !names.contains(name));

        let items = |dataset: &'a Dataset| -> Result<Vec<Item>> {
            Ok(Plan::of(
                &*dataset.step(0)?,
                source.series.as_ref().map(|series| series.timeline()),
                &names,
                false,
            )
            .items)
        };
        let mut stored_items: HashMap<String, Item> =
            items(stored)?.into_iter().map(|item| (item.key(), item)).collect();
        let mut pairs = Vec::new();
        for original in items(source)? {
            let Some(stored) = stored_items.remove(&original.key()) else {
                bail!(Damaged, "it lacks {}", original.name)
            };
            pairs.push(Pair { original, stored });
        }
        Ok(Self { stored, source, names, left_out, pairs })
    }

    /// Returns the largest errors of each variable, or the first fault.
    pub(super) fn run(&self, progress: &mut dyn FnMut(u64) -> Result<()>) -> Result<Vec<Compared>> {
        let mut results: Vec<Option<Compared>> = vec![None; self.pairs.len()];
        for batch in waves::batches(0..self.source.step_count()) {
            let steps = parallel::map(batch, |index| self.open_step(index))?;
            for mut wave in waves::cut(steps.into_iter().flatten().collect(), Unit::weight) {
                parallel::map(wave.iter_mut(), |unit| self.prepare(unit))?;
                find_own_bounds(&mut wave, progress)?;
                let errors = self.compare_wave(&wave, progress)?;
                for (unit, errors) in wave.into_iter().zip(errors) {
                    let item = &self.pairs[unit.pair].original;
                    if item.role == Role::Structure {
                        continue;
                    }
                    let first = Compared { name: item.name.clone(), record: unit.record, errors };
                    let result = results[unit.pair].get_or_insert(first);
                    result.errors = result.errors.max(errors);
                }
            }
        }
        Ok(results.into_iter().flatten().collect())
    }

    fn open_step(&self, index: usize) -> Result<Vec<Unit>> {
        let source_step = self.source.step(index)?;
        let stored_step = self.stored.step(index)?;
        let mut units = Vec::new();
        for (number, pair) in self.pairs.iter().enumerate() {
            if !pair.original.is_timed && index > 0 {
                continue;
            }
            let original = (pair.original.get)(&source_step)?;
            let stored = (pair.stored.get)(&stored_step)?;
            let record = stored.meaning.record.clone().unwrap_or_else(Record::lossless);
            let ordinary = Ordinary::declared(&original, &record.markers);
            let is_read_twice = fraction_of_own_range(&record).is_some();
            let is_held = pair.original.role != Role::Structure
                && waves::is_worth_holding(&original, is_read_twice);
            let bounds = vec![record.limits().0; original.components()];
            units.push(Unit { pair: number, original, stored, record, ordinary, bounds, is_held });
        }
        Ok(units)
    }

    /// Turns a unit's fields into the values to compare.
    fn prepare(&self, unit: &mut Unit) -> Result<()> {
        let pair = &self.pairs[unit.pair];
        if unit.is_held {
            unit.original = unit.original.loaded()?;
            if pair.stored.role == Role::Refined {
                unit.stored = unit.stored.loaded()?;
            }
        }
        unit.original = pair.original.values(&unit.original)?;
        unit.stored = pair.stored.values(&unit.stored)?;
        let form = |field: &Field| format!("{} {:?}", field.data_type(), field.shape());
        let found = form(&unit.stored);
        let expected = form(&unit.original);
        if found != expected {
            return Err(self.difference(unit, format!("it is {found} instead of {expected}")));
        }
        Ok(())
    }

    fn difference(&self, unit: &Unit, how: String) -> Error {
        let name = &self.pairs[unit.pair].original.name;
        error!(Damaged, "{name} differs from {}: {how}", self.source.name)
    }

    /// The largest errors of each unit.
    fn compare_wave(
        &self,
        wave: &[Unit],
        progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<Vec<Errors>> {
        let tiles_of = |(index, unit): (usize, &Unit)| unit.tiles().map(move |tile| (index, tile));
        let compare = |(index, tile): (usize, Region), buffers: &mut Buffers| {
            let errors = self.compare_tile(&wave[index], &tile, buffers)?;
            Ok((index, errors, buffers.stored.bytes().len() as u64))
        };
        let mut largest = vec![Errors::default(); wave.len()];
        let tiles = wave.iter().enumerate().flat_map(tiles_of);
        parallel::pipeline(tiles, compare, |(index, errors, bytes)| {
            largest[index] = largest[index].max(errors);
            progress(bytes)
        })?;
        Ok(largest)
    }

    fn compare_tile(&self, unit: &Unit, tile: &Region, buffers: &mut Buffers) -> Result<Errors> {
        let Buffers { as_read, original, stored } = buffers;
        let data_type = unit.stored.data_type();
        // Each side is read in its own order, and one of them is then turned as a whole.
        let axes = unit.stored.planar_axes();
        stored.reuse(data_type, &tile.shape, &axes)?;
        unit.stored.read_into(tile, &mut stored.view_mut())?;
        unit.original.read_reusing(tile, as_read)?;
        if as_read.layout().is_dense_in(&axes) {
            std::mem::swap(as_read, original);
        } else {
            original.reuse(data_type, &tile.shape, &axes)?;
            original.view_mut().copy_from(&as_read.view());
        }

        let components = unit.stored.components_in(tile);
        let plane_size = stored.bytes().len() / components.len();
        let planes = original.bytes().chunks(plane_size).zip(stored.bytes().chunks(plane_size));
        let mut errors = Errors::default();
        for (plane, (expected, found)) in planes.enumerate() {
            match unit.compare_plane(expected, found, components.start + plane) {
                Ok(found) => errors = errors.max(found),
                Err(Outside { index }) => {
                    let element = plane * plane_size / data_type.size() + index;
                    let number = element * data_type.size() / data_type.part_size();
                    let how = format!(
                        "at {:?} it has {:e} for {:e}, outside its bound ({})",
                        index_in_order(tile, &axes, element),
                        stored.to_f64()[number],
                        original.to_f64()[number],
                        unit.record.bound
                    );
                    return Err(self.difference(unit, how));
                }
            }
        }
        Ok(errors)
    }
}

impl Unit {
    fn weight(&self) -> Weight {
        let size = self.original.stored_size();
        if self.is_held {
            Weight { held: 2 * size, streamed: 0 }
        } else {
            Weight { held: 0, streamed: size }
        }
    }

    /// Tiles that take in whole chunks of both sides, as far as memory allows.
    fn tiles(&self) -> impl Iterator<Item = Region> + use<> {
        let shape = self.stored.shape();
        let size = self.stored.data_type().size();
        let chunk = self.stored.tiling().granule;
        let smallest = self.original.tile_of_chunks(&chunk, shape, SHARD_BYTES / size);
        let axes = self.original.tiling().axes;
        Region::whole(shape).tiles(&tile_shape(&smallest, shape, &axes, TILE_BYTES / size))
    }

    fn compare_plane(
        &self,
        expected: &[u8],
        found: &[u8],
        component: usize,
    ) -> Result<Errors, Outside> {
        let record = &self.record;
        let data_type = self.stored.data_type();
        if expected == found {
            return Ok(Errors::default());
        }
        if record.is_lossless() || !data_type.is_float() {
            let first_byte = expected.iter().zip(found).position(|(a, b)| a != b).unwrap_or(0);
            return Err(Outside { index: first_byte / data_type.size() });
        }
        // Without a promise, the limit is the recorded error, which was rounded. So are sums of bounds.
        let has_promise = record.abs_bound.or(record.rel_bound).is_some();
        let slack = if has_promise && record.source_bound.is_none() { 1.0 } else { 1.0 + 1e-6 };
        let tolerance = Tolerance {
            absolute: (self.bounds[component] * slack).min(f64::MAX),
            relative: record.limits().1 * slack,
        };
        fieldpack_bound::compare(data_type, expected, found, tolerance, &self.ordinary)
            .map(|found: Differences| found.errors)
    }
}

/// The fraction of its range that each component of each step was held to, if it was so. The record
/// has only the largest of those bounds.
fn fraction_of_own_range(record: &Record) -> Option<f64> {
    match record.bound.parse() {
        Ok(Bound::RelRange(fraction)) if record.source_bound.is_none() => Some(fraction),
        _ => None,
    }
}

/// Tightens the bounds that come from the range to those that `pack` had.
fn find_own_bounds(wave: &mut [Unit], progress: &mut dyn FnMut(u64) -> Result<()>) -> Result<()> {
    let mut units = Vec::new();
    for unit in wave.iter_mut().filter(|unit| unit.original.data_type().is_float()) {
        units.extend(fraction_of_own_range(&unit.record).map(|fraction| (unit, fraction)));
    }
    let mut surveyed = Vec::new();
    for (unit, _) in &units {
        surveyed.push(Surveyed { values: &unit.original, declared: &unit.ordinary });
    }
    let surveys = waves::survey(&surveyed, &mut |_| progress(0))?;
    for ((unit, fraction), components) in units.into_iter().zip(surveys) {
        for (bound, survey) in unit.bounds.iter_mut().zip(components) {
            // The record lists the markers, so whatever else looks like one was taken as data.
            *bound = bound.min(fraction_of_range(fraction, survey.extremes_without(&[])));
        }
    }
    Ok(())
}

/// The index of the element that comes at `position` in `tile`, whose `axes` are in this order.
fn index_in_order(tile: &Region, axes: &[usize], mut position: usize) -> Vec<usize> {
    let mut index = tile.start.clone();
    for &axis in axes.iter().rev() {
        index[axis] += position % tile.shape[axis];
        position /= tile.shape[axis];
    }
    index
}
