//! One pass over a variable for its range, its fill markers and its typical magnitude.

use fieldpack_array::{Array, Element, with_float};
use fieldpack_model::{
    Field, Result,
    markers::{GAP, HUGE, MOST_UNDECLARED},
    parallel,
};

const SAMPLES: u64 = 4096;
const TILE_BYTES: usize = 256 << 10;

/// What is known of a variable's values. *Ordinary* ones are finite and not markers.
#[derive(Clone, Debug, PartialEq)]
pub struct Survey {
    /// The least and greatest ordinary value of each component, if it has any.
    pub ranges: Vec<Option<(f64, f64)>>,
    /// The declared markers, and those that were found.
    pub markers: Vec<f64>,
    /// The sampled median magnitude of the ordinary values that are not zero.
    pub typical: Option<f64>,
}

/// One component's values so far.
#[derive(Clone, Default)]
struct Tally {
    /// The distinct huge values of greatest magnitude, the greatest first.
    huge: Vec<f64>,
    /// The range of all other ordinary values.
    rest: Option<(f64, f64)>,
}

impl Tally {
    fn widen(&mut self, value: f64) {
        self.rest =
            Some(self.rest.map_or((value, value), |(min, max)| (min.min(value), max.max(value))));
    }

    fn add(&mut self, value: f64) {
        if value.abs() < HUGE {
            self.widen(value);
        } else if !self.huge.contains(&value) {
            self.huge.insert(self.huge.partition_point(|other| other.abs() > value.abs()), value);
            if self.huge.len() > MOST_UNDECLARED {
                let smallest = self.huge.remove(MOST_UNDECLARED);
                self.widen(smallest);
            }
        }
    }

    fn add_all<T: Element>(&mut self, values: &[T], declared: &[f64]) {
        for values in values.chunks(4096) {
            let (min, max) = extremes(values);
            if min > -HUGE
                && max < HUGE
                && !declared.iter().any(|marker| (min..=max).contains(marker))
            {
                [min, max].into_iter().filter(|_| min <= max).for_each(|value| self.widen(value));
            } else {
                let ordinary = |value: &f64| value.is_finite() && !declared.contains(value);
                values
                    .iter()
                    .map(|value| value.to_f64())
                    .filter(ordinary)
                    .for_each(|value| self.add(value));
            }
        }
    }

    fn merge(&mut self, other: &Self) {
        other.huge.iter().for_each(|&value| self.add(value));
        other.rest.into_iter().flat_map(<[f64; 2]>::from).for_each(|value| self.widen(value));
    }

    /// The most huge values that all stand clear of the others.
    fn markers(&self) -> &[f64] {
        let rest = self.rest.map_or(0.0, |(min, max)| min.abs().max(max.abs()));
        let stand_clear = |&count: &usize| {
            self.huge[count - 1].abs() / GAP
                >= self.huge.get(count).map_or(0.0, |next| next.abs()).max(rest)
        };
        &self.huge[..(1..=self.huge.len()).rfind(stand_clear).unwrap_or(0)]
    }
}

/// The least and greatest value that is not NaN. Separate lanes let the compiler use vectors.
#[multiversion::multiversion(targets("x86_64+avx2"))]
fn extremes<T: Element>(values: &[T]) -> (f64, f64) {
    const LANES: usize = 32;
    let (mut mins, mut maxes) =
        ([T::from_f64(f64::INFINITY); LANES], [T::from_f64(f64::NEG_INFINITY); LANES]);
    let (rows, rest) = values.as_chunks::<LANES>();
    for row in rows {
        for lane in 0..LANES {
            mins[lane] = if row[lane] < mins[lane] { row[lane] } else { mins[lane] };
            maxes[lane] = if row[lane] > maxes[lane] { row[lane] } else { maxes[lane] };
        }
    }
    let min = mins.iter().chain(rest).fold(f64::INFINITY, |min, value| min.min(value.to_f64()));
    (min, maxes.iter().chain(rest).fold(f64::NEG_INFINITY, |max, value| max.max(value.to_f64())))
}

impl Survey {
    /// Reads all of a field of floats, telling `progress` of each piece's bytes.
    pub fn of(
        field: &Field,
        declared: &[f64],
        progress: &mut dyn FnMut(u64) -> Result<()>,
    ) -> Result<Self> {
        // With the component slowest, each one's values lie together.
        let mut axes = field.tiling().axes;
        axes.sort_by_key(|&axis| Some(axis) != field.component_axis());
        // An odd spacing seldom falls in step with an array's rows.
        let spacing = (field.byte_size() / field.data_type().size() as u64 / SAMPLES) as usize | 1;
        let (mut tallies, mut samples) = (vec![Tally::default(); field.components()], Vec::new());
        parallel::pipeline(
            field.tiles(TILE_BYTES)?,
            |tile, array: &mut Array| {
                array.reuse(field.data_type(), &tile.shape, &axes)?;
                field.read_into(&tile, &mut array.view_mut())?;
                let components = field.component_axis().map_or(0..1, |axis| tile.range(axis));
                let skipped = (spacing
                    - tile
                        .start
                        .iter()
                        .fold(0usize, |hash, &at| hash.wrapping_mul(8191).wrapping_add(at))
                        % spacing)
                    % spacing;
                let mut own = vec![Tally::default(); components.len()];
                let samples: Vec<f64> = with_float!(field.data_type(), T => {
                    let parts = array.values::<T>().chunks(tile.len() / components.len());
                    own.iter_mut().zip(parts).for_each(|(tally, part)| tally.add_all(part, declared));
                    array.values::<T>().iter().skip(skipped).step_by(spacing).map(|&value| Element::to_f64(value)).collect()
                });
                Ok((components, own, samples, array.bytes().len()))
            },
            |(components, own, own_samples, bytes)| {
                tallies[components].iter_mut().zip(&own).for_each(|(tally, own)| tally.merge(own));
                samples.extend(own_samples);
                progress(bytes as u64)
            },
        )?;

        let mut all = Tally::default();
        tallies.iter().for_each(|tally| all.merge(tally));
        let mut markers = [declared, all.markers()].concat();
        markers.sort_by(f64::total_cmp);
        markers.dedup();
        let range = |mut tally: Tally| {
            std::mem::take(&mut tally.huge)
                .into_iter()
                .filter(|value| !markers.contains(value))
                .for_each(|value| tally.widen(value));
            tally.rest
        };
        samples.retain(|value| value.is_finite() && *value != 0.0 && !markers.contains(value));
        samples.sort_by(|a, b| a.abs().total_cmp(&b.abs()));
        let typical = samples.get(samples.len() / 2).map(|median| median.abs());
        Ok(Self { ranges: tallies.into_iter().map(range).collect(), markers, typical })
    }
}
