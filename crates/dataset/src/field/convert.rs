//! A field in another type, and the physical values that its stored ones stand for.

use std::sync::Arc;

use fieldpack_array::{
    Array, DataType, Element, Layout, NumberKind, Region, ViewMut, tile_shape, with_float,
};
use fieldpack_runtime::{Result, ensure};

use super::{Field, Placement, Source, Tiling};
use crate::{Packing, Role, ValidRange, markers::Ordinary};

/// The values that are converted at a time.
const STAGED: usize = 1 << 18;
/// The attributes that speak of stored values, and so no longer hold once those are decoded.
const OF_STORED_VALUES: [&str; 5] = [
    "scale_factor",
    "add_offset",
    "_Unsigned",
    "_FillValue",
    "missing_value",
];

/// Changes values where they are.
type Change = Arc<dyn Fn(&mut [f64]) + Send + Sync>;

impl Field {
    /// The nearest values of a float type, as a field without a placement.
    pub fn converted(&self, data_type: DataType) -> Result<Self> {
        if data_type == self.data_type {
            return Ok(self.clone());
        }
        self.changed_by_index(data_type, Arc::new(|_| {}))
    }

    /// The values in their [units](Field::units).
    ///
    /// Those with a scale or an offset become `f64`, with NaN for fill values. Those that are meant
    /// as unsigned get that type. All others stay as they are stored.
    pub fn physical(&self) -> Result<Self> {
        let packing = self.meaning.packing;
        if packing.is_scaled() {
            self.decoded(DataType::F64, ValidRange::ALL)
        } else if packing.is_unsigned {
            Ok(self.as_unsigned())
        } else {
            Ok(self.clone())
        }
    }

    /// As [`Field::physical`], but with NaN for all that is declared missing or invalid.
    pub fn masked(&self) -> Result<Self> {
        if let Some(series) = self.map_steps(Self::masked) {
            return series;
        }
        let ordinary = Ordinary::declared(self, &[]);
        if ordinary == Ordinary::default() {
            return self.physical();
        }
        self.decoded(DataType::F64, ordinary.valid_range)
    }

    /// The physical values as floats of `data_type`. Fill values become NaN, and so do the stored
    /// values outside `kept`.
    pub fn decoded(&self, data_type: DataType, kept: ValidRange) -> Result<Self> {
        let stored_type = self.data_type;
        let packing = self.meaning.packing;
        let mut markers = Ordinary::declared(self, &[]).markers;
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
        let mut attrs = self.attrs.clone();
        attrs.retain(|name, _| !OF_STORED_VALUES.contains(&&**name));
        if packing != Packing::default() {
            attrs.retain(|name, _| !ValidRange::ATTRIBUTES.contains(&&**name));
        }
        field.meaning.unwritten = None;
        if let Some(record) = &mut field.meaning.record {
            record.markers.clear();
            record.max_error *= packing.scale.abs();
            record.abs_bound = record.abs_bound.map(|bound| bound * packing.scale.abs());
        }
        if !stored_type.is_float() {
            field.meaning.role = field.meaning.role.max(Role::Decoded);
        }
        Ok(field.with_attrs(attrs))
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
        let unsigned = DataType::from_kind(NumberKind::Unsigned, self.data_type.size())
            .unwrap_or(self.data_type);
        let mut attrs = self.attrs.clone();
        attrs.shift_remove("_Unsigned");
        let field = Self::new("", unsigned, &self.shape, Reinterpreted(self.clone()));
        field
            .described_as(self)
            .with_dims(&self.dims)
            .with_attrs(attrs)
    }

    /// The field that `change` makes of each value, on the same mesh. On a refined one it is `f64`.
    fn changed(&self, data_type: DataType, change: Change) -> Result<Self> {
        if let Placement::Refined(_) = self.placement {
            let formula = move |stored: &[f64], values: &mut [f64]| {
                values.copy_from_slice(stored);
                change(values);
            };
            let inputs = std::slice::from_ref(self);
            return Ok(Self::pointwise("", inputs, self.components(), formula)?.described_as(self));
        }
        let mut field = self.changed_by_index(data_type, change)?;
        if let Placement::Uniform(..) = self.placement {
            field.placement = self.placement.clone();
        }
        Ok(field)
    }

    fn changed_by_index(&self, data_type: DataType, change: Change) -> Result<Self> {
        ensure!(
            data_type.is_float() && self.data_type.kind() != NumberKind::Complex,
            Usage,
            "{} holds {}, which cannot be read as {data_type}",
            self.name,
            self.data_type
        );
        let source = Converted {
            field: self.clone(),
            change,
        };
        Ok(Self::new("", data_type, &self.shape, source)
            .described_as(self)
            .with_dims(&self.dims))
    }
}

struct Converted {
    field: Field,
    change: Change,
}

impl Source for Converted {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let Tiling { granule, axes } = self.field.tiling();
        let data_type = output.layout().data_type;
        let mut stored = Array::default();
        let mut converted = Array::default();
        for tile in region.tiles(&tile_shape(&granule, &self.field.shape, &axes, STAGED)) {
            self.field.read_reusing(&tile, &mut stored)?;
            let mut values = stored.to_f64();
            (self.change)(&mut values);
            converted.reuse(data_type, &tile.shape, &axes)?;
            with_float!(data_type, T => {
                for (narrow, value) in converted.values_mut::<T>().iter_mut().zip(values) {
                    *narrow = Element::from_f64(value);
                }
            });
            output
                .region(&tile.relative_to(region))
                .copy_from(&converted.view());
        }
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(self.field.tiling())
    }
}

/// A field's bits as another type of the same size.
struct Reinterpreted(Field);

impl Source for Reinterpreted {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let data_type = self.0.data_type;
        let (bytes, layout) = output.parts();
        let layout = Layout {
            data_type,
            ..layout.clone()
        };
        self.0.read_into(region, &mut ViewMut::new(bytes, layout))
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(self.0.tiling())
    }
}
