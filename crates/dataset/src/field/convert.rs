//! A field in another type, and the physical values that its stored ones stand for.
//!
//! Every conversion reads a tile, widens it to `f64`, changes the values there, and narrows them
//! to the new type.

use std::sync::Arc;

use fieldpack_array::{
    Array, DataType, Element, Layout, NumberKind, Region, ViewMut, with_element, with_float,
};
use fieldpack_runtime::{Result, ensure};

use super::{Field, Placement, many::with_spare_array};
use crate::{
    meaning::{Packing, Role, ValidRange},
    patches::{Batch, Fill, Patches},
    source::{Source, Tiling},
};

/// The values that are read at a time.
const STAGED_VALUES: usize = 1 << 18;
/// The values that are widened at a time, which are few enough to stay in the fastest cache.
const WIDENED_VALUES: usize = 512;
/// The attributes that speak of stored values, and so no longer hold once those are decoded.
const STORAGE_ATTRIBUTES: [&str; 5] = [
    "scale_factor",
    "add_offset",
    "_Unsigned",
    "_FillValue",
    "missing_value",
];

/// Changes values in place.
type Change = Arc<dyn Fn(&mut [f64]) + Send + Sync>;

/// Other types, and physical values.
impl Field {
    /// The nearest values of a float type. Unless that is the field's type already, the result has
    /// no placement.
    pub fn converted(&self, data_type: DataType) -> Result<Self> {
        if data_type == self.data_type {
            return Ok(self.clone());
        }
        self.changed_as_array(data_type, Arc::new(|_| {}))
    }

    /// The values in their [units](Field::units).
    ///
    /// Those with a scale or an offset become `f64`, with NaN for fill values. Those that are meant
    /// as unsigned get that type. All others stay as they are stored.
    pub fn physical(&self) -> Result<Self> {
        let packing = self.meaning.packing;
        if packing == Packing::default() {
            return Ok(self.clone());
        }
        if let Placement::Series(steps) = &self.placement {
            return steps.map(Self::physical);
        }
        if packing.is_scaled() {
            self.decoded(DataType::F64, ValidRange::ALL)
        } else {
            Ok(self.as_unsigned())
        }
    }

    /// As [`Field::physical`], but with NaN for all that is declared missing or invalid.
    pub fn masked(&self) -> Result<Self> {
        if let Placement::Series(steps) = &self.placement {
            return steps.map(Self::masked);
        }
        let valid_range = self.meaning.valid_range;
        let markers = self.meaning.known_markers(self.data_type);
        if markers.is_empty() && valid_range == ValidRange::ALL {
            return self.physical();
        }
        self.decoded(DataType::F64, valid_range)
    }

    /// The physical values as floats of `data_type`. Fill values become NaN, and so do the stored
    /// values outside `kept`.
    pub fn decoded(&self, data_type: DataType, kept: ValidRange) -> Result<Self> {
        let stored_type = self.data_type;
        let packing = self.meaning.packing;
        let mut markers = self.meaning.known_markers(stored_type);
        for marker in &mut markers {
            *marker = packing.unsigned(*marker, stored_type);
        }
        let decode = move |values: &mut [f64]| {
            for value in values {
                let stored = packing.unsigned(*value, stored_type);
                let is_missing = markers.contains(&stored) || !kept.contains(stored);
                *value = if is_missing {
                    f64::NAN
                } else {
                    stored * packing.scale + packing.offset
                };
            }
        };
        let mut field = self.changed(data_type, Arc::new(decode))?;
        if !stored_type.is_float() {
            field.meaning.role = field.meaning.role.max(Role::Decoded);
        }
        Ok(field.described_as_physical())
    }

    /// Drops or converts all that the description says of stored values.
    fn described_as_physical(mut self) -> Self {
        let packing = self.meaning.packing;
        let mut attrs = std::mem::take(&mut self.attrs);
        attrs.retain(|name, _| !STORAGE_ATTRIBUTES.contains(&name.as_str()));
        if packing != Packing::default() {
            attrs.retain(|name, _| !ValidRange::ATTRIBUTES.contains(&name.as_str()));
        }
        self.meaning.unwritten = None;
        if let Some(record) = &mut self.meaning.record {
            record.markers.clear();
            record.max_error *= packing.scale.abs();
            record.abs_bound = record.abs_bound.map(|bound| bound * packing.scale.abs());
            record.floor = record.floor.map(|floor| floor * packing.scale.abs());
        }
        self.with_attrs(attrs)
    }

