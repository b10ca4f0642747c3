//! Compares the values of one stored field in one step with their originals, tile by tile.
//!
//! Ordinary values must be within the bound that the store records. All others, such as NaN, fill
//! markers and integers, must have the same bits.

use fieldpack_array::{Array, Region, tile_shape};
use fieldpack_bound::{Bound, Differences, Outside, Tolerance, fraction_of_range};
use fieldpack_dataset::{
    Field, Record,
    markers::{Ordinary, Survey},
};
use fieldpack_runtime::{Error, Result, error};
use fieldpack_zarr::SHARD_BYTES;

use crate::{form::is_made_up_dim, waves::scan::Scanned};

const TILE_BYTES: usize = 1 << 20;
/// A limit that was rounded when it was worked out or written is widened by this factor.
const ROUNDING_SLACK: f64 = 1.0 + 1e-6;

/// What the store's record allows the values of one field in one step.
pub(super) struct Allowance {
    pub record: Record,
    /// The values that were allowed to change.
    pub ordinary: Ordinary,
    /// The absolute bound of each component.
    absolute: Vec<f64>,
    /// Whether the original has all the values whose range gave the bound.
    pub knows_range: bool,
}

impl Allowance {
    /// A `stored` field without a record is taken to be lossless.
    pub(super) fn new(stored: &Field, original: &Field) -> Self {
        let record = stored
            .meaning
            .record
            .clone()
            .unwrap_or_else(Record::lossless);
        // The limits count a floor as an absolute part, which allows more than was promised.
        let without_floor = Record {
            floor: None,
            ..record.clone()
        };
        Self {
            ordinary: Ordinary::declared(original, &record.markers),
            absolute: vec![without_floor.limits().absolute; original.components()],
            knows_range: true,
            record,
        }
    }

    /// The fraction of its range that each component of each step was held to, if it was so. The
    /// record has only the largest of those bounds, so the others must be found again.
    pub(super) fn fraction_of_range(&self) -> Option<f64> {
        match self.record.bound.parse() {
            Ok(Bound::RelRange(fraction))
                if self.knows_range && self.record.source_bound.is_none() =>
            {
                Some(fraction)
            }
            _ => None,
        }
    }

    /// Lowers the bound of each component to the one that its range gave when it was packed.
    pub(super) fn tighten_to_ranges(&mut self, components: &[Survey]) {
        let Some(fraction) = self.fraction_of_range() else {
            return;
        };
        for (bound, survey) in self.absolute.iter_mut().zip(components) {
            // The record lists the markers, so whatever else looks like one was taken as data.
            *bound = bound.min(fraction_of_range(fraction, survey.extremes_without(&[])));
        }
    }

    fn tolerance(&self, component: usize) -> Tolerance {
        let record = &self.record;
        // Without a promise, the limit is the recorded error, which was rounded. So is the sum of
        // the bounds of a repacked store.
        let has_promise = record.abs_bound.is_some() || record.rel_bound.is_some();
        let is_exact = has_promise && record.source_bound.is_none();
        let slack = if is_exact { 1.0 } else { ROUNDING_SLACK };
        Tolerance {
            absolute: (self.absolute[component] * slack).min(f64::MAX),
            relative: record.limits().relative * slack,
            floor: record.floor.unwrap_or(0.0),
        }
    }
}

/// One field of one step, on both sides.
pub(super) struct ValuePair<'a> {
    /// The names of the field and of the source, for errors.
    pub name: &'a str,
    pub source_name: &'a str,
    pub original: Field,
    pub stored: Field,
    pub allowance: Allowance,
}

/// One thread's memory.
#[derive(Default)]
pub(super) struct Buffers {
    /// The original values in their source's order of axes.
    as_read: Array,
    /// These two have the same order, with one component after another.
    original: Array,
    stored: Array,
}

