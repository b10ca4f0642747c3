//! Compares every value of a store with its source, wave by wave.

use std::collections::{BTreeSet, HashMap};

use fieldpack_array::{Array, Region, tile_shape};
use fieldpack_bound::{Bound, Differences, Outside, Tolerance, fraction_of_range};
use fieldpack_dataset::{Dataset, Field, Record, markers::Ordinary};
use fieldpack_runtime::{Error, Result, bail, error, parallel};
use fieldpack_zarr::SHARD_BYTES;

use super::{Compared, TILE_BYTES, Verified, VerifyOptions, outline};
use crate::{
    form::{Item, Plan, Role, stored_names},
    waves::{self, Surveyed, Weight},
};

/// A store and its source, which have the same steps.
pub(super) struct Comparison<'a> {
    stored: &'a Dataset,
    /// Whether the store's format promises to keep signs, and to leave exact what is not data.
    keeps_meaning: bool,
    source: &'a Dataset,
    /// The variables and distributions that are compared.
    pub names: BTreeSet<String>,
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
    /// `format` is that of the store, if it is ours.
    pub(super) fn new(
        stored: &'a Dataset,
        format: Option<u64>,
        source: &'a Dataset,
        options: &VerifyOptions,
    ) -> Result<Self> {
        outline::compare_steps(stored, source)?;
        let names = outline::names_to_compare(stored, source, options)?;
        let timeline = source.series.as_ref().map(|series| series.timeline());
        let plan = Plan::of(&*source.step(0)?, timeline, &names, false);
        // With the variables that say where those are.
        let names = plan.names();
        let of_store = Plan::of(
            &*stored.step(0)?,
            timeline,
            &Vec::from_iter(names.clone()),
            false,
        );

        let mut stored_items: HashMap<String, Item> = of_store
            .items
            .into_iter()
            .map(|item| (item.key(), item))
            .collect();
        let mut pairs = Vec::new();
        for original in plan.items {
            let Some(stored) = stored_items.remove(&original.key()) else {
                bail!(
                    Damaged,
                    "it lacks {}, which {} has",
                    original.name,
                    source.name
                )
            };
            pairs.push(Pair { original, stored });
        }
        Ok(Self {
            stored,
            keeps_meaning: format != Some(1),
            source,
            names,
            pairs,
        })
    }

    /// Adds the largest errors of each variable to `verified`, or returns the first fault.
    pub(super) fn run(
        &self,
        verified: &mut Verified,
        progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<()> {
        let mut results: Vec<Option<(Record, Differences)>> = vec![None; self.pairs.len()];
        for batch in waves::batches(0..self.source.step_count()) {
            let steps = parallel::map(batch, |index| self.open_step(index))?;
            for mut wave in waves::cut(steps.into_iter().flatten().collect(), Unit::weight) {
                parallel::map(wave.iter_mut(), |unit| self.prepare(unit))?;
                find_own_bounds(&mut wave, progress)?;
                let found = self.compare_wave(&wave, progress)?;
                for (unit, differences) in wave.into_iter().zip(found) {
                    let (_, all) = results[unit.pair].get_or_insert((unit.record, differences));
                    all.merge(differences);
                }
            }
        }

        for (Pair { original: item, .. }, result) in self.pairs.iter().zip(results) {
            let Some((record, differences)) = result.filter(|_| item.role != Role::Structure)
            else {
                continue;
            };
            if differences.breaks_signs()
                || differences.turns_negative && item.role == Role::Distributions
            {
                let fault = format!("{} has lost zeros or has new negative values", item.name);
                // What was repacked may have been so already.
                if self.keeps_meaning && record.source_bound.is_none() {
                    bail!(Damaged, "{fault}, unlike {}", self.source.name);
                }
                verified.warnings.push(format!(
                    "{fault}, within its bound: pack its source again to keep them"
                ));
            }
            if !self.keeps_meaning && !item.is_data && differences.errors.absolute > 0.0 {
                let name = &item.name;
                let fault = format!(
                    "{name} is rounded, within its bound: pack its source again to keep it exact"
                );
                verified.warnings.push(fault);
            }
            verified.compared.push(Compared {
                name: item.name.clone(),
                record,
                errors: differences.errors,
            });
        }
        verified.left_out = stored_names(self.source);
        verified.left_out.retain(|name| !self.names.contains(name));
        Ok(())
    }

    fn open_step(&self, index: usize) -> Result<Vec<Unit>> {
        let source_step = self.source.step(index)?;
        let stored_step = self.stored.step(index)?;
        outline::compare_descriptions(&stored_step, &source_step, &self.names)?;
        let mut units = Vec::new();
        for (number, pair) in self.pairs.iter().enumerate() {
            if !pair.original.is_timed && index > 0 {
                continue;
            }
            let original = (pair.original.get)(&source_step)?;
            let stored = (pair.stored.get)(&stored_step)?;
            let record = stored
                .meaning
                .record
                .clone()
                .unwrap_or_else(Record::lossless);
            let ordinary = Ordinary::declared(&original, &record.markers);
            let is_read_twice = fraction_of_own_range(&record).is_some();
            let is_held = pair.original.role != Role::Structure
                && waves::is_worth_holding(&original, is_read_twice);
            let bounds = vec![record.limits().absolute; original.components()];
            units.push(Unit {
                pair: number,
                original,
                stored,
                record,
                ordinary,
                bounds,
                is_held,
            });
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
        } else {
            unit.original = unit.original.keeping_huge_granules();
        }
        unit.original = pair.original.values(&unit.original)?;
        unit.stored = pair.stored.values(&unit.stored)?;
        let form = |field: &Field| format!("{} {:?}", field.data_type(), field.shape());
        let found = form(&unit.stored);
        let expected = form(&unit.original);
        if found != expected {
            return Err(self.difference(unit, format!("it is {found} instead of {expected}")));
        }
        outline::compare_dims(&unit.stored, &unit.original)
            .map_err(|how| self.difference(unit, how))
    }

    fn difference(&self, unit: &Unit, how: String) -> Error {
        let name = &self.pairs[unit.pair].original.name;
        error!(Damaged, "{name} differs from {}: {how}", self.source.name)
    }

    /// How each unit differs, within its bound.
    fn compare_wave(
        &self,
        wave: &[Unit],
        progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<Vec<Differences>> {
        let tiles_of = |(index, unit): (usize, &Unit)| unit.tiles().map(move |tile| (index, tile));
        let compare = |(index, tile): (usize, Region), buffers: &mut Buffers| {
            let found = self.compare_tile(&wave[index], &tile, buffers)?;
            Ok((index, found, buffers.stored.bytes().len() as u64))
        };
        let mut all = vec![Differences::default(); wave.len()];
        let tiles = wave.iter().enumerate().flat_map(tiles_of);
        parallel::pipeline_with_scratch(tiles, compare, |(index, found, bytes)| {
            all[index].merge(found);
            progress(bytes)
        })?;
        Ok(all)
    }

    fn compare_tile(
        &self,
        unit: &Unit,
        tile: &Region,
        buffers: &mut Buffers,
    ) -> Result<Differences> {
        let Buffers {
            as_read,
            original,
            stored,
        } = buffers;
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
        let planes = original
            .bytes()
            .chunks(plane_size)
            .zip(stored.bytes().chunks(plane_size));
        let mut all = Differences::default();
        for (plane, (expected, found)) in planes.enumerate() {
            match unit.compare_plane(expected, found, components.start + plane) {
                Ok(found) => all.merge(found),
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
        Ok(all)
    }
}

impl Unit {
    fn weight(&self) -> Weight {
        let weight = Weight::of(&self.original, self.is_held);
        Weight {
            held: 2 * weight.held,
            ..weight
        }
    }

    /// Tiles that take in whole chunks of both sides, as far as memory allows.
    fn tiles(&self) -> impl Iterator<Item = Region> + use<> {
        let shape = self.stored.shape();
        let size = self.stored.data_type().size();
        let chunk = self.stored.tiling().granule;
        let smallest = self
            .original
            .tile_of_chunks(&chunk, shape, SHARD_BYTES / size);
        let tiling = self.original.tiling();
        let tile = tile_shape(&smallest, shape, &tiling.axes, TILE_BYTES / size);
        let whole = Region::whole(shape);
        let places = whole.cells_by_granule(&tile, &tiling.granule);
        places.map(move |place| Region::cell(&place, &tile).intersect(&whole))
    }

    fn compare_plane(
        &self,
        expected: &[u8],
        found: &[u8],
        component: usize,
    ) -> Result<Differences, Outside> {
        let record = &self.record;
        let data_type = self.stored.data_type();
        if record.is_lossless() || !data_type.is_float() {
            if expected == found {
                return Ok(Differences::default());
            }
            let first_byte = expected
                .iter()
                .zip(found)
                .position(|(a, b)| a != b)
                .unwrap_or(0);
            return Err(Outside {
                index: first_byte / data_type.size(),
            });
        }
        // Without a promise, the limit is the recorded error, which was rounded. So are sums of bounds.
        let has_promise = record.abs_bound.or(record.rel_bound).is_some();
        let slack = if has_promise && record.source_bound.is_none() {
            1.0
        } else {
            1.0 + 1e-6
        };
        let tolerance = Tolerance {
            absolute: (self.bounds[component] * slack).min(f64::MAX),
            relative: record.limits().relative * slack,
        };
        fieldpack_bound::compare(data_type, expected, found, tolerance, &self.ordinary)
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
    for unit in wave
        .iter_mut()
        .filter(|unit| unit.original.data_type().is_float())
    {
        units.extend(fraction_of_own_range(&unit.record).map(|fraction| (unit, fraction)));
    }
    let mut surveyed = Vec::new();
    for (unit, _) in &units {
        surveyed.push(Surveyed {
            values: &unit.original,
            declared: &unit.ordinary,
        });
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
