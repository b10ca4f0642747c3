//! Fetches as the "Texture Fetching" appendix of the CUDA Programming Guide describes them.

use fieldpack_array::Array;
use fieldpack_runtime::Result;

use crate::{Address, Filter, ReadMode, Sampling, Space, Texel, Texture};

/// The two neighbours of a coordinate whose samples lie at whole numbers, with their weights.
fn neighbours(at: f64, filter: Filter) -> [(i64, f64); 2] {
    let (below, weight) = match filter {
        Filter::Point => ((at + 0.5).floor(), 0.0),
        Filter::Linear => (at.floor(), ((at - at.floor()) * 256.0).round() / 256.0),
    };
    [
        (below as i64, 1.0 - weight),
        ((below as i64).saturating_add(1), weight),
    ]
}

impl Address {
    fn resolve(self, index: i64, length: usize) -> Option<usize> {
        let (length, folded) = (length as i64, index.rem_euclid(2 * length as i64));
        match self {
            Self::Wrap => Some(index.rem_euclid(length)),
            Self::Clamp => Some(index.clamp(0, length - 1)),
            Self::Mirror => Some(folded.min(2 * length - 1 - folded)),
            Self::Border => (0..length).contains(&index).then_some(index),
        }
        .map(|index| index as usize)
    }
}

impl Texture {
    /// What CUDA returns for x, y, z and a mip level. Layers are counted by z, from their low edge.
    pub fn fetch(&self, sampling: &Sampling, coordinates: [f32; 4]) -> Texel {
        let (plan, mut sum) = (&self.description.plan, [0.0; 4]);
        let detail = f64::from(coordinates[3]).clamp(0.0, (plan.levels - 1) as f64);
        for (level, share) in neighbours(detail, sampling.filter)
            .into_iter()
            .filter(|own| own.1 > 0.0)
        {
            let extent = plan.extent(level as usize);
            let [xs, ys, zs] = [0, 1, 2].map(|axis| {
                let is_filtered = axis < plan.geometry.rank();
                let stretch = if is_filtered && sampling.normalized {
                    extent[axis] as f64
                } else {
                    1.0
                };
                let filter = if is_filtered {
                    sampling.filter
                } else {
                    Filter::Point
                };
                neighbours(f64::from(coordinates[axis]) * stretch - 0.5, filter).map(
                    |(index, weight)| (sampling.address[axis].resolve(index, extent[axis]), weight),
                )
            });
            for corner in 0..8 {
                let ((x, a), (y, b), (z, c)) =
                    (xs[corner & 1], ys[(corner >> 1) & 1], zs[corner >> 2]);
                if let (Some(x), Some(y), Some(z), true) = (x, y, z, a * b * c > 0.0) {
                    let texel = self.texel(level as usize, [x, y, z]);
                    sum.iter_mut()
                        .zip(texel)
                        .for_each(|(sum, own)| *sum += share * a * b * c * own);
                }
            }
        }
        match plan
            .storage
            .unit()
            .filter(|_| sampling.read == ReadMode::Element)
        {
            Some(unit) => sum.map(|own| (own * unit).round()),
            None => sum,
        }
    }

    /// A row of the field's values for each point.
    pub fn sample(
        &self,
        sampling: &Sampling,
        points: (&[f64], Space),
        level: f32,
    ) -> Result<Array> {
        self.description.sample(sampling, points, level, |all| {
            Ok(all.iter().map(|&at| self.fetch(sampling, at)).collect())
        })
    }
}
