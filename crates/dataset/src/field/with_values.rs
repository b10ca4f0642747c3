//! Puts values of the user's own at the places of a field's.

use std::sync::Arc;

use fieldpack_runtime::{Result, bail, ensure};

use super::{Field, Placement, Steps, component_dim};
use crate::{
    grid::{Grid, Staggering},
    refined::{CellSource, ListedCells, RefinedMesh},
};

const STAGGERING: &str = "staggering";

/// Other values at the same places.
impl Field {
    /// A new quantity on this field's mesh. It has this field's name, and the attributes of
    /// `values`, which may have any type and any number of components.
    ///
    /// | This field is | `values` has |
    /// |---|---|
    /// | on a refined mesh | a row for each of its [leaves](Field::leaves) |
    /// | on a grid | the grid's shape. With this field's components, it is staggered alike |
    /// | a series | time, and then the axes of a step |
    /// | anything else | this field's shape |
    pub fn with_values(&self, values: &Self) -> Result<Self> {
        let mut field = match &self.placement {
            Placement::Series(steps) => return self.series_with_values(steps, values),
            Placement::Refined(variable) => variable.mesh.variable_of(values)?,
            &Placement::Uniform(grid, staggering) if values.shape == self.shape => {
                values.clone().staggered_on(grid, staggering)?
            }
            &Placement::Uniform(grid, _) => values.clone().staggered_on(grid, Staggering::Cell)?,
            Placement::Plain => self.array_with_values(values)?,
        };
        field.name.clone_from(&self.name);
        field.mesh.clone_from(&self.mesh);
        field.inputs = [&*self.inputs, &*values.inputs].concat().into();
        Ok(field)
    }

    /// As [`Field::on_grid`], with the attribute by which a store keeps the staggering.
    pub fn staggered_on(self, grid: Grid, staggering: Staggering) -> Result<Self> {
        ensure!(
            self.shape.starts_with(&grid.shape) && self.shape.len() <= 4,
            Usage,
            "the values have shape {:?}, but the grid has {:?}",
            self.shape,
            grid.shape
        );
        let field = match staggering {
            Staggering::Face => self.with_attr(STAGGERING, "face"),
            Staggering::Edge => self.with_attr(STAGGERING, "edge"),
            Staggering::Cell | Staggering::At(_) => self.without_attr(STAGGERING),
        };
        field.on_grid(grid, staggering)
    }

    fn series_with_values(&self, steps: &Steps, values: &Self) -> Result<Self> {
        ensure!(
            values.shape.first() == Some(&steps.count()),
            Usage,
            "the values have shape {:?}, but the series has {} steps",
            values.shape,
            steps.count()
        );
        let series = self.clone();
        let values = values.clone();
        let inputs = [&*self.inputs, &*values.inputs].concat();
        let step_at = move |step| series.at_step(step)?.with_values(&values.slab(step)?);
        let mut field = Steps::new(steps.count(), step_at).into_field()?;
        field.inputs = inputs.into();
        Ok(field)
    }

    /// A list of a mesh's nodes, triangles or leaves may get other components.
    fn array_with_values(&self, values: &Self) -> Result<Self> {
        if values.shape == self.shape {
            return Ok(values.clone().with_dims(&self.dims));
        }
        let is_list = self.mesh.is_some() && self.site_shape().len() == 1;
        ensure!(
            is_list && values.shape.len() <= 2 && values.shape.first() == self.shape.first(),
            Usage,
            "the values have shape {:?}, but {} has {:?}",
            values.shape,
            self.name,
            self.shape
        );
        let components = values.shape.get(1).copied().map(component_dim);
        let dims = [self.dims[0].clone()].into_iter().chain(components);
        Ok(values.clone().with_dims(dims))
    }
}

impl RefinedMesh {
    /// Whether values of this shape can be those of a [variable](RefinedMesh::variable_of).
    pub fn suits(&self, shape: &[usize]) -> bool {
        let is_list = shape.first() == Some(&self.leaf_count) && shape.len() <= 2;
        let is_grid = self.leaf_count == self.levels.base.cell_count()
            && shape.starts_with(&self.levels.base.shape)
            && shape.len() <= 4;
        (is_list || is_grid) && !shape.contains(&0)
    }

    /// A variable that is described as `values` is. That has a row for each of the
    /// [leaves](RefinedMesh::leaves) or, if no cell is refined, the shape of level 0.
    pub fn variable_of(self: &Arc<Self>, values: &Field) -> Result<Field> {
        if !self.suits(&values.shape) {
            bail!(
                Usage,
                "the values have shape {:?}, but the mesh has {} leaves: compute with .leaves(), \
                 which has a row for each",
                values.shape,
                self.leaf_count
            );
        }
        let data_type = values.data_type;
        let source = values.clone();
        let variable = if values.shape.len() <= 2 {
            let cells = ListedCells::new(self.clone(), move || source.read_all());
            self.variable("", data_type, values.shape.get(1).copied(), cells)?
        } else {
            let cells = OnLevel0 {
                mesh: self.clone(),
                values: source,
            };
            self.variable("", data_type, values.components_on_grid(), cells)?
        };
        let described = variable.described_as(values).without_attr(STAGGERING);
        described.at_level(self.levels.deepest)
    }
}

/// The values of a mesh whose leaves are all on level 0.
struct OnLevel0 {
    mesh: Arc<RefinedMesh>,
    values: Field,
}

impl CellSource for OnLevel0 {
    fn read(&self, ids: &[u64], output: &mut [u8]) -> Result<()> {
        let mut cells = Vec::with_capacity(ids.len());
        for &id in ids {
            cells.push(self.mesh.levels.locate(id)?.cell);
        }
        self.values.gather(&cells, output)
    }
}
