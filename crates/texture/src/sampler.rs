//! Fetches on the CPU, as the "Texture Fetching" appendix of the CUDA Programming Guide has them.
//!
//! A fetch blends up to two mip levels, and within each the up to eight texels around the point.

use fieldpack_array::Array;
use fieldpack_runtime::Result;

use crate::{
    Texel,
    points::{FetchPoint, Points},
    sampling::{Address, Filter, Sampling},
    texture::Texture,
};

/// One of the two texels or mip levels that a coordinate lies between.
#[derive(Clone, Copy)]
struct Neighbour {
    /// It may lie outside the texture.
    index: i64,
    weight: f64,
}

/// The two neighbours of a coordinate whose samples lie at whole numbers.
fn neighbours(coordinate: f64, filter: Filter) -> [Neighbour; 2] {
    let first = match filter {
        Filter::Point => (coordinate + 0.5).floor(),
        Filter::Linear => coordinate.floor(),
    };
    let second_weight = match filter {
        Filter::Point => 0.0,
        Filter::Linear => Filter::linear_weight(coordinate - first),
    };
    let index = first as i64;
    [
        Neighbour {
            index,
            weight: 1.0 - second_weight,
        },
        Neighbour {
            index: index.saturating_add(1),
            weight: second_weight,
        },
    ]
}

/// A texel's part in a fetch, along one axis.
#[derive(Clone, Copy)]
struct Tap {
    index: usize,
    weight: f64,
}

impl Address {
    /// The texel that `index` stands for, along an axis of `length`. The border has none.
    fn resolve(self, index: i64, length: usize) -> Option<usize> {
        let length = length as i64;
        let inside = match self {
            Self::Wrap => index.rem_euclid(length),
            Self::Clamp => index.clamp(0, length - 1),
            Self::Mirror => {
                let within_period = index.rem_euclid(2 * length);
                within_period.min(2 * length - 1 - within_period)
            }
            Self::Border if (0..length).contains(&index) => index,
            Self::Border => return None,
        };
        Some(inside as usize)
    }
}

impl Texture {
    /// What CUDA returns for a fetch.
    pub fn fetch(&self, sampling: &Sampling, point: FetchPoint) -> Texel {
        let plan = &self.description.plan;
        let level = f64::from(point.level).clamp(0.0, (plan.levels - 1) as f64);
        let mut sum = Texel::default();
        for level in neighbours(level, sampling.filter) {
            if level.weight > 0.0 {
                self.add_level(*sampling, point, level, &mut sum);
            }
        }
        match sampling.integer_unit(plan) {
            Some(unit) => sum.map(|channel| (channel * unit).round()),
            None => sum,
        }
    }

    /// Adds to `sum` the weighted texels that surround `point` in one mip level.
    fn add_level(&self, sampling: Sampling, point: FetchPoint, level: Neighbour, sum: &mut Texel) {
        let level_index = level.index as usize;
        let extent = self.description.plan.extent(level_index);
        let [along_x, along_y, along_z] =
            [0, 1, 2].map(|axis| self.taps(sampling, point, extent, axis));
        for z in along_z.iter().flatten() {
            for y in along_y.iter().flatten() {
                for x in along_x.iter().flatten() {
                    let weight = level.weight * x.weight * y.weight * z.weight;
                    let texel = self.texel(level_index, [x.index, y.index, z.index]);
                    for (sum, channel) in sum.iter_mut().zip(texel) {
                        *sum += weight * channel;
                    }
                }
            }
        }
    }

    /// The two texels around `point` along one axis, less any that has no weight or is border.
    fn taps(
        &self,
        sampling: Sampling,
        point: FetchPoint,
        extent: [usize; 3],
        axis: usize,
    ) -> [Option<Tap>; 2] {
        let plan = &self.description.plan;
        let filter = if plan.geometry.filters(axis) {
            sampling.filter
        } else {
            Filter::Point
        };
        let in_texels =
            f64::from(point.coordinates[axis]) * sampling.texels_per_unit(plan, extent, axis);
        // Texels have their centres at halves.
        neighbours(in_texels - 0.5, filter).map(|Neighbour { index, weight }| {
            let index = sampling.address[axis].resolve(index, extent[axis])?;
            if weight > 0.0 {
                Some(Tap { index, weight })
            } else {
                None
            }
        })
    }