    /// `value × scale + offset` in `f64`, with the same attributes.
    pub fn rescaled(&self, scale: f64, offset: f64) -> Result<Self> {
        let rescale = move |values: &mut [f64]| {
            for value in values {
                *value = *value * scale + offset;
            }
        };
        self.changed(DataType::F64, Arc::new(rescale))
    }

    /// The same bits, as the unsigned type of their size.
    fn as_unsigned(&self) -> Self {
        let unsigned = DataType::from_kind(NumberKind::Unsigned, self.data_type.size());
        let source = Reinterpreted {
            field: self.clone(),
        };
        let mut field = self.variant(unsigned.unwrap_or(self.data_type), &self.shape, source);
        if let Placement::Uniform(..) = self.placement {
            field.placement = self.placement.clone();
        }
        field.with_dims(&self.dims).without_attr("_Unsigned")
    }

    /// The field that `change` makes of each value, on the same mesh. On a refined mesh the leaves
    /// are changed before any averaging, and the result is always `f64`.
    fn changed(&self, data_type: DataType, change: Change) -> Result<Self> {
        if let Placement::Refined(_) = self.placement {
            let formula = move |stored: &[f64], values: &mut [f64]| {
                values.copy_from_slice(stored);
                change(values);
            };
            let inputs = std::slice::from_ref(self);
            return Ok(Self::pointwise("", inputs, self.components(), formula)?.described_as(self));
        }
        let mut field = self.changed_as_array(data_type, change)?;
        if let Placement::Uniform(..) = self.placement {
            field.placement = self.placement.clone();
        }
        Ok(field)
    }

    /// The field that `change` makes of each element, with no placement.
    fn changed_as_array(&self, data_type: DataType, change: Change) -> Result<Self> {
        ensure!(
            data_type.is_float() && !self.data_type.is_complex(),
            Usage,
            "{} holds {}, which cannot be read as {data_type}",
            self.name,
            self.data_type
        );
        let source = Converted {
            field: self.clone(),
            data_type,
            change,
        };
        let field = self.variant(data_type, &self.shape, source);
        Ok(field.with_dims(&self.dims))
    }
}

/// A field's values after a change, in a float type.
struct Converted {
    field: Field,
    data_type: DataType,
    change: Change,
}

impl Converted {
    /// Both arrays have one order of axes, so their elements correspond one to one.
    fn convert(&self, stored: &Array, converted: &mut Array) {
        let mut wide = [0.0; WIDENED_VALUES];
        let count = stored.layout().len();
        for first in (0..count).step_by(WIDENED_VALUES) {
            let range = first..count.min(first + WIDENED_VALUES);
            let wide = &mut wide[..range.len()];
            with_element!(stored.data_type(), T => widen::<T>(&stored.values()[range.clone()], wide));
            (self.change)(wide);
            with_float!(self.data_type, T => T::convert_from_f64(wide, &mut converted.values_mut()[range]));
        }
    }
}

fn widen<T: Element>(values: &[T], wide: &mut [f64]) {
    for (wide, value) in wide.iter_mut().zip(values) {
        *wide = value.to_f64();
    }
}

impl Source for Converted {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let axes = self.field.tiling().axes;
        let mut stored = Array::default();
        let mut converted = Array::default();
        for tile in region.tiles(&self.field.cheap_tile(STAGED_VALUES)) {
            self.field.read_reusing(&tile, &mut stored)?;
            converted.reuse(self.data_type, &tile.shape, &axes)?;
            self.convert(&stored, &mut converted);
            let mut destination = output.region(&tile.relative_to(region));
            destination.copy_from(&converted.view());
        }
        Ok(())
    }

    fn read_patches(&self, patches: &Patches, batch: &dyn Batch) -> Result<bool> {
        let batch = ConvertingBatch {
            conversion: self,
            axes: self.field.tiling().axes,
            batch,
        };
        self.field.read_patches(patches, &batch)?;
        Ok(true)
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(self.field.tiling())
    }
}

/// Converts each part as it comes, while it is still in the cache.
struct ConvertingBatch<'a> {
    conversion: &'a Converted,
    /// The source's order of axes.
    axes: Vec<usize>,
    batch: &'a dyn Batch,
}

impl Batch for ConvertingBatch<'_> {
    fn put(&self, patch: usize, part: &Region, fill: Fill) -> Result<()> {
        let Converted {
            field, data_type, ..
        } = self.conversion;
        with_spare_array(field.data_type, &part.shape, &self.axes, |stored| {
            fill(&mut stored.view_mut())?;
            with_spare_array(*data_type, &part.shape, &self.axes, |converted| {
                self.conversion.convert(stored, converted);
                self.batch.put(patch, part, &mut |output| {
                    output.copy_from(&converted.view());
                    Ok(())
                })
            })
        })
    }
}

