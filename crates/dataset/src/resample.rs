//! A field on another grid.

use std::{ops::Range, str::FromStr};

use fieldpack_array::{DataType, Region, View, ViewMut};
use fieldpack_runtime::{Error, Result, bail, ensure};

use crate::{Field, Grid, Interpolation, Placement, Source, Staggering};

/// How a field is moved to another grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Resampling {
    /// The mean over each new cell, weighted by overlap, which keeps the integral.
    #[default]
    Conservative,
    /// [`Interpolation::Linear`] at each new cell's centre.
    Trilinear,
}

impl FromStr for Resampling {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "conservative" => Ok(Self::Conservative),
            "trilinear" | "linear" => Ok(Self::Trilinear),
            _ => bail!(
                Usage,
                "unknown method {name:?}: use conservative or trilinear"
            ),
        }
    }
}

/// The side of the boxes that are worked on at a time, on either grid.
const TILE: usize = 64;

impl Field {
    /// The field on `target`, in `f64`. Nothing is read yet. A cell outside the field's box is NaN,
    /// and one that is partly outside has the mean of the rest.
    pub fn resampled(&self, target: Grid, method: Resampling) -> Result<Self> {
        self.resampled_in(target, method, f64::NAN)
    }

    /// `outside` is NaN, or zero for a field that is known to vanish outside its box.
    pub(crate) fn resampled_in(
        &self,
        target: Grid,
        method: Resampling,
        outside: f64,
    ) -> Result<Self> {
        if let Some(series) = self.map_steps(move |step| step.resampled(target, method)) {
            return series;
        }
        self.grid()?;
        ensure!(
            !self.is_categorical(),
            Usage,
            "{} holds categories, which cannot be resampled",
            self.name
        );
        let field = if method == Resampling::Conservative {
            self.cell_centred()?
        } else {
            self.clone()
        };
        let shape: Vec<usize> = target
            .shape
            .into_iter()
            .chain(self.shape().get(3).copied())
            .collect();
        let resampled = Self::new(
            "",
            DataType::F64,
            &shape,
            Resampled {
                field,
                target,
                method,
                outside,
            },
        )
        .described_as(self);
        resampled
            .without_attr("staggering")
            .on_grid(target, Staggering::Cell)
    }

    /// A staggered field at the cell centres: the mean of two faces or four edges. At the high end
    /// of an axis that is not periodic there is only one. Other fields are returned as they are.
    pub fn cell_centred(&self) -> Result<Self> {
        match &self.placement {
            Placement::Uniform(grid, staggering) if *staggering != Staggering::Cell => {
                self.resampled(*grid, Resampling::Trilinear)
            }
            _ => self
                .map_steps(Self::cell_centred)
                .unwrap_or_else(|| Ok(self.clone())),
        }
    }
}

struct Resampled {
    field: Field,
    target: Grid,
    method: Resampling,
    outside: f64,
}

/// How the cells of a source grid along one axis overlap those of a tile of the target.
struct Overlaps {
    sources: Range<usize>,
    /// For each source cell: places in the tile, and the fractions of those that it covers.
    shares: Vec<Vec<(usize, f64)>>,
}

impl Overlaps {
    fn new(source: &Grid, target: &Grid, axis: usize, tile: Range<usize>, unused: bool) -> Self {
        let length = source.shape[axis];
        if unused {
            let everywhere = (0..tile.len())
                .map(|place| (place, 1.0 / length as f64))
                .collect();
            return Self {
                sources: 0..length,
                shares: vec![everywhere; length],
            };
        }
        // Edges that coincide but for rounding must not let a neighbour, which may be NaN, count.
        let edge = |at: usize| {
            let cells = (target.low[axis] + at as f64 * target.spacing()[axis] - source.low[axis])
                / source.spacing()[axis];
            if (cells - cells.round()).abs() < 1e-9 {
                cells.round()
            } else {
                cells
            }
        };
        let covered = |low: f64, high: f64| {
            (low.floor() as usize).min(length)..(high.ceil() as usize).min(length)
        };
        let sources = covered(edge(tile.start), edge(tile.end));
        let mut shares = vec![Vec::new(); sources.len()];
        for (place, at) in tile.enumerate() {
            let (low, high) = (edge(at), edge(at + 1));
            for cell in covered(low, high) {
                let overlap = high.min(cell as f64 + 1.0) - low.max(cell as f64);
                shares[cell - sources.start].push((place, overlap / (high - low)));
            }
        }
        Self { sources, shares }
    }
}

