//! A field on another grid, the *target*.
//!
//! The target is computed a tile at a time, from just the part of the field that the tile needs.

mod conservative;
#[cfg(test)]
mod tests;

use std::str::FromStr;

use fieldpack_array::{DataType, Region, ViewMut};
use fieldpack_runtime::{Error, Result, bail, ensure};

use super::{Field, Placement, computed::read_by_tiles};
use crate::{
    grid::{Grid, Staggering},
    source::Source,
};

/// The boxes that are worked on at a time, on either grid.
const TILE: [usize; 3] = [64; 3];

/// How a field is moved to another grid.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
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

/// What a field is outside its box.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outside {
    /// Nothing is known of it, so the target has NaN there.
    Unknown,
    /// It vanishes, as a velocity distribution does.
    Zero,
}

/// Other grids.
impl Field {
    /// The field on `target`, in `f64`. Nothing is read yet. A cell outside the field's box is NaN,
    /// and one that is partly outside has the mean of the rest.
    pub fn resampled(&self, target: Grid, method: Resampling) -> Result<Self> {
        self.resampled_with(target, method, Outside::Unknown)
    }

    /// As [`Field::resampled`], for a caller that knows what the field is outside its box.
    pub(crate) fn resampled_with(
        &self,
        target: Grid,
        method: Resampling,
        outside: Outside,
    ) -> Result<Self> {
        if let Placement::Series(steps) = &self.placement {
            return steps.map(move |step| step.resampled_with(target, method, outside));
        }
        let grid = self.grid()?;
        ensure!(
            !self.is_categorical(),
            Usage,
            "{} holds categories, which cannot be resampled",
            self.name
        );
        let field = match method {
            Resampling::Conservative => self.cell_centred()?,
            Resampling::Trilinear => self.clone(),
        };
        let source = Resampled {
            field,
            grid,
            target,
            method,
            outside,
        };
        let components = self.components_on_grid();
        let shape: Vec<usize> = target.shape.into_iter().chain(components).collect();
        self.variant(DataType::F64, &shape, source)
            .without_attr("staggering")
            .on_grid(target, Staggering::Cell)
    }

    /// A staggered field at the cell centres: the mean of two faces or four edges. At the high end
    /// of an axis that is not periodic there is only one. Other fields are returned as they are.
    pub fn cell_centred(&self) -> Result<Self> {
        if let Placement::Series(steps) = &self.placement {
            return steps.map(Self::cell_centred);
        }
        if self.staggering() == Staggering::Cell {
            return Ok(self.clone());
        }
        self.resampled(self.grid()?, Resampling::Trilinear)
    }
}

/// A field's values on a target grid.
struct Resampled {
    field: Field,
    /// The field's grid.
    grid: Grid,
    target: Grid,
    method: Resampling,
    outside: Outside,
}

impl Source for Resampled {
    fn read(&self, region: &Region, output: &mut ViewMut) -> Result<()> {
        let compute = |tile: &Region| match self.method {
            Resampling::Conservative => self.conservative(tile),
            Resampling::Trilinear => self.trilinear(tile),
        };
        let components = self.field.components_on_grid().unwrap_or(1);
        read_by_tiles(region, output, &TILE, components, compute)
    }
}

impl Resampled {
    /// A row of components for each cell of a tile of the target.
    fn trilinear(&self, tile: &Region) -> Result<Vec<f64>> {
        // Along each axis, the centres that are within the field's box, and their indices in the tile.
        let mut inner_centres: [Vec<f64>; 3] = Default::default();
        let mut inner_indices: [Vec<usize>; 3] = Default::default();
        for axis in 0..3 {
            for (index, cell) in tile.range(axis).enumerate() {
                let centre = self.target.centre([cell; 3])[axis];
                if self.grid.position_along(axis, centre).is_some() {
                    inner_centres[axis].push(centre);
                    inner_indices[axis].push(index);
                }
            }
        }
        let inner_rows = self.field.on_lattice(&inner_centres)?;

        let components = self.field.components();
        if inner_rows.len() == tile.len() * components {
            return Ok(inner_rows);
        }
        let outside_value = match self.outside {
            Outside::Unknown => f64::NAN,
            Outside::Zero => 0.0,
        };
        let mut values = vec![outside_value; tile.len() * components];
        let mut inner_rows = inner_rows.chunks(components);
        let [xs, ys, zs] = &inner_indices;
        for x in xs {
            for y in ys {
                for (z, row) in zs.iter().zip(&mut inner_rows) {
                    let index = (x * tile.shape[1] + y) * tile.shape[2] + z;
                    values[index * components..][..components].copy_from_slice(row);
                }
            }
        }
        Ok(values)
    }
}

/// The cells of a region of three axes, in C order.
fn cells_of(region: &Region) -> impl Iterator<Item = [usize; 3]> {
    region.range(0).flat_map(move |x| {
        let along_z = move |y| region.range(2).map(move |z| [x, y, z]);
        region.range(1).flat_map(along_z)
    })
}
