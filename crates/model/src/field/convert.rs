//! A field in another floating-point type.

use fieldpack_array::{Array, DataType, Element, Region, ViewMut, tile_shape, with_float};

use super::{Field, Source, Tiling};
use crate::{Result, ensure};

const STAGED: usize = 1 << 18;

impl Field {
    /// The nearest values of a float type, as a field without a placement.
    pub fn converted(&self, data_type: DataType) -> Result<Self> {
        if data_type == self.data_type {
            return Ok(self.clone());
        }
        let (name, own) = (&self.name, self.data_type);
        ensure!(
            data_type.is_float() && own.kind() != 'c',
            Usage,
            "{name} holds {own}, which cannot be read as {data_type}"
        );
        Ok(Self::new("", data_type, &self.shape, Converted(self.clone()))
            .described_as(self)
            .with_dims(&self.dims))
    }
}

struct Converted(Field);

impl Source for Converted {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let (Tiling { granule, axes }, data_type) = (self.0.tiling(), output.layout().data_type);
        let (mut stored, mut converted) = (Array::default(), Array::default());
        for tile in region.tiles(&tile_shape(&granule, &self.0.shape, &axes, STAGED)) {
            self.0.read_reusing(&tile, &mut stored)?;
            converted.reuse(data_type, &tile.shape, &axes)?;
            with_float!(data_type, T => {
                converted.values_mut::<T>().iter_mut().zip(stored.to_f64()).for_each(|(own, value)| *own = Element::from_f64(value));
            });
            output.region(&tile.relative_to(region)).copy_from(&converted.view());
        }
        Ok(())
    }

    fn tiling(&self) -> Option<Tiling> {
        Some(self.0.tiling())
    }
}
