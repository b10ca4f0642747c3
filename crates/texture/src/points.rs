//! From a field's points to texture coordinates, and from fetched texels to the field's values.
//!
//! The fetches themselves are left to a callback, so that the CPU and a GPU share the rest.

use bytemuck::{Pod, Zeroable};
use fieldpack_array::{Array, DataType};
use fieldpack_runtime::{Result, bail, ensure};

use crate::{Texel, description::Description, plan::Location, sampling::Sampling};

/// What the coordinates of a point are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// An index for each of the field's axes, components aside. A cell's centre is at its index.
    Indices,
    /// x, y and z on the field's grid.
    Positions,
}

/// Points at which to sample a field.
#[derive(Clone, Copy, Debug)]
pub struct Points<'a> {
    /// The coordinates of one point after another.
    pub coordinates: &'a [f64],
    /// What the coordinates are.
    pub space: Space,
}

/// The arguments of a CUDA fetch. The kernel `sample` reads them as four floats.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
pub struct FetchPoint {
    /// x, y and z. Texel `i` reaches from `i` to `i + 1`, unless coordinates are normalised. Layers
    /// are always counted so.
    pub coordinates: [f32; 3],
    /// The mip level, which may lie between two.
    pub level: f32,
}

impl Location {
    /// Whether the components lie at different places in a cell.
    fn is_staggered(&self) -> bool {
        self.staggering.offsets(0) != self.staggering.offsets(1)
    }

    /// The fractional index along `axis` at which `component` lies at `position`.
    fn index_of(&self, position: &[f64], axis: usize, component: usize) -> f64 {
        let cells = (position[axis] - self.grid.low[axis]) / self.grid.spacing()[axis];
        cells - self.staggering.offsets(component)[axis]
    }
}

impl Description {
    /// The field's space: positions if it is on a grid, and otherwise indices.
    pub fn space(&self) -> Space {
        match self.plan.location {
            Some(_) => Space::Positions,
            None => Space::Indices,
        }
    }

    /// The coordinates that a point has in `space`.
    pub fn rank(&self, space: Space) -> usize {
        match space {
            Space::Positions => 3,
            Space::Indices => self.index_count(),
        }
    }

    /// A row of the field's values for each point, from mip level `level`.
    ///
    /// `fetch` is called once, and returns a texel for each of its arguments.
    pub fn sample(
        &self,
        sampling: &Sampling,
        points: Points,
        level: f32,
        fetch: impl FnOnce(&[FetchPoint]) -> Result<Vec<Texel>>,
    ) -> Result<Array> {
        let rank = self.rank(points.space);
        ensure!(
            points.coordinates.len().is_multiple_of(rank),
            Usage,
            "a point has {rank} coordinates"
        );
        ensure!(
            level.is_finite()
                && points
                    .coordinates
                    .iter()
                    .all(|coordinate| coordinate.is_finite()),
            Usage,
            "a coordinate is not finite"
        );
        let location = self.location_for(points.space)?;

        // Each staggered component needs a fetch of its own.
        let is_staggered = location.is_some_and(Location::is_staggered);
        let fetches_per_point = if is_staggered {
            self.plan.components
        } else {
            1
        };
        let point_count = points.coordinates.len() / rank;
        let mut fetch_points = Vec::with_capacity(point_count * fetches_per_point);
        for point in points.coordinates.chunks(rank) {
            for component in 0..fetches_per_point {
                let coordinates = self.texture_coordinates(*sampling, |axis| match location {
                    Some(location) => location.index_of(point, axis, component),
                    None => point[axis],
                });
                fetch_points.push(FetchPoint { coordinates, level });
            }
        }
        self.restore_rows(*sampling, &fetch(&fetch_points)?, fetches_per_point)
    }

    /// The grid that turns points of `space` into indices, unless they are indices already.
    fn location_for(&self, space: Space) -> Result<Option<&Location>> {
        if space == Space::Indices {
            return Ok(None);
        }
        let Some(location) = &self.plan.location else {
            bail!(
                Usage,
                "{} is not on a spatial grid, so give indices",
                self.name
            );
        };
        Ok(Some(location))
    }

    /// CUDA's x, y and z for a point, given its index along each of the field's axes.
    fn texture_coordinates(&self, sampling: Sampling, index: impl Fn(usize) -> f64) -> [f32; 3] {
        let plan = &self.plan;
        let extent = plan.extent(0);
        std::array::from_fn(|axis| {
            // A texel's centre is half a texel past its index.
            let in_texels = plan.axes[axis].map_or(0.0, &index) + 0.5;
            (in_texels / sampling.texels_per_unit(plan, extent, axis)) as f32
        })
    }

    /// Turns one texel for each point, or one for each of its components, into a row of values.
    fn restore_rows(
        &self,
        sampling: Sampling,
        texels: &[Texel],
        fetches_per_point: usize,
    ) -> Result<Array> {
        let mut scaling = self.scaling;
        scaling.scale = self.scale(&sampling);
        let components = self.plan.components;
        let mut values = Array::zeros(
            DataType::F64,
            &[texels.len() / fetches_per_point, components],
        )?;
        let rows = values.values_mut::<f64>().chunks_mut(components);
        for (row, texels) in rows.zip(texels.chunks(fetches_per_point)) {
            for (component, value) in row.iter_mut().enumerate() {
                let texel = &texels[component % fetches_per_point];
                *value = scaling.restore(component, texel[component]);
            }
        }
        Ok(values)
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::Region;
    use fieldpack_dataset::{Field, Grid, Staggering};

    use super::*;
    use crate::{
        SamplingOptions, Texture, TextureOptions,
        testing::{field_of, zeros},
    };

    fn sample(field: &Field, coordinates: &[f64], space: Space) -> Result<Vec<f64>> {
        let texture = Texture::new(field, &TextureOptions::default())?;
        let sampling = SamplingOptions::default().checked(&texture.description.plan)?;
        Ok(texture
            .sample(&sampling, Points { coordinates, space }, 0.0)?
            .to_f64())
    }

    #[test]
    fn a_staggered_field_that_equals_the_position_returns_it() {
        let grid = Grid::new([5; 3], [10.0, 20.0, 30.0, 20.0, 30.0, 40.0]).unwrap();
        let shape = [5, 5, 5, 3];
        // Each component lies on the low face that is normal to it.
        let on_face = |index: Vec<usize>| grid.low[index[3]] + 2.0 * index[index[3]] as f64;
        let values: Vec<f64> = Region::whole(&shape).indices().map(on_face).collect();
        let field = field_of(&values, &shape)
            .on_grid(grid, Staggering::Face)
            .unwrap();

        let position = [12.5, 25.0, 33.25];
        assert_eq!(
            sample(&field, &position, Space::Positions).unwrap(),
            position
        );
        assert_eq!(
            sample(&field, &[1.0, 2.0, 3.0], Space::Indices).unwrap(),
            [12.0, 24.0, 36.0]
        );
    }

    #[test]
    fn wrong_points_are_refused() {
        let image = zeros(&[5, 5]);
        assert!(sample(&image, &[0.0; 3], Space::Indices).is_err());
        assert!(sample(&image, &[0.0, f64::NAN], Space::Indices).is_err());
        assert!(sample(&image, &[0.0; 3], Space::Positions).is_err());
    }
}
