//! Samples a texture on its device.

use fieldpack_array::{Array, NumberKind};
use fieldpack_runtime::Result;
use fieldpack_texture::{FetchPoint, Filter, MAX_CHANNELS, Points, ReadMode, Texel};

use super::object::DeviceTexture;
use crate::queue::{Queue, Threads, launch};

impl Queue {
    /// A row of the field's values for each point, filtered by the hardware at mip level `level`.
    pub fn sample(&mut self, texture: &DeviceTexture, points: Points, level: f32) -> Result<Array> {
        let fetch = |points: &[FetchPoint]| self.fetch(texture, points);
        texture
            .description
            .sample(&texture.sampling, points, level, fetch)
    }

    /// What the hardware returns for each point. [`fieldpack_texture::Texture::fetch`] is the
    /// CPU's.
    pub fn fetch(&mut self, texture: &DeviceTexture, points: &[FetchPoint]) -> Result<Vec<Texel>> {
        let plan = &texture.description.plan;
        if texture.geometry() == plan.geometry {
            return self.fetch_as_stored(texture, points);
        }
        let layers = LayeredVolume {
            layers_per_unit: texture.sampling.texels_per_unit(plan, plan.extent(0), 2) as f32,
            filter: texture.sampling.filter,
        };
        let around: Vec<FetchPoint> = points
            .iter()
            .flat_map(|&point| layers.around(point))
            .collect();
        let texels = self.fetch_as_stored(texture, &around)?;
        let (pairs, _) = texels.as_chunks();
        Ok(points
            .iter()
            .zip(pairs)
            .map(|(&point, &pair)| layers.blend(point, pair))
            .collect())
    }

    fn fetch_as_stored(
        &mut self,
        texture: &DeviceTexture,
        points: &[FetchPoint],
    ) -> Result<Vec<Texel>> {
        self.check_device(texture.gpu())?;
        let plan = &texture.description.plan;
        let kind = match texture.sampling.read {
            ReadMode::Normalized => NumberKind::Float,
            ReadMode::Element => plan.storage.element().kind(),
        };
        let [_, _, layers] = plan.extent(0);
        // The kernel replaces each point with the bits of its texel, which has the same size.
        let buffer = self.bytes_to_device(bytemuck::cast_slice(points))?;
        // SAFETY: the buffer has the points, and the texture is of this geometry and kind.
        unsafe {
            launch!(
                self, "sample", Threads::new(points.len());
                texture.handle(),
                texture.geometry() as u32,
                u32::from(kind.letter()),
                u32::from(plan.levels > 1),
                layers as u32,
                points.len(),
                buffer.address(),
            )
        }?;
        let fetched = self.to_host(&buffer.view())?;
        let texels = fetched.bytes().chunks(size_of::<FetchPoint>());
        Ok(texels.map(|bytes| texel_from_bytes(bytes, kind)).collect())
    }
}

fn texel_from_bytes(bytes: &[u8], kind: NumberKind) -> Texel {
    let channels: [u32; MAX_CHANNELS] = bytemuck::pod_read_unaligned(bytes);
    channels.map(|bits| match kind {
        NumberKind::Float => f32::from_bits(bits).into(),
        NumberKind::Signed => bits.cast_signed().into(),
        _ => bits.into(),
    })
}

/// Layers that stand in for a volume. The hardware does not filter across them, so the host does.
struct LayeredVolume {
    /// The layers that one unit of the volume's z spans.
    layers_per_unit: f32,
    filter: Filter,
}

impl LayeredVolume {
    /// The point in the layer below it and in that above. Without filtering, both are the nearest.
    fn around(&self, point: FetchPoint) -> [FetchPoint; 2] {
        let [x, y, z] = point.coordinates;
        let shifts = match self.filter {
            Filter::Point => [0.0, 0.0],
            Filter::Linear => [-0.5, 0.5],
        };
        shifts.map(|shift| FetchPoint {
            coordinates: [x, y, z * self.layers_per_unit + shift],
            ..point
        })
    }

    /// Blends what was fetched [`around`](Self::around) a point, as the hardware would.
    fn blend(&self, point: FetchPoint, [below, above]: [Texel; 2]) -> Texel {
        let [_, _, z] = point.coordinates;
        let fraction = f64::from(z * self.layers_per_unit - 0.5).rem_euclid(1.0);
        let weight = Filter::linear_weight(fraction);
        std::array::from_fn(|channel| below[channel] + weight * (above[channel] - below[channel]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layers_are_blended_between_their_centres() {
        // Each of eight layers holds its own number.
        let sample = |filter, z| {
            let layers = LayeredVolume {
                layers_per_unit: 8.0,
                filter,
            };
            let point = FetchPoint {
                coordinates: [0.0, 0.0, z],
                level: 0.0,
            };
            let fetch = |point: FetchPoint| [f64::from(point.coordinates[2].floor()); MAX_CHANNELS];
            layers.blend(point, layers.around(point).map(fetch))[0]
        };
        assert_eq!(sample(Filter::Linear, 2.5 / 8.0), 2.0);
        assert_eq!(sample(Filter::Linear, 3.25 / 8.0), 2.75);
        assert_eq!(sample(Filter::Point, 3.25 / 8.0), 3.0);
    }

    #[test]
    fn fetched_bits_are_read_as_their_kind() {
        let bytes = bytemuck::cast_slice(&[0xbf80_0000u32; MAX_CHANNELS]);
        assert_eq!(texel_from_bytes(bytes, NumberKind::Float)[3], -1.0);
        assert_eq!(
            texel_from_bytes(bytes, NumberKind::Signed)[3],
            -1_082_130_432.0
        );
        assert_eq!(
            texel_from_bytes(bytes, NumberKind::Unsigned)[3],
            3_212_836_864.0
        );
    }
}