/// A field's bits as another type of the same size.
struct Reinterpreted {
    field: Field,
}

impl Source for Reinterpreted {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let mut as_stored = output.map(|layout| Layout {
            data_type: self.field.data_type,
            ..layout
        });
        self.field.read_into(region, &mut as_stored)
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(self.field.tiling())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Interpolation, Record, Staggering, Steps,
        testing::{Counting, Leaves, unit_grid, values_of},
    };

    fn stored<T: Element>(values: &[T]) -> Field {
        Field::from_array("stored", Array::vector(values))
    }

    /// The values, with `None` for NaN so that they can be compared.
    fn numbers_of(field: &Field) -> Vec<Option<f64>> {
        let number = |value: f64| (!value.is_nan()).then_some(value);
        values_of(field).into_iter().map(number).collect()
    }

    fn packed() -> Field {
        stored(&[4i16, -1, 100])
            .with_attr("scale_factor", 0.5)
            .with_attr("add_offset", 10)
            .with_attr("_FillValue", -1)
            .with_attr("valid_max", 50)
            .with_attr("units", "K")
    }

    #[test]
    fn physical_values_are_scaled_and_masked_ones_also_valid() {
        let physical = packed().physical().unwrap();
        assert_eq!(numbers_of(&physical), [Some(12.0), None, Some(60.0)]);
        let masked = packed().masked().unwrap();
        assert_eq!(numbers_of(&masked), [Some(12.0), None, None]);
    }

    #[test]
    fn decoding_leaves_no_word_of_the_stored_values() {
        let mut field = packed();
        field.meaning.record = Some(Record {
            abs_bound: Some(2.0),
            max_error: 1.0,
            markers: vec![4.0],
            ..Record::default()
        });
        let decoded = field.decoded(DataType::F32, ValidRange::ALL).unwrap();
        assert_eq!(numbers_of(&decoded), [None, None, Some(60.0)]);
        assert!(decoded.attrs().keys().eq(["units"]));
        assert_eq!(decoded.meaning.role, Role::Decoded);

        let record = decoded.meaning.record.unwrap();
        assert_eq!(record.abs_bound, Some(1.0));
        assert_eq!(record.max_error, 0.5);
        assert!(record.markers.is_empty());
    }

    #[test]
    fn signed_bytes_may_be_meant_as_unsigned() {
        let field = stored(&[-1i8, -2, 5]).with_attr("_Unsigned", "true");
        let physical = field.physical().unwrap().read_all().unwrap();
        assert_eq!(physical.values::<u8>(), [255, 254, 5]);

        let masked = field.with_attr("_FillValue", -1).masked().unwrap();
        assert_eq!(numbers_of(&masked), [None, Some(254.0), Some(5.0)]);
    }

    #[test]
    fn physical_values_stay_on_their_grid_through_a_series() {
        for (attribute, value, expected) in [("_Unsigned", 1, 255.0), ("scale_factor", 2, -2.0)] {
            let step = Field::from_array("stored", Array::of(&[-1i8], &[1, 1, 1]).unwrap());
            let step = step.with_attr(attribute, value);
            let step = step
                .on_grid(unit_grid([1, 1, 1]), Staggering::Cell)
                .unwrap();
            let series = Steps::new(2, move |_| Ok(step.clone()))
                .into_field()
                .unwrap();
            let found = series
                .physical()
                .unwrap()
                .at(&[[0.5; 3]], Interpolation::Nearest);
            assert_eq!(found.unwrap().to_f64(), [expected; 2]);
        }
    }

    #[test]
    fn a_conversion_keeps_each_value_in_place_whatever_the_order_of_the_source() {
        let source = Counting::new(&[4, 5], &[2, 2], &[1, 0]);
        let floats = source.field().converted(DataType::F16).unwrap();
        assert_eq!(floats.data_type(), DataType::F16);
        assert_eq!(values_of(&floats), values_of(&source.field()));
        assert!(floats.converted(DataType::I32).is_err());
    }

    #[test]
    fn a_marker_among_leaves_is_masked_before_it_can_spoil_a_mean() {
        let field = Leaves::half_refined().field(|id| [id as f32]);
        let coarse = field.with_attr("_FillValue", 16).at_level(0).unwrap();
        assert_eq!(numbers_of(&coarse.masked().unwrap()), [None, Some(2.0)]);
    }
}
