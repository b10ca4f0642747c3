//! Hands a region over with its ZFP streams undecoded, for a GPU to decode.

use fieldpack_array::{Array, Layout, Region, View, tile_shape};
use fieldpack_runtime::{Result, parallel};
use fieldpack_zfp::Decoder;

use super::{Field, Tiling};

const TILE_BYTES: usize = 4 << 20;

/// A box of a ZFP stream's array, and where it goes.
pub struct Coded<'a> {
    /// The stream.
    pub decoder: Decoder<'a>,
    /// The box's first index.
    pub origin: Vec<usize>,
    /// The box's shape and its place in the destination, with the stream's axes.
    pub place: Layout,
}

/// Puts a region together from parts, which come in any order.
pub trait Receiver {
    /// A part that is a stream of 1 to 3 dimensions.
    fn stream(&mut self, coded: Coded) -> Result<()>;
    /// A part that is decoded already.
    fn values(&mut self, values: &View, place: &Layout) -> Result<()>;
}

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