impl ValuePair<'_> {
    /// Refuses another type, shape or name of a dimension. Names that were made up do not count.
    pub(super) fn check_form(&self) -> Result<()> {
        let form = |field: &Field| format!("{} {:?}", field.data_type(), field.shape());
        let found = form(&self.stored);
        let expected = form(&self.original);
        if found != expected {
            return Err(self.fault(format!("it is {found} instead of {expected}")));
        }

        let found = self.stored.dims();
        let expected = self.original.dims();
        let mut pairs = found.iter().zip(expected);
        if !pairs.all(|(found, expected)| found == expected || is_made_up_dim(expected)) {
            return Err(self.fault(format!(
                "its dimensions are {found:?} instead of {expected:?}"
            )));
        }
        Ok(())
    }

    /// The original values, for finding their ranges.
    pub(super) fn scanned_original(&self) -> Scanned {
        Scanned {
            values: self.original.clone(),
            ordinary: self.allowance.ordinary.clone(),
        }
    }

    /// Tiles that take in whole chunks of both sides, as far as memory allows.
    pub(super) fn tiles(&self) -> impl Iterator<Item = Region> + use<> {
        let shape = self.stored.shape();
        let value_size = self.stored.data_type().size();
        let stored_chunk = self.stored.tiling().granule;
        let smallest = self
            .original
            .tile_of_chunks(&stored_chunk, shape, SHARD_BYTES / value_size);
        let tiling = self.original.tiling();
        let tile = tile_shape(&smallest, shape, &tiling.axes, TILE_BYTES / value_size);
        let whole = Region::whole(shape);
        let indices = whole.cells_by_granule(&tile, &tiling.granule);
        indices.map(move |index| Region::cell(&index, &tile).intersect(&whole))
    }

    pub(super) fn byte_size_of(&self, tile: &Region) -> u64 {
        (tile.len() * self.stored.data_type().size()) as u64
    }

    /// How the values of `tile` differ, if all are as the record allows.
    pub(super) fn compare_tile(&self, tile: &Region, buffers: &mut Buffers) -> Result<Differences> {
        let axes = self.stored.planar_axes();
        self.read_tile(tile, &axes, buffers)?;

        let components = self.stored.components_in(tile);
        let plane_values = tile.len() / components.len();
        let plane_bytes = plane_values * self.stored.data_type().size();
        let mut differences = Differences::default();
        for (plane, component) in components.enumerate() {
            let bytes = plane * plane_bytes..(plane + 1) * plane_bytes;
            let expected = &buffers.original.bytes()[bytes.clone()];
            let found = &buffers.stored.bytes()[bytes];
            match self.compare_plane(expected, found, component) {
                Ok(in_plane) => differences.merge(in_plane),
                Err(Outside { index }) => {
                    let position = plane * plane_values + index;
                    let index = index_at(tile, &axes, position);
                    return Err(self.outside_bound(&index, position, buffers));
                }
            }
        }
        Ok(differences)
    }

    /// Reads both sides of `tile`, with `axes` from the slowest to the fastest. Each is read in its
    /// own order, which is the cheapest, and the original is then turned as a whole if need be.
    fn read_tile(&self, tile: &Region, axes: &[usize], buffers: &mut Buffers) -> Result<()> {
        let Buffers {
            as_read,
            original,
            stored,
        } = buffers;
        let data_type = self.stored.data_type();
        stored.reuse(data_type, &tile.shape, axes)?;
        self.stored.read_into(tile, &mut stored.view_mut())?;

        self.original.read_reusing(tile, as_read)?;
        if as_read.layout().is_dense_in(axes) {
            std::mem::swap(as_read, original);
        } else {
            original.reuse(data_type, &tile.shape, axes)?;
            original.view_mut().copy_from(&as_read.view());
        }
        Ok(())
    }

    /// Compares the bytes of one component's values.
    fn compare_plane(
        &self,
        expected: &[u8],
        found: &[u8],
        component: usize,
    ) -> Result<Differences, Outside> {
        let allowance = &self.allowance;
        let data_type = self.stored.data_type();
        if data_type.is_float() && !allowance.record.is_lossless() {
            let tolerance = allowance.tolerance(component);
            let ordinary = &allowance.ordinary;
            return fieldpack_bound::compare(data_type, expected, found, tolerance, ordinary);
        }
        // Comparing whole slices is much faster than looking for the first difference.
        if expected == found {
            return Ok(Differences::default());
        }
        let pairs = expected.iter().zip(found);
        let equal_bytes = pairs
            .take_while(|(expected, found)| expected == found)
            .count();
        Err(Outside {
            index: equal_bytes / data_type.size(),
        })
    }

    /// The error for the value that has `index` in the field, and `position` in the buffers.
    fn outside_bound(&self, index: &[usize], position: usize, buffers: &Buffers) -> Error {
        // A complex value is two numbers, of which the real part is shown.
        let data_type = self.stored.data_type();
        let number = position * data_type.size() / data_type.part_size();
        self.fault(format!(
            "at {index:?} it has {:e} for {:e}, outside its bound ({})",
            buffers.stored.to_f64()[number],
            buffers.original.to_f64()[number],
            self.allowance.record.bound
        ))
    }

    fn fault(&self, how: String) -> Error {
        error!(
            Damaged,
            "{} differs from {}: {how}", self.name, self.source_name
        )
    }
}

/// The index of the value at `position` in `tile`, if `axes` run from the slowest to the fastest.
fn index_at(tile: &Region, axes: &[usize], mut position: usize) -> Vec<usize> {
    let mut index = tile.start.clone();
    for &axis in axes.iter().rev() {
        index[axis] += position % tile.shape[axis];
        position /= tile.shape[axis];
    }
    index
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    const SHAPE: [usize; 3] = [4, 5, 3];

    /// Compares vectors of ones with some that have `error` at one index, under `bound`.
    fn compare(index: &[usize], error: f32, bound: Option<f64>) -> Result<Differences> {
        let field = |values: &[f32]| {
            let array = Array::of(values, &SHAPE).unwrap();
            Field::from_array("v", array).with_dims(["x", "y", "component_3"])
        };
        let whole = Region::whole(&SHAPE);
        let mut values = vec![1.0; whole.len()];
        let original = field(&values);
        values[(index[0] * SHAPE[1] + index[1]) * SHAPE[2] + index[2]] += error;
        let mut stored = field(&values);
        stored.meaning.record = bound.map(|amount| Record {
            bound: Bound::Abs(amount).to_string(),
            abs_bound: Some(amount),
            ..Record::default()
        });

        let pair = ValuePair {
            name: "v",
            source_name: "input",
            allowance: Allowance::new(&stored, &original),
            original,
            stored,
        };
        pair.compare_tile(&whole, &mut Buffers::default())
    }

    #[test]
    fn an_error_may_reach_the_bound() {
        assert_eq!(
            compare(&[1, 2, 1], 0.25, Some(0.25))
                .unwrap()
                .errors
                .absolute,
            0.25
        );
        assert!(compare(&[1, 2, 1], 0.25 + f32::EPSILON, Some(0.25)).is_err());
    }

    #[test]
    fn the_value_outside_the_bound_is_named() {
        let mut random = Rng::with_seed(1);
        for bound in [None, Some(0.25)].repeat(20) {
            let index = SHAPE.map(|length| random.usize(..length));
            let fault = compare(&index, 0.5, bound).unwrap_err().to_string();
            let expected = format!("v differs from input: at {index:?} it has 1.5e0 for 1e0");
            assert!(fault.starts_with(&expected), "{fault}");
        }
    }
}
