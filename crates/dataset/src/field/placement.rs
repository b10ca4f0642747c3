//! Where a field's elements are in space and time.

use fieldpack_runtime::{Result, bail, ensure};

use super::{Field, Steps, component_dim};
use crate::{
    grid::{Grid, Staggering},
    refined::RefinedVariable,
};

/// A field on a grid has at most two to this power of components.
const COMPONENT_BITS: u32 = 20;

/// What a field's indices mean in space and time. [`Field::grid`] gives the grid of any kind.
#[derive(Clone, Default)]
#[non_exhaustive]
pub enum Placement {
    /// Nothing is known.
    #[default]
    Plain,
    /// `[x, y, z]` and perhaps a component, on a uniform grid.
    Uniform(Grid, Staggering),
    /// `[x, y, z]` and perhaps a component, on the grid of one level of a refined mesh.
    Refined(RefinedVariable),
    /// Time, and then the axes of each step's field.
    Series(Steps),
}

/// The field's place in space.
impl Field {
    /// Says that the axes are `[x, y, z]` of `grid`, and perhaps a component, and names them so.
    pub fn on_grid(mut self, grid: Grid, staggering: Staggering) -> Result<Self> {
        ensure!(
            self.shape.starts_with(&grid.shape) && self.shape.len() <= 4,
            Damaged,
            "{} has shape {:?}, but its grid has {:?}",
            self.name,
            self.shape,
            grid.shape
        );
        let components = self.components_on_grid().unwrap_or(1);
        ensure!(
            (1..=1 << COMPONENT_BITS).contains(&components),
            Unsupported,
            "{} has shape {:?}, outside the limits of 1 to 2^{COMPONENT_BITS} components",
            self.name,
            self.shape
        );
        self.placement = Placement::Uniform(grid, staggering);
        Ok(self.with_spatial_dims())
    }

    /// The same values, without what their indices mean.
    pub(crate) fn unplaced(&self) -> Self {
        Self {
            placement: Placement::Plain,
            ..self.clone()
        }
    }

    /// What the indices mean.
    pub fn placement(&self) -> &Placement {
        &self.placement
    }

    /// The grid that its `[x, y, z]` refer to. For a series, that of the first step.
    pub fn grid(&self) -> Result<Grid> {
        match &self.placement {
            Placement::Uniform(grid, _) => Ok(*grid),
            Placement::Refined(variable) => Ok(variable.mesh.levels.grid(variable.level)),
            Placement::Series(_) => self.at_step(0)?.grid(),
            Placement::Plain => bail!(Usage, "{} is not on a spatial grid", self.name),
        }
    }

    /// Where in the cells of [`Field::grid`] the samples are, for a field that is no series.
    pub fn staggering(&self) -> Staggering {
        match self.placement {
            Placement::Uniform(_, staggering) => staggering,
            _ => Staggering::Cell,
        }
    }

    /// The length of the axis after `[x, y, z]`, which a scalar lacks.
    pub(super) fn components_on_grid(&self) -> Option<usize> {
        self.shape.get(3).copied()
    }

    /// Names the axes `x`, `y`, `z` and, if there is a fourth, as components.
    pub(super) fn with_spatial_dims(self) -> Self {
        let component = self.components_on_grid().map(component_dim);
        let space = ["x", "y", "z"].map(String::from);
        self.with_dims(space.into_iter().chain(component))
    }
}

#[cfg(test)]
mod tests {
    use fieldpack_array::{Array, DataType};
    use fieldpack_runtime::ErrorKind;

    use super::*;
    use crate::testing::unit_grid;

    fn zeros(shape: &[usize]) -> Field {
        Field::from_array("zeros", Array::zeros(DataType::F32, shape).unwrap())
    }

    #[test]
    fn a_field_on_a_grid_has_spatial_dimensions() {
        let grid = unit_grid([2, 3, 4]);
        let plain = zeros(&[2, 3, 4, 6]);
        assert!(plain.grid().is_err());

        let field = plain.on_grid(grid, Staggering::Edge).unwrap();
        assert_eq!(field.dims(), ["x", "y", "z", "component_6"]);
        assert_eq!(field.grid(), Ok(grid));
        assert_eq!(field.staggering(), Staggering::Edge);
    }

    #[test]
    fn the_shape_must_fit_the_grid() {
        let refusal = |shape: &[usize]| {
            let outcome = zeros(shape).on_grid(unit_grid([2, 3, 4]), Staggering::Cell);
            outcome.unwrap_err().kind()
        };
        assert_eq!(refusal(&[2, 3]), ErrorKind::Damaged);
        assert_eq!(refusal(&[4, 3, 2]), ErrorKind::Damaged);
        assert_eq!(refusal(&[2, 3, 4, 3, 3]), ErrorKind::Damaged);
        assert_eq!(refusal(&[2, 3, 4, 0]), ErrorKind::Unsupported);
    }
}
