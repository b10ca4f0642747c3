//! Hands a region over with its ZFP streams undecoded, for a GPU to decode.

use fieldpack_array::{Array, Layout, Region, tile_shape};
use fieldpack_runtime::{Result, parallel};

use super::{Field, Receiver, Tiling};

const TILE_BYTES: usize = 4 << 20;

impl Field {
    /// Sends a region that is to end up in `place`, which has its shape.
    pub fn forward(&self, region: &Region, place: &Layout, to: &mut dyn Receiver) -> Result<()> {
        self.check(region)?;
        if region.is_empty() || self.source.forward(region, place, to)? {
            return Ok(());
        }
        let (Tiling { granule, axes }, size) = (self.tiling(), self.data_type.size());
        let read = |tile: Region| {
            let mut values = Array::zeros_in(self.data_type, &tile.shape, &place.axes())?;
            self.read_into(&tile, &mut values.view_mut())
                .map(|()| (tile, values))
        };
        let shape = tile_shape(&granule, &self.shape, &axes, TILE_BYTES / size);
        parallel::pipeline(region.tiles(&shape), read, |(tile, values)| {
            to.values(&values.view(), &place.region(&tile.relative_to(region)))
        })
    }
}
