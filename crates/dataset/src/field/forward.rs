//! Hands a region over with its ZFP streams undecoded, for a GPU to decode.

use fieldpack_array::{Array, Layout, Region};
use fieldpack_runtime::{Result, parallel};

use super::Field;
use crate::source::Receiver;

/// The size of the decoded parts that are sent for a source without streams.
const TILE_BYTES: usize = 4 << 20;

/// Reading for another device.
impl Field {
    /// Sends a region to `receiver` in parts, each with its place in `destination`, which has the
    /// region's shape. The parts are ZFP streams where the source has those, and otherwise values.
    pub fn forward(
        &self,
        region: &Region,
        destination: &Layout,
        receiver: &mut dyn Receiver,
    ) -> Result<()> {
        self.check_region(region)?;
        if region.is_empty() {
            return Ok(());
        }
        let is_sent = self.source.forward(region, destination, receiver)?;
        if is_sent {
            return Ok(());
        }

        let axes = destination.axes();
        let read = |tile: Region| {
            let mut values = Array::zeros_in(self.data_type, &tile.shape, &axes)?;
            self.read_into(&tile, &mut values.view_mut())?;
            let place = destination.region(&tile.relative_to(region));
            Ok(Part { values, place })
        };
        let send = |part: Part| receiver.values(&part.values.view(), &part.place);
        let tile_shape = self.cheap_tile(TILE_BYTES / self.data_type.size());
        parallel::pipeline(region.tiles(&tile_shape), read, send)
    }
}

/// Decoded values, and their place in the destination.
struct Part {
    values: Array,
    place: Layout,
}

#[cfg(test)]
mod tests {
    use fieldpack_array::{DataType, View};

    use super::*;
    use crate::{Coded, Steps, testing::Counting};

    impl Receiver for Array {
        fn stream(&mut self, _coded: Coded) -> Result<()> {
            panic!("the source has no streams");
        }

        fn values(&mut self, values: &View, destination: &Layout) -> Result<()> {
            let mut whole = self.view_mut();
            whole.map(|_| destination.clone()).copy_from(values);
            Ok(())
        }
    }

    #[test]
    fn a_source_without_streams_sends_its_values() {
        let source = Counting::new(&[3, 4, 5], &[1, 2, 2], &[2, 1, 0]);
        let whole = source.field();
        let series = Steps::new(3, move |step| whole.slab(step)).into_field();

        let region = Region::from_iter([1..3, 1..4, 2..4]);
        for field in [source.field(), series.unwrap()] {
            let mut received = Array::zeros(DataType::U32, &region.shape).unwrap();
            let destination = received.layout().clone();
            field.forward(&region, &destination, &mut received).unwrap();
            assert_eq!(Array::values::<u32>(&received), source.expected(&region));
        }
    }
}