    /// A row of the field's values for each point, from mip level `level`.
    pub fn sample(&self, sampling: &Sampling, points: Points, level: f32) -> Result<Array> {
        self.description.sample(sampling, points, level, |points| {
            Ok(points
                .iter()
                .map(|&point| self.fetch(sampling, point))
                .collect())
        })
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use fieldpack_array::Region;

    use super::*;
    use crate::{
        ReadMode, SamplingOptions, Space, TextureOptions,
        testing::{field_of, in_format},
    };

    fn fetch_x(texture: &Texture, options: SamplingOptions, x: f32, level: f32) -> f64 {
        let sampling = options.checked(&texture.description.plan).unwrap();
        texture.fetch(
            &sampling,
            FetchPoint {
                coordinates: [x, 0.5, 0.5],
                level,
            },
        )[0]
    }

    #[test]
    fn address_modes_continue_a_line_of_three_texels() {
        let continued = |mode: Address| -> String {
            let digit = |index| {
                mode.resolve(index, 3)
                    .map_or("-".into(), |texel| texel.to_string())
            };
            (-4..7).map(digit).collect()
        };
        assert_eq!(continued(Address::Wrap), "20120120120");
        assert_eq!(continued(Address::Clamp), "00000122222");
        assert_eq!(continued(Address::Mirror), "22100122100");
        assert_eq!(continued(Address::Border), "----012----");
    }

    #[test]
    fn linear_filtering_reproduces_a_linear_field() {
        let shape = [5, 6, 7];
        let linear = |point: &[f64]| 3.0 * point[0] - 2.0 * point[1] + point[2];
        let values: Vec<f64> = Region::whole(&shape)
            .indices()
            .map(|index| linear(&[0, 1, 2].map(|axis| index[axis] as f64)))
            .collect();
        let texture = Texture::new(&field_of(&values, &shape), &in_format("f32")).unwrap();
        let sampling = SamplingOptions::default()
            .checked(&texture.description.plan)
            .unwrap();

        let mut rng = Rng::with_seed(1);
        for _ in 0..100 {
            // Weights of 8 bits are exact at these points.
            let point = shape.map(|length| rng.usize(..=256 * (length - 1)) as f64 / 256.0);
            let points = Points {
                coordinates: &point,
                space: Space::Indices,
            };
            assert_eq!(
                texture.sample(&sampling, points, 0.0).unwrap().to_f64(),
                [linear(&point)]
            );
        }
    }

    #[test]
    fn weights_have_eight_bits_and_integers_can_be_fetched_whole() {
        let texture = Texture::new(&field_of(&[0.0, 1.0], &[2]), &in_format("u8")).unwrap();
        assert_eq!(
            fetch_x(&texture, SamplingOptions::default(), 0.8, 0.0),
            77.0 / 256.0
        );
        let integers = SamplingOptions {
            read: Some(ReadMode::Element),
            ..Default::default()
        };
        assert_eq!(fetch_x(&texture, integers, 1.2, 0.0), 255.0);
    }

    #[test]
    fn mip_levels_are_blended_and_clamped() {
        let options = TextureOptions {
            mipmaps: true,
            ..in_format("f32")
        };
        let texture = Texture::new(&field_of(&[0.0, 8.0], &[2]), &options).unwrap();
        let on_level = |level| fetch_x(&texture, SamplingOptions::default(), 0.25, level);
        assert_eq!([-1.0, 0.25, 1.0, 5.0].map(on_level), [0.0, 1.0, 4.0, 4.0]);
    }
}