impl Resampled {
    fn trilinear(&self, tile: &Region) -> Result<Vec<f64>> {
        let (grid, width) = (self.field.grid()?, self.field.components());
        let centres = tile
            .clone()
            .indices()
            .map(|cell| self.target.centre([cell[0], cell[1], cell[2]]));
        let (places, points): (Vec<usize>, Vec<_>) = centres
            .enumerate()
            .filter(|(_, at)| grid.to_cells(*at).is_some())
            .unzip();
        let (found, mut values) = (
            self.field.at(&points, Interpolation::Linear)?,
            vec![self.outside; tile.len() * width],
        );
        for (place, row) in places.into_iter().zip(found.values().chunks(width)) {
            values[place * width..][..width].copy_from_slice(row);
        }
        Ok(values)
    }

    fn conservative(&self, tile: &Region) -> Result<Vec<f64>> {
        let width = self.field.components();
        let (mut sums, mut covered) = (vec![0.0; tile.len() * width], vec![0.0; tile.len()]);
        let mut spread = |overlaps: &[Overlaps; 3], cell: [usize; 3], row: &[f64]| {
            let [xs, ys, zs] = [0, 1, 2]
                .map(|axis| &overlaps[axis].shares[cell[axis] - overlaps[axis].sources.start]);
            for ((x, wx), (y, wy)) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                for (z, wz) in zs {
                    let (place, weight) =
                        ((x * tile.shape[1] + y) * tile.shape[2] + z, wx * wy * wz);
                    covered[place] += weight;
                    sums[place * width..]
                        .iter_mut()
                        .zip(row)
                        .for_each(|(sum, value)| *sum += weight * value);
                }
            }
        };
        let overlaps = |grid: &Grid, base: &Grid| {
            let unused = |axis: usize| base.shape[axis] == 1 && self.outside.is_nan();
            [0, 1, 2]
                .map(|axis| Overlaps::new(grid, &self.target, axis, tile.range(axis), unused(axis)))
        };
        if let Placement::Refined(variable) = &self.field.placement {
            let levels = &variable.mesh.levels;
            for level in 0..=levels.deepest {
                let overlaps = overlaps(&levels.grid(level), &levels.base);
                let sources = overlaps.each_ref().map(|axis| axis.sources.clone());
                if !sources.iter().any(Range::is_empty) {
                    let (ids, cells) = variable.mesh.leaves_within(level, &sources)?;
                    let values = self.field.known_cells(&ids)?.to_f64();
                    cells
                        .into_iter()
                        .zip(values.chunks(width))
                        .for_each(|(cell, row)| spread(&overlaps, cell, row));
                }
            }
        } else {
            let overlaps = overlaps(&self.field.grid()?, &self.field.grid()?);
            let sources: Region = overlaps.iter().map(|axis| axis.sources.clone()).collect();
            for part in sources.tiles(&[TILE; 3]) {
                let values = self
                    .field
                    .read(
                        &part
                            .ranges()
                            .chain(self.field.component_axis().map(|_| 0..width))
                            .collect(),
                    )?
                    .to_f64();
                let rows = part
                    .range(0)
                    .flat_map(|x| part.range(1).map(move |y| (x, y)));
                let cells = rows.flat_map(|(x, y)| part.range(2).map(move |z| [x, y, z]));
                cells
                    .zip(values.chunks(width))
                    .for_each(|(cell, row)| spread(&overlaps, cell, row));
            }
        }
        if self.outside.is_nan() {
            sums.iter_mut()
                .enumerate()
                .for_each(|(at, sum)| *sum /= covered[at / width]);
        }
        Ok(sums)
    }
}

impl Source for Resampled {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let (places, wanted) = (
            region.ranges().take(3).collect::<Region>(),
            region.ranges().nth(3),
        );
        for tile in places.tiles(&[TILE; 3]) {
            let values = if self.method == Resampling::Trilinear {
                self.trilinear(&tile)?
            } else {
                self.conservative(&tile)?
            };
            let shape: Vec<usize> = tile
                .shape
                .iter()
                .copied()
                .chain(self.field.shape().get(3).copied())
                .collect();
            let own: Region = Region::whole(&tile.shape)
                .ranges()
                .chain(wanted.clone())
                .collect();
            let place = tile
                .ranges()
                .chain(wanted.clone())
                .collect::<Region>()
                .relative_to(region);
            output
                .region(&place)
                .copy_from(&View::of(&values, &shape)?.region(&own));
        }
        Ok(())
    }
}
